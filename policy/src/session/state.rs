//! The state that a session reports, with its reason. It is worked out here and nowhere else.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::effect::Timer;
use crate::parking::park::{Park, Phase};
use crate::reason::{Fault, Reason};
use crate::saved::Saved;
use crate::seen::Activity;
use crate::state::State;
use crate::view::Turn;

/// Where no record marks the end of a turn, an idle agent's transcript is complete after this long.
const FLUSHED: SignedDuration = SignedDuration::from_secs(2);

impl Saved {
    /// What to show, given whether a host is looking after it. One may have gone without a word.
    pub fn shown(&self, live: bool) -> (State, Option<String>) {
        let (state, reason) = self.without_process();
        if live || state == self.state && state != State::Parked {
            return (self.state, self.reason.clone());
        }
        (state, Some(reason.to_string()))
    }

    pub(super) fn without_process(&self) -> (State, Reason) {
        match self.park().map(|park| &park.phase) {
            _ if self.awaits_revival() => (State::Parked, Reason::AwaitsRevival),
            Some(Phase::NeedsHuman { reason }) => (State::NeedsHuman, reason.clone()),
            Some(Phase::GaveUp { reason }) => (State::GaveUp, reason.clone()),
            _ if !self.queue.is_empty() => self.left_with_tasks(),
            _ if self.was_mid_turn() => (State::NeedsHuman, Reason::DiedMidTurn(self.name.clone())),
            Some(Phase::Cancelled) if self.exit.is_some_and(|exit| exit.quit) => (State::Exited, Reason::Cancelled),
            _ => (State::Exited, Reason::Exited(self.exit.and_then(|exit| exit.code))),
        }
    }

    fn left_with_tasks(&self) -> (State, Reason) {
        let left = Reason::TasksLeft(self.queue.ids().len(), self.name.clone());
        match self.queue.halted.clone().filter(|_| !self.exit.is_some_and(|exit| exit.quit)) {
            Some(why) => (State::NeedsHuman, why.and(left)),
            None => (State::Exited, left),
        }
    }
}

impl Session {
    /// A hook may make the model go on after an answer, so that ends a turn only once no more has followed.
    pub(super) fn close_answered_turn(&mut self, now: Timestamp) {
        let is_quiet = self.view.turn == Turn::Answered && !self.view.in_turn();
        if is_quiet && !self.out.wait_for(Timer::Transcript, self.view.changed, FLUSHED, now) {
            self.view.turn = Turn::Closed;
        }
    }

    pub(super) fn update_state(&mut self, now: Timestamp) {
        match self.phase() {
            _ if self.holds_step() => {}
            // One that is brought back for its tasks has shown nothing until it answers.
            None if !self.saved.queue.is_empty() => self.saved.place = None,
            None => (self.saved.place, self.saved.revivals) = (None, 0),
            Some(Phase::Arrived) => self.saved.place = None,
            Some(_) => {}
        }
        // To the second, so that each keypress does not cost a write.
        let held_until = self.hold_ends_at().map(|at| self.rules.free_from(at));
        let resumes_at = held_until.or(self.saved.parking.resumes_at(&self.rules, now));
        let resumes_at = resumes_at.filter(|&at| at != Timestamp::MAX);
        self.saved.resumes_at = resumes_at.and_then(|at| at.round(jiff::Unit::Second).ok());
        (self.saved.delivery, self.saved.hold_point) = (self.way(), self.hold_point());
        // An orphan that has not been examined yet keeps the state that it was last seen in.
        if self.process.is_some() || self.saved.exit.is_some() {
            let (state, reason) = self.state(now);
            let fault = self.fault.as_ref().filter(|fault| Some(&fault.reason) == reason.as_ref());
            let words = fault.map(Fault::to_string).or(reason.map(String::from));
            self.saved.since = self.saved.since.filter(|_| state == self.saved.state).or(Some(now));
            (self.saved.state, self.saved.reason) = (state, words);
        }
    }

