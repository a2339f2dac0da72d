//! What there is to show. It is read from files, when they change, so a session that hangs holds nothing up.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use unpark_actuator::settings;
use unpark_actuator::status::Subscription;
use unpark_policy::{Rules, State, TaskId, Usage};
use unpark_protocol::SessionStatus;
use unpark_report::{present_need, title};
use unpark_store::{Account, JournalEntry, Record, Store};

use crate::commands::status::report::Report;
use crate::commands::usage::report::{self as usage, Recorded};
use crate::journal::Reader;

const LOG_LINES: usize = 50;
const TASK_WIDTH: usize = 300;
/// The agents' own files take long to search, and add only what was used without unpark.
const RECORDED_LASTS: Duration = Duration::from_secs(60);

pub struct Scene {
    /// Those that need the user come first, and those that have ended last.
    pub rows: Vec<Row>,
    pub accounts: Vec<(Account, Usage)>,
    pub rules: Rules,
    pub report: Report,
}

pub struct Row {
    pub status: SessionStatus,
    /// Why it needs the user.
    pub need: Option<String>,
    /// The one that it is at, or else the next.
    pub task: Option<(TaskId, String)>,
    pub log: Vec<JournalEntry>,
}

impl Scene {
    /// How soon the clock alone changes what is drawn. A countdown has seconds only in its last hour.
    pub fn outdated_in(&self, now: Timestamp) -> Option<Duration> {
        let mut waits = self.rows.iter().filter_map(|row| Some(row.status.resumes_at?.duration_since(now)));
        let has_seconds = waits.any(|wait| wait.is_positive() && wait < SignedDuration::from_mins(61));
        let is_empty = self.rows.is_empty() && self.accounts.is_empty() && !self.report.paused;
        (!is_empty).then(|| Duration::from_secs(if has_seconds { 1 } else { 60 }))
    }
}

pub struct Source {
    store: Store,
    subscription: Subscription,
    last: Vec<SessionStatus>,
    journal: Reader,
    logs: BTreeMap<String, VecDeque<JournalEntry>>,
    /// A task's text may be large, and never changes.
    titles: BTreeMap<TaskId, String>,
    recorded: (Recorded, Instant),
}

impl Source {
    pub fn new(store: &Store) -> Self {
        Self {
            store: store.clone(),
            subscription: Subscription::new(store).with([store.usage_dir(), store.journal_file()]),
            last: Vec::new(),
            journal: Reader::new(store),
            logs: BTreeMap::new(),
            titles: BTreeMap::new(),
            recorded: (usage::recorded(store), Instant::now()),
        }
    }

    /// Waits for a change.
    pub fn next(&mut self) -> Scene {
        self.subscription.wait(&self.last, None);
        self.read()
    }

    pub fn read(&mut self) -> Scene {
        let ((records, damaged), loaded) = (self.store.records(), settings::load(&self.store));
        let mut report = Report::new(&self.store, &records, &damaged, &loaded);
        let rules = settings::rules(&self.store, loaded.settings);
        match self.journal.read() {
            Ok(new) => new.entries.into_iter().for_each(|entry| self.note(entry)),
            Err(error) => report.problems.push(format!("{error:#}")),
        }
        if self.recorded.1.elapsed() > RECORDED_LASTS {
            self.recorded = (usage::recorded(&self.store), Instant::now());
        }
        let record = |status: &SessionStatus| records.iter().find(|record| *record.name() == status.name);
        let mut rows = Vec::from_iter(report.sessions.iter().map(|status| self.row(status, record(status))));
        rows.sort_by_cached_key(|Row { status, need, .. }| {
            (need.is_none(), status.state == State::Exited, status.name.as_str().to_lowercase())
        });
        self.last.clone_from(&report.sessions);
        Scene { rows, accounts: usage::accounts_with(&self.store, &self.recorded.0), rules, report }
    }

    fn note(&mut self, entry: JournalEntry) {
        if let Some(log) = entry.renamed_from.as_ref().and_then(|old| self.logs.remove(old.as_str())) {
            self.logs.insert(entry.session.clone(), log);
        }
        let log = self.logs.entry(entry.session.clone()).or_default();
        log.push_back(entry);
        log.drain(..log.len().saturating_sub(LOG_LINES));
    }

    fn row(&mut self, status: &SessionStatus, record: Option<&Record>) -> Row {
        let task = record.and_then(|record| record.session.queue.ids().next()).map(|id| {
            let read = || self.store.task(id).map(|file| title(&file.task.text, TASK_WIDTH)).unwrap_or_default();
            (id, self.titles.entry(id).or_insert_with(read).clone())
        });
        let failure = status.failed_task.map(|id| {
            let reason = self.store.task(id).ok().and_then(|file| file.end?.reason);
            reason.into_iter().fold(format!("task {id} failed"), |failed, reason| format!("{failed}: {reason}"))
        });
        // An agent that nothing watches has no record, or one that is no longer true of it.
        let need = match record.filter(|record| record.live || status.pid.is_none()) {
            Some(record) => present_need(record).map(|(_, what)| what),
            None => status.reason.clone().filter(|_| matches!(status.state, State::Blocked | State::Parked)),
        };
        let log = self.logs.get(status.name.as_str()).into_iter().flatten().cloned().collect();
        Row { status: status.clone(), need: need.or(failure), task, log }
    }
}
