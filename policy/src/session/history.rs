//! Keeps account of what a session's time goes on.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::effect::{Effect, Timer};
use crate::history::{Doing, HistoryEvent, LONGEST_WORK, Stretch};
use crate::seen::Activity;
use crate::state::State;
use crate::time::after;

/// A timer that rings this late has slept.
const LATE: SignedDuration = SignedDuration::from_mins(1);

impl Session {
    fn doing(&self) -> Option<Doing> {
        let before = self.saved.stretch.map(|stretch| stretch.doing);
        // An agent may take seconds to start on a prompt.
        let is_at_work = self.view.activity == Activity::Busy || self.view.in_turn() || self.tasks.checking.is_some();
        match self.saved.state {
            _ if self.process.is_some() && self.agent().is_none() => None,
            _ if self.process.is_none() && !self.saved.awaits_revival() => None,
            _ if self.process.is_none() => {
                before.filter(|it| matches!(it, Doing::Parked | Doing::Held)).or(Some(Doing::Down))
            }
            _ if self.stall.is_some() => Some(Doing::Stalled),
            State::Working | State::Resuming if is_at_work => Some(Doing::Working),
            State::Parked if self.saved.hold.is_some() => Some(Doing::Held),
            // The moments between a revival and its resume are no limit's.
            State::Parked | State::Resuming if self.saved.park().is_some_and(|park| park.after_death) => {
                Some(Doing::Down)
            }
            State::Parked | State::Resuming => Some(Doing::Parked),
            State::Blocked | State::NeedsHuman | State::GaveUp => Some(Doing::Blocked),
            State::Starting | State::Working | State::Idle | State::Exited => None,
        }
    }

    /// Work is written down as far as its last sign of life, since what follows may turn out to be a stall or a sleep.
    pub(super) fn keep_history(&mut self, now: Timestamp) {
        let (doing, awake) = (self.doing(), std::mem::replace(&mut self.last_input, now));
        // An orphan keeps its stretch until it is brought back, or found to have ended.
        if self.process.is_none() && self.saved.exit.is_none() {
            return;
        }
        match self.saved.stretch {
            Some(Stretch { doing: Doing::Working, .. }) if now > after(awake, LONGEST_WORK + LATE) => {
                self.begin_stretch(None, awake, now);
                self.begin_stretch(doing, now, now);
            }
            Some(Stretch { doing: Doing::Working, .. }) if doing == Some(Doing::Stalled) => {
                self.begin_stretch(doing, self.last_sign_of_life(), now);
            }
            Some(Stretch { doing: Doing::Working, since }) if doing == Some(Doing::Working) => {
                let is_in_tool = self.view.tools_running > 0 || self.tasks.checking.is_some();
                let alive = if is_in_tool { now } else { self.last_sign_of_life() };
                if alive >= after(since, LONGEST_WORK) {
                    self.begin_stretch(doing, alive, now);
                }
            }
            before if before.map(|stretch| stretch.doing) != doing => self.begin_stretch(doing, now, now),
            _ => {}
        }
        self.out.set(Timer::History, (doing == Some(Doing::Working)).then(|| after(now, LONGEST_WORK)));
    }

    /// A host that has died has left its stretch open. The transcript tells how long the work went on.
    pub(super) fn close_lost_stretch(&mut self, now: Timestamp) {
        self.last_input = now;
        if self.saved.stretch.is_some_and(|stretch| stretch.doing == Doing::Working) {
            let doing = self.saved.awaits_revival().then_some(Doing::Down);
            self.begin_stretch(doing, self.view.went_on, now);
        }
    }

    fn begin_stretch(&mut self, doing: Option<Doing>, at: Timestamp, now: Timestamp) {
        // The clock may have been set back.
        let at = self.saved.stretch.map_or(at, |before| at.max(before.since)).min(now);
        let before = std::mem::replace(&mut self.saved.stretch, doing.map(|doing| Stretch { doing, since: at }));
        if let Some(Stretch { doing, since }) = before.filter(|before| before.since < at) {
            self.out.push(Effect::History(HistoryEvent::Spent { doing, from: since, to: at }));
        }
    }
}
