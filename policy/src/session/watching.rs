//! Takes in what the agent and the user do, and changes to the settings.

use jiff::{SignedDuration, Timestamp};

use super::{News, Session};
use crate::effect::Timer;
use crate::event::{Author, Cause, Event, Kind, Reset, Stop};
use crate::journal::Note;
use crate::notice::{Ending, Notice};
use crate::parking::park::Phase;
use crate::parking::schedule::Rules;
use crate::reason::Reason;
use crate::seen::{Model, Seen};
use crate::state::State;
use crate::time::within;
use crate::view::RECORDED;
use crate::view::keys::Keypress;
use crate::words::Identifier;

/// How long a question may wait before the user hears of it.
const UNANSWERED: SignedDuration = SignedDuration::from_mins(2);

impl Session {
    pub(super) fn see(&mut self, seen: Vec<Seen>, now: Timestamp) {
        for seen in seen {
            self.note_prompt(&seen, now);
            if let Seen::Event(event) = &seen {
                self.note_turn_before(event, now);
                self.note_for_task(event, now);
            }
            self.view.observe(&seen, now);
            self.delivering.by_keys.observe(&seen);
            self.calls.last_turn.observe(&seen);
            if let Some(process) = &mut self.process {
                process.unused_since = None;
            }
            match seen {
                Seen::Event(event) => self.take_event(event, now),
                Seen::Activity(activity) => self.asking_since = activity.is_dialog().then_some(now),
                Seen::TurnEnded if self.needs_bridge() && self.phase() == Some(&Phase::Arrived) => {
                    self.resume_was_unanswered(now)
                }
                Seen::ToolReturned => self.tool_has_returned(),
                Seen::Workplace(folder) => self.saved.workplace = Some(folder),
                Seen::Duplicates(others) => self.see_duplicates(others),
                Seen::Conversation(conversation) => self.saved.conversation = Some(conversation),
                Seen::Moved { to, .. } => self.moved(to, now),
                Seen::RunsIn(pid) => self.runs_in(pid, now),
                Seen::Dismissed => self.dismissed(now),
                Seen::Closed => self.finish(None, now),
                Seen::ResumeHeld(reason) if matches!(self.phase(), Some(Phase::Sent { .. })) => {
                    self.tell_park(Event::Obstacle(reason), now);
                }
                Seen::Retrying(cause, at) if self.heeds_retries() => self.client_will_retry(cause, at, now),
                Seen::Model(model) => self.model_is(model, now),
                Seen::Usage(reading) => self.quota.news.push(News::Reading(reading)),
                Seen::Notice(reason) => self.notices.push(Notice::Warning(reason)),
                Seen::Remark(remark) => self.out.log(Note::Trouble(remark)),
                _ => {}
            }
        }
    }

    /// As where the client has spent that turn on a compaction that was pending.
    fn resume_was_unanswered(&mut self, now: Timestamp) {
        let (id, cause) = (Some(now.to_string()), Cause::new(Kind::Transient, "the resume got no answer"));
        self.tell_park(Event::Stopped(Stop { id, at: now, cause, subagent: false }), now);
    }

    /// A client that is reopened without a provider's login falls back on another, which may bill.
    fn model_is(&mut self, model: Model, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        let is_first = !std::mem::replace(&mut process.has_named_model, true) && process.reopened;
        let Some(before) = self.saved.model.replace(model.clone()).filter(|before| *before != model) else { return };
        if before.provider != model.provider {
            self.forget_plan();
        }
        if is_first {
            let name = |model: Model| Identifier::new(&format!("{}/{}", model.provider, model.name));
            let change = Reason::OtherModel { before: name(before), now: name(model) };
            self.tell_park(Event::Obstacle(change.clone().and(Reason::ResumeAnyway(self.name()))), now);
            self.halt_tasks(change);
            self.tell_of_halt(now);
        }
    }

    /// A prompt may come with no key, as from a phone. A caller's text may be recorded as the user's.
    fn note_prompt(&mut self, seen: &Seen, now: Timestamp) {
        let (at, by) = match *seen {
            Seen::Event(Event::Prompted { at, by }) => (at, by),
            Seen::Queued { at } => (at, Author::User),
            _ => return,
        };
        self.quota.turn_ended.take_if(|&mut ended| by.gives_work() && at > ended);
        let is_users =
            by == Author::User && self.calls.last_turn.unconfirmed.is_none() && !self.saved.queue.awaits_prompt();
        // A start in the future means that the clock was set back, and then only a fresh prompt is known to be new.
        if is_users && (at >= self.saved.started || self.saved.started > now && within(at, RECORDED, now)) {
            self.free_tasks();
            self.questions.declined.clear();
            self.saved.failed_task = None;
        }
        if at < self.saved.started {
            return;
        }
        let is_first = !std::mem::replace(&mut self.quota.has_had_prompt, true) && !matches!(seen, Seen::Queued { .. });
        let has_left_since = self.quota.user_left.is_some_and(|left| (at..=now).contains(&left));
        if is_users && !is_first && !has_left_since {
            self.quota.user_prompted = at;
        }
    }

