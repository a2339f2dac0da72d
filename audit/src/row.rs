//! One stop, and what came of it.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use unpark_policy::{Author, Event, Kind, Parking, Rules, after};

use crate::scan::{Found, Known};
use crate::timeline::{AfterStop, ready_at};

/// A stop that nothing has followed is still waiting for this long after work could have gone on.
const PATIENCE: SignedDuration = SignedDuration::from_hours(1);
/// Whoever comes back to a conversation after a week has not waited a week for it.
const MOST_SAVED: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Resumer {
    Unpark,
    /// The client's own auto-continue.
    Agent,
    Human,
}

impl Resumer {
    pub const ALL: [Self; 3] = [Self::Unpark, Self::Agent, Self::Human];

    pub fn words(self) -> &'static str {
        match self {
            Self::Unpark => "unpark",
            Self::Agent => "auto-continue",
            Self::Human => "you",
        }
    }

    fn of(author: Author) -> Option<Self> {
        match author {
            Author::Unpark | Author::Caller => Some(Self::Unpark),
            Author::Client => Some(Self::Agent),
            Author::User => Some(Self::Human),
            Author::Background => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Resumed,
    StoppedAgain,
    Waiting,
    Abandoned,
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Resumed => "resumed",
            Self::StoppedAgain => "stopped again",
            Self::Waiting => "waiting",
            Self::Abandoned => "abandoned",
        }
    }
}

/// One stop.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub agent: &'static str,
    pub session_id: Option<String>,
    /// What `status` calls its session, if it ran under unpark.
    pub name: Option<String>,
    pub cwd: Option<String>,
    #[serde(serialize_with = "crate::files::lossy_path")]
    pub transcript: PathBuf,
    pub subagent: bool,
    pub at: Timestamp,
    pub message: String,
    pub kind: Kind,
    pub reason: String,
    pub resets_at: Option<Timestamp>,
    pub resumed_at: Option<Timestamp>,
    pub resumed_by: Option<Resumer>,
    pub outcome: Outcome,
    /// From when work could have gone on until it did.
    pub lost_seconds: Option<i64>,
    /// How much sooner unpark would have resumed, with the settings in force.
    pub would_have_saved_seconds: Option<i64>,
    #[serde(skip)]
    pub(crate) id: Option<String>,
    #[serde(skip)]
    pub(crate) is_preferred: bool,
}

impl Row {
    pub(crate) fn new(
        (agent, source): Known,
        transcript: PathBuf,
        found: Found,
        after_stop: AfterStop,
        rules: &Rules,
        now: Timestamp,
    ) -> Self {
        let Found { stop, message, subject, .. } = found;
        let ready = ready_at(&stop);
        let outcome = match after_stop {
            AfterStop { stopped_again: true, .. } => Outcome::StoppedAgain,
            AfterStop { resumed_at: Some(_), .. } => Outcome::Resumed,
            _ if now < after(ready.unwrap_or(stop.at), PATIENCE) => Outcome::Waiting,
            _ => Outcome::Abandoned,
        };
        let resumed_by = after_stop.by.and_then(Resumer::of);
        let resumed_after = |from: Timestamp| Some(after_stop.resumed_at?.duration_since(from).as_secs().max(0));

        let mut parking = Parking::default();
        parking.handle(Event::Stopped(stop.clone()), rules, stop.at);
        let is_comparable = ready.is_some() && matches!(resumed_by, Some(Resumer::Agent | Resumer::Human));
        let due = parking.resumes_at(rules, stop.at).filter(|_| is_comparable);
        Self {
            agent,
            session_id: subject.session_id,
            name: None,
            cwd: subject.cwd,
            transcript,
            subagent: stop.subagent,
            at: stop.at,
            message,
            kind: stop.cause.kind,
            reason: stop.cause.label.to_string(),
            resets_at: stop.cause.reset.map(|reset| reset.at),
            resumed_at: after_stop.resumed_at,
            resumed_by,
            outcome,
            lost_seconds: ready.and_then(resumed_after),
            would_have_saved_seconds: due.and_then(resumed_after).map(|saved| saved.min(MOST_SAVED.as_secs())),
            is_preferred: source.is_preferred,
            id: stop.id,
        }
    }

    /// What the stops of one session have in common.
    pub(crate) fn session(&self) -> (&'static str, Result<&str, &PathBuf>) {
        (self.agent, self.session_id.as_deref().ok_or(&self.transcript))
    }

    /// The last part of the working folder.
    pub fn project(&self) -> &str {
        self.cwd.as_deref().and_then(last_part).unwrap_or("-")
    }

    /// The session's name, or enough of its id to tell it by: the end, since some ids start with the time.
    pub fn session_label(&self) -> &str {
        let id = self.session_id.as_deref().unwrap_or("-");
        self.name.as_deref().unwrap_or(&id[id.ceil_char_boundary(id.len().saturating_sub(6))..])
    }

    pub fn cause(&self) -> String {
        if self.subagent { format!("{} (subagent)", self.reason) } else { self.reason.clone() }
    }
}

pub(crate) fn last_part(folder: &str) -> Option<&str> {
    folder.rsplit(['/', '\\']).find(|part| !part.is_empty())
}
