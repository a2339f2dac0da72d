//! The ways to get text to an agent. Each is stepped, with fresh facts, until it has an answer.

pub(crate) mod by_bridge;
pub(crate) mod by_command;
pub(crate) mod by_keys;
pub(crate) mod key;
pub(crate) mod step;
pub(crate) mod way;
