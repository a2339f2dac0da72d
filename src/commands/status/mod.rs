//! `status`. It reads the sessions' records and asks no supervisor, so one that hangs cannot hold it up.

mod detail;
mod line;
pub mod report;
mod table;
mod usage;
pub mod words;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use unpark_actuator::status::{self, Subscription};
use unpark_policy::Name;
use unpark_protocol::Pane;
use unpark_store::Store;
use unpark_terminal::{Size, printable};

use self::report::Report;
use crate::{output, sessions};

const COUNTDOWN: Duration = Duration::from_secs(1);

/// This timer stands still while the machine sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark status api   all about one session
  unpark status --watch
  unpark status --json | jq -r '.sessions[] | select(.state == \"parked\") | .name'
  unpark status --line --usage
  tmux set -g status-right '#(unpark status --line)'")]
pub struct Options {
    /// Only this session
    #[arg(conflicts_with = "pane")]
    name: Option<String>,
    /// Print JSON; with --watch, one line for each change
    #[arg(long)]
    json: bool,
    /// Keep it up to date until Ctrl+C
    #[arg(long)]
    watch: bool,
    /// Print one short line, or nothing, for tmux, a prompt or an agent's status line
    #[arg(long, conflicts_with_all = ["json", "watch"])]
    line: bool,
    /// Always put the account's windows in the line, as in "5h 40/100, 7d 65/100"
    #[arg(long, requires = "line")]
    usage: bool,
    /// Speak only of the session in this tmux pane, if it has one
    #[arg(long, value_name = "ID", requires_all = ["line", "socket"])]
    pane: Option<String>,
    /// The socket of that pane's tmux server
    #[arg(long, value_name = "PATH", requires = "pane")]
    socket: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let store = Store::locate()?;
    let name = options.name.map(|typed| listed_name(&store, &typed)).transpose()?;
    if options.line {
        let pane = options.pane.zip(options.socket).map(|(id, socket)| Pane { socket, id });
        if let Some(line) = line::compose(&store, name.as_ref(), pane.as_ref(), options.usage, Timestamp::now()) {
            say!("{line}");
        }
        return Ok(());
    }
    if options.watch {
        return if io::stdout().is_terminal() && !options.json {
            repaint(&store, name.as_ref())
        } else {
            stream(&store, name.as_ref(), options.json)
        };
    }
    let report = Report::gather(&store, name.as_ref());
    if options.json {
        for problem in &report.problems {
            warn!("{problem}");
        }
        return output::json(&report);
    }
    say!("{}", render(&store, &report, name.as_ref()));
    Ok(())
}

/// Unlike other commands, this one also knows an agent that nothing watches.
fn listed_name(store: &Store, typed: &str) -> Result<Name> {
    let name = sessions::full_name(store, typed)?;
    let is_listed = |listed: &Name| status::names(store).contains(listed);
    name.parse().ok().filter(is_listed).map_or_else(|| Ok(sessions::named(store, &name)?.name().clone()), Ok)
}

fn render(store: &Store, report: &Report, name: Option<&Name>) -> String {
    let now = Timestamp::now();
    let sessions = match (name, &report.sessions[..]) {
        (Some(name), []) => format!("There is no longer a session named {name}."),
        (Some(_), [session, ..]) => detail::render(store, session, now),
        (None, []) => "No sessions. `unpark claude` starts one.".into(),
        (None, sessions) => table::render(sessions, now),
    };
    let notes = report.notes(now);
    if notes.is_empty() { sessions } else { format!("{sessions}\n\n{}", notes.join("\n")) }
}

/// Redraws in place. It leaves no terminal mode set between frames, so Ctrl+C has nothing to undo.
fn repaint(store: &Store, name: Option<&Name>) -> ! {
    const HOME_AND_NO_WRAP: &str = "\x1b[H\x1b[?7l";
    const CLEAR_LINE: &str = "\x1b[K";
    const WRAP_AND_CLEAR_BELOW: &str = "\x1b[?7h\x1b[J";
    let room = || usize::from(Size::current().unwrap_or_default().rows).saturating_sub(1).max(1);
    // What the window shows goes into its scrollback.
    output::raw(&"\n".repeat(room()));
    let mut subscription = Subscription::new(store);
    loop {
        let report = Report::gather(store, name);
        let (text, room) = (render(store, &report, name), room());
        let mut lines: Vec<String> = text.lines().map(printable).collect();
        if lines.len() > room {
            let hidden = lines.split_off(room - 1).len();
            lines.push(format!("and {hidden} more lines"));
        }
        // With no wrapping, a row's last character lands in the last column.
        let columns = usize::from(Size::current().unwrap_or_default().columns);
        let end = |line: &str| if line.chars().count() > columns { "…" } else { "" };
        let frame: String = lines.iter().map(|line| format!("{CLEAR_LINE}{line}{}\n", end(line))).collect();
        output::raw(&format!("{HOME_AND_NO_WRAP}{frame}{WRAP_AND_CLEAR_BELOW}"));
        subscription.wait(&report.sessions, Some(COUNTDOWN));
    }
}

/// Prints a report whenever it differs from the last.
fn stream(store: &Store, name: Option<&Name>, json: bool) -> Result<()> {
    let (mut last, mut subscription) = (None, Subscription::new(store));
    loop {
        let report = Report::gather(store, name);
        match last.as_ref() == Some(&report) {
            true => {}
            false if json => output::raw(&(serde_json::to_string(&report)? + "\n")),
            false => output::raw(&(output::printable_lines(&render(store, &report, name)) + "\n\n")),
        }
        // A pause ends with no change to any file.
        let pause_ends = report.paused_until.map(|until| until.duration_since(Timestamp::now()).unsigned_abs());
        subscription.wait(&last.insert(report).sessions, pause_ends.map(|wait| wait.min(LONGEST_SLEEP)));
    }
}
