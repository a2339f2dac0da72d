//! What the installers share.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::Problem;

/// The folders in which the user's shells and service manager look for their files.
#[derive(Clone, Debug)]
pub struct Homes {
    pub home: PathBuf,
    /// `$XDG_CONFIG_HOME`
    pub config: PathBuf,
    /// `$ZDOTDIR`
    pub zsh: PathBuf,
}

impl Homes {
    pub fn from_env() -> Option<Self> {
        let home = env::home_dir()?;
        Some(Self {
            config: named_dir("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")),
            zsh: named_dir("ZDOTDIR").unwrap_or_else(|| home.clone()),
            home,
        })
    }
}

/// How what is installed compares with what would be installed now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Absent,
    /// It names another path, comes from another version, or was edited.
    Outdated,
    Current,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installed {
    Added,
    /// What was there was outdated.
    Updated,
    Unchanged,
}

impl Installed {
    pub fn of(changed: bool, was_there: bool) -> Self {
        match (changed, was_there) {
            (false, _) => Self::Unchanged,
            (true, false) => Self::Added,
            (true, true) => Self::Updated,
        }
    }
}

impl From<Presence> for Installed {
    fn from(before: Presence) -> Self {
        match before {
            Presence::Absent => Self::Added,
            Presence::Outdated => Self::Updated,
            Presence::Current => Self::Unchanged,
        }
    }
}

pub(crate) fn named_dir(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A path that can be written on one line of a text file.
pub(crate) fn program_text(path: &Path) -> Result<&str, Problem> {
    let text = path.to_str().filter(|text| path.is_absolute() && !text.contains(char::is_control));
    text.ok_or_else(|| Problem::Program(path.to_owned()))
}

pub(crate) fn sh_quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
