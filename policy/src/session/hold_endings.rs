//! The ways that a hold ends other than by the quota: the user's commands, and work that is no longer there.

use jiff::{SignedDuration, Timestamp};

use super::{Closing, News, Session};
use crate::bridge::{Order, StepEnd};
use crate::effect::{Effect, Timer};
use crate::event::Event;
use crate::journal::Note;
use crate::notice::{Ending, Notice};
use crate::parking::park::Phase;
use crate::quota::hold::{Guard, Held, HoldCause};
use crate::request::{CallerId, Done};
use crate::saved::Role;
use crate::state::State;
use crate::time::{after, within};

/// A session that is killed, or stalls, changes no file. One that waits for another looks again this often.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_secs(20);
/// A client that has dropped a step in order to exit has done so within this long.
const EXITS: SignedDuration = SignedDuration::from_secs(3);
const HANDS_BACK: SignedDuration = SignedDuration::from_secs(10);

impl Session {
    /// A park that is pending has an ending of its own to announce.
    pub(super) fn end_hold(&mut self, ending: Ending, now: Timestamp) {
        let Some(hold) = self.saved.hold.take() else { return };
        let park = self.saved.park().filter(|park| !park.brief);
        let park_will_tell = park.is_some_and(|park| park.is_pending() || park.resume_went_out());
        let park_has_told = hold.what == Held::Resume && ending == Ending::HoldWithdrawn;
        // The task is still in its queue.
        let is_put_off = hold.what == Held::Task && matches!(ending, Ending::HoldWithdrawn | Ending::PromptedInHold);
        if !park_will_tell && !park_has_told && !is_put_off {
            self.notices.push(Notice::Ended(ending));
        }
        self.out.log(Note::Held(hold, now));
        self.tell_park(Event::Tick, now);
    }

    /// Keeps the hold true to what is still waiting.
    pub(super) fn follow_hold(&mut self, now: Timestamp) {
        if self.hold_point().is_none() {
            self.start_run();
            let let_go = self.quota.waiting.drain(..).map(|id| Effect::Order(Order::Go { id }));
            self.out.effects.extend(let_go);
        }
        // The clock may have been set back.
        self.saved.hold.iter_mut().for_each(|hold| hold.since = hold.since.min(now));
        match self.saved.hold.as_ref().map(|hold| hold.what) {
            Some(Held::Step) if self.quota.waiting.is_empty() => self.step_was_dropped(now),
            Some(Held::Resume) if self.process.is_none() && self.saved.parking.is_pending() => {}
            Some(_) if self.waiting_work().is_none() => self.end_hold(Ending::HoldWithdrawn, now),
            _ => {}
        }
        if self.waiting_work().is_some() && (self.saved.hold.is_some() || !self.quota.waiting.is_empty()) {
            let ends_at = self.hold_ends_at().filter(|&at| at > now);
            let waits_for_user = self.saved.hold.as_ref().is_some_and(|hold| hold.cause == HoldCause::Pause);
            self.out.set(Timer::Hold, ends_at.or((!waits_for_user).then(|| after(now, LOOK_AGAIN))));
        }
    }

    /// For a step that was never let go. What becomes of a hold that has lost it is up to `follow_hold`.
    pub(super) fn waiting_step_ended(&mut self, id: u32, end: StepEnd, now: Timestamp) {
        let was_waiting = self.quota.waiting.extract_if(.., |&mut other| other == id).count() > 0;
        if end.answered {
            // The bridge has had no answer in time.
            self.windows_reported(end.windows, now);
            if self.holds_step() && self.quota.waiting.is_empty() {
                self.end_hold(Ending::WorkWentOn, now);
            }
        } else if was_waiting && !end.aborted {
            self.quota.turn_was_cut = true;
            if self.saved.hold.is_none() {
                self.out.log(Note::HeldStepLost);
                self.tell_park(Event::HeldStepLost(now), now);
            } else if !self.quota.waiting.is_empty() {
                // Its other steps would go on without it, and the turn would get no resume.
                self.end_turn(now);
            }
        }
    }

