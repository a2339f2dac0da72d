//! When each key is safe, and when only the wake is. `docs/safety.md` has the rules in words.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Author, Event, Kind, after, within};
use unpark_watcher::{Activity, ClientWait, Seen};

use super::input_box::{Content, InputBox};
use super::{Key, Stroke, Text};
use crate::delivery::{Access, Delivery, Errand, Progress, Reach};
use crate::terminal::Keypress;

/// No key is sent within this long of a marker, a record, a change of status, a keypress or an Esc.
const SETTLE: SignedDuration = SignedDuration::from_secs(1);
/// The agent must take in one key of a sequence before the next.
const KEY_GAP: SignedDuration = SignedDuration::from_millis(120);
const MAX_ESCAPES: u8 = 3;
/// A new process may say `idle` just before it opens a start-up dialog.
const START_UP: SignedDuration = SignedDuration::from_secs(2);
const FIRST_STATUS: SignedDuration = SignedDuration::from_secs(30);
const CANCEL_RECORDED: SignedDuration = SignedDuration::from_secs(3);
/// The client's own wait fires at most 90 s after the reset.
const CLIENT_FIRES: SignedDuration = SignedDuration::from_secs(100);
/// That wait is added up in steps of this length, so that a suspend or a jump of the clock uses little of it.
const YIELD_STEP: SignedDuration = SignedDuration::from_secs(10);

