//! Claude Code's PermissionRequest hook: what it is given, and the one answer that unpark has for it.

use std::io::Read;

use serde::Deserialize;
use serde_json::{Value, json};
use unpark_hook::MAX_INPUT;
use unpark_policy::{Conversation, Question};
use xxhash_rust::xxh3::xxh3_64;

/// The hidden command that the hook runs.
pub const PERMISSION: &str = "permission";

pub fn read(payload: impl Read) -> Option<(Conversation, Question)> {
    #[derive(Deserialize)]
    struct Payload {
        session_id: String,
        tool_name: String,
        #[serde(default)]
        tool_input: Value,
    }
    let payload = std::io::BufReader::new(payload.take(MAX_INPUT as u64));
    let Payload { session_id, tool_name, mut tool_input } = serde_json::from_reader(payload).ok()?;
    // The model words these anew each time.
    for field in ["description", "timeout"] {
        tool_input.as_object_mut().and_then(|input| input.remove(field));
    }
    let digest = xxh3_64(format!("{tool_name} {tool_input}").as_bytes());
    Some((Conversation { id: session_id, transcript: None, cwd: None }, Question { tool: tool_name, digest }))
}

pub fn denial(message: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny", "message": message}}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_requests_for_one_command_are_the_same_however_they_are_described() {
        let digest = |command: &str, description: &str| {
            let input = json!({"command": command, "description": description});
            let payload = json!({"session_id": "s", "tool_name": "Bash", "tool_input": input});
            read(payload.to_string().as_bytes()).unwrap().1.digest
        };
        assert_eq!(digest("git push", "Push"), digest("git push", "Push the branch"));
        assert_ne!(digest("git push", "Push"), digest("git pull", "Push"));
    }
}
