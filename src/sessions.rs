//! Finds the sessions that a command means.

use anyhow::{Error, Result, anyhow, bail};
use unpark_actuator::{adopt, status};
use unpark_policy::Name;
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
    if typed.parse().is_ok_and(|name| store.has_record(&name)) {
        return Ok(typed.into());
    }
    match Name::shortened_to(typed, &status::names(store), || was_a_name(store, typed))[..] {
        [] => Ok(typed.into()),
        [only] => Ok(only.to_string()),
        ref several => {
            let several = Vec::from_iter(several.iter().map(|name| name.as_str())).join(", ");
            bail!("several sessions begin with {typed}: {several}; type more of the name")
        }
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
