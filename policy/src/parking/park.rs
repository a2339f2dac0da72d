//! The state of a stopped conversation. It is stored in the session record, so fields may be added but not changed.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::event::{Kind, Stop};
use crate::reason::Reason;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Waiting,
    /// A delivery has the resume.
    Delivering,
    /// It has gone out, and the transcript does not show it yet.
    Sent {
        at: Timestamp,
    },
    /// The transcript shows it, and the model has yet to answer.
    Arrived,
    Cancelled,
    NeedsHuman {
        reason: Reason,
    },
    GaveUp {
        reason: Reason,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Park {
    pub stop: Stop,
    pub phase: Phase,
    /// What holds up a resume that is due.
    pub delay: Option<Reason>,
    pub(crate) slot: Option<u32>,
    pub(crate) sent: u32,
    pub(crate) urgent: bool,
    pub(crate) client_silenced: bool,
    /// That took no Esc, so the wait is still armed, and an Esc that cancels it is the user's.
    #[serde(default)]
    pub(crate) silenced_by_bridge: bool,
    /// A marker is announced only once its record has had time to arrive.
    pub(crate) announce_at: Option<Timestamp>,
    pub(crate) again: bool,
    /// The client waits inside its turn, so nothing is sent for as long as its process lives.
    #[serde(default)]
    pub(crate) client_retries: bool,
    /// That wait is short, and most such end well, so it is shown and not announced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) brief: bool,
    /// No error has ended the turn: it was held, and has lost its step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) after_hold: bool,
    /// No error has ended the turn: its process died.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) after_death: bool,
    /// The user has asked for the resume, and the quota has held it. It is due when that ends, with the usual checks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) asked_early: bool,
}

impl Park {
    /// Whether unpark still means to resume it.
    pub fn is_pending(&self) -> bool {
        matches!(self.phase, Phase::Waiting | Phase::Delivering | Phase::Sent { .. })
    }

    pub fn client_retries(&self) -> bool {
        self.client_retries
    }

    pub(crate) fn resume_went_out(&self) -> bool {
        matches!(self.phase, Phase::Sent { .. } | Phase::Arrived)
    }
}

/// What has been spent since the last real answer or prompt from the user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Spent {
    /// Resumes that met a usage limit.
    pub limited: u32,
    /// Resumes in a row that were a moment early, and cost no attempt.
    #[serde(default)]
    pub early: u32,
    /// Resumes that met another error from a server.
    pub failed: u32,
    /// Resumes that found no network.
    pub offline: u32,
    /// Time spent on retries. It is added up, not read off the clock, so that a suspend uses none of it.
    pub retried_for: SignedDuration,
}

impl Spent {
    pub fn count(&mut self, met: &Stop) {
        let counter = match met.cause.kind {
            Kind::UsageLimit => &mut self.limited,
            _ if met.cause.offline => &mut self.offline,
            _ => &mut self.failed,
        };
        *counter = counter.saturating_add(1);
        self.early = 0;
    }
}
