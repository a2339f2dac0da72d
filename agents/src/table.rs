//! Every agent that unpark knows. Nothing else outside its folder names one.

use std::iter;

use unpark_policy::Settings;

use crate::agent::Agent;

pub static AGENTS: [Agent; 2] = [crate::claude::AGENT, crate::codex::AGENT];

/// The agents that are built in, and then those of the settings, which are asked for only if it comes to them.
pub fn all(settings: impl FnOnce() -> Settings) -> impl Iterator<Item = Agent> {
    let entries = iter::once_with(settings).flat_map(|settings| settings.agents);
    AGENTS.iter().cloned().chain(entries.filter(|(_, entry)| entry.is_description()).map(crate::described::agent))
}
