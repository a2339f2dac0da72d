//! The records of a Codex rollout.

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_policy::{Author, Cause, Identifier, Kind, RESUME_PREFIX, Reason, Stop, Wordings};
use unpark_watcher::Entry;
use unpark_watcher::classify::{Failure, classify};
use unpark_watcher::{Body, Dialect, zone};

#[derive(Default)]
pub struct Rollout {
    limits: Limits,
    model: Option<String>,
    /// The model that the last turn was using, if it met a usage limit.
    limited_model: Option<String>,
}

/// What the turn's latest `token_count` says of the account.
#[derive(Default)]
struct Limits {
    /// When the last of the exhausted windows resets.
    reset: Option<Timestamp>,
    /// It is a workspace's credits or spend cap that ran out.
    spent: bool,
}

impl Dialect for Rollout {
    fn read(&mut self, record: &Object, wordings: &Wordings) -> Option<Entry> {
        let at = record.text("timestamp")?.parse().ok()?;
        let payload = record.object("payload").unwrap_or_default();
        let body = match (record.text("type")?.as_str(), payload.text("type").unwrap_or_default().as_str()) {
            ("event_msg", "task_started" | "turn_started") => {
                self.limits = Limits::default();
                // Whose turn it is shows in the message that follows, if it is anyone's.
                Body::Prompt(Author::Background)
            }
            ("event_msg", "task_complete" | "turn_complete") => match payload.object("error") {
                Some(error) => self.stop(&payload, &error, at, wordings),
                None => Body::TurnEnded,
            },
            ("event_msg", "turn_aborted") => Body::Interrupted,
            ("event_msg", "token_count") => {
                if let Some(limits) = payload.object("rate_limits") {
                    self.limits = Limits::read(&limits);
                }
                Body::Other
            }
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
            ("turn_context", _) => self.model_chosen(payload.text("model")),
            _ => Body::Other,
        };
        Some(Entry { at, subagent: false, body })
    }
}

impl Rollout {
    fn model_chosen(&mut self, model: Option<String>) -> Body {
        self.model = model;
        match self.limited_model.take().zip(self.model.as_ref()) {
            Some((before, now)) if before != *now => Body::Notice(Reason::ModelChanged {
                agent: "Codex".into(),
                before: Identifier::new(&before),
                now: Identifier::new(now),
            }),
            _ => Body::Other,
        }
    }

    fn stop(&mut self, payload: &Object, error: &Object, at: Timestamp, wordings: &Wordings) -> Body {
        let message = error.text("message").unwrap_or_default();
        // A name alone, or an object whose one key is the name.
        let info = error.object("codex_error_info").unwrap_or_default();
        let name = error.text("codex_error_info").or_else(|| info.keys().next().map(str::to_owned)).unwrap_or_default();
        let status =
            info.object(&name).and_then(|details| details.number("http_status_code")).map(|status| status as u16);
        let cause = cause(&name, status, &message, &self.limits, at, wordings);
        self.limited_model = self.model.clone().filter(|_| cause.kind == Kind::UsageLimit);
        let id = Some(payload.text("turn_id").unwrap_or_else(|| at.as_millisecond().to_string()));
        Body::Stop { cut: cause.kind == Kind::Transient, stop: Stop { id, at, cause, subagent: false }, message }
    }
}

/// Whether a rollout with this first record is of a thread that Codex started by itself.
pub fn opens_subagent(first: &Object) -> bool {
    let source = first.object("payload").and_then(|meta| meta.object("source"));
    source.is_some_and(|source| source.keys().any(|key| matches!(key, "subagent" | "internal")))
}

/// The cause of a stop of which only the message is known.
pub fn classify_message(message: &str, at: Timestamp, wordings: &Wordings) -> Cause {
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let name = match () {
        () if says(&["usage limit"]) || says(&SPENT) => "usage_limit_exceeded",
        () if says(&["high demand", "at capacity"]) => "server_overloaded",
        () => "other",
    };
    cause(name, None, message, &Limits::default(), at, wordings)
}

/// How Codex words the limits that no reset lifts.
const SPENT: [&str; 3] = ["quota exceeded", "out of credits", "spend cap"];

/// Puts Codex's names for an error into the classifier's.
fn cause(name: &str, status: Option<u16>, message: &str, limits: &Limits, at: Timestamp, wordings: &Wordings) -> Cause {
    let lower = message.to_lowercase();
    let says = |phrase: &&str| !wordings.replace && lower.contains(phrase);
    let lifts = !limits.spent && !SPENT.iter().any(says) && (limits.reset.is_some() || says(&"usage limit"));
    let error = match name {
        "usage_limit_exceeded" if lifts => Some("usage_limit"),
        "usage_limit_exceeded" => Some("billing_error"),
        "unauthorized" => Some("authentication_failed"),
        "internal_server_error" | "server_overloaded" => Some("server_error"),
        "context_window_exceeded" | "bad_request" | "cyber_policy" => Some("invalid_request"),
        _ => None,
    };
    let failure = Failure {
        text: message.into(),
        error: error.map(str::to_owned),
        api_error: (status.is_none() && name.ends_with("connection_failed") || says(&"error sending request"))
            .then(|| "connection_failed".into()),
        status,
        resets_at: limits.reset.filter(|_| name == "usage_limit_exceeded"),
        transient: name == "rate_limit_exceeded" || status == Some(429),
        truncated: name == "response_stream_disconnected"
            || says(&"stream disconnected") && !says(&"error sending request"),
        ..Failure::default()
    };
    classify(&failure, at, &zone::local(), wordings)
}

impl Limits {
    fn read(limits: &Object) -> Self {
        let windows = ["primary", "secondary"].into_iter().filter_map(|name| limits.object(name));
        let exhausted = windows.filter(|window| window.number("used_percent").is_some_and(|used| used >= 100.0));
        Self {
            reset: exhausted.filter_map(|window| Timestamp::from_second(window.number("resets_at")? as i64).ok()).max(),
            spent: limits.text("rate_limit_reached_type").is_some_and(|reached| reached.starts_with("workspace_")),
        }
    }
}

fn text_of(item: &Object) -> String {
    item.objects("content").iter().filter_map(|part| part.text("text")).collect::<Vec<_>>().join("\n")
}

fn prompt(text: &str) -> Body {
    Body::Prompt(if text.starts_with(RESUME_PREFIX) { Author::Unpark } else { Author::User })
}
