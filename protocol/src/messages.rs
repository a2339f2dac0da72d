//! What a caller and a session say to each other.

use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use thiserror::Error;
use unpark_policy::{Answer, Conversation, Name, Question, Request, Task, TaskId};
use unpark_terminal::Size;

use crate::frames::{Frame, decode};
use crate::status::Pane;

/// Raise it for a change that another build would misread. The framing, [`Hello`] and [`Reply::Refused`] never
/// change, so that any two builds can at least say that they differ.
pub const PROTOCOL: u32 = 1;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The first message of every connection.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello<R> {
    pub protocol: u32,
    pub version: String,
    pub request: R,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Opening {
    Attach {
        size: Size,
        pane: Option<Pane>,
    },
    /// The wake hook of process `pid`, which waits for [`Reply::Fire`].
    Wake {
        pid: u32,
        conversation: Conversation,
    },
    /// The permission hook of process `pid`. [`Reply::Fire`] has it decline.
    Question {
        pid: u32,
        conversation: Conversation,
        question: Question,
    },
    /// The user has typed a task into process `pid`.
    Later {
        pid: u32,
        task: Task,
    },
    /// The user has typed a task into the overview.
    Typed(Task),
    Rename(Name),
    /// The bridge of process `pid`. After [`Reply::Done`], the connection is its [link](crate::ToBridge).
    Bridge {
        pid: u32,
    },
    /// When the session will next act by itself, once it has read all that is new.
    NextTimer,
    #[serde(untagged)]
    Request(Request),
}

/// From an attached window, between its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromWindow {
    Resized(Size),
    Continued(Size),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Started(Name),
    Done(String),
    Refused { reason: String, code: u8 },
    Fire(String),
    Queued { id: TaskId, sentence: String },
    Answer(Answer),
    NextTimer(Option<Timestamp>),
    Suspended,
    Detached(String),
    Exited { code: u8, remark: Option<String> },
}

impl Reply {
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused { reason: reason.into(), code: 1 }
    }
}

#[derive(Debug, Error)]
pub enum BadHello {
    #[error("a connection must start with a request")]
    NoRequest,
    #[error("malformed request: {0}")]
    Malformed(#[from] io::Error),
    #[error(
        "this session runs under unpark {VERSION} (protocol {PROTOCOL}), which cannot serve that request from unpark \
        {version} (protocol {protocol}); use {VERSION} for it, or quit its program and start it again"
    )]
    OtherBuild { version: String, protocol: u32 },
}

/// What a connection's first frame asks for.
pub fn read_hello(frame: &Frame) -> Result<Opening, BadHello> {
    let Frame::Message(payload) = frame else { return Err(BadHello::NoRequest) };
    let Hello::<Box<serde_json::value::RawValue>> { protocol, version, request } = decode(payload)?;
    let opening = decode(request.get().as_bytes()).ok().filter(|_| protocol == PROTOCOL);
    opening.ok_or(BadHello::OtherBuild { version, protocol })
}
