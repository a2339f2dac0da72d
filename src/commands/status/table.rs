//! The status as a person reads it.

use jiff::Timestamp;
use unpark_policy::{Priority, State, counted};
use unpark_protocol::SessionStatus;
use unpark_watcher::when;

use super::report::Report;
use crate::output;

pub fn render(report: &Report, now: Timestamp) -> String {
    let home = std::env::home_dir();
    let has_priorities = report.sessions.iter().any(|row| row.priority != Priority::Normal);
    let cells = report.sessions.iter().map(|row| {
        let mut cells = vec![
            row.name.to_string(),
            row.agent.clone().unwrap_or("-".into()),
            row.state.to_string(),
            window(row).into(),
            output::folder(&row.cwd, home.as_deref()),
            row.delivery.map_or("-".into(), |way| way.to_string()),
        ];
        cells.extend(has_priorities.then(|| row.priority.to_string()));
        cells.push(Vec::from_iter([outlook(row, now), tasks(row)].into_iter().filter(|it| !it.is_empty())).join("; "));
        cells
    });
    let mut header = vec!["NAME", "AGENT", "STATE", "WINDOW", "FOLDER", "DELIVERY"];
    header.extend(has_priorities.then_some("PRIORITY"));
    header.push("NEXT");
    let table = match report.sessions[..] {
        [] => "No sessions. `unpark claude` starts one.".into(),
        _ => output::table(&header, cells),
    };
    let pause = report.paused.then(|| match report.paused_until {
        Some(until) => format!("Resumes are paused until {}; `unpark pause --off` ends that.", when::clock(until, now)),
        None => "Resumes are paused until `unpark pause --off`.".into(),
    });
    let off = (!report.enabled).then(|| "Nothing is resumed, because the settings say `enabled = false`.".into());
    let notes: Vec<String> = pause.into_iter().chain(off).chain(report.problems.iter().cloned()).collect();
    if notes.is_empty() { table } else { format!("{table}\n\n{}", notes.join("\n")) }
}

fn window(row: &SessionStatus) -> &'static str {
    match row.pid {
        None => "-",
        _ if row.background && !row.attached => "background",
        _ if !row.supervised => "its own",
        _ if row.attached => "attached",
        _ => "detached",
    }
}

fn tasks(row: &SessionStatus) -> String {
    match (row.task, row.tasks_waiting) {
        (None, 0) => String::new(),
        (None, waiting) => format!("{} waiting", counted(waiting, "task")),
        (Some(id), 0) => format!("at task {id}"),
        (Some(id), waiting) => format!("at task {id}, and {waiting} waiting"),
    }
}

/// What happens next, and why.
fn outlook(row: &SessionStatus, now: Timestamp) -> String {
    if row.hold.is_some() {
        return hold(row, now);
    }
    let next = (row.state == State::Parked).then(|| match row.resumes_at {
        Some(at) if at > now => {
            format!("resumes at {}, in {}", when::clock(at, now), when::length(at.duration_since(now)))
        }
        Some(_) => "due now".into(),
        None if row.pid.is_none() && row.attempt.is_none() => "not running".into(),
        None => "on hold".into(),
    });
    let attempt =
        row.attempt.filter(|&attempt| attempt > 1 && next.is_some()).map(|number| format!("attempt {number}"));
    [next, attempt, row.reason.clone()].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// Its reason says that it is held, so only the end is added.
fn hold(row: &SessionStatus, now: Timestamp) -> String {
    let reason = row.reason.as_deref().unwrap_or_default();
    let Some(at) = row.resumes_at.filter(|&at| at > now) else { return reason.into() };
    let (end, left) = (when::clock(at, now), when::length(at.duration_since(now)));
    format!("held until {end}, {left} from now: {}", reason.trim_start_matches("held: "))
}
