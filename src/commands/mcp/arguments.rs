//! What the tools take. The doc comments are what a model reads in the schemas.

use std::path::PathBuf;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unpark_policy::{Period, State, TaskId};

const LONGEST_WAIT_MS: u64 = 300_000;

/// How long to wait, in milliseconds. More than 300000 (5 minutes) counts as that. The work goes on afterwards.
#[derive(Clone, Copy, Deserialize, JsonSchema, Serialize)]
#[schemars(inline)]
pub struct Timeout(u64);

impl Default for Timeout {
    fn default() -> Self {
        Self(30_000)
    }
}

impl From<Timeout> for Period {
    fn from(Timeout(milliseconds): Timeout) -> Self {
        Self(SignedDuration::from_millis(milliseconds.min(LONGEST_WAIT_MS).cast_signed()))
    }
}

// The schemas say `i64`, since MCP clients warn about the formats of unsigned numbers.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// How many sessions to pass over, to get the rest of a long list.
    #[schemars(with = "Option<i64>")]
    #[serde(default)]
    pub skip: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// A name from list_sessions.
    pub session: String,
    /// The `bytes_before` of one of this session's long results. Gives the text before that, in place of the screen.
    #[schemars(with = "Option<i64>")]
    #[serde(default)]
    pub before: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// The folder to start in. By default, the one that this server runs in.
    pub cwd: Option<PathBuf>,
    /// The session's name. By default, the folder's.
    pub name: Option<String>,
    /// An agent to start in place of a shell, such as "claude". Only where the user's settings allow prompts.
    pub agent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// A name from list_sessions.
    pub session: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// A name from list_sessions.
    pub session: String,
    /// A command, a prompt, or an answer for a running program. Enter follows it.
    pub text: Option<String>,
    /// In place of text: stop a shell's running command, as Ctrl+C does.
    #[serde(default)]
    pub interrupt: bool,
    #[serde(default)]
    pub timeout_ms: Timeout,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// A name from list_sessions.
    pub session: String,
    /// The states to wait for. Leave it out to wait until the work is done or needs the user.
    #[serde(default)]
    pub states: Vec<State>,
    #[serde(default)]
    pub timeout_ms: Timeout,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    /// A name from list_sessions.
    pub session: String,
    /// A shell's command, which may have several lines, or an agent's prompt. At most 1 MiB.
    pub text: String,
    #[serde(default)]
    pub timeout_ms: Timeout,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueueTask {
    /// An agent's name from list_sessions.
    pub session: String,
    /// The prompt. At most 1 MiB.
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTasks {
    /// An agent's name from list_sessions.
    pub session: String,
    /// How many tasks to pass over, to get the rest of a long list.
    #[schemars(with = "Option<i64>")]
    #[serde(default)]
    pub skip: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WhichTask {
    /// An id from queue_task or list_tasks.
    #[schemars(with = "i64")]
    pub id: TaskId,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_wait_is_longer_than_five_minutes() {
        let periods = [1000, 300_001, u64::MAX].map(|milliseconds| Period::from(Timeout(milliseconds)));
        assert_eq!(periods, [1, 300, 300].map(Period::secs));
    }
}
