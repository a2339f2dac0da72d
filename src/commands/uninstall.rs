//! `uninstall`: takes out everything that unpark has put on this machine.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use unpark_actuator::{adopt, client, settings};
use unpark_installer::shell::{self, Shell};
use unpark_policy::{Request, Role};
use unpark_store::{Record, Store};

use super::setup::credits;
use crate::installation::{homes, own_paths};
use crate::output::from_home;
use crate::sessions;

pub fn run(purge: bool) -> Result<ExitCode> {
    let (store, homes) = (Store::locate()?, homes()?);
    let (adopted, own): (Vec<Record>, _) =
        sessions::all(&store).into_iter().partition(|record| record.session.role == Role::Adopted);
    let unfinished: Vec<_> = own
        .iter()
        .filter(|record| record.live || record.session.is_parked() || !record.session.queue.is_empty())
        .map(|record| record.name().as_str())
        .collect();
    ensure!(
        unfinished.is_empty(),
        "nothing was removed, because these sessions still need unpark: {}. `unpark stop --all` ends them",
        unfinished.join(", ")
    );

    // One file that cannot be edited does not keep the others from being cleaned.
    let mut clean = true;
    let mut report = |what: String, removed: Result<bool>| match removed {
        Ok(true) => say!("Removed {what}."),
        Ok(false) => {}
        Err(error) => {
            clean = false;
            warn!("cannot remove {what}: {error:#}");
        }
    };
    report(
        "the timer".into(),
        unpark_installer::timer::uninstall(&homes).map(|files| !files.is_empty()).map_err(Into::into),
    );
    for (file, removed) in adopt::accounts(&store).filter_map(|(adoption, dir)| Some(adoption.uninstall?(&dir))) {
        report(format!("the hook and the bridge of {}", from_home(&file)), removed.map_err(Into::into));
    }
    for shell in Shell::ALL {
        report(
            format!("the block from {}", from_home(&shell.startup_file(&homes))),
            shell::uninstall(shell, &homes).map_err(Into::into),
        );
    }
    report(format!("what `unpark setup` wrote in {}", from_home(&settings::path())), credits::uninstall());
    for record in adopted.iter().filter(|record| record.live) {
        let resume = if record.session.is_parked() { ", and its pending resume" } else { "" };
        report(
            format!("the watch on {}{resume}", record.name()),
            client::ask(record, Request::Release).map(|_| true).map_err(Into::into),
        );
    }
    if !clean {
        warn!(
            "{} is kept, since it lists the folders to clean; mend the above and run this again",
            store.root().display()
        );
        return Ok(ExitCode::FAILURE);
    }
    remove(store.root(), std::fs::remove_dir_all(store.root()))?;
    let settings = settings::path();
    if purge {
        remove(&settings, std::fs::remove_file(&settings))?;
        // It stays if the user keeps something else there.
        let _ = settings.parent().map(std::fs::remove_dir);
    } else if settings.exists() {
        say!("Your own {} is kept; --purge removes it too.", settings.display());
    }
    let program = own_paths()?.pop().unwrap_or_default();
    say!("Only the programs are left: `cargo uninstall unpark`, or delete {0} and {0}-hook.", program.display());
    Ok(ExitCode::SUCCESS)
}

fn remove(path: &Path, outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome
            .map(|()| say!("Removed {}.", from_home(path)))
            .with_context(|| format!("cannot remove {}", path.display())),
    }
}
