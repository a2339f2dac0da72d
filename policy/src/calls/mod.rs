//! Outside calls on a session: send, wait, read, and prompt, which is all three.

pub(crate) mod call;
pub(crate) mod capture;
pub(crate) mod last_turn;
pub(crate) mod pending;
pub(crate) mod shell;
