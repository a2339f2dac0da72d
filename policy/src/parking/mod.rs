//! The part of a session that takes a park from its announcement to its resume, or to its end.

pub(crate) mod action;
mod history;
pub(crate) mod park;
pub(crate) mod schedule;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use self::action::{Action, Resume};
use self::park::{Park, Phase, Spent};
use self::schedule::Rules;
use crate::event::{Event, Kind, Outcome, Stop};
use crate::notice::{Ending, Notice};
use crate::reason::Reason;
use crate::time::{after, within};
use crate::view::keys::TYPING;

/// How long a marker waits for its record before it is announced.
const RECORD_GRACE: SignedDuration = SignedDuration::from_secs(1);
/// How long a resume may take to show in the transcript.
const ARRIVAL: SignedDuration = SignedDuration::from_secs(45);

#[derive(Clone, Debug, Default, derive_more::PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parking {
    park: Option<Park>,
    spent: Spent,
    /// The latest stops of the main thread and of subagents, kept after a park so that a late report is known.
    last_stops: [Option<Stop>; 2],
    turn_began: Option<Timestamp>,
    /// The latest prompt from the user or the client. What stopped before it is history.
    taken_over: Option<Timestamp>,
    answered: Option<Timestamp>,
    /// A cancel from up to this time has been acted on, or was unpark's own Esc.
    cancelled: Option<Timestamp>,
    /// The record of unpark's own Esc, which is known again by its time even after the clock has been set back.
    own_escape: Option<Timestamp>,
    /// How many stops have been parked on. A repeated report of one does not count.
    #[serde(skip)]
    #[partial_eq(skip)]
    pub(crate) stops: u32,
    #[serde(skip)]
    #[partial_eq(skip)]
    typed: Option<Timestamp>,
    /// The resume needs no key, and so no quiet keyboard.
    #[serde(skip)]
    #[partial_eq(skip)]
    pub(crate) keyless: bool,
    /// The quota has no room for the resume.
    #[serde(skip)]
    #[partial_eq(skip)]
    pub(crate) held: bool,
    #[serde(skip)]
    #[partial_eq(skip)]
    actions: Vec<Action>,
}

impl Parking {
    pub fn handle(&mut self, event: Event, rules: &Rules, now: Timestamp) -> Vec<Action> {
        self.forget_the_future(now);
        match event {
            Event::Stopped(stop) => self.stopped(stop, rules, now),
            Event::Prompted { at, by } => self.prompted(at, by, now),
            Event::Answered { at } => self.answered(at, now),
            Event::Interrupted { at }
                if self.follows_stop(at, now) && self.is(|park| park.resume_went_out() || park.client_retries) =>
            {
                self.end(Ending::Interrupted);
            }
            Event::ClientWaitCancelled { at } => self.client_wait_cancelled(at, now),
            Event::ClientRetries(reset) => self.client_retries(reset, rules, now),
            Event::ClientRetriesSoon(cause, at) => self.client_retries_soon(cause, at, rules, now),
            Event::RetriesWereSubagents => self.update(|park| park.stop.subagent |= park.client_retries),
            Event::Held => self.update(|park| park.asked_early |= std::mem::take(&mut park.urgent)),
            Event::HeldStepLost(since) => self.held_step_lost(since, rules, now),
            Event::TurnDied => self.turn_died(rules, now),
            Event::TurnLives => _ = self.take_park(),
            Event::NewConversation => self.unfollow(Ending::NewConversation),
            Event::Unfollow(ending) => self.unfollow(ending),
            Event::Typed => self.typed = Some(now),
            Event::ResumeNow => self.resume_now(),
            Event::Cancel => {
                self.cancel(Ending::Cancelled, now);
                self.silence_client();
            }
            Event::SilencedByBridge => self.update(|park| park.silenced_by_bridge = true),
            Event::Slot(slot) => self.update(|park| park.slot = Some(slot)),
            Event::Delivery(outcome) => self.delivery_answered(outcome, now),
            Event::End(ending) => self.end(ending),
            Event::Restarted => self.restarted(now),
            // A park that is pending is announced by the process that takes it up.
            Event::ProcessGone if !self.is_pending() => {
                self.update(|park| park.announce_at = park.announce_at.and(Some(now)));
            }
            Event::Obstacle(reason) if self.is_pending() => self.need_human(reason),
            _ => {}
        }
        self.forget_the_future(now);
        self.advance(rules, now);
        std::mem::take(&mut self.actions)
    }

    pub fn park(&self) -> Option<&Park> {
        self.park.as_ref()
    }

    pub fn is_pending(&self) -> bool {
        self.is(Park::is_pending)
    }

