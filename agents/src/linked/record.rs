//! unpark's notes of a conversation: when each prompt, answer and stop was, and none of what was said. They are what a
//! transcript is for other agents, to a session that is reopened and to the audit.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use unpark_hook::Object;
use unpark_policy::{Author, Stop, Wordings};
use unpark_protocol::RequestError;
use unpark_watcher::{Body, Dialect, Entry};

use super::failure::stop_of;

/// What lies beyond is a server's error page.
const MAX_TEXT: usize = 4096;

#[derive(Serialize)]
pub struct Record {
    pub at: Timestamp,
    #[serde(flatten)]
    pub note: Note,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Note {
    /// The first line.
    UnparkNotes {
        agent: String,
        conversation: String,
        folder: PathBuf,
    },
    Prompt {
        by: &'static str,
    },
    Answer {
        calls_tool: bool,
    },
    ToolResult,
    Stop {
        id: Option<String>,
        retried: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        subagent: bool,
        error: RequestError,
    },
    TurnEnd {
        interrupted: bool,
    },
}

const AUTHORS: [(&str, Author); 4] =
    [("user", Author::User), ("caller", Author::Caller), ("resume", Author::Unpark), ("agent", Author::Background)];

impl Note {
    pub fn prompt(author: Author) -> Self {
        Self::Prompt { by: AUTHORS.iter().find(|(_, known)| *known == author).map_or("agent", |(name, _)| name) }
    }
}

/// Only what may say when to try again is kept. Any other header could hold a secret.
pub fn trimmed(mut error: RequestError) -> RequestError {
    let headers = error.headers.into_iter().map(|(name, value)| (name.to_lowercase(), value));
    error.headers = headers.filter(|(name, _)| name.starts_with("retry-after") || name.contains("ratelimit")).collect();
    for text in [Some(&mut error.message), error.body.as_mut()].into_iter().flatten() {
        text.truncate(text.floor_char_boundary(MAX_TEXT));
    }
    error
}

pub fn is_header_of(agent: &str, record: &Object) -> bool {
    record.is("type", "unpark_notes") && record.is("agent", agent)
}

pub struct Records;

impl Dialect for Records {
    fn read(&mut self, record: &Object, wordings: &Wordings) -> Option<Entry> {
        let at = record.text("at")?.parse().ok()?;
        let subagent = record.flag("subagent");
        let body = match record.text("type")?.as_str() {
            "prompt" => Body::Prompt(AUTHORS.iter().find(|(name, _)| record.is("by", name))?.1),
            "answer" => Body::Message { text: String::new(), finished: true, calls_tool: record.flag("calls_tool") },
            "tool_result" => Body::ToolResult,
            "turn_end" if record.flag("interrupted") => Body::Interrupted,
            "turn_end" => Body::TurnEnded,
            "stop" => {
                let error = serde_json::from_str(record.raw("error")?).ok()?;
                let (stop, failure) = stop_of(&error, record.text("id"), record.flag("retried"), at, wordings);
                Body::Stop { stop: Stop { subagent, ..stop }, failure, cut: false }
            }
            _ => return None,
        };
        Some(Entry { at, subagent, body })
    }
}
