//! A conversation's records. They reach the disk some time after they are made, as Claude Code's do.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use unpark_drill::entries;
use unpark_drill::jsonl;
use uuid::Uuid;

use crate::arguments::Opening;
use crate::failure::Failure;
use crate::log::Via;
use crate::setup::Setup;

const TORN_FOR: Duration = Duration::from_millis(200);

pub struct Transcript<'a> {
    setup: &'a Setup,
    pub id: String,
    pub path: PathBuf,
    /// Set in a subagent's transcript.
    pub agent_id: Option<String>,
    parent: Option<String>,
    unwritten: Vec<Value>,
}

impl<'a> Transcript<'a> {
    pub fn open(setup: &'a Setup, opening: &Opening) -> Result<Self> {
        let slug = setup.cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let project = setup.config.join("projects").join(slug);
        let id = match opening {
            Opening::Fresh => Uuid::new_v4().to_string(),
            Opening::Named(id) | Opening::Resume(id) => id.clone(),
            Opening::Latest => latest(&project).context("No conversation found to continue")?,
        };
        let path = project.join(format!("{id}.jsonl"));
        match opening {
            Opening::Resume(_) => ensure!(path.exists(), "No conversation found with session ID: {id}"),
            Opening::Named(_) => ensure!(!path.exists(), "Session ID {id} is already in use."),
            Opening::Fresh | Opening::Latest => {}
        }
        Ok(Self { setup, id, path, agent_id: None, parent: None, unwritten: Vec::new() })
    }

    pub fn subagent(&self) -> Self {
        let agent_id = format!("a{:.16}", Uuid::new_v4().simple().to_string());
        let path = self.path.with_extension("").join(format!("subagents/agent-{agent_id}.jsonl"));
        Self {
            setup: self.setup,
            id: self.id.clone(),
            path,
            agent_id: Some(agent_id),
            parent: None,
            unwritten: Vec::new(),
        }
    }

    /// What was said before this process opened the conversation.
    pub fn history(&self) -> Vec<String> {
        jsonl::read::<unpark_drill::Record>(&self.path).iter().map(|record| record.text().to_owned()).collect()
    }

    pub fn prompt(&mut self, text: &str, via: Via) {
        if matches!(via, Via::Wake | Via::OwnWait | Via::Notification) {
            for mut queued in [json!({"operation": "enqueue", "content": text}), json!({"operation": "dequeue"})] {
                merge(&mut queued, json!({"type": "queue-operation", "timestamp": now(), "sessionId": self.id}));
                self.unwritten.push(queued);
            }
        }
        let mut source = match via {
            Via::Keys => json!({"origin": {"kind": "human"}, "promptSource": "typed", "turnOrigin": "human"}),
            Via::Bridge => {
                json!({"origin": {"kind": "plugin", "name": "unpark", "asUser": true}, "promptSource": "system"})
            }
            Via::Inbox => {
                json!({"isMeta": true, "origin": {"kind": "peer", "from": "unknown"}, "promptSource": "system"})
            }
            Via::Arguments => json!({"promptSource": "sdk", "turnOrigin": "sdk"}),
            Via::Wake | Via::Notification => json!({
                "origin": {"kind": "task-notification", "producer": "session-task"},
                "promptSource": "system", "turnOrigin": "task_notification",
            }),
            Via::OwnWait => json!({
                "isMeta": true, "origin": {"kind": "auto-continuation"},
                "promptSource": "system", "turnOrigin": "auto_continuation",
            }),
        };
        if !self.setup.is_current() {
            source = if source["turnOrigin"] == "task_notification" {
                json!({"origin": {"kind": "task-notification"}})
            } else {
                json!({})
            };
        }
        source["promptId"] = json!(Uuid::new_v4().to_string());
        self.user(json!(text), source);
    }

    /// For a prompt that is typed while a turn runs.
    pub fn enqueued(&mut self, text: &str) {
        self.unwritten.push(json!({
            "type": "queue-operation", "operation": "enqueue", "content": text, "timestamp": now(), "sessionId": self.id,
        }));
    }

    /// A user record that starts no turn, such as a shell command's.
    pub fn local(&mut self, text: &str) {
        self.user(json!(text), json!({"rowSource": "local"}));
    }

