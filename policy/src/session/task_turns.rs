//! Follows a task's turn through whatever stops it, and has it checked.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::effect::{Effect, Timer};
use crate::event::{Author, Event};
use crate::input::{Method, StoredTask};
use crate::journal::Note;
use crate::reason::Reason;
use crate::seen::Activity;
use crate::settings::RESUME_PREFIX;
use crate::tasks::check::{CheckResult, MAX_ALIKE};
use crate::tasks::check_end::CheckEnd;
use crate::tasks::end::TaskState;
use crate::tasks::queue::{Stage, TurnEnd};
use crate::tasks::task::{Task, TaskId};
use crate::text::Text;
use crate::time::after;
use crate::view::RECORDED;
use crate::words::OutsideText;

/// How long a failed check waits for what its round has left running, which may be a server.
const BACKGROUND_WORK: SignedDuration = SignedDuration::from_mins(10);

impl Session {
    pub(super) fn task_read(&mut self, id: TaskId, task: StoredTask, now: Timestamp) {
        match task {
            StoredTask::Open(task) => self.tasks.first = Some(task),
            StoredTask::Ended => _ = self.forget_task(id),
            StoredTask::Unreadable => self.fail_task(Reason::TaskUnreadable, None, now),
        }
    }

    /// Called before the view and the park have heard of the event.
    pub(super) fn note_for_task(&mut self, event: &Event, now: Timestamp) {
        let is_stopped = |at| self.saved.park().is_some_and(|park| park.stop.at < at);
        let was_held = self.quota.turn_was_cut || self.saved.park().is_some_and(|park| park.after_hold);
        let stage = match (self.saved.queue.first.stage, event) {
            (Stage::Sent { at: sent, signed }, &Event::Prompted { at, by })
                if (at >= sent || sent > now) && self.may_be_tasks_prompt(at, by, signed) =>
            {
                (self.tasks.next_round, self.tasks.obstacle, self.tasks.refusals) = (None, None, 0);
                (self.tasks.is_urgent, self.tasks.awaits_background) = (false, None);
                self.tasks.is_in_doubt = !self.own_queue_takes().is_zero() && self.view.typed > after(sent, -RECORDED);
                Stage::Working { sent: at, ended: None }
            }
            // Now, since whoever reads the transcript after another death could not tell this prompt from the task's.
            (Stage::Sent { at: sent, signed: false }, &Event::Prompted { at, by: Author::User }) if at >= sent => {
                return self.task_died_unsent();
            }
            (Stage::Working { sent, ended: None }, &Event::Prompted { at, by }) if by.gives_work() && at > sent => {
                let ended = if is_stopped(at) { Some(TurnEnd::TakenOver) } else { self.turn_end() };
                Stage::Working { sent, ended }
            }
            // A hold that ends its turn leaves the same record, and a resume is to come.
            (Stage::Working { sent, ended: None }, Event::Interrupted { .. })
                if !was_held && !self.saved.is_parked() =>
            {
                Stage::Working { sent, ended: Some(TurnEnd::Interrupted) }
            }
            // A prompt that had got behind another turn may be back in the box, or still to come.
            (Stage::Sent { at: sent, signed: false }, &Event::Interrupted { at }) if at >= sent => {
                self.tasks.is_in_doubt = true;
                Stage::Working { sent, ended: Some(TurnEnd::Interrupted) }
            }
            (Stage::Working { sent, ended: None }, Event::NewConversation) => {
                let ended = self.turn_end().filter(|_| self.saved.park().is_none());
                Stage::Working { sent, ended: ended.or(Some(TurnEnd::Unanswered)) }
            }
            (stage, _) => stage,
        };
        self.saved.queue.first.stage = stage;
    }

    fn may_be_tasks_prompt(&self, at: Timestamp, by: Author, signed: bool) -> bool {
        // Keys die with their process. What a command has left for the agent does not.
        let is_same_process = self.delivering.has_sent_task || self.process.is_none() || at < self.saved.started;
        match by {
            Author::Caller => true,
            Author::User => !signed && (is_same_process || !self.own_queue_takes().is_zero()),
            // A task may begin as a resume does.
            Author::Unpark => self.tasks.first.as_ref().is_some_and(|task| task.text.starts_with(RESUME_PREFIX)),
            Author::Client | Author::Background => false,
        }
    }

    pub(super) fn turn_end(&self) -> Option<TurnEnd> {
        self.view.has_answered.then_some(TurnEnd::Answered).or(self.view.interrupted.then_some(TurnEnd::Interrupted))
    }

