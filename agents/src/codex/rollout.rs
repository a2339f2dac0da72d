//! The records of a Codex rollout.

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_policy::{Author, Identifier, Kind, RESUME_PREFIX, Reading, Reason, Stop, Wordings};
use unpark_watcher::Entry;
use unpark_watcher::classify::classify;
use unpark_watcher::{Body, Dialect, zone};

use super::failure;
use super::limits::{self, Limits};

#[derive(Default)]
pub struct Rollout {
    limits: Limits,
    /// The thread's tokens so far. A snapshot that adds none came with no answer.
    tokens: Option<f64>,
    model: Option<String>,
    /// The model that the last turn was using, if it met a usage limit.
    limited_model: Option<String>,
}

impl Dialect for Rollout {
    fn read(&mut self, record: &Object, wordings: &Wordings) -> Option<Entry> {
        let at = record.text("timestamp")?.parse().ok()?;
        let payload = record.object("payload").unwrap_or_default();
        let body = match (record.text("type")?.as_str(), payload.text("type").unwrap_or_default().as_str()) {
            ("event_msg", "task_started" | "turn_started") => {
                self.limits.new_turn();
                // Whose turn it is shows in the message that follows, if it is anyone's.
                Body::Prompt(Author::Background)
            }
            ("event_msg", "task_complete" | "turn_complete") => match payload.object("error") {
                Some(error) => self.stop(&payload, &error, at, wordings),
                None => Body::TurnEnded,
            },
            ("event_msg", "turn_aborted") => Body::Interrupted,
            ("event_msg", "token_count") => self.counted(&payload, at).map_or(Body::Other, Body::Usage),
            ("event_msg", "item_completed") => match payload.object("item") {
                Some(item) if item.is("type", "UserMessage") => prompt(&text_of(&item)),
                _ => Body::Other,
            },
            ("event_msg", "user_message") => prompt(&payload.text("message").unwrap_or_default()),
            ("response_item", "message") if payload.is("role", "assistant") => {
                Body::Message { text: text_of(&payload), finished: false, calls_tool: false }
            }
            ("response_item", kind) if kind.ends_with("_call_output") => Body::ToolResult,
            ("response_item", kind) if kind.ends_with("_call") => {
                Body::Message { text: String::new(), finished: false, calls_tool: true }
            }
            ("turn_context", _) => (self.model_chosen(payload.text("model")).map(Body::Notice))
                .or_else(|| payload.text("cwd").map(|folder| Body::Workplace(folder.into())))
                .unwrap_or(Body::Other),
            _ => Body::Other,
        };
        Some(Entry { at, subagent: false, body })
    }

    /// The last snapshot with a full window may be some steps back.
    fn records_before(&self) -> usize {
        64
    }

    fn forget(&mut self) {
        *self = Self::default();
    }
}

impl Rollout {
    fn counted(&mut self, payload: &Object, at: Timestamp) -> Option<Reading> {
        let tokens = payload.object("info").and_then(|info| info.object("total_token_usage")?.number("total_tokens"));
        let before = std::mem::replace(&mut self.tokens, tokens);
        let snapshot = payload.object("rate_limits")?;
        self.limits.read(&snapshot);
        let windows = limits::windows(&snapshot);
        // A turn that meets the limit may be let finish, which costs nothing on an account with no credits.
        let is_free = windows.iter().any(|window| window.used_percent >= 100.0) && !limits::has_credits(&snapshot);
        let asked = (tokens > before && !is_free).then_some(at);
        (!windows.is_empty()).then_some(Reading { windows, at, asked })
    }

    fn model_chosen(&mut self, model: Option<String>) -> Option<Reason> {
        self.model = model;
        let (before, now) =
            self.limited_model.take().zip(self.model.as_ref()).filter(|(before, now)| before != *now)?;
        Some(Reason::ModelChanged {
            agent: "Codex".into(),
            before: Identifier::new(&before),
            now: Identifier::new(now),
        })
    }

    fn stop(&mut self, payload: &Object, error: &Object, at: Timestamp, wordings: &Wordings) -> Body {
        let failure = failure::of(error, &self.limits, at);
        let cause = classify(&failure, at, &zone::local(), wordings);
        self.limited_model = self.model.clone().filter(|_| cause.kind == Kind::UsageLimit);
        let id = Some(payload.text("turn_id").unwrap_or_else(|| at.as_millisecond().to_string()));
        Body::Stop { cut: cause.kind == Kind::Transient, stop: Stop { id, at, cause, subagent: false }, failure }
    }
}

/// Whether a rollout with this first record is of a thread that Codex started by itself.
pub fn opens_subagent(first: &Object) -> bool {
    let source = first.object("payload").and_then(|meta| meta.object("source"));
    source.is_some_and(|source| source.keys().any(|key| matches!(key, "subagent" | "internal")))
}

fn text_of(item: &Object) -> String {
    item.objects("content").iter().filter_map(|part| part.text("text")).collect::<Vec<_>>().join("\n")
}

fn prompt(text: &str) -> Body {
    Body::Prompt(if text.starts_with(RESUME_PREFIX) { Author::Unpark } else { Author::User })
}
