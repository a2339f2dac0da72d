//! Tasks: texts that wait on disk for their turn, each with a check if the user has given one.

pub(crate) mod check;
pub(crate) mod check_end;
pub(crate) mod end;
pub(crate) mod queue;
pub(crate) mod task;
