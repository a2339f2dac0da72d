//! A session and a task as every view shows them: the table, the line, JSON and MCP.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unpark_policy::{HoldCause, HoldPoint, Name, Priority, State, TaskId, TaskState, TurnEnd, Way};

/// A tmux pane. Its id means nothing without its server's socket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    pub socket: PathBuf,
    pub id: String,
}

impl Pane {
    /// From the values of `TMUX` and `TMUX_PANE`.
    pub fn from_variables(get: impl Fn(&str) -> Option<String>) -> Option<Self> {
        Some(Self { socket: get("TMUX")?.rsplitn(3, ',').last()?.into(), id: get("TMUX_PANE")? })
    }

    pub fn current() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }
}

// The schema says `i64`, since MCP clients warn about the formats of unsigned numbers.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct SessionStatus {
    #[schemars(with = "String")]
    pub name: Name,
    pub agent: Option<String>,
    pub state: State,
    pub reason: Option<String>,
    /// When it came into that state.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// When its last turn ended, if that was in an answer.
    #[schemars(with = "Option<String>")]
    pub answered_at: Option<Timestamp>,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    #[schemars(with = "Option<i64>")]
    pub pid: Option<u32>,
    #[schemars(with = "Option<i64>")]
    pub supervisor_pid: Option<u32>,
    pub session_id: Option<String>,
    /// The other sessions that have its conversation open.
    #[schemars(with = "Vec<String>")]
    pub duplicates: Vec<Name>,
    pub attached: bool,
    pub supervised: bool,
    pub background: bool,
    pub delivery: Option<Way>,
    pub priority: Priority,
    /// Where its work can be held for quota.
    pub hold_point: Option<HoldPoint>,
    pub config_dir: Option<PathBuf>,
    #[schemars(with = "Option<String>")]
    pub resets_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub resumes_at: Option<Timestamp>,
    #[schemars(with = "Option<i64>")]
    pub attempt: Option<u32>,
    /// The id of the task that it is at.
    #[schemars(with = "Option<i64>")]
    pub task: Option<TaskId>,
    #[schemars(with = "i64")]
    pub tasks_waiting: usize,
    /// The id of the last task that has failed since the user attached or sent a prompt.
    #[schemars(with = "Option<i64>")]
    pub failed_task: Option<TaskId>,
    /// The resume is due, and waits for something that only the user can clear.
    #[serde(skip)]
    pub delayed: bool,
    /// Why it is parked, if that is a hold.
    #[serde(skip)]
    pub hold: Option<HoldCause>,
    #[serde(skip)]
    pub last_turn: Option<TurnEnd>,
    /// Unlike its name, this stays the same.
    #[serde(skip)]
    pub created: Option<Timestamp>,
    #[serde(skip)]
    pub started: Timestamp,
    #[serde(skip)]
    pub pane: Option<Pane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct TaskStatus {
    #[schemars(with = "i64")]
    pub id: TaskId,
    #[schemars(with = "String")]
    pub session: Name,
    pub text: String,
    /// The command that has to pass.
    pub until: Option<String>,
    /// The prompts that have been sent for it, resumes aside.
    #[schemars(with = "i64")]
    pub rounds: u32,
    #[schemars(with = "i64")]
    pub max_rounds: u32,
    pub state: TaskState,
    #[schemars(with = "String")]
    pub added_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub began_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    /// Why it has failed, or was removed.
    pub reason: Option<String>,
    /// The end of what its check last printed, if it has failed by that.
    pub output: Option<String>,
}
