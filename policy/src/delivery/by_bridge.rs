//! When text is submitted through the bridge, with no key. `docs/safety.md` has the rules in words.

use jiff::{SignedDuration, Timestamp};

use super::step::{Progress, Purpose, SETTLE, START_UP, Step};
use crate::bridge::{Abilities, Order};
use crate::effect::Effect;
use crate::input::Access;
use crate::journal::Note;
use crate::reason::Reason;
use crate::seen::Activity;
use crate::time::within;
use crate::view::input_box::Content;
use crate::view::keys::TYPING;

/// A bridge that takes longer to answer is stuck, and is given no text.
const ANSWERS: SignedDuration = SignedDuration::from_secs(3);

#[derive(Debug, Default)]
pub(crate) struct ByBridge {
    /// `None` while there is no link.
    pub abilities: Option<Abilities>,
    /// When the link last came or went.
    pub since: Timestamp,
    health: Health,
    submitted: u32,
    /// What the last text was for, until the bridge refuses it.
    last: Option<Purpose>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Health {
    #[default]
    Unasked,
    Asked(Timestamp),
    Answered(Timestamp),
    /// Until it speaks again.
    Silent,
    /// It has refused a resume, and is not given one for the same stop again.
    Refuses,
}

/// A client that takes keys attaches a file that is mentioned only in typed text.
pub(crate) fn is_better_typed(purpose: &Purpose, step: &Step) -> bool {
    let input = &step.view.input;
    let is_typable = (step.access, step.view.activity, input.content) == (Access::Full, Activity::Idle, Content::Empty);
    matches!(purpose, Purpose::Prompt(_, text) if text.mentions_file()) && is_typable && !input.rebound.enter
}

impl ByBridge {
    pub fn link(&mut self, abilities: Option<Abilities>, now: Timestamp) {
        *self = Self { abilities, since: now, submitted: self.submitted, ..Self::default() };
    }

    pub fn is_open(&self) -> bool {
        self.abilities.is_some_and(|it| it.submit) && !matches!(self.health, Health::Silent | Health::Refuses)
    }

    pub fn is_unused(&self) -> bool {
        self.since == Timestamp::default()
    }

    pub fn heard(&mut self, is_answer: bool, now: Timestamp) {
        match self.health {
            Health::Asked(_) if is_answer => self.health = Health::Answered(now),
            Health::Silent => self.health = Health::Unasked,
            _ => {}
        }
    }

    pub fn refused(&mut self, id: u32) -> Option<Purpose> {
        let last = self.last.take_if(|_| id == self.submitted)?;
        if matches!(last, Purpose::Resume(..)) {
            self.health = Health::Refuses;
        }
        Some(last)
    }

    pub fn new_stop(&mut self) {
        self.last.take_if(|last| matches!(last, Purpose::Resume(..)));
        if self.health == Health::Refuses {
            self.health = Health::Unasked;
        }
    }

    /// `None` leaves this step to the keys. A text would wait behind a dialog, where it could not be taken back.
    pub fn step(&mut self, purpose: &Purpose, quiet: SignedDuration, step: &mut Step) -> Option<Progress> {
        let text = purpose.text().filter(|_| self.is_open() && step.access != Access::Away)?;
        let changed = match step.view.activity {
            Activity::Idle | Activity::Background => step.view.disturbed,
            // Only work in the background is busy, unless the transcript has yet to show a turn.
            Activity::Busy if !step.view.in_turn() && matches!(purpose, Purpose::Resume(..)) => step.view.changed,
            _ => return None,
        };
        let is_urgent = matches!(purpose, Purpose::Resume(resume, _) if resume.urgent);
        let typing = if is_urgent { SETTLE } else { quiet.clamp(SETTLE, TYPING) };
        let waits = [(changed, SETTLE), (step.last_typed(), typing), (step.started, START_UP)];
        if let Some(progress) = waits.into_iter().find_map(|(mark, wait)| step.wait_out(mark, wait)) {
            return Some(progress);
        }
        if let Some(progress) = self.await_answer(step) {
            return Some(progress);
        }
        self.submitted += 1;
        (self.last, self.health) = (Some(purpose.clone()), Health::Unasked);
        step.out.log(Note::Submitted);
        step.out.push(Effect::Order(Order::Submit { id: self.submitted, text: text.clone() }));
        step.view.input.submitted_without_keys();
        // The status takes a moment to show the turn. The client's own wait stays armed, and the bridge drops its prompt.
        step.view.changed = step.now;
        Some(Progress::Delivered)
    }

    /// What stands in the way of a step that it has left, where there are no keys to take it.
    pub fn obstacle(&self, step: &Step) -> Progress {
        match (self.health, step.view.activity) {
            _ if self.abilities.is_some_and(|it| !it.submit) => Progress::impossible(Reason::BridgeRefused),
            (Health::Refuses, _) => Progress::impossible(Reason::BridgeRefused),
            (Health::Silent, _) => Progress::Blocked(Reason::BridgeSilent),
            (_, Activity::Dialog) => Progress::Blocked(Reason::DialogOpen),
            (_, Activity::Asking) => Progress::Blocked(Reason::AwaitsAnswer),
            (_, Activity::Unknown) => Progress::Blocked(Reason::UnknownStatus),
            _ => Progress::NotYet(None),
        }
    }

    /// For a wait of the client's own that no Esc can cancel. `None` if the bridge cannot either.
    pub fn silence(&mut self, step: &mut Step) -> Option<Progress> {
        self.abilities.filter(|it| it.silence && self.health != Health::Silent && step.access != Access::Away)?;
        if let Some(progress) = self.await_answer(step) {
            return (self.health != Health::Silent).then_some(progress);
        }
        step.out.log(Note::Silenced);
        step.out.push(Effect::Order(Order::Silence));
        Some(Progress::Delivered)
    }

    fn can_answer(&self) -> bool {
        self.abilities.is_some_and(|it| it.report)
    }

    /// A text that is left with a stuck bridge could arrive at any time, so it must first show that it is there.
    fn await_answer(&mut self, step: &mut Step) -> Option<Progress> {
        match self.health {
            _ if !self.can_answer() => None,
            Health::Answered(at) if within(at, SETTLE, step.now) => None,
            Health::Asked(at) => step.wait_out(at, ANSWERS).or_else(|| {
                self.health = Health::Silent;
                step.out.log(Note::BridgeSilent);
                // The keys have a longer quiet to wait for, which the next look works out.
                Some(Progress::NotYet(Some(step.now)))
            }),
            _ => {
                self.health = Health::Asked(step.now);
                step.out.push(Effect::Order(Order::Ping));
                Some(step.again_in(ANSWERS))
            }
        }
    }
}
