//! A session's status in words, for the table, the view of one session and the overview.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{State, counted};
use unpark_protocol::SessionStatus;
use unpark_watcher::when;

/// The length of a commit's id, which stands in for a branch where there is none.
const COMMIT: usize = 40;
/// A dialog at the start, as on whether to trust the folder, is reported by nothing.
const STARTS_IN: SignedDuration = SignedDuration::from_secs(30);

pub fn since(row: &SessionStatus, now: Timestamp) -> String {
    row.since.map_or("-".into(), |at| when::clock(at, now))
}

pub fn branch(row: &SessionStatus) -> Option<&str> {
    let is_commit = |name: &str| name.len() >= COMMIT && name.bytes().all(|digit| digit.is_ascii_hexdigit());
    row.branch.as_deref().map(|name| if is_commit(name) { &name[..8] } else { name })
}

pub fn window(row: &SessionStatus) -> &'static str {
    match row.pid {
        None => "-",
        _ if row.background && !row.attached => "background",
        _ if !row.supervised => "its own",
        _ if row.attached => "attached",
        _ => "detached",
    }
}

pub fn tasks(row: &SessionStatus) -> String {
    let failed = row.failed_task.map(|id| format!("task {id} failed"));
    Vec::from_iter(failed.into_iter().chain(Some(open_tasks(row)).filter(|open| !open.is_empty()))).join("; ")
}

fn open_tasks(row: &SessionStatus) -> String {
    match (row.task, row.tasks_waiting) {
        (None, 0) => String::new(),
        // Its reason has their number.
        _ if row.state == State::Exited => String::new(),
        (None, waiting) => format!("{} waiting", counted(waiting, "task")),
        (Some(id), 0) => format!("at task {id}"),
        (Some(id), waiting) => format!("at task {id}, and {waiting} waiting"),
    }
}

/// What happens next, and why.
pub fn outlook(row: &SessionStatus, now: Timestamp) -> String {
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
    [last_turn(row, now), next, attempt, row.reason.clone()].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// What tells an agent that has done its work from one that has had none.
fn last_turn(row: &SessionStatus, now: Timestamp) -> Option<String> {
    match (row.state, row.answered_at) {
        (State::Idle | State::Exited, Some(at)) => Some(format!("finished at {}", when::clock(at, now))),
        (State::Idle, None) if row.last_turn.is_some() => {
            row.last_turn.filter(|end| !end.superseded).map(|_| "was interrupted".into())
        }
        (State::Idle, None) if row.agent.is_some() && row.since.is_some() && row.reason.is_none() => {
            Some("no answer yet".into())
        }
        (State::Starting, _)
            if row.agent.is_some() && row.since.is_some_and(|at| now.duration_since(at) > STARTS_IN) =>
        {
            Some("no conversation yet; attach, to see whether it asks something".into())
        }
        _ => None,
    }
}

/// Its reason says that it is held, so only the end is added.
fn hold(row: &SessionStatus, now: Timestamp) -> String {
    let reason = row.reason.as_deref().unwrap_or_default();
    let Some(at) = row.resumes_at.filter(|&at| at > now) else { return reason.into() };
    let (end, left) = (when::clock(at, now), when::length(at.duration_since(now)));
    format!("held until {end}, {left} from now: {}", reason.trim_start_matches("held: "))
}
