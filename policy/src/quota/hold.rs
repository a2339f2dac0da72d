//! Work that waits for quota. It is stored in the session record, so fields may be added but not changed.

use derive_more::Display;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::Share;
use super::window::WindowKind;
use crate::name::Name;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub what: Held,
    pub cause: HoldCause,
    pub since: Timestamp,
    /// `None` where that is up to another session, or to the user.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Held {
    /// A turn, between two of its requests.
    Step,
    Resume,
    /// A caller's text.
    Prompt,
    /// The next prompt from the queue.
    Task,
    /// A headless run that has yet to start.
    Run,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum HoldCause {
    #[display("the {window} window is full or nearly so, and use_credits is false")]
    Credits { window: WindowKind },
    #[display("{kept} of the {window} window is kept for you")]
    Reserve { window: WindowKind, kept: Share },
    #[display("{session} has a higher priority, and goes first")]
    Priority { session: Name },
    /// The quota would let it go on.
    #[display("resumes are paused")]
    Pause,
}

/// What a hold protects. Where one does not apply, neither do those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guard {
    Order,
    Reserve,
    Credits,
}

impl Guard {
    /// What a session does once the user has set it aside.
    pub fn without_it(self) -> &'static str {
        match self {
            Self::Order => "goes on now",
            Self::Reserve => "goes on into the reserve",
            Self::Credits => "goes on, and may spend credits",
        }
    }
}

impl HoldCause {
    /// Whether going on in spite of this means going on in spite of `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self == other
            || matches!((self, other), (Self::Credits { window }, Self::Reserve { window: its, .. }) if window == its)
    }

    /// Short, and to follow "held".
    pub fn purpose(&self) -> String {
        match self {
            Self::Credits { .. } => "to spend no credits".into(),
            Self::Reserve { window, .. } => format!("to keep the {window} reserve"),
            Self::Priority { session } => format!("while {session} goes first"),
            Self::Pause => "while resumes are paused".into(),
        }
    }

    pub fn guard(&self) -> Guard {
        match self {
            Self::Credits { .. } => Guard::Credits,
            Self::Reserve { .. } => Guard::Reserve,
            Self::Priority { .. } | Self::Pause => Guard::Order,
        }
    }
}

/// Where a session's work can be held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum HoldPoint {
    /// Before each request.
    Steps,
    /// Before a resume, an outside prompt, a task or a headless run. A turn that has begun runs to its end.
    #[serde(other)]
    Turns,
}
