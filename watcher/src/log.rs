//! Follows one JSONL log, and says what its new records mean.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{
    Author, Cause, ClientWait, Conversation, Event, Kind, OutsideText, Seen, Stop, Wordings, after, within,
};

use crate::entry::{Body, Dialect, Entry};
use crate::records::{self, Rest};
use crate::tail::{BULKY, Line, Tail};

/// The error that cuts a stream is written with its front, or within this long of it.
const CUT_GRACE: SignedDuration = SignedDuration::from_millis(400);

pub struct Log {
    path: PathBuf,
    dialect: Box<dyn Dialect>,
    tail: Option<Tail>,
    since: Timestamp,
    last_turn_only: bool,
    /// What the file held up to here when it is first opened is history.
    not_before: u64,
    /// A message that may yet turn out to be the front of a cut stream.
    unproven: Option<Unproven>,
    /// The turn under way has been told to wrap up, so its end is a stop.
    wrapping_up: bool,
    unreadable: bool,
}

struct Unproven {
    at: Timestamp,
    /// When it was read, if it says that it is finished.
    finished: Option<Timestamp>,
}

impl Log {
    pub fn new(path: PathBuf, dialect: Box<dyn Dialect>, since: Timestamp, last_turn_only: bool) -> Self {
        Self {
            path,
            dialect,
            tail: None,
            since,
            last_turn_only,
            not_before: 0,
            unproven: None,
            wrapping_up: false,
            unreadable: false,
        }
    }

    pub fn not_before(self, offset: u64) -> Self {
        Self { not_before: offset, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Goes on with the same log in another place.
    pub fn moved(&mut self, path: PathBuf) {
        self.path = path;
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.unproven.as_ref()?.finished.map(|read_at| after(read_at, CUT_GRACE))
    }

    pub fn poll(&mut self, wordings: &Wordings, now: Timestamp, seen: &mut Vec<Seen>) {
        if self.since > now {
            // The clock was set back, and new records must not pass for old ones.
            self.since = after(now, -SignedDuration::from_secs(5));
        }
        match self.read(wordings, now, seen) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                if !std::mem::replace(&mut self.unreadable, true) {
                    seen.push(Seen::Remark(OutsideText(format!("cannot read {}: {error}", self.path.display()))));
                }
            }
            _ => self.unreadable = false,
        }
        self.settle(now, seen);
    }

    /// Takes a line that has come another way than through the file.
    pub fn take(&mut self, line: &str, wordings: &Wordings, now: Timestamp, seen: &mut Vec<Seen>) {
        self.entries(Some(line.as_bytes()), wordings).0.into_iter().for_each(|entry| self.tell(entry, now, seen));
    }

    /// Says what the time alone has proved.
    pub fn settle(&mut self, now: Timestamp, seen: &mut Vec<Seen>) {
        if let Some(Unproven { finished: Some(read_at), .. }) = self.unproven
            && !within(read_at, CUT_GRACE, now)
        {
            self.prove(seen);
        }
    }

    fn read(&mut self, wordings: &Wordings, now: Timestamp, seen: &mut Vec<Seen>) -> io::Result<()> {
        let first = self.tail.is_none();
        let mut tail = match self.tail.take().filter(|tail| tail.is_current(&self.path)) {
            Some(tail) => tail,
            None => self.open(wordings, first, seen)?,
        };
        let mut skipped = 0;
        let result = tail.read(|line| {
            let (entries, rest) = self.entries(line, wordings);
            skipped += usize::from(rest == Rest::Damage);
            for entry in entries {
                // A fork, or a rewrite after compacting, repeats old records.
                if entry.at >= self.since {
                    self.tell(entry, now, seen);
                }
            }
        });
        if skipped > 0 {
            seen.push(Seen::Remark(OutsideText(format!(
                "skipped {skipped} unreadable line(s) of {}, but for any whole record in them",
                self.path.display()
            ))));
        }
        self.tail = Some(tail);
        result
    }

    fn open(&mut self, wordings: &Wordings, first: bool, seen: &mut Vec<Seen>) -> io::Result<Tail> {
        let (mut reached_last_turn, mut ends_in_stop) = (false, false);
        let tail = Tail::open_after(&self.path.clone(), std::mem::take(&mut self.not_before), |line| {
            let (entries, _) = self.entries(line, wordings);
            let Some(last) = entries.last() else { return false };
            let is_history = reached_last_turn || last.at < self.since;
            let turn = entries.iter().map(|entry| &entry.body).rfind(|body| {
                matches!(
                    body,
                    Body::Stop { .. }
                        | Body::Message { .. }
                        | Body::Prompt(Author::User | Author::Caller | Author::Client)
                )
            });
            reached_last_turn = self.last_turn_only && turn.is_some();
            ends_in_stop |= !is_history && reached_last_turn && matches!(turn, Some(Body::Stop { .. }));
            is_history
        })?;
        if first && ends_in_stop {
            seen.extend(
                self.users_prompt_before(&tail, wordings)?
                    .map(|at| Seen::Event(Event::Prompted { at, by: Author::User })),
            );
        }
        self.read_what_came_before(&tail, wordings)?;
        // Should the file be replaced, what came before its last turn has been seen.
        self.last_turn_only = true;
        Ok(tail)
    }

