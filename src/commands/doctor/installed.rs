//! unpark's own programs, and what its installers have written.

use anyhow::Result;
use unpark_agents::finding::Finding;
use unpark_hook::HOOK_PROGRAM;
use unpark_installer::Presence;
use unpark_installer::shell::{self, Shell};
use unpark_installer::timer::{self, Inspection, Manager};
use unpark_policy::Settings;
use unpark_watcher::programs::{is_runnable, own_path};

use crate::commands::timer::{job, needed_programs};
use crate::installation::homes;

/// A check that cannot be made is a finding too, and the others still run.
fn attempt(check: impl FnOnce() -> Result<Vec<Finding>>) -> Vec<Finding> {
    check().unwrap_or_else(|error| vec![Finding::warning(format!("{error:#}"), "correct that, and run this again")])
}

pub fn programs() -> Vec<Finding> {
    attempt(|| {
        let hook = own_path()?.with_file_name(HOOK_PROGRAM);
        Ok(vec![if is_runnable(&hook) {
            Finding::fine(format!("version {}, with {}", env!("CARGO_PKG_VERSION"), hook.display()))
        } else {
            let text = format!("{} cannot be run, so only transcripts report a stop", hook.display());
            Finding::warning(text, "install both of unpark's programs in one folder")
        }])
    })
}

/// The function is optional, so a shell without it is not mentioned.
pub fn shell_functions() -> Vec<Finding> {
    Shell::ALL.into_iter().flat_map(|shell| attempt(|| shell_function(shell))).collect()
}

fn shell_function(shell: Shell) -> Result<Vec<Finding>> {
    let homes = homes()?;
    let found = shell::inspect(shell, &homes, &crate::commands::shell::functions()?)?;
    let file = shell.startup_file(&homes);
    let file = file.display();
    let block = match found.presence {
        Presence::Absent => return Ok(Vec::new()),
        Presence::Current => Finding::fine(format!("unpark's block is in {file}")),
        Presence::Outdated => Finding::warning(
            format!("the block in {file} is from an earlier release or another copy of unpark, or was edited"),
            format!("run `unpark install-shell {shell}`"),
        ),
    };
    let bypasses = found.bypasses.iter().map(|(line, name)| {
        let text = format!("line {line} of {file} defines `{name}` too, and bypasses unpark");
        Finding::warning(text, format!("make it call `unpark {name}`"))
    });
    Ok([block].into_iter().chain(bypasses).collect())
}

pub fn timer(settings: &Settings) -> Vec<Finding> {
    attempt(|| {
        let Some(manager) = Manager::find() else {
            return Ok(vec![Finding::warning(
                "neither systemd nor launchd answers, so only cron can bring sessions back after a reboot",
                format!("unless you have, add this with `crontab -e`: {}", job(settings)?.cron_line()),
            )]);
        };
        let found = timer::inspect(manager, &homes()?, &job(settings)?)?;
        Ok([judge_timer(manager, &found)].into_iter().chain(out_of_reach(&found, settings)).collect())
    })
}

fn out_of_reach(timer: &Inspection, settings: &Settings) -> Option<Finding> {
    let is_found = |name: &String| timer.folders.iter().any(|folder| is_runnable(folder.join(name)));
    let missing: Vec<_> =
        needed_programs(settings).into_iter().map(|(name, _)| name).filter(|name| !is_found(name)).collect();
    (timer.presence != Presence::Absent && !missing.is_empty()).then(|| {
        let text = format!("its PATH does not lead to {}", missing.join(", "));
        Finding::warning(text, "run `unpark install-timer` from this shell")
    })
}

fn judge_timer(manager: Manager, &Inspection { presence, active, stops_at_logout, .. }: &Inspection) -> Finding {
    let install = "run `unpark install-timer`";
    match presence {
        Presence::Absent => Finding::warning("not installed, so a parked session stays down after a reboot", install),
        _ if !active => Finding::serious("installed, and not running", install),
        Presence::Outdated => Finding::warning("it is from another copy of unpark, or was edited", install),
        Presence::Current if stops_at_logout && manager == Manager::Systemd => {
            Finding::warning("running, but only while you are logged in", "run `loginctl enable-linger`")
        }
        Presence::Current => Finding::fine("running"),
    }
}