const TEXT_LEFT: &str = "unpark's text was left in the input box, unsent; send it or clear it";
const DRAFT_STASHED: &str = "your draft may be stashed; Ctrl+S in an empty box brings it back";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sequence {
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

/// Delivers to an agent that reports its status, through keys where they are safe and the wake where they are not.
#[derive(Debug)]
pub struct Typist {
    started: Timestamp,
    activity: Activity,
    changed: Timestamp,
    typed: Timestamp,
    escaped: Timestamp,
    escapes: u8,
    input: InputBox,
    sequence: Sequence,
    stashed_draft: bool,
    met_stop: bool,
    /// When the main thread met a limit, if no record has followed.
    last_word_was_limit: Option<Timestamp>,
    in_turn: bool,
    client_waits: bool,
    /// How long this resume has let the client's own wait go first, and when that was last added to.
    yielded: Option<(SignedDuration, Timestamp)>,
}

impl Typist {
    pub fn new(started: Timestamp) -> Self {
        Self {
            started,
            activity: Activity::Unreported,
            changed: started,
            typed: Timestamp::UNIX_EPOCH,
            escaped: Timestamp::UNIX_EPOCH,
            escapes: 0,
            input: InputBox::default(),
            sequence: Sequence::NotBegun,
            stashed_draft: false,
            met_stop: false,
            last_word_was_limit: None,
            in_turn: false,
            client_waits: false,
            yielded: None,
        }
    }

    /// Waits until things have been still for long enough.
    fn unsettled(&self, quiet: SignedDuration, access: Access, now: Timestamp) -> Option<Progress> {
        let typed = if let Access::EscapeOnly { last_active } = access { last_active } else { self.typed };
        let waits =
            [(self.changed, SETTLE), (self.escaped, SETTLE), (typed, quiet.max(SETTLE)), (self.started, START_UP)];
        let ends =
            waits.into_iter().filter(|&(mark, wait)| within(mark, wait, now)).map(|(mark, wait)| after(mark, wait));
        ends.max().map(|end| Progress::NotYet(Some(end)))
    }

    fn escape(&mut self, reach: &mut dyn Reach, why: &str, now: Timestamp) -> Progress {
        reach.press(Key(Stroke::Escape), why);
        self.input.typed(Keypress::Escape, self.activity, now);
        self.escaped = now;
        self.escapes += 1;
        Progress::NotYet(Some(after(now, SETTLE)))
    }

    fn paste(&mut self, text: &Text, reach: &mut dyn Reach, now: Timestamp) -> Progress {
        reach.press(Key(Stroke::Paste(text.clone())), "the agent is idle and its input box is empty");
        self.input.edited();
        self.sequence = Sequence::Pasted { at: now };
        Progress::NotYet(Some(after(now, KEY_GAP)))
    }

    fn enter(&mut self, reach: &mut dyn Reach, now: Timestamp) -> Progress {
        reach.press(Key(Stroke::Enter), "the agent is still idle after the paste");
        self.input.entered(true, false, now);
        // The status takes a moment to show the turn.
        self.changed = now;
        self.client_waits = false;
        self.stashed_draft = false;
        self.sequence = Sequence::NotBegun;
        Progress::Delivered
    }

    /// The next key of a sequence that is under way. `None` if there is none, or it has been broken off.
    fn continue_sequence(&mut self, text: &Text, reach: &mut dyn Reach, now: Timestamp) -> Option<Progress> {
        let (Sequence::Stashed { at } | Sequence::Pasted { at }) = &mut self.sequence else { return None };
        let access = reach.access();
        let calm = self.activity == Activity::Idle && self.changed < *at && now >= *at;
        // A long paste takes the agent longer to digest.
        let gap = KEY_GAP + SignedDuration::from_micros(text.as_str().len() as i64);
        if calm && access == Access::Draining && within(self.changed, SignedDuration::from_secs(20), now) {
            *at = now;
        }
        if calm && matches!(access, Access::Full | Access::Draining) && within(*at, gap, now) {
            return Some(Progress::NotYet(Some(after(*at, gap))));
        }
        match (self.sequence, calm && access == Access::Full) {
            (Sequence::Stashed { .. }, true) => return Some(self.paste(text, reach, now)),
            (_, true) => return Some(self.enter(reach, now)),
            // A dialog may have swallowed the Ctrl+S.
            (Sequence::Stashed { .. }, false) => {
                self.input.forget();
                self.sequence = Sequence::NotBegun;
            }
            (_, false) => self.sequence = Sequence::BrokenOff { untouched: true },
        }
        None
    }

    /// On a settled `idle`: the first key of the sequence, or why there can be none.
    fn begin_sequence(&mut self, text: &Text, reach: &mut dyn Reach, now: Timestamp) -> Result<Progress, &'static str> {
        match reach.access() {
            Access::Full => {}
            Access::Draining => return Ok(Progress::NotYet(Some(after(now, SETTLE)))),
            _ => return Err("unpark does not hold this terminal"),
        }
        if self.input.rebound().enter {
            Err("your key bindings change Enter, or cannot be read")
        } else if self.sequence == (Sequence::BrokenOff { untouched: true }) {
            Ok(self.enter(reach, now))
        } else if self.input.content() == Content::Empty {
            self.changed = after(now, -SETTLE);
            Ok(self.paste(text, reach, now))
        } else if self.input.can_stash() {
            reach.press(Key(Stroke::Stash), "the input box holds a draft, which returns after the prompt");
            self.input.stashed();
            self.stashed_draft = true;
            self.changed = after(now, -SETTLE);
            self.sequence = Sequence::Stashed { at: now };
            Ok(Progress::NotYet(Some(after(now, KEY_GAP))))
        } else {
            Err("the input box may hold a draft that cannot be stashed safely")
        }
    }

    /// When to look again, while the client's own wait may yet fire.
    fn yield_to_client(&mut self, now: Timestamp) -> Option<Timestamp> {
        let (so_far, counted) = self.yielded.get_or_insert((SignedDuration::ZERO, now));
        *so_far = (*so_far + now.duration_since(*counted).min(YIELD_STEP)).max(SignedDuration::ZERO);
        *counted = now;
        (*so_far < CLIENT_FIRES).then(|| after(now, YIELD_STEP.min(CLIENT_FIRES - *so_far)))
    }

    fn resume(&mut self, text: &Text, urgent: bool, reach: &mut dyn Reach, now: Timestamp) -> Progress {
        let escape_closes = !self.input.rebound().escape_in_dialog;
        let can_escape = escape_closes && matches!(reach.access(), Access::Full | Access::EscapeOnly { .. });
        let no_keys = match self.activity {
            Activity::Idle => match self.begin_sequence(text, reach, now) {
                Ok(progress) => return progress,
                Err(why) => why,
            },
            Activity::Busy if self.in_turn => return Progress::NotYet(None),
            Activity::Busy | Activity::Background => "work in the background may open a dialog",
            Activity::Asking => return Progress::Blocked("the agent is asking you something; answer it".into()),
            Activity::Unknown => return Progress::Blocked("the agent's status is not one that unpark knows".into()),
            Activity::Dialog if !self.met_stop => {
                return Progress::Impossible(
                    "a start-up dialog is open; attach, answer it, then run `unpark resume`".into(),
                );
            }
            Activity::Dialog if !escape_closes => {
                return Progress::Blocked(
                    "a menu is open, and your key bindings change Esc or cannot be read; close it yourself".into(),
                );
            }
            Activity::Dialog if !can_escape => {
                return Progress::Blocked(
                    "a menu is open in a terminal that unpark does not hold; press Esc there".into(),
                );
            }
            Activity::Dialog if self.escapes < MAX_ESCAPES => return self.escape(reach, "a dialog is open", now),
            Activity::Dialog => {
                return Progress::Impossible("Esc did not close the dialog; close it, then run `unpark resume`".into());
            }
            Activity::Unreported if !self.met_stop && within(self.started, FIRST_STATUS, now) => {
                return Progress::NotYet(Some(after(self.started, FIRST_STATUS)));
            }
            Activity::Unreported => {
                let typed =
                    if let Access::EscapeOnly { last_active } = reach.access() { last_active } else { self.typed };
                let can_escape = can_escape && !self.input.rebound().escape;
                if can_escape && reach.has_wake() && self.last_word_was_limit.take().is_some_and(|at| typed < at) {
                    return self.escape(reach, "the limit menu is the last thing that happened", now);
                }
                "the agent reports no status (it is old, or at a start-up dialog)"
            }
        };
        if self.sequence != Sequence::NotBegun {
            return Progress::NotYet(None);
        }
        if std::mem::take(&mut self.stashed_draft) {
            // Only a submitted prompt brings it back, and the wake is none.
            return Progress::Blocked(DRAFT_STASHED.into());
        }
        match (self.client_waits && !urgent).then(|| self.yield_to_client(now)).flatten() {
            // The wake leaves the client's own wait armed, so using both would resume twice.
            Some(at) => Progress::NotYet(Some(at)),
            None if reach.has_wake() => {
                reach.wake(text, no_keys);
                Progress::Delivered
            }
            None => Progress::Impossible(format!("{no_keys}, and no wake hook is waiting; send a prompt yourself")),
        }
    }

    fn prompt(&mut self, text: &Text, reach: &mut dyn Reach, now: Timestamp) -> Progress {
        let refusal = match self.activity {
            Activity::Idle => match self.begin_sequence(text, reach, now) {
                Ok(progress) => return progress,
                Err(why) => why,
            },
            Activity::Busy => return Progress::NotYet(None),
            Activity::Unreported if within(self.started, FIRST_STATUS, now) => {
                return Progress::NotYet(Some(after(self.started, FIRST_STATUS)));
            }
            Activity::Unreported | Activity::Unknown => "the agent does not say that it is idle",
            Activity::Background => "work in the background may open a dialog",
            Activity::Dialog | Activity::Asking => "the agent has a menu or a question open",
        };
        Progress::Impossible(refusal.into())
    }

    fn silence(&mut self, reach: &mut dyn Reach, now: Timestamp) -> Progress {
        let access = reach.access();
        let obstacle = match self.sequence {
            _ if self.activity != Activity::Busy
                && within(self.changed, SETTLE, now)
                && self.sequence == Sequence::NotBegun =>
            {
                return Progress::NotYet(Some(after(self.changed, SETTLE)));
            }
            _ if !self.client_waits => {
                self.sequence = Sequence::NotBegun;
                return Progress::Delivered;
            }
            Sequence::Silenced { at } if within(at, CANCEL_RECORDED, now) => {
                return Progress::NotYet(Some(after(at, CANCEL_RECORDED)));
            }
            Sequence::Silenced { .. } => "Esc did not cancel it",
            _ if access != Access::Full => "unpark cannot type into this terminal",
            _ if self.input.rebound().escape => "your key bindings change Esc, or cannot be read",
            _ if self.activity != Activity::Idle => "the agent is not idle",
            _ if self.input.content() != Content::Empty => "the input box may hold a draft",
            _ => {
                return self.unsettled(SETTLE, access, now).unwrap_or_else(|| {
                    self.sequence = Sequence::Silenced { at: now };
                    self.escape(reach, "the client's own wait would resume against your wish", now)
                });
            }
        };
        Progress::Impossible(format!(
            "Claude Code's own wait will still fire, because {obstacle}; Esc at an empty prompt cancels it"
        ))
    }
}

