//! Carries out what the park asks for, and sees one delivery at a time through.

use jiff::{SignedDuration, Timestamp};

use super::{Delivering, Delivery, Process, Session};
use crate::calls::last_turn::LastTurn;
use crate::calls::pending::Offer;
use crate::delivery::by_bridge::is_better_typed;
use crate::delivery::step::{Progress, Purpose, Sender, Step};
use crate::delivery::way::Way;
use crate::effect::{Effect, ProcessEffect, Timer};
use crate::event::{Event, Outcome};
use crate::history::HistoryEvent;
use crate::input::{Access, Facts, Method};
use crate::journal::Note;
use crate::notice::Notice;
use crate::parking::action::Action;
use crate::parking::park::{Park, Phase};
use crate::reason::{Fault, Reason};
use crate::request::{CallerId, Done, Refusal};
use crate::saved::Role;
use crate::seen::Activity;
use crate::text::Text;
use crate::time::after;

/// Most obstacles end with an event. This is for those that do not, such as a pane that leaves copy mode.
const RETRY_BLOCKED: SignedDuration = SignedDuration::from_secs(60);
/// A wake that exists has called within this long of its stop, or of the adoption.
const WAKE_CALLS: SignedDuration = SignedDuration::from_secs(3);

impl Session {
    pub(super) fn tell_park(&mut self, event: Event, now: Timestamp) {
        let stops = self.saved.parking.stops;
        // A client that gives up on its own retries has stopped once.
        let was_counted = self.saved.park().is_some_and(|park| park.client_retries && !park.brief);
        self.saved.parking.keyless =
            self.needs_bridge() || self.way() == Some(Way::Bridge) && self.view.activity != Activity::Dialog;
        self.saved.parking.held = self.saved.hold.is_some();
        let actions = self.saved.parking.handle(event, &self.rules, now);
        if self.saved.parking.stops != stops {
            self.delivering.has_claim = false;
            self.delivering.by_bridge.new_stop();
            self.delivering.by_keys.new_stop();
            if !self.is_prompting() {
                self.delivering.by_command.new_stop();
            }
            let is_news = |park: &&Park| !(park.after_hold || park.after_death || park.brief || was_counted);
            let stop = self.saved.park().filter(is_news).map(|park| &park.stop);
            let stopped = stop.map(|stop| HistoryEvent::Stopped { label: stop.cause.label.clone() });
            self.out.effects.extend(stopped.map(Effect::History));
        }
        for action in actions {
            match (action, self.agent().and_then(|agent| agent.defect.clone())) {
                (Action::Announce(Notice::Parked { label, .. }), Some(defect)) => {
                    self.tell_park(Event::Obstacle(Reason::from(label).and(defect)), now);
                }
                (Action::Announce(notice), _) => self.notices.push(notice),
                (Action::ClaimSlot(reset), _) => self.slot_wanted = Some(reset),
                // An orphan's next process is asked again.
                _ if self.process.is_none() => {}
                (Action::Resume(resume), _) => match Text::new(&self.rules.settings.message.prompt()) {
                    Ok(text) => self.begin_delivery(Purpose::Resume(resume, text)),
                    Err(error) => self.tell_park(Event::Obstacle(Reason::BadMessage(error)), now),
                },
                (Action::Withdraw, _) if self.is_prompting() => {}
                (Action::Withdraw, _) => self.abandon_delivery(),
                (Action::SilenceClient, _) if self.purpose() == Some(&Purpose::SilenceClient) => {}
                (Action::SilenceClient, _) => self.begin_delivery(Purpose::SilenceClient),
            }
        }
    }

