//! Registers unpark's programs as `StopFailure` hooks in Claude Code's `settings.json`.

mod entry;
mod settings;
#[cfg(test)]
mod tests;

pub use self::entry::{Programs, permission_group};
use std::path::{Path, PathBuf};

use serde_json::Value;
use unpark_installer::{Error, Installed, Presence, Problem, file};

/// What a settings file says about unpark. The paths may no longer exist.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registration {
    pub hook: Option<PathBuf>,
    pub wake: Option<PathBuf>,
    /// `disableAllHooks` is set, so neither program runs.
    pub all_disabled: bool,
}

pub fn settings_path(config_dir: &Path) -> PathBuf {
    config_dir.join("settings.json")
}

/// The item of a `StopFailure` list that runs `programs`.
pub fn stop_failure_group(programs: &Programs) -> Value {
    entry::group(programs, None)
}

pub fn install(config_dir: &Path, programs: &Programs) -> Result<Installed, Error> {
    let mut was_registered = false;
    let changed = file::edit(&settings_path(config_dir), |text| {
        let mut paths = std::iter::once(&programs.hook).chain(&programs.wake);
        if let Some(path) = paths.find(|path| path.is_relative() || path.to_str().is_none()) {
            return Err(Problem::Program(path.clone()));
        }
        let entries = settings::entries(text)?;
        was_registered = !entries.is_empty();
        if entry::are_current(&entries, programs) {
            return Ok(text.map(str::to_owned));
        }
        settings::with(settings::without_ours(text)?.as_deref(), programs).map(Some)
    })?;
    Ok(Installed::of(changed, was_registered))
}

/// Takes out what [`install`] put in, and says whether there was anything.
pub fn uninstall(config_dir: &Path) -> Result<bool, Error> {
    // The client ignores a whole file in which a hook has no command.
    let ours = "the whole hook around each of these lines, from its `{` to its `}`";
    file::take_out(&settings_path(config_dir), settings::without_ours, (ours, entry::lines_in))
}

/// How what is registered compares with `programs`.
pub fn presence(config_dir: &Path, programs: &Programs) -> Result<Presence, Error> {
    file::read(&settings_path(config_dir), |text| {
        Ok(match settings::entries(text)? {
            entries if entries.is_empty() => Presence::Absent,
            entries if entry::are_current(&entries, programs) => Presence::Current,
            _ => Presence::Outdated,
        })
    })
}

pub fn inspect(config_dir: &Path) -> Result<Registration, Error> {
    file::read(&settings_path(config_dir), |text| {
        let entries = settings::entries(text)?;
        let program = |role| entries.iter().find(|entry| entry.role == role).map(|entry| entry.program.clone());
        Ok(Registration {
            hook: program(entry::Role::Hook),
            wake: program(entry::Role::Wake),
            all_disabled: settings::disables_all_hooks(text)?,
        })
    })
}
