//! `report`.

mod text;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;
use unpark_report::{Report, last_evening, page};
use unpark_store::Store;
use unpark_watcher::zone;

use crate::{output, sessions, since};

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark report                     last night
  unpark report --since 7d
  unpark report --html night.html   every session and window on one time axis")]
pub struct Options {
    /// From then on: 12h, 7d, 22:00, yesterday or "2026-03-01 18:00" [default: yesterday at 18:00]
    #[arg(long, value_name = "WHEN", value_parser = since::argument)]
    since: Option<Timestamp>,
    /// Print JSON
    #[arg(long, group = "format")]
    json: bool,
    /// Write a page with a timeline
    #[arg(long, group = "format", value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let (store, zone, now) = (Store::locate()?, zone::local(), Timestamp::now());
    store.sweep_tasks();
    let since = options.since.unwrap_or_else(|| last_evening(now, &zone));
    ensure!(since <= now, "--since is in the future; give a time that has passed, such as 12h");
    let report = Report::gather(&store, &sessions::all(&store), since, now);
    report.problems.iter().for_each(|problem| warn!("{problem}"));
    match &options.html {
        _ if options.json => output::json(&report)?,
        Some(path) => {
            fs::write(path, page::render(&report, &zone))
                .with_context(|| format!("cannot write {}", path.display()))?;
            say!("{}\nWrote {}.", report.headline(), path.display());
        }
        None => say!("{}", text::render(&report, output::screen())),
    }
    Ok(())
}
