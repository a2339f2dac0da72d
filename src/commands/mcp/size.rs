//! Keeps each result within what a client takes.

use std::path::{Path, PathBuf};

use rmcp::ErrorData;
use rmcp::model::{CallToolResponse, ContentBlock};
use serde::Serialize;
use unpark_policy::WindowKind;
use unpark_policy::excerpt::{self, in_json};
use unpark_protocol::{SessionStatus, TaskStatus};

use crate::commands::usage::report::AccountUse;

/// In bytes of JSON. Claude Code takes 25,000 tokens, a result is sent both as structure and as text, and a token may
/// be as little as one byte.
pub const MAX_RESULT: usize = 12_000;
/// For a reason or a path, so that any one session fits.
const MAX_FIELD: usize = 2_000;
const MAX_WINDOW_KIND: usize = 200;
const MAX_ERROR: usize = 4_000;

pub fn of(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

pub fn field(text: &str) -> String {
    excerpt::ends(text, MAX_FIELD, in_json)
}

pub fn status(status: SessionStatus) -> SessionStatus {
    let path = |path: &Path| PathBuf::from(field(&path.to_string_lossy()));
    SessionStatus {
        agent: status.agent.as_deref().map(field),
        reason: status.reason.as_deref().map(field),
        cwd: path(&status.cwd),
        branch: status.branch.as_deref().map(field),
        session_id: status.session_id.as_deref().map(field),
        config_dir: status.config_dir.as_deref().map(path),
        ..status
    }
}

/// Also says whether something was cut.
pub fn task(task: TaskStatus) -> (TaskStatus, bool) {
    let cut = TaskStatus {
        text: field(&task.text),
        until: task.until.as_deref().map(field),
        reason: task.reason.as_deref().map(field),
        output: task.output.as_deref().map(|output| excerpt::end(output, MAX_FIELD, in_json).to_owned()),
        session: task.session.clone(),
        ..task
    };
    let is_cut = cut != task;
    (cut, is_cut)
}

pub fn account(mut account: AccountUse) -> AccountUse {
    for window in &mut account.windows {
        if let WindowKind::Other(name) = &mut window.window.kind {
            *name = excerpt::ends(name, MAX_WINDOW_KIND, in_json);
        }
    }
    AccountUse { agent: field(&account.agent), config_dir: field(&account.config_dir), ..account }
}

/// An error may quote an argument, or list every session.
pub fn errors(mut response: Result<CallToolResponse, ErrorData>) -> Result<CallToolResponse, ErrorData> {
    match &mut response {
        Err(error) => error.message = excerpt::ends(&error.message, MAX_ERROR, in_json).into(),
        Ok(CallToolResponse::Complete(result)) if result.structured_content.is_none() => {
            for block in &mut result.content {
                if let ContentBlock::Text(block) = block {
                    block.text = excerpt::ends(&block.text, MAX_ERROR, in_json);
                }
            }
        }
        Ok(_) => {}
    }
    response
}
