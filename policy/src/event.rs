//! What a park is told.

use derive_more::Display;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::notice::Ending;
use crate::reason::Reason;
use crate::words::Words;

/// What waiting can do about a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
pub enum Kind {
    UsageLimit,
    Transient,
    NeedsHuman,
}

/// When a usage limit lifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reset {
    pub at: Timestamp,
    /// An epoch is exact. Words are rounded, and need a wider margin.
    pub exact: bool,
}

/// Why a turn failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub kind: Kind,
    pub reset: Option<Reset>,
    /// The request never reached a server, so it says nothing about the account.
    pub offline: bool,
    /// A few fixed words, such as "usage limit" or "login needed".
    pub label: Words,
    /// How long the server has asked to be left alone, for an error that passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked_wait: Option<SignedDuration>,
}

impl Cause {
    pub fn new(kind: Kind, label: &'static str) -> Self {
        Self { kind, reset: None, offline: false, label: label.into(), asked_wait: None }
    }
}

/// One report of a failed turn. A marker and a record may both report the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    /// The id of the error record. A marker has none.
    pub id: Option<String>,
    pub at: Timestamp,
    pub cause: Cause,
    pub subagent: bool,
}

/// Who started a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The user, or a caller whose text was typed.
    User,
    /// A caller whose text went through the bridge.
    Caller,
    /// A resume.
    Unpark,
    /// The client's own auto-continue.
    Client,
    /// A task notification or a scheduled prompt.
    Background,
}

impl Author {
    /// Whether the prompt is new work that someone has asked for.
    pub fn gives_work(self) -> bool {
        matches!(self, Self::User | Self::Caller)
    }
}

/// How a delivery answered [`Action::Resume`](crate::Action::Resume).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Delivered,
    /// Something that the user should know of is in the way. The delivery keeps trying.
    NotYet(Reason),
    Impossible(Reason),
    /// It was taken for delivered, and has come back unread.
    Returned,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Stopped(Stop),
    Prompted {
        at: Timestamp,
        by: Author,
    },
    /// A finished main-thread message that is no error.
    Answered {
        at: Timestamp,
    },
    /// The user interrupted a turn.
    Interrupted {
        at: Timestamp,
    },
    /// The client's own wait was cancelled with Esc.
    ClientWaitCancelled {
        at: Timestamp,
    },
    /// The client waits for this reset inside its turn.
    ClientRetries(Timestamp),
    /// It tries again within moments, at this time if that is known.
    ClientRetriesSoon(Cause, Option<Timestamp>),
    /// The wait that the client was in has ended in a subagent's stop, and so was not the main thread's.
    RetriesWereSubagents,
    /// The quota has no room for the resume, so it will not go out as the user asks for it.
    Held,
    /// A turn that has been held since then has lost its step, and so needs a resume.
    HeldStepLost(Timestamp),
    /// It asks for a step after all.
    TurnLives,
    /// A turn has died with its process, and tasks wait for it.
    TurnDied,
    NewConversation,
    Typed,
    ResumeNow,
    Cancel,
    /// The bridge will drop the prompt of the client's own wait, and no Esc was sent.
    SilencedByBridge,
    /// This session's place among those that wait for the same reset.
    Slot(u32),
    Delivery(Outcome),
    /// The park is over, though its conversation is still followed.
    End(Ending),
    /// The conversation is no longer followed, so its park ends and its history is dropped.
    Unfollow(Ending),
    /// The process that held the park is gone, and with it any delivery under way.
    Restarted,
    /// No record can follow a marker any more, and no timer will run.
    ProcessGone,
    /// The conversation cannot safely go on, for this reason.
    Obstacle(Reason),
    Tick,
}
