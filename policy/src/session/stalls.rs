//! Tells of a turn that shows no sign of life, and leaves it alone.

use jiff::Timestamp;

use super::Session;
use crate::effect::Timer;
use crate::input::Method;
use crate::notice::Notice;
use crate::quota::hold::Held;
use crate::reason::Reason;
use crate::view::Turn;

impl Session {
    pub(super) fn last_sign_of_life(&self) -> Timestamp {
        self.view.changed.max(self.quota.stepped).max(self.can_stall_since.unwrap_or_default())
    }

    /// `Some` while the turn is one that can stall.
    fn stall_reason(&self) -> Option<Reason> {
        let is_waiting = self.view.activity.is_dialog() || self.saved.hold.is_some() || self.client_retries().is_some();
        let agent = self.agent().filter(|_| self.is_watching() && self.view.in_turn() && !is_waiting)?;
        let silence = self.rules.settings.stalled_after;
        match (self.view.tools_running, agent.method) {
            _ if self.view.turn == Turn::Answered => None,
            (0, _) => Some(Reason::Stalled(silence)),
            // A tool that waits for the model is a subagent, whose steps are its signs of life.
            _ if !self.quota.sent.is_empty() => Some(Reason::Stalled(silence)),
            // Such an agent does not say when it is asking.
            (_, Method::Command { .. }) => Some(Reason::Stalled(silence).and(Reason::MayBeAsking)),
            _ => None,
        }
    }

    pub(super) fn report_stall(&mut self, now: Timestamp) {
        let reason = self.stall_reason();
        self.can_stall_since = reason.as_ref().map(|_| self.can_stall_since.unwrap_or(now));
        let since = self.last_sign_of_life();
        self.stall.take_if(|(_, told_since)| reason.is_none() || *told_since != since);
        let Some(reason) = reason.filter(|_| self.stall.is_none()) else { return };
        if self.out.wait_for(Timer::Stall, since, self.rules.settings.stalled_after.0, now) {
            return;
        }
        if self.is_attended(Held::Step, now) {
            return self.out.set(Timer::Stall, self.attended_until().filter(|&at| at > now));
        }
        self.notices.push(Notice::Stalled(self.stall.insert((reason, since)).0.clone()));
    }
}
