//! All that is known of one window: the latest figure, how much more may have been used since, and the pace.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::steps::Steps;
use super::window::{Window, WindowKind};
use crate::time::{after, within};

/// Two resets this close are one, which a server has worked out twice.
const SAME_RESET: SignedDuration = SignedDuration::from_mins(2);
/// Between two readings that are further apart, much may have been used elsewhere.
const IN_A_ROW: SignedDuration = SignedDuration::from_mins(10);
/// How much longer a window is taken to last, if the server still reports it after its reset.
const SERVER_IS_BEHIND: SignedDuration = SignedDuration::from_mins(1);
/// What is left of a large step after each smaller one. Half of it is forgotten after 346.
const FADING: f64 = 0.998;
/// Of the requests that overlap, this part is taken to be in the difference between two readings. It errs on the low side.
const IN_DIFFERENCE: f64 = 2.0 / 3.0;
/// A larger jump is use from elsewhere, and would hold work at a nearly empty window.
const LARGEST_STEP: f64 = 20.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Meter {
    pub kind: WindowKind,
    pub used_percent: f64,
    pub resets_at: Option<Timestamp>,
    pub as_of: Timestamp,
    /// The largest share that a request has used of late.
    largest_step: f64,
    /// The latest reading that came with an answer, by when its request went out.
    answered: Option<Mark>,
    /// The reading from which the lowest bound follows. It is an earlier one while many requests overlap.
    base: Mark,
    /// When each whole percent was first seen, as far back as the pace goes.
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    at: Timestamp,
    used: f64,
}

/// How much of a window is used, at most.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    /// With every request that has been let go.
    pub now: f64,
    /// The least that this can fall to, as their answers come.
    pub at_best: f64,
}

impl Meter {
    pub fn new(window: &Window, at: Timestamp) -> Self {
        Self {
            kind: window.kind.clone(),
            used_percent: window.used_percent,
            resets_at: window.resets_at,
            as_of: at,
            largest_step: 0.0,
            answered: None,
            base: Mark { at, used: window.used_percent },
            marks: Vec::new(),
        }
    }

    pub fn window(&self) -> Window {
        Window { kind: self.kind.clone(), used_percent: self.used_percent, resets_at: self.resets_at }
    }

    /// What is allowed for each request, in percent. One up to the floor is safe before any has been seen.
    pub fn step(&self) -> f64 {
        self.largest_step.max(if self.kind == WindowKind::FiveHour { 2.0 } else { 0.5 })
    }

    /// Its reset. Where none was reported, the latest that it can be.
    pub fn ends_by(&self) -> Timestamp {
        let hours = if self.kind == WindowKind::FiveHour { 5 } else { 7 * 24 };
        self.resets_at.unwrap_or(after(self.as_of, SignedDuration::from_hours(hours)))
    }

    pub fn has_reset(&self, now: Timestamp) -> bool {
        self.ends_by() <= now
    }

    /// Requests from before this are in its figures.
    pub fn counted_until(&self) -> Timestamp {
        self.base.at
    }

    pub fn bound(&self, steps: &Steps, now: Timestamp) -> Bound {
        if self.has_reset(now) {
            return Bound { now: self.step() * steps.uncounted(self.ends_by()), at_best: 0.0 };
        }
        let latest = self.answered.unwrap_or(self.base);
        let at_best = self.used_percent + self.step() * (steps.uncounted(latest.at) - steps.unanswered()).min(1.0);
        let most = self.most(self.base, steps).min(self.most(latest, steps));
        Bound { now: most.max(at_best + self.step() * steps.unanswered()), at_best }
    }

    fn most(&self, mark: Mark, steps: &Steps) -> f64 {
        mark.used + self.step() * steps.uncounted(mark.at)
    }

    /// Readings come late and out of order, so only one that was asked for after the last may lower the figure.
    pub fn read(&mut self, window: &Window, at: Timestamp, asked: Option<Timestamp>, steps: &Steps) {
        let is_latest = asked.is_some_and(|asked| asked >= self.as_of);
        let resets_at = match window.resets_at {
            Some(reset) if is_latest && asked >= Some(reset) && within(reset, IN_A_ROW, at) => {
                Some(after(at, SERVER_IS_BEHIND))
            }
            reset => reset,
        };
        let is_same = self
            .resets_at
            .zip(resets_at)
            .map_or(self.resets_at == resets_at, |(old, new)| within(old, SAME_RESET, new));
        if !is_same && !is_latest && resets_at < self.resets_at {
            return;
        }
        if !is_same || is_latest && window.used_percent < self.used_percent {
            *self = Self { largest_step: self.largest_step, ..Self::new(window, asked.unwrap_or(at)) };
        }
        if asked.is_some() || window.used_percent > self.used_percent {
            self.as_of = self.as_of.max(at);
        }
        self.resets_at = self.resets_at.max(resets_at);
        self.used_percent = self.used_percent.max(window.used_percent);
        if let Some(asked) = asked {
            self.count(Mark { at: asked, used: window.used_percent }, steps);
        }
        self.mark(at);
    }

    fn count(&mut self, new: Mark, steps: &Steps) {
        match self.answered {
            Some(last) if new.at < last.at => return,
            Some(last) if within(last.at, IN_A_ROW, new.at) => {
                // Of the two requests that brought these readings, one is in the difference.
                let requests = (steps.uncounted(last.at) - 1.0) * IN_DIFFERENCE;
                let step = (new.used - last.used) / requests.max(1.0);
                self.largest_step = step.min(LARGEST_STEP).max(self.largest_step * FADING);
            }
            Some(_) => {}
            None => self.base = new,
        }
        self.answered = Some(new);
        let bound = self.most(self.base, steps);
        if self.most(new, steps) <= bound || bound <= new.used + self.step() {
            self.base = new;
        }
    }

    /// For an answer that says nothing of this window.
    pub fn skip(&mut self, asked: Timestamp) {
        self.base = Mark { at: self.base.at.max(asked), used: self.used_percent };
        self.answered = Some(self.base);
    }

    fn pace_span(&self) -> SignedDuration {
        SignedDuration::from_hours(if self.kind == WindowKind::FiveHour { 1 } else { 24 })
    }

    fn mark(&mut self, at: Timestamp) {
        let span = self.pace_span();
        self.marks.retain(|mark| within(mark.at, span, at));
        if self.marks.last().is_none_or(|last| last.used.min(100.0).floor() < self.used_percent.min(100.0).floor()) {
            self.marks.push(Mark { at, used: self.used_percent });
        }
    }

    pub fn full_since(&self) -> Option<Timestamp> {
        (self.used_percent >= 100.0).then(|| self.marks.last().map_or(self.as_of, |mark| mark.at))
    }

    /// When it will be full, or has become so. `None` if the reset comes first, or nothing has been used of late.
    pub fn full_at(&self, now: Timestamp) -> Option<Timestamp> {
        if let Some(since) = self.full_since() {
            return Some(since);
        }
        let from = self.marks.iter().find(|mark| within(mark.at, self.pace_span(), now))?;
        let left = (100.0 - self.used_percent) / (self.used_percent - from.used);
        let wait = SignedDuration::try_from_secs_f64(now.duration_since(from.at).as_secs_f64() * left).ok()?;
        Some(after(now, wait)).filter(|&at| at > now && self.resets_at.is_none_or(|reset| at < reset))
    }

    pub fn forget_the_future(&mut self, now: Timestamp) {
        let marks = self.marks.iter_mut().chain(&mut self.answered).chain([&mut self.base]);
        marks.map(|mark| &mut mark.at).chain([&mut self.as_of]).for_each(|at| *at = now.min(*at));
    }
}
