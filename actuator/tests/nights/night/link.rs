//! The lines that pass between the session and the bridge.

use unpark_policy::{Input, Order, Report, Seen};

use super::{Happening, Night};
use crate::bridge::{Dropped, Line};
use crate::world::SECOND;

impl Night {
    pub(super) fn open_ways_in(&mut self) {
        self.unread.push(Seen::Inbox(self.has_inbox.then(|| "inbox".into())));
        let wait = self.rng.i64(100..3 * SECOND);
        self.plan(wait, Happening::BridgeLinks);
    }

    pub(super) fn send(&mut self, line: Line) {
        self.bridge.in_flight.push_back(line);
        let lag = self.rng.i64(1..20);
        self.plan(lag, Happening::Link);
    }

    pub(super) fn pass_line_on(&mut self) {
        let reports = self.bridge.reports();
        match self.bridge.in_flight.pop_front() {
            Some(Line::Report(report)) => self.host.feed(Input::Reported(report), self.client.clock.wall()),
            Some(Line::Order(Order::Ping)) => self.send(Line::Report(Report::Pong)),
            Some(Line::Order(Order::Show(line))) => self.bridge.shows_park = line.is_some(),
            Some(Line::Order(Order::Submit { id, .. })) if reports && std::mem::take(&mut self.bridge.refuses) => {
                self.referee.client_refuses();
                self.send(Line::Report(Report::Refused { id }));
            }
            Some(Line::Order(Order::Submit { text, .. })) => self.client.submit(text.as_str()),
            Some(Line::Order(Order::Silence)) => self.client.why_not_continue = Some(Dropped::Silenced),
            Some(Line::Order(order)) => panic!("{order:?} is not for a bridge that asks for no step"),
            None => {}
        }
    }
}
