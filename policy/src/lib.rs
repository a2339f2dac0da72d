//! Every decision that unpark makes, with no I/O and no clock. Internal to unpark.
//!
//! [`Policy`] takes an [`Event`] and the time, and gives [`Action`]s and its next deadline. It names no agent and no
//! key: it says "resume", and a delivery answers.

mod action;
mod agents;
mod event;
mod keymap;
mod machine;
mod park;
mod schedule;
mod settings;
mod time;
mod wordings;

pub use action::{Action, Ending, Notice, Resume};
pub use agents::{AgentSettings, Condition, Field, LogPath, Template};
pub use event::{Author, Cause, Event, Kind, Outcome, Reset, Stop};
pub use keymap::Rebound;
pub use machine::Policy;
pub use park::{Park, Phase};
pub use schedule::Rules;
pub use settings::{Channel, DetachKey, Message, RESUME_PREFIX, Settings};
pub use time::{Hours, Period, after, within};
pub use wordings::{Pattern, Wordings};
