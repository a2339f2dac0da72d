//! What is watched for any agent, and what comes of it.

use std::path::PathBuf;

use jiff::Timestamp;
use unpark_policy::{Conversation, Seen, Wordings};

/// The one agent process to follow.
#[derive(Clone, Debug)]
pub struct Target {
    /// The agent, or a wrapper whose child it is.
    pub pid: u32,
    pub started: Timestamp,
    pub cwd: PathBuf,
    pub config_dir: PathBuf,
    pub markers_dir: PathBuf,
    /// Where unpark keeps what bridges have told it.
    pub conversations_dir: PathBuf,
    /// Where it is known beforehand.
    pub conversation: Option<Conversation>,
    /// Records from before this are history.
    pub since: Timestamp,
    /// The agent has been at work unwatched, so only its last turn counts.
    pub catch_up: bool,
    /// The process is one of the agent's own, which may give way to another.
    pub background: bool,
    /// The process has other conversations too, which are none of this follower's business.
    pub shared: bool,
}

pub trait Follower {
    /// Reads whatever is new. Cheap when nothing is.
    fn poll(&mut self, wordings: &Wordings, now: Timestamp) -> Vec<Seen>;

    /// The files, and the folders, whose changes call for a poll. They need not exist.
    fn watched(&self) -> Vec<PathBuf>;

    /// When to poll even if no file has changed.
    fn deadline(&self) -> Option<Timestamp>;

    /// Takes a line from the bridge that means nothing to the session itself. `None` if it is rubbish.
    fn hear(&mut self, _line: &[u8], _wordings: &Wordings, _now: Timestamp) -> Option<Vec<Seen>> {
        Some(Vec::new())
    }

    /// Whether the process `pid` is the agent itself.
    fn is_agent(&mut self, _pid: u32) -> bool {
        false
    }

    /// What the agent calls the conversation's work in the background.
    fn job(&self) -> Option<&str> {
        None
    }

    /// Offers the conversation that a hook of process `pid` reports. True if that is this agent's.
    fn recognise(&mut self, _pid: u32, _conversation: &Conversation) -> bool {
        false
    }
}
