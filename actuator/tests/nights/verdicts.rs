//! What the referee can find.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Foul {
    ForbiddenKey,
    PaidRowPicked,
    DraftSent,
    DraftLost,
    DoubleResume,
    /// It came after a cancel, in a pause, or for a stop that waiting cannot cure.
    UnwantedResume,
    LostPark,
    /// The agent died in mid-turn, and nothing was said.
    SilentDeath,
    /// unpark said, or acted as if, the user had done something that they had not.
    FalseCancel,
    /// A resume began a turn under the user's hands.
    CutIn,
    /// The agent's screen told of a park that was over, or not of one that was not.
    StaleLine,
    TaskRanTwice,
    TaskOutOfOrder,
    /// It was sent in a turn, in a pause, or with a resume still to come.
    TaskCutIn,
    /// It was called done with no answer, or with a check that had not passed.
    TaskNotDone,
    /// It had not ended by morning, and nothing was said.
    TaskLost,
}

/// What has happened, to show that the nights are not all alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    Stop,
    ResumeByKeys,
    ResumeByWake,
    ResumeByInbox,
    ResumeByBridge,
    SilencedByBridge,
    BridgeRefused,
    BridgeDiedInPark,
    ClientWentFirst,
    DialogClosed,
    DraftStashed,
    ClientSilenced,
    SequenceBrokenOff,
    Revived,
    RestartedAtReset,
    DeathReported,
    TaskByKeys,
    TaskByBridge,
    TaskDone,
    TaskFailed,
    FurtherRound,
    DeadTurnResumed,
    UserCalled,
}
