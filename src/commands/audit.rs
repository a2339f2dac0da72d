//! `audit`.

mod holds;
mod names;
mod print;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use jiff::Timestamp;
use unpark_agents::AGENTS;
use unpark_audit::{Files, HoldRow, Project, Report, Survey, Trouble, Unread, is_named_as_transcript, page};
use unpark_policy::{Rules, counted};
use unpark_store::Store;
use unpark_watcher::zone;

use crate::common::{exit_status, load_settings};
use crate::{output, since};

/// A shorter scan shows no progress bar.
const LONG_SCAN: Duration = Duration::from_millis(400);

const EXAMPLES: &str = "\
Examples:
  unpark audit --since 12h           what happened overnight
  unpark audit --project .           this project, as far back as its transcripts go
  unpark audit --html night.html     a timeline for each session
  unpark audit backup/ --csv         transcripts that are kept somewhere else";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Transcripts, or folders of them [default: every known config folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only stops and holds from then on: 12h, 7d, yesterday, 2026-03-01 or "2026-03-01 18:00"
    #[arg(long, value_name = "WHEN", value_parser = since::argument)]
    since: Option<Timestamp>,
    /// Only sessions in this folder, or whose folder's path holds this name, in any worktree
    #[arg(long, value_name = "FOLDER|NAME")]
    project: Option<String>,
    /// Print JSON
    #[arg(long, group = "format")]
    json: bool,
    /// Print a line of CSV for each stop
    #[arg(long, group = "format")]
    csv: bool,
    /// Write a page with a timeline for each session
    #[arg(long, group = "format", value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<ExitCode> {
    if let Some(page) = &options.html {
        // As after `--html *.jsonl`, with the page's name forgotten.
        ensure!(
            !is_named_as_transcript(page),
            "--html would overwrite {}. Give it the page's name, such as audit.html",
            page.display()
        );
    }
    let store = Store::locate()?;
    let survey = Survey {
        rules: Rules { settings: load_settings(&store), zone: zone::local(), paused_until: None },
        now: Timestamp::now(),
        since: options.since,
        project: options.project.map(project),
        with_work: options.html.is_some(),
    };
    let roots = if options.paths.is_empty() { known_folders(&store) } else { options.paths.clone() };
    // Transcripts that are named may be from anywhere, and this machine's holds would not be theirs.
    let holds = if options.paths.is_empty() { holds::known(&store, survey.now) } else { Vec::new() };
    let mut report = scan(&survey, Files::under(&roots, options.since.filter(|&since| since < survey.now)), holds)?;
    names::fill_in(&store, &mut report.stops);

    let failed = tell_of_unread(&report.unread, &options.paths);
    if failed && report.summary.transcripts == 0 {
        return Ok(ExitCode::FAILURE);
    }
    if options.json {
        output::json(&report)?;
    } else if options.csv {
        output::raw(&print::csv(&report)?);
    } else if let Some(path) = &options.html {
        let page = page::render(&report, &survey.rules.zone, survey.now);
        fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))?;
        let held = report.summary.held().map(|held| format!(" {held}")).unwrap_or_default();
        say!("{}{held}\nWrote {}.", report.summary.headline(), path.display());
    } else {
        say!("{}", print::text(&report, &survey.rules.zone, survey.now));
    }
    if report.skipped_lines > 0 && !options.json {
        warn!("skipped {}", counted(report.skipped_lines as usize, "damaged line"));
    }
    for (why, &count) in report.blind_spots.iter().filter(|_| !options.json) {
        warn!("stops may be missing from {} {why}", counted(count, "transcript"));
    }
    Ok(exit_status(!failed))
}

fn known_folders(store: &Store) -> Vec<PathBuf> {
    let folders = AGENTS.iter().flat_map(|agent| {
        let names = agent.transcripts.first().map_or(&[][..], |source| source.folders);
        let accounts = agent.config_dir().into_iter().chain(store.config_dirs(&agent.name));
        accounts.flat_map(move |account| names.iter().map(move |name| account.join(name)))
    });
    // One that cannot be looked at stays in, to be named.
    folders.chain([store.conversations_dir()]).filter(|folder| folder.try_exists().unwrap_or(true)).collect()
}

fn project(text: String) -> Project {
    let is_path = text.contains('/') || text == "." || text == "..";
    match Path::new(&text).canonicalize() {
        Ok(folder) if is_path => Project::at(folder),
        _ => Project::Named(text.trim_end_matches('/').into()),
    }
}

fn scan(survey: &Survey, files: Files, holds: Vec<HoldRow>) -> Result<Report> {
    let style =
        ProgressStyle::with_template("Reading transcripts {wide_bar} {decimal_bytes} of {decimal_total_bytes}")?;
    let bar = ProgressBar::with_draw_target(Some(files.bytes()), ProgressDrawTarget::hidden()).with_style(style);
    let report = survey.run(files, holds, |bytes| {
        if bar.is_hidden() && bar.elapsed() > LONG_SCAN {
            // This stays hidden unless it is a terminal.
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(bytes);
    });
    bar.finish_and_clear();
    Ok(report)
}

/// Says whether one of them was named on the command line.
fn tell_of_unread(unread: &[Unread], named: &[PathBuf]) -> bool {
    for file in unread {
        let is_worth_telling = match file.trouble {
            Trouble::Empty => named.contains(&file.path),
            // An agent keeps other logs beside its transcripts.
            Trouble::NotATranscript => !named.is_empty(),
            _ => true,
        };
        if is_worth_telling {
            warn!("{file}");
        }
    }
    unread.iter().any(|file| named.contains(&file.path))
}