    /// The number of the resume that is next or under way, since the last real answer.
    pub fn attempt(&self) -> u32 {
        self.spent.limited.saturating_add(self.spent.failed).saturating_add(1)
    }

    /// When the resume goes out, if nothing changes. `Timestamp::MAX` under a pause with no end, or a hold.
    pub fn resumes_at(&self, rules: &Rules, now: Timestamp) -> Option<Timestamp> {
        let park = self.park.as_ref().filter(|park| matches!(park.phase, Phase::Waiting | Phase::Delivering))?;
        if self.held {
            return Some(Timestamp::MAX);
        }
        if park.urgent {
            return Some(now);
        }
        if park.client_retries {
            return Some(park.stop.cause.reset?.at);
        }
        let quiet = rules.settings.quiet_after_typing.0.min(if self.keyless { TYPING } else { SignedDuration::MAX });
        let typing_until = self.typed.filter(|&typed| within(typed, quiet, now)).map(|typed| after(typed, quiet));
        let due = self.due(park, rules).max(typing_until.unwrap_or(Timestamp::MIN));
        let free = rules.free_from(due.max(now));
        Some(if free > now { free } else { due })
    }

    /// When to send [`Event::Tick`].
    pub fn deadline(&self, rules: &Rules, now: Timestamp) -> Option<Timestamp> {
        let park = self.park.as_ref()?;
        let next = match park.phase {
            _ if park.announce_at.is_some() => park.announce_at,
            _ if park.client_retries => None,
            Phase::Waiting if rules.settings.enabled => {
                self.resumes_at(rules, now).into_iter().chain(self.silence_at(rules, now)).min()
            }
            Phase::Sent { at } => Some(after(at, ARRIVAL)),
            _ => None,
        };
        next.filter(|&at| at != Timestamp::MAX)
    }

    fn due(&self, park: &Park, rules: &Rules) -> Timestamp {
        if park.asked_early || park.after_death {
            park.stop.at
        } else {
            rules.due(&park.stop, &self.spent, park.slot.unwrap_or(0))
        }
    }

    fn is(&self, test: impl FnOnce(&Park) -> bool) -> bool {
        self.park.as_ref().is_some_and(test)
    }

    fn update(&mut self, change: impl FnOnce(&mut Park)) {
        if let Some(park) = &mut self.park {
            change(park);
        }
    }

    fn announce(&mut self, notice: Notice) {
        self.actions.push(Action::Announce(notice));
    }

    /// Changes the phase, and leaves no delivery running.
    fn move_to(&mut self, phase: Phase) {
        if self.is(|park| park.phase == Phase::Delivering) {
            self.actions.push(Action::Withdraw);
        }
        self.update(|park| (park.phase, park.delay) = (phase, None));
    }

    /// An Esc for the client's wait must not outlive its park either: the next park would take it for the user's.
    fn take_park(&mut self) -> Option<Park> {
        if self.is(|park| park.phase == Phase::Delivering || park.client_silenced) {
            self.actions.push(Action::Withdraw);
        }
        self.park.take()
    }

    fn unfollow(&mut self, ending: Ending) {
        self.end(ending);
        let (actions, stops) = (std::mem::take(&mut self.actions), self.stops.wrapping_add(1));
        *self = Self { actions, stops, typed: self.typed, ..Self::default() };
    }

    fn restarted(&mut self, now: Timestamp) {
        self.update(|park| (park.client_retries, park.brief, park.silenced_by_bridge) = (false, false, false));
        let Some(park) = self.park.as_mut().filter(|park| park.is_pending()) else { return };
        park.phase = Phase::Waiting;
        // The new process may arm a wait of its own, but the old one's Esc is about to be read again.
        if std::mem::take(&mut park.client_silenced) {
            self.cancelled = Some(now);
        }
    }

    fn resume_now(&mut self) {
        if self.is(|park| !park.resume_went_out()) {
            self.move_to(Phase::Waiting);
            self.update(|park| (park.urgent, park.announce_at) = (true, None));
        }
    }

    fn cancel(&mut self, ending: Ending, at: Timestamp) {
        self.cancelled = Some(at);
        if self.is(|park| park.phase != Phase::Cancelled) {
            self.move_to(Phase::Cancelled);
            self.update(|park| (park.urgent, park.announce_at) = (false, None));
            self.announce(Notice::Ended(ending));
        }
    }

    fn silence_client(&mut self) {
        if self.park.is_some() {
            self.update(|park| (park.client_silenced, park.silenced_by_bridge) = (true, false));
            self.actions.push(Action::SilenceClient);
        }
    }

