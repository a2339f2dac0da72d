//! The two plugins that one launch gets, with no edit to the user's settings: the hooks, and the bridge.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use serde_json::json;
use unpark_hook::Object;
use unpark_store::Store;
use unpark_watcher::programs::own_path;

use super::bridge;
use super::hooks::{Programs, permission_group, stop_failure_group};

pub const REFUSED: &str = "your organisation sets \"disableSideloadFlags\", so this launch has no hook and no bridge \
    of its own; `unpark install-hook` adds them to your settings";
const SETTING: &str = "disableSideloadFlags";
const MANAGED: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
/// The client waits up to 5 s for settings from its server.
const ANSWERS: Duration = Duration::from_secs(10);

/// The name and the text of each of a plugin's files.
type Files = Vec<(&'static str, String)>;

/// They are two, so that a client which refuses the bridge still runs the hooks.
pub fn options(store: &Store) -> io::Result<Vec<OsString>> {
    let unpark = own_path()?;
    options_for([hook_files(&unpark), bridge::files(&unpark)], store)
}

pub fn bridge_option(store: &Store) -> io::Result<Vec<OsString>> {
    options_for([bridge::files(&own_path()?)], store)
}

fn options_for(plugins: impl IntoIterator<Item = Files>, store: &Store) -> io::Result<Vec<OsString>> {
    if forbidding_file().is_some() {
        return Ok(Vec::new());
    }
    let mut options = Vec::new();
    for files in plugins {
        options.extend(["--plugin-dir".into(), store.provide_plugin(&files)?.into()]);
    }
    Ok(options)
}

fn hook_files(unpark: &Path) -> Files {
    let mut programs = Programs::beside(unpark);
    if !programs.hook.exists() {
        // The transcript reports the same stops, and a hook that is missing would show as an error.
        programs.hook = "true".into();
    }
    let manifest = json!({"name": "unpark-hook", "description": "Tells unpark when a turn fails, or asks"});
    let hooks = json!({"hooks": {"StopFailure": [stop_failure_group(&programs)], "PermissionRequest": [permission_group(unpark)]}});
    vec![(".claude-plugin/plugin.json", manifest.to_string()), ("hooks/hooks.json", hooks.to_string())]
}

/// The managed settings that make the client exit at a `--plugin-dir`.
pub fn forbidding_file() -> Option<PathBuf> {
    forbidding_file_in(MANAGED.as_ref())
}

/// Later files override earlier ones.
fn forbidding_file_in(managed: &Path) -> Option<PathBuf> {
    let drop_ins = fs::read_dir(managed.join("managed-settings.d")).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        drop_ins.map(|file| file.path()).filter(|it| it.extension().is_some_and(|it| it == "json")).collect();
    files.sort();
    let says = |file: PathBuf| {
        let text = fs::read_to_string(&file).ok()?;
        let settings = Object::parse(&text)?;
        settings.raw(SETTING).map(|_| settings.flag(SETTING).then_some(file))
    };
    files.into_iter().rev().chain([managed.join("managed-settings.json")]).find_map(says)?
}

/// Asks the client, since the setting may also come from a server or a device profile.
pub fn are_refused(client: &OsStr, store: &Store) -> bool {
    let ask = || {
        let (mut said, errors) = io::pipe()?;
        let mut command = Command::new(client);
        command
            .args(options(store)?)
            .args(["plugin", "list"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(errors);
        let mut child = command.spawn()?;
        drop(command);
        let (sender, answer) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(io::read_to_string(&mut said)));
        let answer = answer.recv_timeout(ANSWERS);
        child.kill().and_then(|()| child.wait())?;
        answer.map_err(io::Error::other)?
    };
    ask().is_ok_and(|said: String| said.contains(SETTING))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_managed_file_that_speaks_of_sideloading_decides() {
        let managed = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let path = managed.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
            path
        };
        assert_eq!(forbidding_file_in(managed.path()), None);
        let base = write("managed-settings.json", "\u{feff}{\r\n\"disableSideloadFlags\": true}\r\n");
        write("managed-settings.d/10-model.json", r#"{"model": "opus"}"#);
        write("managed-settings.d/90-old.json.bak", r#"{"disableSideloadFlags": false}"#);
        assert_eq!(forbidding_file_in(managed.path()), Some(base));
        write("managed-settings.d/20-allow.json", r#"{"disableSideloadFlags": false}"#);
        assert_eq!(forbidding_file_in(managed.path()), None);
    }
}