    /// The first way that a resume would try.
    pub(super) fn way(&self) -> Option<Way> {
        let agent = self.agent().filter(|_| self.is_watching())?;
        match agent.method {
            Method::Command { .. } => Some(Way::Command),
            Method::Relaunch => Some(Way::Relaunch),
            Method::Bridge => self.delivering.by_bridge.is_open().then_some(Way::Bridge),
            Method::Keys if self.is_absent() => None,
            Method::Keys if self.delivering.by_bridge.is_open() => Some(Way::Bridge),
            Method::Keys if self.holds_terminal() => Some(Way::Keys),
            Method::Keys if self.delivering.wake.is_some() => Some(Way::Wake),
            // A wake calls only once there is a stop.
            Method::Keys if agent.caveat.is_none() && self.saved.park().is_none() => Some(Way::Wake),
            Method::Keys => self.view.inbox.as_ref().map(|_| Way::Inbox),
        }
    }

    pub(super) fn holds_terminal(&self) -> bool {
        self.saved.role == Role::Supervised && !self.saved.background
    }

    pub(super) fn purpose(&self) -> Option<&Purpose> {
        Some(&self.delivering.current.as_ref()?.purpose)
    }

    /// The caller whose text is being delivered.
    pub(super) fn prompting(&self) -> Option<CallerId> {
        if let Purpose::Prompt(Sender::Caller(caller), _) = self.purpose()? { Some(*caller) } else { None }
    }

    fn is_prompting(&self) -> bool {
        matches!(self.purpose(), Some(Purpose::Prompt(..)))
    }

    /// Whether the delivery has gone too far to be dropped without a trace.
    pub(super) fn delivery_has_begun(&self) -> bool {
        let Delivering { by_keys, by_command, .. } = &self.delivering;
        self.purpose().is_some_and(|purpose| by_keys.holds_keyboard() || by_command.has_begun(purpose))
    }

    pub(super) fn begin_delivery(&mut self, purpose: Purpose) {
        self.abandon_delivery();
        self.delivering.current =
            Some(Delivery { purpose, probed: false, claimed: false, governed: false, due_since: None });
    }

    pub(super) fn abandon_delivery(&mut self) {
        match self.delivering.current.take().map(|delivery| delivery.purpose) {
            None => return,
            Some(Purpose::SilenceClient) => self.settle_cancels(None),
            Some(Purpose::Prompt(..)) => self.calls.last_turn.unconfirmed = None,
            Some(Purpose::Resume(..)) => {}
        }
        self.notices.extend(self.delivering.by_keys.abandon(&mut self.view).map(Notice::Warning));
    }

    /// The client's own wait has been dealt with, or `trouble` says why not.
    pub(super) fn settle_cancels(&mut self, trouble: Option<Reason>) {
        for caller in self.delivering.cancelling.drain(..) {
            self.out.done(caller, trouble.clone().map_or(Done::Cancelled, Done::CancelledBut));
        }
        self.notices.extend(trouble.map(Notice::Warning));
    }

    /// Each stop starts a wake, and a hook that is also installed starts two. One is enough.
    pub(super) fn hold_wake(&mut self, wake: Option<(CallerId, Timestamp)>) {
        if let Some((older, _)) = std::mem::replace(&mut self.delivering.wake, wake) {
            self.out.done(older, Done::HookNotNeeded);
        }
    }

    pub(super) fn claimed(&mut self, ours: bool, now: Timestamp) {
        self.delivering.has_claim = ours;
        if ours {
            return self.out.log(Note::Resuming(self.saved.parking.attempt()));
        }
        self.out.log(Note::ClaimedElsewhere);
        self.delivering.current = None;
        self.tell_park(Event::Delivery(Outcome::Delivered), now);
    }

