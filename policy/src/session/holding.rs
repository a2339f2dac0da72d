//! Holds unattended work that the quota has no room for, and lets it go on.

use jiff::{SignedDuration, Timestamp};

use super::{Delivery, Quota, Session};
use crate::bridge::Order;
use crate::delivery::step::{Purpose, Sender};
use crate::effect::{Effect, ProcessEffect};
use crate::event::{Event, Kind};
use crate::journal::Note;
use crate::notice::{Ending, Notice};
use crate::parking::park::Phase;
use crate::place::Place;
use crate::quota::hold::{Guard, Held, Hold, HoldCause, HoldPoint};
use crate::quota::verdict::{Applicant, Verdict};
use crate::reason::Reason;
use crate::saved::Role;
use crate::time::{after, within};

/// The bridge asks again this long after a step should have been let go, and lets it go if it gets no answer.
const OVERDUE: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_hours(24);
const OPEN_ENDED_SILENCE: SignedDuration = SignedDuration::from_mins(5);
/// A hold that lasts no more than this longer than was said is not announced again.
const NO_NEWS: SignedDuration = SignedDuration::from_mins(2);

impl Session {
    pub(super) fn hold_point(&self) -> Option<HoldPoint> {
        self.agent().filter(|agent| agent.has_account && self.is_watching())?;
        let has_steps = self.delivering.by_bridge.abilities.is_some_and(|it| it.hold);
        Some(if has_steps { HoldPoint::Steps } else { HoldPoint::Turns })
    }

    pub(super) fn step_asked(&mut self, id: u32, missed: bool, now: Timestamp) {
        if self.hold_point().is_none() {
            return self.out.push(Effect::Order(Order::Go { id }));
        }
        self.quota.stepped = now;
        // Outside a turn it is a subagent's, and the main thread still needs its resume.
        self.quota.turn_was_cut &= self.saved.parking.is_pending() && !self.view.in_turn();
        // The turn has been at work, and may have changed the branch itself.
        self.saved.place.take_if(|_| self.quota.waiting.is_empty() && !self.saved.parking.is_pending());
        self.quota.waiting.retain(|&other| other != id);
        self.quota.waiting.push(id);
        if self.follows_ended_turn(now) {
            return self.end_turn(now);
        }
        self.quota.unanswered.push(id);
        if !self.quota.turn_was_cut {
            self.restore_held_turn(now);
        }
        if missed && self.rules.settings.quota.holds() {
            self.notices.push(Notice::Warning(Reason::NotAsked));
        }
    }

    /// What would use the quota next, and has yet to be let go.
    pub(super) fn waiting_work(&self) -> Option<Held> {
        let point = self.hold_point()?;
        let was_held = |what| self.saved.hold.as_ref().is_some_and(|hold| hold.what == what);
        match self.purpose() {
            _ if !self.quota.waiting.is_empty() => Some(Held::Step),
            _ if self.process.as_ref().is_some_and(|process| process.unstarted) => Some(Held::Run),
            _ if self.delivery_has_begun() => None,
            Some(Purpose::Resume(..)) => Some(Held::Resume),
            Some(Purpose::Prompt(Sender::Task, _)) => Some(Held::Task),
            // Where steps can be held, the text goes in and its first step waits.
            Some(Purpose::Prompt(..)) if point == HoldPoint::Turns => Some(Held::Prompt),
            _ if self.saved.hold.is_some() && self.phase() == Some(&Phase::Waiting) => Some(Held::Resume),
            _ if was_held(Held::Prompt) && self.calls.queue.iter().any(|call| !call.sent) => Some(Held::Prompt),
            _ => None,
        }
    }

    /// Whether the delivery under way has to wait for the quota, or for a look at it.
    pub(super) fn holds_delivery(&self) -> bool {
        let is_stopped = |delivery: &Delivery| {
            delivery.purpose != Purpose::SilenceClient && (!delivery.governed || self.saved.hold.is_some())
        };
        self.delivering.current.as_ref().is_some_and(is_stopped)
            && self.waiting_work().is_some()
            && !self.delivery_has_begun()
    }

    /// With the account's usage open.
    pub(super) fn govern(&mut self, place: Option<&Place>, now: Timestamp) {
        while let Some(what) = self.waiting_work() {
            match self.verdict(what, now) {
                Verdict::Hold(cause, until) => self.begin_hold(what, cause, until, now),
                Verdict::Wait if what == Held::Step => {}
                // The resume that it then needs is refused, with the reason.
                Verdict::Go if self.has_moved(place, now) => {
                    self.end_turn(now);
                    self.park_held_turn(now);
                    continue;
                }
                _ => {
                    self.let_go(what, now);
                    if what == Held::Step {
                        continue;
                    }
                }
            }
            break;
        }
        self.delivering.current.iter_mut().for_each(|delivery| delivery.governed = true);
        let silence = match self.hold_ends_at() {
            Some(at) => (at.duration_since(now).max(SignedDuration::ZERO) + OVERDUE).min(LONGEST_SILENCE),
            None => OPEN_ENDED_SILENCE,
        };
        for id in std::mem::take(&mut self.quota.unanswered).into_iter().filter(|id| self.quota.waiting.contains(id)) {
            self.out.push(Effect::Order(Order::Wait { id, ask_again: silence }));
        }
    }

