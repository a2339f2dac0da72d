//! What `doctor` asks of Claude Code: its version, and the hooks, the bridge and the key bindings of each account.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use unpark_hook::Object;
use unpark_installer::Presence;
use unpark_policy::Rebound;
use unpark_watcher::programs::is_runnable;

use super::hooks::{self, Registration};
use super::{bridge, keybindings, plugins};
use crate::finding::{Finding, quoted, version_in};

type Version = [u32; 3];

const OLDEST_TESTED: Version = [2, 1, 89];
const HAS_STATUS: Version = [2, 1, 185];
const HAS_EXACT_RESET: Version = [2, 1, 234];
const HAS_MODS: Version = [2, 1, 287];
/// The newest that is known to have a one-way link, and the oldest that is known to have both ways.
const HAS_ONE_WAY_LINK: Version = [2, 1, 296];
const HAS_TWO_WAY_LINK: Version = [2, 1, 358];
const NEWEST_TESTED: Version = [2, 1, 358];
const UPDATE: &str = "run `claude update`";
const BETWEEN_TURNS: &str =
    "so count on holds only between turns: a turn that has begun may use the reserve, or credits";

pub fn run(said: Option<&str>, config_dirs: &BTreeSet<PathBuf>) -> Vec<Finding> {
    // With no status no key is safe to press, which leaves only the wake.
    let needs_hooks = said.and_then(version_in).is_some_and(|version| version < HAS_STATUS);
    let mut findings = Vec::from_iter(said.map(client));
    findings.extend(said.and_then(version_in).map(way_of_delivering));
    findings.extend(plugins::forbidding_file().map(|file| {
        let text = format!(
            "{} sets \"disableSideloadFlags\", so a launch gets no hook and no bridge of its own",
            file.display()
        );
        Finding::warning(text, "run `unpark install-hook`, if your organisation allows that")
    }));
    findings.extend(config_dirs.iter().flat_map(|dir| account(dir, needs_hooks)));
    findings.extend(
        project_files(config_dirs)
            .filter(|file| disables_hooks(file))
            .map(|file| hooks_are_off(&file).serious_if(needs_hooks)),
    );
    findings
}

/// Where its work can be held. Whether mods are on shows only in a session that is running.
pub fn holds(said: Option<&str>, config_dirs: &BTreeSet<PathBuf>) -> Vec<Finding> {
    if let Some(why) = why_no_steps(said.and_then(version_in)) {
        return vec![Finding::warning(format!("Claude Code {why}, {BETWEEN_TURNS}"), UPDATE)];
    }
    let files = config_dirs.iter().map(|dir| hooks::settings_path(dir)).chain(project_files(config_dirs));
    let switched_off = files.filter(|file| disables_hooks(file)).map(|file| {
        let text = format!("{} switches the bridge off, {BETWEEN_TURNS}", file.display());
        Finding::warning(text, "remove \"disableAllHooks\"")
    });
    let without_bridge = config_dirs.iter().filter(|dir| !bridge::is_installed(dir));
    let fix = |dir| format!("run `unpark install-hook {}`", quoted(dir));
    let refused = without_bridge.clone().filter(|_| plugins::forbidding_file().is_some()).map(|dir| {
        Finding::warning(
            format!("{} has no bridge and a launch may bring none, {BETWEEN_TURNS}", dir.display()),
            fix(dir),
        )
    });
    let obstacles: Vec<_> = switched_off.chain(refused).collect();
    if !obstacles.is_empty() {
        return obstacles;
    }
    let can = "Claude Code can be held before each request where mods are on, and elsewhere only between turns";
    let unwrapped = without_bridge.map(|dir| {
        let text = format!(
            "{} has no bridge, so no turn of a `claude` that was started without unpark is held",
            dir.display()
        );
        Finding::warning(text, fix(dir))
    });
    [Finding::fine(can)].into_iter().chain(unwrapped).collect()
}

fn why_no_steps(version: Option<Version>) -> Option<&'static str> {
    match version {
        None => Some("is of no known version"),
        Some(version) if version < HAS_MODS => Some("is too old for the bridge"),
        Some(version) if version <= HAS_ONE_WAY_LINK => Some("is too old for its bridge to ask before a request"),
        Some(version) if version < HAS_TWO_WAY_LINK => Some("may be too old for its bridge to ask before a request"),
        Some(_) => None,
    }
}

/// The settings of the project in the current folder.
fn project_files(config_dirs: &BTreeSet<PathBuf>) -> impl Iterator<Item = PathBuf> {
    let files = [".claude/settings.json", ".claude/settings.local.json"].map(std::path::absolute);
    files.into_iter().flatten().filter(|file| config_dirs.iter().all(|dir| hooks::settings_path(dir) != *file))
}

fn disables_hooks(file: &Path) -> bool {
    Object::parse(&fs::read_to_string(file).unwrap_or_default()).is_some_and(|it| it.flag("disableAllHooks"))
}

fn client(said: &str) -> Finding {
    let Some(version @ [major, minor, patch]) = version_in(said) else {
        let fix = "run `unpark drill claude` to see whether it can be resumed";
        return Finding::warning(format!("`claude --version` names no version: {said:?}"), fix);
    };
    let name = format!("Claude Code {major}.{minor}.{patch}");
    if version < OLDEST_TESTED {
        Finding::serious(format!("{name} is older than any that unpark is known to resume"), UPDATE)
    } else if version < HAS_STATUS {
        Finding::warning(format!("{name} may not report an open menu, and then only a hook can resume it"), UPDATE)
    } else if version < HAS_EXACT_RESET {
        Finding::fine(format!("{name} reports its status, and its resets to the minute"))
    } else if version <= NEWEST_TESTED {
        Finding::fine(format!("{name} reports its status, and its resets to the second"))
    } else {
        Finding::fine(format!("{name} is newer than any that was tested; `unpark drill claude` tests it"))
    }
}

