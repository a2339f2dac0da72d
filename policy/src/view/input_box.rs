//! What the agent's input box and stash hold, worked out from keys and records alone. Any doubt is `Unknown`.

use jiff::{SignedDuration, Timestamp};

use super::keys::{Keypress, Rebound};
use crate::seen::Activity;
use crate::time::{after, within};

/// A submitted prompt is recorded within this long of its Enter.
const RECORDED: SignedDuration = SignedDuration::from_secs(5);
/// The status takes up to this long to say that a dialog has opened or closed.
const STATUS_LAG: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    #[default]
    Empty,
    /// Ordinary text, which Ctrl+S stashes and the next prompt brings back.
    Plain,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stash {
    #[default]
    Empty,
    Plain,
    Unknown,
    /// Empty, or holding a `!` draft, which does not return by itself.
    Dormant,
}

/// An Enter that may have submitted the box.
#[derive(Debug)]
struct Submission {
    at: Timestamp,
    ours: bool,
    /// During a turn, a prompt is queued first and recorded as a prompt at some later time.
    during_turn: bool,
    stash: Stash,
    typed_since: Content,
}

#[derive(Debug, Default)]
pub struct InputBox {
    pub rebound: Rebound,
    pub content: Content,
    stash: Stash,
    submission: Option<Submission>,
    /// A backslash makes the next Enter a newline.
    after_backslash: bool,
    /// In vim mode, letters after an Esc are commands.
    after_escape: bool,
    answered_dialog: Option<Timestamp>,
    last_key: Option<(Keypress, Timestamp)>,
    last_stash_key: Option<Timestamp>,
}

impl InputBox {
    pub fn can_stash(&self) -> bool {
        self.content == Content::Plain && self.stash == Stash::Empty && !self.rebound.stash
    }

    /// The client may have taken the new bindings up before or after any key so far.
    pub fn rebind(&mut self, rebound: Rebound) {
        self.rebound = rebound;
        if self.last_key.is_some() || self.answered_dialog.is_some() {
            self.mark_unknown();
        }
    }

    fn is_in_doubt(&self, key: Keypress, in_dialog: bool) -> bool {
        match key {
            Keypress::Escape if in_dialog => self.rebound.escape_in_dialog,
            Keypress::Escape => self.rebound.escape,
            Keypress::Enter => self.rebound.enter,
            Keypress::Stash => self.rebound.stash,
            Keypress::Text(_) => self.rebound.characters,
            Keypress::Paste(_) => false,
            _ => self.rebound.others,
        }
    }

    pub fn typed(&mut self, key: Keypress, activity: Activity, now: Timestamp) {
        let after_backslash = std::mem::replace(&mut self.after_backslash, key == Keypress::Text('\\'));
        let in_dialog = activity.is_dialog();
        let just_answered = in_dialog && self.answered_dialog.is_some_and(|at| within(at, STATUS_LAG, now));
        match key {
            _ if self.is_in_doubt(key, in_dialog) => self.mark_unknown(),
            Keypress::Inert => self.after_backslash = after_backslash,
            Keypress::Stash if in_dialog => self.mark_unknown(),
            Keypress::Stash => self.stashed(),
            // The dialog may be gone already. Enter would then submit, and anything else might edit.
            Keypress::Enter if just_answered && self.content == Content::Empty => {}
            _ if just_answered => self.edited(),
            Keypress::Arrow if in_dialog => {}
            Keypress::Enter | Keypress::Text('0'..='9') if in_dialog => self.answered_dialog = Some(now),
            Keypress::Escape if activity == Activity::Dialog => self.answered_dialog = Some(now),
            _ if in_dialog => self.edited(),
            Keypress::Enter if after_backslash => self.edited(),
            Keypress::Enter => self.entered(false, activity == Activity::Busy, now),
            Keypress::Text(first) | Keypress::Paste(Some(first)) if !self.after_escape => self.added(first),
            // A second Esc opens Rewind, and one during a turn may put the prompt back in the box.
            Keypress::Escape => {
                if std::mem::replace(&mut self.after_escape, true)
                    || activity != Activity::Idle
                    || self.content != Content::Empty
                {
                    self.edited();
                }
            }
            _ => self.edited(),
        }
        if !in_dialog && key != Keypress::Inert {
            self.last_key = Some((key, now));
            if key == Keypress::Stash {
                self.last_stash_key = Some(now);
            }
        }
    }

