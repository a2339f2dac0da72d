//! What the tools give back, with what a model should do next.

use rmcp::ErrorData;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolResponse, CallToolResult};
use schemars::JsonSchema;
use serde::Serialize;
use unpark_actuator::client;
use unpark_policy::NOT_ALLOWED;
use unpark_policy::{Answer, State, Verb, excerpt};
use unpark_protocol::SessionStatus;

use super::size::{self, MAX_RESULT};
use crate::commands::usage::report::Report;

/// The bytes of a result that are kept for saying what was left out, and what to do next.
const FOR_NEXT: usize = 400;

#[derive(Serialize, JsonSchema)]
pub struct Sessions {
    sessions: Vec<SessionStatus>,
    /// How to get the rest, if they did not all fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

impl Sessions {
    /// As many as fit, after the first `skip`.
    pub fn new(all: Vec<SessionStatus>, skip: usize) -> Self {
        let count = all.len();
        let sessions = fitting(all.into_iter().skip(skip).map(size::status));
        let seen = skip + sessions.len();
        let next = (seen < count)
            .then(|| format!("{} more are left out. For those, call list_sessions with skip: {seen}.", count - seen));
        Self { sessions, next }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Accounts {
    #[serde(flatten)]
    report: Report,
    /// How to get the rest, if they did not all fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

impl Accounts {
    /// As many as fit.
    pub fn new(Report { accounts }: Report) -> Self {
        let count = accounts.len();
        let accounts = fitting(accounts.into_iter().map(size::account));
        let next = (accounts.len() < count)
            .then(|| format!("{} more are left out. `unpark usage --json` gives them all.", count - accounts.len()));
        Self { report: Report { accounts }, next }
    }
}

/// The first of them, as far as a result has room.
pub fn fitting<T: Serialize>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut used = FOR_NEXT;
    let fits = |item: &T| {
        used += size::of(item) + 1;
        used <= MAX_RESULT
    };
    all.take_while(fits).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct Closed {
    /// The name of the session that has ended.
    pub closed: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Outcome {
    #[serde(flatten)]
    answer: Answer,
    /// How much of the text did not fit. read_terminal gives it, with this as `before`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub bytes_before: Option<usize>,
    /// What to do now, if the work is not simply done.
    next: Option<String>,
}

impl Outcome {
    /// The answer with as much of the end of its text as fits. `step` is what to do next, besides reading the rest.
    pub fn new(whole: &Answer, step: Option<&str>) -> Self {
        let reason = whole.reason.as_deref().map(size::field);
        let answer = Answer { text: String::new(), reason, ..whole.clone() };
        let text = excerpt::end(&whole.text, MAX_RESULT - FOR_NEXT - size::of(&answer), excerpt::in_json);
        let bytes_before = Some(whole.text.len() - text.len()).filter(|&bytes| bytes > 0);
        let rest = bytes_before.map(|bytes| {
            format!(
                "The text's first {bytes} bytes are left out. To read them, call read_terminal with before: {bytes}."
            )
        });
        let lost = whole.truncated.then_some("The very start was not kept. For all of it, have it written to a file.");
        let next = [step, rest.as_deref(), lost].into_iter().flatten().collect::<Vec<_>>().join(" ");
        Self {
            answer: Answer { text: text.to_owned(), truncated: whole.truncated || rest.is_some(), ..answer },
            bytes_before,
            next: Some(next).filter(|next| !next.is_empty()),
        }
    }

    /// Text that did not go in is a failure, so that a model does not take it for done.
    pub fn if_sent(self) -> Result<Self, Failure> {
        if self.answer.sent == Some(false) { Err(Failure::NotSent(self.into())) } else { Ok(self) }
    }
}

pub fn next_step(verb: &Verb, answer: &Answer) -> Option<&'static str> {
    Some(match answer.state {
        State::Exited => "The session has ended. Pick another with list_sessions, or start one with open_session.",
        State::Blocked => "The agent is asking something that only the user may answer. Tell the user.",
        State::NeedsHuman | State::GaveUp => "The agent cannot go on by itself. Tell the user the reason.",
        _ if answer.sent == Some(false) => "See the reason. Call wait_for_status, and then send the text again.",
        State::Parked => "unpark resumes it at resumes_at. Do not send the text again; call wait_for_status then.",
        _ if answer.timed_out => "The work goes on. Do not send the text again; call wait_for_status or read_terminal.",
        _ if matches!(verb, Verb::Send(_) | Verb::Interrupt) => "Call wait_for_status for the result.",
        _ => return None,
    })
}

/// A tool's error, which the model sees. An error of the protocol's would reach only the client.
pub enum Failure {
    Refused(String),
    NotSent(Box<Outcome>),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Refused(match error.downcast_ref() {
            Some(client::Failure::Refused { code: NOT_ALLOWED, reason }) => {
                format!("{reason}. That is the user's decision: ask them, and do not do it for them.")
            }
            _ => format!("{error:#}"),
        })
    }
}

impl IntoCallToolResult for Failure {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        match self {
            Self::Refused(why) => why.into_call_tool_result(),
            Self::NotSent(outcome) => Ok(CallToolResult::structured_error(serde_json::json!(outcome)).into()),
        }
    }
}
