//! All that a session can ask of its host, and the timers that it wants to be called at.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use crate::bridge::Order;
use crate::delivery::key::Key;
use crate::history::HistoryEvent;
use crate::input::Signal;
use crate::journal::Note;
use crate::notice::Notice;
use crate::parking::action::Resume;
use crate::quota::usage::Usage;
use crate::request::{CallerId, Done, Refusal, Response};
use crate::saved::Saved;
use crate::tasks::end::TaskEnd;
use crate::tasks::task::{Check, Task, TaskId};
use crate::text::Text;
use crate::time::{after, within};
use crate::words::OutsideText;

/// To be carried out in order. One that names an answer comes last, and is answered before any other input.
pub type Effects = Vec<Effect>;

#[derive(derive_more::Debug)]
pub enum Effect {
    Press(Key),
    /// Only ever for a program that is no agent.
    Write(#[debug(skip)] Vec<u8>),
    Save(#[debug("{}", _0.state)] Box<Saved>),
    RemoveRecord,
    Log(Note),
    Notify(Notice),
    Respond(CallerId, Response),
    /// Run the agent's command for delivering `text`. [`Input::Ran`](crate::Input::Ran) follows when it has ended.
    Run {
        run: u32,
        text: Text,
    },
    /// Do what the agent needs before a resume. [`Input::Prepared`](crate::Input::Prepared) follows when that is over.
    Prepare,
    /// For the agent's bridge.
    Order(Order),
    /// Leave `text` in the agent's inbox. [`Input::NotPosted`](crate::Input::NotPosted) follows if that fails.
    Post {
        inbox: PathBuf,
        text: Text,
    },
    /// Store how a task has ended, with what its check last printed.
    EndTask(TaskEnd, Option<OutsideText>),
    /// Run it in the session's folder, for a task that began at `since`. [`Input::Checked`](crate::Input::Checked) follows.
    Check {
        run: u32,
        check: Check,
        since: Timestamp,
    },
    StopCheck,
    History(HistoryEvent),
    /// Have the agent start the conversation's process in the background again.
    Respawn,
    Process(ProcessEffect),
    /// Store the account's usage if it has changed, and let other sessions at it again.
    CloseUsage {
        #[debug(skip)]
        changed: Option<Box<Usage>>,
        durable: bool,
    },

    /// Read the agent's files again, and answer with `Input::Probed`.
    Probe(Probe),
    /// Claim this resume among all processes, and answer with `Input::Claimed`.
    Claim(Resume),
    /// Take a place among the account's sessions that wait for this reset, and answer with `Input::Slot`.
    ClaimSlot(Timestamp),
    /// Shut other sessions out of the account's usage, and answer with `Input::UsageOpened`.
    OpenUsage,
    /// Answer with `Input::Located`, for the folder that the agent works in.
    Locate(Option<PathBuf>),
    /// Answer with `Input::TaskStored`.
    StoreTask(Task),
    /// Answer with `Input::TaskRead`.
    ReadTask(TaskId),
    /// Unless another session has tasks to do, take those that no summary has counted. Answer with `Input::Summary`.
    ClaimSummary,
}

/// What only the host that holds the program, or looks for it, can do.
#[derive(Debug)]
pub enum ProcessEffect {
    Signal(Signal),
    /// Let go of the window that is attached.
    Detach,
    /// Start a headless run.
    Start,
    /// Start the same command again.
    Restart,
    /// The program has exited at once. Answer with `Input::LaunchRefused`.
    CheckLaunch,
    /// Continue a headless run with this text.
    Relaunch(Text),
    /// The program in the terminal has exited with this code, and the session goes on with the one in the background.
    Observe(Option<u8>),
    /// The session is over. `stopped` says that `unpark stop` ended it.
    End {
        code: Option<u8>,
        stopped: bool,
    },
    /// Unless the agent is still running, answer with `Input::Examined`.
    Examine,
    /// Answer with `Input::RevivalChecked`.
    CheckRevival,
    /// Reopen the conversation under a new supervisor.
    Revive,
}

/// Which of the costly [`Facts`](crate::Facts) are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub workspace: bool,
    pub foreground: bool,
    pub callers: bool,
    pub duplicates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// A park is to be announced, resumed, or found not to have arrived.
    Park,
    /// The next step of a delivery.
    Delivery,
    /// A call runs out of time, or its text may go in.
    Call,
    /// A shell's handshake runs out, or its output has gone quiet.
    Shell,
    /// The transcript has had its time to show a prompt, or the end of a turn.
    Transcript,
    /// A question has waited long enough for the user to hear of it, or to be declined.
    Question,
    Linger,
    Kill,
    Restart,
    /// An adopted agent's wake has had its time to call.
    Wake,
    /// A bridge has had its time to link.
    Bridge,
    /// A process in the background has had its time to start.
    Background,
    /// The client's own retry is due, or has ended without a word.
    Retry,
    /// Held work may go on, or is to look again.
    Hold,
    /// A task's turn can be judged, or its next prompt may go.
    Task,
    Stall,
    /// A long stretch of work is to be written down.
    History,
    Save,
    StayAwake,
}

/// What the rules have asked for while one input is handled.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    pub effects: Effects,
    pub timers: BTreeMap<Timer, Timestamp>,
}

impl Outbox {
    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn log(&mut self, note: Note) {
        self.push(Effect::Log(note));
    }

    pub fn respond(&mut self, caller: CallerId, response: Response) {
        self.push(Effect::Respond(caller, response));
    }

    pub fn done(&mut self, caller: CallerId, done: Done) {
        self.respond(caller, Response::Done(done));
    }

    pub fn refuse(&mut self, caller: CallerId, refusal: Refusal) {
        self.respond(caller, Response::Refused(refusal));
    }

    /// The earliest time that is asked for counts.
    pub fn set(&mut self, timer: Timer, at: impl Into<Option<Timestamp>>) {
        if let Some(at) = at.into() {
            self.timers.entry(timer).and_modify(|set| *set = at.min(*set)).or_insert(at);
        }
    }

    /// Sets the timer for `wait` after `mark`, unless that has passed. True if there is something to wait for.
    pub fn wait_for(&mut self, timer: Timer, mark: Timestamp, wait: SignedDuration, now: Timestamp) -> bool {
        let waits = within(mark, wait, now);
        self.set(timer, waits.then(|| after(mark, wait)));
        waits
    }
}
