//! The queue, as a model may use it: with no checks, and only where the user allows prompts.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use unpark_actuator::client::{self, Failure, Source};
use unpark_actuator::settings;
use unpark_policy::{NOT_ALLOWED, Refusal, Task, TaskId, TaskState};
use unpark_protocol::TaskStatus;
use unpark_store::{Record, Store};

use super::arguments::{ListTasks, QueueTask};
use super::results::fitting;
use super::size;
use crate::commands::queue;
use crate::sessions;

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    #[schemars(with = "i64")]
    id: TaskId,
    state: TaskState,
    message: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Tasks {
    tasks: Vec<TaskStatus>,
    /// A text has lost its middle, or tasks are left out.
    truncated: bool,
    /// How to get the rest, if they did not all fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

pub fn add(store: &Store, QueueTask { session, text }: QueueTask) -> Result<Changed> {
    let (id, message) =
        client::queue(&queue::session_for_task(store, &session)?, Task { text, until: None }, Source::Caller)?;
    Ok(Changed { id, state: queue::find(store, id)?.state, message })
}

pub fn remove(store: &Store, id: TaskId) -> Result<Changed> {
    ensure_allowed(store, &queue::holder(store, id)?)?;
    Ok(Changed { id, state: TaskState::Removed, message: queue::remove(store, id)? })
}

pub fn list(store: &Store, ListTasks { session, skip }: ListTasks) -> Result<Tasks> {
    let (record, records, skip) = (sessions::named(store, &session)?, sessions::all(store), skip.unwrap_or_default());
    ensure_allowed(store, &record)?;
    let all = queue::list::tasks(store, &records, Some(record.name().as_str())).skip(skip);
    let (all, cut): (Vec<_>, Vec<_>) = all.map(size::task).unzip();
    let tasks = fitting(all.into_iter());
    let (left_out, seen) = (cut.len() - tasks.len(), skip + tasks.len());
    let next =
        (left_out > 0).then(|| format!("{left_out} more are left out. For those, call list_tasks with skip: {seen}."));
    Ok(Tasks { truncated: next.is_some() || cut.contains(&true), tasks, next })
}

fn ensure_allowed(store: &Store, record: &Record) -> Result<(), Failure> {
    if record.session.takes_prompts(&settings::load(store).settings) {
        return Ok(());
    }
    Err(Failure::Refused { reason: Refusal::NotAllowed(record.name().clone()).to_string(), code: NOT_ALLOWED })
}