    /// A state that will pass by itself sets a timer.
    pub(super) fn state(&mut self, now: Timestamp) -> (State, Option<Reason>) {
        match &self.calls.shell {
            _ if self.process.is_none() => {
                let (state, reason) = self.saved.without_process();
                return (state, Some(reason));
            }
            Some(shell) if shell.is_starting() => return (State::Starting, None),
            Some(shell) => return (if shell.at_prompt() { State::Idle } else { State::Working }, None),
            None if !self.rules.settings.enabled => return (State::Idle, Some(Reason::SwitchedOff)),
            None if self.saved.excluded => return (State::Idle, Some(Reason::Excluded)),
            None => {}
        }
        // A subagent may be held while the main thread asks the user something.
        if let Some(hold) = self.saved.hold.as_ref().filter(|_| self.view.activity != Activity::Asking) {
            return (State::Parked, Some(Reason::Held(hold.cause.clone(), self.name())));
        }
        if let Some(reason) = self.questions.repeated.clone() {
            return (State::NeedsHuman, Some(reason));
        }
        let (state, reason) =
            self.saved.park().map_or_else(|| self.agents_own_state(), |park| self.parks_state(park, now));
        let mut flushing = || self.out.wait_for(Timer::Transcript, self.view.changed, FLUSHED, now);
        match state {
            // Until the transcript shows an outside prompt, any other state is from before it.
            _ if self.calls.last_turn.unconfirmed.is_some() && (state != State::Parked || flushing()) => {
                (State::Working, None)
            }
            // The status goes idle before the answer is written.
            State::Idle if self.view.turn != Turn::Closed && flushing() => (State::Working, reason),
            State::Idle if self.calls.last_turn.lost => (State::NeedsHuman, Some(Reason::PromptLost)),
            State::Idle | State::Starting => self.state_with_tasks(now).unwrap_or((state, reason)),
            _ => (state, self.stall.as_ref().map(|(reason, _)| reason.clone()).or(reason)),
        }
    }

    fn parks_state(&self, Park { stop, phase, delay, .. }: &Park, now: Timestamp) -> (State, Option<Reason>) {
        let (state, more) = match phase {
            Phase::NeedsHuman { reason } => return (State::NeedsHuman, Some(reason.clone())),
            Phase::GaveUp { reason } => return (State::GaveUp, Some(reason.clone())),
            Phase::Waiting if self.client_retries().is_some() => {
                let waits = stop.cause.reset.is_none_or(|reset| reset.at > now);
                (if waits { State::Parked } else { State::Resuming }, self.client_retries())
            }
            Phase::Waiting => (State::Parked, None),
            Phase::Delivering if delay.is_some() => (State::Parked, delay.clone()),
            Phase::Delivering => (State::Resuming, self.delivering.by_keys.waiting_for()),
            Phase::Sent { .. } | Phase::Arrived => (State::Resuming, None),
            Phase::Cancelled => (self.agents_own_state().0, Some(Reason::Cancelled)),
        };
        (state, Some(more.into_iter().fold(stop.cause.label.clone().into(), Reason::and)))
    }

    fn agents_own_state(&self) -> (State, Option<Reason>) {
        if let Some(why) = self.unwatched() {
            return (State::NeedsHuman, Some(why.clone()));
        }
        let state = State::reported(self.view.activity).unwrap_or(match self.view.activity {
            Activity::Unreported if self.saved.conversation.is_none() => State::Starting,
            _ if self.view.in_turn() => State::Working,
            _ => State::Idle,
        });
        let reason = match self.view.activity {
            Activity::Dialog => Some(Reason::DialogOpen),
            Activity::Asking => Some(Reason::Asking),
            _ => self
                .agent()
                .and_then(|agent| agent.defect.clone().or(agent.caveat.clone().filter(|_| self.way().is_none())))
                .or_else(|| self.hold_caveat().filter(|_| state != State::Starting)),
        };
        (state, reason)
    }
}
