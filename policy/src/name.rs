//! A session's name.

use std::path::Path;
use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

const MAX_NAME: usize = 48;

/// Safe as a file name, as an argument, and on a terminal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(try_from = "String")]
pub struct Name(String);

fn fits_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '.')
}

impl Name {
    /// The folder's own name, then the same with -2, -3 and so on.
    pub fn candidates(folder: &Path) -> impl Iterator<Item = Self> + use<> {
        let base = folder.file_name().unwrap_or_default().to_string_lossy().replace(|c| !fits_in_name(c), "-");
        let base: String = base.trim_matches(['-', '.']).chars().take(MAX_NAME - 8).collect();
        let base = if base.is_empty() { "session".into() } else { base };
        (1..10_000).map(move |number| Self(if number == 1 { base.clone() } else { format!("{base}-{number}") }))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Those of `names` that `typed` may be short for. A whole name is short for none, nor is one that `was_a_name`:
    /// once `api` has ended, what was meant for it must not go to `api-2`.
    pub fn shortened_to<'a>(typed: &str, names: &'a [Self], was_a_name: impl FnOnce() -> bool) -> Vec<&'a Self> {
        let start = typed.to_lowercase();
        let fitting = Vec::from_iter(names.iter().filter(|name| name.0.to_lowercase().starts_with(&start)));
        let is_whole = fitting.iter().any(|name| name.0.eq_ignore_ascii_case(typed));
        if typed.is_empty() || fitting.is_empty() || is_whole || was_a_name() { Vec::new() } else { fitting }
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if (1..=MAX_NAME).contains(&text.chars().count())
            && text.chars().all(fits_in_name)
            && !text.starts_with(['-', '.'])
        {
            return Ok(Self(text.to_owned()));
        }
        Err(format!(
            "a name has up to {MAX_NAME} letters, digits, dots, dashes and underscores, and starts with no dot or dash"
        ))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_stands_for_the_names_that_have_it_unless_it_is_or_was_a_name() {
        let names = ["api", "api-2", "Docs"].map(|name| Name(name.into()));
        let meant = |typed, was_a_name| {
            Vec::from_iter(Name::shortened_to(typed, &names, || was_a_name).into_iter().map(Name::as_str))
        };
        assert_eq!(meant("d", false), ["Docs"]);
        assert_eq!(meant("AP", false), ["api", "api-2"]);
        for (typed, was_a_name) in [("API", false), ("doc", true), ("web", false), ("", false)] {
            assert_eq!(meant(typed, was_a_name), [""; 0], "{typed}");
        }
    }
}
