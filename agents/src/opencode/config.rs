//! The settings that add the bridge for one launch. They go in a variable, on top of the user's files.

use std::collections::BTreeMap;
use std::io;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use unpark_store::Store;

use crate::finding::version_in;
use crate::linked;

pub const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const PURE: &str = "OPENCODE_PURE";

const FILES: [(&str, &str); 4] = [
    ("opencode/bridge/turns.ts", include_str!("bridge/turns.ts")),
    ("opencode/bridge/v1/index.ts", include_str!("bridge/v1/index.ts")),
    ("opencode/bridge/v2/index.ts", include_str!("bridge/v2/index.ts")),
    ("opencode/bridge/v2/tui.ts", include_str!("bridge/v2/tui.ts")),
];

/// The two have one name, and little else in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    One,
    Two,
}

impl Line {
    /// By its answer to `--version`. Only 2 puts its name there, which also tells its previews, numbered 0.0.0.
    pub fn of(answer: &str) -> Option<Self> {
        version_in(answer)
            .map(|[major, ..]| if major >= 2 || answer.contains("opencode") { Self::Two } else { Self::One })
    }

    pub fn tried_from(self) -> [u32; 3] {
        if self == Self::One { [1, 19, 5] } else { [2, 2, 5] }
    }
}

/// Values are kept as they were written, since the order of permission rules matters.
type Settings = BTreeMap<String, Box<RawValue>>;

/// What in the environment keeps the bridge from loading.
pub fn obstacle(line: Line) -> Option<&'static str> {
    let is_pure = std::env::var(PURE).is_ok_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
    if line == Line::One && is_pure {
        return Some("OPENCODE_PURE keeps every plugin from loading");
    }
    let added = add(&users_own(), line, "", &Value::Null);
    added.err().map(|_| "OPENCODE_CONFIG_CONTENT is not a plain JSON object, so the bridge cannot be added to it")
}

/// The variable's value. `options` are for the bridge.
pub fn with_bridge(line: Line, options: &Value, store: &Store) -> io::Result<String> {
    let entry = if line == Line::One { "opencode/bridge/v1" } else { "opencode/bridge/v2" };
    let entry = linked::provide(&FILES, store)?.join(entry);
    Ok(add(&users_own(), line, entry.to_str().ok_or(io::ErrorKind::InvalidFilename)?, options)?)
}

fn users_own() -> String {
    std::env::var(VARIABLE).ok().filter(|text| !text.trim().is_empty()).unwrap_or("{}".into())
}

fn add(own: &str, line: Line, entry: &str, options: &Value) -> serde_json::Result<String> {
    let mut settings: Settings = serde_json::from_str(own)?;
    // An OpenCode that runs under unpark passes the variable on to its tools.
    let is_bridge = |plugin: &RawValue| plugin.get().contains("/opencode/bridge/v");
    let (key, bridge) = match line {
        Line::Two if !settings.contains_key("plugin") => ("plugins", json!({"package": entry, "options": options})),
        _ => ("plugin", json!([entry, options])),
    };
    let mut plugins: Vec<Box<RawValue>> = take(&mut settings, key)?;
    plugins.retain(|plugin| !is_bridge(plugin));
    plugins.push(to_raw_value(&bridge)?);
    settings.insert(key.into(), to_raw_value(&plugins)?);
    if line == Line::Two {
        // Otherwise it unloads its plugins after an idle hour, which most limits outlast.
        let mut experimental: Settings = take(&mut settings, "experimental")?;
        experimental.insert("location_idle_timeout".into(), to_raw_value(&false)?);
        settings.insert("experimental".into(), to_raw_value(&experimental)?);
    }
    serde_json::to_string(&settings)
}

fn take<T: Default + serde::de::DeserializeOwned>(settings: &mut Settings, key: &str) -> serde_json::Result<T> {
    settings.remove(key).map_or_else(|| Ok(T::default()), |value| serde_json::from_str(value.get()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRIDGE: &str = "/state/plugins/1/opencode/bridge/v1";

    #[test]
    fn the_users_own_settings_and_plugins_stay_as_they_were_written() {
        let own = r#"{"permission": {"bash": {"git *": "allow", "*": "ask"}}, "plugin": ["mine"]}"#;
        let added = add(own, Line::One, BRIDGE, &json!({})).unwrap();
        let expected = r#"{"permission":{"bash": {"git *": "allow", "*": "ask"}},"plugin":["mine",["BRIDGE",{}]]}"#;
        assert_eq!(added, expected.replace("BRIDGE", BRIDGE));
        assert_eq!(add(&added, Line::One, BRIDGE, &json!({})).unwrap(), added);
    }

    #[test]
    fn the_second_line_is_kept_from_unloading_its_plugins() {
        let added = add(r#"{"experimental": {"other": 1}}"#, Line::Two, "/b", &json!({})).unwrap();
        let expected = json!({"experimental": {"location_idle_timeout": false, "other": 1},
            "plugins": [{"package": "/b", "options": {}}]});
        assert_eq!(serde_json::from_str::<Value>(&added).unwrap(), expected);
    }

    #[test]
    fn settings_that_cannot_be_added_to_are_left_alone() {
        for own in ["[]", "{ // a comment\n}", r#"{"plugin": "one"}"#] {
            assert!(add(own, Line::One, BRIDGE, &Value::Null).is_err(), "{own}");
        }
    }

    #[test]
    fn each_line_is_known_by_its_version() {
        let lines = ["1.19.5\n", "opencode v2.2.5\n", "opencode v0.0.0-beta-17236", "usage: opencode"].map(Line::of);
        assert_eq!(lines, [Some(Line::One), Some(Line::Two), Some(Line::Two), None]);
    }
}
