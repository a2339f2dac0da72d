//! What one step of a delivery is given, and what it gives back.

use jiff::Timestamp;

use crate::effect::Outbox;
use crate::input::Access;
use crate::parking::action::Resume;
use crate::reason::{Fault, Reason};
use crate::request::CallerId;
use crate::text::Text;
use crate::view::AgentView;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Purpose {
    Resume(Resume, Text),
    /// Text from an outside caller.
    Prompt(CallerId, Text),
    /// Cancel the client's own wait.
    SilenceClient,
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
    pub now: Timestamp,
}
