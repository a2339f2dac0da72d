//! Finds agents that were started without unpark, and gives each an observer.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use unpark_agents::{AGENTS, Adoption, Running};
use unpark_policy::{Reason, Role};
use unpark_store::{Record, Store};
use unpark_watcher::process::lineage;
use unpark_watcher::programs::own_path;

use crate::client::{self, Failure};
use crate::launch::{self, DISOWN, Launch, SESSION_VARIABLE, Task};
use crate::settings;

/// How often a caller finds a new session after one has died under it.
const MAX_CALLS: usize = 3;
/// A process that dies may close its socket before it lets go of its session.
const DYING: Duration = Duration::from_millis(200);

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
    (settings::agent_named(&running.agent)?.adoption?.caveat)(&running.config_dir).filter(|_| !running.has_inbox)
}

/// The live session whose agent `pid` is, directly or under a wrapper.
pub fn covering(records: &[Record], pid: u32) -> Option<&Record> {
    lineage(pid).find_map(|pid| records.iter().find(|it| it.own_agent() == Some(pid)))
}

/// A process in the background, or a shared one, descends from whichever agent started it first, so its ancestors say
/// nothing. The session that a conversation has moved from knows that before it knows the new process.
fn session_of<'a>(records: &'a [Record], running: &Running) -> Option<&'a Record> {
    let has_it = |it: &&Record| {
        it.own_agent() == Some(running.pid) || it.live && it.conversation_id() == Some(&running.conversation.id)
    };
    if running.background || running.shared { records.iter().find(has_it) } else { covering(records, running.pid) }
}

/// The live agents that none of `records` covers.
pub fn uncovered(store: &Store, records: &[Record]) -> Vec<Running> {
    // Most agents are a session's own process, which the records tell with no look at the system.
    let known: Vec<u32> = records.iter().filter_map(Record::own_agent).collect();
    let is_free = |running: &Running| session_of(records, running).is_none() && !is_stranded(records, running);
    running_except(store, &known).into_iter().filter(is_free).collect()
}

/// An agent that has lost its supervisor has lost its terminal. Adopted, its exit would pass for a quit, and end its park.
fn is_stranded(records: &[Record], running: &Running) -> bool {
    let dead = records.iter().filter(|record| !record.live && record.session.role == Role::Supervised);
    let mut processes = dead.filter_map(|record| record.process.as_ref());
    !running.background && processes.any(|process| process.pid == running.pid && process.is_alive())
}

/// Waits for each host whose agent this may be, though no record says so: one that has just started it, has lost its
/// record, or has yet to read that its conversation has moved.
fn await_hosts(store: &Store, records: &[Record], running: &Running) -> Result<()> {
    let above: Vec<u32> = lineage(running.pid).filter(|_| !running.background && !running.shared).collect();
    let may_have_moved = |it: &Record| {
        running.background && it.session.role != Role::Headless && it.config_dir.as_ref() == Some(&running.config_dir)
    };
    for host in BTreeSet::from_iter(store.hosts().into_iter().chain(above.clone())) {
        let record = records.iter().find(|record| record.live && record.supervisor_pid == host);
        let is_likely =
            above.contains(&host) || record.is_some_and(|it| may_have_moved(it) && it.folder() == running.cwd);
        if is_likely || record.is_none_or(may_have_moved) {
            // A stuck session that probably has nothing to do with this agent must not cost it the night.
            ensure!(
                client::catches_up(&store.socket_of(host)) || !is_likely,
                "it may belong to unpark's process {host}, which is stuck; if that is stopped, run `kill -CONT {host}`"
            );
        }
    }
    Ok(())
}

/// The session that covers this agent, started now if there is none.
pub fn cover(store: &Store, running: &Running) -> Result<Record> {
    let (records, _) = store.records();
    if let Some(record) = session_of(&records, running) {
        return Ok(record.clone());
    }
    await_hosts(store, &records, running)?;
    store.prepare()?;
    let _one_at_a_time = store.exclusively("adopt")?;
    let (records, _) = store.records();
    if let Some(record) = session_of(&records, running) {
        return Ok(record.clone());
    }
    ensure!(!is_stranded(&records, running), "the agent's supervisor has died; run `unpark reconcile`");
    let launch = Launch { task: Task::Adopt(running.clone()), window: None, pane: None };
    let mut observer = Command::new(own_path()?);
    observer.arg(DISOWN);
    let (name, _) = launch::start(&launch, observer)?;
    store.record(&name)?.context("the agent has exited")
}

/// The session of the agent that this process runs under, if there is such an agent.
pub fn own_session(store: &Store) -> Result<Option<Record>> {
    if let Some(record) = covering(&store.records().0, std::process::id()) {
        return Ok(Some(record.clone()));
    }
    nearest(&running(store), lineage(std::process::id())).map(|above| cover(store, above)).transpose()
}

/// The first of these processes that is one conversation's agent.
fn nearest(running: &[Running], mut pids: impl Iterator<Item = u32>) -> Option<&Running> {
    pids.find_map(|pid| running.iter().find(|running| running.pid == pid && !running.shared))
}

/// For a hook or a bridge: has `call` call the session of the agent that started this process, with that agent's id.
/// That agent is among the nearest `generations` of its ancestors.
pub(crate) fn call_for_parent<T>(
    store: &Store,
    generations: usize,
    call: impl Fn(&Record, u32) -> Result<T, Failure>,
) -> Option<T> {
    let parent = std::os::unix::process::parent_id();
    if let Ok(name) = std::env::var(SESSION_VARIABLE) {
        let named = name.parse().ok().and_then(|name| store.record(&name).ok()?);
        // Every record is read only if that one will not do.
        let renamed = std::iter::once_with(|| store.records().0).flatten();
        let renamed = renamed.filter(|record| record.name().as_str() != name && record.has_had_name(&name));
        if let Some(answer) = named.into_iter().chain(renamed).find_map(|record| call(&record, parent).ok()) {
            return Some(answer);
        }
    }
    for _ in 0..MAX_CALLS {
        let running = settings::load(store).settings.enabled.then(|| running(store))?;
        let agent = nearest(&running, lineage(parent).take(generations))?;
        match call(&cover(store, agent).ok()?, agent.pid) {
            Ok(answer) => return Some(answer),
            Err(Failure::Refused { .. }) => return None,
            Err(_) => std::thread::sleep(DYING),
        }
    }
    None
}
