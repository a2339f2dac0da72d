//! Work that unpark has held for the quota. No transcript shows it, so the audit is told of it.

use jiff::Timestamp;
use serde::Serialize;
use unpark_policy::HoldCause;

use crate::row::last_part;

#[derive(Clone, Debug, Serialize)]
pub struct HoldRow {
    /// unpark's name for the session.
    pub session: String,
    pub agent: Option<String>,
    pub session_id: Option<String>,
    pub cwd: String,
    pub at: Timestamp,
    /// `None` while it lasts.
    pub ended_at: Option<Timestamp>,
    pub held_seconds: i64,
    pub cause: HoldCause,
    pub reason: String,
}

impl HoldRow {
    pub fn project(&self) -> &str {
        last_part(&self.cwd).unwrap_or("-")
    }
}
