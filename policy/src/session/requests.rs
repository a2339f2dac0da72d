//! What the user's commands do to a session.

use jiff::Timestamp;

use super::{Closing, News, Session};
use crate::effect::{Effect, ProcessEffect};
use crate::event::Event;
use crate::history::HistoryEvent;
use crate::journal::Note;
use crate::name::Name;
use crate::notice::Ending;
use crate::parking::park::Park;
use crate::quota::hold::Held;
use crate::request::{CallerId, Done, Origin, Refusal, Request};
use crate::saved::{Role, Saved};

impl Saved {
    /// For what only a session whose terminal unpark holds can do.
    pub fn why_no_terminal(&self) -> Refusal {
        if self.background { Refusal::InBackground(self.name.clone()) } else { Refusal::Adopted(self.name.clone()) }
    }
}

impl Session {
    pub(super) fn request(&mut self, caller: CallerId, origin: Origin, request: Request, now: Timestamp) {
        let (name, role) = (self.name(), self.saved.role);
        match request {
            Request::Priority(priority) => {
                self.saved.priority = priority;
                self.out.log(Note::Priority(priority));
                self.out.done(caller, Done::HasPriority(priority));
            }
            Request::Queue(task) => self.add_task(caller, origin, task),
            Request::Unqueue(id) => self.remove_task(caller, &origin, id, now),
            _ if self.process.is_none() => self.request_of_orphan(caller, &request, now),
            Request::Resume => self.resume(caller, now),
            Request::Cancel => self.cancel(caller, now),
            Request::Exclude(excluded) => {
                self.saved.excluded = excluded;
                self.out.log(Note::Asked(if excluded { "exclude-self" } else { "exclude-self --undo" }));
                if excluded {
                    self.stop_watching(Ending::Excluded, now);
                }
                self.out.done(caller, if excluded { Done::Excluded } else { Done::Included });
            }
            Request::Stop if role == Role::Adopted => self.out.refuse(caller, self.saved.why_no_terminal()),
            Request::Stop => {
                self.out.log(Note::Asked("stop"));
                self.process.iter_mut().for_each(|process| process.stopping.push(caller));
                self.close(Closing::Stop, now);
            }
            Request::Detach if role == Role::Supervised && self.saved.attached => {
                self.out.push(Effect::Process(ProcessEffect::Detach));
                self.out.done(caller, Done::Detached);
            }
            Request::Detach if role == Role::Supervised => self.out.done(caller, Done::NotAttached),
            Request::Release if role == Role::Adopted => {
                self.out.done(caller, Done::Released);
                self.exited(None, Vec::new(), now);
            }
            Request::AllowPrompts(allowed) if role == Role::Supervised => {
                self.saved.allow_prompts = allowed;
                self.out.log(Note::Asked(if allowed { "allow-prompts" } else { "allow-prompts --off" }));
                let done = match (allowed, self.rules.settings.allow_prompts) {
                    (true, _) => Done::TakesPrompts,
                    (false, true) => Done::StillTakesPrompts,
                    (false, false) => Done::TakesNoPrompts,
                };
                self.out.done(caller, done);
            }
            Request::Call(call) if role == Role::Supervised => self.take_call(caller, origin, call, now),
            _ if self.saved.background => self.out.refuse(caller, Refusal::InBackground(name)),
            _ => self.out.refuse(caller, Refusal::NoTerminal(name)),
        }
    }

    /// The account, the history and the line inside the agent know a session by its name.
    pub(super) fn renamed(&mut self, name: Name) {
        let from = std::mem::replace(&mut self.saved.name, name);
        self.out.push(Effect::History(HistoryEvent::Renamed { from }));
        self.quota.news.push(News::Changed);
        self.shown = None;
    }

    fn resume(&mut self, caller: CallerId, now: Timestamp) {
        self.free_tasks();
        if let Some(reason) = self.client_retries() {
            return self.out.done(caller, Done::NeedsNoResume(reason));
        }
        if let Some(what) = self.saved.hold.as_ref().map(|hold| hold.what) {
            let guard = self.waive();
            self.out.log(Note::Asked("resume"));
            self.out.done(caller, Done::GoesOn(guard));
            if what == Held::Resume {
                self.tell_park(Event::ResumeNow, now);
            }
            return;
        }
        match self.saved.park().map(Park::resume_went_out) {
            _ if !self.rules.settings.enabled => self.out.refuse(caller, Refusal::SwitchedOff),
            None if !self.saved.queue.is_empty() && self.is_watching() => {
                (self.tasks.is_urgent, self.calls.last_turn.lost) = (self.saved.queue.sent().is_none(), false);
                self.out.log(Note::Asked("resume"));
                self.out.done(caller, Done::TasksGoOn);
            }
            None => self.out.refuse(caller, Refusal::NotStopped(self.name())),
            Some(true) => self.out.done(caller, Done::ResumingAlready),
            Some(false) => {
                self.out.log(Note::Asked("resume"));
                self.out.done(caller, Done::Resumes);
                self.waive();
                self.tell_park(Event::ResumeNow, now);
            }
        }
    }

    fn cancel(&mut self, caller: CallerId, now: Timestamp) {
        if self.saved.hold.as_ref().is_some_and(|hold| hold.what != Held::Resume) {
            return self.cancel_hold(caller, now);
        }
        self.halt_tasks(Ending::Cancelled.words().into());
        let Some(went_out) = self.saved.park().map(Park::resume_went_out) else {
            return self
                .out
                .done(caller, if self.saved.queue.is_empty() { Done::NothingToCancel } else { Done::TasksHalted });
        };
        self.tell_park(Event::Cancel, now);
        // The answer speaks only of the resume.
        self.tell_of_halt(now);
        match self.client_retries() {
            Some(reason) => self.out.done(caller, Done::CancelledBut(reason)),
            None if went_out => self.out.done(caller, Done::CancelledLate),
            None => self.delivering.cancelling.push(caller),
        }
    }
}
