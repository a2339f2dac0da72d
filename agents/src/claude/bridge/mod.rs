//! The bridge's files, which the binary carries, and their place in an account's folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use unpark_hook::Object;
use unpark_installer::{Error, Installed, Problem, file};

/// The client puts it before the bridge's line, and in the record of each prompt from the bridge.
pub const NAME: &str = "unpark";
const MANIFEST: (&str, &str) = (".claude-plugin/plugin.json", include_str!("plugin/.claude-plugin/plugin.json"));

/// Each file of the plugin, for a bridge that runs `unpark`.
pub fn files(unpark: &Path) -> Vec<(&'static str, String)> {
    vec![
        (MANIFEST.0, MANIFEST.1.into()),
        ("hooks/program.ts", format!("export const PROGRAM: string = {}\n", json!(unpark.to_string_lossy()))),
        ("hooks/bridge.ts", include_str!("plugin/hooks/bridge.ts").into()),
        ("hooks/hooks.json", include_str!("plugin/hooks/hooks.json").into()),
    ]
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

/// Whether the installed bridge is the one that this build would install for `unpark`.
pub fn is_current(config_dir: &Path, unpark: &Path) -> bool {
    files(unpark).iter().all(|(file, text)| fs::read_to_string(dir(config_dir).join(file)).is_ok_and(|it| it == *text))
}

pub fn install(config_dir: &Path, unpark: &Path) -> Result<Installed, Error> {
    let (dir, was_installed) = (dir(config_dir), is_installed(config_dir));
    if !was_installed && fs::read_dir(&dir).is_ok_and(|mut files| files.next().is_some()) {
        return Err(Error { path: dir, problem: Problem::NotOurs });
    }
    let mut changed = false;
    for (name, text) in files(unpark) {
        changed |= file::edit(&dir.join(name), |_| Ok(Some(text.clone())))?;
    }
    Ok(Installed::of(changed, was_installed))
}

/// The whole folder goes, with the types that the client has laid in it. Says whether it was there.
pub fn uninstall(config_dir: &Path) -> Result<bool, Error> {
    let dir = dir(config_dir);
    if !is_installed(config_dir) {
        return Ok(false);
    }
    fs::remove_dir_all(&dir).map_err(|error| Error { path: dir.clone(), problem: Problem::Write(error) })?;
    // It stays if the user has skills.
    let _ = dir.parent().map(fs::remove_dir);
    Ok(true)
}
