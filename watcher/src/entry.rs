//! One line of an agent's log, in terms that name no agent. The watcher and the audit both read these.

use std::path::PathBuf;

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_policy::{Author, ClientWait, Reading, Reason, Reset, Stop, Wordings};

use crate::classify::Failure;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub at: Timestamp,
    pub subagent: bool,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// `cut` says that the messages just before it are only the front of an answer.
    Stop {
        stop: Stop,
        failure: Failure,
        cut: bool,
    },
    Prompt(Author),
    /// A prompt that the user submitted during a turn.
    Queued,
    /// A part of the model's answer.
    Message {
        text: String,
        finished: bool,
        calls_tool: bool,
    },
    ToolResult,
    TurnEnded,
    Interrupted,
    ClientWait(ClientWait),
    /// The conversation goes on in another process, under this id.
    ContinuedIn(String),
    /// The client has the resume, and will not take it up, for this reason.
    ResumeHeld(Reason),
    /// Where the agent works.
    Workplace(PathBuf),
    Usage(Reading),
    /// Something that the user should be told.
    Notice(Reason),
    /// The client arms its own wait, and names the reset.
    ClientWaitsFor(Reset),
    /// Whether the model is being told to wrap up at a usage limit. Such a turn ends early, with no error.
    WrapUp(bool),
    Other,
}

/// How one agent writes its log.
pub trait Dialect: Send {
    /// Gives `None` for a record with no time, which is bookkeeping.
    fn read(&mut self, record: &Object, wordings: &Wordings) -> Option<Entry>;

    /// How many records before a stop it must have read, in order, to understand that stop.
    fn records_before(&self) -> usize {
        0
    }

    /// Forgets what it has read, since that was out of order.
    fn forget(&mut self) {}
}
