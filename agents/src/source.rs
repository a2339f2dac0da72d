//! All that the audit needs to know of each agent.

use std::path::{Path, PathBuf};

use unpark_hook::Object;
use unpark_watcher::Dialect;

pub struct Source {
    /// Where the transcripts are, under a config folder.
    pub folders: &'static [&'static str],
    /// Whether a record near the start of a file shows that this agent wrote it.
    pub recognises: fn(&Object) -> bool,
    /// Bytes that the line of every stop holds.
    pub needle: &'static str,
    /// Rules out most other lines, given the line and the bytes that follow the needle. The dialect has the last word.
    pub may_be_stop: fn(&[u8], &[u8]) -> bool,
    pub dialect: fn() -> Box<dyn Dialect>,
    /// It has more of each stop than another kind of transcript that may hold the same one.
    pub is_preferred: bool,
    /// Asked of each stop's record, and else of the record by which the file was recognised.
    pub subject: fn(&Object) -> Subject,
    /// The main thread's transcript, given a subagent's.
    pub parent: fn(&Path) -> Option<PathBuf>,
    /// Why stops may be missing from a transcript that was recognised by this record.
    pub blind_spot: fn(&Object) -> Option<&'static str>,
}

/// Which session a transcript is of.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub session_id: Option<String>,
    pub cwd: Option<String>,
}

impl Subject {
    pub fn or(self, other: &Self) -> Self {
        Self { session_id: self.session_id.or(other.session_id.clone()), cwd: self.cwd.or(other.cwd.clone()) }
    }
}
