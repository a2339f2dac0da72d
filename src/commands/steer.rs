//! `resume`, `cancel`, `priority`, `detach`, `rename` and `stop`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use unpark_actuator::{launch, orphan};
use unpark_policy::{Name, Priority, Request, Role};
use unpark_store::{Record, Store};

use crate::common::exit_status;
use crate::sessions;

#[derive(Args)]
pub struct Which {
    /// May be left out if only one session fits
    pub name: Option<String>,
    /// Every session that fits
    #[arg(long, conflicts_with = "name")]
    pub all: bool,
}

fn is_parked(record: &Record) -> bool {
    record.session.is_parked()
}

pub fn resume(which: &Which) -> Result<ExitCode> {
    let has_waiting_work = |record: &Record| record.session.park().is_some() || !record.session.queue.is_empty();
    each(which, &[is_parked, has_waiting_work], &Request::Resume)
}

pub fn cancel(which: &Which) -> Result<ExitCode> {
    each(which, &[is_parked], &Request::Cancel)
}

pub fn priority(name: &str, level: Priority) -> Result<ExitCode> {
    each(&Which { name: Some(name.into()), all: false }, &[], &Request::Priority(level))
}

/// From inside a session, no name means that one.
pub fn detach(which: &Which) -> Result<ExitCode> {
    let own = launch::session_around(&Store::locate()?, std::process::id()).filter(|_| !which.all);
    let which = Which { name: which.name.clone().or(own.map(|name| name.to_string())), all: which.all };
    each(&which, &[|record| record.live && record.session.attached], &Request::Detach)
}

pub fn rename(name: &str, new: &Name) -> Result<()> {
    let store = Store::locate()?;
    say!("{}", orphan::rename(&store, &sessions::choose(&store, Some(name), &[])?, new)?);
    Ok(())
}

pub fn stop(which: &Which) -> Result<ExitCode> {
    fn is_held(record: &Record) -> bool {
        (record.live || is_parked(record) || !record.session.queue.is_empty()) && record.session.role != Role::Adopted
    }
    let or_has_died = |record: &Record| is_held(record) || !record.live && record.session.was_mid_turn();
    if !which.all {
        return each(which, &[is_held], &Request::Stop);
    }
    let store = Store::locate()?;
    let (chosen, others): (Vec<_>, Vec<_>) = sessions::all(&store).into_iter().partition(or_has_died);
    let adopted = Vec::from_iter(others.iter().filter(|record| record.live));
    for record in &adopted {
        warn!("{}", record.session.why_no_terminal());
        if is_parked(record) {
            warn!("{0} will still be resumed, unless you run `unpark cancel {0}`", record.name());
        }
    }
    Ok(if chosen.is_empty() && !adopted.is_empty() { ExitCode::SUCCESS } else { ask(&store, &chosen, &Request::Stop) })
}

fn each(which: &Which, fits: &[fn(&Record) -> bool], request: &Request) -> Result<ExitCode> {
    let store = Store::locate()?;
    let chosen: Vec<Record> = match fits.first().filter(|_| which.all) {
        Some(fits) => sessions::all(&store).into_iter().filter(fits).collect(),
        None => vec![sessions::choose(&store, which.name.as_deref(), fits)?],
    };
    Ok(ask(&store, &chosen, request))
}

fn ask(store: &Store, chosen: &[Record], request: &Request) -> ExitCode {
    if chosen.is_empty() {
        say!("no session needs that");
    }
    // Side by side, since each may take a few seconds.
    let answers: Vec<Result<String>> = std::thread::scope(|scope| {
        let asked: Vec<_> =
            chosen.iter().map(|record| scope.spawn(|| orphan::ask(store, record, request.clone()))).collect();
        asked.into_iter().filter_map(|asked| asked.join().ok()).collect()
    });
    for answer in &answers {
        match answer {
            Ok(sentence) => say!("{sentence}"),
            Err(error) => warn!("{error:#}"),
        }
    }
    exit_status(answers.iter().all(Result::is_ok))
}
