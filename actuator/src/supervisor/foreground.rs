//! Whether keys for a shell would reach an agent that was started inside it, or a window onto another session.

use std::ffi::OsString;

use unpark_agents::{Agent, Mode};
use unpark_policy::Settings;
use unpark_store::Store;
use unpark_terminal::Pty;
use unpark_watcher::process;

use crate::adopt;

const MAX_PROCESSES: usize = 64;

pub fn has_agent(pty: &Pty, store: &Store, settings: &Settings) -> bool {
    let Some(group) = pty.foreground() else { return false };
    let mut family = vec![pty.pid()];
    for next in 0..MAX_PROCESSES {
        let Some(&pid) = family.get(next) else { break };
        family.extend(process::children(pid));
    }
    // What a job in the foreground has started may be behind it, as under `script`, so its descendants count too.
    family
        .retain(|&pid| process::lineage(pid).filter_map(process::Process::find).any(|process| process.group == group));
    let (running, agents) = (adopt::running(store), Vec::from_iter(unpark_agents::all(|| settings.clone())));
    family.iter().any(|&pid| running.iter().any(|it| it.pid == pid) || is_agent(&process::arguments(pid), &agents))
}

fn is_agent(arguments: &[String], agents: &[Agent]) -> bool {
    let words: Vec<OsString> = arguments.iter().map(OsString::from).collect();
    let program = arguments.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
    // An interpreter comes before a script, and `unpark` before its agent.
    let is_unpark = program == "unpark";
    let interpreted = ["node", "bun", "sh", "bash", "python"].iter().any(|known| program.starts_with(known));
    let mut first_words = words.iter().take(if interpreted || is_unpark { 2 } else { 1 });
    let named = first_words.find_map(|word| agents.iter().find(|agent| agent.is(word)));
    named.is_some_and(|agent| (agent.launch.mode)(&words) == Mode::Interactive)
        || is_unpark && arguments.get(1).is_some_and(|command| matches!(command.as_str(), "run" | "attach"))
}
