//! The part of a session that outlives its process. It is stored, so fields may be added but not changed.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::delivery::way::Way;
use crate::history::Stretch;
use crate::name::Name;
use crate::parking::Parking;
use crate::parking::park::{Park, Phase};
use crate::place::Place;
use crate::quota::hold::{Guard, Held, Hold, HoldPoint};
use crate::quota::priority::Priority;
use crate::seen::{Conversation, Model};
use crate::settings::Settings;
use crate::state::State;
use crate::tasks::queue::Queue;
use crate::tasks::task::TaskId;
use crate::time::after;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// unpark holds its PTY.
    Supervised,
    /// A run with no terminal, such as `claude -p`.
    Headless,
    /// It was started without unpark.
    Adopted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub at: Timestamp,
    pub code: Option<u8>,
    /// It was ended on purpose, so nothing brings it back unasked.
    pub quit: bool,
    pub mid_turn: bool,
}

/// How a turn has ended, other than in a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub at: Timestamp,
    pub interrupted: bool,
    /// A later turn has begun, and has not ended like this.
    #[serde(default)]
    pub superseded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub name: Name,
    pub role: Role,
    pub started: Timestamp,
    pub state: State,
    /// For the user's own screen, so it may end in [`OutsideText`](crate::OutsideText).
    pub reason: Option<String>,
    pub resumes_at: Option<Timestamp>,
    pub attached: bool,
    pub allow_prompts: bool,
    pub conversation: Option<Conversation>,
    #[serde(rename = "policy")]
    pub parking: Parking,
    pub exit: Option<Exit>,
    /// Where the work was at the stop that it is parked on.
    pub place: Option<Place>,
    /// How often it has been brought back since then.
    pub revivals: u32,
    /// The user has asked for it to be left alone.
    pub excluded: bool,
    /// The sessions that are waiting for this one.
    pub callers: Vec<Name>,
    /// The first way that a resume would try.
    #[serde(default)]
    pub delivery: Option<Way>,
    /// Its conversation runs in a process of the agent's own, with no terminal of the user's.
    #[serde(default)]
    pub background: bool,
    /// Where its agent works, if that is not where its process runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workplace: Option<PathBuf>,
    #[serde(default)]
    pub priority: Priority,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold_point: Option<HoldPoint>,
    #[serde(default, skip_serializing_if = "Queue::is_empty")]
    pub queue: Queue,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stretch: Option<Stretch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Model>,
    /// When it came into its state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_turn: Option<TurnEnd>,
    /// The last one that has failed since the user attached or sent a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_task: Option<TaskId>,
}

impl Saved {
    pub fn new(name: Name, role: Role, now: Timestamp) -> Self {
        Self {
            name,
            role,
            started: now,
            state: State::Starting,
            reason: None,
            resumes_at: None,
            attached: false,
            allow_prompts: false,
            conversation: None,
            parking: Parking::default(),
            exit: None,
            place: None,
            revivals: 0,
            excluded: false,
            callers: Vec::new(),
            delivery: None,
            background: false,
            workplace: None,
            priority: Priority::default(),
            hold: None,
            hold_point: None,
            queue: Queue::default(),
            model: None,
            stretch: None,
            since: None,
            last_turn: None,
            failed_task: None,
        }
    }

    /// For a new host. An exclusion lasts as long as the agent's process, which only an adoption keeps.
    #[must_use]
    pub fn reopened(self, role: Role, now: Timestamp) -> Self {
        let same_process = role == Role::Adopted;
        let (excluded, background) = (self.excluded && same_process, self.background && same_process);
        Self { role, started: now, exit: None, excluded, background, ..self }
    }

    /// Where the agent has said that it works.
    pub fn folder(&self) -> Option<&Path> {
        self.workplace.as_deref().or_else(|| self.conversation.as_ref()?.cwd.as_deref())
    }

    pub fn park(&self) -> Option<&Park> {
        self.parking.park()
    }

    pub fn is_parked(&self) -> bool {
        // A resume is held only for as long as its park is pending.
        self.parking.is_pending() || self.hold.as_ref().is_some_and(|hold| hold.what != Held::Resume)
    }

    /// Whether it has work that goes on by itself, so that it is brought back if its process is lost.
    pub fn awaits_revival(&self) -> bool {
        let is_stuck = self.queue.is_halted() || self.park().is_some_and(|park| park.phase != Phase::Arrived);
        self.is_parked() || !self.queue.is_empty() && !is_stuck && !self.exit.is_some_and(|exit| exit.quit)
    }

    /// Whether its queue goes on with no help from the user.
    pub fn has_tasks_ahead(&self) -> bool {
        // A cancel leaves the task that is running to its end.
        let is_in_task = self.queue.running().is_some() && self.state == State::Working && self.exit.is_none();
        is_in_task
            || !self.queue.is_empty() && self.awaits_revival() && !self.excluded && self.state != State::NeedsHuman
    }

    /// Whether it can be started afresh, since it has only tasks and has not had a turn.
    pub fn needs_no_conversation(&self) -> bool {
        !self.queue.is_empty()
            && self.park().is_none()
            && self.conversation.as_ref().is_none_or(|it| it.transcript.is_none())
    }

    pub fn takes_prompts(&self, settings: &Settings) -> bool {
        self.allow_prompts || settings.allow_prompts
    }

    /// When the window that it is held for resets, or the limit that it has stopped on lifts.
    pub fn resets_at(&self) -> Option<Timestamp> {
        let held = self.hold.as_ref().filter(|hold| hold.cause.guard() != Guard::Order).and_then(|hold| hold.until);
        held.or_else(|| Some(self.park()?.stop.cause.reset?.at))
    }

    /// Whether its agent was at work when it was last seen.
    pub fn was_mid_turn(&self) -> bool {
        let at_work = matches!(self.state, State::Working | State::Blocked | State::Resuming);
        self.conversation.is_some() && self.exit.map_or(at_work, |exit| exit.mid_turn)
    }

    /// Records from before this are none of this session's business.
    pub fn history_ends(&self) -> Timestamp {
        // A marker is a little later than its record.
        let stop = self.park().map(|park| after(park.stop.at, SignedDuration::from_secs(-10)));
        let begins = self.queue.sent().unwrap_or(self.started);
        stop.map_or(begins, |stop| stop.min(begins))
    }
}
