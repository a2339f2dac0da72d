//! What the history holds of each session and each account, from some time on.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use jiff::Timestamp;
use rayon::prelude::*;
use unpark_policy::{Doing, HistoryEvent, Name, TaskEnd, TaskId, WindowKind, WindowRise, counted};
use unpark_store::{About, Account, HistoryDay, HistoryEntry, Record, Store};

#[derive(Default)]
pub struct Past {
    pub sessions: BTreeMap<Name, SessionPast>,
    pub windows: BTreeMap<(Account, WindowKind), Vec<(Timestamp, WindowRise)>>,
    pub problems: Vec<String>,
    /// Sessions whose name a later one has taken. They are kept apart while reading, so that no rename takes them along.
    earlier: Vec<(Name, SessionPast)>,
}

#[derive(Default)]
pub struct SessionPast {
    /// The latest.
    pub about: Option<About>,
    pub stretches: Vec<(Doing, Range<Timestamp>)>,
    /// When it was at work, by the folder that it was in.
    pub turns: BTreeMap<PathBuf, Vec<Range<Timestamp>>>,
    pub stops: usize,
    pub deaths: usize,
    pub used: BTreeMap<WindowKind, u32>,
    pub declines: Vec<(Timestamp, String, Option<TaskId>)>,
    pub billed: Vec<(Timestamp, WindowKind)>,
    pub tasks: Vec<TaskEnd>,
}

impl Past {
    pub fn read(store: &Store, since: Timestamp) -> Self {
        let (mut past, files) = (Self::default(), store.history_files(since));
        let mut skipped = 0;
        // A few at a time, so that a year is never in memory at once.
        for files in files.chunks(16) {
            for (path, day) in files.par_iter().map(|path| (path, HistoryDay::read(path))).collect::<Vec<_>>() {
                match day {
                    Ok(day) => {
                        skipped += day.skipped;
                        day.entries.into_iter().for_each(|entry| past.add(entry, since));
                    }
                    Err(error) => past.problems.push(format!("cannot read {}: {error}", path.display())),
                }
            }
        }
        for (name, earlier) in std::mem::take(&mut past.earlier).into_iter().rev() {
            past.sessions.entry(name).or_default().take_in(earlier);
        }
        past.sessions.values_mut().for_each(SessionPast::sort);
        let lines = counted(skipped, "unreadable line");
        past.problems.extend((skipped > 0).then(|| format!("skipped {lines} of the history, so figures may be low")));
        past
    }

    fn add(&mut self, HistoryEntry { at, session, about, event }: HistoryEntry, since: Timestamp) {
        if let Some(about) = &about {
            let is_same = |name| self.sessions.get(name)?.about.as_ref().map(|known| known.created == about.created);
            let former = if let HistoryEvent::Renamed { from } = &event { Some(from) } else { None };
            let former = former.filter(|&name| is_same(name) == Some(true));
            if is_same(&session) == Some(false) {
                self.earlier.extend(self.sessions.remove_entry(&session));
            }
            if let Some(own) = former.and_then(|name| self.sessions.remove(name)) {
                self.sessions.entry(session.clone()).or_default().take_in(own);
            }
        }
        let past = self.sessions.entry(session).or_default();
        past.about = about.map(|about| *about).or(past.about.take());
        match event {
            _ if at < since => {}
            HistoryEvent::Renamed { .. } => {}
            HistoryEvent::Spent { doing, from, to } => past.spend(doing, from.max(since)..to),
            HistoryEvent::Stopped { .. } => past.stops += 1,
            HistoryEvent::Died => past.deaths += 1,
            HistoryEvent::Declined { tool, task } => past.declines.push((at, tool, task)),
            HistoryEvent::Billed(window) => past.billed.push((at, window)),
            HistoryEvent::Task(end) => past.tasks.push(end),
            HistoryEvent::Used(windows) => {
                for window in windows {
                    *past.used.entry(window.kind.clone()).or_default() += u32::from(window.rise);
                    if let Some(account) = past.about.as_ref().and_then(About::account) {
                        self.windows.entry((account, window.kind.clone())).or_default().push((at, window));
                    }
                }
            }
        }
    }

    /// What a session is doing now is in its record, until that is over.
    pub fn add_present(&mut self, record: &Record, since: Timestamp, now: Timestamp) {
        let past = self.sessions.entry(record.name().clone()).or_default();
        past.about = Some(About::of(record));
        let Some(stretch) = record.session.stretch else { return };
        let from = stretch.since.max(since);
        let last_record = || record.transcript()?.metadata().ok()?.modified().ok()?.try_into().ok();
        if record.live || stretch.doing != Doing::Working {
            return past.spend(stretch.doing, from..now);
        }
        let died = last_record().unwrap_or(from).max(from).min(now);
        past.spend(Doing::Working, from..died);
        if record.session.awaits_revival() {
            past.spend(Doing::Down, died..now);
        }
    }
}

impl SessionPast {
    fn take_in(&mut self, other: Self) {
        let Self { about, stretches, turns, stops, deaths, used, declines, billed, tasks } = other;
        self.stretches.extend(stretches);
        self.about = self.about.take().or(about);
        turns.into_iter().for_each(|(folder, turns)| self.turns.entry(folder).or_default().extend(turns));
        (self.stops, self.deaths) = (self.stops + stops, self.deaths + deaths);
        used.into_iter().for_each(|(window, rise)| *self.used.entry(window).or_default() += rise);
        self.declines.extend(declines);
        self.billed.extend(billed);
        self.tasks.extend(tasks);
    }

    fn sort(&mut self) {
        self.stretches.sort_by_key(|(_, span)| span.start);
        self.turns.values_mut().for_each(|turns| turns.sort_by_key(|span| span.start));
        self.declines.sort_by_key(|(at, ..)| *at);
        self.billed.sort_by_key(|(at, _)| *at);
        self.tasks.sort_by_key(|end| end.at);
    }

    fn spend(&mut self, doing: Doing, span: Range<Timestamp>) {
        if span.is_empty() {
            return;
        }
        if let Some(about) = self.about.as_ref().filter(|_| doing == Doing::Working) {
            match self.turns.get_mut(&about.cwd) {
                Some(turns) => turns.push(span.clone()),
                None => _ = self.turns.insert(about.cwd.clone(), vec![span.clone()]),
            }
        }
        match self.stretches.last_mut() {
            // A crash between the history and the record may have left the same time in both.
            Some((last, before)) if *last == doing && (before.start..=before.end).contains(&span.start) => {
                before.end = before.end.max(span.end);
            }
            _ => self.stretches.push((doing, span)),
        }
    }

    pub fn seconds(&self, wanted: &[Doing]) -> i64 {
        let spans = self.stretches.iter().filter(|(doing, _)| wanted.contains(doing));
        spans.map(|(_, span)| span.end.duration_since(span.start).as_secs_f64()).sum::<f64>().round() as i64
    }
}
