//! Reversible edits to the user's files. Internal to unpark, with no stable API.

mod common;
mod error;
pub mod file;
pub mod json;
pub mod shell;
pub mod timer;

pub use common::{Homes, Installed, Presence};
pub use error::{Error, Problem};