    fn verdict(&self, what: Held, now: Timestamp) -> Verdict {
        let hold = self.saved.hold.as_ref();
        let presence = match what {
            _ if !self.is_attended(what, now) => None,
            Held::Step => Some(Guard::Credits),
            // The user has not asked for it, so it must not cost them money.
            _ => Some(Guard::Reserve),
        };
        let waivers = self.quota.waivers.iter().filter(|&&(_, until)| now < until);
        let set_aside: Vec<_> = waivers.map(|(cause, _)| cause).collect();
        let waived = presence.max(self.has_no_plan().then_some(Guard::Credits));
        let verdict = self.quota.usage.verdict(Applicant { waived, set_aside: &set_aside, hold }, &self.rules, now);
        if waived.is_some() || self.quota.told_to_go || matches!(verdict, Verdict::Hold(..)) {
            return verdict;
        }
        let met_limit = self.saved.park().is_some_and(|park| park.stop.cause.kind == Kind::UsageLimit);
        let ahead = self.quota.usage.ahead_of(self.saved.priority, now).filter(|&name| *name != self.saved.name);
        match (self.rules.free_from(now), ahead) {
            (free, _) if free > now && hold.is_some() => {
                Verdict::Hold(HoldCause::Pause, Some(free).filter(|&free| free != Timestamp::MAX))
            }
            (_, Some(session)) if hold.is_some() || what == Held::Resume && met_limit => {
                Verdict::Hold(HoldCause::Priority { session: session.clone() }, None)
            }
            _ => verdict,
        }
    }

    pub(super) fn holds_step(&self) -> bool {
        self.saved.hold.as_ref().is_some_and(|hold| hold.what == Held::Step)
    }

    /// Whether a held turn would go on, unasked, on another branch than it was held on.
    fn has_moved(&self, place: Option<&Place>, now: Timestamp) -> bool {
        let is_unasked = self.holds_step() && !self.quota.told_to_go && !self.is_attended(Held::Step, now);
        is_unasked && self.saved.place.as_ref().is_some_and(|then| then.change(place).is_some())
    }

    /// Once work is held, it takes a prompt to show that the user is back. A key may be a mere look.
    pub(super) fn is_attended(&self, what: Held, now: Timestamp) -> bool {
        let away_after = self.rules.settings.away_after.0;
        let Quota { user_arrived, user_prompted, user_left, .. } = self.quota;
        let typed = Some(self.view.typed).filter(|&at| Some(at) > user_left).unwrap_or_default();
        match self.saved.hold.as_ref().filter(|hold| what != Held::Step || hold.what == Held::Step) {
            _ if self.saved.role == Role::Headless => false,
            Some(hold) => after(user_prompted, away_after) > hold.since && user_prompted <= now,
            None => [typed, user_arrived, user_prompted].into_iter().any(|sign| within(sign, away_after, now)),
        }
    }

    /// Nothing that they did before shows any more that they are there.
    pub(super) fn user_leaves(&mut self, now: Timestamp) {
        (self.quota.user_arrived, self.quota.user_prompted) = Default::default();
        self.quota.user_left = Some(now);
    }

    /// A hold that goes on for another reason is announced again only if it will now last longer.
    fn begin_hold(&mut self, what: Held, cause: HoldCause, until: Option<Timestamp>, now: Timestamp) {
        let mut hold = Hold { what, cause, since: now, until };
        match self.saved.hold.take() {
            Some(before) if (&before.cause, before.until) == (&hold.cause, until) => hold.since = before.since,
            before => {
                let is_told = before.is_some() || self.saved.park().is_some();
                let told_until = before.as_ref().and_then(|before| before.until).unwrap_or(now);
                let is_later = until.is_some_and(|until| until > after(told_until, NO_NEWS));
                let again = is_told && (!is_later || hold.cause == HoldCause::Pause);
                self.out.effects.extend(before.map(|before| Effect::Log(Note::Held(before, now))));
                self.notices.push(Notice::Held { hold: hold.clone(), again });
            }
        }
        (self.saved.hold, self.quota.told_to_go) = (Some(hold), false);
        self.tell_park(Event::Held, now);
    }

    fn let_go(&mut self, what: Held, now: Timestamp) {
        let by_prompt = self.saved.hold.is_some() && self.is_attended(what, now);
        match what {
            Held::Step => {
                let (id, name) = (self.quota.waiting.remove(0), self.name());
                self.quota.sent.insert(id, now);
                self.quota.usage.begin_step(name, id, now);
                self.out.push(Effect::Order(Order::Go { id }));
            }
            Held::Run => self.start_run(),
            Held::Resume | Held::Prompt | Held::Task => {}
        }
        self.end_hold(if by_prompt { Ending::PromptedInHold } else { Ending::HoldLifted }, now);
    }

    pub(super) fn start_run(&mut self) {
        if self.process.as_mut().is_some_and(|process| std::mem::take(&mut process.unstarted)) {
            self.out.push(Effect::Process(ProcessEffect::Start));
        }
    }

    /// When the quota is next expected to let it go on.
    pub(super) fn hold_ends_at(&self) -> Option<Timestamp> {
        let hold = self.saved.hold.as_ref()?;
        let margin = if hold.cause == HoldCause::Pause { SignedDuration::ZERO } else { self.rules.exact_margin() };
        Some(after(hold.until?, margin))
    }

    /// What `status` has to admit, where the settings promise more than can be done.
    pub(super) fn hold_caveat(&self) -> Option<Reason> {
        let is_limited = self.rules.settings.quota.holds() && self.hold_point() == Some(HoldPoint::Turns);
        let is_blind = self.quota.usage.as_of().is_none();
        is_limited
            .then(|| if is_blind { Reason::HeldBetweenTurns.and(Reason::NoUsage) } else { Reason::HeldBetweenTurns })
    }
}
