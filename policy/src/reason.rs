//! Why something has happened, or cannot. Rules pass these around, and they become words only to be shown or stored.

use std::path::PathBuf;
use std::process::ExitStatus;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::duplicate::Duplicate;
use crate::name::Name;
use crate::quota::hold::HoldCause;
use crate::tasks::check_end::CheckEnd;
use crate::tasks::task::TaskId;
use crate::text::TextError;
use crate::time::Period;
use crate::words::{Identifier, OsError, OutsideText, Words, counted};

#[derive(Clone, Debug, Error, Serialize, Deserialize)]
#[serde(into = "String", from = "Words")]
pub enum Reason {
    /// A stop's label, something that is particular to one agent, or a reason as a record stored it.
    #[error("{0}")]
    Worded(Words),
    #[error("{0}; {1}")]
    Both(Box<Reason>, Box<Reason>),

    // Why a stop is not waited for, or no longer.
    #[error("waiting will not help")]
    Incurable,
    #[error("the reset is further off than max_wait ({0})")]
    PastMaxWait(Period),
    #[error("{0}, still there after max_attempts ({1})")]
    OutOfAttempts(Words, u32),
    #[error("{0}, still there after retry_for ({1})")]
    OutOfTime(Words, Period),
    #[error("the resume was cancelled")]
    Cancelled,
    #[error("the resume was sent and did not arrive; look, then run `unpark resume`")]
    ResumeLost,
    #[error("the text was sent, and the transcript does not show it; read the terminal")]
    PromptLost,
    #[error("{0} waits inside its turn, and goes on by itself; only Esc there stops that")]
    ClientRetries(Words),

    // What the quota does to it.
    #[error("held: {0}; `unpark resume {1}` {way}", way = .0.guard().without_it())]
    Held(HoldCause, Name),
    #[error("it is held only between turns: a turn that has begun may use the reserve, or credits")]
    HeldBetweenTurns,
    #[error("no usage has been reported yet, and until then nothing is held")]
    NoUsage,
    #[error("its bridge got no answer from unpark for a while, so requests went out that could not be held")]
    NotAsked,

