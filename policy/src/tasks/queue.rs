//! A session's tasks, and how far the first has come. It is in the record, so fields may be added but not changed.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::check::Likeness;
use super::end::TaskState;
use super::task::TaskId;
use crate::reason::Reason;
use crate::time::after;

pub(crate) const MAX_WAITING: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Queue {
    /// Oldest first. Their texts are in files of their own, since a record is written often.
    pub(crate) ids: VecDeque<TaskId>,
    pub(crate) first: Progress,
    /// Why nothing is sent until the user says so.
    pub(crate) halted: Option<Reason>,
    /// How often the agent has died in mid-turn since a task last ended.
    pub(crate) deaths: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    pub stage: Stage,
    pub began: Option<Timestamp>,
    /// How many prompts have been sent for it.
    pub rounds: u32,
    pub likeness: Likeness,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    #[default]
    Waiting,
    /// This is saved before the prompt goes. The transcript does not show it yet. One that is `signed` will name
    /// unpark as its source, so no prompt of the user's can pass for it.
    Sent { at: Timestamp, signed: bool },
    /// `ended` is set once the transcript's last turn is no longer the one that tells.
    Working { sent: Timestamp, ended: Option<TurnEnd> },
    /// It lasts until the next round's prompt is sent, so after a crash the check is simply run again.
    Checking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TurnEnd {
    Answered,
    Interrupted,
    /// It had stopped, and went on with someone else's prompt.
    TakenOver,
    Unanswered,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = TaskId> {
        self.ids.iter().copied()
    }

    /// The state and the rounds of a task that is in this queue.
    pub fn state_of(&self, id: TaskId) -> Option<(TaskState, u32)> {
        if self.running() == Some(id) {
            return Some((TaskState::Running, self.first.rounds));
        }
        self.ids.contains(&id).then_some((TaskState::Waiting, 0))
    }

    pub fn running(&self) -> Option<TaskId> {
        self.ids().next().filter(|_| self.first.stage != Stage::Waiting)
    }

    pub fn began(&self, id: TaskId) -> Option<Timestamp> {
        self.first.began.filter(|_| self.running() == Some(id))
    }

    pub fn waiting(&self) -> usize {
        self.ids.len() - usize::from(self.running().is_some())
    }

    pub fn is_halted(&self) -> bool {
        self.halted.is_some()
    }

    /// Only the whole transcript since then can tell whether that prompt has arrived.
    pub fn awaits_prompt(&self) -> bool {
        matches!(self.first.stage, Stage::Sent { .. })
    }

    /// When the prompt went whose turn has yet to be judged.
    pub(crate) fn sent(&self) -> Option<Timestamp> {
        match self.first.stage {
            Stage::Sent { at, .. } | Stage::Working { sent: at, .. } => Some(at),
            Stage::Waiting | Stage::Checking => None,
        }
    }

    /// Gives how far the task had come.
    pub(crate) fn remove(&mut self, id: TaskId) -> Progress {
        let was_first = self.ids.front() == Some(&id);
        self.ids.retain(|&other| other != id);
        if !was_first {
            return Progress::default();
        }
        self.deaths = 0;
        self.halted.take_if(|_| self.ids.is_empty());
        std::mem::take(&mut self.first)
    }
}

impl Progress {
    pub fn send(&mut self, signed: bool, now: Timestamp) {
        // A record's time is cut to the millisecond.
        let at = after(now, -SignedDuration::from_millis(1));
        (self.stage, self.rounds, self.began) = (Stage::Sent { at, signed }, self.rounds + 1, self.began.or(Some(at)));
    }

    /// For a prompt that is known not to have arrived.
    pub fn unsend(&mut self) {
        match (self.stage, self.rounds) {
            (Stage::Sent { .. }, ..=1) => *self = Self::default(),
            (Stage::Sent { .. }, _) => (self.stage, self.rounds) = (Stage::Checking, self.rounds - 1),
            _ => {}
        }
    }
}
