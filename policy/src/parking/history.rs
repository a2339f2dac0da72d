//! What the conversation's stops, prompts and answers mean for the park.
//!
//! Events may come late, twice, or out of order: a marker arrives before the prompt that failed is in the transcript,
//! and a restart replays the last turn. So they are placed by their own timestamps, never by their arrival.

use jiff::{SignedDuration, Timestamp};

use super::park::{Park, Phase, Spent};
use super::schedule::{Rules, surely_lifted};
use super::{Parking, RECORD_GRACE};
use crate::event::{Author, Cause, Kind, Reset, Stop};
use crate::notice::{Ending, Notice};
use crate::time::{after, within};

/// A marker and a record of one stop are no further apart than this.
const SAME_STOP: SignedDuration = SignedDuration::from_secs(10);
/// A record may be this much newer than the time that is handed in with it.
const READING_TIME: SignedDuration = SignedDuration::from_millis(100);
/// The longest that a failing turn takes. Any more between two stops was a suspend, a hold or a pause.
const FAILING_TURN: SignedDuration = SignedDuration::from_mins(10);

/// Whether `at` is no later than `mark`. A mark in the future means that the clock was set back, and counts only
/// against what is from before that too.
fn precedes(at: Timestamp, mark: Option<Timestamp>, now: Timestamp) -> bool {
    let present = after(now, READING_TIME);
    mark.is_some_and(|mark| at <= mark && (mark <= present || at > present))
}

impl Parking {
    /// A clock that was set back comes round to these marks again, and they would then make a new stop history.
    pub(super) fn forget_the_future(&mut self, now: Timestamp) {
        let future = |at: Timestamp| at > after(now, READING_TIME);
        for mark in [&mut self.taken_over, &mut self.answered, &mut self.cancelled] {
            mark.take_if(|&mut at| future(at));
        }
        // That turn still lies between the stop before it and the next.
        self.turn_began = self.turn_began.map(|at| if future(at) { now } else { at });
        for stop in self.last_stops.iter_mut().flatten().filter(|stop| future(stop.at)) {
            stop.at = Timestamp::UNIX_EPOCH;
        }
    }

    pub(super) fn follows_stop(&self, at: Timestamp, now: Timestamp) -> bool {
        // A marker from after the clock was set back may overtake records from before.
        let present = after(now, READING_TIME);
        let overtaken = |stop: &Stop| stop.id.is_none() && within(stop.at, SAME_STOP, present) && present < at;
        self.is(|park| !precedes(at, Some(park.stop.at), now) && !overtaken(&park.stop))
    }

    pub(super) fn stopped(&mut self, stop: Stop, rules: &Rules, now: Timestamp) {
        if stop.subagent && (stop.cause.kind != Kind::UsageLimit || self.is(|park| !park.stop.subagent)) {
            // The main thread hears of its subagent's errors, and its own stop covers theirs.
            return;
        }
        let thread = usize::from(stop.subagent);
        let last = self.last_stops[thread].as_ref();
        if let Some(last) = last.filter(|last| self.same_stop(last, &stop)) {
            if last.id.is_none() && stop.id.is_some() {
                self.last_stops[thread] = Some(stop.clone());
                self.replace_marker(stop, rules, now);
            }
            return;
        }
        let answered = self.answered.filter(|_| !stop.subagent);
        let marks = [last.map(|last| last.at), self.taken_over, answered];
        if marks.into_iter().any(|mark| precedes(stop.at, mark, now) && mark != Some(stop.at)) {
            return;
        }
        self.last_stops[thread] = Some(stop.clone());
        self.begin_park(stop, rules, now);
    }

    fn same_stop(&self, last: &Stop, stop: &Stop) -> bool {
        if let (Some(one), Some(other)) = (&last.id, &stop.id) {
            return one == other;
        }
        let (early, late) = (last.at.min(stop.at), last.at.max(stop.at));
        let turn_between = !stop.subagent && self.turn_began.is_some_and(|began| early < began && began <= late);
        within(early, SAME_STOP, late) && !turn_between
    }

