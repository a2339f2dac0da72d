//! Finds the sessions that a command means.

use anyhow::{Error, Result, anyhow, bail};
use unpark_actuator::adopt;
use unpark_store::Record;
use unpark_store::Store;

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

/// The session of that name, or else the only one that passes the first of `fits` that any passes.
pub fn choose(store: &Store, name: Option<&str>, fits: &[fn(&Record) -> bool]) -> Result<Record> {
    if let Some(name) = name {
        return named(store, name);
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
