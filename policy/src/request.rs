//! What a caller can ask of a session, and what comes back.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::calls::call::{Answer, Call};
use crate::name::Name;
use crate::quota::hold::Guard;
use crate::quota::priority::Priority;
use crate::reason::{Fault, Reason};
use crate::tasks::queue::MAX_WAITING;
use crate::tasks::task::{Task, TaskError, TaskId};
use crate::text::{Text, TextError};
use crate::words::{Identifier, OsError, counted};

/// The exit code for a call that the session's owner has not allowed.
pub const NOT_ALLOWED: u8 = 77;
/// The most sessions that may wait for one another in a row.
pub(crate) const MAX_CHAIN: usize = 4;

/// Someone who waits for one response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallerId(pub u64);

#[derive(Clone, Debug, PartialEq, Display)]
pub enum Origin {
    #[display("session {_0}")]
    Session(Name),
    #[display("pid {_0}")]
    Process(u32),
    /// A process that an agent has started. Only requests about tasks are told apart so.
    #[display("an agent's process (pid {_0})")]
    Agent(u32),
    /// Typed by the user, into the agent itself or into the overview.
    #[display("the user")]
    User,
}

/// A request for a permission, or a question, without its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub tool: String,
    /// The same for two requests for the same thing.
    pub digest: u64,
}

