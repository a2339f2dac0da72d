//! Lets outside calls in, gives each text its turn, and answers when the work is done.
//!
//! An agent's text goes in through the same delivery as a resume, and so under the same rules. The guards here are
//! against accidents: any process of the user's can do what the user can.

use jiff::{SignedDuration, Timestamp};

use super::{Calls, Session};
use crate::calls::call::{Answer, Call, Verb};
use crate::calls::pending::{HeldUp, Offer, Pending, deadlock};
use crate::calls::shell::Shell;
use crate::delivery::step::{Purpose, Sender};
use crate::effect::Timer;
use crate::input::Facts;
use crate::journal::Note;
use crate::notice::Notice;
use crate::reason::Reason;
use crate::request::{CallerId, Origin, Refusal, Response};
use crate::state::State;
use crate::text::Text;
use crate::time::after;

/// A call may overrun its time by this much, rather than report as unsent a text that is going in.
const TYPING: SignedDuration = SignedDuration::from_secs(1);
/// How long a prompt may take to show in the transcript.
const ARRIVAL: SignedDuration = SignedDuration::from_secs(45);
/// A prompt does not start this close to a resume.
const RESUME_NEAR: SignedDuration = SignedDuration::from_secs(3);

impl Session {
    pub(super) fn take_call(&mut self, caller: CallerId, origin: Origin, call: Call, now: Timestamp) {
        let Call { verb, timeout, by_user } = call;
        self.process.iter_mut().for_each(|process| process.unused_since = None);
        let (deadline, held_up_by) = (after(now, timeout.min(self.rules.settings.max_wait).0), HeldUp::EarlierCall);
        let call = Pending {
            caller,
            origin,
            verb,
            by_user,
            deadline,
            underway: false,
            sent: false,
            held_up_by,
            outcome: None,
        };
        self.calls.arriving.push(call);
    }

    pub(super) fn drop_calls_of(&mut self, caller: CallerId) {
        self.calls.queue.retain(|call| call.caller != caller);
        self.calls.waits.retain(|call| call.caller != caller);
    }

    /// Moves every call on as far as it goes.
    pub(super) fn serve_calls(&mut self, facts: Option<&Facts>, now: Timestamp) {
        if let Some(facts) = facts {
            std::mem::take(&mut self.calls.arriving).into_iter().for_each(|call| self.admit(call, facts, now));
        }
        // A turn that is held at its first step may have no record yet.
        let is_held = self.holds_step();
        let last_turn = &mut self.calls.last_turn;
        let lost = last_turn
            .unconfirmed
            .take_if(|&mut sent| !is_held && !self.out.wait_for(Timer::Transcript, sent, ARRIVAL, now));
        last_turn.lost |= lost.is_some();
        self.notices.extend(lost.map(|_| Notice::NeedsHuman(Reason::PromptLost)));
        self.withdraw_ended_call(now);
        // A wait is answered before the next text goes in, or it would miss the result that it was waiting for.
        for call in std::mem::take(&mut self.calls.waits) {
            let state = self.state_for_calls(now);
            let Verb::Wait(states) = &call.verb else { continue };
            let reached = if states.is_empty() { state.is_at_rest() } else { states.contains(&state) };
            // The opt-in may have been taken back.
            match self.refusal(&call, false) {
                Some(refusal) => self.out.refuse(call.caller, refusal),
                None if reached || call.deadline <= now => self.answer(&call, !reached, now),
                None => self.calls.waits.push(call),
            }
        }
        while let Some(first) = self.next_in_turn() {
            if let Some(first) = self.serve(first, facts, now) {
                self.calls.queue.push_front(first);
                break;
            }
            self.withdraw_ended_call(now);
        }
        while let Some(late) = self.calls.queue.iter().skip(1).position(|call| call.deadline <= now)
            && let Some(call) = self.calls.queue.remove(late + 1)
        {
            self.answer(&call, true, now);
        }
        // They are saved before a call is let in, so that of two sessions that call each other, one sees the circle.
        self.saved.callers.clear();
        for call in self.calls.arriving.iter().chain(&self.calls.queue).chain(&self.calls.waits) {
            self.out.set(Timer::Call, call.deadline);
            if let Origin::Session(name) = &call.origin {
                self.saved.callers.push(name.clone());
            }
        }
    }

