//! When each key is safe, and when only the wake or the inbox is. `docs/safety.md` has the rules in words.

use jiff::{SignedDuration, Timestamp};

use super::key::{Key, Stroke};
use super::step::{Progress, Purpose, SETTLE, START_UP, Step};
use crate::effect::Effect;
use crate::event::{Event, Kind};
use crate::input::Access;
use crate::journal::Note;
use crate::reason::Reason;
use crate::request::Response;
use crate::seen::{Activity, Seen};
use crate::text::Text;
use crate::time::{after, within};
use crate::view::AgentView;
use crate::view::input_box::Content;
use crate::view::keys::Keypress;

/// The agent must take in one key of a sequence before the next.
const KEY_GAP: SignedDuration = SignedDuration::from_millis(120);
const MAX_ESCAPES: u8 = 3;
const FIRST_STATUS: SignedDuration = SignedDuration::from_secs(30);
const CANCEL_RECORDED: SignedDuration = SignedDuration::from_secs(3);
/// The client's own wait fires at most 90 s after the reset.
const CLIENT_FIRES: SignedDuration = SignedDuration::from_secs(100);
/// That wait is added up in steps of this length, so that a suspend or a jump of the clock uses little of it.
const YIELD_STEP: SignedDuration = SignedDuration::from_secs(10);

/// An agent that takes in no input for this long is not waited for.
const DRAINING: SignedDuration = SignedDuration::from_secs(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Sequence {
    #[default]
    NotBegun,
    Stashed {
        at: Timestamp,
    },
    Pasted {
        at: Timestamp,
    },
    /// The paste is in, and the Enter was not safe. `untouched` until the user types or a turn begins.
    BrokenOff {
        untouched: bool,
    },
    Silenced {
        at: Timestamp,
    },
}

#[derive(Debug, Default)]
pub(crate) struct ByKeys {
    /// What the agent is called in a reason.
    title: &'static str,
    pub started: Timestamp,
    escaped: Timestamp,
    escapes: u8,
    sequence: Sequence,
    /// When the sequence began, if nothing has been seen since.
    undisturbed_since: Option<Timestamp>,
    stashed_draft: bool,
    /// The conversation's earlier stops were another process's, whatever the clock says of them.
    reopened: bool,
    met_stop: bool,
    /// When the main thread met a limit, if no record has followed.
    last_word_was_limit: Option<Timestamp>,
    /// How long this resume has let the client's own wait go first, and when that was last added to.
    yielded: Option<(SignedDuration, Timestamp)>,
}

impl Step<'_> {
    fn press(&mut self, stroke: Stroke, why: &'static str) {
        if stroke != Stroke::Escape {
            self.view.box_may_have_filled();
        }
        let key = Key(stroke);
        self.out.log(Note::Key(key.name(), why));
        self.out.push(Effect::Press(key));
    }
}

impl ByKeys {
    pub fn new(title: &'static str, started: Timestamp, reopened: bool) -> Self {
        Self { title, started, reopened, ..Self::default() }
    }

    /// An outside prompt goes in once the user has been `quiet` for that long.
    pub fn step(&mut self, purpose: &Purpose, quiet: SignedDuration, step: &mut Step) -> Progress {
        let Some(text) = purpose.text() else { return self.silence(step) };
        if let Some(progress) = self.continue_sequence(text, step) {
            return progress;
        }
        match purpose {
            _ if self.sequence == (Sequence::BrokenOff { untouched: false }) => {
                Progress::impossible(Reason::KeysInterrupted)
            }
            // A new process takes a moment to come to the foreground.
            _ if step.access == Access::Away => {
                step.wait_out(step.started, START_UP).unwrap_or(Progress::Blocked(Reason::Suspended))
            }
            Purpose::Resume(resume, _) => {
                self.unsettled(SETTLE, step).unwrap_or_else(|| self.resume(text, resume.urgent, step))
            }
            _ => self.unsettled(quiet, step).unwrap_or_else(|| self.prompt(text, step)),
        }
    }

