//! How a task has ended. It is stored, so fields may be added but not changed.

use derive_more::Display;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task::TaskId;
use crate::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
#[schemars(inline)]
pub enum TaskState {
    Waiting,
    Running,
    Done,
    Failed,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskEnd {
    pub id: TaskId,
    pub state: TaskState,
    /// When its first prompt was sent.
    pub began: Option<Timestamp>,
    pub at: Timestamp,
    pub rounds: u32,
    /// Why it is not done.
    pub reason: Option<Reason>,
}

/// The tasks that have ended since every queue was last empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub done: usize,
    pub failed: usize,
    /// These are in sessions that wait for the user.
    pub left: usize,
}
