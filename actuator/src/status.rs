//! The status of every session, and a subscription to it. Both read files and ask no host, so one that hangs holds
//! neither up.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use unpark_agents::{Running, Workplace};
use unpark_policy::{Duplicate, Name, Reason, Role, State};
use unpark_protocol::SessionStatus;
use unpark_store::{Record, Store};
use unpark_watcher::FileEvents;
use unpark_watcher::git::place_of;

use crate::naming::names_for;
use crate::{adopt, settings};

/// How soon to look anyway, where a change may come with no event.
const REREAD: Duration = Duration::from_secs(1);
/// One change is several events, and a dying host closes its lock a moment before that is free.
const SETTLE: Duration = Duration::from_millis(20);

/// These sessions, and after them the live agents that none of them covers.
pub fn of(store: &Store, records: &[Record]) -> Vec<SessionStatus> {
    let all = listed(store, records);
    let with_branch = |status: SessionStatus| SessionStatus { branch: place_of(&status.cwd).branch, ..status };
    all.iter().map(|status| with_branch(with_duplicates(status, &all))).collect()
}

/// The names of all that [`of`] would give.
pub fn names(store: &Store) -> Vec<Name> {
    listed(store, &store.records().0).into_iter().map(|status| status.name).collect()
}

fn listed(store: &Store, records: &[Record]) -> Vec<SessionStatus> {
    let mut all: Vec<_> = records.iter().map(Record::status).collect();
    for running in adopt::uncovered(store, records) {
        let was_its_own =
            |it: &Record| it.pid() == Some(running.pid) && it.conversation_id() == Some(&running.conversation.id);
        // Such a record says that the process is gone, though only the one that watched it is.
        if let Some(index) = records.iter().position(was_its_own) {
            let (then, now) = (&mut all[index], unwatched(records[index].name().clone(), running));
            match records[index].session.park() {
                None => *then = now,
                Some(_) => (then.pid, then.supervised, then.reason) = (now.pid, now.supervised, now.reason),
            }
        } else {
            let name =
                names_for(&running.cwd, &Workplace::Here).find(|name| all.iter().all(|status| status.name != *name));
            all.extend(name.map(|name| unwatched(name, running)));
        }
    }
    all
}

fn with_duplicates(status: &SessionStatus, all: &[SessionStatus]) -> SessionStatus {
    let is_duplicate = |other: &&SessionStatus| {
        status.pid.zip(other.pid).is_some_and(|(own, other)| own != other)
            && status.session_id.is_some()
            && (&other.session_id, &other.agent, &other.config_dir)
                == (&status.session_id, &status.agent, &status.config_dir)
    };
    let duplicates = all.iter().filter(is_duplicate).map(|other| other.name.clone()).collect();
    let warning = all.iter().find(is_duplicate).map(|other| {
        let (session, is_older) = (Some(other.name.clone()), other.started < status.started);
        Reason::AlsoOpen(Duplicate { pid: other.pid.unwrap_or_default(), session, is_older }).to_string()
    });
    let reason = status.reason.clone().into_iter().chain(warning).reduce(|own, warning| format!("{own}; {warning}"));
    SessionStatus { reason, duplicates, ..status.clone() }
}

fn unwatched(name: Name, running: Running) -> SessionStatus {
    let advice = adopt::caveat(&running).map_or("`unpark reconcile` adopts it".into(), String::from);
    SessionStatus {
        agent: Some(running.agent),
        state: State::reported(running.activity).unwrap_or(State::Idle),
        reason: Some(format!("not watched: {advice}")),
        pid: Some(running.pid),
        background: running.background,
        started: running.started,
        created: None,
        supervisor_pid: None,
        session_id: Some(running.conversation.id),
        config_dir: Some(running.config_dir),
        ..Record::new(name, Role::Adopted, running.cwd).status()
    }
}

/// Tells its holder when to read the status again.
pub struct Subscription {
    store: Store,
    further: Vec<PathBuf>,
    files: FileEvents,
    changed: Receiver<()>,
}

impl Subscription {
    pub fn new(store: &Store) -> Self {
        let (sender, changed) = mpsc::sync_channel(1);
        let files = FileEvents::new(true, move || _ = sender.try_send(()));
        Self { store: store.clone(), further: Vec::new(), files, changed }
    }

    /// A change to one of these counts too.
    #[must_use]
    pub fn with(self, further: impl Into<Vec<PathBuf>>) -> Self {
        Self { further: further.into(), ..self }
    }

    /// Blocks until `last` may no longer be true, or at most until `limit` has passed.
    pub fn wait(&mut self, last: &[SessionStatus], limit: Option<Duration>) {
        let registries = adopt::accounts(&self.store).map(|(adoption, dir)| (adoption.registry)(&dir));
        let own = [self.store.sessions_dir(), self.store.pause_file(), settings::path()];
        let is_new = self.files.watch(&registries.chain(own).chain(self.further.clone()).collect::<Vec<_>>());
        // An agent that nothing watches can die without touching a file.
        let is_blind = last.iter().any(|status| status.pid.is_some() && status.supervisor_pid.is_none());
        let reread = (is_blind || self.files.trouble().is_some() || self.files.is_lossy()).then_some(REREAD);
        if !is_new && self.changed.recv_timeout(limit.into_iter().chain(reread).min().unwrap_or(Duration::MAX)).is_ok()
        {
            thread::sleep(SETTLE);
        }
    }
}
