//! `queue`.

pub mod later;
pub mod list;

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use unpark_actuator::client::{self, Source};
use unpark_actuator::orphan;
use unpark_policy::{Check, DEFAULT_CHECK_TIME, DEFAULT_ROUNDS, Period, Request, Task, TaskId, TaskState};
use unpark_protocol::TaskStatus;
use unpark_report::way_back;
use unpark_store::{Record, Store};

use crate::{input, output, sessions};

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  unpark queue add api 'Port the parser' --until 'cargo test'
  unpark queue add api - < plan.md
  unpark queue
  unpark queue remove 3

In Claude Code, /later TEXT queues a task for that session."
)]
pub struct Options {
    #[command(subcommand)]
    change: Option<Change>,
    /// List only this session's tasks
    name: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Change {
    /// Give an agent a task, for when it is free
    #[command(
        after_help = "Examples:\n  unpark queue add api 'Update the changelog'\n  unpark queue add api 'Fix the flaky test' --until 'make check' --rounds 5"
    )]
    Add {
        /// The session, as `unpark status` names it
        name: String,
        /// The prompt; - reads it from standard input, and after -- it may begin with a dash
        text: String,
        /// The task is done only once this command exits with 0, in the session's folder
        #[arg(long, value_name = "CMD")]
        until: Option<String>,
        /// The most prompts that it may take to get there, up to 100
        #[arg(long, value_name = "N", requires = "until", default_value_t = DEFAULT_ROUNDS)]
        rounds: u32,
        /// How long one run of the check may take
        #[arg(long, value_name = "LENGTH", requires = "until", default_value_t = DEFAULT_CHECK_TIME)]
        check_timeout: Period,
        /// Print the task as JSON
        #[arg(long)]
        json: bool,
    },
    /// Drop tasks that are waiting or running
    #[command(after_help = "Examples:\n  unpark queue remove 3\n  unpark queue remove 4 5 6")]
    #[command(alias = "rm")]
    Remove {
        /// As `unpark queue` shows it
        #[arg(value_name = "ID", required = true)]
        ids: Vec<TaskId>,
    },
}

pub fn run(options: Options) -> Result<()> {
    let store = Store::locate()?;
    match options.change {
        None => {
            let name = options.name.map(|name| sessions::full_name(&store, &name)).transpose()?;
            list::run(&store, name.as_deref(), options.json)
        }
        Some(Change::Add { name, text, until, rounds, check_timeout: timeout, json }) => {
            let record = session_for_task(&store, &sessions::full_name(&store, &name)?)?;
            let until = until.map(|command| Check { command, rounds, timeout });
            add(&store, &record, Task { text: input::text(text)?, until }.validated()?, json)
        }
        Some(Change::Remove { ids }) => remove_all(&store, &BTreeSet::from_iter(ids)),
    }
}

fn add(store: &Store, record: &Record, task: Task, json: bool) -> Result<()> {
    task.until.iter().try_for_each(|check| ensure_parses(&check.command))?;
    let (id, sentence) = client::queue(record, task, Source::Caller)?;
    if json {
        return output::json(&find(store, id)?);
    }
    say!("{sentence}");
    Ok(())
}

/// A mistake in one id removes none. The last goes first, or each would start as the one before it went.
fn remove_all(store: &Store, ids: &BTreeSet<TaskId>) -> Result<()> {
    ids.iter().try_for_each(|&id| holder(store, id).map(drop))?;
    ids.iter().rev().try_for_each(|&id| remove(store, id).map(|sentence| say!("{sentence}")))
}

/// A session that was quit has no record, but the history knows its conversation.
pub fn session_for_task(store: &Store, name: &str) -> Result<Record> {
    sessions::named(store, name).or_else(|error| match way_back(store, name) {
        Some(command) => bail!("{name} has ended; this reopens it:\n  {command}"),
        None => Err(error),
    })
}

/// A mistake that shows now would otherwise cost three rounds in the night.
fn ensure_parses(command: &str) -> Result<()> {
    let parsed = Command::new("/bin/sh")
        .args(["-n", "-c", "--", command])
        .stdin(Stdio::null())
        .output()
        .context("cannot run sh")?;
    ensure!(
        parsed.status.success(),
        "sh cannot read the check, so nothing is queued: {}",
        String::from_utf8_lossy(&parsed.stderr).trim()
    );
    Ok(())
}

pub fn holder(store: &Store, id: TaskId) -> Result<Record> {
    match sessions::all(store).into_iter().find(|record| record.session.queue.state_of(id).is_some()) {
        Some(record) => Ok(record),
        None => bail!("task {id} has ended already: it is {}", find(store, id)?.state),
    }
}

pub fn remove(store: &Store, id: TaskId) -> Result<String> {
    orphan::ask(store, &holder(store, id)?, Request::Unqueue(id))
}

pub fn find(store: &Store, id: TaskId) -> Result<TaskStatus> {
    store.task_status(id).with_context(|| format!("there is no task {id}; `unpark queue` lists them"))
}

/// How these tasks stand now, and whether none has failed or is left.
pub fn outcome(store: &Store, ids: &[TaskId]) -> (String, bool) {
    let states = Vec::from_iter(
        list::tasks(store, &store.records().0, None).filter(|it| ids.contains(&it.id)).map(|it| it.state),
    );
    let count = |wanted: &[TaskState]| states.iter().filter(|state| wanted.contains(state)).count();
    let unreadable = ids.len() - states.len();
    let (done, failed) = (count(&[TaskState::Done]), count(&[TaskState::Failed]) + unreadable);
    let left = count(&[TaskState::Waiting, TaskState::Running]);
    (format!("of its tasks, {done} done, {failed} failed, {left} left"), failed + left == 0)
}
