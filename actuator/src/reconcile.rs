//! Covers whatever is uncovered: revives sessions with work left that have lost their process, and adopts agents that were
//! started without unpark.

use anyhow::{Context, Result};
use unpark_store::{Record, Store};

use crate::{adopt, orphan, settings};

/// Calls `report` with each thing that it does, or with `dry_run` would do.
pub fn run(store: &Store, dry_run: bool, mut report: impl FnMut(Result<String>)) -> Result<()> {
    if !settings::load(store).settings.enabled {
        report(Ok("unpark is switched off (`enabled = false`), so nothing is done".into()));
        return Ok(());
    }
    let _one_at_a_time = (!dry_run)
        .then(|| store.prepare().and_then(|()| store.exclusively("reconcile")))
        .transpose()
        .with_context(|| format!("cannot write to {}", store.root().display()))?;
    if !dry_run {
        store.sweep_tasks();
    }
    let (records, problems) = store.records();
    for problem in problems {
        report(Err(problem.into()));
    }
    for name in records.iter().filter(|record| !record.live).map(Record::name) {
        if let Some(outcome) = orphan::reconcile(store, name, dry_run).transpose() {
            report(outcome.map(|done| format!("{name}: {done}")));
        }
    }
    for running in adopt::uncovered(store, &store.records().0) {
        let what = format!("{} (pid {}) in {}", running.agent, running.pid, running.cwd.display());
        let hosts = store.hosts();
        match (!dry_run).then(|| adopt::cover(store, &running)) {
            None => report(Ok(format!("would adopt {what}"))),
            // Its host had yet to record it.
            Some(Ok(record)) if hosts.contains(&record.supervisor_pid) => {}
            Some(Ok(record)) => report(Ok(format!("{}: adopted {what}", record.name()))),
            Some(Err(error)) => report(Err(error.context(format!("cannot adopt {what}")))),
        }
    }
    Ok(())
}
