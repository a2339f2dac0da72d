//! `queue`.

pub mod later;

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::json;
use unpark_actuator::{client, orphan};
use unpark_policy::{Check, DEFAULT_CHECK_TIME, DEFAULT_ROUNDS, Period, Request, Task, TaskId};
use unpark_protocol::TaskStatus;
use unpark_report::{title, way_back};
use unpark_store::{Record, Store};

use super::control;
use crate::{output, sessions};

const TITLE_WIDTH: usize = 44;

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
        name: String,
        /// The prompt; - reads it from standard input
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
    Remove {
        #[arg(value_name = "ID", required = true)]
        ids: Vec<TaskId>,
    },
}

pub fn run(options: Options) -> Result<()> {
    let store = Store::locate()?;
    match options.change {
        None => list(&store, options.name.as_deref(), options.json),
        Some(Change::Add { name, text, until, rounds, check_timeout: timeout, json }) => {
            let (record, until) =
                (session_for_task(&store, &name)?, until.map(|command| Check { command, rounds, timeout }));
            add(&store, &record, Task { text: control::text(text)?, until }.validated()?, json)
        }
        Some(Change::Remove { ids }) => remove_all(&store, &BTreeSet::from_iter(ids)),
    }
}

fn add(store: &Store, record: &Record, task: Task, json: bool) -> Result<()> {
    task.until.iter().try_for_each(|check| ensure_parses(&check.command))?;
    let (id, sentence) = client::queue(record, task, None)?;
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

/// One that cannot be read is reported, and the others are still listed.
pub fn tasks<'a>(store: &'a Store, records: &'a [Record], name: Option<&'a str>) -> impl Iterator<Item = TaskStatus> {
    let readable = store.tasks(records, Timestamp::MIN).filter_map(|task| task.map_err(|error| warn!("{error}")).ok());
    readable.filter(move |task| name.is_none_or(|name| task.session.as_str().eq_ignore_ascii_case(name)))
}

fn list(store: &Store, name: Option<&str>, json: bool) -> Result<()> {
    store.sweep_tasks();
    let records = sessions::all(store);
    let mut tasks = tasks(store, &records, name).peekable();
    if let Some(name) = name.filter(|_| tasks.peek().is_none()) {
        sessions::named(store, name)?;
    }
    if json {
        return output::json(&json!({"tasks": Vec::from_iter(tasks)}));
    }
    if tasks.peek().is_none() {
        say!("No tasks. `unpark queue add {} TEXT` adds one.", name.unwrap_or("NAME"));
        return Ok(());
    }
    say!("{}", output::table(&["ID", "SESSION", "STATE", "ROUNDS", "TASK", "UNTIL"], tasks.map(|task| cells(&task))));
    let stuck =
        records.iter().filter(|record| name.is_none_or(|name| record.name().as_str().eq_ignore_ascii_case(name)));
    stuck.filter_map(why_it_waits).for_each(|line| say!("{line}"));
    Ok(())
}

fn cells(task: &TaskStatus) -> Vec<String> {
    let rounds = if task.until.is_some() { format!("{}/{}", task.rounds, task.max_rounds) } else { "-".into() };
    let until = task.until.as_deref().map_or("-".into(), |command| title(command, TITLE_WIDTH / 2));
    vec![
        task.id.to_string(),
        task.session.to_string(),
        task.state.to_string(),
        rounds,
        title(&task.text, TITLE_WIDTH),
        until,
    ]
}

fn why_it_waits(record: &Record) -> Option<String> {
    let (state, reason) = record.session.shown(record.live);
    let reason = reason.filter(|_| !record.session.queue.is_empty())?;
    Some(format!("{} is {state}: {reason}", record.name()))
}