    /// When to cancel the client's own wait, because it would fire while the user is holding resumes.
    fn silence_at(&self, rules: &Rules, now: Timestamp) -> Option<Timestamp> {
        let park = self.park.as_ref().filter(|park| !park.client_silenced && !park.urgent && !park.after_hold)?;
        let reset = park.stop.cause.reset?.at;
        let held = |at| self.held || rules.free_from(at) > at;
        (held(reset.max(now)) || held(self.due(park, rules).max(now))).then_some(reset)
    }

    fn delivery_answered(&mut self, outcome: Outcome, now: Timestamp) {
        let Some(park) = &mut self.park else { return };
        match outcome {
            Outcome::Returned if matches!(park.phase, Phase::Sent { .. }) => park.phase = Phase::Waiting,
            Outcome::Returned => {}
            _ if park.phase != Phase::Delivering => {}
            Outcome::Delivered => {
                (park.phase, park.delay, park.urgent) = (Phase::Sent { at: now }, None, false);
                park.sent += 1;
                self.turn_began = Some(now);
            }
            Outcome::NotYet(reason) => {
                if park.delay.replace(reason.clone()).as_ref() != Some(&reason) {
                    self.announce(Notice::Delayed(reason));
                }
            }
            Outcome::Impossible(reason) => self.need_human(reason),
        }
    }

    fn need_human(&mut self, reason: Reason) {
        self.move_to(Phase::NeedsHuman { reason: reason.clone() });
        self.update(|park| (park.urgent, park.announce_at) = (false, None));
        self.announce(Notice::NeedsHuman(reason));
    }

    fn end(&mut self, ending: Ending) {
        // A stop that is not announced yet may have replaced one that the user still expects to be resumed.
        let untold = |park: &Park| park.announce_at.is_some() && !park.again && park.phase != Phase::Cancelled;
        let was_pending = self.is(|park| !park.brief && (park.is_pending() || park.resume_went_out() || untold(park)));
        self.take_park();
        if was_pending {
            self.announce(Notice::Ended(ending));
        }
    }

    /// Does whatever the time or a change of rules has made due.
    fn advance(&mut self, rules: &Rules, now: Timestamp) {
        self.announce_park(rules, now);
        let Some(park) = self.park.as_ref().filter(|park| park.announce_at.is_none() && !park.client_retries) else {
            return;
        };
        let due = rules.settings.enabled && self.resumes_at(rules, now).is_some_and(|at| at <= now);
        match park.phase {
            Phase::Waiting if due => {
                let stop = park.stop.id.clone().unwrap_or_else(|| park.stop.at.as_second().to_string());
                self.actions.push(Action::Resume(Resume { stop, attempt: park.sent + 1, urgent: park.urgent }));
                self.update(|park| park.phase = Phase::Delivering);
            }
            Phase::Waiting if rules.settings.enabled && self.silence_at(rules, now).is_some_and(|at| at <= now) => {
                self.silence_client();
            }
            Phase::Delivering if !due => {
                self.actions.push(Action::Withdraw);
                self.update(|park| park.phase = Phase::Waiting);
            }
            Phase::Sent { at } if !within(at, ARRIVAL, now) => {
                self.need_human(Reason::ResumeLost);
            }
            _ => {}
        }
    }

    fn announce_park(&mut self, rules: &Rules, now: Timestamp) {
        let Some(park) = self.park.as_mut() else { return };
        if park.announce_at.take_if(|&mut at| at <= now || at > after(now, RECORD_GRACE)).is_none() {
            return;
        }
        if matches!(park.phase, Phase::Waiting | Phase::GaveUp { .. }) {
            // The attempts may have been reset since the marker did.
            park.phase = rules.verdict(&park.stop, &self.spent);
        }
        let Park { stop, phase, again, slot, .. } = park.clone();
        match phase {
            Phase::Waiting => {
                if let Some(reset) = stop.cause.reset.filter(|reset| reset.at > now && slot.is_none()) {
                    self.actions.push(Action::ClaimSlot(reset.at));
                }
                let resumes_at = self.resumes_at(rules, now).unwrap_or(now);
                self.announce(Notice::Parked { label: stop.cause.label, resumes_at, again });
            }
            Phase::NeedsHuman { reason } if !again => self.announce(Notice::NeedsHuman(reason)),
            Phase::GaveUp { reason } if !again => self.announce(Notice::GaveUp(reason)),
            // Not before now, since a prompt that follows its marker lifts the cancel.
            Phase::Cancelled if stop.cause.kind == Kind::UsageLimit => self.silence_client(),
            _ => {}
        }
    }
}
