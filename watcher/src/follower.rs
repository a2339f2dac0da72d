//! What is watched for any agent, and what comes of it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unpark_policy::{Event, Rebound, Wordings};

use crate::ClientWait;

/// The one agent process to follow.
#[derive(Clone, Debug)]
pub struct Target {
    /// The agent, or a wrapper whose child it is.
    pub pid: u32,
    pub started: Timestamp,
    pub cwd: PathBuf,
    pub config_dir: PathBuf,
    pub markers_dir: PathBuf,
    /// Where it is known beforehand.
    pub conversation: Option<Conversation>,
    /// Records from before this are history.
    pub since: Timestamp,
    /// The agent has been at work unwatched, so only its last turn counts.
    pub catch_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
}

/// What the agent says that it is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It says nothing: it is still starting, or too old to say.
    Unreported,
    Idle,
    /// Idle, with work in the background.
    Background,
    Busy,
    /// A menu or a dialog is open.
    Dialog,
    /// It is asking for a permission or an answer.
    Asking,
    /// It says something that unpark does not know.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Event(Event),
    Activity(Activity),
    Conversation(Conversation),
    ClientWait(ClientWait),
    /// The user's key bindings, when they change.
    Rebound(Rebound),
    /// The user submitted a prompt during a turn.
    Queued {
        at: Timestamp,
    },
    /// Text of the main thread's answer.
    Text(String),
    /// The model called a tool, so its text so far was not the final answer.
    ToolUsed,
    TurnEnded,
    /// Some other record of the conversation.
    Record,
    /// Something that the journal should hold, such as a line that was skipped.
    Remark(String),
    /// Something that the user should be told.
    Notice(String),
}

pub trait Follower {
    /// Reads whatever is new. Cheap when nothing is.
    fn poll(&mut self, wordings: &Wordings, now: Timestamp) -> Vec<Seen>;

    /// The files, and the folders, whose changes call for a poll. They need not exist.
    fn watched(&self) -> Vec<PathBuf>;

    /// When to poll even if no file has changed.
    fn deadline(&self) -> Option<Timestamp>;

    /// Offers the conversation that a hook of process `pid` reports. True if that is this agent's.
    fn recognise(&mut self, _pid: u32, _conversation: &Conversation) -> bool {
        false
    }
}

/// The folder that `variable` names, else `default` in the home folder.
pub(crate) fn named_dir(variable: &str, default: &str) -> Option<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(named) => std::path::absolute(named).ok(),
        None => Some(std::env::home_dir()?.join(default)),
    }
}
