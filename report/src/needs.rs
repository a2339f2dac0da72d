//! What is left for the user.

use derive_more::Display;
use jiff::Timestamp;
use serde::Serialize;
use unpark_policy::{Doing, Reason, Role, State, TaskState};
use unpark_store::Record;

use crate::past::SessionPast;
use crate::tasks::{TaskLine, title};

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    pub at: Option<Timestamp>,
    pub what: String,
    /// The end of what a failed check printed.
    pub output: Option<String>,
    /// It takes the user there.
    pub command: String,
}

/// Most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
pub enum NeedKind {
    NeedsHuman,
    GaveUp,
    Blocked,
    Stalled,
    NotRunning,
    TasksWait,
    TaskFailed,
    Billed,
    Declined,
}

pub fn of(record: Option<&Record>, past: &SessionPast, tasks: &[TaskLine], command: &str) -> Vec<Need> {
    let need = |kind, at, what| Need { kind, at, what, output: None, command: command.into() };
    let present = record.and_then(|record| {
        let (kind, what) = present_need(record)?;
        let since = record.session.stretch.map(|stretch| stretch.since).or(record.session.exit.map(|exit| exit.at));
        let need = need(kind, since, what);
        Some(if kind == NeedKind::NotRunning { Need { command: "unpark reconcile".into(), ..need } } else { need })
    });
    // Whoever has interrupted a task knows of it.
    let interrupted = Some(Reason::TaskInterrupted.to_string());
    let failed =
        tasks.iter().filter(|task| task.state == TaskState::Failed && task.reason != interrupted).map(|task| {
            let text = task.title.as_ref().map(|text| format!(" ({})", title(text, 32))).unwrap_or_default();
            let what = format!("task {}{text} failed: {}", task.id, task.reason.as_deref().unwrap_or_default());
            Need { output: task.output.clone(), ..need(NeedKind::TaskFailed, task.ended_at, what) }
        });
    let billed = past.billed.iter().map(|(at, window)| {
        let need = need(NeedKind::Billed, Some(*at), format!("it went on past the {window} limit, on credits"));
        Need { command: "unpark usage".into(), ..need }
    });
    let declined = past.declines.iter().map(|(at, tool, task)| {
        let task = task.map(|id| format!(", in task {id}")).unwrap_or_default();
        need(NeedKind::Declined, Some(*at), format!("declined a request to use {tool}{task}"))
    });
    present.into_iter().chain(failed).chain(billed).chain(declined).collect()
}

/// What its state asks of the user.
pub fn present_need(record: &Record) -> Option<(NeedKind, String)> {
    let (session, (state, reason)) = (&record.session, record.session.shown(record.live));
    let kind = match state {
        _ if record.agent.is_none() => return None,
        State::NeedsHuman => NeedKind::NeedsHuman,
        State::GaveUp => NeedKind::GaveUp,
        State::Blocked => NeedKind::Blocked,
        State::Parked if !record.live && session.role != Role::Supervised => {
            return Some((NeedKind::NeedsHuman, "its process is gone, with work left".into()));
        }
        State::Parked if !record.live => NeedKind::NotRunning,
        State::Parked if session.park().is_some_and(|park| park.delay.is_some()) => NeedKind::Blocked,
        State::Working if session.stretch.is_some_and(|stretch| stretch.doing == Doing::Stalled) => NeedKind::Stalled,
        State::Idle | State::Exited if !session.queue.is_empty() => NeedKind::TasksWait,
        _ => return None,
    };
    Some((kind, reason.unwrap_or(state.to_string())))
}
