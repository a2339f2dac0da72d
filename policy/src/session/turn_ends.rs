//! Notes each turn that ends in an answer or an interruption. One that ends in a stop is a park's to tell of.

use jiff::Timestamp;

use super::Session;
use crate::event::Event;
use crate::journal::Note;
use crate::saved::TurnEnd;
use crate::time::Period;
use crate::view::Turn;

impl Session {
    /// Before the view has taken in `event`, since several turns may be read at once.
    pub(super) fn note_turn_before(&mut self, event: &Event, now: Timestamp) {
        match *event {
            Event::Prompted { at, .. } => {
                self.note_answer(now);
                self.turn_began = Some(at);
                self.saved.last_turn.iter_mut().for_each(|last| last.superseded |= at > last.at);
            }
            Event::Interrupted { at } if self.turn_began.is_some() && !self.view.has_answered => {
                self.note_end(at, true, now);
            }
            Event::NewConversation => (self.turn_began, self.saved.last_turn) = (None, None),
            _ => {}
        }
    }

    pub(super) fn note_closed_turn(&mut self, now: Timestamp) {
        if self.view.turn == Turn::Closed {
            self.note_answer(now);
        }
    }

    pub(super) fn note_answer(&mut self, now: Timestamp) {
        if self.view.has_answered {
            self.note_end(self.view.went_on, false, now);
        }
    }

    fn note_end(&mut self, at: Timestamp, interrupted: bool, now: Timestamp) {
        // A transcript is read again after a restart. An end in the future means that the clock was set back.
        if self.saved.last_turn.is_some_and(|last| last.at == at || (at..=now).contains(&last.at)) {
            return;
        }
        self.saved.last_turn = Some(TurnEnd { at, interrupted, superseded: false });
        let took = self.turn_began.take().map(|began| Period::secs(at.duration_since(began).as_secs().max(0)));
        if at >= self.saved.started || self.saved.started > now {
            self.out.log(Note::TurnEnded { interrupted, took });
        }
    }
}
