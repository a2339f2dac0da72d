//! The bridge's files, which the binary carries, and their place in an account's folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use unpark_hook::Object;
use unpark_installer::{ByHand, Error, Installed, Presence, Problem, file, read_only};

use super::hooks::permission_group;

/// The client puts it before the bridge's line, and in the record of each prompt from the bridge.
pub const NAME: &str = "unpark";
const HOOKS: &str = "hooks/hooks.json";
const MANIFEST: (&str, &str) = (".claude-plugin/plugin.json", include_str!("plugin/.claude-plugin/plugin.json"));

/// Each file of the plugin, for a bridge that runs `unpark`.
pub fn files(unpark: &Path) -> Vec<(&'static str, String)> {
    vec![
        (MANIFEST.0, MANIFEST.1.into()),
        ("hooks/program.ts", format!("export const PROGRAM: string = {}\n", json!(unpark.to_string_lossy()))),
        ("hooks/bridge.ts", include_str!("plugin/hooks/bridge.ts").into()),
        ("hooks/later.ts", include_str!("plugin/hooks/later.ts").into()),
        ("hooks/steps.ts", include_str!("plugin/hooks/steps.ts").into()),
        ("hooks/windows.ts", include_str!("plugin/hooks/windows.ts").into()),
        (HOOKS, include_str!("plugin/hooks/hooks.json").into()),
    ]
}

/// A launch has the permission hook in a plugin of its own, and its bridge takes the place of this one.
fn installed_files(unpark: &Path) -> Vec<(&'static str, String)> {
    let hooks = json!({"modules": ["./bridge.ts"], "hooks": {"PermissionRequest": [permission_group(unpark)]}});
    files(unpark)
        .into_iter()
        .map(|(name, text)| (name, if name == HOOKS { format!("{hooks}\n") } else { text }))
        .collect()
}

/// The client loads a plugin that it finds here, unless a launch brings one of the same name. It holds no skill.
pub fn dir(config_dir: &Path) -> PathBuf {
    config_dir.join("skills").join(NAME)
}

pub fn is_installed(config_dir: &Path) -> bool {
    let manifest = fs::read_to_string(dir(config_dir).join(MANIFEST.0)).unwrap_or_default();
    let author = Object::parse(&manifest).and_then(|manifest| manifest.object("author"));
    author.is_some_and(|author| author.is("name", NAME))
}

/// It is current if it is the one that this build would install for `unpark`.
pub fn presence(config_dir: &Path, unpark: &Path) -> Presence {
    let holds = |file, text: &str| fs::read_to_string(dir(config_dir).join(file)).is_ok_and(|it| it == text);
    match is_installed(config_dir) {
        false => Presence::Absent,
        true if installed_files(unpark).iter().all(|(file, text)| holds(file, text)) => Presence::Current,
        true => Presence::Outdated,
    }
}

pub fn install(config_dir: &Path, unpark: &Path) -> Result<Installed, Error> {
    let (dir, was_installed) = (dir(config_dir), is_installed(config_dir));
    if !was_installed && fs::read_dir(&dir).is_ok_and(|mut files| files.next().is_some()) {
        return Err(Error::new(dir, Problem::NotOurs));
    }
    let files: Vec<_> = installed_files(unpark).into_iter().map(|(name, text)| (dir.join(name), text)).collect();
    let changes = files.iter().map(|(path, text)| file::Change::plan(path, |_| Ok(Some(text.clone()))));
    // It is too long to be added by hand, and the wake does without it.
    let changes = changes.collect::<Result<Vec<_>, _>>().map_err(|error| Error { by_hand: None, ..error })?;
    let mut changed = false;
    for change in changes.into_iter().flatten() {
        changed |= change.make()?;
    }
    Ok(Installed::of(changed, was_installed))
}

/// The whole folder goes, with the types that the client has laid in it. Says whether it was there.
pub fn uninstall(config_dir: &Path) -> Result<bool, Error> {
    let dir = dir(config_dir);
    if !is_installed(config_dir) {
        return Ok(false);
    }
    let mut paths = files(Path::new("")).into_iter().map(|(name, _)| dir.join(name)).chain([dir.clone()]);
    paths
        .try_for_each(|path| read_only::check(&path))
        .and_then(|()| fs::remove_dir_all(&dir).map_err(Problem::Write))
        .map_err(|problem| Error::new(&dir, problem).with(ByHand::Delete))?;
    // It stays if the user has skills.
    let _ = dir.parent().map(fs::remove_dir);
    Ok(true)
}