    pub(super) fn follow_task(&mut self, now: Timestamp) {
        let Some(has_check) = self.tasks.first.as_ref().map(|task| task.until.is_some()) else { return };
        let stage = self.saved.queue.first.stage;
        match stage {
            Stage::Sent { .. } if !self.is_sending_task() && self.is_between_turns(now) => self.follow_prompt(now),
            Stage::Working { ended, .. } if self.is_between_turns(now) && !self.may_go_on(now) => {
                match ended.or(self.turn_end()) {
                    None if self.out.wait_for(Timer::Task, self.view.changed, RECORDED, now) => {}
                    Some(TurnEnd::Interrupted) if self.tasks.is_in_doubt => {
                        self.fail_task(Reason::TaskInDoubt, None, now)
                    }
                    Some(TurnEnd::Interrupted) => self.fail_task(Reason::TaskInterrupted, None, now),
                    _ if has_check => self.saved.queue.first.stage = Stage::Checking,
                    Some(TurnEnd::Answered) => self.end_first_task(TaskState::Done, None, None, now),
                    Some(TurnEnd::TakenOver) => self.fail_task(Reason::TaskTakenOver, None, now),
                    Some(TurnEnd::Unanswered) | None => self.fail_task(Reason::TaskUnanswered, None, now),
                }
            }
            _ => {}
        }
        self.start_check();
    }

    /// For a prompt that the transcript does not show.
    fn follow_prompt(&mut self, now: Timestamp) {
        let began = self.process.as_ref().map_or(now, |process| process.since);
        let (quiet_since, wait) = (began.max(self.view.changed), self.own_queue_takes() + RECORDED);
        if !self.calls.last_turn.lost && self.out.wait_for(Timer::Task, quiet_since, wait, now) {
            return;
        }
        if self.delivering.has_sent_task {
            return self.fail_task(Reason::TaskLost, None, now);
        }
        self.task_died_unsent();
    }

    /// Its prompt died with the process that it was sent to.
    fn task_died_unsent(&mut self) {
        self.out.log(Note::TaskUnsent);
        self.saved.queue.first.unsend();
    }

    /// How long the agent may take to start on a text that a command has left for it.
    fn own_queue_takes(&self) -> SignedDuration {
        match self.agent().map(|agent| agent.method) {
            Some(Method::Command { warm_up, .. }) => warm_up,
            _ => SignedDuration::ZERO,
        }
    }

    /// Whether a turn may be about to follow the one that has ended, and belong to the task.
    fn may_go_on(&mut self, now: Timestamp) -> bool {
        let own_queue = self.own_queue_takes();
        let background = self.tasks.awaits_background.filter(|_| self.view.activity == Activity::Background);
        self.tasks.is_in_doubt && self.out.wait_for(Timer::Task, self.view.changed, own_queue, now)
            || background.is_some_and(|since| self.out.wait_for(Timer::Task, since, BACKGROUND_WORK, now))
    }

    fn start_check(&mut self) {
        let is_due = self.saved.queue.first.stage == Stage::Checking
            && self.tasks.checking.is_none()
            && self.tasks.next_round.is_none()
            && self.process.as_ref().is_some_and(|process| process.closing.is_none());
        let Some(check) = self.tasks.first.as_ref().filter(|_| is_due).and_then(|task| task.until.clone()) else {
            return;
        };
        self.tasks.checks += 1;
        let (run, since) = (*self.tasks.checking.insert(self.tasks.checks), self.saved.queue.first.began);
        self.out.push(Effect::Check { run, check, since: since.unwrap_or_default() });
    }

    pub(super) fn stop_check(&mut self) {
        self.out.effects.extend(self.tasks.checking.take().map(|_| Effect::StopCheck));
    }

    pub(super) fn checked(&mut self, run: u32, result: CheckResult, now: Timestamp) {
        let is_wanted = self.tasks.checking.take_if(|&mut wanted| wanted == run).is_some();
        let (Some(id), Some(task @ Task { until: Some(check), .. })) =
            (self.saved.queue.running().filter(|_| is_wanted), &self.tasks.first)
        else {
            return;
        };
        let (progress, end) = (&mut self.saved.queue.first, result.end);
        self.out.log(Note::Checked(id, progress.rounds, end));
        let failure = match end {
            CheckEnd::Exited(0) => return self.end_first_task(TaskState::Done, None, None, now),
            CheckEnd::CannotRun(_) => Reason::Check(end),
            // The agent may have ended its turn to wait for a build.
            _ if self.view.activity == Activity::Background && !self.tasks.skips_background => {
                (self.tasks.skips_background, self.tasks.awaits_background) = (true, Some(now));
                return progress.stage = Stage::Working { sent: now, ended: Some(TurnEnd::Answered) };
            }
            _ if progress.likeness.add(progress.rounds, &result) >= MAX_ALIKE => Reason::InCircles(end, MAX_ALIKE),
            _ if progress.rounds >= check.rounds => Reason::OutOfRounds(end, check.rounds),
            _ => match Text::new(&result.prompt(task, check, progress.rounds)) {
                Ok(prompt) => return self.tasks.next_round = Some(prompt),
                Err(_) => Reason::TaskUnreadable,
            },
        };
        self.fail_task(failure, Some(result.output), now);
    }

    pub(super) fn fail_task(&mut self, why: Reason, output: Option<OutsideText>, now: Timestamp) {
        self.end_first_task(TaskState::Failed, Some(why), output, now);
    }

    fn end_first_task(&mut self, state: TaskState, why: Option<Reason>, output: Option<OutsideText>, now: Timestamp) {
        if let Some(&id) = self.saved.queue.ids.front() {
            self.end_task(id, state, why, output, now);
        }
    }
}
