//! The shells that are known.

use std::path::{Path, PathBuf};

use derive_more::Display;

use crate::common::Homes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[display(rename_all = "lowercase")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub const ALL: [Self; 3] = [Self::Bash, Self::Zsh, Self::Fish];

    /// Reads a name or a path, as in `$SHELL`.
    pub fn recognise(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?.to_lowercase();
        // Some systems add the version: `zsh-5.9`, `bash5`.
        let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || ".-".contains(letter));
        Self::ALL.into_iter().find(|shell| shell.to_string() == name)
    }

    /// The file that every interactive shell of this kind reads.
    pub fn startup_file(self, homes: &Homes) -> PathBuf {
        match self {
            Self::Bash => homes.home.join(".bashrc"),
            Self::Zsh => homes.zsh.join(".zshrc"),
            Self::Fish => homes.config.join("fish/config.fish"),
        }
    }
}
