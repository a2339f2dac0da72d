//! Declines a request that nobody answers, through the client's own hook. Nothing here can approve one.

use jiff::{SignedDuration, Timestamp};

use super::{Asked, Session};
use crate::effect::{Effect, Timer};
use crate::history::HistoryEvent;
use crate::notice::Notice;
use crate::quota::hold::Held;
use crate::reason::Reason;
use crate::request::{CallerId, Done, Question, Response};
use crate::saved::Role;
use crate::seen::Activity;
use crate::time::{Period, after};

/// How often one request is declined, and how many in all, until the user has prompted or the task has ended.
const MAX_SAME: usize = 2;
const MAX_DECLINES: usize = 20;
/// A request is on the screen within this long of its hook, unless the client waits for its hooks first.
const SHOWS: SignedDuration = SignedDuration::from_secs(3);

const DECLINED: &str = "The user is away and has not answered, so unpark has declined this for them. Do not ask for it \
    again, and do not look for a way round it. Go on with what you can do without it, and end by saying what is left \
    for the user.";

impl Session {
    pub(super) fn take_question(&mut self, hook: CallerId, question: Question, now: Timestamp) {
        self.questions.open.push(Asked { hook, question, since: now, was_shown: false });
    }

    /// The client leaves the hook running when the user answers.
    pub(super) fn tool_has_returned(&mut self) {
        if self.questions.open.first().is_some_and(|asked| asked.was_shown && asked.since < self.view.typed) {
            self.out.done(self.questions.open.remove(0).hook, Done::HookNotNeeded);
        }
    }

    pub(super) fn decline_unanswered(&mut self, now: Timestamp) {
        let (is_asking, is_attended) = (self.view.activity == Activity::Asking, self.is_attended(Held::Step, now));
        self.questions.repeated.take_if(|_| !is_asking);
        let applies = self.is_watching() && self.saved.role != Role::Headless && self.process.is_some();
        let patience = self.rules.settings.decline_after.filter(|_| applies);
        for mut asked in std::mem::take(&mut self.questions.open) {
            asked.was_shown |= is_asking;
            let is_hidden = !asked.was_shown && !self.out.wait_for(Timer::Question, asked.since, SHOWS, now);
            // The user has answered it, or is there and would not see it for as long as the hook waits.
            let is_over = asked.was_shown && !is_asking || is_hidden && is_attended;
            let Some(patience) = patience.filter(|_| !is_over) else {
                self.out.done(asked.hook, Done::HookNotNeeded);
                continue;
            };
            if self.out.wait_for(Timer::Question, asked.since, patience.0, now) || is_attended {
                self.out.set(Timer::Question, self.attended_until().filter(|&at| is_attended && at > now));
                self.questions.open.push(asked);
            } else {
                self.decline(asked, patience);
            }
        }
    }

    pub(super) fn attended_until(&self) -> Option<Timestamp> {
        let signs = [self.view.typed, self.quota.user_arrived, self.quota.user_prompted];
        signs.into_iter().max().map(|last| after(last, self.rules.settings.away_after.0))
    }

    fn decline(&mut self, Asked { hook, question, .. }: Asked, waited: Period) {
        let (declined, tool) = (&mut self.questions.declined, question.tool());
        let same = declined.iter().filter(|&&other| other == question.digest).count();
        if same >= MAX_SAME || declined.len() >= MAX_DECLINES {
            let reason = Reason::KeepsAsking(tool, self.name());
            self.asking_since = None;
            self.notices.push(Notice::NeedsHuman(self.questions.repeated.insert(reason).clone()));
            return self.out.done(hook, Done::HookNotNeeded);
        }
        declined.push(question.digest);
        self.out.respond(hook, Response::Decline(DECLINED));
        self.out
            .push(Effect::History(HistoryEvent::Declined { tool: tool.to_string(), task: self.saved.queue.running() }));
        self.notices.push(Notice::Declined(tool, waited));
    }
}
