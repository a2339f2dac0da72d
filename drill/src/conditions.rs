//! How the API is doing. The stand-in agents and the loopback API read this from a file before each answer.

use std::{fs, path::Path, time::Duration};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const FILE: &str = "conditions.json";

/// A way for a request to fail. The drill meets only the first, and the tests' stand-in all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// A usage limit that names its reset.
    Limit { resets_at: Timestamp },
    /// A 429 that is no usage limit.
    Throttled,
    /// A 429 in the server's own words, with no other detail.
    Worded(String),
    /// A 529.
    Overloaded,
    /// The connection drops in mid-answer.
    Cut,
    /// The balance is empty.
    Billing,
    /// Nothing answers.
    Offline,
}

/// The default is an API that answers at once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions {
    pub fault: Option<Fault>,
    /// When the fault lifts by itself.
    pub until: Option<Timestamp>,
    /// How long every answer takes.
    pub delay: Duration,
    /// The stand-in's model calls a tool before it answers, and the tool runs this long.
    pub tool: Option<Duration>,
    /// Until this reset, the loopback API's answers to Claude Code say that the five-hour window is 99% used.
    pub nearly_full_until: Option<Timestamp>,
}

impl Conditions {
    /// A usage limit that lifts when it says it will.
    pub fn limit(resets_at: Timestamp) -> Self {
        Self { until: Some(resets_at), ..Self::failing(Fault::Limit { resets_at }) }
    }

    /// A fault that stays until other conditions replace it.
    pub fn failing(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    pub fn fault_now(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|_| self.until.is_none_or(|until| Timestamp::now() < until))
    }

    /// When the usage limit lifts, if one is in force.
    pub(crate) fn reset(&self) -> Option<Timestamp> {
        if let Fault::Limit { resets_at } = self.fault_now()? { Some(*resets_at) } else { None }
    }

    pub fn load(folder: &Path) -> Self {
        fs::read(folder.join(FILE)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        let file = tempfile::NamedTempFile::new_in(folder)?;
        serde_json::to_writer(&file, self)?;
        file.persist(folder.join(FILE))?;
        Ok(())
    }
}
