//! Totals, with those who resume side by side.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::SignedDuration;
use serde::Serialize;
use unpark_policy::counted;
use unpark_watcher::when;

use crate::hold::HoldRow;
use crate::row::{Outcome, Resumer, Row};

#[derive(Debug, Serialize)]
pub struct Summary {
    pub transcripts: usize,
    pub sessions: usize,
    pub stops: usize,
    pub kinds: BTreeMap<String, usize>,
    pub outcomes: BTreeMap<Outcome, usize>,
    pub unpark: Tally,
    pub agent: Tally,
    pub human: Tally,
    pub lost_seconds: i64,
    pub would_have_saved_seconds: i64,
    pub holds: usize,
    pub held_seconds: i64,
}

#[derive(Debug, Serialize)]
pub struct Tally {
    pub resumes: usize,
    pub stopped_again: usize,
    pub lost_seconds: i64,
    pub median_lost_seconds: Option<i64>,
}

impl Summary {
    pub(crate) fn new(rows: &[Row], holds: &[HoldRow], transcripts: usize) -> Self {
        let (mut kinds, mut outcomes) = (BTreeMap::new(), BTreeMap::new());
        // One prompt may end the stops of a main thread and several subagents. The time was lost once.
        let mut resumes = HashMap::new();
        for row in rows {
            *kinds.entry(row.kind.to_string()).or_default() += 1;
            *outcomes.entry(row.outcome).or_default() += 1;
            if let Some(at) = row.resumed_at {
                let kept = resumes.entry((row.session(), at)).or_insert(row);
                *kept = std::cmp::max_by_key(*kept, row, |row| (!row.subagent, row.lost_seconds));
            }
        }
        let tally =
            |by| Tally::new(&resumes.values().copied().filter(|row| row.resumed_by == Some(by)).collect::<Vec<_>>());
        Self {
            transcripts,
            sessions: rows.iter().map(Row::session).collect::<HashSet<_>>().len(),
            stops: rows.len(),
            kinds,
            outcomes,
            unpark: tally(Resumer::Unpark),
            agent: tally(Resumer::Agent),
            human: tally(Resumer::Human),
            lost_seconds: resumes.values().filter_map(|row| row.lost_seconds).sum(),
            would_have_saved_seconds: resumes.values().filter_map(|row| row.would_have_saved_seconds).sum(),
            holds: holds.len(),
            held_seconds: holds.iter().map(|hold| hold.held_seconds).sum(),
        }
    }

    pub fn by(&self, resumer: Resumer) -> &Tally {
        match resumer {
            Resumer::Unpark => &self.unpark,
            Resumer::Agent => &self.agent,
            Resumer::Human => &self.human,
        }
    }

    /// "3 stops in 2 sessions: 2 resumed, 1 waiting."
    pub fn headline(&self) -> String {
        if self.stops == 0 {
            return format!("No stops in {}.", counted(self.transcripts, "transcript"));
        }
        let outcomes: Vec<_> =
            self.outcomes.iter().map(|(outcome, count)| format!("{count} {}", outcome.words())).collect();
        format!("{} in {}: {}.", counted(self.stops, "stop"), counted(self.sessions, "session"), outcomes.join(", "))
    }

    /// `None` where nothing was held.
    pub fn held(&self) -> Option<String> {
        let (holds, total) = (counted(self.holds, "hold"), length(self.held_seconds));
        (self.holds > 0).then(|| format!("{holds} kept work back for {total}."))
    }

    pub fn cost(&self) -> String {
        let lost = format!("{} passed when work could have gone on.", length(self.lost_seconds));
        match self.would_have_saved_seconds {
            0 => lost,
            saved => format!("{lost} unpark would have saved {} of that.", length(saved)),
        }
    }
}

impl Tally {
    fn new(rows: &[&Row]) -> Self {
        let mut losses: Vec<_> = rows.iter().filter_map(|row| row.lost_seconds).collect();
        losses.sort_unstable();
        let middle = losses.len().checked_sub(1).map(|last| (losses[last / 2], losses[last.div_ceil(2)]));
        Self {
            resumes: rows.len(),
            stopped_again: rows.iter().filter(|row| row.outcome == Outcome::StoppedAgain).count(),
            lost_seconds: losses.iter().sum(),
            median_lost_seconds: middle.map(|(low, high)| low.midpoint(high)),
        }
    }
}

pub fn length(seconds: i64) -> String {
    when::length(SignedDuration::from_secs(seconds))
}
