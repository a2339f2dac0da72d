//! Claude Code's `keybindings.json`, which can change what any key means.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use unpark_hook::MAX_INPUT;
use unpark_policy::Rebound;

/// The contexts that get keys while the input box has the focus.
const AT_THE_BOX: [&str; 5] = ["global", "chat", "autocomplete", "task", "scroll"];
/// The contexts that are neither the box nor a dialog. The key that leads to one leaves the box in doubt already.
const VIEWS: [&str; 5] = ["historysearch", "transcript", "attachments", "footer", "agents"];
/// What Esc does by default in one dialog or another.
const CLOSING: [&str; 5] = ["select:cancel", "confirm:no", "help:dismiss", "diff:dismiss", "abovePrompt:leave"];

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    bindings: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    context: String,
    bindings: Map<String, Value>,
}

pub fn path(config_dir: &Path) -> PathBuf {
    config_dir.join("keybindings.json")
}

pub fn read(config_dir: &Path) -> Rebound {
    let path = path(config_dir);
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Rebound::default(),
        Ok(file) if file.is_file() && file.len() <= MAX_INPUT as u64 => {
            std::fs::read_to_string(path).ok().and_then(|text| parse(&text)).unwrap_or(Rebound::ALL)
        }
        _ => Rebound::ALL,
    }
}

fn parse(text: &str) -> Option<Rebound> {
    let mut rebound = Rebound::default();
    let text = Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    for Block { context, bindings } in serde_json::from_str::<File>(text).ok()?.bindings {
        for (keys, action) in bindings {
            bind(&mut rebound, &context.trim().to_lowercase(), &keys.to_lowercase(), action.as_str());
        }
    }
    Some(rebound)
}

/// `/keybindings` writes every default into the file, so a binding counts only where it differs.
fn bind(rebound: &mut Rebound, context: &str, keys: &str, action: Option<&str>) {
    let mut chord = keys.split_whitespace();
    let key = chord.next().unwrap_or("space").replace("control+", "ctrl+");
    // A key that begins a chord does nothing by itself.
    let alone = if chord.next().is_some() { action.and(Some("a chord")) } else { action };
    let is = |usual: &[&str]| alone.is_some_and(|action| usual.contains(&action));
    let is_escape = matches!(&*key, "escape" | "esc" | "ctrl+[");
    if context == "global" || !AT_THE_BOX.contains(&context) && !VIEWS.contains(&context) {
        let answers = is(&CLOSING) || is(&["select:accept", "confirm:yes"]);
        rebound.escape_in_dialog |= is_escape && !is(&CLOSING);
        rebound.others |= matches!(&*key, "up" | "down" | "left" | "right") && answers;
    }
    if !AT_THE_BOX.contains(&context) {
        return;
    }
    match &*key {
        _ if is_escape => rebound.escape |= !is(&["chat:cancel", "autocomplete:dismiss"]),
        "enter" | "return" | "ctrl+m" => rebound.enter |= !is(&["chat:submit"]),
        "ctrl+s" => rebound.stash |= !is(&["chat:stash"]),
        "shift+tab" | "ctrl+z" => rebound.others |= alone.is_some() && !is(&["chat:cycleMode"]),
        "space" => rebound.characters |= alone.is_some() && !is(&["voice:pushToTalk"]),
        key => rebound.characters |= alone.is_some() && key.trim_start_matches("shift+").chars().count() == 1,
    }
    rebound.others |= action == Some("chat:stash") && key != "ctrl+s";
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rebound(context: &str, keys: &str, action: Option<&str>) -> Option<Rebound> {
        parse(&json!({"bindings": [{"context": context, "bindings": {keys: action}}]}).to_string())
    }

    #[test]
    fn the_defaults_leave_nothing_in_doubt_however_they_are_saved() {
        let defaults = include_str!("../../tests/agents/fixtures/default-keybindings.json");
        for text in [defaults, &format!("\u{feff}{}", defaults.replace('\n', "\r\n")), "", "\n", "{}"] {
            assert_eq!(parse(text), Some(Rebound::default()), "{text}");
        }
    }

    #[test]
    fn a_key_is_in_doubt_where_its_binding_differs() {
        let none = Rebound::default();
        for (context, keys, action, expected) in [
            ("Chat", "ctrl+s", None, Rebound { stash: true, ..none }),
            ("chat", "Control+S", Some("chat:submit"), Rebound { stash: true, ..none }),
            ("Global", "ctrl+s ctrl+t", Some("app:toggleTodos"), Rebound { stash: true, ..none }),
            ("Chat", "Return", Some("chat:newline"), Rebound { enter: true, ..none }),
            ("Chat", "esc", None, Rebound { escape: true, ..none }),
            ("Select", "escape", Some("select:accept"), Rebound { escape_in_dialog: true, ..none }),
            ("Global", "escape", None, Rebound { escape: true, escape_in_dialog: true, ..none }),
            ("Select", "right", Some("select:accept"), Rebound { others: true, ..none }),
            ("Chat", "ctrl+q", Some("chat:stash"), Rebound { others: true, ..none }),
            ("Chat", "ctrl+x s", Some("chat:stash"), Rebound { others: true, ..none }),
            ("Chat", "shift+tab", Some("history:previous"), Rebound { others: true, ..none }),
            ("Chat", "j k", Some("chat:cancel"), Rebound { characters: true, ..none }),
            ("Chat", "space", None, none),
            ("Chat", "ctrl+e", Some("chat:externalEditor"), none),
            ("Transcript", "escape", None, none),
            ("Select", "ctrl+s", Some("select:next"), none),
        ] {
            assert_eq!(rebound(context, keys, action), Some(expected), "{context}: {keys}");
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_leaves_every_key_in_doubt() {
        let dir = tempfile::tempdir().unwrap();
        assert_eq!(read(dir.path()), Rebound::default());
        for bytes in [&b"{\"bindings\": ["[..], b"{\"bindings\": {\"ctrl+s\": null}}", b"\xff\xfe{\0}\0"] {
            std::fs::write(path(dir.path()), bytes).unwrap();
            assert_eq!(read(dir.path()), Rebound::ALL);
        }
    }
}
