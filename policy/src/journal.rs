//! What goes in the journal: what unpark did and why. It holds no conversation text.

use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::bridge::Abilities;
use crate::notice::Topic;
use crate::quota::hold::Hold;
use crate::quota::priority::Priority;
use crate::reason::Reason;
use crate::request::Origin;
use crate::tasks::check_end::CheckEnd;
use crate::tasks::end::TaskState;
use crate::tasks::task::TaskId;
use crate::time::Period;
use crate::words::OutsideText;

/// An entry's `event`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
pub enum Logged {
    Started,
    Reopened,
    Adopted,
    Renamed,
    Attached,
    Detached,
    Asked,
    Call,
    Task,
    Turn,
    Resuming,
    Held,
    Key,
    Wake,
    Bridge,
    Inbox,
    Moved,
    Command,
    Closing,
    Restarting,
    Exited,
    Settings,
    Awake,
    NoticeFailed,
    Damaged,
    Crashed,
    #[serde(untagged)]
    Notice(Topic),
    /// From a later release.
    #[serde(untagged)]
    Unknown(String),
}

impl Logged {
    pub const WARNING: Self = Self::Notice(Topic::Warning);
}

/// What a session has to log. It is shown as the entry's `detail`.
#[derive(Clone, Debug, PartialEq, Display)]
pub enum Note {
    #[display("`unpark {_0}`")]
    Asked(&'static str),
    #[display("{verb}{} from {from}{}", bytes.map(|bytes| format!(" of {bytes} bytes")).unwrap_or_default(), if *refused { ", refused" } else { "" })]
    Call {
        verb: &'static str,
        bytes: Option<usize>,
        from: Origin,
        refused: bool,
    },
    #[display("{_0} was queued by {_1}")]
    TaskQueued(TaskId, Origin),
    #[display("{_0} is sent: round {_1}")]
    TaskSent(TaskId, u32),
    #[display("the last prompt did not reach the conversation, so it goes again")]
    TaskUnsent,
    #[display("{_0}, round {_1}: the check {_2}")]
    Checked(TaskId, u32, CheckEnd),
    #[display("{_0} is {_1}")]
    TaskEnded(TaskId, TaskState),
    #[display("{}{}", if *interrupted { "was interrupted" } else { "ended in an answer" }, took.map(|it| format!(", after {it}")).unwrap_or_default())]
    TurnEnded {
        interrupted: bool,
        took: Option<Period>,
    },
    #[display("attempt {_0}")]
    Resuming(u32),
    #[display("`unpark priority`: {_0}")]
    Priority(Priority),
    /// A hold that has ended then.
    #[display("for {}: {}", Period::secs(_1.duration_since(_0.since).as_secs().max(0)), _0.cause)]
    Held(Hold, Timestamp),
    #[display("the held step is gone; unless it asks again, its turn will get a resume")]
    HeldStepLost,
    #[display("told to end the held turn")]
    EndedHeldTurn,
    #[display("another process has this conversation open, and has claimed the resume")]
    ClaimedElsewhere,
    #[display("{_0}: {_1}")]
    Key(&'static str, &'static str),
    #[display("fired the hook, with no keys: {_0}")]
    Wake(Reason),
    #[display("posted the resume, with no keys and no wake: {_0}")]
    Posted(Reason),
    #[display("linked{}", if _0.report { "" } else { "; this client lets it report nothing" })]
    Linked(Abilities),
    #[display("the link has closed")]
    Unlinked,
    #[display("submitted the text, with no keys")]
    Submitted,
    #[display("it will drop the prompt of the client's own wait, which no Esc can cancel now")]
    Silenced,
    #[display("the client refused the text")]
    BridgeRefused,
    #[display("it does not answer, so it is not used")]
    BridgeSilent,
    #[display("{}", _0.map_or("its process in the background has gone".into(), |pid| format!("the conversation runs in the background (pid {pid})")))]
    RunsIn(Option<u32>),
    #[display("the resume is due, so its process in the background is started again")]
    Respawning,
    #[display("it has been detached and idle for {_0}; `unpark attach` reopens it")]
    Lingered(Period),
    #[display("it was reopened before the reset and has a dialog open, which no key may close")]
    Restarting,
    Exited(Reason),
    AlsoOpen(Reason),
    Trouble(OutsideText),
}

impl Note {
    pub fn event(&self) -> Logged {
        match self {
            Self::Asked(_) | Self::Priority(_) => Logged::Asked,
            Self::Held(..) => Logged::Held,
            Self::Call { .. } => Logged::Call,
            Self::TaskQueued(..) | Self::TaskSent(..) | Self::TaskUnsent | Self::Checked(..) | Self::TaskEnded(..) => {
                Logged::Task
            }
            Self::Resuming(_) | Self::ClaimedElsewhere => Logged::Resuming,
            Self::TurnEnded { .. } => Logged::Turn,
            Self::Key(..) => Logged::Key,
            Self::Wake(_) => Logged::Wake,
            Self::Posted(_) => Logged::Inbox,
            Self::Linked(_)
            | Self::Unlinked
            | Self::HeldStepLost
            | Self::EndedHeldTurn
            | Self::Submitted
            | Self::Silenced
            | Self::BridgeRefused
            | Self::BridgeSilent => Logged::Bridge,
            Self::RunsIn(_) => Logged::Moved,
            Self::Lingered(_) => Logged::Closing,
            Self::Restarting | Self::Respawning => Logged::Restarting,
            Self::Exited(_) => Logged::Exited,
            Self::Trouble(_) | Self::AlsoOpen(_) => Logged::WARNING,
        }
    }
}