    fn take_event(&mut self, mut event: Event, now: Timestamp) {
        if let Event::Stopped(Stop { at, cause: Cause { kind: Kind::UsageLimit, reset: reset @ None, .. }, .. }) =
            &mut event
        {
            *reset = self.view.full_until(*at).map(|at| Reset { at, exact: true });
        }
        let is_subagents_limit =
            matches!(event, Event::Stopped(Stop { subagent: true, cause: Cause { kind: Kind::UsageLimit, .. }, .. }));
        if is_subagents_limit && self.needs_bridge() {
            self.tell_park(Event::RetriesWereSubagents, now);
        }
        self.tell_park(event.clone(), now);
        if matches!(event, Event::Prompted { by: Author::Unpark, .. }) {
            self.resume_has_arrived();
        }
        // A start in the future means that the clock was set back.
        let is_of_this_process = |at| at >= self.saved.started || self.saved.started > now;
        // Whoever delivered it: a queued resume may be taken up by the next process.
        self.delivering.has_resumed |=
            matches!(event, Event::Prompted { at, by: Author::Unpark } if is_of_this_process(at));
        if matches!(event, Event::Answered { at } if self.process.is_some() && is_of_this_process(at))
            && self.phase().is_none()
        {
            self.saved.revivals = 0;
        }
        match event {
            // The next stop may be read along with this prompt, and have another place than the last.
            Event::Prompted { at, by: Author::User | Author::Caller | Author::Unpark } if at >= self.saved.started => {
                let is_held = self.saved.hold.as_ref().is_some_and(|hold| at <= hold.since);
                self.saved.place.take_if(|_| self.process.is_some() && !is_held);
            }
            Event::Answered { at }
                if self.phase().is_none() && self.delivering.wake.is_some_and(|wake| wake.1 < at) =>
            {
                self.hold_wake(None);
            }
            _ => {}
        }
    }

    pub(super) fn typed(&mut self, keys: &[Keypress], now: Timestamp) {
        for &key in keys {
            self.view.user_typed(key, now);
            self.calls.shell.iter_mut().for_each(|shell| shell.typed(key, now));
        }
        self.delivering.by_keys.box_was_touched();
        self.asking_since = self.asking_since.and(Some(now));
        self.tell_park(Event::Typed, now);
    }

    pub(super) fn user_was_active(&mut self, at: Timestamp, now: Timestamp) {
        let is_new = std::mem::replace(&mut self.view.last_active, at) != at;
        if is_new {
            self.view.typed = at;
        }
        if is_new && within(at, self.rules.settings.quiet_after_typing.0, now) {
            self.tell_park(Event::Typed, now);
        }
    }

    pub(super) fn report_unanswered(&mut self, now: Timestamp) {
        let overdue =
            self.asking_since.take_if(|&mut since| !self.out.wait_for(Timer::Question, since, UNANSWERED, now));
        if overdue.is_some() && self.state(now).0 == State::Blocked {
            self.notices.push(Notice::Unanswered);
        }
    }

    pub(super) fn change_rules(&mut self, rules: Rules, now: Timestamp) {
        if rules.paused_until != self.rules.paused_until && self.saved.is_parked() {
            self.out.log(Note::Asked(if rules.paused_until.is_some() { "pause" } else { "pause --off" }));
        }
        // One that was reopened while unpark was off keeps its park.
        let switched_off = self.is_watching() && !rules.settings.enabled;
        self.rules = rules;
        if switched_off {
            self.stop_watching(Ending::SwitchedOff, now);
        }
    }

    pub(super) fn stop_watching(&mut self, why: Ending, now: Timestamp) {
        let unsilenced = self.view.client_waits && !self.delivering.cancelling.is_empty();
        let title = self.agent().map(|agent| agent.title).filter(|_| unsilenced);
        self.settle_cancels(
            title.map(|title| Reason::ClientStillWaits(title.into(), Reason::from(why.words()).into())),
        );
        self.end_hold(why, now);
        self.tell_park(Event::Unfollow(why), now);
        self.abandon_delivery();
        self.asking_since = None;
        let waits = Reason::TasksWait(Reason::from(why.words()).into());
        self.notices.extend((!self.saved.queue.is_empty()).then_some(Notice::TasksWait(waits)));
    }
}
