//! Every session's night, put together.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use unpark_policy::{Name, WindowKind, WindowRise, counted};
use unpark_store::{Account, Record, Store};

use crate::changes;
use crate::past::Past;
use crate::session::SessionReport;
use crate::tasks::TaskLine;

const EVENING: i8 = 18;

#[derive(Debug, Serialize)]
pub struct Report {
    pub since: Timestamp,
    pub until: Timestamp,
    /// Those that need the user come first.
    pub sessions: Vec<SessionReport>,
    /// Each figure that was reported, and when.
    #[serde(skip)]
    pub(crate) windows: BTreeMap<(Account, WindowKind), Vec<(Timestamp, WindowRise)>>,
    #[serde(skip)]
    pub problems: Vec<String>,
}

/// When last night began, at whatever time of the day one asks.
pub fn last_evening(now: Timestamp, zone: &TimeZone) -> Timestamp {
    let yesterday = zone.to_datetime(now).date().yesterday();
    yesterday.and_then(|day| zone.to_timestamp(day.at(EVENING, 0, 0, 0))).unwrap_or(now)
}

impl Report {
    pub fn gather(store: &Store, records: &[Record], since: Timestamp, now: Timestamp) -> Self {
        let mut past = Past::read(store, since);
        records.iter().for_each(|record| past.add_present(record, since, now));
        let mut tasks = BTreeMap::<Name, Vec<TaskLine>>::new();
        for task in store.tasks(records, since) {
            match task {
                Ok(task) => {
                    past.sessions.entry(task.session.clone()).or_default();
                    tasks.entry(task.session.clone()).or_default().push(task.into());
                }
                Err(error) => past.problems.push(error.to_string()),
            }
        }
        let mut changes = changes::by_session(&past.sessions, since);
        let night = |(name, past): (Name, _)| {
            let record = records.iter().find(|record| *record.name() == name);
            let (tasks, changes) = (tasks.remove(&name).unwrap_or_default(), changes.remove(&name));
            SessionReport::new(name, past, record, tasks, changes)
        };
        let mut sessions: Vec<_> = past.sessions.into_iter().map(night).filter(|it| !it.is_empty()).collect();
        sessions.sort_by_key(|session| session.needs_you.first().map(|need| need.kind).ok_or(()));
        Self { since, until: now, sessions, windows: past.windows, problems: past.problems }
    }

    pub fn headline(&self) -> String {
        let sum = |count: fn(&SessionReport) -> usize| self.sessions.iter().map(count).sum::<usize>();
        let (done, failed, left) = (sum(|it| it.tasks_done), sum(|it| it.tasks_failed), sum(|it| it.tasks_left));
        let needs = match sum(|it| usize::from(!it.needs_you.is_empty())) {
            _ if self.sessions.is_empty() => return "No agent has worked under unpark in that time.".into(),
            0 => "Nothing needs you.".into(),
            1 => "1 session needs you.".into(),
            count => format!("{count} sessions need you."),
        };
        let more = [(failed, "failed"), (left, "left")].into_iter().filter(|&(count, _)| count > 0);
        let more: String = more.map(|(count, words)| format!(", {count} {words}")).collect();
        if done + failed + left == 0 { needs } else { format!("{needs} {} done{more}.", counted(done, "task")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_night_began_yesterday_evening_all_day_long() {
        let zone = unpark_watcher::zone::named("Europe/Paris").unwrap();
        for now in ["2027-03-28T00:10+01:00", "2027-03-28T08:00+02:00", "2027-03-28T23:00+02:00"] {
            assert_eq!(last_evening(now.parse().unwrap(), &zone), "2027-03-27T18:00+01:00".parse().unwrap());
        }
    }
}
