//! Calls on a shell, or on any other program that is no agent.

use jiff::{SignedDuration, Timestamp};

use super::call::{Answer, Basis};
use super::capture::Capture;
use super::pending::{HeldUp, Offer};
use crate::effect::{Effect, Outbox, Timer};
use crate::input::{Facts, Mark, Output};
use crate::request::Refusal;
use crate::state::State;
use crate::text::neutralise;
use crate::time::{after, within};
use crate::view::keys::Keypress;

/// With no marks, the work counts as done after this long without output.
const QUIET: SignedDuration = SignedDuration::from_millis(700);
const USER_QUIET: SignedDuration = SignedDuration::from_secs(1);
/// A shell that has not marked a prompt by then never will: its start-up files have run something else.
const FIRST_PROMPT: SignedDuration = SignedDuration::from_secs(10);
const HANDSHAKE: SignedDuration = SignedDuration::from_secs(5);
/// A command needs a moment to become its program, and only then can it be told from an agent.
const EXEC: SignedDuration = SignedDuration::from_millis(200);
/// The kernel drops the rest of a longer line when no line editor is reading.
const MAX_COOKED_LINE: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };
const CTRL_C: &[u8] = b"\x03";

// Keys that no keyboard sends, which the shell has been started with bindings for.
const SET_ASIDE: &[u8] = b"\x1b[20;8~";
/// The next command is read as a script's would be: `!` is text, and `#` starts a comment.
const AS_SCRIPT: &[u8] = b"\x1b[24;8~";
const ACCEPT: &[u8] = b"\x1b[21;8~";
const PUT_BACK: &[u8] = b"\x1b[23;8~";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Starting,
    Prompt,
    /// The user is in the middle of a command of several lines.
    Continuing,
    /// The shell has been asked to empty its line.
    Clearing,
    Cleared,
    Submitted,
    Running,
    Unmarked,
}

#[derive(Default)]
pub(crate) struct Shell {
    phase: Phase,
    since: Timestamp,
    capture: Capture,
    capturing: bool,
    /// The command has ended, though the next prompt may not be up yet.
    ended: bool,
    exit_code: Option<i32>,
    remark: Option<&'static str>,
    draft_aside: bool,
    /// The command came from a call, and not from the user.
    submitted: bool,
    /// When to send Ctrl+C to a command that the shell found incomplete, and when it was first sent.
    cancel_at: Option<(Timestamp, Timestamp)>,
    /// What a program with no marks will echo.
    echo: String,
    last_output: Timestamp,
    typed: Timestamp,
    half_typed: bool,
}

impl Shell {
    pub fn new(marks: bool, now: Timestamp) -> Self {
        let phase = if marks { Phase::Starting } else { Phase::Unmarked };
        Self { phase, capturing: !marks, since: now, last_output: now, ..Self::default() }
    }

    fn enter(&mut self, phase: Phase, now: Timestamp) {
        (self.phase, self.since) = (phase, now);
        self.submitted = phase == Phase::Submitted || phase == Phase::Running && self.submitted;
    }

    fn new_command(&mut self) {
        (self.capture, self.ended, self.exit_code, self.remark) = (Capture::default(), false, None, None);
    }