    fn begin_park(&mut self, stop: Stop, rules: &Rules, now: Timestamp) {
        self.stops = self.stops.wrapping_add(1);
        let before = self.take_park();
        if let Some(before) = &before {
            match before.resume_went_out() {
                true if rules.was_early(&before.stop, &stop, &self.spent) => self.spent.early += 1,
                true => self.spent.count(&stop),
                false => {}
            }
            if before.stop.cause.kind == Kind::Transient {
                let planned = rules.due(&before.stop, &self.spent, 0).duration_since(before.stop.at);
                let passed = stop.at.duration_since(before.stop.at).clamp(SignedDuration::ZERO, planned + FAILING_TURN);
                self.spent.retried_for = self.spent.retried_for.saturating_add(passed);
            }
        }
        let phase = match &before {
            Some(before) if before.phase == Phase::Cancelled => Phase::Cancelled,
            _ => rules.verdict(&stop, &self.spent),
        };
        let new_reset = stop.cause.reset.filter(|reset| reset.at > stop.at);
        let same_reset = |before: &Park| match (before.stop.cause.reset, new_reset) {
            (Some(old), Some(new)) => within(old.at, SignedDuration::from_mins(1), new.at),
            (_, new) => new.is_none(),
        };
        let known = |before: &&Park| {
            let same_notice =
                before.phase == phase || phase == Phase::Waiting && (before.is_pending() || before.resume_went_out());
            let told = (before.announce_at.is_none() || before.again) && !before.brief;
            told && same_notice && before.stop.cause.kind == stop.cause.kind && same_reset(before)
        };
        let known = before.as_ref().filter(known);
        // The client has given up on the wait that the user was just told of.
        let is_no_news =
            stop.id.is_some() && phase == Phase::Waiting && known.is_some_and(|before| before.client_retries);
        self.park = Some(Park {
            announce_at: (!is_no_news).then(|| if stop.id.is_some() { now } else { after(now, RECORD_GRACE) }),
            again: known.is_some(),
            slot: known.and_then(|before| before.slot),
            client_silenced: phase == Phase::Cancelled,
            delay: None,
            sent: 0,
            urgent: false,
            client_retries: false,
            brief: false,
            after_hold: false,
            after_death: false,
            asked_early: false,
            silenced_by_bridge: false,
            stop,
            phase,
        });
    }

    /// The client says this again and again while it waits. No record or marker goes with it.
    pub(super) fn client_retries(&mut self, at: Timestamp, rules: &Rules, now: Timestamp) {
        let reset = Some(Reset { at, exact: true });
        // A reset that is given as a wait differs a little each time.
        let is_known = |park: &Park| {
            let is_near = |known: Reset| known.at.duration_since(at).abs() < SAME_STOP;
            park.client_retries && !park.brief && park.stop.cause.reset.is_some_and(is_near)
        };
        if at > now && !self.is(is_known) {
            let cause = Cause { reset, ..Cause::new(Kind::UsageLimit, "usage limit") };
            self.begin_park(Stop { id: None, at: now, cause, subagent: false }, rules, now);
            self.update(|park| (park.client_retries, park.announce_at) = (true, Some(now)));
        }
    }

    /// A park that the user knows of stays as it is.
    pub(super) fn client_retries_soon(&mut self, cause: Cause, at: Option<Timestamp>, rules: &Rules, now: Timestamp) {
        // The client expects it to pass, whatever its words are.
        let cause = if cause.kind == Kind::NeedsHuman { Cause::new(Kind::Transient, "an error") } else { cause };
        let cause = Cause { reset: at.map(|at| Reset { at, exact: true }), ..cause };
        match &mut self.park {
            Some(park) if park.brief => park.stop.cause = cause,
            Some(_) => {}
            None => {
                self.begin_park(Stop { id: None, at: now, cause, subagent: false }, rules, now);
                self.update(|park| (park.phase, park.announce_at) = (Phase::Waiting, None));
                self.update(|park| (park.client_retries, park.brief) = (true, true));
            }
        }
    }

    /// The hold has been announced, and says when the resume may go.
    pub(super) fn held_step_lost(&mut self, since: Timestamp, rules: &Rules, now: Timestamp) {
        if !self.is_pending() {
            self.take_park();
            let reset = Some(Reset { at: after(since, READING_TIME), exact: true });
            let cause = Cause { reset, ..Cause::new(Kind::UsageLimit, "held for quota") };
            self.begin_park(Stop { id: None, at: since, cause, subagent: false }, rules, now);
            self.update(|park| (park.phase, park.after_hold, park.announce_at) = (Phase::Waiting, true, None));
        }
    }

