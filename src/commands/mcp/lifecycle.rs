//! Finding, opening and closing sessions for a model.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, anyhow, bail, ensure};
use unpark_actuator::launch::{self, Launch, Task};
use unpark_actuator::{orphan, settings};
use unpark_policy::Request;
use unpark_store::{Record, Store};
use unpark_watcher::programs::own_path;

use super::arguments::Open;
use super::environment;
use crate::common::agent_named;
use crate::sessions;

pub fn find(store: &Store, name: &str) -> Result<Record> {
    sessions::named(store, name).map_err(|error| anyhow!("{error:#}. Call list_sessions, or open_session for a shell."))
}

pub fn open(store: &Store, Open { cwd, name, agent }: Open) -> Result<Record> {
    let name = name.map(|name| name.parse().map_err(|why| anyhow!("{why}; give another, or none"))).transpose()?;
    if let Some(name) = name.as_ref().filter(|name| store.is_live(name)) {
        bail!("there is a session named {name} already; use it, or give another name");
    }
    let agent = agent.map(|name| agent_named(&name)).transpose()?;
    ensure!(
        agent.is_none() || settings::load(store).settings.allow_prompts,
        "an agent can be opened only where the user has set `allow_prompts = true` in unpark's settings. \
         Ask the user, or leave `agent` out for a shell."
    );
    let mut supervisor = Command::new(own_path()?);
    environment::leave_out_clients(&mut supervisor, agent.as_ref());
    let agent = agent.map(|agent| agent.name.to_string());
    if let Some(cwd) = cwd {
        ensure!(cwd.is_dir(), "{} is not a folder; give the full path of one, or leave `cwd` out", cwd.display());
        // The server's would name its own folder, and a shell sets it anew.
        supervisor.env_remove("PWD").current_dir(cwd);
    }
    let command = vec![agent.as_ref().map_or_else(shell, OsString::from)];
    // The agent's opt-in stays with the setting, so that taking that back closes it again.
    let task =
        Task::Run { name, command, agent, allow_prompts: false, priority: Default::default(), opened_over_mcp: true };
    let (name, _) = launch::start(&Launch { task, window: None, pane: None }, supervisor)?;
    find(store, name.as_str())
}

/// The user's own shell, if it is one that can report exit codes.
fn shell() -> OsString {
    std::env::var_os("SHELL").filter(|shell| unpark_actuator::shell::can_mark(shell)).unwrap_or_else(|| "bash".into())
}

pub fn close(store: &Store, name: &str) -> Result<String> {
    let record = find(store, name)?;
    let name = record.name();
    if !record.opened_over_mcp {
        bail!(
            "{name} is the user's own, and close_session closes only what open_session opened. Leave it, or ask them."
        );
    }
    orphan::ask(store, &record, Request::Stop).map(|_| name.to_string())
}
