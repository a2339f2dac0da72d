//! The `unpark` program: arguments, wiring and printing.

#[macro_use]
mod output;
mod cli;
mod commands;
mod common;
mod dispatch;
mod figures;
mod help;
mod input;
mod installation;
mod journal;
mod sessions;
mod since;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use unpark_actuator::client::Failure;
use unpark_actuator::{bridge, check, daemon, diagnostics, hooks, launch, notices};
use unpark_agents::AGENTS;
use unpark_agents::claude::permission::{self, PERMISSION};
use unpark_watcher::programs::own_path;

use crate::commands::queue::later;
use crate::commands::run::{self, Run};
use crate::commands::{completion, overview};

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    // Noted now, since an upgrade may replace the file while this process runs. Whatever needs it reports a failure.
    let _ = own_path();
    if let Err(error) = diagnostics::start() {
        warn!("{error:#}");
    }
    // These come before clap: it exits 2 on bad usage, which in a hook would start a turn, and it would take an
    // agent's arguments for its own.
    let outcome = match arguments.first().and_then(|word| word.to_str()) {
        Some("wake") => return hooks::wake().map_or(ExitCode::SUCCESS, fire),
        Some(PERMISSION) => return decline_if_told(),
        Some(later::LATER) => later::run().map(|()| ExitCode::SUCCESS),
        Some(check::CHECK) => Err(check::main(&arguments[1..]).into()),
        Some("stand-in") => unpark_drill::stand_in::run(&arguments).map(|()| ExitCode::SUCCESS),
        Some(launch::SUPERVISE) => daemon::main().map(|()| ExitCode::SUCCESS),
        Some(launch::DISOWN) => launch::disown().map(|()| ExitCode::SUCCESS).map_err(Into::into),
        Some(bridge::BRIDGE) => bridge::main().map(|()| ExitCode::SUCCESS).map_err(Into::into),
        Some(notices::NOTIFY) => notices::main().map(|()| ExitCode::SUCCESS),
        Some(word) if AGENTS.iter().any(|agent| agent.name == word) => {
            run::run(Run { command: arguments, ..Run::default() })
        }
        Some(completion::COMPLETE) => Ok(completion::answer(&arguments[1..])),
        None if arguments.is_empty() && overview::can_draw() => overview::run(),
        _ => dispatch::dispatch(
            cli::Cli::try_parse().unwrap_or_else(|error| help::with_suggestion(error).exit()).command,
        ),
    };
    outcome.unwrap_or_else(|error| {
        warn!("{error:#}");
        Failure::exit_code_of(&error).into()
    })
}

/// The client starts a turn with the error output of a hook that exits with code 2.
fn fire(text: String) -> ExitCode {
    output::to_stderr(&text);
    ExitCode::from(2)
}

/// With no output, the request stays with the user.
fn decline_if_told() -> ExitCode {
    let asked = permission::read(std::io::stdin());
    if let Some(message) = asked.and_then(|(conversation, question)| hooks::question(&conversation, &question)) {
        output::raw(&permission::denial(&message).to_string());
    }
    ExitCode::SUCCESS
}
