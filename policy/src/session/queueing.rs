//! Takes tasks into the queue, and out of it.

use jiff::Timestamp;

use super::{Session, Tasks};
use crate::effect::Effect;
use crate::history::HistoryEvent;
use crate::input::Method;
use crate::journal::Note;
use crate::notice::Notice;
use crate::reason::Reason;
use crate::request::{CallerId, Done, Origin, Refusal, Response};
use crate::saved::Role;
use crate::tasks::end::{TaskEnd, TaskState};
use crate::tasks::queue::MAX_WAITING;
use crate::tasks::task::{Task, TaskError, TaskId};
use crate::words::{OsError, OutsideText};

impl Session {
    pub(super) fn add_task(&mut self, caller: CallerId, origin: Origin, task: Task) {
        match self.accept_task(&origin, task) {
            Ok(task) => self.tasks.adding = Some((caller, origin, Some(task))),
            Err(refusal) => self.out.refuse(caller, refusal),
        }
    }

    fn accept_task(&self, origin: &Origin, task: Task) -> Result<Task, Refusal> {
        let (name, task) = (self.name(), task.validated().map_err(Refusal::Task)?);
        match self.agent().map(|agent| agent.method) {
            _ if self.process.as_ref().is_none_or(|process| process.closing.is_some()) => Err(Refusal::Exited(name)),
            None => Err(Refusal::TakesNoTasks(name, "it holds no agent".into())),
            Some(Method::Relaunch) => Err(Refusal::TakesNoTasks(name, "it is a headless run, with one prompt".into())),
            Some(Method::Command { prompts: false, .. }) => Err(Refusal::TakesNoTasks(name, Reason::NoAnswers)),
            _ if *origin != Origin::User && !self.saved.takes_prompts(&self.rules.settings) => {
                Err(if self.saved.role == Role::Adopted {
                    Refusal::AdoptedNotAllowed(name)
                } else {
                    Refusal::NotAllowed(name)
                })
            }
            _ if task.until.is_some() && !matches!(origin, Origin::Process(_)) => Err(Refusal::CheckFromAgent),
            _ if !self.is_watching() => Err(Refusal::NotWatching),
            _ if self.saved.queue.waiting() >= MAX_WAITING => Err(Refusal::QueueFull(name)),
            Some(Method::Command { .. }) if !task.fits_in_argument() => {
                Err(Refusal::Task(TaskError::TooLongForArgument))
            }
            _ => Ok(task),
        }
    }

    /// The caller is answered once the record has been saved too.
    pub(super) fn task_stored(&mut self, stored: Result<TaskId, OsError>, now: Timestamp) {
        let Some((caller, from, _)) = self.tasks.adding.take() else { return };
        match stored {
            Ok(id) => {
                let ahead = self.saved.queue.ids.len();
                self.saved.queue.ids.push_back(id);
                self.out.log(Note::TaskQueued(id, from));
                let waits = self.why_tasks_wait(now).or_else(|| self.lacks_conversation());
                self.out.respond(caller, Response::Queued(id, Done::Queued { id, ahead, waits }));
            }
            Err(error) => self.out.refuse(caller, Refusal::TaskNotStored(error)),
        }
    }

    pub(super) fn remove_task(&mut self, caller: CallerId, origin: &Origin, id: TaskId, now: Timestamp) {
        if matches!(origin, Origin::Agent(_)) && !self.saved.takes_prompts(&self.rules.settings) {
            return self.out.refuse(caller, Refusal::NotAllowed(self.name()));
        }
        if self.saved.queue.state_of(id).is_none() {
            return self.out.refuse(caller, Refusal::NotQueued(id));
        }
        let is_in_turn = self.saved.queue.running() == Some(id) && self.saved.queue.sent().is_some();
        let why = if matches!(origin, Origin::Agent(_)) { "an agent removed it" } else { "you removed it" };
        self.end_task(id, TaskState::Removed, Some(why.into()), None, now);
        self.out.done(caller, if is_in_turn { Done::UnqueuedInTurn(id) } else { Done::Unqueued(id) });
    }

    pub(super) fn drop_tasks(&mut self, why: &Reason, now: Timestamp) {
        let ids = Vec::from_iter(self.saved.queue.ids());
        self.notices.extend((!ids.is_empty()).then(|| Notice::TasksDropped(ids.len(), why.clone())));
        ids.into_iter().for_each(|id| self.end_task(id, TaskState::Removed, Some(why.clone()), None, now));
    }

    pub(super) fn end_task(
        &mut self,
        id: TaskId,
        state: TaskState,
        reason: Option<Reason>,
        output: Option<OutsideText>,
        now: Timestamp,
    ) {
        let (began, rounds) = self.forget_task(id);
        let end = TaskEnd { id, state, began, at: now, rounds, reason };
        match end.reason.clone().filter(|_| state == TaskState::Failed) {
            Some(reason) => self.notices.push(Notice::TaskFailed(id, reason)),
            None => self.out.log(Note::TaskEnded(id, state)),
        }
        // Whoever has interrupted a task knows of it.
        if state == TaskState::Failed && end.reason != Some(Reason::TaskInterrupted) {
            self.saved.failed_task = Some(id);
        }
        self.out.push(Effect::EndTask(end.clone(), output));
        self.out.push(Effect::History(HistoryEvent::Task(end)));
    }

    /// Gives when it began, and its rounds.
    pub(super) fn forget_task(&mut self, id: TaskId) -> (Option<Timestamp>, u32) {
        if self.saved.queue.ids.front() == Some(&id) {
            self.withdraw_task();
            self.stop_check();
            self.tasks = Tasks { checks: self.tasks.checks, adding: self.tasks.adding.take(), ..Tasks::default() };
        }
        let progress = self.saved.queue.remove(id);
        if progress.began.is_some() {
            // What `unpark resume` has set aside was for that task, and the next may follow with no rest between.
            (self.quota.waivers, self.quota.told_to_go) = (vec![], false);
            self.questions.declined.clear();
        }
        (progress.began, progress.rounds)
    }

    pub(super) fn halt_tasks(&mut self, why: Reason) {
        self.saved.queue.halted = Some(why).filter(|_| !self.saved.queue.is_empty());
    }

    pub(super) fn tell_of_halt(&mut self, now: Timestamp) {
        let why = self.why_tasks_wait(now).filter(|_| self.saved.queue.is_halted());
        self.notices.extend(why.map(|why| Notice::TasksWait(Reason::TasksWait(why.into()))));
    }

    /// For `unpark resume`, and for a prompt of the user's.
    pub(super) fn free_tasks(&mut self) {
        (self.saved.queue.halted, self.saved.queue.deaths, self.tasks.obstacle) = (None, 0, None);
    }
}