impl Question {
    pub(crate) fn tool(&self) -> Identifier {
        Identifier::new(&self.tool)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Resume,
    Cancel,
    Stop,
    Detach,
    /// Leave the session alone, or with `false` look after it again.
    Exclude(bool),
    /// Stop watching an adopted agent, which runs on.
    Release,
    AllowPrompts(bool),
    Priority(Priority),
    Call(Call),
    Queue(Task),
    Unqueue(TaskId),
}

#[derive(Clone, Debug)]
pub enum Response {
    Done(Done),
    Refused(Refusal),
    Answer(Answer),
    /// An answer whose text is to be the terminal's.
    Screen(Answer),
    /// Has a wake hook start a turn.
    Fire(Text),
    /// Has a permission hook decline, with this for the model.
    Decline(&'static str),
    Queued(TaskId, Done),
}

/// Each is worded to follow the session's name.
#[derive(Clone, Debug, Display)]
pub enum Done {
    #[display(" resumes as soon as it is safe to")]
    Resumes,
    #[display(" {}", _0.without_it())]
    GoesOn(Guard),
    #[display(": the held work is dropped")]
    CancelledHeldWork,
    #[display(" has {_0} priority")]
    HasPriority(Priority),
    #[display(" is resuming already")]
    ResumingAlready,
    #[display(" needs no resume: {_0}")]
    NeedsNoResume(Reason),
    #[display(" has no resume pending")]
    NothingToCancel,
    #[display(": the resume has gone out already; there will be no further one")]
    CancelledLate,
    #[display(": unpark's resume is cancelled")]
    Cancelled,
    #[display(": unpark's resume is cancelled, but {_0}")]
    CancelledBut(Reason),
    #[display(" is detached, and goes on")]
    Detached,
    #[display(" has no window attached")]
    NotAttached,
    #[display(" has been stopped")]
    Stopped,
    #[display(" has been stopped, and its {} dropped; `unpark queue` still has the text", counted(*_0, "task"))]
    StoppedWithTasks(usize),
    #[display("'s window is closed, and unpark leaves it alone; its conversation is still open in the background")]
    LeftInBackground,
    #[display(" had no process left, and has been forgotten")]
    Forgotten,
    #[display(" is left alone for as long as it runs")]
    Excluded,
    #[display(" is no longer watched")]
    Released,
    #[display(" is looked after again")]
    Included,
    #[display(" takes outside prompts")]
    TakesPrompts,
    #[display(" still takes outside prompts, because the settings say `allow_prompts = true`")]
    StillTakesPrompts,
    #[display(" takes no outside prompts")]
    TakesNoPrompts,
    #[display(" no longer needs this hook")]
    HookNotNeeded,
    #[display(": task {id} is queued{}{}", behind(*ahead), waits.as_ref().map(|why| format!(", and waits: {why}")).unwrap_or_default())]
    Queued { id: TaskId, ahead: usize, waits: Option<Reason> },
    #[display(": task {_0} is removed")]
    Unqueued(TaskId),
    #[display(": task {_0} is removed; the turn that it has begun goes on, and Esc in the agent stops that")]
    UnqueuedInTurn(TaskId),
    #[display(" goes on with its tasks as soon as it is safe to")]
    TasksGoOn,
    #[display(": no further prompt is sent for its tasks until you prompt it, or run `unpark resume`")]
    TasksHalted,
}

fn behind(ahead: usize) -> String {
    if ahead == 0 { String::new() } else { format!(" behind {}", counted(ahead, "other")) }
}

#[derive(Clone, Debug, Error)]
pub enum Refusal {
    #[error("unpark is switched off; set `enabled = true` in the settings")]
    SwitchedOff,
    #[error("{0} has not stopped, so there is nothing to resume")]
    NotStopped(Name),
    #[error("{0} has exited; `unpark attach {0}` reopens it")]
    Exited(Name),
    #[error("unpark does not hold the terminal of {0}; start the agent with `unpark run`")]
    NoTerminal(Name),
    #[error("{0} was started without unpark; use it, or quit it, in its own window")]
    Adopted(Name),
    #[error(
        "{0} runs in the background, where unpark holds no terminal; open it, or end it, with the agent's own commands"
    )]
    InBackground(Name),
    #[error(
        "{0} is an agent, and takes no outside calls. To allow them, the user can run `unpark allow-prompts {0}`, \
        start it with --allow-prompts, or set `allow_prompts = true`"
    )]
    NotAllowed(Name),
    #[error(
        "{0} has an agent running in it, and takes no outside calls. To allow them, the user can start that agent \
        in a session of its own, with `unpark run --allow-prompts -- AGENT`"
    )]
    NotAllowedInside(Name),
    #[error(
        "{0} has an agent running in it, whose menus unpark cannot see from here; start that agent with \
        `unpark run --allow-prompts -- AGENT`"
    )]
    AgentInside(Name),
    #[error("{0} is the session that this call comes from; a session cannot call itself, so name another")]
    CallsItself(Name),
    #[error("{target} is waiting for {origin}, so {origin} cannot wait for {target}; finish and return first")]
    Circle { origin: Name, target: Name },
    #[error("{MAX_CHAIN} sessions are waiting for one another already, which is the limit; do this step in {0} itself")]
    ChainTooLong(Name),
    #[error(transparent)]
    Text(TextError),
    #[error("unpark is not watching this agent, so it cannot tell when to type")]
    NotWatching,
    #[error("the work was held for quota, and the user has cancelled it")]
    CancelledInHold,
    #[error("the text cannot be sent safely: {0}")]
    Undeliverable(Fault),
    #[error("unpark never interrupts an agent, since that key could also answer a question; attach, and press Esc")]
    NeverInterrupts,
    #[error("the user has typed part of a line there, which would go in with the text")]
    HalfTyped,
    #[error("this program takes lines of {0} bytes at most; send shorter ones")]
    LineTooLong(usize),
    #[error("the shell's line editor did not answer; it may have a menu or a search open")]
    EditorSilent,
    #[error(transparent)]
    Task(TaskError),
    #[error("{0} takes no tasks: {1}")]
    TakesNoTasks(Name, Reason),
    #[error(
        "{0} was started without unpark, and takes no outside calls. To give it tasks, the user can type /later in \
        it, or set `allow_prompts = true`"
    )]
    AdoptedNotAllowed(Name),
    #[error(
        "an agent's permissions would not guard a check, so none is taken from inside an agent; add this task from a \
        terminal of your own, or leave out --until"
    )]
    CheckFromAgent,
    #[error("{0} has {MAX_WAITING} tasks waiting, which is the limit; `unpark queue remove ID` makes room")]
    QueueFull(Name),
    #[error("the task cannot be stored ({0}), so it is not queued; `unpark doctor` checks the state folder")]
    TaskNotStored(OsError),
    #[error("task {0} has ended already; `unpark queue` shows how")]
    NotQueued(TaskId),
}

impl Refusal {
    pub fn exit_code(&self) -> u8 {
        if matches!(
            self,
            Self::NotAllowed(_) | Self::NotAllowedInside(_) | Self::AdoptedNotAllowed(_) | Self::CheckFromAgent
        ) {
            NOT_ALLOWED
        } else {
            1
        }
    }
}
