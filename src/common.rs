//! What several commands need.

use std::process::ExitCode;

use anyhow::Result;
use unpark_actuator::client::Failure;
use unpark_actuator::settings;
use unpark_agents::Agent;
use unpark_policy::Settings;
use unpark_store::Store;

/// The settings in force. A mistake in the file is reported, and stops no command.
pub fn load_settings(store: &Store) -> Settings {
    let loaded = settings::load(store);
    if let Some(problem) = loaded.problem {
        warn!("{problem}");
    }
    loaded.settings
}

pub fn exit_status(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The agent that an `--agent` option names.
pub fn agent_named(name: &str) -> Result<Agent, Failure> {
    settings::agent_named(name).ok_or_else(|| {
        let known = settings::agents().map(|agent| agent.name).collect::<Vec<_>>().join(", ");
        Failure::Refused { reason: format!("there is no agent named {name}; the agents are: {known}"), code: 2 }
    })
}