    // What is in the way of a delivery.
    #[error("a dialog is open")]
    DialogOpen,
    #[error("the agent is asking you something")]
    Asking,
    #[error("the agent is asking you something; answer it")]
    AwaitsAnswer,
    #[error("the agent does not say that it is idle")]
    NotIdle,
    #[error("the agent's status is not one that unpark knows")]
    UnknownStatus,
    #[error("the agent reports no status (it is old, or at a start-up dialog)")]
    NoStatus,
    #[error("the agent is suspended or not in the foreground; bring it back with `fg`")]
    Suspended,
    #[error("work in the background may open a dialog")]
    BackgroundWork,
    #[error("a start-up dialog is open; attach, answer it, then run `unpark resume`")]
    StartUpDialog,
    #[error("a menu is open in a terminal that unpark does not hold; press Esc there")]
    MenuInOtherTerminal,
    #[error("a menu is open, and your key bindings change Esc or cannot be read; close it yourself")]
    MenuEscapeRebound,
    #[error("Esc did not close the dialog; close it, then run `unpark resume`")]
    DialogStuck,
    #[error("unpark does not hold this terminal")]
    TerminalNotHeld,
    #[error("your key bindings change {0}, or cannot be read")]
    KeyRebound(Words),
    #[error("the input box may hold a draft that cannot be stashed safely")]
    Draft,
    #[error("{0}, and no wake hook is waiting; send a prompt yourself")]
    NoWake(Box<Reason>),
    #[error(
        "it was started without unpark and no wake hook is waiting, so send it a prompt yourself; \
        next time use `unpark {0}`, or run `unpark install-hook` first"
    )]
    AdoptedWithoutWake(Identifier),
    #[error("the keys were interrupted")]
    KeysInterrupted,
    #[error("unpark's text was left in the input box, unsent; send it or clear it")]
    TextLeft,
    #[error("your draft may be stashed; Ctrl+S in an empty box brings it back")]
    DraftStashed,
    #[error("keys are not safe, so {0}'s own wait goes first, for up to 100 s")]
    ClientGoesFirst(Words),
    #[error("{0}'s own wait will still fire, because {1}; Esc at an empty prompt cancels it")]
    ClientStillWaits(Words, Box<Reason>),
    #[error("Esc did not cancel it")]
    EscapeIgnored,
    #[error("its last turn was interrupted, and it takes no message until the user has prompted it")]
    TurnInterrupted,
    #[error("the agent has no conversation until its first prompt")]
    NoConversation,
    #[error("unpark cannot tell when an agent from the settings has answered")]
    NoAnswers,
    #[error("the agent refused it, as it does for a hook that blocks prompts, or where it has no conversation open")]
    BridgeRefused,
    #[error("its bridge does not answer; if the agent is suspended, bring it back with `fg`")]
    BridgeSilent,
    #[error("the agent's inbox did not take the resume ({0}); send a prompt yourself")]
    InboxFailed(OsError),
    #[error("`message` cannot be sent: {0}")]
    BadMessage(TextError),
    #[error("cannot run {0}: {1}")]
    CannotRun(Identifier, OsError),
    #[error("{0} failed ({1})")]
    CommandFailed(Identifier, ExitStatus),

    // Why a task has failed, or waits.
    #[error("the check {0}")]
    Check(CheckEnd),
    #[error("it went in circles: for {1} rounds the check {0}, with the same output and no file changed")]
    InCircles(CheckEnd, u32),
    #[error("in round {1}, its last, the check {0}")]
    OutOfRounds(CheckEnd, u32),
    #[error("you interrupted its turn")]
    TaskInterrupted,
    #[error("its turn had stopped when another prompt went in, so unpark cannot tell whether it was finished")]
    TaskTakenOver,
    #[error("a turn was interrupted that may have been yours, so unpark cannot tell whether it ran, or will yet")]
    TaskInDoubt,
    #[error("its turn ended with no answer")]
    TaskUnanswered,
    #[error("it was sent, and the transcript does not show it, so unpark cannot tell whether it ran")]
    TaskLost,
    #[error("the agent was closed before it had answered")]
    TaskQuit,
    #[error("its file in the state folder is gone or damaged")]
    TaskUnreadable,
    #[error("you ran `unpark stop`")]
    SessionStopped,
    #[error("its session has been closed for a week")]
    SessionExpired,
    #[error("task {0} cannot start: {1}")]
    TaskCannotStart(TaskId, Box<Reason>),
    #[error("`unpark attach {0}` shows whether it is at a start-up dialog")]
    MayBeStarting(Name),
    #[error("the check of task {0} is running")]
    Checking(TaskId),
    #[error("its tasks wait: {0}")]
    TasksWait(Box<Reason>),
    #[error("`unpark resume {0}` lets them go on")]
    ResumeTasks(Name),
    #[error(
        "you interrupted the turn; they go on after your next prompt, once you are away, or on `unpark resume {0}`"
    )]
    AfterInterrupt(Name),
    #[error("it has {tasks} left; `unpark attach {1}` reopens it and goes on", tasks = counted(*.0, "task"))]
    TasksLeft(usize, Name),
    #[error("the agent has died in mid-turn {0} times in a row")]
    DiesInTurns(u32),

    // Why a turn does not go on.
    #[error("its turn has shown no sign of life for {0}, and is left alone")]
    Stalled(Period),
    #[error("a tool is running, or is waiting for your approval")]
    MayBeAsking,
    #[error("it keeps asking to use {0}, although that was declined; `unpark attach {1}` shows the request")]
    KeepsAsking(Identifier, Name),

    // What has changed since the stop.
    #[error("its folder, {0}, is gone")]
    FolderGone(PathBuf),
    #[error("its worktree, {0}, is gone")]
    WorktreeGone(PathBuf),
    #[error("its branch has changed from {0} to {1}")]
    BranchChanged(Identifier, Identifier),
    #[error("its transcript is gone, or no longer holds the stop")]
    TranscriptGone,
    #[error("it has come back with {now} in place of {before}, whose login may be missing")]
    OtherModel { before: Identifier, now: Identifier },
    #[error("no process has taken it up in the background; open it with the agent's own commands, and send a prompt")]
    LostInBackground,
    #[error("`unpark resume {0}` resumes it all the same")]
    ResumeAnyway(Name),

    // What became of the process, and why it is not started again.
    #[error("{}", .0.map_or("its process is gone".into(), |code| format!("the program exited with code {code}")))]
    Exited(Option<u8>),
    #[error("{0} while parked; `unpark reconcile` brings it back")]
    ExitedWhileParked(Box<Reason>),
    #[error("{0} with tasks left; `unpark reconcile` brings it back")]
    ExitedWithTasks(Box<Reason>),
    #[error("its process is gone; `unpark reconcile` brings it back")]
    AwaitsRevival,
    #[error("it died in mid-turn; `unpark attach {0}` reopens it")]
    DiedMidTurn(Name),
    #[error("the run was ended by a signal; `unpark attach {0}` reopens its conversation")]
    RunSignalled(Name),
    #[error("it cannot be brought back: {1}; `unpark attach {0}` tries from your terminal")]
    NotRevived(Name, Box<Reason>),
    #[error("it was a headless run, and whatever read its output is gone")]
    WasHeadless,
    #[error("it was started without unpark, which cannot tell whether you quit it")]
    WasAdopted,
    #[error("it has died {0} times since it stopped")]
    KeepsDying(u32),
    #[error("it did not start, and `unpark log` says why")]
    DidNotStart,
    #[error("it held no agent, so there is no conversation")]
    NoAgent,
    #[error("unpark does not know how to reopen a conversation of {0}")]
    CannotReopen(Identifier),
    #[error("{0} is resumed only in a terminal, or with --detach")]
    NeedsTerminal(Identifier),
    #[error("its program, {0}, is gone")]
    ProgramGone(PathBuf),
    #[error("it was started with {0}, which unpark never stores and which is not set here")]
    CredentialMissing(Identifier),
    #[error("its command line holds {0}, so unpark did not store it")]
    CredentialInCommand(Identifier),
    #[error("unpark cannot tell the value of {0} from a prompt (written as {0}=VALUE, it can)")]
    AmbiguousFlag(Identifier),

    // unpark's own condition, and the agent's.
    #[error("not watched: `enabled = false`")]
    SwitchedOff,
    #[error("not watched: excluded; `unpark exclude-self --undo` inside it ends that")]
    Excluded,
    #[error("the bridge {0}, so its link was cut")]
    BridgeCut(Words),
    #[error("the agent is watched without it")]
    WatchedWithoutBridge,
    #[error("not watched, and so not resumed: {0}")]
    Unwatched(Box<Reason>),
    #[error("its bridge has not loaded. A start-up dialog may be open; if none is, see `unpark doctor`")]
    BridgeNotLoaded,
    #[error("its bridge cannot be written to {0}: {1}")]
    NoRoomForBridge(PathBuf, OsError),
    #[error("its bridge has gone; a prompt of yours, or a restart, brings it back")]
    BridgeGone,
    #[error("its bridge is there now, so it is watched after all")]
    BridgeIsBack,
    #[error("another conversation in this agent has stopped, and only the one that was prompted last is resumed")]
    StoppedElsewhere,
    #[error("cannot write to {0}: {1}. Resumes go on, but would not outlive a reboot")]
    CannotSave(PathBuf, OsError),
    #[error(
        "{0} {place}; `unpark config` says why. The last good settings stay in force.",
        place = .1.map_or("cannot be read".into(), |line| format!("line {line} has a mistake"))
    )]
    BadSettings(PathBuf, Option<usize>),
    #[error(
        "its conversation is also open in {}, and neither sees the other's work; quit {}, which came second",
        .0.session.as_ref().map_or(format!("process {}", .0.pid), |name| format!("session {name}")),
        if .0.is_older { "this agent" } else { "that agent" }
    )]
    AlsoOpen(Duplicate),
    #[error("after the limit, {agent} went on with {now} in place of {before}; unpark did not choose that")]
    ModelChanged { agent: Words, before: Identifier, now: Identifier },
}

impl Reason {
    #[must_use]
    pub fn and(self, more: Self) -> Self {
        Self::Both(self.into(), more.into())
    }
}

impl<W: Into<Words>> From<W> for Reason {
    fn from(words: W) -> Self {
        Self::Worded(words.into())
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.to_string()
    }
}

/// A reason is stored as its words, and is still the same reason when it has been read back.
impl PartialEq for Reason {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for Reason {}

/// A reason, with what a program outside had to say of it. Only the reason goes into a notice.
#[derive(Clone, Debug, Display)]
#[display("{reason}{}", said.as_ref().map(|said| format!(": {said}")).unwrap_or_default())]
pub struct Fault {
    pub reason: Reason,
    pub said: Option<OutsideText>,
}

impl From<Reason> for Fault {
    fn from(reason: Reason) -> Self {
        Self { reason, said: None }
    }
}
