//! How a test shapes a stand-in, makes things happen to it, and learns what it saw.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::log::Log;

const PROFILE: &str = "profile.json";

/// The generation of Claude Code to imitate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Release {
    #[default]
    Current,
    /// Gives a reset in words only, and has no wait of its own.
    WordsOnly,
    /// Besides, reports no status and does not tell hooks its pid.
    NoStatus,
}

impl Release {
    pub fn version(self) -> &'static str {
        match self {
            Self::Current => "2.1.358",
            Self::WordsOnly => "2.1.233",
            Self::NoStatus => "2.1.89",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mods {
    Off,
    On,
    /// The bridge can report nothing after its handshake.
    OneWay,
    /// The client drops every text from the bridge.
    Refusing,
    /// The bridge speaks a later version of the link.
    Later,
}

/// What sort of client a stand-in is. It reads this once, as it starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub release: Release,
    pub mods: Mods,
    pub inbox: bool,
    /// Exits at a `--plugin-dir`, as under a managed setting that no file shows.
    pub refuses_plugins: bool,
    pub start_up_dialog: bool,
    /// How long after a reset the client's own wait fires.
    pub own_wait_lag: Duration,
    /// Leaves stops out of the transcript, so that only the hook reports them.
    pub no_error_records: bool,
    /// Writes each error record in two halves, with a pause between.
    pub torn_writes: bool,
    /// Esc does not close the limit menu.
    pub stuck_menu: bool,
    /// How long it takes to exit on a signal.
    pub exit_lag: Duration,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            release: Release::Current,
            mods: Mods::Off,
            inbox: false,
            refuses_plugins: false,
            start_up_dialog: false,
            own_wait_lag: Duration::from_secs(60),
            no_error_records: false,
            torn_writes: false,
            stuck_menu: false,
            exit_lag: Duration::ZERO,
        }
    }
}

impl Profile {
    pub fn load(folder: &Path) -> Self {
        fs::read(folder.join(PROFILE)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }
}

/// Something that happens inside a client without a key being pressed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Cue {
    /// Background work asks for permission.
    Permission,
    /// The same, but at the worst moment: just as the next paste has arrived.
    PermissionAfterPaste,
    /// The agent asks the user a question.
    Question,
    /// The client waits for something that has no name today.
    UnheardOfDialog,
    ShellStarts,
    /// The background shell ends, and a task notification starts a turn.
    ShellEnds,
    /// A subagent makes a request. The main thread is told of the outcome, and gets its answer regardless.
    SubagentTurn,
    /// The client warns that a limit is near.
    Warning,
    /// The records that are still in memory reach the disk.
    Flush,
    /// The agent runs this shell command as a tool.
    Run(String),
    /// The bridge sends this line, so many times.
    BridgeSays(String, u32),
    BridgeReconnects,
    /// The conversation leaves for the background, where the test starts its next process.
    MovesTo {
        id: String,
        exits: bool,
    },
}

/// The far end of every stand-in in one scratch home.
#[derive(Clone, Debug)]
pub struct Remote {
    folder: PathBuf,
}

impl Remote {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Shapes the stand-ins that start from now on.
    pub fn set_profile(&self, profile: &Profile) -> Result<()> {
        Ok(fs::write(self.folder.join(PROFILE), serde_json::to_vec(profile)?)?)
    }

    pub fn cue(&self, pid: u32, cue: &Cue) -> Result<()> {
        UnixDatagram::unbound()?.send_to(&serde_json::to_vec(cue)?, cue_socket(&self.folder, pid))?;
        Ok(())
    }

    pub fn log(&self) -> Log {
        Log::read(&self.folder)
    }
}

pub fn cue_socket(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!("cues-{pid}"))
}
