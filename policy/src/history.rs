//! What a session adds to the history that the report is made from. It is stored, and holds no conversation text.

use derive_more::Display;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::name::Name;
use crate::quota::window::{WindowKind, WindowRise};
use crate::tasks::end::TaskEnd;
use crate::tasks::task::TaskId;
use crate::words::Words;

/// A stretch of work is written down in pieces of this length, so that a crash loses little of it.
pub(crate) const LONGEST_WORK: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HistoryEvent {
    Spent {
        doing: Doing,
        from: Timestamp,
        to: Timestamp,
    },
    Stopped {
        label: Words,
    },
    /// The windows whose whole percent has changed.
    Used(Vec<WindowRise>),
    Billed(WindowKind),
    Declined {
        tool: String,
        task: Option<TaskId>,
    },
    /// The agent died in mid-turn, with tasks to do.
    Died,
    Task(TaskEnd),
    /// What the history has under that name is this session's.
    Renamed {
        from: Name,
    },
}

/// What a session's time goes on. Idle time is none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
pub enum Doing {
    Working,
    Parked,
    Held,
    /// It waits for the user.
    Blocked,
    Stalled,
    /// It has work left, and no process.
    Down,
}

/// What it has been doing since the history was last told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub doing: Doing,
    pub since: Timestamp,
}
