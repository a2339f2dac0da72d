//! An agent's latest answer, and whether the prompt that was last sent for a caller has begun a turn.

use jiff::{SignedDuration, Timestamp};

use super::call::{Answer, Basis, MAX_RETURNED};
use crate::event::{Author, Event};
use crate::seen::Seen;
use crate::state::State;
use crate::time::after;

#[derive(Debug, Default)]
pub(crate) struct LastTurn {
    /// When a prompt went in that the transcript does not show yet.
    pub unconfirmed: Option<Timestamp>,
    /// It never did.
    pub lost: bool,
    text: String,
    lost_start: bool,
}

impl LastTurn {
    pub fn prompting(now: Timestamp) -> Self {
        Self { unconfirmed: Some(now), ..Self::default() }
    }

    pub fn observe(&mut self, seen: &Seen) {
        match seen {
            &Seen::Event(Event::Prompted { at, by }) => {
                let is_ours = |sent| {
                    (by.gives_work() || by == Author::Unpark) && at >= after(sent, -SignedDuration::from_secs(1))
                };
                *self = Self { unconfirmed: self.unconfirmed.filter(|&sent| !is_ours(sent)), ..Self::default() };
            }
            Seen::Event(Event::NewConversation) => self.lost = false,
            Seen::ToolReturned => (self.text, self.lost_start) = (String::new(), false),
            Seen::Text(text) if !text.is_empty() => {
                self.text += if self.text.is_empty() { "" } else { "\n" };
                self.text += text;
                let excess = self.text.ceil_char_boundary(self.text.len().saturating_sub(MAX_RETURNED));
                self.lost_start |= self.text.drain(..excess).next().is_some();
            }
            _ => {}
        }
    }

    pub fn answer(&self, state: State) -> Answer {
        Answer { basis: Some(Basis::Transcript), ..Answer::new(state) }.with_text(&self.text, self.lost_start)
    }
}
