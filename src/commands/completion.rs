//! `completions`, and the hidden command that those scripts call at each Tab.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};
use unpark_installer::shell::{self, Shell};
use unpark_policy::{Priority, State};
use unpark_store::{Record, Store};
use unpark_terminal::printable;

use crate::cli::Cli;
use crate::output;

/// Users' start-up files hold this name, and rely on the form of its answer.
pub const COMPLETE: &str = "complete-word";

pub fn script(shell: clap_complete::Shell) -> Result<()> {
    match Shell::recognise(Path::new(&shell.to_string())) {
        Some(shell) => output::raw(&shell::completion_file(shell)),
        None => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "unpark", &mut script);
            output::raw(&String::from_utf8_lossy(&script));
        }
    }
    Ok(())
}

/// What the last of `words` could be: a line each, with a tab before its description. With none, the shell offers files.
pub fn answer(words: &[OsString]) -> ExitCode {
    let wants_option = words.last().is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    let line = Vec::from_iter([OsString::from("unpark")].into_iter().chain(words.iter().cloned()));
    for candidate in engine::complete(&mut with_values(Cli::command()), line, words.len(), None).unwrap_or_default() {
        let value = candidate.get_value().to_string_lossy();
        if wants_option || !value.starts_with('-') {
            let help = candidate.get_help().map(|help| printable(&help.to_string())).unwrap_or_default();
            output::raw(&format!("{value}\t{help}\n"));
        }
    }
    ExitCode::SUCCESS
}

fn with_values(command: Command) -> Command {
    let offer = |arg: Arg| match arg.get_id().as_str() {
        "name" if arg.is_positional() => arg.add(ArgValueCandidates::new(sessions)),
        "level" | "priority" => {
            arg.add(ArgValueCandidates::new(|| words([Priority::High, Priority::Normal, Priority::Low])))
        }
        "states" => arg.add(ArgValueCandidates::new(|| words(State::ALL))),
        "ids" => arg.add(ArgValueCandidates::new(|| words(records().iter().flat_map(|it| it.session.queue.ids())))),
        // Each shell completes a path better than a list of words could.
        _ if arg.get_value_hint() != ValueHint::Unknown => arg.value_hint(ValueHint::Other),
        _ => arg,
    };
    command.mut_args(offer).mut_subcommands(with_values)
}

fn sessions() -> Vec<CompletionCandidate> {
    let candidate = |record: &Record| {
        CompletionCandidate::new(record.name().as_str()).help(Some(record.status().state.to_string().into()))
    };
    records().iter().map(candidate).collect()
}

fn records() -> Vec<Record> {
    Store::locate().map(|store| store.records().0).unwrap_or_default()
}

fn words(values: impl IntoIterator<Item: ToString>) -> Vec<CompletionCandidate> {
    values.into_iter().map(|value| CompletionCandidate::new(value.to_string())).collect()
}
