//! A conversation that moves to a process in the background, and takes its session along.

use jiff::{SignedDuration, Timestamp};

use super::{Absence, Closing, Process, Session};
use crate::delivery::by_keys::ByKeys;
use crate::delivery::step::Purpose;
use crate::effect::{Effect, ProcessEffect, Timer};
use crate::event::Event;
use crate::journal::Note;
use crate::notice::{Ending, Notice};
use crate::quota::hold::Held;
use crate::reason::Reason;
use crate::request::Done;
use crate::saved::Role;
use crate::seen::Conversation;
use crate::time::after;

/// How long the process in the background may take to start.
const STARTS: SignedDuration = SignedDuration::from_secs(30);

impl Session {
    /// The park stays.
    pub(super) fn moved(&mut self, conversation: Conversation, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        (process.absence, process.reopened) = (Some(Absence::Starting(now)), false);
        (self.saved.conversation, self.saved.background) = (Some(conversation), true);
        self.quota.has_had_prompt = false;
        self.user_leaves(now);
        self.leave_process(now);
    }

    /// The wake, the bridge and any retry of the client's own were that process's.
    fn leave_process(&mut self, now: Timestamp) {
        self.hold_wake(None);
        self.unlinked(None, now);
        if self.client_retries().is_some() {
            self.tell_park(Event::Restarted, now);
        }
    }

    pub(super) fn runs_in(&mut self, pid: Option<u32>, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        (process.absence, process.since) = (pid.is_none().then_some(Absence::Closed), now);
        self.delivering.by_keys = ByKeys::new(self.agent().map_or("", |agent| agent.title), now, false);
        self.out.log(Note::RunsIn(pid));
        if pid.is_none() {
            self.leave_process(now);
        }
    }

    /// The user has ended the process by the client's own command, so it is not started again until they say so.
    pub(super) fn dismissed(&mut self, now: Timestamp) {
        self.fail_quit_turn(now);
        self.tell_park(Event::End(Ending::Quit), now);
        self.withdraw_task();
        if self.saved.hold.as_ref().is_some_and(|hold| hold.what == Held::Task) {
            self.end_hold(Ending::HoldWithdrawn, now);
        }
        self.halt_tasks(Ending::Quit.words().into());
        // With no window the session ends now, and tells of its tasks then.
        if self.saved.role == Role::Supervised {
            self.tell_of_halt(now);
        }
    }

    pub(super) fn is_absent(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.absence.is_some())
    }

    /// A process that was closed is started again for a resume or a task. With none to come, there is nothing left to watch.
    pub(super) fn await_process(&mut self, now: Timestamp) {
        let is_due = matches!(self.purpose(), Some(Purpose::Resume(..))) || self.is_sending_task();
        let is_between_tasks = self.saved.queue.sent().is_none() && !self.view.in_turn();
        let is_to_come = self.saved.is_parked() || self.saved.has_tasks_ahead() && is_between_tasks;
        let Some(Process { absence: Some(absence), .. }) = &mut self.process else { return };
        match *absence {
            Absence::Closed if is_due => {
                *absence = Absence::Starting(now);
                self.out.log(Note::Respawning);
                self.out.push(Effect::Respawn);
                self.out.set(Timer::Background, after(now, STARTS));
            }
            Absence::Closed if !is_to_come && self.saved.role == Role::Adopted => self.finish(None, now),
            Absence::Starting(since) if !self.out.wait_for(Timer::Background, since, STARTS, now) => {
                *absence = Absence::Closed;
                self.tell_park(Event::Obstacle(Reason::LostInBackground), now);
                if self.is_sending_task() {
                    self.withdraw_task();
                    self.halt_tasks(Reason::LostInBackground);
                    self.notices.push(Notice::NeedsHuman(Reason::LostInBackground));
                }
                self.await_process(now);
            }
            _ => {}
        }
    }

    /// The program in unpark's terminal has exited. True if the session goes on without it.
    pub(super) fn leave_terminal(&mut self, code: Option<u8>, now: Timestamp) -> bool {
        let is_left = self.saved.background && self.saved.role == Role::Supervised;
        let Some(process) = self.process.as_mut().filter(|_| is_left) else { return false };
        let closing = process.closing.map(|(why, _)| why);
        if matches!(closing, Some(Closing::Signalled(_))) {
            return false;
        }
        process.closing = None;
        let is_absent = process.absence.is_some();
        std::mem::take(&mut process.stopping)
            .into_iter()
            .for_each(|caller| self.out.done(caller, Done::LeftInBackground));
        if closing == Some(Closing::Stop) {
            self.drop_tasks(&Reason::SessionStopped, now);
        }
        if closing == Some(Closing::Stop) && is_absent {
            self.tell_park(Event::End(Ending::Quit), now);
        } else if closing == Some(Closing::Stop) {
            // A session that simply ended would be adopted again at the agent's next turn.
            self.saved.excluded = true;
            self.stop_watching(Ending::Quit, now);
        }
        (self.saved.role, self.saved.attached) = (Role::Adopted, false);
        self.out.push(Effect::Process(ProcessEffect::Observe(code)));
        true
    }
}
