//! The tests' side of `bridged.py`.

use std::{ops::Deref, path::Path, thread};

use serde_json::{Value, json};
use unpark_drill::{Session, jsonl};

use crate::support::*;

/// A machine on which `pi` and `opencode` are the stand-in. Dropping it fails the test if the agent got a key.
pub struct WithBridge(pub Machine);

impl WithBridge {
    pub fn new() -> Self {
        let machine = Machine::new();
        for name in ["pi", "opencode"] {
            machine.link(name, &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents/bridged.py")).unwrap();
        }
        machine.write("run/version", "1.19.5").unwrap();
        machine.settings(ON_EVENT);
        Self(machine)
    }

    /// Starts a detached session named `api`.
    pub fn run(&self, command: &[&str]) {
        let before = self.launches().len();
        self.succeeds(&[&["run", "--detach", "--allow-prompts", "--name", "api", "--"], command].concat());
        self.launch(before);
    }

    pub fn launches(&self) -> Vec<Value> {
        jsonl::read(&self.path("run/launches"))
    }

    #[track_caller]
    pub fn launch(&self, index: usize) -> Value {
        find("the agent to start", || self.launches().into_iter().nth(index))
    }

    pub fn writes(&self, lines: &str) {
        jsonl::append(&self.path("run/says"), format!("{lines}\n").as_bytes()).unwrap();
    }

    pub fn says<const N: usize>(&self, lines: [Value; N]) {
        self.writes(&lines.map(|line| line.to_string()).join("\n"));
    }

    /// The handshake, and the conversation `one`.
    pub fn greets(&self) {
        self.writes("link");
        let can = json!({"turns": true, "report": true, "submit": true, "hold": true});
        self.says([json!({"type": "hello", "version": 1, "can": can}), json!({"type": "conversation", "id": "one"})]);
    }

    pub fn links(&self, provider: &str) {
        self.greets();
        self.says([json!({"type": "model", "provider": provider, "name": "big"}), state("idle")]);
    }

    /// Ends a turn of the user's in a limit that lasts an hour.
    #[track_caller]
    pub fn parks(&self) -> Session {
        self.says([prompt("work", "user"), state("busy"), limit(in_seconds(3600)), state("idle")]);
        self.session_in("parked", PATIENCE).unwrap()
    }

    pub fn orders(&self, kind: &str) -> Vec<Value> {
        jsonl::read::<Value>(&self.path("run/orders")).into_iter().filter(|order| order["type"] == kind).collect()
    }

    /// Waits for that many texts, has the last of them answered, and gives it.
    #[track_caller]
    pub fn answers(&self, count: usize, answer: &str) -> Value {
        let order = find("a text", || self.orders("submit").into_iter().nth(count - 1));
        let (text, answer) = (order["text"].as_str().unwrap(), json!({"type": "answer", "text": answer}));
        self.says([prompt(text, "unpark"), state("busy"), answer, json!({"type": "turn_end"}), state("idle")]);
        order
    }

    /// Kills the session and its agent, as a power cut does.
    pub fn loses_power(&self) {
        let session = self.sessions().unwrap().remove(0);
        for pid in [session.supervisor_pid.unwrap(), session.pid.unwrap()] {
            // The agent may have followed its supervisor.
            let _ = unpark_drill::send_signal(pid, rustix::process::Signal::KILL);
            self.sees_the_end_of(pid);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.journal().into_iter().filter(|entry| entry["event"] == "warning");
        warnings.map(|entry| entry["detail"].as_str().unwrap().to_owned()).collect()
    }
}

pub fn state(state: &str) -> Value {
    json!({"type": "state", "state": state})
}

pub fn prompt(text: &str, by: &str) -> Value {
    json!({"type": "prompt", "text": text, "by": by})
}

pub fn limit(reset: Timestamp) -> Value {
    let headers = json!({"Anthropic-Ratelimit-Unified-Status": "rejected", "set-cookie": "a secret",
        "anthropic-ratelimit-unified-reset": reset.as_second().to_string()});
    json!({"type": "stop", "message": "Over the limit", "status": 429, "headers": headers})
}

impl Deref for WithBridge {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.0
    }
}

impl Drop for WithBridge {
    fn drop(&mut self) {
        assert!(thread::panicking() || !self.path("run/keys").exists(), "the agent was sent a key");
    }
}