    fn marked(&mut self, mark: Mark, now: Timestamp) {
        match (mark, self.phase) {
            (Mark::Started, phase) => {
                // Each command of several lines has its own start, and their output belongs together.
                if phase != Phase::Running {
                    self.new_command();
                    self.enter(Phase::Running, now);
                }
                (self.capturing, self.ended, self.half_typed) = (true, false, false);
            }
            (Mark::OutputEnds, Phase::Submitted | Phase::Running) => self.capturing = false,
            (Mark::Ended(code), Phase::Submitted | Phase::Running) => {
                (self.capturing, self.ended) = (false, true);
                self.cancel_at = None;
                if self.phase == Phase::Submitted {
                    self.capture.trim_start();
                }
                // Where nothing ran, the shell's status may still be the last command's.
                let ran_nothing = || if self.capture.text().trim().is_empty() { 0 } else { code.unwrap_or(1).max(1) };
                let code = if self.phase == Phase::Submitted { Some(ran_nothing()) } else { code };
                self.exit_code = code.filter(|_| self.remark.is_none());
            }
            // A prompt is marked again each time it is redrawn.
            (Mark::Ready, Phase::Submitted | Phase::Running) if !self.ended => {}
            (Mark::Ready, Phase::Clearing | Phase::Cleared) => {}
            (Mark::Ready, _) => {
                self.capturing = false;
                self.enter(Phase::Prompt, now);
            }
            (Mark::More, Phase::Submitted | Phase::Running) if self.submitted && self.typed < self.since => {
                self.remark = Some("the command is incomplete, perhaps for want of a quote; it was cancelled");
                self.cancel_at = Some((now, now));
                if self.phase == Phase::Submitted {
                    self.capture = Capture::default();
                }
                self.capturing = false;
            }
            (Mark::More, _) => self.enter(Phase::Continuing, now),
            (Mark::Clear { draft }, phase) => {
                self.draft_aside = draft;
                if phase == Phase::Clearing {
                    self.enter(Phase::Cleared, now);
                }
            }
            (Mark::Invalid, _) => {
                (self.remark, self.capturing) =
                    (Some("the command is incomplete or has a syntax error; it was not run"), false);
                self.enter(Phase::Prompt, now);
            }
            (Mark::Unmarked, _) => self.give_up_on_marks(now),
            (Mark::OutputEnds | Mark::Ended(_), _) => {}
        }
    }

    fn give_up_on_marks(&mut self, now: Timestamp) {
        self.enter(Phase::Unmarked, now);
        self.capturing = true;
    }

    /// True if the state may have changed.
    pub fn output(&mut self, output: Output, now: Timestamp) -> bool {
        self.last_output = now;
        match output {
            Output::Text(ref text) if self.capturing => self.capture.push(text),
            // A syntax error is printed from here on, with no mark for a start.
            Output::EditorDone => {
                self.capturing |= self.phase == Phase::Submitted && !self.ended && self.remark.is_none()
            }
            Output::Mark(mark) => self.marked(mark, now),
            Output::Text(_) => {}
        }
        matches!(output, Output::Mark(_))
    }

    pub fn typed(&mut self, key: Keypress, now: Timestamp) {
        (self.typed, self.cancel_at) = (now, None);
        self.half_typed = !matches!(key, Keypress::Enter | Keypress::Interrupt);
    }

    pub fn holds_keyboard(&self) -> bool {
        matches!(self.phase, Phase::Clearing | Phase::Cleared)
    }

    pub fn at_prompt(&self) -> bool {
        matches!(self.phase, Phase::Prompt | Phase::Continuing) || self.holds_keyboard()
    }

    pub fn runs_command(&self) -> bool {
        self.phase == Phase::Running && !self.ended
    }

    /// Whether the shell has taken up the last text, so that its state is no longer from before it.
    pub fn has_begun(&self) -> bool {
        self.phase != Phase::Submitted
    }

    pub fn is_starting(&self) -> bool {
        self.phase == Phase::Starting
    }

    /// When a program with no marks counts as done, if it writes no more. `None` for a shell with marks.
    pub fn quiet_at(&self, now: Timestamp) -> Option<Timestamp> {
        let end = if within(self.last_output, QUIET, now) { after(self.last_output, QUIET) } else { now };
        (self.phase == Phase::Unmarked).then_some(end)
    }

    /// Does what is due. `wanted` says whether a text is still on offer.
    pub fn advance(&mut self, wanted: bool, out: &mut Outbox, now: Timestamp) {
        // A shell that ignores it is not pestered for ever.
        self.cancel_at.take_if(|&mut (next, first)| !within(first, HANDSHAKE, next));
        if let Some((at, _)) = &mut self.cancel_at {
            // bash misses one that comes between its prompt and its read.
            if *at <= now {
                out.push(Effect::Write(CTRL_C.into()));
                *at = after(now, EXEC);
            }
            return out.set(Timer::Shell, *at);
        }
        match self.phase {
            Phase::Starting if !out.wait_for(Timer::Shell, self.since, FIRST_PROMPT, now) => self.give_up_on_marks(now),
            Phase::Clearing | Phase::Cleared if !wanted => self.enter(Phase::Prompt, now),
            _ => {}
        }
        if self.phase == Phase::Prompt && std::mem::take(&mut self.draft_aside) {
            out.push(Effect::Write(PUT_BACK.into()));
        }
    }

