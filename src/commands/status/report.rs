//! All that `status` has to say. Serialised, it is the output of `--json`.

use jiff::Timestamp;
use serde::Serialize;
use unpark_actuator::settings::{self, Loaded};
use unpark_actuator::status;
use unpark_policy::Name;
use unpark_protocol::SessionStatus;
use unpark_store::{Record, RecordError, Store};
use unpark_watcher::when;

#[derive(PartialEq, Serialize)]
pub struct Report {
    pub sessions: Vec<SessionStatus>,
    pub enabled: bool,
    pub paused: bool,
    /// `None` also for a pause with no end.
    pub paused_until: Option<Timestamp>,
    /// What is wrong with the settings, or with a record.
    pub problems: Vec<String>,
}

impl Report {
    pub fn gather(store: &Store, only: Option<&Name>) -> Self {
        let (records, damaged) = store.records();
        let mut report = Self::new(store, &records, &damaged, &settings::load(store));
        report.sessions.retain(|session| only.is_none_or(|name| session.name == *name));
        report
    }

    pub fn new(store: &Store, records: &[Record], damaged: &[RecordError], loaded: &Loaded) -> Self {
        let pause = store.paused_until();
        let problems =
            damaged.iter().map(ToString::to_string).chain(loaded.problem.iter().map(ToString::to_string)).collect();
        Self {
            sessions: status::of(store, records),
            enabled: loaded.settings.enabled,
            paused: pause.is_some(),
            paused_until: pause.filter(|&until| until != Timestamp::MAX),
            problems,
        }
    }

    /// What holds for every session.
    pub fn notes(&self, now: Timestamp) -> Vec<String> {
        let pause =
            (self.paused && self.paused_until.is_none_or(|until| until > now)).then(|| match self.paused_until {
                Some(until) => {
                    format!("Resumes are paused until {}; `unpark pause --off` ends that.", when::clock(until, now))
                }
                None => "Resumes are paused until `unpark pause --off`.".into(),
            });
        let off = (!self.enabled).then(|| "Nothing is resumed, because the settings say `enabled = false`.".into());
        pause.into_iter().chain(off).chain(self.problems.iter().cloned()).collect()
    }
}