    pub(super) fn end_calls(&mut self, code: Option<u8>) {
        let result = self.result(State::Exited);
        for call in self.calls.arriving.drain(..).chain(self.calls.queue.drain(..)).chain(self.calls.waits.drain(..)) {
            let answer = Answer { exit_code: code.map(i32::from), ..call.report(result.clone()) };
            self.out.respond(call.caller, Response::Answer(answer));
        }
    }

    fn admit(&mut self, call: Pending, facts: &Facts, now: Timestamp) {
        let refusal = self.refusal(&call, facts.agent_in_front).or_else(|| match &call.origin {
            Origin::Session(origin) if call.verb != Verb::Read => deadlock(&facts.waited_for, origin, &self.saved.name),
            _ => None,
        });
        if !call.verb.only_looks() {
            let (verb, bytes, from) = (call.verb.name(), call.verb.text().map(str::len), call.origin.clone());
            self.out.log(Note::Call { verb, bytes, from, refused: refusal.is_some() });
        }
        match (refusal, &call.verb, &mut self.calls.shell) {
            (Some(refusal), ..) => self.out.refuse(call.caller, refusal),
            (_, Verb::Interrupt, None) => self.out.refuse(call.caller, Refusal::NeverInterrupts),
            (_, Verb::Interrupt, Some(shell)) => {
                shell.interrupt(&mut self.out, now);
                self.answer(&call, false, now);
            }
            (_, Verb::Read, _) => self.answer(&call, false, now),
            (_, Verb::Wait(_), _) => self.calls.waits.push(call),
            (_, Verb::Send(_) | Verb::Prompt(_), _) => self.calls.queue.push_back(call),
        }
    }

    /// Why this session does not take the call now.
    fn refusal(&self, call: &Pending, agent_in_front: bool) -> Option<Refusal> {
        let types = !call.verb.only_looks();
        match (self.saved.takes_prompts(&self.rules.settings), agent_in_front) {
            // They could see as much by attaching.
            _ if call.by_user && !types => None,
            (false, true) => Some(Refusal::NotAllowedInside(self.name())),
            (false, false) => self.agent().map(|_| Refusal::NotAllowed(self.name())),
            (true, inside) => (inside && types).then(|| Refusal::AgentInside(self.name())),
        }
    }

    /// Takes back what was begun for a call that is over. A sequence runs to its end, or its text would be left behind.
    fn withdraw_ended_call(&mut self, now: Timestamp) {
        let first = self.calls.queue.front().filter(|first| !first.sent);
        let (first, is_waiting) = (first.map(|first| first.caller), first.is_some());
        if let Some(shell) = &mut self.calls.shell {
            shell.advance(is_waiting, &mut self.out, now);
        } else if self.prompting().is_some_and(|caller| Some(caller) != first) && !self.delivery_has_begun() {
            self.abandon_delivery();
        }
    }

    /// A running program's answer goes ahead of the prompts that are waiting for that program to end.
    fn next_in_turn(&mut self) -> Option<Pending> {
        let Calls { queue, shell, .. } = &mut self.calls;
        let held_up = shell.as_ref().is_some_and(Shell::runs_command) && queue.front().is_some_and(|first| !first.sent);
        let answer = queue.iter().position(|call| held_up && matches!(call.verb, Verb::Send(_)));
        queue.remove(answer.unwrap_or(0))
    }

    /// Gives the call back if it is not over.
    fn serve(&mut self, mut call: Pending, facts: Option<&Facts>, now: Timestamp) -> Option<Pending> {
        let only_sends = matches!(call.verb, Verb::Send(_));
        let is_asking = self.view.activity.is_dialog();
        let outcome = call.outcome.take().map(|outcome| match outcome {
            Offer::Refused(_) if is_asking => Offer::Declined(HeldUp::Question),
            outcome => outcome,
        });
        match outcome.or_else(|| self.offer(&call, only_sends, facts, now)) {
            None => {}
            Some(Offer::Sent) => call.sent = true,
            Some(Offer::Underway) if call.underway => {}
            Some(Offer::Underway) => {
                (call.underway, call.held_up_by) = (true, HeldUp::BeingTyped);
                call.deadline = call.deadline.max(after(now, TYPING));
            }
            Some(Offer::NotYet(why)) => call.held_up_by = why,
            Some(Offer::Declined(why)) => {
                call.held_up_by = if call.underway { HeldUp::BrokenOff } else { why };
                self.answer(&call, false, now);
                return None;
            }
            Some(Offer::Refused(refusal)) => {
                self.out.refuse(call.caller, refusal);
                return None;
            }
        }
        let has_begun = self.calls.shell.as_ref().map_or(self.calls.last_turn.unconfirmed.is_none(), Shell::has_begun);
        let over = call.sent && has_begun && (only_sends || self.state_for_calls(now).is_at_rest());
        if !over && call.deadline > now {
            return Some(call);
        }
        self.answer(&call, !over, now);
        None
    }

