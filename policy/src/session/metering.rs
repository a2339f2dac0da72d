//! What a session tells its account: its requests, its readings, and whether it has work to do.

use jiff::{SignedDuration, Timestamp};

use super::{News, Session};
use crate::bridge::StepEnd;
use crate::effect::Effect;
use crate::history::HistoryEvent;
use crate::name::Name;
use crate::notice::Notice;
use crate::place::Place;
use crate::quota::priority::{Demand, Priority};
use crate::quota::usage::Usage;
use crate::quota::window::{Reading, Window};
use crate::state::State;
use crate::time::{after, within};

/// Sessions that wait for one reset are due no further apart: a reset that is read from words is a minute later.
const SAME_RESET: SignedDuration = SignedDuration::from_secs(75);

impl Session {
    pub(super) fn windows_reported(&mut self, windows: Vec<Window>, now: Timestamp) {
        if windows.is_empty() {
            return;
        }
        // The end of a step brings the same figures, and says which request they came with.
        if self.quota.sent.is_empty() {
            self.quota.news.push(News::Reading(Reading { windows: windows.clone(), at: now, asked: None }));
        }
        self.view.windows = windows;
    }

    pub(super) fn step_ended(&mut self, id: u32, end: StepEnd, now: Timestamp) {
        (self.quota.stepped, self.quota.aborted) = (now, end.aborted);
        let Some(asked) = self.quota.sent.remove(&id) else { return self.waiting_step_ended(id, end, now) };
        match end {
            // The server has had it, so it stays in the account until a later answer has counted it.
            StepEnd { aborted: true, .. } => self.quota.news.push(News::Changed),
            StepEnd { answered: true, windows, .. } if !windows.is_empty() => {
                self.view.windows.clone_from(&windows);
                self.quota.news.push(News::StepEnded(id, Some(Reading { windows, at: now, asked: Some(asked) })));
            }
            StepEnd { answered, windows, .. } => {
                self.quota.had_bare_answer |= answered;
                self.quota.news.push(News::StepEnded(id, None));
                self.windows_reported(windows, now);
            }
        }
    }

    /// The session has gone over to another provider, whose windows have nothing to do with these.
    pub(super) fn forget_plan(&mut self) {
        (self.view.windows, self.quota.usage, self.quota.had_bare_answer) = Default::default();
        self.quota.news = vec![News::Changed];
    }

    /// As for an API key.
    pub(super) fn has_no_plan(&self) -> bool {
        self.quota.had_bare_answer && self.view.windows.is_empty()
    }

    /// No other session changes `usage` until it has been handed back.
    pub(super) fn usage_opened(&mut self, usage: Option<Usage>, gone: &[Name], place: Option<&Place>, now: Timestamp) {
        let (name, stored) = (self.name(), usage.clone());
        let mut usage = usage.unwrap_or_else(|| self.quota.usage.clone());
        usage.forget_the_future(now);
        let before = usage.clone();
        for news in std::mem::take(&mut self.quota.news) {
            let billed = match news {
                News::Reading(reading) => usage.read(&reading),
                News::StepEnded(id, reading) => usage.end_step(&name, id, reading.as_ref()),
                News::Changed => None,
            };
            // A transcript that is read again tells of windows that are long over.
            let billed = billed.filter(|window| window.resets_at.is_none_or(|reset| reset > now));
            self.out
                .effects
                .extend(billed.as_ref().map(|window| Effect::History(HistoryEvent::Billed(window.kind.clone()))));
            self.notices.extend(billed.map(|window| Notice::Billing { window: window.kind, until: window.resets_at }));
        }
        let rises = usage.rises_since(&before);
        if !rises.is_empty() && usage.as_of().is_some_and(|at| at >= self.saved.started) {
            self.out.push(Effect::History(HistoryEvent::Used(rises)));
        }
        let is_lost = |session: &Name, id| *session == name && !self.quota.sent.contains_key(&id);
        usage.abandon_steps(|session, id| gone.contains(session) || is_lost(session, id), now);
        gone.iter().for_each(|session| usage.set_demand(session, None));
        usage.set_demand(&name, self.quota.demand);
        self.quota.usage = usage;
        let was_held = self.saved.hold.is_some();
        self.govern(place, now);
        // A hold may have to outlive a power cut, and so must the figures that it rests on.
        let durable = self.saved.hold.is_some();
        let changed = (durable && !was_held || stored.as_ref() != Some(&self.quota.usage))
            .then(|| self.quota.usage.clone().into());
        self.out.push(Effect::CloseUsage { changed, durable });
    }

    pub(super) fn update_demand(&mut self, now: Timestamp) {
        let stalled_after = self.rules.settings.stalled_after.0;
        let is_at_work = matches!(self.saved.state, State::Working | State::Resuming);
        self.quota.at_work_since = is_at_work.then(|| self.quota.at_work_since.unwrap_or(now));
        let alive = self.last_sign_of_life().max(self.quota.at_work_since.unwrap_or_default());
        let priority = self.saved.priority;
        let span = match (self.saved.state, self.saved.resumes_at, &self.saved.hold) {
            _ if self.hold_point().is_none() || priority == Priority::Low => None,
            _ if is_at_work => Some((Timestamp::UNIX_EPOCH, alive)),
            (State::Parked, ..) if self.saved.park().is_some_and(|park| park.delay.is_some()) => None,
            (State::Parked, Some(at), _) => Some((after(at, -SAME_RESET), at)),
            // It waits its turn, and so keeps its place before those below it.
            (State::Parked, None, Some(hold)) => Some((hold.since, now)),
            _ => None,
        };
        let demand = span.map(|(from, last)| Demand { priority, from, until: after(last, stalled_after) });
        // Each sign of life would otherwise cost a write.
        let no_news = (stalled_after / 10).max(SignedDuration::from_secs(1));
        let is_known = self.quota.demand.zip(demand).map_or(self.quota.demand == demand, |(old, new)| {
            (old.priority, old.from) == (new.priority, new.from) && within(old.until, no_news, new.until)
        });
        if !is_known {
            self.quota.demand = demand;
            self.quota.news.push(News::Changed);
        }
    }
}
