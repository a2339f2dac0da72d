//! One session's night.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use unpark_audit::length;
use unpark_policy::{Doing, Name, State, TaskEnd, TaskState, WindowKind, counted};
use unpark_store::Record;

use crate::changes::Changes;
use crate::needs::{self, Need};
use crate::past::SessionPast;
use crate::reopen::command_for;
use crate::tasks::TaskLine;

#[derive(Debug, Serialize)]
pub struct SessionReport {
    pub name: Name,
    pub agent: Option<String>,
    pub cwd: Option<PathBuf>,
    /// As it is now.
    pub state: State,
    pub needs_you: Vec<Need>,
    pub tasks_done: usize,
    pub tasks_failed: usize,
    /// Waiting or running.
    pub tasks_left: usize,
    pub tasks: Vec<TaskLine>,
    /// `None` outside a repository, and for a session that did no work.
    pub changes: Option<Changes>,
    pub quota_used: Vec<Used>,
    pub stops: usize,
    /// How often the agent died in mid-turn, with tasks to do.
    pub deaths: usize,
    pub worked_seconds: i64,
    /// Holds are in it.
    pub parked_seconds: i64,
    pub held_seconds: i64,
    pub blocked_seconds: i64,
    pub stalled_seconds: i64,
    pub down_seconds: i64,
    #[serde(skip)]
    pub stretches: Vec<(Doing, Range<Timestamp>)>,
}

/// Over several windows of one kind, it may be more than 100.
#[derive(Debug, Serialize)]
pub struct Used {
    pub kind: WindowKind,
    pub percent: u32,
}

impl SessionReport {
    pub(crate) fn new(
        name: Name,
        past: SessionPast,
        record: Option<&Record>,
        mut tasks: Vec<TaskLine>,
        changes: Option<Changes>,
    ) -> Self {
        // A task's file is the better witness, but goes after a week, and a full disk may have kept its end out.
        let has_lost_end = |task: &TaskLine| task.state == TaskState::Failed && task.ended_at.is_none();
        tasks.retain(|task| !has_lost_end(task) || past.tasks.iter().all(|end| end.id != task.id));
        let known = BTreeSet::from_iter(tasks.iter().map(|task| (task.id, task.ended_at)));
        let has_aged = |end: &&TaskEnd| !known.contains(&(end.id, Some(end.at)));
        let aged: Vec<TaskLine> = past.tasks.iter().filter(has_aged).map(TaskLine::from).collect();
        tasks.splice(..0, aged);
        let count = |states: &[TaskState]| tasks.iter().filter(|task| states.contains(&task.state)).count();
        Self {
            agent: past.about.as_ref().and_then(|about| about.agent.clone()),
            cwd: past.about.as_ref().map(|about| about.cwd.clone()),
            state: record.map_or(State::Exited, |record| record.session.shown(record.live).0),
            needs_you: needs::of(record, &past, &tasks, &command_for(&name, record, past.about.as_ref())),
            tasks_done: count(&[TaskState::Done]),
            tasks_failed: count(&[TaskState::Failed]),
            tasks_left: count(&[TaskState::Waiting, TaskState::Running]),
            stops: past.stops,
            deaths: past.deaths,
            worked_seconds: past.seconds(&[Doing::Working]),
            parked_seconds: past.seconds(&[Doing::Parked, Doing::Held]),
            held_seconds: past.seconds(&[Doing::Held]),
            blocked_seconds: past.seconds(&[Doing::Blocked]),
            stalled_seconds: past.seconds(&[Doing::Stalled]),
            down_seconds: past.seconds(&[Doing::Down]),
            quota_used: past.used.into_iter().map(|(kind, percent)| Used { kind, percent }).collect(),
            stretches: past.stretches,
            name,
            tasks,
            changes,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stretches.is_empty() && self.tasks.is_empty() && self.needs_you.is_empty() && self.stops == 0
    }

    /// Those of its needs, each once.
    pub fn commands(&self) -> BTreeSet<&str> {
        self.needs_you.iter().map(|need| need.command.as_str()).collect()
    }

    /// What is out of the ordinary, and has no column of its own.
    pub fn remarks(&self) -> Vec<String> {
        let time = |words, seconds| (seconds > 0).then(|| format!("{words} {}", length(seconds)));
        let removed = self.tasks.iter().filter(|task| task.state == TaskState::Removed).count();
        let uncommitted = self.changes.as_ref().filter(|it| it.uncommitted_files > 0).map(|changes| {
            let lines = Some(changes.uncommitted_lines).filter(|lines| lines.added + lines.removed > 0);
            let lines = lines.map(|lines| format!(" ({lines})")).unwrap_or_default();
            format!("{} uncommitted{lines}", counted(changes.uncommitted_files, "file"))
        });
        let shared = self.changes.as_ref().filter(|it| !it.shared_with.is_empty()).map(|changes| {
            format!("commits may be by {}", Vec::from_iter(changes.shared_with.iter().map(Name::as_str)).join(" or "))
        });
        let remarks = [
            uncommitted,
            shared,
            (removed > 0).then(|| format!("{} removed", counted(removed, "task"))),
            (self.deaths > 0).then(|| format!("died in {}", counted(self.deaths, "turn"))),
            time("down for", self.down_seconds),
            time("held for", self.held_seconds),
            time("waited for you", self.blocked_seconds),
            time("stalled for", self.stalled_seconds),
        ];
        remarks.into_iter().flatten().collect()
    }
}
