//! The tasks that the user queues, and their checks.

use unpark_policy::{CheckEnd, CheckResult, Input, Request};

use super::{Happening, Night};
use crate::host::Sabotage;
use crate::world::{Millis, SECOND};

impl Night {
    /// Some have no check, some pass theirs after a few rounds, and some never do.
    pub(super) fn plan_tasks(&mut self, count: u8, within: Millis) {
        for _ in 0..count {
            let (wait, passes_from) =
                (self.rng.i64(0..within), self.rng.choice([None, None, Some(1), Some(2), Some(99)]));
            self.plan(wait, Happening::Queue(passes_from.flatten()));
        }
    }

    pub(super) fn queue(&mut self, passes_from: Option<u32>) {
        let task = self.referee.tasks.offer(passes_from);
        self.host.ask(Request::Queue(task), self.client.clock.wall());
    }

    pub(super) fn start_check(&mut self, run: u32) {
        let wait = self.rng.i64(10..20 * SECOND);
        self.plan(wait, Happening::CheckEnds(run));
    }

    pub(super) fn end_check(&mut self, run: u32) {
        let passes = self.referee.tasks.check() || self.host.sabotage == Some(Sabotage::PassesChecks);
        let result = CheckResult::new(CheckEnd::Exited((!passes).into()), b"output", Some((0, 0)));
        self.host.feed(Input::Checked { run, result }, self.client.clock.wall());
    }
}
