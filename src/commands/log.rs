//! `log`.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use jiff::Timestamp;
use unpark_policy::Name;
use unpark_store::{JournalEntry, Store};
use unpark_terminal::printable;
use unpark_watcher::zone;

use crate::journal::{Batch, Reader};
use crate::{output, sessions, since};

const REFRESH: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark log                everything, oldest first
  unpark log --since 12h
  unpark log api -n 20 -f   one session's last lines, and then each new one as it comes
  unpark log --json | jq 'select(.event == \"key\")'")]
pub struct Options {
    /// Only this session, which may have ended
    name: Option<String>,
    /// From then on: 12h, 7d, 22:00, yesterday or "2026-03-01 18:00"
    #[arg(long, value_name = "WHEN", value_parser = since::argument)]
    since: Option<Timestamp>,
    /// Only the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<usize>,
    /// Go on printing until Ctrl+C
    #[arg(short, long)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let store = Store::locate()?;
    let mut name = options.name.as_ref().map(|name| sessions::full_name(&store, name)).transpose()?;
    let mut reader = Reader::new(&store);
    let past = reader.read()?;
    let own = name.as_ref().map_or_else(|| past.entries.iter().collect(), |name| entries_of(name, &past.entries));
    let recent = Vec::from_iter(own.iter().copied().filter(|entry| Some(entry.at) >= options.since));
    print(&recent[recent.len().saturating_sub(options.lines.unwrap_or(usize::MAX))..], &past, options)?;
    if options.follow {
        loop {
            thread::sleep(REFRESH);
            let new = reader.read()?;
            print(&Vec::from_iter(new.entries.iter().filter(|entry| follows(&mut name, entry))), &new, options)?;
        }
    }
    match &name {
        _ if !recent.is_empty() => {}
        Some(name) if own.is_empty() && sessions::named(&store, name).is_err() => {
            let names: BTreeSet<&str> = past.entries.iter().map(|entry| entry.session.as_str()).collect();
            let known = if names.is_empty() { "no other either".into() } else { Vec::from_iter(names).join(", ") };
            bail!("the log has no session named {name}; it has {known}")
        }
        _ if options.json => {}
        _ if own.is_empty() => say!("Nothing has been logged yet."),
        _ => say!("Nothing has been logged since then."),
    }
    Ok(())
}

/// With those from before it was renamed.
fn entries_of<'a>(name: &'a str, entries: &'a [JournalEntry]) -> Vec<&'a JournalEntry> {
    let mut rename: Option<&JournalEntry> = None;
    let is_its_own = |entry: &&'a JournalEntry| {
        let has_former_name = rename.is_some_and(|rename| {
            rename.renamed_from.as_ref().map(Name::as_str) == Some(&entry.session) && Some(entry.at) >= rename.created
        });
        let is_its_own = has_former_name || entry.session.eq_ignore_ascii_case(name);
        if is_its_own && entry.renamed_from.is_some() {
            rename = Some(entry);
        }
        is_its_own
    };
    let mut own = Vec::from_iter(entries.iter().rev().filter(is_its_own));
    own.reverse();
    own
}

/// Whether a new entry is wanted. `name` follows its session's.
fn follows(name: &mut Option<String>, entry: &JournalEntry) -> bool {
    let Some(name) = name else { return true };
    if entry.renamed_from.as_ref().is_some_and(|old| old.as_str().eq_ignore_ascii_case(name)) {
        name.clone_from(&entry.session);
    }
    entry.session.eq_ignore_ascii_case(name)
}

fn print(entries: &[&JournalEntry], from: &Batch, options: &Options) -> Result<()> {
    let (zone, mut text) = (zone::local(), String::new());
    for entry in entries {
        let JournalEntry { at, session, event, detail, .. } = entry;
        text += &match options.json {
            true => serde_json::to_string(entry)?,
            false => {
                let time = zone.to_datetime(*at).strftime("%Y-%m-%d %H:%M:%S");
                printable(&format!("{time}  {session:<12}  {:<13}  {detail}", event.to_string()))
            }
        };
        text.push('\n');
    }
    output::raw(&text);
    if from.damaged_lines > 0 {
        warn!("damaged lines in the journal were skipped: {}", from.damaged_lines);
    }
    Ok(())
}
