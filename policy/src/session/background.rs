//! A conversation that moves to a process in the background, and takes its session along.

use jiff::{SignedDuration, Timestamp};

use super::{Closing, Session};
use crate::delivery::by_keys::ByKeys;
use crate::effect::{Effect, ProcessEffect, Timer};
use crate::event::Event;
use crate::journal::Note;
use crate::reason::Reason;
use crate::request::Done;
use crate::saved::Role;
use crate::seen::Conversation;

/// How long the process in the background may take to start.
const STARTS: SignedDuration = SignedDuration::from_secs(30);

impl Session {
    /// The park stays. The wake and the bridge were the old process's, which can no longer start a turn.
    pub(super) fn moved(&mut self, conversation: Conversation, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        (process.moving, process.reopened) = (Some(now), false);
        (self.saved.conversation, self.saved.background) = (Some(conversation), true);
        self.hold_wake(None);
        self.unlinked(None, now);
    }

    pub(super) fn runs_in(&mut self, pid: u32, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        (process.moving, process.since) = (None, now);
        self.delivering.by_keys = ByKeys::new(self.agent().map_or("", |agent| agent.title), now, false);
        self.out.log(Note::RunsIn(pid));
        // The client's own retry has stayed behind.
        if self.client_retries().is_some() {
            self.tell_park(Event::Restarted, now);
        }
    }

    pub(super) fn is_moving(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.moving.is_some())
    }

    pub(super) fn await_move(&mut self, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        if process.moving.take_if(|&mut since| !self.out.wait_for(Timer::Move, since, STARTS, now)).is_some() {
            self.tell_park(Event::Obstacle(Reason::LostInBackground), now);
            if self.saved.role == Role::Adopted {
                self.finish(None, now);
            }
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
        std::mem::take(&mut process.stopping)
            .into_iter()
            .for_each(|caller| self.out.done(caller, Done::LeftInBackground));
        if closing == Some(Closing::Stop) {
            self.tell_park(Event::Cancel, now);
        }
        (self.saved.role, self.saved.attached) = (Role::Adopted, false);
        self.out.push(Effect::Process(ProcessEffect::Observe(code)));
        true
    }
}
