//! What the user is told. A notice may leave the machine, so it is made of unpark's own words and of names. No part of
//! it can hold an [`OutsideText`](crate::OutsideText), or any other free text.

use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::quota::hold::Hold;
use crate::quota::window::WindowKind;
use crate::reason::Reason;
use crate::tasks::end::Tally;
use crate::tasks::task::TaskId;
use crate::time::Period;
use crate::words::{Identifier, Words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// `again` is set where the user has been told already, as for each retry of one outage.
    Parked {
        label: Words,
        resumes_at: Timestamp,
        again: bool,
    },
    Held {
        hold: Hold,
        again: bool,
    },
    /// Requests are answered although this window is full.
    Billing {
        window: WindowKind,
        until: Option<Timestamp>,
    },
    /// The resume is due, and something that only the user can clear is in the way.
    Delayed(Reason),
    Ended(Ending),
    GaveUp(Reason),
    NeedsHuman(Reason),
    Unanswered,
    /// A request to use this tool had waited this long.
    Declined(Identifier, Period),
    Stalled(Reason),
    TaskFailed(TaskId, Reason),
    TasksWait(Reason),
    TasksDropped(usize, Reason),
    /// No session has a task left.
    Finished(Tally),
    /// Something is wrong with unpark's own settings or storage, or with the agent's process.
    Warning(Reason),
    /// The user asked `doctor` for one.
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
pub enum Topic {
    Parked,
    Resumed,
    Cancelled,
    GaveUp,
    NeedsHuman,
    Blocked,
    Declined,
    Stalled,
    TaskFailed,
    Finished,
    Billing,
    Warning,
    Test,
}

impl Notice {
    pub fn topic(&self) -> Topic {
        match self {
            Self::Parked { .. } | Self::Held { .. } => Topic::Parked,
            Self::Billing { .. } => Topic::Billing,
            Self::Ended(Ending::HoldLifted | Ending::PromptedInHold) => Topic::Resumed,
            Self::Ended(Ending::Resumed | Ending::ClientContinued | Ending::WorkWentOn) => Topic::Resumed,
            Self::Ended(_) | Self::TasksDropped(..) => Topic::Cancelled,
            Self::GaveUp(_) => Topic::GaveUp,
            Self::NeedsHuman(_) => Topic::NeedsHuman,
            Self::Delayed(_) | Self::Unanswered | Self::TasksWait(_) => Topic::Blocked,
            Self::Declined(..) => Topic::Declined,
            Self::Stalled(_) => Topic::Stalled,
            Self::TaskFailed(..) => Topic::TaskFailed,
            Self::Finished(_) => Topic::Finished,
            Self::Warning(_) => Topic::Warning,
            Self::Test => Topic::Test,
        }
    }

    /// A repeat only updates the title and the journal.
    pub fn is_repeat(&self) -> bool {
        matches!(self, Self::Parked { again: true, .. } | Self::Held { again: true, .. })
    }
}

/// Why a park is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Resumed,
    UserPrompted,
    CallerPrompted,
    ClientContinued,
    WorkWentOn,
    Interrupted,
    NewConversation,
    Rewound,
    OpenedElsewhere,
    UserEscaped,
    Cancelled,
    Quit,
    DiedUnanswered,
    SwitchedOff,
    Excluded,
    HoldLifted,
    PromptedInHold,
    HoldWithdrawn,
}

impl Ending {
    pub fn words(self) -> &'static str {
        match self {
            Self::Resumed => "the agent is working again",
            Self::UserPrompted => "you sent a prompt",
            Self::CallerPrompted => "an outside prompt went in",
            Self::ClientContinued => "the client continued by itself",
            Self::WorkWentOn => "the agent carried on by itself",
            Self::Interrupted => "you interrupted the turn",
            Self::NewConversation => "another conversation was opened",
            Self::Rewound => "you rewound the conversation",
            Self::OpenedElsewhere => "the conversation is open in another window",
            Self::UserEscaped => "you pressed Esc, which cancelled the client's wait",
            Self::Cancelled => "you ran `unpark cancel`",
            Self::Quit => "the agent was closed",
            Self::DiedUnanswered => "the agent died before it had answered the resume; send it a prompt",
            Self::SwitchedOff => "unpark was switched off",
            Self::Excluded => "you ran `unpark exclude-self`",
            Self::HoldLifted => "the held work goes on",
            Self::PromptedInHold => "you sent a prompt, so the held turn goes on",
            Self::HoldWithdrawn => "whoever asked for the held work no longer waits for it",
        }
    }
}
