//! A model of Claude Code, written from what the real client does with each key. It shares no code with unpark.

use std::collections::VecDeque;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Activity, Author, Cause, ClientWait, Event, Kind, RESUME_PREFIX, Reset, Seen, Stop};

use crate::bridge::Dropped;
use crate::tasks::Round;
use crate::world::{Clock, Millis, SECOND, Server};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Paste(String),
    Enter,
    Escape,
    Stash,
    Up,
    Backspace,
    ClearLine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlay {
    /// It opens with a paid row selected.
    LimitMenu,
    /// What a slash command opens, or Rewind.
    Panel,
    Permission,
    StartUp,
}

/// What the client does by itself, after a while. A number names the turn that it belongs to.
#[derive(Clone, Copy, Debug)]
pub enum Timer {
    Reply(u32),
    Menu(u32),
    Dequeue,
    BackgroundAsks,
    BackgroundEnds,
    ScheduledPrompt,
}

/// What the client does to the world.
#[derive(Debug)]
pub enum Effect {
    Record(Seen),
    Stopped {
        record: Stop,
        marker: Stop,
    },
    Cleared,
    Began(Round),
    /// Its own wait has run out.
    Continued,
    WaitCancelled,
    After(Millis, Timer),
}

#[derive(Debug)]
pub struct Client {
    pub input: String,
    pub stash: Option<String>,
    pub overlay: Option<Overlay>,
    pub in_turn: bool,
    pub suspended: bool,
    /// The user has unbound Ctrl+S.
    pub stash_unbound: bool,
    /// When its own wait fires.
    pub waits_until: Option<Timestamp>,
    pub effects: Vec<Effect>,
    pub server: Server,
    pub clock: Clock,
    /// Whether it waits out a limit by itself. If not, it opens the menu.
    auto_continues: bool,
    /// Why the bridge will drop the prompt of that wait.
    pub why_not_continue: Option<Dropped>,
    background: Option<Activity>,
    queue: VecDeque<(Author, Option<Round>)>,
    turn: u32,
    escaped: Option<Millis>,
    rng: Rng,
}

impl Client {
    pub fn new(server: Server, mut rng: Rng) -> Self {
        Self {
            input: String::new(),
            stash: None,
            overlay: None,
            in_turn: false,
            suspended: false,
            stash_unbound: false,
            waits_until: None,
            effects: Vec::new(),
            server,
            clock: Clock::default(),
            auto_continues: rng.bool(),
            why_not_continue: None,
            background: None,
            queue: VecDeque::new(),
            turn: 0,
            escaped: None,
            rng,
        }
    }

    pub fn status(&self) -> Activity {
        match self.overlay {
            Some(Overlay::Permission) => Activity::Asking,
            Some(_) => Activity::Dialog,
            None if self.in_turn => Activity::Busy,
            None => self.background.unwrap_or(Activity::Idle),
        }
    }

    /// A new process on the same conversation. Before the reset, it may open on a menu.
    pub fn reopen(&mut self) {
        (self.input, self.stash, self.waits_until, self.background) = (String::new(), None, None, None);
        (self.in_turn, self.suspended, self.turn) = (false, false, self.turn + 1);
        self.overlay = (self.server.is_limited(&self.clock) && !self.auto_continues).then_some(Overlay::StartUp);
        self.queue.clear();
    }

