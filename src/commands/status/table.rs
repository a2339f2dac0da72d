//! The status as a person reads it.

use std::path::Path;

use jiff::Timestamp;
use unpark_policy::State;
use unpark_protocol::SessionStatus;
use unpark_watcher::when;

use super::report::Report;
use crate::output;

const FOLDER_WIDTH: usize = 32;

pub fn render(report: &Report, now: Timestamp) -> String {
    let home = std::env::home_dir();
    let cells = report.sessions.iter().map(|row| {
        vec![
            row.name.to_string(),
            row.agent.clone().unwrap_or("-".into()),
            row.state.to_string(),
            window(row).into(),
            folder(&row.cwd, home.as_deref()),
            row.delivery.map_or("-".into(), |way| way.to_string()),
            outlook(row, now),
        ]
    });
    let table = match report.sessions[..] {
        [] => "No sessions. `unpark claude` starts one.".into(),
        _ => output::table(&["NAME", "AGENT", "STATE", "WINDOW", "FOLDER", "DELIVERY", "NEXT"], cells),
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

/// With `~` for the home folder. A long path keeps its end, which is what tells folders apart.
fn folder(path: &Path, home: Option<&Path>) -> String {
    let in_home = home.and_then(|home| path.strip_prefix(home).ok());
    let text = in_home.map_or(path.into(), |rest| Path::new("~").join(rest));
    let text = text.components().as_path().to_string_lossy();
    match text.chars().count().saturating_sub(FOLDER_WIDTH) {
        0 => text.into_owned(),
        excess => "…".chars().chain(text.chars().skip(excess + 1)).collect(),
    }
}

/// What happens next, and why.
fn outlook(row: &SessionStatus, now: Timestamp) -> String {
    let next = (row.state == State::Parked).then(|| match row.resumes_at {
        Some(at) if at > now => {
            format!("resumes at {}, in {}", when::clock(at, now), when::length(at.duration_since(now)))
        }
        Some(_) => "due now".into(),
        None => "on hold".into(),
    });
    let attempt =
        row.attempt.filter(|&attempt| attempt > 1 && next.is_some()).map(|number| format!("attempt {number}"));
    [next, attempt, row.reason.clone()].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_short() {
        for (path, shown) in [
            ("/home/me", "~"),
            ("/home/me/api", "~/api"),
            ("/home/meg/api", "/home/meg/api"),
            ("/srv/a/very/long/path/that/ends/in/café", "…ery/long/path/that/ends/in/café"),
        ] {
            assert_eq!(folder(Path::new(path), Some(Path::new("/home/me"))), shown);
        }
    }
}
