//! What the report is made from: a file for each day, with a line of JSON for each event.
//!
//! It is apart from the journal, which is cut by size and would have to be read whole.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use unpark_hook::sweep;
use unpark_policy::{HistoryEvent, Name};
use unpark_watcher::records;

use crate::folder::{Store, append_to};
use crate::record::Record;
use crate::usage::Account;

const KEEP_DAYS: u32 = 400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub at: Timestamp,
    pub session: Name,
    /// It holds for the session's later entries in the same file, too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<Box<About>>,
    pub event: HistoryEvent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct About {
    pub agent: Option<String>,
    pub config_dir: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    pub cwd: PathBuf,
    pub session_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
}

impl About {
    pub fn of(record: &Record) -> Self {
        Self {
            agent: record.agent.clone(),
            config_dir: record.config_dir.clone(),
            provider: record.provider().map(Into::into),
            cwd: record.workplace().into(),
            created: record.created,
            session_id: record.conversation_id().map(Into::into),
        }
    }

    pub fn account(&self) -> Option<Account> {
        Some(Account {
            agent: self.agent.clone()?,
            config_dir: self.config_dir.clone()?,
            provider: self.provider.clone(),
        })
    }
}

/// One session's end of the history.
#[derive(Default)]
pub struct HistoryWriter {
    told: Option<(Date, Name, About)>,
}

impl HistoryWriter {
    pub fn add(&mut self, store: &Store, record: &Record, event: HistoryEvent) -> io::Result<()> {
        let (at, dir) = (Timestamp::now(), store.history_dir());
        let present = (day_of(at), record.name().clone(), About::of(record));
        let about = (self.told.take().as_ref() != Some(&present)).then(|| present.2.clone().into());
        let mut line = serde_json::to_vec(&HistoryEntry { at, session: present.1.clone(), about, event })?;
        line.push(b'\n');
        append_to(&dir.join(format!("{}.jsonl", present.0)))?.write_all(&line)?;
        self.told = Some(present);
        sweep(&dir, KEEP_DAYS, SystemTime::now())
    }
}

/// One day's entries, and how many of its lines were damaged or are from a later release.
pub struct HistoryDay {
    pub entries: Vec<HistoryEntry>,
    pub skipped: usize,
}

impl HistoryDay {
    pub fn read(path: &Path) -> io::Result<Self> {
        let (bytes, mut day) = (fs::read(path)?, Self { entries: Vec::new(), skipped: 0 });
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            match serde_json::from_str(line) {
                Ok(entry) => day.entries.push(entry),
                Err(_) if line.trim().is_empty() => {}
                // A line that a power cut has torn has the next one joined to it.
                Err(_) => {
                    records::recover(line, |json| day.entries.extend(serde_json::from_str(json)));
                    day.skipped += 1;
                }
            }
        }
        Ok(day)
    }
}

impl Store {
    pub fn history_dir(&self) -> PathBuf {
        self.root.join("history")
    }

    /// The files that may hold something from then on, oldest first.
    pub fn history_files(&self, since: Timestamp) -> Vec<PathBuf> {
        let files = fs::read_dir(self.history_dir()).into_iter().flatten().flatten();
        let day = |file: &fs::DirEntry| file.file_name().to_str()?.strip_suffix(".jsonl")?.parse::<Date>().ok();
        let mut paths: Vec<_> = files.filter(|file| day(file) >= Some(day_of(since))).map(|file| file.path()).collect();
        paths.sort();
        paths
    }
}

fn day_of(at: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(at).date()
}
