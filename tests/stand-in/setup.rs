//! What a stand-in is started with.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use unpark_drill::meter::Meter;

use crate::arguments::Arguments;
use crate::log::{Deed, Log};
use crate::remote::{Mods, Profile, Release};

/// What stays the same for the life of the process.
pub struct Setup {
    pub arguments: Arguments,
    pub profile: Profile,
    pub folder: PathBuf,
    pub config: PathBuf,
    pub cwd: PathBuf,
}

impl Setup {
    pub fn new(args: &[String]) -> Result<Self> {
        let folder = unpark_drill::stand_in::folder()?;
        let config = match env::var_os("CLAUDE_CONFIG_DIR") {
            Some(config) => config.into(),
            None => env::home_dir().context("HOME is not set")?.join(".claude"),
        };
        let (arguments, profile) = (Arguments::parse(args)?, Profile::load(&folder));
        arguments.worktree.as_deref().map(enter_worktree).transpose()?;
        Ok(Self { arguments, profile, folder, config, cwd: env::current_dir()? })
    }

    pub fn is_current(&self) -> bool {
        self.profile.release == Release::Current
    }

    pub fn inbox(&self) -> Option<PathBuf> {
        self.profile.inbox.then(|| self.folder.join(format!("inbox-{}", std::process::id())))
    }

    /// Where it looks for the bridge.
    pub fn mod_folders(&self) -> Vec<PathBuf> {
        if self.profile.mods == Mods::Off || self.settings()["disableAllHooks"] == true {
            return Vec::new();
        }
        self.arguments.plugins.iter().cloned().chain([self.config.join("skills/unpark")]).collect()
    }

    pub fn meter(&self) -> Meter {
        Meter::of(&self.config)
    }

    pub fn entrypoint(&self) -> &'static str {
        if self.arguments.print { "sdk-cli" } else { "cli" }
    }

    /// Claude Code's own settings, as they are now.
    pub fn settings(&self) -> Value {
        read_json(&self.config.join("settings.json"))
    }

    pub fn log(&self, deed: Deed) -> Result<()> {
        Ok(Log::append(&self.folder, deed)?)
    }
}

/// Makes the files by which git tells a worktree and its branch, and moves in.
fn enter_worktree(name: &str) -> Result<()> {
    let project = env::current_dir()?;
    let (worktree, git_dir) = (project.join(".claude/worktrees").join(name), project.join(".git/worktrees").join(name));
    [&worktree, &git_dir].into_iter().try_for_each(fs::create_dir_all)?;
    fs::write(git_dir.join("HEAD"), format!("ref: refs/heads/worktree-{name}\n"))?;
    fs::write(worktree.join(".git"), format!("gitdir: {}\n", git_dir.display()))?;
    Ok(env::set_current_dir(worktree)?)
}

/// The model quotes what it was asked, so a test can have it say anything.
pub fn answer_to(prompt: &str) -> String {
    format!("Done: {prompt}")
}

/// A file that is missing or broken reads as `null`.
pub fn read_json(path: &Path) -> Value {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
