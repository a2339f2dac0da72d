//! The link between a bridge and its session: one JSON object a line, each way. `docs/agents.md` describes it.

use serde::{Deserialize, Serialize};
use unpark_policy::{Abilities, Report, Words};

/// Raise it for a change that the other end would misread. A new type of line, or a new field, is none.
pub const LINK: u32 = 1;
/// The longest line that a bridge may send.
pub const MAX_LINE: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToBridge {
    Welcome {
        version: u32,
        /// This session answers each `ask`. An earlier release would leave the step waiting.
        holds: bool,
    },
    Ping,
    Submit {
        id: u32,
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        conversation: Option<String>,
    },
    Silence,
    Go {
        id: u32,
    },
    Wait {
        id: u32,
        ask_again_ms: u64,
    },
    End {
        id: u32,
    },
    Show {
        text: Option<String>,
    },
    /// The link ends on purpose, so there is no use in trying again at once.
    Bye,
}

impl ToBridge {
    pub fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadBridge {
    OtherVersion,
    Rubbish,
    Flood,
}

impl From<BadBridge> for Words {
    fn from(fault: BadBridge) -> Self {
        match fault {
            BadBridge::OtherVersion => {
                "speaks another version of the link (restart the agent, after `unpark install-hook`)"
            }
            BadBridge::Rubbish => "sent a line that cannot be read",
            BadBridge::Flood => "sent too much",
        }
        .into()
    }
}

/// Reads a bridge's first line.
pub fn read_handshake(line: &[u8]) -> Result<Abilities, BadBridge> {
    #[derive(Deserialize)]
    struct Hello {
        version: u32,
        #[serde(default)]
        can: serde_json::Value,
    }
    match serde_json::from_slice(line) {
        Ok(Hello { version: LINK, can }) => Abilities::deserialize(can).map_err(|_| BadBridge::Rubbish),
        Ok(_) => Err(BadBridge::OtherVersion),
        Err(_) => Err(BadBridge::Rubbish),
    }
}

pub fn read_report(line: &[u8]) -> Result<Report, BadBridge> {
    serde_json::from_slice(line).map_err(|_| BadBridge::Rubbish)
}

#[cfg(test)]
mod tests {
    use unpark_policy::Activity;

    use super::*;

    #[test]
    fn a_handshake_gives_what_the_bridge_can_do_or_why_it_is_not_used() {
        let hello = br#"{"type":"hello","version":1,"can":{"submit":true,"fly":true}}"#;
        assert_eq!(read_handshake(hello), Ok(Abilities { submit: true, ..Abilities::default() }));
        assert_eq!(read_handshake(br#"{"type":"hello","version":2,"can":["all"]}"#), Err(BadBridge::OtherVersion));
        assert_eq!(read_handshake(br#"{"type":"pong"}"#), Err(BadBridge::Rubbish));
    }

    #[test]
    fn what_a_later_bridge_adds_is_no_rubbish() {
        assert_eq!(read_report(br#"{"type":"step","index":3}"#), Ok(Report::Unknown));
        let state = read_report(br#"{"type":"state","state":"dreaming","since":1}"#);
        assert_eq!(state, Ok(Report::State { state: Activity::Unknown }));
        assert_eq!(read_report(br#"{"type":"draft"}"#), Err(BadBridge::Rubbish));
    }
}
