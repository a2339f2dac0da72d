//! A plan's windows, as an agent reports them.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::words::Identifier;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WindowKind {
    FiveHour,
    SevenDay,
    /// A gateway's cap. Past it requests are refused, and no reset of the plan's helps.
    SpendLimit,
    #[serde(untagged)]
    Other(String),
}

impl WindowKind {
    pub fn lasting(minutes: u32) -> Self {
        match minutes {
            300 => Self::FiveHour,
            10_080 => Self::SevenDay,
            _ if minutes.is_multiple_of(1440) => Self::Other(format!("{}_day", minutes / 1440)),
            _ if minutes.is_multiple_of(60) => Self::Other(format!("{}_hour", minutes / 60)),
            _ => Self::Other(format!("{minutes}_minute")),
        }
    }
}

/// As it reads before the word "window".
impl fmt::Display for WindowKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FiveHour => formatter.pad("five-hour"),
            Self::SevenDay => formatter.pad("weekly"),
            Self::SpendLimit => formatter.pad("spending"),
            Self::Other(name) => formatter.pad(&Identifier::new(&name.replace('_', "-")).to_string()),
        }
    }
}

/// A share of the plan, with a reset time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub kind: WindowKind,
    pub used_percent: f64,
    pub resets_at: Option<Timestamp>,
}

impl Window {
    /// Whether further requests are refused, or billed, until the reset.
    pub fn is_full(&self) -> bool {
        self.used_percent >= 100.0 && self.kind != WindowKind::SpendLimit
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub windows: Vec<Window>,
    pub at: Timestamp,
    /// When the request went out whose answer brought it. Without one, the figures may be of any age.
    pub asked: Option<Timestamp>,
}

/// A new figure, in whole percent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WindowRise {
    pub kind: WindowKind,
    pub percent: u16,
    pub resets_at: Option<Timestamp>,
    /// The points that are put down to this session.
    pub rise: u16,
}