    pub(super) fn deliver(&mut self, facts: Option<&Facts>, now: Timestamp) {
        let may_step = !self.is_absent()
            && !self.awaits_wake(now)
            && self.process.as_ref().is_some_and(|process| process.closing.is_none());
        let Some((delivery, facts)) = self.delivering.current.as_ref().filter(|it| it.probed && may_step).zip(facts)
        else {
            return;
        };
        if self.holds_delivery() {
            return;
        }
        let purpose = delivery.purpose.clone();
        if let Purpose::Resume(resume, _) = &purpose {
            // However long the resume has been held up, the work must be where it was when its first key goes.
            if let Some(change) = self.change_of_place(facts).filter(|_| !resume.urgent && !self.delivery_has_begun()) {
                return self.tell_park(Event::Obstacle(change.and(Reason::ResumeAnyway(self.name()))), now);
            }
            if self.lets_duplicate_go_first(facts, now) {
                return;
            }
            if let Some(delivery) = self.delivering.current.as_mut().filter(|delivery| !delivery.claimed) {
                delivery.claimed = true;
                return self.out.push(Effect::Claim(resume.clone()));
            }
        }
        let had_begun = self.delivery_has_begun();
        // The terminal no longer leads to a conversation that has moved, and is nothing to one that takes no keys.
        let access = if self.saved.background || self.needs_bridge() { Access::None } else { facts.access };
        let progress = self.step(&purpose, access, now);
        if self.is_prompting() && !had_begun && (self.delivery_has_begun() || matches!(progress, Progress::Delivered)) {
            self.calls.last_turn = LastTurn::prompting(now);
            if self.is_sending_task() {
                self.task_is_sent(now);
            }
        }
        match (progress, purpose) {
            (Progress::NotYet(at), _) => self.out.set(Timer::Delivery, at),
            (Progress::Blocked(reason), Purpose::Resume(..)) => {
                self.out.set(Timer::Delivery, after(now, RETRY_BLOCKED));
                self.tell_park(Event::Delivery(Outcome::NotYet(reason)), now);
            }
            (Progress::Blocked(reason), purpose) => self.delivery_ended(&purpose, Some(reason.into()), now),
            (Progress::Impossible(fault), purpose) => self.delivery_ended(&purpose, Some(fault), now),
            (Progress::Delivered, purpose) => self.delivery_ended(&purpose, None, now),
        }
    }

    fn step(&mut self, purpose: &Purpose, access: Access, now: Timestamp) -> Progress {
        let (method, unwatched) = (self.agent().map(|agent| agent.method), self.unwatched().cloned());
        let Delivering { by_bridge, by_keys, by_command, wake, .. } = &mut self.delivering;
        let (started, quiet) = (by_keys.started, self.rules.settings.quiet_after_typing.0);
        let step = &mut Step { view: &mut self.view, access, wake, out: &mut self.out, started, now };
        let has_transcript = self.saved.conversation.as_ref().is_some_and(|it| it.transcript.is_some());
        let between_runs = self.process.as_ref().is_some_and(|process| process.between_runs.is_some());
        match (method, purpose) {
            // An Esc comes first here, since it also takes the wait off the client's screen.
            (Some(Method::Keys), Purpose::SilenceClient) => match by_keys.step(purpose, quiet, step) {
                failure @ Progress::Impossible(_) => by_bridge.silence(step).unwrap_or(failure),
                progress => progress,
            },
            (Some(Method::Keys), _) if by_keys.has_begun() => by_keys.step(purpose, quiet, step),
            (Some(Method::Keys), _) if is_better_typed(purpose, step) => by_keys.step(purpose, quiet, step),
            (Some(Method::Keys), _) => {
                by_bridge.step(purpose, quiet, step).unwrap_or_else(|| by_keys.step(purpose, quiet, step))
            }
            (Some(Method::Bridge), Purpose::SilenceClient) => Progress::Delivered,
            (Some(Method::Bridge), _) => match unwatched {
                Some(why) => Progress::Blocked(why),
                None => by_bridge
                    .step(purpose, quiet, step)
                    .filter(|_| by_bridge.is_open())
                    .unwrap_or_else(|| by_bridge.obstacle(step)),
            },
            (Some(Method::Command { prompts: false, .. }), Purpose::Prompt(..)) => {
                Progress::impossible(Reason::NoAnswers)
            }
            (Some(Method::Command { prepares, .. }), _) => by_command.step(purpose, has_transcript, prepares, step),
            (_, Purpose::Resume(..)) if !between_runs => Progress::NotYet(None),
            (_, Purpose::Resume(_, text)) => {
                self.process.iter_mut().for_each(|process| process.between_runs = None);
                self.out.push(Effect::Process(ProcessEffect::Relaunch(text.clone())));
                Progress::Delivered
            }
            _ => Progress::Delivered,
        }
    }

