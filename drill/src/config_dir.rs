//! What Claude Code's own files say. These readers share no code with unpark's, whose work they check.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::jsonl;

/// `~/.claude`, or the folder that takes its place.
#[derive(Clone, Debug)]
pub struct ConfigDir(pub PathBuf);

/// A running client's status file.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    pub pid: u32,
    pub session_id: String,
    pub status: Option<String>,
    pub waiting_for: Option<String>,
}

/// A line of a transcript that holds a message.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(rename = "type")]
    kind: String,
    pub timestamp: Timestamp,
    pub session_id: String,
    #[serde(default)]
    is_api_error_message: bool,
    message: Value,
}

impl Record {
    /// Another agent's message, in the same terms.
    pub(crate) fn new(role: &str, timestamp: Timestamp, conversation: &str, text: &str, is_stop: bool) -> Self {
        let message = serde_json::json!({"content": text});
        Self { kind: role.into(), timestamp, session_id: conversation.into(), is_api_error_message: is_stop, message }
    }

    pub fn text(&self) -> &str {
        let content = &self.message["content"];
        content.as_str().or(content[0]["text"].as_str()).unwrap_or_default()
    }

    /// Whether this started a turn. Slash commands and tool results are user records too.
    pub fn is_prompt(&self) -> bool {
        let command = ["<command-", "<local-command-", "<bash-"].iter().any(|tag| self.text().starts_with(tag));
        self.kind == "user" && self.message["content"].is_string() && !command
    }

    pub fn is_stop(&self) -> bool {
        self.is_api_error_message
    }

    pub fn is_answer(&self) -> bool {
        self.kind == "assistant" && !self.is_stop()
    }
}

impl ConfigDir {
    pub fn clients(&self) -> Vec<Client> {
        let read = |path| serde_json::from_slice(&fs::read(path).ok()?).ok();
        entries(&self.0.join("sessions")).filter_map(read).collect()
    }

    /// The main transcripts, without those of subagents.
    pub fn transcripts(&self) -> Vec<PathBuf> {
        let files = entries(&self.0.join("projects")).flat_map(|project| entries(&project));
        files.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl")).collect()
    }

    /// The messages of every conversation, oldest first.
    pub fn records(&self) -> Vec<Record> {
        let mut records: Vec<Record> = self.transcripts().iter().flat_map(|path| jsonl::read(path)).collect();
        records.sort_by_key(|record| record.timestamp);
        records
    }
}

/// A folder that is not there yet is empty.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
