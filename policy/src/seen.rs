//! What is seen of an agent in its files, in terms that name no agent.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::duplicate::Duplicate;
use crate::event::{Cause, Event};
use crate::quota::window::Reading;
use crate::reason::Reason;
use crate::view::keys::Rebound;
use crate::words::OutsideText;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
}

/// For an agent that can use several providers, each with a plan of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub provider: String,
    pub name: String,
}

/// What the agent says that it is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// It says nothing: it is still starting, or too old to say.
    #[default]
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
    #[serde(other)]
    Unknown,
}

impl Activity {
    /// Whether something other than the input box has the keyboard.
    pub fn is_dialog(self) -> bool {
        matches!(self, Self::Dialog | Self::Asking)
    }
}

/// The client's own wait for a reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientWait {
    Armed,
    Cancelled,
    Over,
}

#[derive(Clone, derive_more::Debug, PartialEq)]
pub enum Seen {
    Event(Event),
    Activity(Activity),
    Conversation(Conversation),
    /// Where the agent works, if its process may be elsewhere.
    Workplace(PathBuf),
    /// All of them, whenever that changes.
    Duplicates(Vec<Duplicate>),
    /// The conversation goes on in the background, in another process and under this id.
    Moved {
        to: Conversation,
        at: Timestamp,
    },
    /// The process in the background that has it now. The agent closes one that has been idle for long.
    RunsIn(Option<u32>),
    /// The user has ended it there.
    Dismissed,
    /// A process that has other conversations too has let go of this one.
    Closed,
    /// Where the client takes messages from other programs, if anywhere.
    Inbox(Option<PathBuf>),
    /// The client has the resume, and will not take it up, for this reason.
    ResumeHeld(Reason),
    ClientWait(ClientWait),
    /// A request has failed, and the client tries it again by itself, at this time if that is known.
    Retrying(Cause, Option<Timestamp>),
    Model(Model),
    Usage(Reading),
    /// The user's key bindings, when they change.
    Rebound(Rebound),
    /// The user submitted a prompt during a turn.
    Queued {
        at: Timestamp,
    },
    /// Text of the main thread's answer.
    Text(#[debug(skip)] String),
    /// The message just seen calls a tool, so it is not the turn's last.
    ToolCalled,
    ToolReturned,
    TurnEnded,
    /// Some other record of the conversation.
    Record,
    /// Something that the journal should hold, such as a line that was skipped.
    Remark(OutsideText),
    /// Something that the user should be told.
    Notice(Reason),
}
