//! Every agent that unpark knows. Nothing else outside its folder names one.

use std::iter;

use unpark_policy::Settings;

use crate::agent::Agent;

pub static AGENTS: [Agent; 4] = [crate::claude::AGENT, crate::codex::AGENT, crate::opencode::AGENT, crate::pi::AGENT];

/// The agents that are built in, and those of the settings, which are asked for only if it comes to them.
pub fn all(settings: impl FnOnce() -> Settings) -> impl Iterator<Item = Agent> {
    let others = iter::once_with(settings).flat_map(|settings| {
        let entries = settings.agents.into_iter().filter(|(_, entry)| entry.is_description());
        let described: Vec<Agent> = entries.map(crate::described::agent).collect();
        let is_free = |agent: &&Agent| agent.yields_to_settings && described.iter().all(|it| it.name != agent.name);
        let built_in: Vec<Agent> = AGENTS.iter().filter(is_free).cloned().collect();
        described.into_iter().chain(built_in)
    });
    AGENTS.iter().filter(|agent| !agent.yields_to_settings).cloned().chain(others)
}
