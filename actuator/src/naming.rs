//! Which name a session gets.

use std::path::Path;

use anyhow::{Context, Result};
use unpark_agents::Workplace;
use unpark_policy::Name;
use unpark_store::{Record, RecordError, SessionLock, Store};
use unpark_watcher::git::worktree_of;

/// The names for a command that is run in `cwd`, best first: its worktree's, or else its folder's.
pub fn names_for(cwd: &Path, workplace: &Workplace) -> impl Iterator<Item = Name> + use<> {
    let project = |folder: &Path| worktree_of(folder).unwrap_or(folder).to_owned();
    Name::candidates(&match workplace {
        Workplace::Worktree(Some(name)) => name.into(),
        Workplace::Folder(folder) => project(&cwd.join(folder).canonicalize().unwrap_or(cwd.into())),
        Workplace::Here | Workplace::Worktree(None) => project(cwd),
    })
}

/// Takes a name unless a session has it, or has left work under it. A record that cannot be read keeps its name, unless
/// that `was_asked_for`.
pub fn take(store: &Store, name: &Name, was_asked_for: bool) -> Result<Option<SessionLock>> {
    let lock = store.lock_session(name).with_context(|| format!("cannot write to {}", store.root().display()))?;
    let Some(lock) = lock else { return Ok(None) };
    let is_free = match store.record(name) {
        Ok(record) => record.is_none_or(|Record { session, .. }| {
            !session.is_parked() && !session.was_mid_turn() && session.queue.is_empty()
        }),
        Err(error @ RecordError::SameFile { .. }) if was_asked_for => return Err(error.into()),
        Err(_) => was_asked_for,
    };
    Ok(is_free.then_some(lock))
}
