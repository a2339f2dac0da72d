//! Finds agents that were started without unpark, and gives each an observer.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use unpark_agents::{AGENTS, Adoption, Running};
use unpark_policy::{Reason, Role};
use unpark_store::{Record, Store};
use unpark_watcher::process::lineage;
use unpark_watcher::programs::own_path;

use crate::launch::{self, Launch, Task};
use crate::settings;

pub fn running(store: &Store) -> Vec<Running> {
    running_except(store, &[])
}

fn running_except(store: &Store, known: &[u32]) -> Vec<Running> {
    accounts(store).flat_map(|(adoption, dir)| (adoption.running)(&dir, known)).collect()
}

/// Every account whose agent can be adopted.
pub fn accounts(store: &Store) -> impl Iterator<Item = (&'static Adoption, PathBuf)> {
    let adoptable = AGENTS.iter().filter_map(|agent| Some((agent.adoption.as_ref()?, agent.config_dirs(store))));
    adoptable.flat_map(|(adoption, dirs)| dirs.into_iter().map(move |dir| (adoption, dir)))
}

/// Why this agent could not be resumed once it is adopted.
pub fn caveat(running: &Running) -> Option<Reason> {
    (settings::agent_named(&running.agent)?.adoption?.caveat)(&running.config_dir)
}

/// The live session whose agent `pid` is, directly or under a wrapper.
pub fn covering(records: &[Record], pid: u32) -> Option<&Record> {
    lineage(pid).find_map(|pid| records.iter().find(|it| it.live && it.agent.is_some() && it.pid() == Some(pid)))
}

/// The live agents that none of `records` covers.
pub fn uncovered(store: &Store, records: &[Record]) -> Vec<Running> {
    // Most agents are a session's own process, which the records tell with no look at the system.
    let known: Vec<u32> = records.iter().filter(|it| it.live && it.agent.is_some()).filter_map(Record::pid).collect();
    let is_free = |running: &Running| covering(records, running.pid).is_none() && !is_stranded(records, running);
    running_except(store, &known).into_iter().filter(is_free).collect()
}

/// An agent that has lost its supervisor has lost its terminal. Adopted, its exit would pass for a quit, and end its park.
fn is_stranded(records: &[Record], running: &Running) -> bool {
    let dead = records.iter().filter(|record| !record.live && record.session.role == Role::Supervised);
    dead.filter_map(|record| record.process.as_ref()).any(|process| process.pid == running.pid && process.is_alive())
}

/// The session that covers this agent, started now if there is none.
pub fn cover(store: &Store, running: &Running) -> Result<Record> {
    store.prepare()?;
    let _one_at_a_time = store.exclusively("adopt")?;
    let (records, _) = store.records();
    if let Some(record) = covering(&records, running.pid) {
        return Ok(record.clone());
    }
    ensure!(!is_stranded(&records, running), "the agent's supervisor has died; run `unpark reconcile`");
    let launch = Launch { task: Task::Adopt(running.clone()), window: None, pane: None };
    let (name, _) = launch::start(&launch, Command::new(own_path()?))?;
    store.record(&name)?.context("the agent has exited")
}

/// The session of the agent that this process runs under, if there is such an agent.
pub fn own_session(store: &Store) -> Result<Option<Record>> {
    if let Some(record) = covering(&store.records().0, std::process::id()) {
        return Ok(Some(record.clone()));
    }
    let running = running(store);
    let above = lineage(std::process::id()).find_map(|pid| running.iter().find(|running| running.pid == pid));
    above.map(|above| cover(store, above)).transpose()
}