    fn delivery_ended(&mut self, purpose: &Purpose, mut fault: Option<Fault>, now: Timestamp) {
        self.delivering.current = None;
        self.quota.turn_ended.take_if(|_| fault.is_none() && purpose.text().is_some());
        let took_no_esc = !self.delivering.by_keys.has_begun() && self.view.client_waits;
        // After the last key there is nothing left to drop, but the bridge may have finished what an Esc could not.
        let left = self.delivering.by_keys.abandon(&mut self.view);
        if let Some((fault, left)) = fault.as_mut().zip(left.clone()) {
            fault.reason = fault.reason.clone().and(left);
        }
        match purpose {
            Purpose::Resume(..) => {
                self.delivering.has_resumed |= fault.is_none();
                let outcome = fault.map(|fault| Outcome::Impossible(self.log_fault(fault)));
                self.tell_park(Event::Delivery(outcome.unwrap_or(Outcome::Delivered)), now);
            }
            Purpose::SilenceClient => {
                if fault.is_none() && took_no_esc {
                    self.tell_park(Event::SilencedByBridge, now);
                }
                self.settle_cancels(fault.map(|fault| fault.reason));
            }
            &Purpose::Prompt(sender, _) => {
                let last_turn = &mut self.calls.last_turn;
                last_turn.unconfirmed = last_turn.unconfirmed.and(Some(now)).filter(|_| fault.is_none());
                let Sender::Caller(caller) = sender else {
                    return fault.into_iter().for_each(|fault| self.task_not_sent(fault, left.is_some(), now));
                };
                match self.calls.queue.iter_mut().find(|call| call.caller == caller) {
                    Some(call) => {
                        call.outcome =
                            Some(fault.map_or(Offer::Sent, |fault| Offer::Refused(Refusal::Undeliverable(fault))))
                    }
                    // Nobody else is left to hear of it.
                    None => self.notices.extend(left.map(Notice::Warning)),
                }
            }
        }
    }

    fn change_of_place(&self, facts: &Facts) -> Option<Reason> {
        let is_recorded = self.saved.park().is_some_and(|park| park.stop.id.is_some());
        let moved = self.saved.place.as_ref()?.change(facts.place.as_ref());
        moved.or((is_recorded && facts.transcript_gone).then_some(Reason::TranscriptGone))
    }

    /// No key can resume an adopted agent. True while a wake or a bridge may yet call; after that, with no inbox
    /// either, the user is told.
    fn awaits_wake(&mut self, now: Timestamp) -> bool {
        let lacks_wake = self.saved.role == Role::Adopted
            && self.agent().is_some_and(|agent| agent.method == Method::Keys)
            && self.delivering.wake.is_none()
            && !self.delivering.by_bridge.is_open();
        let Some(Process { agent: Some(agent), since, .. }) = self.process.as_ref().filter(|_| lacks_wake) else {
            return false;
        };
        let is_due = |park: &&Park| {
            matches!(park.phase, Phase::Waiting | Phase::Delivering) && !self.view.client_waits && !park.client_retries
        };
        let since = (*since).max(self.delivering.by_bridge.since);
        let stopped = self.saved.park().filter(is_due).map(|park| park.stop.at.max(since));
        let may_call =
            self.saved.park().is_some() && self.out.wait_for(Timer::Wake, stopped.unwrap_or(since), WAKE_CALLS, now);
        if stopped.is_some() && !may_call && self.view.inbox.is_none() {
            self.tell_park(Event::Obstacle(Reason::AdoptedWithoutWake(agent.name.clone())), now);
        }
        may_call
    }
}
