//! What the tools give back, with what a model should do next.

use rmcp::ErrorData;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolResponse, CallToolResult};
use schemars::JsonSchema;
use serde::Serialize;
use unpark_actuator::client;
use unpark_policy::NOT_ALLOWED;
use unpark_policy::{Answer, State, Verb};
use unpark_protocol::SessionStatus;

#[derive(Serialize, JsonSchema)]
pub struct Sessions {
    pub sessions: Vec<SessionStatus>,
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
    /// What to do now, if the work is not simply done.
    next: Option<&'static str>,
}

impl Outcome {
    /// Text that did not go in is a failure, so that a model does not take it for done.
    pub fn of(verb: &Verb, answer: Answer) -> Result<Self, Failure> {
        let outcome = Self { next: next_step(verb, &answer), answer };
        if outcome.answer.sent == Some(false) { Err(Failure::NotSent(outcome)) } else { Ok(outcome) }
    }
}

fn next_step(verb: &Verb, answer: &Answer) -> Option<&'static str> {
    Some(match answer.state {
        State::Exited => "The session has ended. Pick another with list_sessions, or start one with open_session.",
        State::Blocked => "The agent is asking something that only the user may answer. Tell the user.",
        State::NeedsHuman | State::GaveUp => "The agent cannot go on by itself. Tell the user the reason.",
        _ if answer.sent == Some(false) => "See the reason. Call wait_for_status, and then send the text again.",
        State::Parked => "unpark resumes it at resumes_at. Do not send the text again; call wait_for_status then.",
        _ if answer.timed_out => "The work goes on. Do not send the text again; call wait_for_status or read_terminal.",
        _ if matches!(verb, Verb::Send(_) | Verb::Interrupt) => "Call wait_for_status for the result.",
        _ if answer.truncated => "Only the end of the text is here. For all of it, have it written to a file.",
        _ => return None,
    })
}

/// A tool's error, which the model sees. An error of the protocol's would reach only the client.
pub enum Failure {
    Refused(String),
    NotSent(Outcome),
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
