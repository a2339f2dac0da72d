//! A session that has lost its host: what has become of it since, and whether it is brought back.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::effect::{Effect, ProcessEffect};
use crate::event::{Event, Stop};
use crate::notice::{Ending, Notice};
use crate::place::Place;
use crate::reason::{Fault, Reason};
use crate::request::{CallerId, Done, Refusal, Request};
use crate::saved::{Exit, Role};
use crate::seen::Seen;
use crate::view::Turn;

/// An agent that dies as often as this before it answers is not brought back again.
const MAX_REVIVALS: u32 = 5;
const KEEP_EXITED: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Session {
    pub(super) fn reconcile(&mut self, now: Timestamp) {
        match self.saved.exit.filter(|_| !self.saved.awaits_revival()) {
            None => self.out.push(Effect::Process(ProcessEffect::Examine)),
            Some(exit) if now.duration_since(exit.at) > KEEP_EXITED => {
                self.drop_tasks(&Reason::SessionExpired, now);
                self.out.push(Effect::RemoveRecord);
            }
            Some(_) => {}
        }
    }

    /// `seen` is the transcript's last turn.
    pub(super) fn examined(&mut self, mut seen: Vec<Seen>, open_elsewhere: bool, now: Timestamp) {
        // What the files say of a process is not of this one, which is gone.
        seen.retain(|seen| !matches!(seen, Seen::Activity(_) | Seen::Remark(_) | Seen::Notice(_)));
        // Whatever has it in the background is adopted afresh.
        let open_elsewhere = open_elsewhere || seen.iter().any(|seen| matches!(seen, Seen::Moved { .. }));
        let is_recorded = |stop: &Stop| stop.id.is_some() && !stop.subagent;
        let is_record = |seen: &Seen| match seen {
            Seen::Event(Event::Stopped(stop)) => stop.id.is_some(),
            other => matches!(other, Seen::Event(_) | Seen::Text(_) | Seen::ToolReturned),
        };
        let has_lost_stop =
            self.saved.park().is_some_and(|park| is_recorded(&park.stop)) && !seen.iter().any(is_record);
        // With tasks it also counts as working between turns, so only the transcript can tell.
        self.view.turn =
            if self.saved.was_mid_turn() && self.saved.queue.is_empty() { Turn::Open } else { Turn::Closed };
        self.tell_park(Event::Restarted, now);
        self.see(seen, now);
        self.tell_park(Event::ProcessGone, now);
        if has_lost_stop {
            self.not_revived(Reason::TranscriptGone.into(), now);
        } else if open_elsewhere && self.saved.is_parked() {
            self.tell_park(Event::Unfollow(Ending::OpenedElsewhere), now);
        }
        if open_elsewhere && !self.saved.queue.is_empty() {
            self.tasks_are_quit(None, now);
            self.halt_tasks(Ending::OpenedElsewhere.words().into());
        }
        self.tasks_lose_process(now);
        self.close_lost_stretch(now);
        if self.saved.awaits_revival() {
            return self.out.push(Effect::Process(ProcessEffect::CheckRevival));
        }
        // A turn that the user has begun elsewhere is no crash.
        let is_elsewhere = open_elsewhere || self.notices.contains(&Notice::Ended(Ending::UserPrompted));
        let mid_turn = !is_elsewhere && self.died_mid_turn();
        self.saved.exit = Some(Exit { at: now, code: None, quit: false, mid_turn });
        self.notices.extend(mid_turn.then(|| Notice::NeedsHuman(Reason::DiedMidTurn(self.saved.name.clone()))));
    }

    pub(super) fn revival_checked(&mut self, place: Option<&Place>, obstacle: Option<Reason>, now: Timestamp) {
        let obstacle = match self.saved.role {
            Role::Headless => Some(Reason::WasHeadless),
            Role::Adopted => Some(Reason::WasAdopted),
            _ if self.saved.revivals >= MAX_REVIVALS => Some(Reason::KeepsDying(MAX_REVIVALS)),
            Role::Supervised => self.saved.place.as_ref().and_then(|then| then.change(place)).or(obstacle),
        };
        if let Some(obstacle) = obstacle {
            return self.not_revived(obstacle.into(), now);
        }
        self.saved.revivals += 1;
        self.out.push(Effect::Process(ProcessEffect::Revive));
    }

    pub(super) fn not_revived(&mut self, fault: Fault, now: Timestamp) {
        let why = self.log_fault(fault);
        if self.saved.parking.is_pending() || self.saved.queue.is_empty() {
            self.tell_park(Event::Obstacle(Reason::NotRevived(self.name(), why.into())), now);
        } else {
            self.halt_tasks(why.clone());
            self.notices.push(Notice::NeedsHuman(Reason::NotRevived(self.name(), why.into())));
        }
        self.saved.exit = Some(Exit { at: now, code: None, quit: false, mid_turn: false });
    }

    pub(super) fn request_of_orphan(&mut self, caller: CallerId, request: &Request, now: Timestamp) {
        match request {
            Request::Stop => {
                self.tell_park(Event::End(Ending::Quit), now);
                let done = if self.saved.queue.is_empty() { Done::Forgotten } else { self.stopped() };
                self.drop_tasks(&Reason::SessionStopped, now);
                self.saved.exit.get_or_insert(Exit { at: now, code: None, quit: true, mid_turn: false });
                self.out.push(Effect::RemoveRecord);
                self.out.done(caller, done);
            }
            _ if self.phase().is_none() && self.saved.queue.is_empty() => {
                self.out.refuse(caller, Refusal::Exited(self.name()))
            }
            Request::Cancel => {
                self.tell_park(Event::Cancel, now);
                self.saved.exit = Some(Exit { at: now, code: None, quit: true, mid_turn: false });
                self.out.done(caller, if self.phase().is_some() { Done::Cancelled } else { Done::TasksHalted });
            }
            // The user insists, so only the session that comes back can answer.
            Request::Resume => self.out.push(Effect::Process(ProcessEffect::Revive)),
            _ => self.out.refuse(caller, Refusal::Exited(self.name())),
        }
    }
}
