//! The ways that a check can end.

use std::fmt;

use crate::time::Period;
use crate::words::OsError;

/// A check that prints more than this is ended.
pub const MAX_CHECK_OUTPUT: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckEnd {
    Exited(i32),
    Signalled(i32),
    TimedOut(Period),
    Flooded,
    CannotRun(OsError),
}

/// As it reads after "the check".
impl fmt::Display for CheckEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code @ 126) => write!(formatter, "exited with code {code} (a command cannot be run)"),
            Self::Exited(code @ 127) => write!(formatter, "exited with code {code} (a command was not found)"),
            Self::Exited(code) => write!(formatter, "exited with code {code}"),
            Self::Signalled(signal) => write!(formatter, "was ended by signal {signal}"),
            Self::TimedOut(limit) => write!(formatter, "took over {limit}, and was ended"),
            Self::Flooded => write!(formatter, "printed over {} MiB, and was ended", MAX_CHECK_OUTPUT >> 20),
            Self::CannotRun(error) => write!(formatter, "cannot be started in the session's folder: {error}"),
        }
    }
}