    pub(super) fn turn_died(&mut self, rules: &Rules, now: Timestamp) {
        self.take_park();
        let cause = Cause::new(Kind::Transient, "the agent died in mid-turn");
        self.begin_park(Stop { id: None, at: now, cause, subagent: false }, rules, now);
        self.update(|park| (park.phase, park.after_death, park.announce_at) = (Phase::Waiting, true, Some(now)));
    }

    /// The record of a stop that a marker has reported.
    fn replace_marker(&mut self, stop: Stop, rules: &Rules, now: Timestamp) {
        let verdict = rules.verdict(&stop, &self.spent);
        let marked = |park: &&mut Park| park.stop.id.is_none() && park.stop.subagent == stop.subagent;
        let Some(park) = self.park.as_mut().filter(marked) else { return };
        if park.sent == 0 && !matches!(park.phase, Phase::Delivering | Phase::Cancelled) {
            if park.announce_at.is_some() || park.phase != verdict || park.stop.cause != stop.cause {
                park.again = park.phase == verdict && (park.again || park.announce_at.is_none());
                park.announce_at = Some(now);
            }
            park.phase = verdict;
            park.stop = stop;
        }
    }

    pub(super) fn prompted(&mut self, at: Timestamp, by: Author, now: Timestamp) {
        if !precedes(at, self.turn_began, now) {
            self.turn_began = Some(at);
        }
        if (by.gives_work() || by == Author::Client) && !precedes(at, self.taken_over, now) {
            self.taken_over = Some(at);
            if by.gives_work() {
                self.reset_attempts(at, now);
            }
        }
        if !self.follows_stop(at, now) {
            return;
        }
        match by {
            Author::User => self.end(Ending::UserPrompted),
            Author::Caller => self.end(Ending::CallerPrompted),
            // The cancel holds for whatever stop that turn meets.
            Author::Client if self.is(|park| park.phase == Phase::Cancelled) => {
                self.announce(Notice::Ended(Ending::ClientContinued));
            }
            Author::Client => self.end(Ending::ClientContinued),
            Author::Unpark if self.is(|park| park.phase != Phase::Cancelled) => self.move_to(Phase::Arrived),
            Author::Unpark | Author::Background => {}
        }
    }

    pub(super) fn client_wait_cancelled(&mut self, at: Timestamp, now: Timestamp) {
        let is_new = self.follows_stop(at, now) && !precedes(at, self.cancelled, now);
        let is_from_before_a_restart = self.cancelled.is_some() && at > after(now, READING_TIME);
        if self.is(|park| park.client_silenced && !park.silenced_by_bridge) {
            self.own_escape = Some(at);
        } else if is_new && self.own_escape != Some(at) && !is_from_before_a_restart {
            self.cancel(Ending::UserEscaped, at);
        }
    }

    pub(super) fn answered(&mut self, at: Timestamp, now: Timestamp) {
        if precedes(at, self.answered, now) {
            return;
        }
        self.answered = Some(at);
        let subagent_waits = self.is(|park| {
            park.stop.subagent
                && !park.resume_went_out()
                && park.stop.cause.reset.is_none_or(|reset| at < surely_lifted(reset))
        });
        if subagent_waits {
            return;
        }
        self.reset_attempts(at, now);
        if self.follows_stop(at, now) {
            self.end(if self.is(Park::resume_went_out) { Ending::Resumed } else { Ending::WorkWentOn });
        }
    }

    /// A real answer or a prompt from the user starts the count afresh, also where a marker has overtaken it.
    fn reset_attempts(&mut self, at: Timestamp, now: Timestamp) {
        if self.park.is_none() || self.follows_stop(at, now) {
            self.spent = Spent::default();
        } else if let Some(park) = self.park.as_mut().filter(|park| park.stop.id.is_none()) {
            self.spent = Spent::default();
            park.again &= park.announce_at.is_none();
            let cancel_lifted = park.phase == Phase::Cancelled && !precedes(at, self.cancelled, now);
            if cancel_lifted || matches!(park.phase, Phase::GaveUp { .. }) {
                park.client_silenced &= park.announce_at.is_none();
                (park.phase, park.again) = (Phase::Waiting, false);
                park.announce_at.get_or_insert(now);
            }
        }
    }
}
