//! One file for each task, with its text. The session's record says which are open, and in what order.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use thiserror::Error;
use unpark_policy::{KEEP_TASKS, Name, OutsideText, Tally, Task, TaskEnd, TaskId, TaskState, after, within};
use unpark_protocol::TaskStatus;

use crate::folder::{Store, remove};
use crate::record::Record;

/// A new task's file is written before its session's record.
const BEING_ADDED: SignedDuration = SignedDuration::from_secs(10);
/// A file's time is coarser than the clock's.
const FILE_CLOCK: SignedDuration = SignedDuration::from_secs(2);
const NO_RECORD: &str = "no session's record has it, so unpark cannot tell whether it ran";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskFile {
    pub id: TaskId,
    pub session: Name,
    pub added: Timestamp,
    #[serde(flatten)]
    pub task: Task,
    pub end: Option<TaskEnd>,
    /// What its check last printed, if that has failed it.
    pub output: Option<String>,
}

#[derive(Debug, Error)]
#[error("cannot read {0}: {1}")]
pub struct UnreadableTask(PathBuf, io::Error);

impl TaskFile {
    /// `None` while it is being added.
    fn status(self, records: &[Record], now: Timestamp) -> Option<TaskStatus> {
        let queued = records.iter().find_map(|record| Some((record, record.session.queue.state_of(self.id)?)));
        let (state, rounds, reason) = match (&self.end, queued) {
            (Some(end), _) => (end.state, end.rounds, end.reason.clone().map(String::from)),
            (None, Some((_, (state, rounds)))) => (state, rounds, None),
            (None, None) if within(self.added, BEING_ADDED, now) => return None,
            (None, None) => (TaskState::Failed, 0, Some(NO_RECORD.into())),
        };
        Some(TaskStatus {
            id: self.id,
            session: queued.map_or(self.session, |(record, _)| record.name().clone()),
            text: self.task.text,
            max_rounds: self.task.until.as_ref().map_or(1, |check| check.rounds),
            until: self.task.until.map(|check| check.command),
            rounds,
            state,
            added_at: self.added,
            began_at: self.end.as_ref().map_or_else(|| queued?.0.session.queue.began(self.id), |end| end.began),
            ended_at: self.end.map(|end| end.at),
            reason,
            output: self.output,
        })
    }
}

impl Store {
    fn task_path(&self, id: TaskId) -> PathBuf {
        self.root.join(format!("tasks/{id}.json"))
    }

    /// Oldest first, each with when its file last changed.
    fn task_ids(&self) -> Vec<(TaskId, Timestamp)> {
        let files = fs::read_dir(self.root.join("tasks")).into_iter().flatten().flatten();
        let id_of = |file: fs::DirEntry| {
            let id = file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()?;
            Some((id, file.metadata().ok()?.modified().ok()?.try_into().ok()?))
        };
        let mut ids: Vec<_> = files.filter_map(id_of).collect();
        ids.sort_unstable();
        ids
    }

    pub fn add_task(&self, session: &Name, task: Task) -> io::Result<TaskId> {
        let _lock = self.exclusively("tasks")?;
        let id = TaskId(self.task_ids().last().map_or(1, |(last, _)| last.0.saturating_add(1)));
        let file = TaskFile { id, session: session.clone(), added: Timestamp::now(), task, end: None, output: None };
        self.save_task(&file).map(|()| id)
    }

    fn save_task(&self, file: &TaskFile) -> io::Result<()> {
        self.write(&self.task_path(file.id), &serde_json::to_vec(file)?, true)
    }

    pub fn task(&self, id: TaskId) -> io::Result<TaskFile> {
        read(&self.task_path(id))
    }

    pub fn task_status(&self, id: TaskId) -> Option<TaskStatus> {
        self.task(id).ok()?.status(&self.records().0, Timestamp::now())
    }

    pub fn end_task(&self, session: &Name, end: TaskEnd, output: Option<OutsideText>) -> io::Result<()> {
        let (session, output) = (session.clone(), output.map(|output| output.0).filter(|output| !output.is_empty()));
        let file = self.task(end.id)?;
        self.save_task(&TaskFile { session, end: Some(end), output, ..file })
    }

    /// One that is open belongs to the record that has it, whatever its file says.
    pub fn rename_tasks(&self, from: &Name, to: &Record) -> io::Result<()> {
        let files = self.task_ids().into_iter().filter_map(|(id, _)| self.task(id).ok());
        let mut ended =
            files.filter(|file| file.session == *from && file.end.is_some() && Some(file.added) >= to.created);
        ended.try_for_each(|file| self.save_task(&TaskFile { session: to.name().clone(), ..file }))
    }

    /// Those that are open, and those that have ended since then. They are read one by one, since each may be large.
    pub fn tasks<'a>(
        &'a self,
        records: &'a [Record],
        since: Timestamp,
    ) -> impl Iterator<Item = Result<TaskStatus, UnreadableTask>> + 'a {
        let now = Timestamp::now();
        let since = since.max(after(now, -KEEP_TASKS));
        let ids = self.task_ids().into_iter();
        let recent = ids.filter(move |&(id, changed)| after(changed, FILE_CLOCK) >= since || is_queued(records, id));
        recent.filter_map(move |(id, _)| match self.task(id) {
            Ok(file) => file.status(records, now).filter(|task| task.ended_at.is_none_or(|at| at >= since)).map(Ok),
            Err(error) => {
                (error.kind() != io::ErrorKind::NotFound).then(|| Err(UnreadableTask(self.task_path(id), error)))
            }
        })
    }

    /// Removes those that have aged out. It is tried again later, so a failure is no error.
    pub fn sweep_tasks(&self) {
        let (oldest, mut old) = (after(Timestamp::now(), -KEEP_TASKS), self.task_ids());
        old.retain(|&(_, changed)| changed < oldest);
        let (records, problems) = if old.is_empty() { Default::default() } else { self.records() };
        // A record that cannot be read may have them.
        for (id, _) in old.into_iter().filter(|&(id, _)| problems.is_empty() && !is_queued(&records, id)) {
            let _ = remove(&self.task_path(id));
        }
    }

    /// The tasks that no summary has counted, or none while a session has work ahead of it. One process gets them.
    pub fn claim_summary(&self) -> io::Result<Tally> {
        let (_lock, mark) = (self.exclusively("tasks")?, self.root.join("last-summary.json"));
        let records = self.records().0;
        if records.iter().any(|record| record.session.has_tasks_ahead()) {
            return Ok(Tally::default());
        }
        let now = Timestamp::now();
        let since = read(&mark).ok().filter(|&mark| mark <= now).unwrap_or_default();
        let ended = self.tasks(&records, since).flatten().filter(|task| task.ended_at.is_some_and(|at| at < now));
        let states: Vec<_> = ended.map(|task| task.state).collect();
        let count = |wanted| states.iter().filter(|&&state| state == wanted).count();
        self.write(&mark, &serde_json::to_vec(&now)?, false)?;
        let left = records.iter().map(|record| record.session.queue.ids().len()).sum();
        Ok(Tally { done: count(TaskState::Done), failed: count(TaskState::Failed), left })
    }
}

fn is_queued(records: &[Record], id: TaskId) -> bool {
    records.iter().any(|record| record.session.queue.state_of(id).is_some())
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
