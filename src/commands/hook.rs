//! `unpark install-hook` and `unpark uninstall-hook`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use unpark_agents::claude;
use unpark_agents::claude::bridge;
use unpark_agents::claude::hooks::{self, Programs};
use unpark_installer::Installed;
use unpark_store::Store;

use crate::installation;

pub fn install(dir: Option<PathBuf>, no_wake: bool) -> Result<()> {
    if let Some(dir) = dir.as_ref().filter(|dir| !dir.is_dir()) {
        bail!("there is no folder {}; check the name, or make the folder first", dir.display());
    }
    let dir = config_dir(dir)?;
    let mut programs = programs()?;
    if no_wake {
        programs.wake = None;
    }
    let done = match hooks::install(&dir, &programs)? {
        Installed::Added => "Added unpark's hook to",
        Installed::Updated => "Updated unpark's hook in",
        Installed::Unchanged => "unpark's hook is already in",
    };

    // So that `audit`, `doctor`, `reconcile` and `uninstall` cover this account too.
    if let Err(error) = Store::locate()?.remember_config_dir(&claude::AGENT.name, &std::path::absolute(&dir)?) {
        warn!("cannot note that folder for later commands: {error}");
    }

    say!("{done} {}.", hooks::settings_path(&dir).display());
    if let Some(unpark) = &programs.wake {
        let folder = bridge::dir(&dir);
        match bridge::install(&dir, unpark) {
            Ok(Installed::Added) => say!("Added unpark's bridge as {}.", folder.display()),
            Ok(Installed::Updated) => say!("Updated unpark's bridge in {}.", folder.display()),
            Ok(Installed::Unchanged) => say!("unpark's bridge is already in {}.", folder.display()),
            Err(error) => warn!("there is no bridge, and only the wake: {error}"),
        }
        say!("After a usage limit or a passing API error, the bridge, or else the wake hook, starts a new turn,");
        say!("with no keys, even in a session that unpark did not start.");
        say!("To record stops only, run this again with --no-wake.");
    } else {
        bridge::uninstall(&dir)?;
        say!("The wake is not registered, and there is no bridge: the hook records stops and resumes nothing.");
    }
    if hooks::inspect(&dir)?.all_disabled {
        warn!("that file sets \"disableAllHooks\", so no hook runs until you remove the setting.");
    }
    Ok(())
}

pub fn uninstall(dir: Option<PathBuf>) -> Result<()> {
    let dir = config_dir(dir)?;
    let (had_bridge, had_hook) = (bridge::uninstall(&dir), hooks::uninstall(&dir));
    let done = if had_hook? { "Removed unpark's hook from" } else { "unpark's hook is not in" };
    say!("{done} {}.", hooks::settings_path(&dir).display());
    if had_bridge? {
        say!("Removed unpark's bridge, {}.", bridge::dir(&dir).display());
    }
    Ok(())
}

fn config_dir(given: Option<PathBuf>) -> Result<PathBuf> {
    given
        .or_else(|| claude::AGENT.config_dir())
        .context("there is no home folder. Name Claude Code's config folder as an argument")
}

pub fn programs() -> Result<Programs> {
    let paths = installation::own_paths()?;
    let complete = paths.iter().map(|path| Programs::beside(path)).find(|programs| programs.hook.is_file());
    complete.with_context(|| {
        format!("{} is missing. Install both of unpark's programs", Programs::beside(&paths[0]).hook.display())
    })
}
