//! Who goes first after a reset.

use std::str::FromStr;

use derive_more::Display;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
}

impl Priority {
    pub const ALL: [Self; 3] = [Self::High, Self::Normal, Self::Low];
}

impl FromStr for Priority {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_named = |priority: &Self| text.trim().eq_ignore_ascii_case(&priority.to_string());
        Self::ALL.into_iter().find(is_named).ok_or("a priority is high, normal or low")
    }
}

/// A session has work to do. It counts as stalled at `until`, unless it has said otherwise by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Demand {
    pub priority: Priority,
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Demand {
    pub fn goes_before(&self, priority: Priority, now: Timestamp) -> bool {
        self.priority > priority && (self.from..self.until).contains(&now)
    }
}
