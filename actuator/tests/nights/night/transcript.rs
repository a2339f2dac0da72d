//! How records and markers reach the session: late, twice or never.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Author, Event, Seen, Stop};

use super::{Happening, MAX_RECORD_LAG, Night};
use crate::host::Sabotage;
use crate::world::SECOND;

impl Night {
    /// What a follower that starts now reads of the transcript.
    pub(super) fn history(&self) -> Vec<Seen> {
        let (since, now) = (self.host.session().saved().history_ends(), self.client.clock.wall());
        let since = if since > now { now - SignedDuration::from_secs(5) } else { since };
        let is_read = |at: Timestamp| at >= since && self.host.sabotage != Some(Sabotage::SkipsHistory);
        // It goes back from the end, and stops at the first record that is too old.
        let earlier = if self.host.session().saved().queue.awaits_prompt() { &self.earlier_turns[..] } else { &[] };
        let records = [earlier, &self.last_turn].concat();
        let first = records.iter().rposition(|(at, _)| !is_read(*at)).map_or(0, |old| old + 1);
        records[first..].iter().map(|(_, seen)| seen.clone()).collect()
    }

    /// Either report may be lost, but not both. The record is kept where a marker, with no id and a rounded reset,
    /// cannot stand in for it: among turns in quick succession, and beside the record of the client's own wait.
    pub(super) fn report_stop(&mut self, record: Stop, marker: Stop) {
        let now = self.client.clock.awake;
        let alone = self.stopped.replace(now).is_none_or(|at| now - at > 15 * SECOND) && !self.client.has_queue();
        let marked = self.hooks_on && self.rng.u8(..8) > 0;
        if self.hooks_on {
            self.plan(5, Happening::Wake);
        }
        if marked {
            let lag = self.rng.i64(5..60);
            self.plan(lag, Happening::Seen(Seen::Event(Event::Stopped(marker))));
        }
        // A real marker names its conversation, and waits until that one is followed. This one does not.
        let may_be_lost = marked && alone && self.loses_records && !self.is_switching_conversation();
        if may_be_lost && self.client.waits_until.is_none() && self.rng.u8(..6) == 0 {
            self.lose_last_turn();
        } else {
            self.append(Seen::Event(Event::Stopped(record)));
        }
    }

    fn is_switching_conversation(&self) -> bool {
        self.agenda.values().any(|next| matches!(next, Happening::Seen(Seen::Event(Event::NewConversation))))
    }

    pub(super) fn lose_last_turn(&mut self) {
        self.earlier_turns.clear();
        (self.last_turn, self.incomplete, self.host.dies_after) = (Vec::new(), true, None);
    }

    pub(super) fn append(&mut self, seen: Seen) {
        if let Seen::Text(_)
        | Seen::Event(
            Event::Stopped(_) | Event::Prompted { by: Author::User | Author::Caller | Author::Client, .. },
        ) = seen
        {
            self.earlier_turns.append(&mut self.last_turn);
            self.incomplete &= self.is_switching_conversation();
        }
        self.last_turn.push((self.client.clock.wall(), seen.clone()));
        self.write_record(seen);
    }

    pub(super) fn write_record(&mut self, seen: Seen) {
        let now = self.client.clock.awake;
        let longest = if self.rng.u8(..30) == 0 { MAX_RECORD_LAG } else { 250 };
        self.record_due = self.record_due.max(now + self.rng.i64(20..longest));
        self.plan(self.record_due - now, Happening::Seen(seen));
    }
}
