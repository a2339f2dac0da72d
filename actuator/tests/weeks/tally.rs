//! What the weeks come to, by the server's own figures.

use jiff::Timestamp;
use unpark_policy::Rules;

use crate::plan::{Plan, TrueWindow};

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub requests: u64,
    pub billed: u64,
    pub holds: u64,
    /// Holds that a session announced although it had announced one for the same reset.
    pub announced_twice: u64,
    /// How often the whole account stood still for minutes, with work waiting and room for it.
    pub late_starts: u64,
    pub restarts_in_a_hold: u64,
    pub resumes: u64,
    /// For the short window and for the weekly one.
    pub waited_for: [Waited; 2],
    /// How far a reserve was eaten into at most, in steps of the week's largest size for each session.
    pub worst_overrun: f64,
}

/// The windows that ended with work waiting for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waited {
    pub windows: u64,
    used: f64,
    allowed: f64,
}

impl Waited {
    pub fn percent_used(self) -> f64 {
        100.0 * self.used / self.allowed
    }
}

/// How much of a window the settings allow now.
fn allowed(window: &TrueWindow, rules: &Rules, now: Timestamp) -> f64 {
    let quota = &rules.settings.quota;
    let is_kept = window.resets_at.is_some_and(|reset| now <= quota.kept_until(&window.kind, reset, &rules.zone));
    100.0 - quota.keep.of(&window.kind).filter(|_| is_kept).map_or(0.0, |share| share.0)
}

/// Whether the settings allow another tenth of each window.
pub fn has_room(plan: &Plan, rules: &Rules, now: Timestamp) -> bool {
    plan.windows.iter().all(|window| allowed(window, rules, now) - window.used >= 10.0)
}

/// Which of the windows has room for the fewest requests.
pub fn tightest(plan: &Plan, rules: &Rules, now: Timestamp) -> usize {
    let [short, weekly] = plan.windows.each_ref().map(|it| (allowed(it, rules, now) - it.used) / it.weight);
    usize::from(weekly < short)
}

impl Tally {
    /// `slack` is one step for each session.
    pub fn check_reserves(&mut self, plan: &Plan, slack: f64, rules: &Rules, now: Timestamp) {
        for window in &plan.windows {
            let overrun = (window.used - allowed(window, rules, now)) / (slack * window.weight);
            self.worst_overrun = self.worst_overrun.max(overrun);
        }
    }

    pub fn was_waited_for(&mut self, index: usize, window: &TrueWindow, rules: &Rules, now: Timestamp) {
        let allowed = allowed(window, rules, now);
        self.waited_for[index].add(Waited { windows: 1, used: window.used.min(allowed), allowed });
    }

    pub fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.billed += other.billed;
        self.holds += other.holds;
        self.announced_twice += other.announced_twice;
        self.restarts_in_a_hold += other.restarts_in_a_hold;
        self.late_starts += other.late_starts;
        self.resumes += other.resumes;
        self.waited_for.iter_mut().zip(other.waited_for).for_each(|(sum, more)| sum.add(more));
        self.worst_overrun = self.worst_overrun.max(other.worst_overrun);
    }
}

impl Waited {
    fn add(&mut self, other: Self) {
        *self = Self {
            windows: self.windows + other.windows,
            used: self.used + other.used,
            allowed: self.allowed + other.allowed,
        };
    }
}