    pub fn observe(&mut self, seen: &Seen) {
        self.undisturbed_since = None;
        match seen {
            Seen::Activity(_) | Seen::Conversation(_) | Seen::Rebound(_) | Seen::Remark(_) => {}
            Seen::Event(Event::Stopped(stop)) => {
                self.met_stop |= !self.reopened && stop.at >= self.started;
                self.last_word_was_limit =
                    Some(stop.at).filter(|_| !stop.subagent && stop.cause.kind == Kind::UsageLimit);
            }
            _ => self.last_word_was_limit = None,
        }
        if matches!(seen, Seen::Event(Event::Prompted { .. })) {
            self.box_was_touched();
        }
    }

    pub fn box_was_touched(&mut self) {
        if let Sequence::BrokenOff { untouched } = &mut self.sequence {
            *untouched = false;
        }
    }

    pub fn new_stop(&mut self) {
        (self.escapes, self.yielded) = (0, None);
        self.met_stop |= self.reopened;
    }

    /// Drops what is under way. Says what that leaves behind, if anything.
    pub fn abandon(&mut self, view: &mut AgentView) -> Option<Reason> {
        self.yielded = None;
        let sequence = std::mem::take(&mut self.sequence);
        if matches!(sequence, Sequence::Stashed { .. }) {
            view.input.mark_unknown();
        }
        let left = [
            matches!(sequence, Sequence::Pasted { .. } | Sequence::BrokenOff { .. }).then_some(Reason::TextLeft),
            std::mem::take(&mut self.stashed_draft).then_some(Reason::DraftStashed),
        ];
        left.into_iter().flatten().reduce(Reason::and)
    }

    /// What the resume is waiting for, where that takes long and needs nothing from the user.
    pub fn waiting_for(&self) -> Option<Reason> {
        self.yielded.map(|_| Reason::ClientGoesFirst(self.title.into()))
    }

    /// Whether keys have left something in the box, or in the stash, that only further keys can finish.
    pub fn has_begun(&self) -> bool {
        self.sequence != Sequence::NotBegun || self.stashed_draft
    }

    /// Whether the user's keys must wait, so that they do not land inside a sequence.
    pub fn holds_keyboard(&self) -> bool {
        matches!(self.sequence, Sequence::Stashed { .. } | Sequence::Pasted { .. })
    }

    /// Waits until things have been still for long enough.
    fn unsettled(&self, quiet: SignedDuration, step: &Step) -> Option<Progress> {
        let typed = (step.last_typed(), quiet.max(SETTLE));
        let waits = [(step.view.changed, SETTLE), (self.escaped, SETTLE), typed, (step.started, START_UP)];
        waits.into_iter().find_map(|(mark, wait)| step.wait_out(mark, wait))
    }

    fn escape(&mut self, why: &'static str, step: &mut Step) -> Progress {
        step.press(Stroke::Escape, why);
        step.view.input.typed(Keypress::Escape, step.view.activity, step.now);
        (self.escaped, self.escapes) = (step.now, self.escapes.saturating_add(1));
        step.again_in(SETTLE)
    }

    fn paste(&mut self, text: &Text, step: &mut Step) -> Progress {
        step.press(Stroke::Paste(text.clone()), "the agent is idle and its input box is empty");
        step.view.input.edited();
        self.sequence = Sequence::Pasted { at: step.now };
        step.again_in(KEY_GAP)
    }

    fn enter(&mut self, step: &mut Step) -> Progress {
        step.press(Stroke::Enter, "the agent is still idle after the paste");
        step.view.input.entered(true, false, step.now);
        // The status takes a moment to show the turn.
        (step.view.changed, step.view.client_waits) = (step.now, false);
        (self.sequence, self.stashed_draft) = (Sequence::NotBegun, false);
        Progress::Delivered
    }

