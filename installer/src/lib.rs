//! Reversible edits to the user's files. Internal to unpark, with no stable API.

mod by_hand;
mod common;
mod error;
pub mod file;
pub mod json;
pub mod read_only;
pub mod setting;
pub mod shell;
pub mod timer;

pub use by_hand::{ByHand, Lines};
pub use common::{Homes, Installed, Presence};
pub use error::{Error, Problem};
