//! What becomes of the tasks when their agent dies, is quit, or is opened again.

use jiff::Timestamp;

use super::{Closing, Session};
use crate::effect::Effect;
use crate::event::Event;
use crate::history::HistoryEvent;
use crate::notice::{Ending, Notice};
use crate::parking::park::{Park, Phase};
use crate::reason::Reason;
use crate::tasks::queue::Stage;

/// A task that takes the machine down with it must not do so all night.
const MAX_DEATHS: u32 = 3;

impl Session {
    /// The transcript's last turn is final, since its process is gone. True if the task's own turn had not ended.
    fn settle_task_turn(&mut self) -> bool {
        let known = self.turn_end().filter(|_| self.saved.park().is_none());
        let Stage::Working { ended: ended @ None, .. } = &mut self.saved.queue.first.stage else { return false };
        *ended = known;
        known.is_none()
    }

    /// With tasks to do, a turn that has died is parked and resumed like one that has stopped. No task is sent again.
    pub(super) fn tasks_lose_process(&mut self, now: Timestamp) {
        let was_cut = self.settle_task_turn() || self.died_mid_turn();
        let is_unaccounted = matches!(self.phase(), None | Some(Phase::Arrived)) && !self.saved.queue.is_halted();
        if !was_cut || !is_unaccounted || self.saved.queue.is_empty() || !self.is_watching() {
            return;
        }
        self.out.push(Effect::History(HistoryEvent::Died));
        self.saved.queue.deaths += 1;
        if self.saved.queue.deaths > MAX_DEATHS {
            self.halt_tasks(Reason::DiesInTurns(self.saved.queue.deaths));
            self.notices.push(Notice::NeedsHuman(self.saved.without_process().1));
        } else {
            self.tell_park(Event::TurnDied, now);
        }
    }

    /// Only the user reopens a session that has been given up on, and does so for its tasks to go on.
    pub(super) fn tasks_are_reopened(&mut self, now: Timestamp) {
        if self.saved.queue.halted.as_ref().is_some_and(|why| *why != Ending::Cancelled.words().into()) {
            self.free_tasks();
        }
        let was_left = |park: &Park| park.after_death && matches!(park.phase, Phase::NeedsHuman { .. });
        if self.saved.park().is_some_and(was_left) && !self.saved.queue.is_empty() {
            self.tell_park(Event::TurnDied, now);
        }
        self.tasks_lose_process(now);
    }

    pub(super) fn fail_quit_turn(&mut self, now: Timestamp) {
        if self.settle_task_turn() {
            self.fail_task(Reason::TaskQuit, None, now);
        }
    }

    /// Whatever the user has not dropped stays, for when the session is opened again.
    pub(super) fn tasks_are_quit(&mut self, closing: Option<Closing>, now: Timestamp) {
        if closing == Some(Closing::Stop) {
            return self.drop_tasks(&Reason::SessionStopped, now);
        }
        self.fail_quit_turn(now);
        let left = self.saved.queue.ids.len();
        self.notices.extend((left > 0).then(|| Notice::TasksWait(Reason::TasksLeft(left, self.name()))));
    }
}
