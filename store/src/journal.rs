//! What unpark did and why, a line of JSON each. It holds no conversation text.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unpark_policy::{Hold, HoldCause, Logged, Name, Note};

use crate::folder::{Store, append_to};
use crate::record::Record;

const ROTATE_AT: u64 = 2 << 20;
const OLD_FILES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub at: Timestamp,
    pub session: String,
    pub event: Logged,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<PastHold>,
    /// The name that the session's earlier entries have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<Name>,
    /// With that, when the session began. What is older under its former name is another session's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
}

impl JournalEntry {
    fn new(session: &Name, event: Logged, detail: impl ToString) -> Self {
        let (session, detail) = (session.to_string(), detail.to_string());
        Self { at: Timestamp::now(), session, event, detail, hold: None, renamed_from: None, created: None }
    }
}

/// A hold leaves no trace in a transcript, so this is all that the audit has of it. It ended at its entry's time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastHold {
    pub since: Timestamp,
    pub cause: HoldCause,
    pub agent: Option<String>,
    pub session_id: Option<String>,
    pub cwd: PathBuf,
}

impl PastHold {
    pub fn of(record: &Record, hold: &Hold) -> Self {
        Self {
            since: hold.since,
            cause: hold.cause.clone(),
            agent: record.agent.clone(),
            session_id: record.conversation_id().map(Into::into),
            cwd: record.workplace().into(),
        }
    }
}

impl Store {
    /// The journal's files, oldest first. The last is the one being written.
    pub fn journal_files(&self) -> Vec<PathBuf> {
        let old = (1..=OLD_FILES).rev().map(|age| self.root.join(format!("journal.{age}.jsonl")));
        old.chain([self.journal_file()]).collect()
    }

    pub fn journal_file(&self) -> PathBuf {
        self.root.join("journal.jsonl")
    }

    fn append(&self, entry: &JournalEntry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        let path = self.journal_file();
        let is_full = || path.metadata().is_ok_and(|metadata| metadata.len() >= ROTATE_AT);
        if is_full() {
            let _lock = self.exclusively("journal")?;
            if is_full() {
                for pair in self.journal_files().windows(2).filter(|pair| pair[1].exists()) {
                    fs::rename(&pair[1], &pair[0])?;
                }
            }
        }
        append_to(&path)?.write_all(&line)
    }

    /// Appends an entry if it can. A store that cannot be written is reported when the session's record is saved.
    pub fn log(&self, session: &Name, event: Logged, detail: impl ToString) {
        let _ = self.append(&JournalEntry::new(session, event, detail));
    }

    /// The same, under both names.
    pub fn log_rename(&self, from: &Name, to: &Name, created: Option<Timestamp>) {
        self.log(from, Logged::Renamed, format!("it is now {to}"));
        let entry = JournalEntry::new(to, Logged::Renamed, format!("it was {from}"));
        let _ = self.append(&JournalEntry { renamed_from: Some(from.clone()), created, ..entry });
    }

    /// The same, for what a session has noted.
    pub fn log_note(&self, record: &Record, note: &Note) {
        let hold = if let Note::Held(hold, _) = note { Some(PastHold::of(record, hold)) } else { None };
        let _ = self.append(&JournalEntry { hold, ..JournalEntry::new(record.name(), note.event(), note) });
    }
}
