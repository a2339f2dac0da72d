//! All that a host can tell a session. What the user or the agent has written is left out of its `Debug` form.

use jiff::{SignedDuration, Timestamp};

use crate::bridge::{Abilities, Report};
use crate::name::Name;
use crate::parking::schedule::Rules;
use crate::place::Place;
use crate::quota::usage::Usage;
use crate::reason::{Fault, Reason};
use crate::request::{CallerId, Origin, Question, Request};
use crate::seen::Seen;
use crate::tasks::check::CheckResult;
use crate::tasks::end::Tally;
use crate::tasks::task::{Task, TaskId};
use crate::view::keys::Keypress;
use crate::words::{Identifier, OsError};

#[derive(derive_more::Debug)]
pub enum Input {
    /// A headless run waits for [`ProcessEffect::Start`](crate::ProcessEffect::Start).
    Ready(Box<AgentProfile>),
    /// A process is running for the session. `history` is what its files held already.
    Started {
        program: Program,
        history: Vec<Seen>,
    },
    /// What is new in the agent's files, which may be nothing: this is also the input for a timer that is due.
    Seen(Vec<Seen>),
    /// The user has pressed these keys, which went to the program no earlier than this.
    Typed(#[debug(skip)] Vec<Keypress>, Timestamp),
    /// When the user was last active in a terminal that someone else holds.
    UserActive(Timestamp),
    /// What a program that is no agent has written.
    Output(#[debug(skip)] Vec<Output>),
    Attached(bool),
    Renamed(Name),
    Rules(#[debug(skip)] Box<Rules>),
    BadSettings(Fault),
    /// The record can no longer be saved, or with `None` can again.
    Storage(Option<Reason>),
    Request(CallerId, Origin, Request),
    /// A wake hook waits to be fired.
    Wake(CallerId),
    /// The agent asks the user something, and a hook waits that could decline.
    Question(CallerId, Question),
    CallerGone(CallerId),
    /// The agent's bridge has shaken hands, and replaces any before it.
    Linked(Abilities),
    /// Its link has closed, or for this reason has been cut.
    Unlinked(Option<Reason>),
    Reported(Report),
    /// The inbox did not take the resume.
    NotPosted(Reason),
    /// The host has been told to end.
    Signalled(Signal),
    /// `seen` is the last look at its files. An adopted agent's exit code is not known.
    Exited {
        code: Option<u8>,
        seen: Vec<Seen>,
    },
    /// The session has no host, and `reconcile` has come to it.
    Reconcile,

    // The answers to the effects of like names.
    Probed {
        facts: Facts,
        seen: Vec<Seen>,
    },
    Claimed {
        ours: bool,
    },
    Slot(u32),
    /// `None` if it cannot be stored. `gone` are those of its sessions that have no host any more.
    UsageOpened {
        #[debug(skip)]
        usage: Option<Box<Usage>>,
        gone: Vec<Name>,
        /// Where the work is now, if the session has been located and its folder is still there.
        place: Option<Place>,
    },
    Located(Place),
    TaskStored(Result<TaskId, OsError>),
    TaskRead(TaskId, StoredTask),
    Checked {
        run: u32,
        result: CheckResult,
    },
    Summary(Tally),
    Ran {
        run: u32,
        fault: Option<Fault>,
    },
    Prepared(Option<Fault>),
    Examined {
        seen: Vec<Seen>,
        open_elsewhere: bool,
    },
    RevivalChecked {
        place: Option<Place>,
        obstacle: Option<Reason>,
    },
    RevivalFailed(Fault),
    /// Why the program will not start with what unpark adds to its command, if that is why it exited.
    LaunchRefused(Option<Reason>),
}

#[derive(Debug)]
pub enum StoredTask {
    Open(Task),
    /// A crash has kept that from the record.
    Ended,
    Unreadable,
}

#[derive(Debug)]
pub enum Program {
    Agent(Box<AgentProfile>),
    /// `marks` is set for a shell that will mark its commands.
    Other {
        marks: bool,
    },
}

/// What the rules need to know of an agent's process.
#[derive(Clone, Debug)]
pub struct AgentProfile {
    pub name: Identifier,
    pub title: &'static str,
    pub method: Method,
    /// It has a folder for each account, and so shares its usage with the other sessions there.
    pub has_account: bool,
    /// All that is known of its turns comes from its bridge.
    pub needs_bridge: bool,
    /// Why no stop at all can be resumed.
    pub defect: Option<Reason>,
    /// Why a stop might not be, for `status` to say beforehand.
    pub caveat: Option<Reason>,
}

/// How text gets to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By its bridge, if it has one. Else by keys where they are safe, and by the wake or the inbox where they are not.
    Keys,
    /// By its bridge, and never by a key.
    Bridge,
    /// By a command. A reopened conversation gets no resume for `warm_up`. `prompts` says that answers can be read,
    /// and `prepares` that something must be done before each resume.
    Command { warm_up: SignedDuration, prompts: bool, prepares: bool },
    /// By running the program again.
    Relaunch,
}

/// What a probe has found. The session asks for the costly ones only where it needs them.
#[derive(Debug, Default)]
pub struct Facts {
    pub access: Access,
    /// The kernel is collecting input a line at a time.
    pub cooked: bool,
    pub bracketed_paste: bool,
    /// Keys would reach an agent that was started inside a shell, or a window onto another session.
    pub agent_in_front: bool,
    /// `None` where the folder is gone.
    pub place: Option<Place>,
    pub transcript_gone: bool,
    /// Another live session has the same conversation.
    pub has_duplicate: bool,
    /// Each live session, with those that are waiting for it.
    pub waited_for: Vec<(Name, Vec<Name>)>,
}

/// How far keys can reach the agent just now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// unpark holds the terminal, and sees all typing.
    Full,
    /// As `Full`, but the agent has yet to take in what was last written.
    Draining,
    /// Someone else holds the terminal. It takes an Esc, and knows when the user was last active.
    EscapeOnly { last_active: Timestamp },
    /// The agent is suspended, or another program is in the foreground.
    Away,
    #[default]
    None,
}

#[derive(Debug)]
pub enum Output {
    Text(Vec<u8>),
    /// The line editor has let go of the terminal.
    EditorDone,
    Mark(Mark),
}

/// What a shell says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Ready,
    Started,
    OutputEnds,
    Ended(Option<i32>),
    /// The shell wants a further line.
    More,
    /// The line is empty, and `draft` says whether something was set aside.
    Clear {
        draft: bool,
    },
    Invalid,
    /// This shell is too old to mark anything.
    Unmarked,
}

/// With its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    HangUp = 1,
    Interrupt = 2,
    Kill = 9,
    Terminate = 15,
}