    /// The user who has pressed Esc wants no resume. A client that is told to exit drops its step in the same way.
    fn step_was_dropped(&mut self, now: Timestamp) {
        if !self.quota.aborted || self.process.as_ref().is_none_or(|process| process.closing.is_some()) {
            self.quota.turn_was_cut = true;
            self.park_held_turn(now);
        } else if within(self.view.typed, EXITS, now) || !self.out.wait_for(Timer::Hold, self.quota.stepped, EXITS, now)
        {
            self.end_hold(Ending::Interrupted, now);
        }
    }

    /// They go with their link, or their process.
    pub(super) fn lose_steps(&mut self, now: Timestamp) {
        self.quota.waiting.clear();
        if !std::mem::take(&mut self.quota.sent).is_empty() {
            self.quota.news.push(News::Changed);
        }
        self.park_held_turn(now);
    }

    /// A held turn whose step is gone is parked like one that has stopped.
    pub(super) fn park_held_turn(&mut self, now: Timestamp) {
        if let Some(hold) = self.saved.hold.as_mut().filter(|hold| hold.what == Held::Step) {
            hold.what = Held::Resume;
            let since = hold.since;
            self.out.log(Note::HeldStepLost);
            self.tell_park(Event::HeldStepLost(since), now);
        }
    }

    /// It has a step again, and is held as before, on the same branch. A user who is there has begun a turn of their own.
    pub(super) fn restore_held_turn(&mut self, now: Timestamp) {
        if self.saved.park().is_some_and(|park| park.after_hold && park.phase == Phase::Waiting) {
            self.tell_park(Event::TurnLives, now);
            if !self.is_attended(Held::Step, now) {
                self.saved.hold.iter_mut().for_each(|hold| hold.what = Held::Step);
            }
        }
    }

    /// A subagent that is ended hands back to the main thread, whose next step is no new work.
    pub(super) fn follows_ended_turn(&self, now: Timestamp) -> bool {
        self.quota.turn_ended.is_some_and(|at| within(at, HANDS_BACK, now) && self.view.typed < at)
    }

    pub(super) fn end_turn(&mut self, now: Timestamp) {
        (self.quota.turn_was_cut, self.quota.turn_ended) = (true, Some(now));
        self.out.log(Note::EndedHeldTurn);
        self.out.effects.extend(self.quota.waiting.drain(..).map(|id| Effect::Order(Order::End { id })));
    }

    /// `unpark resume` sets aside the reason that the user has been shown, until the turn or that window ends.
    pub(super) fn waive(&mut self) -> Guard {
        let cause = self.saved.hold.as_ref().map_or(HoldCause::Pause, |hold| hold.cause.clone());
        let guard = cause.guard();
        if guard != Guard::Order {
            self.quota.waivers.push((cause, self.hold_ends_at().unwrap_or(Timestamp::MAX)));
        }
        (self.quota.told_to_go, self.quota.turn_ended, self.saved.place) = (true, None, None);
        guard
    }

    pub(super) fn end_waiver(&mut self) {
        // A headless run is one turn, and may look idle before that begins.
        let is_at_rest =
            self.saved.state.is_at_rest() && self.saved.state != State::Blocked && self.saved.role != Role::Headless;
        if is_at_rest && self.quota.sent.is_empty() && self.waiting_work().is_none() {
            (self.quota.waivers, self.quota.told_to_go) = (vec![], false);
        }
    }

    /// For held work that is no resume.
    pub(super) fn cancel_hold(&mut self, caller: CallerId, now: Timestamp) {
        let Some(what) = self.saved.hold.as_ref().map(|hold| hold.what) else { return };
        self.end_hold(Ending::Cancelled, now);
        self.tell_park(Event::End(Ending::Cancelled), now);
        if what == Held::Step {
            self.end_turn(now);
        }
        self.refuse_held_prompts();
        self.halt_tasks(Ending::Cancelled.words().into());
        if self.saved.role == Role::Headless {
            self.close(Closing::Stop, now);
        }
        self.out.done(caller, if what == Held::Task { Done::TasksHalted } else { Done::CancelledHeldWork });
    }
}
