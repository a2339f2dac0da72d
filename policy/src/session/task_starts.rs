//! When a task's prompt may go. It goes through the same delivery as a caller's text, and so under the same rules.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::delivery::step::{Purpose, Sender};
use crate::effect::Timer;
use crate::input::Method;
use crate::journal::Note;
use crate::notice::Notice;
use crate::reason::{Fault, Reason};
use crate::seen::Activity;
use crate::state::State;
use crate::tasks::queue::Stage;
use crate::text::Text;
use crate::view::{RECORDED, Turn};

/// How soon a prompt that could not be sent is tried again, if nothing changes.
const RETRY: SignedDuration = SignedDuration::from_secs(60);
/// A text that is turned away as often as this is itself the trouble.
const MAX_REFUSALS: u32 = 3;

impl Session {
    /// Whether its last turn is over, and no resume is to come for it. One that will pass by itself sets a timer.
    pub(super) fn is_between_turns(&mut self, now: Timestamp) -> bool {
        let is_busy =
            matches!(self.view.activity, Activity::Busy) || self.view.activity.is_dialog() || self.view.in_turn();
        let is_stopped = self.saved.park().is_some() || self.holds_step() || !self.quota.waiting.is_empty();
        !is_busy
            && !is_stopped
            && self.is_watching()
            && self.calls.last_turn.unconfirmed.is_none()
            && self.process.as_ref().is_some_and(|process| process.closing.is_none())
            && (self.view.turn == Turn::Closed || !self.out.wait_for(Timer::Task, self.view.changed, RECORDED, now))
    }

    pub(super) fn is_sending_task(&self) -> bool {
        matches!(self.purpose(), Some(Purpose::Prompt(Sender::Task, _)))
    }

    /// A sequence of keys runs to its end, or its text would be left behind.
    pub(super) fn withdraw_task(&mut self) {
        if self.is_sending_task() && !self.delivery_has_begun() {
            self.abandon_delivery();
        }
    }

    pub(super) fn start_task(&mut self, now: Timestamp) {
        self.tasks.gives_way = !self.calls.queue.is_empty();
        let is_due = match self.saved.queue.first.stage {
            Stage::Waiting => self.tasks.first.is_some(),
            Stage::Checking => self.tasks.next_round.is_some(),
            Stage::Sent { .. } | Stage::Working { .. } => return,
        };
        let is_free = is_due && !self.tasks.gives_way && self.is_between_turns(now);
        if !is_free || self.why_tasks_wait(now).is_some() || self.waits_to_retry(now) {
            return self.withdraw_task();
        }
        let first_round = || Some(Text::new(&self.tasks.first.as_ref()?.text));
        match self.purpose().is_none().then(|| self.tasks.next_round.clone().map(Ok).or_else(first_round)).flatten() {
            Some(Ok(text)) => self.begin_delivery(Purpose::Prompt(Sender::Task, text)),
            Some(Err(_)) => self.fail_task(Reason::TaskUnreadable, None, now),
            None => {}
        }
    }

    fn waits_to_retry(&mut self, now: Timestamp) -> bool {
        let Some((_, since)) = self.tasks.obstacle.as_ref().filter(|_| !self.is_sending_task()) else { return false };
        // What follows a refusal at once is of the refusal itself.
        let has_changed = self.view.changed > *since && self.tasks.refusals == 0;
        !has_changed && self.out.wait_for(Timer::Task, *since, RETRY, now)
    }

    /// What keeps the next prompt from an agent that could take it.
    pub(super) fn why_tasks_wait(&mut self, now: Timestamp) -> Option<Reason> {
        let (settings, free_from) = (&self.rules.settings, self.rules.free_from(now));
        let mut is_recent = |wait| self.out.wait_for(Timer::Task, self.view.typed, wait, now);
        match &self.saved.queue.halted {
            Some(why) => Some(why.clone().and(Reason::ResumeTasks(self.name()))),
            _ if self.calls.last_turn.lost => Some(Reason::ResumeTasks(self.name())),
            _ if self.storage_failing => Some("nothing can be saved".into()),
            _ if self.tasks.is_urgent => None,
            _ if free_from > now => {
                self.out.set(Timer::Task, Some(free_from).filter(|&at| at != Timestamp::MAX));
                Some("resumes are paused".into())
            }
            // Whoever has pressed Esc has something to say, and whoever has a draft may be thinking.
            _ if self.view.interrupted && is_recent(settings.away_after.0) => Some(Reason::AfterInterrupt(self.name())),
            _ if self.view.has_draft == Some(true) && is_recent(settings.quiet_after_typing.0) => {
                Some("you are typing".into())
            }
            _ => None,
        }
    }

    pub(super) fn lacks_conversation(&self) -> Option<Reason> {
        let has_transcript = self.saved.conversation.as_ref().is_some_and(|it| it.transcript.is_some());
        let needs_one = matches!(self.agent()?.method, Method::Command { .. });
        (needs_one && !has_transcript).then_some(Reason::NoConversation)
    }

    /// From here on, the text may be with the agent.
    pub(super) fn task_is_sent(&mut self, now: Timestamp) {
        let has_bridge = self.agent().is_some_and(|agent| matches!(agent.method, Method::Keys | Method::Bridge));
        let (by_bridge, queue) = (has_bridge && !self.delivering.by_keys.has_begun(), &mut self.saved.queue);
        let Some(id) = queue.ids().next().filter(|_| queue.sent().is_none()) else { return };
        queue.first.send(by_bridge, now);
        (self.delivering.has_sent_task, self.tasks.skips_background) =
            (true, self.view.activity == Activity::Background);
        self.out.log(Note::TaskSent(id, queue.first.rounds));
    }

    /// `is_left` says that keys have left something behind, which the user may yet send.
    pub(super) fn task_not_sent(&mut self, fault: Fault, is_left: bool, now: Timestamp) {
        let (reason, was_tried) = (self.log_fault(fault), self.saved.queue.awaits_prompt());
        let Some(id) = self.saved.queue.ids().next() else { return };
        if is_left && was_tried {
            return self.fail_task(reason, None, now);
        }
        self.saved.queue.first.unsend();
        self.tasks.refusals += u32::from(was_tried);
        if self.tasks.refusals >= MAX_REFUSALS {
            return self.fail_task(reason, None, now);
        }
        let reason = if reason == Reason::NotIdle { reason.and(Reason::MayBeStarting(self.name())) } else { reason };
        let reason = Reason::TaskCannotStart(id, reason.into());
        if self.tasks.obstacle.replace((reason.clone(), now)).is_none_or(|(told, _)| told != reason) {
            self.notices.push(Notice::TasksWait(reason));
        }
    }

    /// What the tasks make of an agent that is idle.
    pub(super) fn state_with_tasks(&mut self, now: Timestamp) -> Option<(State, Option<Reason>)> {
        let id = self.saved.queue.ids().next()?;
        if self.tasks.checking.is_some() {
            return Some((State::Working, Some(Reason::Checking(id))));
        }
        if self.saved.queue.sent().is_some() {
            return self.saved.park().is_none().then_some((State::Working, None));
        }
        match (self.why_tasks_wait(now), &self.tasks.obstacle) {
            (Some(why), _) => Some((State::Idle, Some(Reason::TasksWait(why.into())))),
            (None, Some((obstacle, _))) => Some((State::Blocked, Some(obstacle.clone()))),
            // Between two tasks it is never idle, so that `unpark wait` waits for them all.
            _ => (!self.tasks.gives_way && self.saved.park().is_none()).then_some((State::Working, None)),
        }
    }
}
