//! The requests of an account that a reading may not have counted yet.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::name::Name;
use crate::time::within;

/// Nobody waits for the answer to a request that has been out for longer.
const ANSWERED: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Steps(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Step {
    session: Name,
    id: u32,
    began: Timestamp,
    ended: Option<Timestamp>,
}

impl Step {
    fn is_out(&self, session: &Name, id: u32) -> bool {
        self.ended.is_none() && (&self.session, self.id) == (session, id)
    }

    fn may_follow(&self, asked: Timestamp) -> bool {
        self.ended.is_none_or(|ended| ended > asked || self.began >= asked)
    }
}

impl Steps {
    pub fn begin(&mut self, session: Name, id: u32, now: Timestamp) {
        self.0.push(Step { session, id, began: now, ended: None });
    }

    pub fn end(&mut self, session: &Name, id: u32, now: Timestamp) {
        self.0.iter_mut().filter(|step| step.is_out(session, id)).for_each(|step| step.ended = Some(now));
    }

    /// For one that has used nothing.
    pub fn remove(&mut self, session: &Name, id: u32) {
        self.0.retain(|step| !step.is_out(session, id));
    }

    /// Nothing more will be heard of these, so they count as answered.
    pub fn abandon(&mut self, is_lost: impl Fn(&Name, u32) -> bool, now: Timestamp) {
        for step in self.0.iter_mut().filter(|step| step.ended.is_none() && is_lost(&step.session, step.id)) {
            step.ended = Some(now);
        }
    }

    pub fn forget_counted(&mut self, asked: Timestamp) {
        self.0.retain(|step| step.may_follow(asked));
    }

    pub fn forget_the_future(&mut self, now: Timestamp) {
        for step in &mut self.0 {
            (step.began, step.ended) = (step.began.min(now), step.ended.map(|ended| ended.min(now)));
        }
    }

    /// A reading is sure to count only the requests that were over when its own went out.
    pub fn uncounted(&self, asked: Timestamp) -> f64 {
        self.count(|step| step.may_follow(asked))
    }

    pub fn unanswered(&self) -> f64 {
        self.count(|step| step.ended.is_none())
    }

    pub fn reading_is_coming(&self, now: Timestamp) -> bool {
        self.0.iter().any(|step| step.ended.is_none() && within(step.began, ANSWERED, now))
    }

    pub fn senders(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter(|step| step.ended.is_none()).map(|step| &step.session)
    }

    fn count(&self, test: impl Fn(&Step) -> bool) -> f64 {
        self.0.iter().filter(|step| test(step)).count() as f64
    }
}
