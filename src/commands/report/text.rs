//! The report as a person reads it. What needs them, and each session's figures, are always whole. What was done takes
//! the room that is left on the screen.

use jiff::Timestamp;
use unpark_audit::length;
use unpark_policy::{TaskState, WindowKind, counted};
use unpark_report::{Need, NeedKind, Report, SessionReport, title};
use unpark_terminal::{Size, printable};
use unpark_watcher::{when, zone};

use crate::figures;
use crate::output::{self, wrap};

const HEADER: [&str; 9] = ["SESSION", "DONE", "FAILED", "COMMITS", "LINES", "QUOTA", "WORKED", "PARKED", "STOPS"];
/// The command that was typed, and the next prompt.
const SHELL_ROWS: usize = 2;

pub fn render(report: &Report, screen: Size) -> String {
    let (width, now) = (usize::from(screen.columns).clamp(40, 120), report.until);
    let since = zone::local().to_datetime(report.since).strftime("%a %b %-d %H:%M");
    let mut lines = wrap("", &format!("Since {}. {}", since, report.headline()), width);
    if report.sessions.is_empty() {
        return lines.join("\n");
    }
    lines.push(String::new());
    let needs = Vec::from_iter(report.sessions.iter().flat_map(|session| needs(session, width, now)));
    lines.extend(needs.iter().cloned().chain(needs.first().map(|_| String::new())));
    lines.extend(output::table(&HEADER, report.sessions.iter().map(cells)).lines().map(str::to_owned));
    for session in &report.sessions {
        let left = (session.tasks_left > 0).then(|| format!("{} left", counted(session.tasks_left, "task")));
        let remarks = Vec::from_iter(left.into_iter().chain(session.remarks())).join("; ");
        lines.extend(
            (!remarks.is_empty()).then(|| wrap(&format!("{}: ", session.name), &remarks, width)).into_iter().flatten(),
        );
    }
    let room = usize::from(screen.rows).saturating_sub(lines.len() + SHELL_ROWS + 1);
    let mut done = done(report, width);
    if done.len() > room && room > 0 {
        let hidden = done.split_off(room - 1).len();
        done.push(format!("{hidden} tasks and commits are not shown; `unpark report --html FILE` has them."));
    }
    if !done.is_empty() && room > 0 {
        lines.extend([String::new()].into_iter().chain(done));
    }
    lines.join("\n")
}

fn needs(session: &SessionReport, width: usize, now: Timestamp) -> Vec<String> {
    let clock = |need: &Need| need.at.map_or("now".into(), |at| when::clock(at, now));
    let (declined, others): (Vec<_>, Vec<_>) =
        session.needs_you.iter().partition(|need| need.kind == NeedKind::Declined);
    let mut lines = Vec::new();
    // A command is never wrapped, so that it can be copied.
    lines.extend(
        session.commands().into_iter().map(|command| format!("{} needs you: {}", session.name, printable(command))),
    );
    for need in others {
        let first = format!("  {}  ", clock(need));
        lines.extend(wrap(&first, &need.what, width));
        let last_words = need.output.as_deref().and_then(|output| output.lines().last());
        lines.extend(
            last_words.map(|words| format!("{:1$}> {2}", "", first.len(), title(words, width - first.len() - 2))),
        );
    }
    for same in declined.chunk_by(|one, other| one.what == other.what) {
        let last = same.last().filter(|_| same.len() > 1);
        let again = last.map(|last| format!(" ({} times, up to {})", same.len(), clock(last))).unwrap_or_default();
        lines.extend(wrap(&format!("  {}  ", clock(same[0])), &format!("{}{again}", same[0].what), width));
    }
    lines
}

fn cells(session: &SessionReport) -> Vec<String> {
    let or_dash = |text: Option<String>| text.filter(|text| !text.is_empty()).unwrap_or("-".into());
    let windows = session.quota_used.iter().filter(|used| used.kind != WindowKind::SpendLimit);
    let quota = Vec::from_iter(windows.map(|used| format!("{} {}%", figures::short_name(&used.kind), used.percent)));
    vec![
        session.name.to_string(),
        session.tasks_done.to_string(),
        session.tasks_failed.to_string(),
        or_dash(session.changes.as_ref().map(|changes| changes.commits.len().to_string())),
        or_dash(session.changes.as_ref().filter(|it| !it.commits.is_empty()).map(|changes| changes.lines.to_string())),
        or_dash(Some(quota.join(" "))),
        length(session.worked_seconds),
        length(session.parked_seconds),
        session.stops.to_string(),
    ]
}

/// Tasks come before commits, which are the first to be left out.
fn done(report: &Report, width: usize) -> Vec<String> {
    let tasks = report.sessions.iter().flat_map(|session| {
        let done = session.tasks.iter().filter(|task| task.state == TaskState::Done);
        done.map(move |task| {
            let how = if task.until.is_some() { "passed its check" } else { "was answered" };
            (
                session,
                task.title
                    .as_ref()
                    .map_or(format!("task {} is done", task.id), |text| format!("task {} {how}: {text}", task.id)),
            )
        })
    });
    let commits = report.sessions.iter().flat_map(|session| {
        let commits = session.changes.iter().flat_map(|changes| &changes.commits);
        commits.map(move |commit| (session, format!("commit {} {}", commit.id, commit.subject)))
    });
    tasks.chain(commits).map(|(session, what)| title(&format!("{}: {what}", session.name), width)).collect()
}