    /// The next key of a sequence that is under way. `None` if there is none, or it has been broken off.
    fn continue_sequence(&mut self, text: &Text, step: &mut Step) -> Option<Progress> {
        let (Sequence::Stashed { at } | Sequence::Pasted { at }) = &mut self.sequence else { return None };
        let undisturbed_since = self.undisturbed_since.filter(|_| step.now >= *at);
        if step.access == Access::Draining && undisturbed_since.is_some_and(|since| within(since, DRAINING, step.now)) {
            *at = step.now;
        }
        // A long paste takes the agent longer to digest.
        let gap = step.wait_out(*at, KEY_GAP + SignedDuration::from_micros(text.as_str().len() as i64));
        match (self.sequence, undisturbed_since.and(Some(step.access))) {
            (_, Some(Access::Full | Access::Draining)) if gap.is_some() => return gap,
            (Sequence::Stashed { .. }, Some(Access::Full)) => return Some(self.paste(text, step)),
            (_, Some(Access::Full)) => return Some(self.enter(step)),
            // A dialog may have swallowed the Ctrl+S.
            (Sequence::Stashed { .. }, _) => {
                step.view.input.mark_unknown();
                self.sequence = Sequence::NotBegun;
            }
            _ => self.sequence = Sequence::BrokenOff { untouched: true },
        }
        None
    }

    /// On a settled `idle`: the first key of the sequence, or why there can be none.
    fn begin_sequence(&mut self, text: &Text, step: &mut Step) -> Result<Progress, Reason> {
        self.undisturbed_since = Some(step.now);
        match step.access {
            Access::Draining => Ok(step.again_in(SETTLE)),
            access if access != Access::Full => Err(Reason::TerminalNotHeld),
            _ if step.view.input.rebound.enter => Err(Reason::KeyRebound("Enter".into())),
            _ if self.sequence == (Sequence::BrokenOff { untouched: true }) => Ok(self.enter(step)),
            _ if step.view.input.content == Content::Empty => Ok(self.paste(text, step)),
            _ if step.view.input.can_stash() => {
                step.press(Stroke::Stash, "the input box holds a draft, which returns after the prompt");
                step.view.input.stashed();
                (self.sequence, self.stashed_draft) = (Sequence::Stashed { at: step.now }, true);
                Ok(step.again_in(KEY_GAP))
            }
            _ if step.view.input.rebound.stash => Err(Reason::KeyRebound("Ctrl+S".into())),
            _ => Err(Reason::Draft),
        }
    }

    /// When to look again, while the client's own wait may yet fire.
    fn yield_to_client(&mut self, now: Timestamp) -> Option<Timestamp> {
        let (so_far, counted) = self.yielded.get_or_insert((SignedDuration::ZERO, now));
        *so_far = (*so_far + now.duration_since(*counted).min(YIELD_STEP)).max(SignedDuration::ZERO);
        *counted = now;
        (*so_far < CLIENT_FIRES).then(|| after(now, YIELD_STEP.min(CLIENT_FIRES - *so_far)))
    }

