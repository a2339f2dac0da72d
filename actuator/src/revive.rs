//! Brings back a session whose process is gone, as the same conversation.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Stdio};

use anyhow::Result;
use unpark_agents::Agent;
use unpark_policy::{Identifier, Reason};
use unpark_protocol::Pane;
use unpark_store::Record;
use unpark_terminal::Size;
use unpark_watcher::programs::own_path;

use crate::client::Connection;
use crate::launch::{self, Launch, SESSION_VARIABLE, Task};
use crate::settings;

/// The command that reopens the conversation and the supervisor to run it in, or what stands in the way.
pub fn plan(record: &Record, has_window: bool) -> Result<(Vec<OsString>, Command), Reason> {
    let agent = settings::agent_of(record).ok_or(Reason::NoAgent)?;
    let revival = agent.revival.ok_or(Reason::CannotReopen(Identifier::new(&agent.name)))?;
    let recipe = record.recipe.as_ref().ok_or(Reason::NoConversation)?;
    let conversation = match (record.conversation_id(), record.transcript()) {
        (Some(id), Some(transcript)) if transcript.exists() => Some(id),
        _ if record.session.needs_no_conversation() => None,
        (Some(_), _) => return Err(Reason::TranscriptGone),
        (None, _) => return Err(Reason::NoConversation),
    };
    let (command, folder) = (revival.command(recipe, conversation, record.provider())?, record.folder());
    if !folder.is_dir() {
        return Err(Reason::FolderGone(folder.into()));
    }
    let mut supervisor = Command::new(own_path().map_err(|_| Reason::ProgramGone("unpark".into()))?);
    revival.restore(recipe, supervisor.current_dir(folder).env("PWD", folder), has_window);
    Ok((command, supervisor))
}

/// `window` is `None` to bring it back detached.
pub fn reopen(record: &Record, window: Option<Size>) -> Result<Connection> {
    let (command, supervisor) = plan(record, window.is_some())?;
    let task = Task::Reopen { name: record.name().clone(), command };
    Ok(launch::start(&Launch { task, window, pane: window.and_then(|_| Pane::current()) }, supervisor)?.1)
}

/// Has the agent start a job's process in the background again, under the same account. Its follower sees what comes.
pub fn respawn(agent: &Agent, record: &Record, job: &str) -> io::Result<()> {
    let stored = record.recipe.as_ref().and_then(|recipe| recipe.command.clone().ok());
    let started = Vec::from_iter(stored.unwrap_or(vec![agent.program().into()]).into_iter().map(OsString::from));
    let respawn = agent.adoption.as_ref().and_then(|adoption| adoption.respawn).ok_or(io::ErrorKind::Unsupported)?;
    let mut command = agent.command(&respawn(&started, job));
    if let Some((revival, recipe)) = agent.revival.as_ref().zip(record.recipe.as_ref()) {
        revival.restore(recipe, &mut command, false);
    }
    command.env_remove(SESSION_VARIABLE).current_dir(record.folder());
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
