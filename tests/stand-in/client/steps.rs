//! One request of a turn, from asking the session to telling it the end.

use std::time::Duration;

use unpark_drill::Conditions;
use unpark_drill::stand_in::{LINK_PATIENCE, StepEnd};

use super::{Client, Timer};

const QUICKEST_REPLY: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Asked(u32),
    Sent(u32),
}

impl Client<'_> {
    pub(super) fn begin_step(&mut self) {
        self.steps += 1;
        self.step = Some(Step::Asked(self.steps));
        self.ask();
    }

    pub(super) fn ask(&mut self) {
        let Some(Step::Asked(id)) = self.step else { return };
        let Some(bridge) = self.bridge.as_mut().filter(|bridge| bridge.asks) else { return self.send_request() };
        bridge.link.ask(id, std::mem::take(&mut bridge.missed));
        self.wait(Timer::StopWaiting, LINK_PATIENCE);
    }

    /// In place of any earlier wait for this step.
    pub(super) fn wait(&mut self, timer: Timer, after: Duration) {
        self.end_wait();
        self.set(timer, after);
    }

    fn end_wait(&mut self) {
        self.unset(Timer::StopWaiting);
        self.unset(Timer::AskAgain);
    }

    pub(super) fn send_unanswered(&mut self) {
        self.bridge.iter_mut().for_each(|bridge| bridge.missed = true);
        self.send_request();
    }

    pub(super) fn send_request(&mut self) {
        let Some(Step::Asked(id)) = self.step else { return };
        self.step = Some(Step::Sent(id));
        self.end_wait();
        let has_called_tool = self.turn.as_ref().is_some_and(|turn| turn.called_tool);
        let delay = if has_called_tool { Duration::ZERO } else { Conditions::load(&self.setup.folder).delay };
        self.set(Timer::Reply, delay.max(QUICKEST_REPLY));
    }

    pub(super) fn end_step(&mut self, end: StepEnd) {
        self.end_wait();
        if let (Some(Step::Asked(id) | Step::Sent(id)), Some(bridge)) = (self.step.take(), &mut self.bridge) {
            bridge.link.stepped(id, end);
        }
    }

    /// The link is over. A request that is held goes out once the bridge has waited for it to come back.
    pub(super) fn stop_asking(&mut self, patience: Duration) {
        self.bridge.iter_mut().for_each(|bridge| bridge.asks = false);
        if matches!(self.step, Some(Step::Asked(_))) {
            self.wait(Timer::StopWaiting, patience);
        }
    }
}
