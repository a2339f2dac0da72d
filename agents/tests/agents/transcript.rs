//! Captured transcripts, records made from them, and a short form of what the watcher sees.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;
use unpark_policy::{Event, Seen};

pub fn fixture(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/agents/fixtures/{name}.jsonl"));
    fs::read_to_string(path).expect("the fixture exists")
}

/// The first record of a fixture that holds `text`, as if it were written at `at`.
pub fn captured(name: &str, text: &str, at: Timestamp) -> Value {
    let records = fixture(name);
    let line = records.lines().find(|line| line.contains(text)).expect("the fixture holds the text");
    let mut record: Value = serde_json::from_str(line).expect("a fixture is JSON");
    record["timestamp"] = at.to_string().into();
    record
}

pub fn prompt(at: Timestamp) -> Value {
    captured("limit-wake-auto-continue", r#""kind":"human""#, at)
}

pub fn limit(at: Timestamp) -> Value {
    captured("limit-wake-auto-continue", "isApiErrorMessage", at)
}

pub fn answer(at: Timestamp) -> Value {
    captured("limit-wake-auto-continue", "done: do the work", at)
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the folder can be made");
    let file = OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(bytes.as_ref())).expect("the file can be written");
}

/// What bears on a decision, in a few words each.
pub fn summary(seen: &[Seen]) -> Vec<String> {
    let words = |seen: &Seen| {
        Some(match seen {
            Seen::Event(Event::Stopped(stop)) => {
                let thread = if stop.subagent { "subagent " } else { "" };
                format!("{thread}{}: {}", if stop.id.is_some() { "stop" } else { "marker" }, stop.cause.label)
            }
            Seen::Event(Event::Prompted { by, .. }) => format!("prompt: {by:?}"),
            Seen::Event(Event::Answered { .. }) => "answer".into(),
            Seen::Event(Event::Interrupted { .. }) => "interrupted".into(),
            Seen::Event(Event::ClientWaitCancelled { .. }) => "wait: Cancelled".into(),
            Seen::Event(other) => format!("{other:?}"),
            Seen::ResumeHeld(_) => "held".into(),
            Seen::ClientWait(wait) => format!("wait: {wait:?}"),
            Seen::Activity(activity) => format!("status: {activity:?}"),
            Seen::Queued { .. } => "queued".into(),
            Seen::Remark(remark) => remark.0.split_once(" of /")?.0.into(),
            _ => return None,
        })
    };
    seen.iter().filter_map(words).collect()
}

pub const NOTHING: [&str; 0] = [];
