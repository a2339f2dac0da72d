//! All that `status` has to say. Serialised, it is the output of `--json`.

use jiff::Timestamp;
use serde::Serialize;
use unpark_actuator::{settings, status};
use unpark_protocol::SessionStatus;
use unpark_store::Store;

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
    pub fn gather(store: &Store) -> Self {
        let (records, damaged) = store.records();
        let (loaded, pause) = (settings::load(store), store.paused_until());
        let problems = damaged.iter().map(ToString::to_string).chain(loaded.problem.map(|it| it.to_string())).collect();
        Self {
            sessions: status::of(store, &records),
            enabled: loaded.settings.enabled,
            paused: pause.is_some(),
            paused_until: pause.filter(|&until| until != Timestamp::MAX),
            problems,
        }
    }
}