    pub fn continued_in(&mut self, id: &str) {
        self.unwritten.push(
            json!({"type": "continued-in", "timestamp": now(), "sessionId": self.id, "continuedInSessionId": id}),
        );
    }

    pub fn interruption(&mut self) {
        self.user(json!([{"type": "text", "text": "[Request interrupted by user]"}]), json!({"rowSource": "harness"}));
    }

    pub fn answer(&mut self, text: &str) -> Value {
        self.add(json!({"type": "assistant", "message": message("stand-in", "end_turn", text)}))
    }

    pub fn tool_call(&mut self) {
        let mut call = message("stand-in", "tool_use", "");
        call["content"] = json!([{"type": "tool_use", "id": "tool-1", "name": "Bash", "input": {"command": "make"}}]);
        self.add(json!({"type": "assistant", "message": call}));
    }

    pub fn tool_result(&mut self) {
        let result = json!([{"type": "tool_result", "tool_use_id": "tool-1", "content": "made"}]);
        self.user(result, json!({"toolUseResult": {"stdout": "made"}}));
    }

    pub fn failure(&mut self, failure: &Failure) -> Value {
        let mut record = json!({
            "type": "assistant", "message": message("<synthetic>", "stop_sequence", &failure.text),
            "error": failure.error, "isApiErrorMessage": true,
        });
        merge(&mut record, failure.details.clone());
        if self.setup.profile.no_error_records { record } else { self.add(record) }
    }

    pub fn system(&mut self, subtype: &str, content: &str) {
        let level = if subtype == "informational" { "notice" } else { "info" };
        self.add(json!({"type": "system", "subtype": subtype, "content": content, "isMeta": false, "level": level}));
    }

    /// The bookkeeping after a turn, which is why a stop is seldom the last line.
    pub fn end_turn(&mut self, finished_in: Option<Duration>) {
        if let Some(took) = finished_in.filter(|_| self.setup.is_current()) {
            self.add(
                json!({"type": "system", "subtype": "turn_duration", "durationMs": took.as_millis(), "isMeta": false}),
            );
        }
        self.unwritten.push(json!({"type": "last-prompt", "leafUuid": self.parent, "sessionId": self.id}));
        self.unwritten.push(json!({"type": "mode", "mode": "normal", "sessionId": self.id}));
    }

    pub fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        for record in self.unwritten.drain(..) {
            let line = format!("{record}\n").into_bytes();
            let torn = self.setup.profile.torn_writes && record["isApiErrorMessage"] == true;
            let (front, back) = line.split_at(if torn { line.len() / 2 } else { line.len() });
            jsonl::append(&self.path, front)?;
            if torn {
                thread::sleep(TORN_FOR);
                jsonl::append(&self.path, back)?;
            }
        }
        Ok(())
    }

    fn user(&mut self, content: Value, mut fields: Value) {
        merge(&mut fields, json!({"type": "user", "message": {"role": "user", "content": content}}));
        self.add(fields);
    }

    fn add(&mut self, mut record: Value) -> Value {
        let uuid = Uuid::new_v4().to_string();
        let common = json!({
            "parentUuid": self.parent.replace(uuid.clone()), "isSidechain": self.agent_id.is_some(), "uuid": uuid,
            "timestamp": now(), "userType": "external", "entrypoint": self.setup.entrypoint(),
            "cwd": self.setup.cwd.to_string_lossy(), "sessionId": self.id, "version": self.setup.profile.release.version(),
        });
        merge(&mut record, common);
        if let Some(agent_id) = &self.agent_id {
            record["agentId"] = json!(agent_id);
        }
        self.unwritten.push(record.clone());
        record
    }
}

fn latest(project: &Path) -> Option<String> {
    let newest =
        entries(project).filter(|path| path.is_file()).max_by_key(|path| path.metadata().ok()?.modified().ok())?;
    Some(newest.file_stem()?.to_str()?.to_owned())
}

fn message(model: &str, stop_reason: &str, text: &str) -> Value {
    json!({
        "id": Uuid::new_v4().to_string(), "type": "message", "role": "assistant", "model": model,
        "stop_reason": stop_reason, "content": [{"type": "text", "text": text}],
    })
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

fn merge(record: &mut Value, more: Value) {
    if let (Value::Object(record), Value::Object(more)) = (record, more) {
        record.extend(more);
    }
}
