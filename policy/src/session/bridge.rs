//! What the bridge's facts mean for a session, and what it is told to show.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::bridge::{Abilities, Order, ParkLine, Report};
use crate::calls::pending::Offer;
use crate::delivery::step::{Purpose, Sender};
use crate::effect::{Effect, Timer};
use crate::event::{Cause, Event, Outcome};
use crate::journal::Note;
use crate::notice::{Ending, Notice};
use crate::reason::Reason;
use crate::request::Refusal;
use crate::saved::Role;
use crate::seen::{Activity, Seen};
use crate::state::State;
use crate::time::after;
use crate::view::RECORDED;

/// A client's own backoff stays under this.
const BRIEF_RETRY: SignedDuration = SignedDuration::from_secs(90);

impl Session {
    pub(super) fn linked(&mut self, abilities: Abilities, now: Timestamp) {
        // It is that of another agent, which this one has run as a tool.
        if self.needs_bridge() && !(abilities.turns && abilities.report) {
            return self.unlinked(Some(Reason::BridgeCut("cannot tell of the agent's turns".into())), now);
        }
        self.lose_steps(now);
        self.delivering.by_bridge.link(Some(abilities), now);
        (self.shown, self.view.has_draft) = (None, None);
        self.out.log(Note::Linked(abilities));
        // A module that has been loaded afresh remembers nothing.
        if abilities.silence && self.saved.park().is_some_and(|park| park.silenced_by_bridge && !park.resume_went_out())
        {
            self.out.push(Effect::Order(Order::Silence));
        }
    }

    pub(super) fn unlinked(&mut self, why: Option<Reason>, now: Timestamp) {
        if self.delivering.by_bridge.abilities.is_some() {
            self.delivering.by_bridge.link(None, now);
            self.view.bridge_is_gone(now);
            self.out.log(Note::Unlinked);
            self.lose_steps(now);
        }
        let needs_bridge = self.needs_bridge();
        let Some((why, process)) = why.zip(self.process.as_mut()) else { return };
        let why = if needs_bridge { Reason::Unwatched(why.into()) } else { why.and(Reason::WatchedWithoutBridge) };
        process.unwatched = needs_bridge.then(|| why.clone());
        // It tries again at each turn, and once is enough to hear of that.
        if !std::mem::replace(&mut process.bridge_was_cut, true) {
            self.notices.push(Notice::Warning(why));
        }
    }

    pub(super) fn reported(&mut self, report: Report, now: Timestamp) {
        // A step waits for its answer, whether or not the session is watching.
        let is_step = matches!(report, Report::Ask { .. } | Report::Stepped { .. });
        if self.delivering.by_bridge.abilities.is_none() || !self.is_watching() && !is_step {
            return;
        }
        self.delivering.by_bridge.heard(report == Report::Pong, now);
        match report {
            Report::State { state } if self.view.bridge_says(state, now) => {
                self.delivering.by_keys.observe(&Seen::Activity(state));
                self.asking_since = state.is_dialog().then_some(now);
            }
            Report::Draft { present } => self.view.draft_is(present),
            // In its own terminal unpark sees the keys, and the edit may be its own paste.
            Report::Typing if !self.holds_terminal() => {
                self.view.typed = now;
                self.tell_park(Event::Typed, now);
            }
            // A process that is held at its first step may have no transcript yet. A caller's text may have been typed.
            Report::Prompted if self.holds_step() && self.calls.last_turn.unconfirmed.is_none() => {
                self.quota.user_prompted = now;
            }
            Report::Windows { windows } => self.windows_reported(windows, now),
            Report::Ask { id, missed } => self.step_asked(id, missed, now),
            Report::Stepped { id, end } => self.step_ended(id, end, now),
            Report::Retrying { resets_at } if self.heeds_retries() => {
                self.tell_park(Event::ClientRetries(resets_at), now);
            }
            Report::Refused { id } => self.text_refused(id, now),
            _ => {}
        }
    }

    /// A resume goes another way. A caller is told, since whatever refused its text would refuse it typed too.
    fn text_refused(&mut self, id: u32, now: Timestamp) {
        let Some(purpose) = self.delivering.by_bridge.refused(id) else { return };
        self.out.log(Note::BridgeRefused);
        let Purpose::Prompt(sender, _) = purpose else {
            self.tell_park(Event::Delivery(Outcome::Returned), now);
            if matches!(purpose, Purpose::Resume(resume, _) if resume.urgent) && self.saved.is_parked() {
                self.tell_park(Event::ResumeNow, now);
            }
            return;
        };
        self.calls.last_turn.unconfirmed = None;
        let Sender::Caller(caller) = sender else {
            return self.task_not_sent(Reason::BridgeRefused.into(), false, now);
        };
        match self.calls.queue.iter_mut().find(|call| call.caller == caller) {
            Some(call) => call.outcome = Some(Offer::Refused(Refusal::Undeliverable(Reason::BridgeRefused.into()))),
            None => self.notices.push(Notice::NeedsHuman(Reason::PromptLost)),
        }
    }

    /// Outside a turn a retry is a subagent's, and leaves the main thread's park as it is.
    pub(super) fn heeds_retries(&self) -> bool {
        self.view.in_turn() || !self.saved.is_parked()
    }

    /// A limit with a reset, or a long wait, is a park like any other. So the user hears of it, and a reboot keeps it.
    pub(super) fn client_will_retry(&mut self, cause: Cause, at: Option<Timestamp>, now: Timestamp) {
        let reset = cause.reset.filter(|reset| reset.exact && reset.at > now).map(|reset| reset.at);
        let until = reset.max(at.filter(|&at| at > after(now, BRIEF_RETRY)));
        self.tell_park(until.map_or(Event::ClientRetriesSoon(cause, at), Event::ClientRetries), now);
    }

    /// Why nothing is sent, while the client waits for the reset inside its turn.
    pub(super) fn client_retries(&self) -> Option<Reason> {
        self.saved.park().filter(|park| park.client_retries)?;
        Some(Reason::ClientRetries(self.agent()?.title.into()))
    }

    /// Esc may end that turn with no record, and the user who pressed it wants no resume.
    pub(super) fn follow_retry(&mut self, now: Timestamp) {
        if self.client_retries().is_none() {
            return;
        }
        self.out.set(Timer::Retry, self.saved.resets_at().filter(|&reset| reset > now));
        let is_over = matches!(self.view.activity, Activity::Idle | Activity::Background);
        if is_over && !self.out.wait_for(Timer::Retry, self.view.changed, RECORDED, now) {
            self.tell_park(Event::End(Ending::Interrupted), now);
        }
    }

    pub(super) fn show_park(&mut self) {
        let park = self.saved.park().filter(|_| self.saved.state == State::Parked);
        let line = park.map(|park| match (&park.delay, self.saved.resumes_at) {
            (Some(reason), _) => ParkLine::Delayed(reason.clone()),
            (None, at) if park.client_retries => ParkLine::ClientRetries(at),
            (None, Some(at)) => ParkLine::ResumesAt(at),
            (None, None) => ParkLine::Paused,
        });
        let held = self.saved.hold.as_ref().map(|hold| ParkLine::Held(hold.cause.clone(), self.saved.resumes_at));
        let line = held.or(line);
        let has_screen = self.saved.role != Role::Headless;
        if self.delivering.by_bridge.abilities.is_some_and(|it| it.show) && has_screen && self.shown != line {
            self.shown.clone_from(&line);
            self.out.push(Effect::Order(Order::Show(line)));
        }
    }
}
