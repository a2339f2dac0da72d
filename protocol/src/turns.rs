//! What a bridge that `can` report `turns` tells of its conversation. `docs/agents.md` describes it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unpark_policy::{Model, Window};

use crate::link::BadBridge;

const MAX_ID: usize = 128;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TurnReport {
    Conversation {
        id: ConversationId,
        folder: Option<PathBuf>,
        /// Its latest prompt, by the agent's own history.
        prompted_at: Option<Timestamp>,
    },
    Model(Model),
    Prompt {
        /// Its start is enough.
        #[serde(default)]
        text: String,
        #[serde(default)]
        by: Prompter,
    },
    /// The front of an answer that is too long for one line.
    Text {
        text: String,
    },
    /// One whole message from the model.
    Answer {
        #[serde(default)]
        text: String,
        #[serde(default)]
        calls_tool: bool,
    },
    ToolResult,
    /// A request has failed, and the agent will send it again.
    Retry {
        #[serde(flatten)]
        error: RequestError,
        next_at: Option<Timestamp>,
    },
    /// The turn has ended in this error.
    Stop {
        #[serde(flatten)]
        error: RequestError,
        /// What the agent's own history calls it.
        id: Option<String>,
        #[serde(default)]
        subagent: bool,
    },
    /// So has a turn of another conversation.
    StopElsewhere,
    /// The user has taken the last turn back.
    Rewound,
    TurnEnd {
        #[serde(default)]
        interrupted: bool,
    },
    /// From a later bridge.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prompter {
    #[default]
    User,
    /// It came by `submit`.
    Unpark,
    /// The agent itself, or another of its plugins.
    #[serde(other)]
    Agent,
}

/// As much as the agent knows of why a request failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestError {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The plan's windows, as that reply gave them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
}

/// It becomes a file's name and a program's argument.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ConversationId(pub String);

impl TryFrom<String> for ConversationId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        let begins_well = id.starts_with(|letter: char| letter.is_ascii_alphanumeric());
        if is_plain && begins_well && id.len() <= MAX_ID { Ok(Self(id)) } else { Err("not a conversation's id") }
    }
}

pub fn read_turn_report(line: &[u8]) -> Result<TurnReport, BadBridge> {
    serde_json::from_slice(line).map_err(|_| BadBridge::Rubbish)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_could_be_a_path_or_an_option_is_rubbish() {
        let read = |id: &str| read_turn_report(format!(r#"{{"type":"conversation","id":"{id}"}}"#).as_bytes());
        assert!(read("ses_4f.a-1").is_ok());
        for id in ["", "../x", "a/b", "--yes", ".hidden", "a b", &"x".repeat(MAX_ID + 1)] {
            assert_eq!(read(id), Err(BadBridge::Rubbish), "{id}");
        }
    }
}