fn way_of_delivering(version: Version) -> Finding {
    Finding::fine(match version {
        _ if version >= HAS_MODS => "it takes the bridge, so resumes need no keys where hooks and mods are on",
        _ if version >= HAS_STATUS => "it is too old for the bridge, so resumes go by keys, or else by the wake",
        _ => "it is too old for the bridge and for keys, so resumes go by the wake",
    })
}

fn account(dir: &Path, needs_hooks: bool) -> Vec<Finding> {
    if let Some(error) = fs::read_dir(dir).err().filter(|error| error.kind() != ErrorKind::NotFound) {
        let text = format!("{} cannot be read, so no stop in it is seen: {error}", dir.display());
        return vec![Finding::serious(
            text,
            format!("make it a folder that you own, and run `chmod u+rwx {}`", quoted(dir)),
        )];
    }
    let file = hooks::settings_path(dir);
    match hooks::inspect(dir) {
        Err(error) => vec![Finding::serious(error.to_string(), "correct that file")],
        Ok(registration) => {
            let counted_on = needs_hooks || registration.hook.is_some() || registration.wake.is_some();
            let off = registration.all_disabled.then(|| hooks_are_off(&file).serious_if(counted_on));
            [Some(hook(dir, &registration)), installed_bridge(dir, &registration), off, rebound_keys(dir)]
                .into_iter()
                .flatten()
                .collect()
        }
    }
}

fn hook(dir: &Path, Registration { hook, wake, .. }: &Registration) -> Finding {
    let file = hooks::settings_path(dir);
    let (file, fix) = (file.display(), format!("run `unpark install-hook {}`", quoted(dir)));
    match (hook.iter().chain(wake).find(|program| !can_run(program)), hook, wake) {
        (Some(program), ..) => Finding::serious(format!("the hook in {file} cannot run {}", program.display()), fix),
        (_, _, Some(_)) => Finding::fine(format!("the hook and the wake are in {file}")),
        (_, Some(_), _) => Finding::warning(format!("the hook in {file} only observes, and resumes nothing"), fix),
        _ => Finding::warning(format!("{file} has no hook, so a session started without unpark is not resumed"), fix),
    }
}

/// It is installed along with the wake, and runs the same program.
fn installed_bridge(dir: &Path, registration: &Registration) -> Option<Finding> {
    let (unpark, fix) = (registration.wake.as_ref()?, format!("run `unpark install-hook {}`", quoted(dir)));
    let folder = bridge::dir(dir);
    Some(match bridge::presence(dir, unpark) {
        Presence::Current => Finding::fine(format!("the bridge is in {}", folder.display())),
        Presence::Outdated => Finding::warning(format!("the bridge in {} is outdated", folder.display()), fix),
        Presence::Absent => {
            Finding::warning(format!("{} has no bridge, so a plain `claude` has only the wake", dir.display()), fix)
        }
    })
}

fn rebound_keys(dir: &Path) -> Option<Finding> {
    let cost = match keybindings::read(dir) {
        Rebound::ALL => "cannot be read, so unpark presses no key, and a limit menu waits for you",
        Rebound { escape_in_dialog: true, .. } => "changes Esc in dialogs, so a limit menu waits for you",
        Rebound { enter: true, .. } => {
            "changes Enter, so without the bridge only the wake can resume, and `unpark prompt` is refused"
        }
        Rebound { stash: true, .. } => "changes Ctrl+S, so only the bridge or the wake can resume over a draft",
        _ => return None,
    };
    Some(Finding::warning(format!("{} {cost}", keybindings::path(dir).display()), "correct that file, if you mind"))
}

/// An entry that the user wrote may leave the program to `PATH`, or start at `~`.
fn can_run(program: &Path) -> bool {
    let from_home =
        ["~", "$HOME"].iter().find_map(|home| Some(std::env::home_dir()?.join(program.strip_prefix(home).ok()?)));
    is_runnable(from_home.as_deref().unwrap_or(program))
}

fn hooks_are_off(file: &Path) -> Finding {
    let text = format!(
        "{} sets \"disableAllHooks\", so there is no bridge and no wake, and only keys or the inbox can resume a session",
        file.display()
    );
    Finding::warning(text, "remove that setting")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::Level;

    #[test]
    fn only_a_client_that_is_known_to_ask_is_said_to_be_held_at_each_request() {
        for (said, level, words) in [
            (None, Level::Warning, "no known version"),
            (Some("2.1.286"), Level::Warning, "too old for the bridge"),
            (Some("2.1.296"), Level::Warning, "is too old for its bridge to ask"),
            (Some("2.1.357"), Level::Warning, "may be too old"),
            (Some("2.1.358"), Level::Fine, "before each request"),
        ] {
            let findings = holds(said, &BTreeSet::new());
            assert!(matches!(&findings[..], [it] if it.level == level && it.text.contains(words)), "{findings:?}");
        }
    }

    #[test]
    fn a_version_is_judged_by_its_numbers() {
        for (said, level, words) in [
            ("2.0.400 (Claude Code)", Level::Serious, "older"),
            ("2.1.89 (Claude Code)", Level::Warning, "only a hook"),
            ("2.1.185 (Claude Code)", Level::Fine, "to the minute"),
            ("using node 22\n2.1.358-beta.1 (Claude Code)", Level::Fine, "to the second"),
            ("10.0.0", Level::Fine, "newer"),
            ("usage: claude", Level::Warning, "no version"),
        ] {
            let finding = client(said);
            assert!(finding.level == level && finding.text.contains(words), "{said}: {finding:?}");
        }
    }
}