impl Delivery for Typist {
    fn step(&mut self, errand: &Errand, reach: &mut dyn Reach, now: Timestamp) -> Progress {
        let (text, quiet) = match errand {
            Errand::SilenceClient => return self.silence(reach, now),
            Errand::Resume { text, .. } => (text, SETTLE),
            Errand::Prompt { text, quiet } => (text, *quiet),
        };
        if let Some(progress) = self.continue_sequence(text, reach, now) {
            return progress;
        }
        if self.sequence == (Sequence::BrokenOff { untouched: false }) {
            return Progress::Impossible("the keys were interrupted".into());
        }
        let access = reach.access();
        if access == Access::Away {
            return Progress::Blocked(
                "the agent is suspended or not in the foreground; bring it back with `fg`".into(),
            );
        }
        self.unsettled(quiet, access, now).unwrap_or_else(|| match errand {
            Errand::Resume { urgent, .. } => self.resume(text, *urgent, reach, now),
            _ => self.prompt(text, reach, now),
        })
    }

    fn observe(&mut self, seen: &Seen, now: Timestamp) {
        self.changed = now;
        if !matches!(seen, Seen::Activity(_) | Seen::Conversation(_) | Seen::Rebound(_) | Seen::Remark(_)) {
            self.last_word_was_limit = None;
        }
        match seen {
            Seen::Activity(activity) => {
                self.input.status_changed(self.activity, *activity, now);
                self.activity = *activity;
            }
            Seen::Event(Event::Stopped(stop)) => {
                self.met_stop |= stop.at >= self.started;
                self.in_turn &= stop.subagent;
                self.escapes = 0;
                self.yielded = None;
                self.last_word_was_limit =
                    Some(stop.at).filter(|_| !stop.subagent && stop.cause.kind == Kind::UsageLimit);
            }
            &Seen::Event(Event::Prompted { at, by }) => {
                self.in_turn = true;
                self.client_waits &= matches!(by, Author::Unpark | Author::Background);
                if matches!(by, Author::User | Author::Unpark) {
                    self.input.recorded(at, by == Author::Unpark, false);
                }
                if let Sequence::BrokenOff { untouched } = &mut self.sequence {
                    *untouched = false;
                }
            }
            &Seen::Rebound(rebound) => self.input.rebind(rebound),
            &Seen::Queued { at } => self.input.recorded(at, false, true),
            Seen::TurnEnded | Seen::Event(Event::Interrupted { .. }) => self.in_turn = false,
            Seen::ClientWait(news) => self.client_waits = *news == ClientWait::Armed,
            Seen::Event(Event::ClientWaitCancelled { .. } | Event::NewConversation) => self.client_waits = false,
            _ => {}
        }
    }

    fn typed(&mut self, key: Keypress, now: Timestamp) {
        self.typed = now;
        self.input.typed(key, self.activity, now);
        if let Sequence::BrokenOff { untouched } = &mut self.sequence {
            *untouched = false;
        }
    }

    fn abandon(&mut self) -> Option<String> {
        self.yielded = None;
        let sequence = std::mem::replace(&mut self.sequence, Sequence::NotBegun);
        if matches!(sequence, Sequence::Stashed { .. }) {
            self.input.forget();
        }
        let left = [
            matches!(sequence, Sequence::Pasted { .. } | Sequence::BrokenOff { .. }).then_some(TEXT_LEFT),
            std::mem::take(&mut self.stashed_draft).then_some(DRAFT_STASHED),
        ];
        Some(left.into_iter().flatten().collect::<Vec<_>>().join("; ")).filter(|left| !left.is_empty())
    }

    fn waiting_for(&self) -> Option<&'static str> {
        self.yielded.map(|_| "keys are not safe, so Claude Code's own wait goes first, for up to 100 s")
    }

    fn holds_keyboard(&self) -> bool {
        matches!(self.sequence, Sequence::Stashed { .. } | Sequence::Pasted { .. })
    }
}
