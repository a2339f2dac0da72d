//! What an agent adds to the environment of the programs that it starts, and a session can do without.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::agent::{Agent, Environment};
use crate::recipe::matches;
use crate::table::AGENTS;

/// An agent can log in with these, and so can the user's other programs.
const FOR_ANY_TOOL: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN";

/// Whether a variable is a running agent's own, and so not for a session that holds `agent`, or else a shell.
///
/// The user's choice of account and model stays. A login, or any other setting, stays only for the agent that uses it.
pub fn is_agents_own(name: &str, agent: Option<&Agent>) -> bool {
    let is_for = |owner: &Agent| {
        let (choices, logins) = owner.revival.as_ref().map_or(("", ""), |it| (it.variables, it.credentials));
        (matches(owner.launch.environment.settings, name) || matches(logins, name)) && !matches(choices, name)
    };
    let is_wanted = agent.is_some_and(is_for) || matches(FOR_ANY_TOOL, name);
    AGENTS.iter().any(|owner| {
        let Environment { of_process, added, .. } = owner.launch.environment;
        matches(of_process, name) || matches(added, name) || is_for(owner) && !is_wanted
    })
}

/// The folders of a `PATH`, but for those that an agent has put there for its own tools.
pub fn users_folders(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    let is_added = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        AGENTS.iter().any(|agent| matches(agent.launch.environment.folders, &name))
    };
    std::env::split_paths(path).filter(move |folder| !is_added(folder))
}