    fn resume(&mut self, text: &Text, urgent: bool, step: &mut Step) -> Progress {
        let reachable = matches!(step.access, Access::Full | Access::EscapeOnly { .. });
        let rebound = step.view.input.rebound;
        let no_keys = match step.view.activity {
            Activity::Idle => match self.begin_sequence(text, step) {
                Ok(progress) => return progress,
                Err(why) => why,
            },
            Activity::Busy if step.view.in_turn() => return Progress::NotYet(None),
            Activity::Busy | Activity::Background => Reason::BackgroundWork,
            Activity::Asking => return Progress::Blocked(Reason::AwaitsAnswer),
            Activity::Unknown => return Progress::Blocked(Reason::UnknownStatus),
            Activity::Dialog if !self.met_stop => return Progress::impossible(Reason::StartUpDialog),
            Activity::Dialog if rebound.escape_in_dialog => return Progress::Blocked(Reason::MenuEscapeRebound),
            Activity::Dialog if !reachable => return Progress::Blocked(Reason::MenuInOtherTerminal),
            Activity::Dialog if self.escapes < MAX_ESCAPES => return self.escape("a dialog is open", step),
            Activity::Dialog => return Progress::impossible(Reason::DialogStuck),
            Activity::Unreported if !self.met_stop && within(self.started, FIRST_STATUS, step.now) => {
                return Progress::NotYet(Some(after(self.started, FIRST_STATUS)));
            }
            Activity::Unreported => {
                let is_safe = reachable && self.escapes == 0 && !rebound.escape && !rebound.escape_in_dialog;
                if is_safe && step.wake.is_some() && self.last_word_was_limit.is_some_and(|at| step.last_typed() < at) {
                    return self.escape("the limit menu is the last thing that happened", step);
                }
                Reason::NoStatus
            }
        };
        if self.sequence != Sequence::NotBegun {
            return Progress::NotYet(None);
        }
        if std::mem::take(&mut self.stashed_draft) {
            // Only a submitted prompt brings it back, and the wake is none.
            return Progress::Blocked(Reason::DraftStashed);
        }
        // The wake and the inbox leave the client's own wait armed, so using both would resume twice.
        if let Some(at) = (step.view.client_waits && !urgent).then(|| self.yield_to_client(step.now)).flatten() {
            return Progress::NotYet(Some(at));
        }
        // The inbox comes last, since the model takes its message for a peer's, and the client may hold it for approval.
        match (step.wake.take(), step.view.inbox.clone()) {
            (Some((wake, _)), _) => {
                step.out.respond(wake, Response::Fire(text.clone()));
                step.out.log(Note::Wake(no_keys));
            }
            (None, Some(inbox)) => {
                step.out.push(Effect::Post { inbox, text: text.clone() });
                step.out.log(Note::Posted(no_keys));
            }
            (None, None) => return Progress::impossible(Reason::NoWake(no_keys.into())),
        }
        Progress::Delivered
    }

    fn prompt(&mut self, text: &Text, step: &mut Step) -> Progress {
        match step.view.activity {
            Activity::Idle => self.begin_sequence(text, step).unwrap_or_else(Progress::impossible),
            Activity::Busy => Progress::NotYet(None),
            Activity::Unreported => {
                step.wait_out(self.started, FIRST_STATUS).unwrap_or(Progress::impossible(Reason::NotIdle))
            }
            Activity::Unknown => Progress::impossible(Reason::NotIdle),
            Activity::Background => Progress::impossible(Reason::BackgroundWork),
            Activity::Dialog | Activity::Asking => Progress::impossible(Reason::DialogOpen),
        }
    }

    fn silence(&mut self, step: &mut Step) -> Progress {
        let view = &step.view;
        let obstacle = match self.sequence {
            Sequence::NotBegun if view.activity != Activity::Busy && within(view.changed, SETTLE, step.now) => {
                return Progress::NotYet(Some(after(view.changed, SETTLE)));
            }
            _ if !view.client_waits => {
                self.sequence = Sequence::NotBegun;
                return Progress::Delivered;
            }
            Sequence::Silenced { at } if within(at, CANCEL_RECORDED, step.now) => {
                return Progress::NotYet(Some(after(at, CANCEL_RECORDED)));
            }
            Sequence::Silenced { .. } => Reason::EscapeIgnored,
            _ if step.access != Access::Full => Reason::TerminalNotHeld,
            _ if view.input.rebound.escape => Reason::KeyRebound("Esc".into()),
            _ if view.activity != Activity::Idle => Reason::NotIdle,
            _ if view.input.content != Content::Empty && view.has_draft != Some(false) => Reason::Draft,
            _ => {
                return self.unsettled(SETTLE, step).unwrap_or_else(|| {
                    self.sequence = Sequence::Silenced { at: step.now };
                    self.escape("the client's own wait would resume against your wish", step)
                });
            }
        };
        Progress::impossible(Reason::ClientStillWaits(self.title.into(), obstacle.into()))
    }
}
