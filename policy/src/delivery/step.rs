//! What one step of a delivery is given, and what it gives back.

use jiff::{SignedDuration, Timestamp};

use crate::effect::Outbox;
use crate::input::Access;
use crate::parking::action::Resume;
use crate::reason::{Fault, Reason};
use crate::request::CallerId;
use crate::text::Text;
use crate::time::{after, within};
use crate::view::AgentView;

/// No key is sent within this long of a marker, a record, a change of status, a keypress or an Esc.
pub(super) const SETTLE: SignedDuration = SignedDuration::from_secs(1);
/// A new process may say `idle` just before it opens a start-up dialog.
pub(super) const START_UP: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Purpose {
    Resume(Resume, Text),
    Prompt(Sender, Text),
    /// Cancel the client's own wait.
    SilenceClient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sender {
    Caller(CallerId),
    /// The first in the queue.
    Task,
}

impl Purpose {
    pub fn text(&self) -> Option<&Text> {
        match self {
            Self::Resume(_, text) | Self::Prompt(_, text) => Some(text),
            Self::SilenceClient => None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Progress {
    Delivered,
    /// Step again when something is seen, or at this time.
    NotYet(Option<Timestamp>),
    /// Not yet, for a reason that the user should hear.
    Blocked(Reason),
    Impossible(Fault),
}

impl Progress {
    pub fn impossible(reason: Reason) -> Self {
        Self::Impossible(reason.into())
    }
}

pub(crate) struct Step<'a> {
    pub view: &'a mut AgentView,
    pub access: Access,
    /// The wake hook that waits, and since when.
    pub wake: &'a mut Option<(CallerId, Timestamp)>,
    pub out: &'a mut Outbox,
    /// When the agent's process started.
    pub started: Timestamp,
    pub now: Timestamp,
}

impl Step<'_> {
    pub fn last_typed(&self) -> Timestamp {
        if let Access::EscapeOnly { last_active } = self.access {
            last_active.max(self.view.typed)
        } else {
            self.view.typed
        }
    }

    pub fn again_in(&self, wait: SignedDuration) -> Progress {
        Progress::NotYet(Some(after(self.now, wait)))
    }

    pub fn wait_out(&self, mark: Timestamp, wait: SignedDuration) -> Option<Progress> {
        within(mark, wait, self.now).then(|| Progress::NotYet(Some(after(mark, wait))))
    }
}