    /// A dialog that was answered is gone. One that has just opened may have taken the last keys.
    pub fn status_changed(&mut self, from: Activity, to: Activity, now: Timestamp) {
        self.answered_dialog = None;
        let recent = |at: Timestamp| within(at, STATUS_LAG, now);
        let Some((key, at)) = self.last_key.filter(|&(_, at)| recent(at) && to.is_dialog() && !from.is_dialog()) else {
            return;
        };
        if self.last_stash_key.is_some_and(recent) {
            self.mark_unknown();
        } else if key != Keypress::Enter {
            self.edited();
        }
        self.answered_dialog = Some(at);
    }

    fn added(&mut self, character: char) {
        // These start a command, a mode or a panel, and Ctrl+S leaves blanks where they are.
        let special = character.is_whitespace() || matches!(character, '!' | '/' | '#' | '&' | '?');
        let first = if special { Content::Unknown } else { Content::Plain };
        for content in [Some(&mut self.content), self.submission.as_mut().map(|submission| &mut submission.typed_since)]
        {
            if let Some(content @ Content::Empty) = content {
                *content = first;
            }
        }
    }

    pub fn edited(&mut self) {
        self.content = Content::Unknown;
        if let Some(submission) = &mut self.submission {
            submission.typed_since = Content::Unknown;
        }
    }

    pub fn mark_unknown(&mut self) {
        *self = Self { content: Content::Unknown, stash: Stash::Unknown, rebound: self.rebound, ..Self::default() };
    }

    /// The box is left as it is, but nothing says whether a stashed draft comes back.
    pub fn submitted_without_keys(&mut self) {
        if matches!(self.stash, Stash::Plain | Stash::Unknown) {
            self.mark_unknown();
        }
    }

    pub fn stashed(&mut self) {
        self.submission = None;
        match (self.content, self.stash) {
            (Content::Empty, Stash::Empty) => {}
            (Content::Empty, Stash::Plain) => (self.content, self.stash) = (Content::Plain, Stash::Empty),
            (Content::Plain, Stash::Empty) => (self.content, self.stash) = (Content::Empty, Stash::Plain),
            _ => self.mark_unknown(),
        }
    }

    pub fn entered(&mut self, ours: bool, during_turn: bool, now: Timestamp) {
        self.submission =
            Some(Submission { at: now, ours, during_turn, stash: self.stash, typed_since: Content::Empty });
        if self.content != Content::Empty {
            // Only a record proves that it was a prompt. A slash command leaves none, and brings the stash back too.
            self.content = Content::Unknown;
            if self.stash == Stash::Plain {
                self.stash = Stash::Unknown;
            }
        }
    }

    /// The transcript shows a prompt that was submitted, or `queued`, at `at`.
    pub fn recorded(&mut self, at: Timestamp, by_unpark: bool, queued: bool) {
        let proves = |submission: &mut Submission| {
            let in_time =
                (after(submission.at, -SignedDuration::from_millis(1))..after(submission.at, RECORDED)).contains(&at);
            // The client's own prompts go through the queue too, when it is idle, and that record names no author.
            in_time && (submission.ours || !by_unpark) && queued == submission.during_turn
        };
        let Some(submission) = self.submission.take_if(proves) else { return };
        // That Enter went to the box, so no dialog that opened just after it can have taken it.
        self.answered_dialog.take_if(|at| *at == submission.at);
        self.last_key.take_if(|last| *last == (Keypress::Enter, submission.at));
        self.after_escape &= submission.typed_since != Content::Empty;
        (self.content, self.stash) = match (submission.stash, submission.typed_since) {
            (stash @ (Stash::Empty | Stash::Dormant), typed) => (typed, stash),
            (Stash::Plain, Content::Empty) => (Content::Plain, Stash::Empty),
            (Stash::Plain, _) => (Content::Unknown, Stash::Empty),
            (Stash::Unknown, _) => (Content::Unknown, Stash::Dormant),
        };
    }
}