    /// Tries to get `text` in, and is called again until it has an outcome.
    pub fn offer(&mut self, text: &str, only_sends: bool, facts: &Facts, out: &mut Outbox, now: Timestamp) -> Offer {
        let text = match neutralise(text) {
            Ok(text) => text,
            Err(error) => return Offer::Refused(Refusal::Text(error)),
        };
        let answers_program = only_sends && self.runs_command();
        let mut waits = |mark, wait| out.wait_for(Timer::Call, mark, wait, now);
        Offer::NotYet(match self.phase {
            Phase::Cleared => {
                let keys = [AS_SCRIPT, b"\x1b[200~", text.trim_end().as_bytes(), b"\x1b[201~", ACCEPT];
                out.push(Effect::Write(keys.concat()));
                self.new_command();
                self.enter(Phase::Submitted, now);
                return Offer::Sent;
            }
            Phase::Clearing if waits(self.since, HANDSHAKE) => HeldUp::Handshake,
            Phase::Clearing => {
                self.enter(Phase::Prompt, now);
                return Offer::Refused(Refusal::EditorSilent);
            }
            _ if waits(self.typed, USER_QUIET) => HeldUp::UserTyping,
            Phase::Prompt => {
                out.push(Effect::Write(SET_ASIDE.into()));
                out.set(Timer::Call, after(now, HANDSHAKE));
                self.enter(Phase::Clearing, now);
                HeldUp::Handshake
            }
            Phase::Starting => HeldUp::NoPromptYet,
            Phase::Continuing => HeldUp::UsersCommand,
            Phase::Submitted | Phase::Running if !answers_program => HeldUp::EarlierCommand,
            _ if waits(self.since, if answers_program { EXEC } else { QUIET }) => HeldUp::Starting,
            _ => return self.type_line(&text, facts, out, now),
        })
    }

    /// Types a line for a program that is reading its input.
    fn type_line(&mut self, text: &str, facts: &Facts, out: &mut Outbox, now: Timestamp) -> Offer {
        if self.half_typed {
            return Offer::Refused(Refusal::HalfTyped);
        }
        if facts.cooked && text.lines().any(|line| line.len() > MAX_COOKED_LINE) {
            return Offer::Refused(Refusal::LineTooLong(MAX_COOKED_LINE));
        }
        let text = text.strip_suffix('\n').unwrap_or(text);
        let keys = if facts.bracketed_paste { format!("\x1b[200~{text}\x1b[201~") } else { text.replace('\n', "\r") };
        out.push(Effect::Write((keys + "\r").into()));
        if self.phase == Phase::Unmarked {
            self.new_command();
            (self.echo, self.last_output) = (format!("{text}\n"), now);
        }
        Offer::Sent
    }

    pub fn interrupt(&mut self, out: &mut Outbox, now: Timestamp) {
        // At a prompt there is nothing to stop, and Ctrl+C would throw the user's line away.
        if !self.at_prompt() {
            out.push(Effect::Write(CTRL_C.into()));
            self.last_output = now;
        }
    }

    pub fn answer(&self, state: State) -> Answer {
        let text = self.capture.text();
        let answer = Answer::new(state);
        if self.phase == Phase::Unmarked {
            let reason = Some("this program marks no commands, so unpark only waits for its output to go quiet".into());
            return Answer { basis: Some(Basis::Quiet), reason, ..answer }
                .with_text(text.strip_prefix(&self.echo).unwrap_or(&text), self.capture.lost_start);
        }
        let exit_code = self.exit_code.filter(|_| state == State::Idle);
        Answer { exit_code, basis: Some(Basis::Marks), reason: self.remark.map(str::to_owned), ..answer }
            .with_text(&text, self.capture.lost_start)
    }
}