    pub fn has_queue(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn press(&mut self, key: Key) {
        match (self.overlay, key) {
            (Some(Overlay::Permission), Key::Escape) if self.in_turn => self.interrupt(),
            (Some(overlay), Key::Enter | Key::Escape | Key::Char('1'..='9')) => {
                self.overlay = None;
                if overlay == Overlay::Permission && self.in_turn {
                    self.await_reply();
                }
                self.after(20, Timer::Dequeue);
            }
            (Some(_), _) => {}
            (None, Key::Stash) if self.stash_unbound => {}
            (None, Key::Char(character)) => self.input.push(character),
            (None, Key::Paste(text)) => self.input.push_str(&text),
            (None, Key::Up) => self.input = "an earlier prompt".into(),
            (None, Key::Backspace) => drop(self.input.pop()),
            (None, Key::ClearLine) => self.input.clear(),
            (None, Key::Stash) if self.input.is_empty() => self.input = self.stash.take().unwrap_or_default(),
            (None, Key::Stash) if self.input.trim().is_empty() => {}
            (None, Key::Stash) => self.stash = Some(std::mem::take(&mut self.input)),
            (None, Key::Escape) => self.escape(),
            (None, Key::Enter) => self.enter(),
        }
    }

    fn escape(&mut self) {
        let twice = self.escaped.replace(self.clock.awake).is_some_and(|at| self.clock.awake - at < 800);
        if self.in_turn {
            self.interrupt();
        } else if self.input.is_empty() && self.waits_until.take().is_some() {
            self.effects.push(Effect::WaitCancelled);
            self.record(Event::ClientWaitCancelled { at: self.clock.wall() });
        } else if twice && self.input.is_empty() {
            self.overlay = Some(Overlay::Panel);
        } else if twice {
            self.input.clear();
        }
    }

    fn enter(&mut self) {
        // A backslash makes it a newline, and after an `@` it picks a completion.
        if self.input.ends_with(['\\', '@']) {
            return self.input.push('\n');
        }
        if self.input.trim().is_empty() {
            return;
        }
        let text = std::mem::take(&mut self.input);
        self.input = self.stash.take_if(|stash| !stash.starts_with('!')).unwrap_or_default();
        match text.as_str() {
            command if command.starts_with(['/', '!']) && self.in_turn => {}
            "/clear" => {
                self.waits_until = None;
                self.queue.clear();
                self.turn += 1;
                self.effects.push(Effect::Cleared);
            }
            command if command.starts_with('/') => self.overlay = Some(Overlay::Panel),
            command if command.starts_with('!') => self.effects.push(Effect::Record(Seen::Record)),
            prompt => {
                let by = if prompt.starts_with(RESUME_PREFIX) { Author::Unpark } else { Author::User };
                (self.waits_until, self.why_not_continue) = (None, None);
                if self.in_turn && by == Author::User {
                    self.effects.push(Effect::Record(Seen::Queued { at: self.clock.wall() }));
                }
                self.queue.push_back((by, Round::in_text(prompt)));
                self.dequeue();
            }
        }
    }

    /// A turn that comes with no keys waits behind a menu or another turn, and leaves the input box alone.
    pub fn enqueue(&mut self, by: Author) {
        self.queue.push_back((by, None));
        self.dequeue();
    }

    pub fn submit(&mut self, text: &str) {
        self.why_not_continue = Some(Dropped::Resumed);
        let round = Round::in_text(text);
        self.queue.push_back((if round.is_some() { Author::Caller } else { Author::Unpark }, round));
        self.dequeue();
    }

    fn dequeue(&mut self) {
        if self.in_turn || self.overlay.is_some() {
            return;
        }
        let Some((by, round)) = self.queue.pop_front() else { return };
        self.effects.extend(round.map(Effect::Began));
        if by == Author::User {
            self.waits_until = None;
        }
        self.in_turn = true;
        self.record(Event::Prompted { at: self.clock.wall(), by });
        self.await_reply();
    }

    fn await_reply(&mut self) {
        self.turn += 1;
        let wait = if self.rng.u8(..4) > 0 { self.rng.i64(150..900) } else { self.rng.i64(SECOND..200 * SECOND) };
        self.after(wait, Timer::Reply(self.turn));
    }

    fn interrupt(&mut self) {
        self.overlay = None;
        self.record(Event::Interrupted { at: self.clock.wall() });
        if self.queue.iter().any(|&(by, _)| by == Author::User) {
            self.input.insert_str(0, "a queued prompt");
            self.queue.retain(|&(by, _)| by != Author::User);
        }
        self.end_turn();
    }

    fn end_turn(&mut self) {
        self.in_turn = false;
        self.turn += 1;
        self.after(20, Timer::Dequeue);
    }

    pub fn ring(&mut self, timer: Timer) {
        match timer {
            _ if self.suspended => self.after(60 * SECOND, timer),
            Timer::Reply(turn) if turn == self.turn => match self.server.request(&self.clock) {
                Ok(()) => self.answer(),
                Err(cause) => self.fail(cause),
            },
            Timer::Menu(turn) if turn == self.turn => _ = self.overlay.get_or_insert(Overlay::LimitMenu),
            Timer::Reply(_) | Timer::Menu(_) => {}
            Timer::Dequeue => self.dequeue(),
            Timer::BackgroundAsks if self.in_turn => {}
            Timer::BackgroundAsks => _ = self.overlay.get_or_insert(Overlay::Permission),
            Timer::BackgroundEnds => {
                self.background = None;
                self.enqueue(Author::Background);
            }
            Timer::ScheduledPrompt => self.enqueue(Author::Background),
        }
    }

    fn answer(&mut self) {
        let next = self.rng.u8(..16);
        self.effects.push(Effect::Record(Seen::Text(String::new())));
        self.effects.extend((!(3..6).contains(&next)).then_some(Effect::Record(Seen::ToolCalled)));
        self.record(Event::Answered { at: self.clock.wall() });
        match next {
            0 if self.server.uses_tools => self.overlay = Some(Overlay::Permission),
            1..3 if self.server.uses_tools && self.background.is_none() => {
                let lasts = self.rng.i64(SECOND..4000 * SECOND);
                // A shell shows as such, and a subagent as `busy`.
                self.background = self.rng.choice([Activity::Background, Activity::Busy]);
                if self.rng.u8(..4) == 0 {
                    self.after(lasts / 2, Timer::BackgroundAsks);
                }
                self.after(lasts, Timer::BackgroundEnds);
                self.await_reply();
            }
            3..6 => {
                self.effects.push(Effect::Record(Seen::TurnEnded));
                self.end_turn();
            }
            _ => self.await_reply(),
        }
    }

    fn fail(&mut self, cause: Cause) {
        // The record is made before the client can take a further key, so no prompt shares its time.
        let at = self.clock.wall() - SignedDuration::from_millis(1);
        self.why_not_continue.take_if(|why| *why == Dropped::Resumed);
        let to_minute =
            |reset: Reset| Reset { at: reset.at - SignedDuration::from_secs(reset.at.as_second() % 60), exact: false };
        let in_words = Cause { reset: cause.reset.map(to_minute), ..cause.clone() };
        self.effects.push(Effect::Stopped {
            record: Stop { id: Some(self.turn.to_string()), at, cause: cause.clone(), subagent: false },
            marker: Stop { id: None, at: at + SignedDuration::from_millis(5), cause: in_words, subagent: false },
        });
        self.end_turn();
        match cause.reset {
            Some(reset) if self.auto_continues => {
                self.waits_until = Some(reset.at.max(at) + SignedDuration::from_secs(self.rng.i64(30..=90)));
                self.effects.push(Effect::Record(Seen::ClientWait(ClientWait::Armed)));
            }
            _ if cause.kind == Kind::UsageLimit => self.after(150, Timer::Menu(self.turn)),
            _ => {}
        }
    }

    pub fn continue_by_itself(&mut self) {
        self.waits_until = None;
        self.effects.push(Effect::Record(Seen::ClientWait(ClientWait::Over)));
        if self.why_not_continue.take().is_none() {
            self.effects.push(Effect::Continued);
            self.enqueue(Author::Client);
        }
    }

    /// After a sleep, a suspend or a jump of the clock, a wait that is overdue fires soon. One long overdue does not.
    pub fn notice_the_time(&mut self) {
        let now = self.clock.wall();
        let Some(until) = self.waits_until.take_if(|&mut until| until <= now) else { return };
        if now.duration_since(until) < SignedDuration::from_mins(30) {
            self.waits_until = Some(now + SignedDuration::from_millis(self.rng.i64(1..2 * SECOND)));
        } else {
            self.effects.push(Effect::Record(Seen::ClientWait(ClientWait::Over)));
        }
    }

    fn record(&mut self, event: Event) {
        self.effects.push(Effect::Record(Seen::Event(event)));
    }

    fn after(&mut self, wait: Millis, timer: Timer) {
        self.effects.push(Effect::After(wait, timer));
    }
}
