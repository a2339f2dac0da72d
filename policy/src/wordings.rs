//! The user's own patterns for error messages.

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::event::Kind;

/// A regular expression that ignores letter case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let built = RegexBuilder::new(&text).case_insensitive(true).build();
        built.map(Self).map_err(|error| format!("{text:?} is not a regular expression: {error}"))
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// Patterns by kind. They are tried on error records only, before anything built in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wordings {
    pub usage_limit: Vec<Pattern>,
    pub transient: Vec<Pattern>,
    pub needs_human: Vec<Pattern>,
    /// No built-in wording applies. A record's own fields still do.
    pub replace: bool,
}

impl Wordings {
    /// The kind that the user gave to this message. `needs_human` wins a tie, since it sends nothing.
    pub fn kind_of(&self, message: &str) -> Option<Kind> {
        [
            (Kind::NeedsHuman, &self.needs_human),
            (Kind::UsageLimit, &self.usage_limit),
            (Kind::Transient, &self.transient),
        ]
        .into_iter()
        .find(|(_, patterns)| patterns.iter().any(|pattern| pattern.0.is_match(message)))
        .map(|(kind, _)| kind)
    }
}