    fn read_what_came_before(&mut self, tail: &Tail, wordings: &Wordings) -> io::Result<()> {
        let (mut lines, wanted) = (Vec::new(), self.dialect.records_before());
        tail.earlier_lines(|line| {
            lines.push(line.filter(|line| line.len() <= BULKY).map(<[u8]>::to_vec));
            if lines.len() < wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        self.dialect.forget();
        lines.iter().take(wanted).rev().for_each(|line| _ = self.entries(line.as_deref(), wordings));
        Ok(())
    }

    /// When the user began the turn that stopped. It is the proof that their Enter emptied the input box.
    fn users_prompt_before(&mut self, tail: &Tail, wordings: &Wordings) -> io::Result<Option<Timestamp>> {
        let mut found = None;
        tail.earlier_lines(|line| {
            self.entries(line, wordings).0.into_iter().rev().try_for_each(|entry| match entry {
                Entry { at, .. } if at < self.since => ControlFlow::Break(()),
                Entry { at, subagent: false, body: Body::Prompt(Author::User) } => {
                    found = Some(at);
                    ControlFlow::Break(())
                }
                Entry { body: Body::Stop { .. } | Body::TurnEnded, .. } => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            })
        })?;
        Ok(found)
    }

    fn entries(&mut self, line: Line, wordings: &Wordings) -> (Vec<Entry>, Rest) {
        let mut entries = Vec::new();
        let rest = line.map_or(Rest::Damage, |line| {
            records::each(&String::from_utf8_lossy(line), |record| entries.extend(self.dialect.read(record, wordings)))
        });
        (entries, rest)
    }

    fn tell(&mut self, Entry { at, subagent, body }: Entry, now: Timestamp, seen: &mut Vec<Seen>) {
        match &body {
            _ if subagent => {}
            Body::Stop { cut: true, .. } | Body::Interrupted => self.unproven = None,
            Body::Stop { .. } if self.unproven.as_ref().is_some_and(|message| message.finished.is_none()) => {
                self.unproven = None
            }
            Body::Stop { .. } | Body::Prompt(_) | Body::ToolResult | Body::TurnEnded => self.prove(seen),
            _ => {}
        }
        if !subagent {
            self.follow_wrap_up(&body, at, seen);
        }
        let last = match body {
            Body::Stop { stop, .. } => Seen::Event(Event::Stopped(stop)),
            _ if subagent => return,
            Body::Prompt(by) => Seen::Event(Event::Prompted { at, by }),
            Body::Queued => Seen::Queued { at },
            Body::Message { text, finished, calls_tool } => {
                self.unproven = Some(Unproven { at, finished: finished.then_some(now) });
                return seen.extend([Seen::Text(text)].into_iter().chain(calls_tool.then_some(Seen::ToolCalled)));
            }
            Body::ToolResult => Seen::ToolReturned,
            Body::TurnEnded => Seen::TurnEnded,
            Body::Interrupted => Seen::Event(Event::Interrupted { at }),
            Body::ClientWait(ClientWait::Cancelled) => Seen::Event(Event::ClientWaitCancelled { at }),
            Body::ClientWait(wait) => Seen::ClientWait(wait),
            Body::ClientWaitsFor(_) => Seen::ClientWait(ClientWait::Armed),
            Body::ContinuedIn(id) => Seen::Moved { to: Conversation { id, transcript: None, cwd: None }, at },
            Body::ResumeHeld(reason) => Seen::ResumeHeld(reason),
            Body::Workplace(folder) => Seen::Workplace(folder),
            Body::Usage(reading) => Seen::Usage(reading),
            Body::Notice(notice) => Seen::Notice(notice),
            Body::WrapUp(_) | Body::Other => Seen::Record,
        };
        seen.push(last);
    }

    fn follow_wrap_up(&mut self, body: &Body, at: Timestamp, seen: &mut Vec<Seen>) {
        let reset = match *body {
            Body::WrapUp(told) => return self.wrapping_up = told,
            Body::Stop { .. } | Body::Interrupted | Body::Prompt(Author::User | Author::Caller) => {
                return self.wrapping_up = false;
            }
            Body::ClientWaitsFor(reset) => Some(reset),
            Body::ClientWait(ClientWait::Armed) | Body::TurnEnded => None,
            _ => return,
        };
        if std::mem::take(&mut self.wrapping_up) {
            // The answer comes first, or it would end the park.
            self.prove(seen);
            let cause = Cause { reset, ..Cause::new(Kind::UsageLimit, "usage limit, wrapped up") };
            let stop = Stop { id: Some(at.as_millisecond().to_string()), at, cause, subagent: false };
            seen.push(Seen::Event(Event::Stopped(stop)));
        }
    }

    /// The message that was read last is known to be whole.
    pub fn prove(&mut self, seen: &mut Vec<Seen>) {
        seen.extend(self.unproven.take().map(|message| Seen::Event(Event::Answered { at: message.at })));
    }
}
