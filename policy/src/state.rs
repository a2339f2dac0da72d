//! The states that a session reports.

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::seen::Activity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
#[schemars(inline)]
pub enum State {
    Starting,
    Working,
    Idle,
    Blocked,
    Parked,
    Resuming,
    NeedsHuman,
    GaveUp,
    Exited,
}

impl State {
    pub const ALL: [Self; 9] = {
        use State::*;
        [Starting, Working, Idle, Blocked, Parked, Resuming, NeedsHuman, GaveUp, Exited]
    };

    /// What an agent's own status comes to. `None` if it does not say.
    pub fn reported(activity: Activity) -> Option<Self> {
        match activity {
            Activity::Busy => Some(Self::Working),
            Activity::Idle | Activity::Background => Some(Self::Idle),
            Activity::Dialog | Activity::Asking => Some(Self::Blocked),
            Activity::Unreported | Activity::Unknown => None,
        }
    }

    /// Whether nothing more happens by itself.
    pub(crate) fn is_at_rest(self) -> bool {
        !matches!(self, Self::Starting | Self::Working | Self::Parked | Self::Resuming)
    }
}
