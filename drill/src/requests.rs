//! What a client has asked the loopback API, for one whose own history is of no use here.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config_dir::Record;
use crate::jsonl;
use crate::scratch::Scratch;

/// What such a client's settings call the API's one model.
pub(crate) const MODEL: &str = "rehearsal";
const FILE: &str = "requests.jsonl";

#[derive(Serialize, Deserialize)]
struct Request {
    at: Timestamp,
    prompts: Vec<String>,
    reply: String,
    refused: bool,
}

/// Requests with no tools are for titles, and are left out.
pub(crate) fn note(folder: &Path, request: &Value, reply: &str, refused: bool) -> Result<()> {
    if request["tools"].as_array().is_none_or(Vec::is_empty) {
        return Ok(());
    }
    let from_user = request["messages"].as_array().into_iter().flatten().filter(|message| message["role"] == "user");
    // Prompts that had no answer between them may be parts of one message.
    let parts = from_user.flat_map(|message| match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| &part["text"]).collect(),
        text => vec![text],
    });
    let prompts = parts.filter_map(Value::as_str).map(str::to_owned).collect();
    let line = serde_json::to_string(&Request { at: Timestamp::now(), prompts, reply: reply.into(), refused })? + "\n";
    Ok(std::fs::File::options().create(true).append(true).open(folder.join(FILE))?.write_all(line.as_bytes())?)
}

/// A conversation goes by its first prompt, which every later request repeats.
pub fn records(scratch: &Scratch) -> Vec<Record> {
    let (mut records, mut known) = (Vec::new(), Vec::new());
    for Request { at, prompts, reply, refused } in jsonl::read(&scratch.path("run").join(FILE)) {
        let conversation = prompts.first().cloned().unwrap_or_default();
        let new = prompts.strip_prefix(&known[..]).unwrap_or(&prompts);
        records.extend(new.iter().map(|prompt| Record::new("user", at, &conversation, prompt, false)));
        records.push(Record::new("assistant", at, &conversation, &reply, refused));
        known = prompts;
    }
    records
}
