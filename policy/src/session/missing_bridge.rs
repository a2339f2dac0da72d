//! An agent that needs its bridge is not watched without one, and the user has to know that before they leave.

use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::effect::Timer;
use crate::notice::Notice;
use crate::reason::Reason;
use crate::saved::Role;
use crate::seen::Activity;

/// A client takes up to five seconds to start, and a bridge that has lost its link as long to come back.
const LINKS: SignedDuration = SignedDuration::from_secs(10);
/// After a reboot all of them start at once, with nobody waiting to hear.
const LINKS_DETACHED: SignedDuration = SignedDuration::from_secs(30);

impl Session {
    pub(super) fn needs_bridge(&self) -> bool {
        self.agent().is_some_and(|agent| agent.needs_bridge)
    }

    pub(super) fn unwatched(&self) -> Option<&Reason> {
        self.process.as_ref()?.unwatched.as_ref()
    }

    pub(super) fn await_bridge(&mut self, now: Timestamp) {
        let (is_needed, bridge) = (self.needs_bridge() && self.is_watching(), &self.delivering.by_bridge);
        let Some(process) = self.process.as_mut().filter(|it| is_needed && it.closing.is_none()) else { return };
        // A bridge that is about to be cut has shaken hands too.
        if bridge.abilities.is_some() && self.view.activity != Activity::Unreported {
            let was_told = process.unwatched.take().is_some() && !process.bridge_was_cut;
            return self.notices.extend(was_told.then_some(Notice::Warning(Reason::BridgeIsBack)));
        }
        let has_linked = bridge.abilities.is_none() && bridge.since >= process.since;
        if process.unwatched.is_some() || process.unstarted || process.between_runs.is_some() {
            return;
        }
        let defect = process.agent.as_ref().and_then(|agent| agent.defect.clone());
        let patience = if self.saved.attached || self.saved.role == Role::Headless { LINKS } else { LINKS_DETACHED };
        if defect.is_none() && self.out.wait_for(Timer::Bridge, process.since.max(bridge.since), patience, now) {
            return;
        }
        let missing = if has_linked { Reason::BridgeGone } else { Reason::BridgeNotLoaded };
        let why = process.unwatched.insert(defect.unwrap_or(Reason::Unwatched(missing.into())));
        self.notices.push(Notice::Warning(why.clone()));
    }

    /// A headless run may fail before its bridge is overdue.
    pub(super) fn tell_of_unwatched_run(&mut self, code: Option<u8>) {
        let is_unheard = self.needs_bridge() && self.saved.conversation.is_none() && self.unwatched().is_none();
        if is_unheard && self.saved.role == Role::Headless && code != Some(0) && self.delivering.by_bridge.is_unused() {
            self.notices
                .push(Notice::Warning("it ended before its bridge had linked, so unpark cannot tell why".into()));
        }
    }
}
