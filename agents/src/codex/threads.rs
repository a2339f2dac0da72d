//! Where Codex keeps its threads, and which of them a command opens.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_watcher::tail::MAX_LINE;
use unpark_watcher::{records, zone};
use uuid::Uuid;

use super::rollout::opens_subagent;

pub const LOCKS: &str = "thread-writer-locks";

/// What a rollout's first record says of its thread.
pub struct Opening {
    pub is_subagent: bool,
    /// It is none of `codex exec`'s.
    pub is_interactive: bool,
    pub is_of_terminal: bool,
    pub cwd: Option<PathBuf>,
}

impl Opening {
    /// `None` until the first record is whole.
    pub fn of(rollout: &Path) -> Option<Self> {
        let mut opening = None;
        lines(rollout).take(2).find_map(|line| {
            records::each(&line, |first| _ = opening.get_or_insert_with(|| Self::read(first)));
            opening.take()
        })
    }

    fn read(first: &Object) -> Self {
        let meta = first.object("payload").unwrap_or_default();
        Self {
            is_subagent: opens_subagent(first),
            is_interactive: meta.is("source", "cli") || meta.is("source", "vscode"),
            is_of_terminal: meta.is("originator", "codex-tui"),
            cwd: meta.text("cwd").map(PathBuf::from),
        }
    }
}

pub fn has_second_record(rollout: &Path) -> bool {
    lines(rollout).filter(|line| line.ends_with('\n')).nth(1).is_some()
}

/// A file that cannot be read has none, and a line over the limit comes in pieces.
pub fn lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let mut reader = File::open(path).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        reader.as_mut()?.take(MAX_LINE).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
        Some(String::from_utf8_lossy(&line).into_owned())
    })
}

/// The thread that a file with this ending is named after: `ID.lock`, `rollout-TIME-ID.jsonl`, and after a rewind
/// `rollout-TIME-ID_ROLLOUT.jsonl`.
pub fn thread_of(path: &Path, ending: &str) -> Option<String> {
    let stem = path.file_name()?.to_str()?.strip_suffix(ending)?.strip_suffix('.')?.split('_').next()?;
    let (front, id) = stem.split_at_checked(stem.len().checked_sub(36)?)?;
    ((front.is_empty() || front.starts_with("rollout-")) && Uuid::try_parse(id).is_ok()).then(|| id.into())
}

pub fn is_lock(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with(LOCKS))
}

/// Orders the rollouts of one thread: their ids grow with time, and the first has none.
pub fn rewind_of(rollout: &Path) -> Option<&str> {
    Some(rollout.file_stem()?.to_str()?.split_once('_')?.1)
}

/// The first 48 bits of a version 7 UUID are its time.
pub fn began(thread: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(i64::from_str_radix(&thread.get(..13)?.replace('-', ""), 16).ok()?).ok()
}

/// Where a rollout that began then is filed.
pub fn day(config_dir: &Path, began: Timestamp) -> PathBuf {
    config_dir.join(zone::local().to_datetime(began).strftime("sessions/%Y/%m/%d").to_string())
}

/// What `resume --last` opens: of the threads that are `wanted`, the one last written to.
pub fn latest(config_dir: &Path, wanted: impl Fn(&Opening) -> bool) -> Option<String> {
    let within = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = within(config_dir.join("sessions")).flat_map(within).flat_map(within).flat_map(within);
    let mut dated: Vec<_> = files.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).collect();
    dated.sort();
    let is_wanted = |path| Opening::of(path).is_some_and(|opening| !opening.is_subagent && wanted(&opening));
    dated.iter().rev().find_map(|(_, path)| thread_of(path, "jsonl").filter(|_| is_wanted(path)))
}

/// What `resume` opens, given an id or a name.
pub fn called(wanted: &str, config_dir: &Path) -> Option<String> {
    Uuid::try_parse(wanted).ok().map(|id| id.to_string()).or_else(|| {
        let mut found = None;
        for line in lines(&config_dir.join("session_index.jsonl")) {
            records::each(&line, |entry| match entry.text("id") {
                id if entry.text("thread_name").is_some_and(|name| name == wanted) => found = id,
                // It has been renamed.
                id if id == found => found = None,
                _ => {}
            });
        }
        found
    })
}
