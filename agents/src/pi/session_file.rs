//! pi's own session files. They hold each error and none of its headers, and are read only for what was before unpark.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use unpark_hook::Object;
use unpark_policy::{Author, RESUME_PREFIX, Wordings};
use unpark_protocol::RequestError;
use unpark_watcher::{Body, Dialect, Entry};

use crate::linked::stop_of;
use crate::source::{Source, Subject};

const MAX_HEADER: u64 = 64 << 10;

pub const SOURCE: Source = Source {
    folders: &["sessions"],
    recognises: is_header,
    needle: "\"stopReason\"",
    may_be_stop: |_, rest| rest.strip_prefix(b":").is_some_and(|it| it.trim_ascii_start().starts_with(b"\"error\"")),
    dialect: || Box::<Entries>::default(),
    is_preferred: false,
    subject: |record| match is_header(record) {
        true => Subject { session_id: record.text("id"), cwd: record.text("cwd") },
        false => Subject::default(),
    },
    parent: |_| None,
    blind_spot: |_| None,
};

fn is_header(record: &Object) -> bool {
    record.is("type", "session") && ["id", "cwd", "timestamp"].iter().all(|key| record.raw(key).is_some())
}

pub fn id_in(path: &Path) -> Option<String> {
    let first = BufReader::new(File::open(path).ok()?.take(MAX_HEADER)).lines().next()?.ok()?;
    Object::parse(&first).filter(is_header)?.text("id")
}

/// The session that `--continue` opens in this folder.
pub fn latest(config_dir: &Path, cwd: &Path) -> Option<String> {
    let name = cwd.to_str()?.trim_start_matches('/').replace(['/', '\\', ':'], "-");
    let files = config_dir.join(format!("sessions/--{name}--")).read_dir().ok()?.flatten();
    id_in(&files.max_by_key(|file| file.metadata().and_then(|file| file.modified()).ok())?.path())
}

#[derive(Default)]
struct Entries {
    /// Each of pi's own retries leaves an error too, and they are all one stop.
    is_failing: bool,
}

impl Dialect for Entries {
    fn read(&mut self, record: &Object, wordings: &Wordings) -> Option<Entry> {
        let at = record.text("timestamp")?.parse().ok()?;
        let Some(message) = record.object("message") else {
            return Some(Entry { at, subagent: false, body: Body::Other });
        };
        let fails = message.is("stopReason", "error");
        let was_failing = std::mem::replace(&mut self.is_failing, fails);
        let body = match message.text("role")?.as_str() {
            "assistant" if fails && was_failing => Body::Other,
            "assistant" if fails => {
                let message = message.text("errorMessage").unwrap_or_default();
                let error = RequestError { message, ..RequestError::default() };
                let (stop, failure) = stop_of(&error, record.text("id"), false, at, wordings);
                Body::Stop { stop, failure, cut: false }
            }
            "assistant" if message.is("stopReason", "aborted") => Body::Interrupted,
            "assistant" => {
                Body::Message { text: String::new(), finished: true, calls_tool: message.is("stopReason", "toolUse") }
            }
            "toolResult" => Body::ToolResult,
            "user" => {
                let text = message.text("content").or_else(|| message.objects("content").first()?.text("text"));
                let is_resume = text.is_some_and(|text| text.starts_with(RESUME_PREFIX));
                Body::Prompt(if is_resume { Author::Unpark } else { Author::User })
            }
            _ => Body::Other,
        };
        Some(Entry { at, subagent: false, body })
    }

    fn forget(&mut self) {
        self.is_failing = false;
    }
}