    /// `None` if there is no text left to offer, or if that has to wait for a probe.
    fn offer(&mut self, call: &Pending, only_sends: bool, facts: Option<&Facts>, now: Timestamp) -> Option<Offer> {
        let text = call.unsent_text()?;
        // What is in the foreground, and what is allowed, may have changed while the call waited.
        if let Some(refusal) = self.refusal(call, facts.is_some_and(|facts| facts.agent_in_front)) {
            return Some(Offer::Refused(refusal));
        }
        if let Some(shell) = &mut self.calls.shell {
            return Some(shell.offer(text, only_sends, facts?, &mut self.out, now));
        }
        let text = match Text::new(text) {
            Ok(text) => text,
            Err(error) => return Some(Offer::Refused(Refusal::Text(error))),
        };
        let is_asking = self.view.activity.is_dialog();
        let resume_is_near = self.saved.resumes_at.is_some_and(|at| at < after(now, RESUME_NEAR));
        let offer = match self.state(now).0 {
            _ if self.delivery_has_begun() && self.prompting() == Some(call.caller) => return Some(Offer::Underway),
            _ if self.delivery_has_begun() => return Some(Offer::NotYet(HeldUp::EarlierCall)),
            _ if !self.is_watching() => Offer::Refused(Refusal::NotWatching),
            State::Parked if self.saved.hold.is_some() => Offer::NotYet(HeldUp::Held),
            State::Parked if is_asking || resume_is_near => Offer::NotYet(HeldUp::Parked),
            _ if is_asking && call.underway => Offer::Declined(HeldUp::Question),
            // Keys that were broken off are taken up again where they were.
            _ if call.underway && self.prompting() == Some(call.caller) => return Some(Offer::Underway),
            State::Working | State::Resuming => Offer::NotYet(HeldUp::EarlierTurn),
            _ if is_asking => Offer::Declined(HeldUp::Question),
            _ if self.purpose().is_some() => return Some(Offer::NotYet(HeldUp::Unsettled)),
            _ => {
                self.begin_delivery(Purpose::Prompt(Sender::Caller(call.caller), text));
                return Some(Offer::NotYet(HeldUp::Unsettled));
            }
        };
        if self.prompting().is_some() {
            self.abandon_delivery();
        }
        Some(offer)
    }

    pub(super) fn refuse_held_prompts(&mut self) {
        for call in std::mem::take(&mut self.calls.queue) {
            self.out.refuse(call.caller, Refusal::CancelledInHold);
        }
    }

    /// To a caller, a program with no marks is idle once its output has gone quiet.
    fn state_for_calls(&mut self, now: Timestamp) -> State {
        match self.calls.shell.as_ref().and_then(|shell| shell.quiet_at(now)) {
            Some(at) if at <= now => State::Idle,
            at => {
                self.out.set(Timer::Shell, at);
                self.state(now).0
            }
        }
    }

    fn result(&self, state: State) -> Answer {
        self.calls.shell.as_ref().map_or_else(|| self.calls.last_turn.answer(state), |shell| shell.answer(state))
    }

    fn answer(&mut self, call: &Pending, timed_out: bool, now: Timestamp) {
        self.update_state(now);
        let state = self.state_for_calls(now);
        let answer = call.report(self.result(state));
        let reason = answer.reason.or(self.saved.reason.clone());
        let answer = Answer { reason, timed_out, resumes_at: self.saved.resumes_at, ..answer };
        let respond = if call.verb == Verb::Read { Response::Screen } else { Response::Answer };
        self.out.respond(call.caller, respond(answer));
    }
}
