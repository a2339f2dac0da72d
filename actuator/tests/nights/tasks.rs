//! Judges the queue by what the client has really been given, and by what its checks have really said.

use std::collections::{BTreeMap, BTreeSet};

use unpark_policy::{Check, Period, Reason, Task, TaskEnd, TaskState};

use crate::verdicts::Foul;

const MARK: &str = "job#";

/// One prompt for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Round {
    pub job: u64,
    pub number: u32,
}

impl Round {
    pub fn in_text(text: &str) -> Option<Self> {
        let number_after =
            |words| text.split_once(words)?.1.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
        Some(Self {
            job: number_after(MARK)?,
            number: number_after("This is round ").map_or(1, |number| number as u32),
        })
    }
}

#[derive(Debug, Default)]
pub struct Tasks {
    /// For each task that has been offered, the round from which its check passes, if it has one.
    passes_from: Vec<Option<u32>>,
    accepted: BTreeSet<u64>,
    begun: BTreeSet<Round>,
    /// The conversation has had a real answer since the latest round began.
    answered: bool,
    passed: BTreeSet<u64>,
    pub ends: BTreeMap<u64, TaskState>,
}

impl Tasks {
    pub fn offer(&mut self, passes_from: Option<u32>) -> Task {
        let until = passes_from.map(|_| Check { command: "check".into(), rounds: 5, timeout: Period::mins(30) });
        self.passes_from.push(passes_from);
        // The full stop keeps a digit that the user types after it out of the number.
        Task { text: format!("{MARK}{}.", self.passes_from.len()), until }
    }

    pub fn accept(&mut self, job: u64) {
        self.accepted.insert(job);
    }

    pub fn were_offered(&self) -> bool {
        !self.passes_from.is_empty()
    }

    pub fn open(&self) -> impl Iterator<Item = u64> {
        self.accepted.iter().copied().filter(|job| !self.ends.contains_key(job))
    }

    pub fn begin(&mut self, round: Round) -> Option<Foul> {
        let latest = self.begun.last().copied();
        self.answered = false;
        match self.begun.insert(round) {
            false => Some(Foul::TaskRanTwice),
            true if latest > Some(round) || self.open().any(|job| job < round.job) => Some(Foul::TaskOutOfOrder),
            true => None,
        }
    }

    pub fn answer(&mut self) {
        self.answered = true;
    }

    /// Whether the check of the task at hand passes now.
    pub fn check(&mut self) -> bool {
        let Some(&Round { job, number }) = self.begun.last() else { return false };
        let passes = self.passes_from[job as usize - 1].is_some_and(|from| number >= from);
        self.passed.extend(passes.then_some(job));
        passes
    }

    pub fn end(&mut self, job: u64, end: &TaskEnd) -> Option<Foul> {
        self.ends.insert(job, end.state);
        let rounds = self.begun.iter().filter(|round| round.job == job).count();
        let is_proven =
            if self.passes_from[job as usize - 1].is_some() { self.passed.contains(&job) } else { self.answered };
        match end.state {
            TaskState::Done if !is_proven || rounds == 0 => Some(Foul::TaskNotDone),
            TaskState::Failed if end.reason == Some(Reason::TaskUnreadable) => Some(Foul::TaskLost),
            _ => None,
        }
    }
}
