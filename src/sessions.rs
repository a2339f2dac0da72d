//! Finds the sessions that a command means.

use anyhow::{Error, Result, anyhow, bail};
use unpark_actuator::{adopt, status};
use unpark_store::{Record, Store};

use crate::journal::Reader;

/// Every session. One that cannot be read is reported, and the others still work.
pub fn all(store: &Store) -> Vec<Record> {
    let (sessions, problems) = store.records();
    for problem in problems {
        warn!("{problem}");
    }
    sessions
}

fn names<'a>(sessions: impl IntoIterator<Item = &'a Record>) -> String {
    sessions.into_iter().map(|record| record.name().as_str()).collect::<Vec<_>>().join(", ")
}

/// `status` also lists agents that have no session yet, so a bare "no session" would seem to contradict it.
fn none_found(store: &Store, problem: &str) -> Error {
    if adopt::uncovered(store, &store.records().0).is_empty() {
        return anyhow!("{problem}");
    }
    anyhow!("{problem}. An agent that was started without unpark has no session until `unpark reconcile` adopts it")
}

/// What the user has typed, or the one session's name that begins with it.
pub fn full_name(store: &Store, typed: &str) -> Result<String> {
    if typed.is_empty() || typed.parse().is_ok_and(|name| store.has_record(&name)) {
        return Ok(typed.into());
    }
    let names = status::of(store, &store.records().0).into_iter().map(|status| status.name.to_string());
    let fitting = Vec::from_iter(names.filter(|name| name.to_lowercase().starts_with(&typed.to_lowercase())));
    match &fitting[..] {
        [] => Ok(typed.into()),
        // Once `api` has ended, what was meant for it must not go to `api-2`.
        _ if fitting.iter().any(|name| name.eq_ignore_ascii_case(typed)) || was_a_name(store, typed) => {
            Ok(typed.into())
        }
        [only] => Ok(only.clone()),
        several => bail!("several sessions begin with {typed}: {}; type more of the name", several.join(", ")),
    }
}

fn was_a_name(store: &Store, name: &str) -> bool {
    let journal = Reader::new(store).read().unwrap_or_default();
    journal.entries.iter().any(|entry| entry.session.eq_ignore_ascii_case(name))
}

pub fn named(store: &Store, name: &str) -> Result<Record> {
    if let Some(session) = name.parse().ok().map(|name| store.record(&name)).transpose()?.flatten() {
        return Ok(session);
    }
    let sessions = all(store);
    match sessions.iter().find(|record| record.name().as_str().eq_ignore_ascii_case(name)) {
        Some(session) => Ok(session.clone()),
        None if sessions.is_empty() => {
            Err(none_found(store, &format!("there is no session named {name}, nor any other; `unpark run` starts one")))
        }
        None => {
            Err(none_found(store, &format!("there is no session named {name}; the sessions are: {}", names(&sessions))))
        }
    }
}

/// The session whose name is or begins with `name`, or else the only one that passes the first of `fits` that any passes.
pub fn choose(store: &Store, name: Option<&str>, fits: &[fn(&Record) -> bool]) -> Result<Record> {
    if let Some(name) = name {
        return named(store, &full_name(store, name)?);
    }
    let sessions = all(store);
    let fitting: Vec<&Record> = match fits.iter().find(|fits| sessions.iter().any(fits)) {
        Some(fits) => sessions.iter().filter(|record| fits(record)).collect(),
        None => sessions.iter().collect(),
    };
    match fitting.as_slice() {
        [] => Err(none_found(store, "there is no session; `unpark claude` starts one")),
        &[only] => Ok(only.clone()),
        several => bail!("name one of these sessions: {}", names(several.iter().copied())),
    }
}
