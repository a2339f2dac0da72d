//! The first page of help, which fits one screen, and what to suggest for a command that does not exist.

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue};
use unpark_agents::AGENTS;

use crate::output;

pub const ABOUT: &str = "Resumes coding agents after limits, governs their quota, finishes their tasks";
const WIDTH: usize = 80;

/// An example of each, without `unpark`, and what it does.
const EVERY_DAY: [(&str, &str); 13] = [
    ("run --detach -- claude", "start any command as a session, with options"),
    ("status [api]", "every session and what happens next; or `ls`"),
    ("attach api", "join it in this window; Ctrl+\\ leaves again"),
    ("detach api", "let go of its window, and let it go on"),
    ("queue add api 'Fix it'", "give it a task for when it is free"),
    ("report", "the night: what needs you, and what was done"),
    ("usage", "how much of each account's windows is used"),
    ("resume api", "go on now, without waiting"),
    ("cancel api", "drop the pending resume"),
    ("pause --until 17:00", "resume nothing for a while"),
    ("priority api high", "say who goes first after a reset"),
    ("rename api-2 docs", "give it another name"),
    ("stop api", "end it"),
];

const OTHERS: [(&str, &str); 3] = [
    ("Scripting", "prompt, send, wait, read, allow-prompts, mcp"),
    (
        "Set-up",
        "setup, uninstall, config, install-hook, install-shell, install-timer, uninstall-hook, uninstall-shell, \
        uninstall-timer, completions, man, exclude-self",
    ),
    ("Diagnosis", "doctor, log, explain, audit, drill, reconcile"),
];

/// What other tools call these commands. A likeness of letters would take `kill` to `drill`.
const SYNONYMS: [(&str, &[&str]); 6] = [
    ("stop", &["kill", "quit", "end", "exit", "close", "rm", "remove", "delete", "down"]),
    ("status", &["list", "ps", "sessions", "show", "info", "top"]),
    ("run", &["start", "new", "exec", "up"]),
    ("setup", &["install", "init", "set-up"]),
    ("resume", &["continue", "retry"]),
    ("queue", &["task", "tasks", "add"]),
];

pub fn page() -> StyledStr {
    let styles = clap::builder::Styles::default();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let (first, others) = (&AGENTS[0].name, Vec::from_iter(AGENTS[1..].iter().map(|agent| &*agent.name)).join(", "));
    let agents = format!("run it under unpark; or {others}");
    let examples = [("", "the live overview"), (first, &agents)].into_iter().chain(EVERY_DAY);

    let mut lines =
        vec![ABOUT.to_owned(), format!("{heading}Usage:{heading:#} unpark [COMMAND] | help COMMAND | --version")];
    lines.push(format!("{heading}Every day:{heading:#}"));
    lines.extend(examples.map(|(example, does)| format!("  {literal}unpark {example:<24}{literal:#}{does}")));
    for (group, commands) in OTHERS {
        let label = format!("{group}:");
        let text = output::wrap(&format!("{label:<11}"), commands, WIDTH).join("\n");
        lines.push(text.replacen(&label, &format!("{heading}{label}{heading:#}"), 1));
    }
    (lines.join("\n") + "\n").into()
}

pub fn with_suggestion(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) else { return error };
    if let Some((meant, _)) = SYNONYMS.iter().find(|(_, others)| others.contains(&typed.to_lowercase().as_str())) {
        error.insert(ContextKind::SuggestedSubcommand, ContextValue::String((*meant).into()));
    }
    error
}
