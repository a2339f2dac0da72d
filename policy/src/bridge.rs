//! What a session and the bridge inside its agent tell each other. `docs/bridge.md` has the link itself.

use jiff::Timestamp;
use serde::Deserialize;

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
    Windows {
        windows: Vec<Window>,
    },
    /// The client waits for this reset inside its turn, and will then try again by itself.
    Retrying {
        resets_at: Timestamp,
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

/// A share of the plan, with a reset time.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Window {
    pub kind: String,
    pub used_percent: f64,
    pub resets_at: Option<Timestamp>,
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
    /// Put this on the agent's own screen, or with `None` take it off.
    Show(Option<ParkLine>),
}

/// What the agent's screen says of a park.
#[derive(Clone, Debug, PartialEq)]
pub enum ParkLine {
    ResumesAt(Timestamp),
    /// By a pause or a hold with no end.
    Held,
    Delayed(Reason),
    ClientRetriesAt(Timestamp),
}
