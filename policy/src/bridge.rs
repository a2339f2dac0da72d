//! What a session and the bridge inside its agent tell each other. `docs/agents.md` has the link itself.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::quota::hold::HoldCause;
use crate::quota::window::Window;
use crate::reason::Reason;
use crate::seen::Activity;
use crate::text::Text;

/// What a bridge says, in its handshake, that it can do. All else falls to the hook, the files and the keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Abilities {
    pub submit: bool,
    pub silence: bool,
    pub show: bool,
    /// Without this, the bridge says nothing after its handshake.
    pub report: bool,
    /// It asks before each request.
    pub hold: bool,
    /// It tells of the conversation's turns, for an agent whose files unpark does not read.
    pub turns: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Report {
    State {
        state: Activity,
    },
    Draft {
        present: bool,
    },
    /// The user has edited the input box.
    Typing,
    /// The user has sent what was in it.
    Prompted,
    Windows {
        windows: Vec<Window>,
    },
    /// The client waits for this reset inside its turn, and will then try again by itself.
    Retrying {
        resets_at: Timestamp,
    },
    /// A request is ready, and waits for [`Order::Go`].
    Ask {
        id: u32,
        /// Since it last asked, a request has gone out for want of an answer.
        #[serde(default)]
        missed: bool,
    },
    /// That request is over, or has been dropped while it waited.
    Stepped {
        id: u32,
        #[serde(flatten)]
        end: StepEnd,
    },
    Pong,
    /// That text did not go in, and never will.
    Refused {
        id: u32,
    },
    /// From a later bridge.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct StepEnd {
    pub answered: bool,
    /// The client has dropped it, as it does for an Esc, and when it exits.
    pub aborted: bool,
    pub windows: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Ping,
    Submit {
        id: u32,
        text: Text,
    },
    /// Drop the prompt that the client's own wait will send.
    Silence,
    /// Send that request.
    Go {
        id: u32,
    },
    /// Keep it back.
    Wait {
        id: u32,
        ask_again: SignedDuration,
    },
    /// End its turn without it.
    End {
        id: u32,
    },
    /// Put this on the agent's own screen, or with `None` take it off.
    Show(Option<ParkLine>),
}

/// What the agent's screen says of a park.
#[derive(Clone, Debug, PartialEq)]
pub enum ParkLine {
    ResumesAt(Timestamp),
    /// By a pause, or by `hold` hours, with no end.
    Paused,
    Held(HoldCause, Option<Timestamp>),
    Delayed(Reason),
    ClientRetries(Option<Timestamp>),
}
