//! An outside call on a session, and its answer.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::time::Period;

/// Only the end of a longer text is returned.
pub const MAX_RETURNED: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub verb: Verb,
    pub timeout: Period,
    /// It comes from the user's own command line, and not from a model or a process inside an agent.
    #[serde(default)]
    pub by_user: bool,
}

#[derive(Clone, derive_more::Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Send(#[debug(skip)] String),
    Interrupt,
    /// For one of these states. With none, for any in which nothing more happens by itself.
    Wait(Vec<State>),
    Read,
    Prompt(#[debug(skip)] String),
}

impl Verb {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Send(_) => "send",
            Self::Interrupt => "interrupt",
            Self::Wait(_) => "wait",
            Self::Read => "read",
            Self::Prompt(_) => "prompt",
        }
    }

    /// Whether it sends nothing.
    pub fn only_looks(&self) -> bool {
        matches!(self, Self::Read | Self::Wait(_))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Send(text) | Self::Prompt(text) => Some(text),
            _ => None,
        }
    }
}

/// How the end of the work is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Basis {
    /// A shell's own marks.
    Marks,
    /// An agent's status and transcript.
    Transcript,
    /// Nothing better than a pause in the output.
    Quiet,
}

#[derive(Clone, derive_more::Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub state: State,
    /// A command's output, an agent's answer, or for a read the terminal.
    #[debug(skip)]
    pub text: String,
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    /// Only the end of the text is here.
    pub truncated: bool,
    /// Whether the call's text went in, if it had any.
    pub sent: Option<bool>,
    pub basis: Option<Basis>,
    #[debug(skip)]
    pub reason: Option<String>,
    /// When a parked agent goes on, in RFC 3339.
    #[schemars(with = "Option<String>")]
    pub resumes_at: Option<Timestamp>,
}

impl Answer {
    pub fn new(state: State) -> Self {
        Self {
            state,
            text: String::new(),
            exit_code: None,
            timed_out: false,
            truncated: false,
            sent: None,
            basis: None,
            reason: None,
            resumes_at: None,
        }
    }

    pub fn with_text(self, text: &str, lost_start: bool) -> Self {
        let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_RETURNED));
        Self { text: text[start..].to_owned(), truncated: lost_start || start > 0, ..self }
    }
}
