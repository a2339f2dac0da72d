//! The host, for a moment, of a session that has lost its own.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::oneshot;
use unpark_policy::{Effect, Fault, Input, Name, OutsideText, ProcessEffect, Reason, Request, Role, after};
use unpark_protocol::{Opening, Reply};
use unpark_store::{Record, Store};
use unpark_terminal::Size;
use unpark_watcher::process::{Identity, Process};

use crate::client::{self, Connection, Failure};
use crate::driver::Driver;
use crate::listener::Caller;
use crate::{adopt, notices, origin, revive, settings};

/// An agent takes a moment to exit after its supervisor has.
const EXITING: Duration = Duration::from_secs(3);

/// Holds the session, so that no other process starts to look after it. `None` if one does, or it is gone.
fn take(store: &Store, name: &Name) -> Result<Option<Driver<()>>> {
    let Some(lock) = store.lock_session(name)? else { return Ok(None) };
    let Some(record) = store.record(name)? else { return Ok(None) };
    // A process that was killed leaves its socket, unless its pid and so that name have been used again.
    if matches!(Process::look_up(record.supervisor_pid), Ok(None)) {
        let _ = fs::remove_file(&record.socket);
    }
    Ok(Some(Driver::new(store.clone(), lock, record, settings::rules(store, settings::load(store).settings), ())))
}

/// Says what was done, if anything needed doing.
pub(crate) fn reconcile(store: &Store, name: &Name, dry_run: bool) -> Result<Option<String>> {
    let Some(mut driver) = take(store, name)? else { return Ok(None) };
    driver.dry_run = dry_run;
    driver.feed(Input::Reconcile);
    let mut told = None;
    while let Some(effect) = driver.for_host.pop_front() {
        ensure!(!driver.storage_failing, "cannot write to {}", store.root().display());
        let record = &driver.record;
        match effect {
            Effect::Notify(notice) => told = Some(notices::sentence(&notice)),
            Effect::Process(ProcessEffect::Examine) if !agent_is_gone(store, record) => {
                let stranded = record.pid().filter(|_| !can_be_adopted(record));
                let advice = "is still running, with no terminal; end it, then run this again";
                return Ok(stranded.map(|pid| format!("its program (pid {pid}) {advice}")));
            }
            Effect::Process(ProcessEffect::Examine) => {
                let (open_elsewhere, now) = (duplicate_of(store, record).is_some(), Timestamp::now());
                driver.follow(0, record.session.history_ends(), true);
                // The second look settles what the first left open, such as whether the last message was an answer.
                let seen = [driver.look(now), driver.look(after(now, SignedDuration::from_secs(1)))].concat();
                driver.feed(Input::Examined { seen, open_elsewhere });
            }
            Effect::Process(ProcessEffect::CheckRevival) => {
                driver
                    .feed(Input::RevivalChecked { place: driver.place(), obstacle: revive::plan(record, false).err() });
            }
            _ if dry_run => return Ok(Some("would be brought back, detached".into())),
            _ => return bring_back(driver).map(|done| Some(done.into())),
        }
    }
    Ok(told)
}

fn bring_back(driver: Driver<()>) -> Result<&'static str> {
    let (store, record) = (driver.store.clone(), driver.record.clone());
    drop(driver);
    let Err(error) = revive::reopen(&record, None) else { return Ok("brought back, detached") };
    let Some(mut driver) = take(&store, record.name())? else { return Ok("has been reopened meanwhile") };
    driver.feed(Input::RevivalFailed(Fault {
        reason: Reason::DidNotStart,
        said: Some(OutsideText(format!("{error:#}"))),
    }));
    bail!("{} cannot be brought back: {error:#}", record.name())
}

/// Makes a request of a session, whether or not it has a host.
pub fn ask(store: &Store, record: &Record, request: Request) -> Result<String> {
    let orphan = if record.live { None } else { take(store, record.name())? };
    let Some(mut driver) = orphan else { return Ok(client::ask(record, request)?) };
    let (reply, mut replied) = oneshot::channel();
    let caller = driver.keep(Caller { reply, pid: None });
    driver.feed(Input::Request(caller, origin::of(store, Some(std::process::id()), &request), request.clone()));
    ensure!(!driver.storage_failing, "cannot write to {}", store.root().display());
    if let Some(Reply::Done(sentence)) = replied.try_recv().ok().map(client::accepted).transpose()? {
        return Ok(sentence);
    }
    // The session has asked to be brought back first.
    drop(driver);
    reopen(store, record, None)?;
    Ok(client::ask(&store.record(record.name())?.ok_or(Failure::Gone)?, request)?)
}

/// Renames a session, whether or not it has a host.
pub fn rename(store: &Store, record: &Record, name: &Name) -> Result<String> {
    match if record.live { None } else { take(store, record.name())? } {
        Some(mut orphan) => orphan.rename_to(name),
        None => Ok(client::sentence(record, &Opening::Rename(name.clone()))?),
    }
}

/// Starts the agent of a session that has lost its process, on the same conversation.
pub fn reopen(store: &Store, record: &Record, window: Option<Size>) -> Result<Connection> {
    let name = record.name();
    let is_gone = take(store, name)?.is_none_or(|orphan| agent_is_gone(store, &orphan.record));
    ensure!(is_gone, "the agent of {name} is still running; run `unpark reconcile`");
    if let Some(other) = duplicate_of(store, record) {
        bail!("the conversation of {name} is open in {other}; go on there, or close that first");
    }
    revive::reopen(record, window)
        .with_context(|| format!("{name} cannot be reopened (`unpark stop {name}` forgets it)"))
}

fn can_be_adopted(record: &Record) -> bool {
    record.session.role == Role::Adopted || record.session.background
}

/// Waits a little for the agent to follow its supervisor out.
fn agent_is_gone(store: &Store, record: &Record) -> bool {
    if record.shares_process {
        return adopt::running(store).iter().all(|running| record.conversation_id() != Some(&running.conversation.id));
    }
    let deadline = Instant::now() + EXITING;
    while record.process.as_ref().is_some_and(Identity::is_alive) {
        if can_be_adopted(record) || Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(50));
    }
    true
}

/// The session, or else the process, that has opened the conversation since.
fn duplicate_of(store: &Store, record: &Record) -> Option<String> {
    let id = record.conversation_id()?;
    store
        .records()
        .0
        .iter()
        .find(|other| other.duplicates(record))
        .map(|other| format!("session {}", other.name()))
        .or_else(|| {
            let process = adopt::running(store).into_iter().find(|running| running.conversation.id == id)?;
            Some(format!("process {}", process.pid))
        })
}
