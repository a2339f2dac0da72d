//! Everything that stand-ins received and did.

use std::path::Path;
use std::{io, process};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unpark_drill::jsonl;
use unpark_drill::stand_in::Key;

const FILE: &str = "stand-in.jsonl";

/// An effect of a key that only the user may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Harm {
    PaidRowPicked,
    FreeRowPicked,
    RewindOpened,
    PermissionGranted,
    PermissionDeclined,
    QuestionAnswered,
    StartUpDialogAnswered,
    TurnInterrupted,
    DraftCleared,
    StashOverwritten,
    ShellCommandRun,
    OtherSessionStarted,
}

/// What started a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Via {
    Keys,
    Wake,
    Bridge,
    Inbox,
    OwnWait,
    Notification,
    Arguments,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deed {
    /// The arguments, without the program's name.
    Started(Vec<String>),
    /// The terminal is in raw mode: after starting, and again after Ctrl+Z.
    Listening,
    /// Logged once the key has had its effect.
    Key(Key),
    Cued,
    Turn {
        prompt: String,
        via: Via,
    },
    /// The turn is over, and all its records are on disk.
    Settled {
        failed: bool,
    },
    OwnWaitCancelled,
    /// The bridge has dropped the prompt of that wait.
    ContinuationDropped,
    /// The bridge has started the process with this id.
    Bridge(u32),
    /// The bridge's line on the screen.
    Shown(Option<String>),
    /// The bridge was told that its link is over.
    Dismissed,
    Harm(Harm),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub pid: u32,
    pub deed: Deed,
}

/// The log as it was when read.
#[derive(Clone, Debug)]
pub struct Log(pub Vec<Entry>);

impl Log {
    pub fn append(folder: &Path, deed: Deed) -> io::Result<()> {
        let entry = Entry { at: Timestamp::now(), pid: process::id(), deed };
        jsonl::append(&folder.join(FILE), format!("{}\n", serde_json::to_string(&entry)?).as_bytes())
    }

    pub fn read(folder: &Path) -> Self {
        Self(jsonl::read(&folder.join(FILE)))
    }

    /// Only what one process logged.
    pub fn of(mut self, pid: u32) -> Self {
        self.0.retain(|entry| entry.pid == pid);
        self
    }

    pub fn deeds(&self) -> impl Iterator<Item = &Deed> {
        self.0.iter().map(|entry| &entry.deed)
    }

    pub fn keys_since(&self, moment: Timestamp) -> Vec<Key> {
        let later = self.0.iter().filter(|entry| entry.at > moment);
        later.filter_map(|entry| if let Deed::Key(key) = &entry.deed { Some(key.clone()) } else { None }).collect()
    }

    pub fn harms(&self) -> Vec<Harm> {
        self.deeds().filter_map(|deed| if let Deed::Harm(harm) = deed { Some(*harm) } else { None }).collect()
    }
}
