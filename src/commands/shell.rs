//! `install-shell` and `uninstall-shell`.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use unpark_agents::AGENTS;
use unpark_installer::shell::{self, Functions, Shell};
use unpark_installer::{Homes, Installed};

use crate::installation::{homes, lasting_path};
use crate::output::from_home;

#[derive(Args)]
#[command(after_help = "Examples:\n  unpark install-shell        for the shell in $SHELL\n  unpark install-shell fish")]
pub struct Install {
    /// bash, zsh or fish [default: the one in $SHELL]
    #[arg(value_parser = parse)]
    shell: Option<Shell>,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  unpark uninstall-shell       from every shell\n  unpark uninstall-shell zsh")]
pub struct Uninstall {
    /// bash, zsh or fish [default: all three]
    #[arg(value_parser = parse)]
    shell: Option<Shell>,
}

fn parse(name: &str) -> Result<Shell, &'static str> {
    Shell::recognise(Path::new(name)).ok_or("the shells are bash, zsh and fish")
}

/// A function for every agent.
pub fn functions() -> Result<Functions> {
    Ok(Functions { unpark: lasting_path()?, names: AGENTS.iter().map(|agent| agent.name.to_string()).collect() })
}

pub fn install(options: &Install) -> Result<()> {
    let login_shell = env::var_os("SHELL").unwrap_or_default();
    let shell = options.shell.or_else(|| Shell::recognise(Path::new(&login_shell))).with_context(|| {
        format!("$SHELL is {login_shell:?}, not bash, zsh or fish. Name one, as in `unpark install-shell bash`")
    })?;
    let (homes, functions) = (homes()?, functions()?);
    let done = match shell::install(shell, &homes, &functions)? {
        Installed::Added => "Added unpark's block to",
        Installed::Updated => "Updated unpark's block in",
        Installed::Unchanged => "unpark's block is already in",
    };
    let file = shell.startup_file(&homes);
    say!("{done} {}.", file.display());
    let names = functions.names.join("` or `");
    say!("In a new {shell}, a plain `{names}` runs under unpark. Put `command` before it to run it without.");
    login_advice(shell, &homes).iter().for_each(|advice| say!("{advice}"));
    for (line, name) in shell::inspect(shell, &homes, &functions)?.bypasses {
        warn!("line {line} of that file defines `{name}` too, and stays in force. Make it call `unpark {name}`.");
    }
    Ok(())
}

pub fn login_advice(shell: Shell, homes: &Homes) -> Option<String> {
    let file = from_home(&shell::login_file_without_bashrc(homes).filter(|_| shell == Shell::Bash)?);
    Some(format!("tmux, SSH and macOS start bash as a login shell, so add `. ~/.bashrc` to {file}."))
}

pub fn uninstall(options: &Uninstall) -> Result<()> {
    let homes = homes()?;
    let shells = options.shell.map_or(Shell::ALL.to_vec(), |shell| vec![shell]);
    // One file that cannot be changed does not keep the block in the others.
    let outcomes: Vec<_> = shells.iter().map(|&shell| shell::uninstall(shell, &homes)).collect();
    for (shell, _) in shells.iter().zip(&outcomes).filter(|(_, outcome)| matches!(outcome, Ok(true))) {
        say!("Removed unpark's block from {}.", shell.startup_file(&homes).display());
    }
    let refusals: Vec<_> = outcomes.iter().filter_map(|outcome| Some(outcome.as_ref().err()?.to_string())).collect();
    ensure!(refusals.is_empty(), "{}", refusals.join("\n\n"));
    if !outcomes.iter().any(|outcome| matches!(outcome, Ok(true))) {
        let files: Vec<_> = shells.iter().map(|shell| shell.startup_file(&homes).display().to_string()).collect();
        say!("unpark's block is not in {}.", files.join(" or "));
    }
    Ok(())
}
