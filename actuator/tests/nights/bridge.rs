//! A model of the bridge and its link, which lags, sticks, dies with whatever it was carrying, and comes back.

use std::collections::VecDeque;

use fastrand::Rng;
use unpark_policy::{Abilities, Activity, Order, Report};

use crate::client::Client;

/// Something on its way, in one direction or the other.
#[derive(Clone, Debug)]
pub enum Line {
    Report(Report),
    Order(Order),
}

/// Why the module, which outlives its link, drops a continuation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    Resumed,
    Silenced,
}

#[derive(Debug, Default)]
pub struct Bridge {
    /// `None` for a client with no mods.
    pub abilities: Option<Abilities>,
    pub linked: bool,
    pub stuck: bool,
    /// The client will refuse the next text.
    pub refuses: bool,
    pub shows_park: bool,
    pub in_flight: VecDeque<Line>,
    said: Option<(Activity, bool)>,
    input: String,
}

impl Bridge {
    pub fn any(rng: &mut Rng) -> Self {
        let abilities =
            |report| Some(Abilities { submit: true, silence: true, show: true, report, hold: false, turns: false });
        Self {
            abilities: rng.choice([None, None, abilities(false), abilities(true), abilities(true)]).flatten(),
            ..Self::default()
        }
    }

    pub fn reports(&self) -> bool {
        self.linked && self.abilities.is_some_and(|it| it.report)
    }

    pub fn dies(&mut self) {
        *self = Self { abilities: self.abilities, ..Self::default() };
    }

    /// What has changed in the client since it last spoke. It knows of no shell in the background.
    pub fn news(&mut self, client: &Client) -> Vec<Report> {
        let state = Some(client.status()).filter(|&it| it != Activity::Background).unwrap_or(Activity::Idle);
        // A `!` is a mode, and no part of the text.
        let present = !matches!(&*client.input, "" | "!");
        let before = self.said.replace((state, present));
        let state = before.is_some_and(|(said, _)| said != state).then_some(Report::State { state });
        let is_edited = std::mem::replace(&mut self.input, client.input.clone()) != client.input && before.is_some();
        state
            .into_iter()
            .chain(is_edited.then_some(Report::Typing))
            .chain(before.is_none_or(|(_, said)| said != present).then_some(Report::Draft { present }))
            .collect()
    }
}
