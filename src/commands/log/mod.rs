//! `log`.

pub mod reader;

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use unpark_store::{JournalEntry, Store};
use unpark_terminal::printable;
use unpark_watcher::zone;

use self::reader::{Batch, Reader};
use crate::{output, sessions};

const REFRESH: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark log                everything, oldest first
  unpark log api -f         one session, and then each new line as it comes
  unpark log --json | jq 'select(.event == \"key\")'")]
pub struct Options {
    /// Only this session, which may have ended
    name: Option<String>,
    /// Go on printing until Ctrl+C
    #[arg(short, long)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Options {
    fn wants(&self, entry: &JournalEntry) -> bool {
        self.name.as_ref().is_none_or(|name| entry.session.eq_ignore_ascii_case(name))
    }
}

pub fn run(options: &Options) -> Result<()> {
    let store = Store::locate()?;
    let mut reader = Reader::new(&store);
    let past = reader.read()?;
    print(&past, options)?;
    if options.follow {
        loop {
            thread::sleep(REFRESH);
            print(&reader.read()?, options)?;
        }
    }
    if past.entries.iter().any(|entry| options.wants(entry)) {
        return Ok(());
    }
    match &options.name {
        Some(name) if sessions::named(&store, name).is_err() => {
            let names: BTreeSet<&str> = past.entries.iter().map(|entry| entry.session.as_str()).collect();
            let known = if names.is_empty() { "no other either".into() } else { Vec::from_iter(names).join(", ") };
            bail!("the log has no session named {name}; it has {known}")
        }
        _ if options.json => {}
        _ => say!("Nothing has been logged yet."),
    }
    Ok(())
}

fn print(batch: &Batch, options: &Options) -> Result<()> {
    let (zone, mut text) = (zone::local(), String::new());
    for entry in batch.entries.iter().filter(|entry| options.wants(entry)) {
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
    if batch.damaged_lines > 0 {
        warn!("damaged lines in the journal were skipped: {}", batch.damaged_lines);
    }
    Ok(())
}
