//! Reads `config.toml`, and keeps the last good settings in force when it is wrong.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use thiserror::Error;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use unpark_agents::{AGENTS, Agent};
use unpark_hook::MAX_INPUT;
use unpark_policy::{AgentSettings, Fault, Name, OutsideText, Reason, Rules, Settings};
use unpark_store::{Record, Store};
use unpark_watcher::zone;

/// The parser takes dozens of bytes for each, and a file of the largest size can hold sixteen million.
const MAX_TOKENS: usize = 1_000_000;
/// These come from web pages and word processors, and look like the plain ones.
const LOOKALIKES: [char; 5] = ['\u{a0}', '“', '”', '‘', '’'];

pub fn path() -> PathBuf {
    unpark_hook::xdg_dir("XDG_CONFIG_HOME", ".config").unwrap_or_default().join("unpark/config.toml")
}

pub struct Loaded {
    pub settings: Settings,
    /// What is wrong with the file, in which case `settings` are the last good ones.
    pub problem: Option<Problem>,
}

#[derive(Debug, PartialEq, Error)]
#[error("{} {}: {said}. The last good settings stay in force.", path().display(), line.map_or("cannot be read".into(), |line| format!("line {line}")))]
pub struct Problem {
    pub line: Option<usize>,
    /// It may quote the file.
    pub said: OutsideText,
}

impl Problem {
    pub(crate) fn fault(&self) -> Fault {
        Fault { reason: Reason::BadSettings(path(), self.line), said: Some(self.said.clone()) }
    }
}

pub fn load(store: &Store) -> Loaded {
    let last_good = store.last_good_settings();
    let kept = read(&last_good).unwrap_or_default();
    let text = users_text();
    let meant_to_hold = text.as_ref().is_ok_and(|text| ["use_credits", "[quota"].iter().any(|it| text.contains(it)));
    match text.and_then(|text| Ok((parse(&text)?, text))) {
        Ok((settings, text)) => {
            if text != kept {
                // Without the copy, a later mistake falls back on older settings. That is no reason to fail now.
                let _ = store.write(&last_good, text.as_bytes(), false);
            }
            Loaded { settings, problem: None }
        }
        Err(mut problem) => {
            let settings = parse(&kept).unwrap_or_default();
            if meant_to_hold && !settings.quota.holds() {
                problem.said.0 += ". Until that is put right, no work is held and credits may be spent";
            }
            Loaded { settings, problem: Some(problem) }
        }
    }
}

/// The file's text, and what it says, without noting it as the last good one. No file reads as an empty one.
pub fn peek() -> Result<(Settings, String), Problem> {
    users_text().and_then(|text| Ok((parse(&text)?, text)))
}

fn users_text() -> Result<String, Problem> {
    read(&path()).map_err(|error| Problem { line: None, said: OutsideText(error.to_string()) })
}

/// Every agent. The settings are read only if it comes to those that they describe.
pub fn agents() -> impl Iterator<Item = Agent> {
    unpark_agents::all(|| Store::locate().map(|store| load(&store).settings).unwrap_or_default())
}

pub fn agent_named(name: &str) -> Option<Agent> {
    agents().find(|agent| agent.name.eq_ignore_ascii_case(name))
}

pub(crate) fn agent_of(record: &Record) -> Option<Agent> {
    agent_named(record.agent.as_deref()?)
}

/// What a session goes by just now, under these settings.
pub fn rules(store: &Store, settings: Settings) -> Rules {
    Rules { settings, zone: zone::local(), paused_until: store.paused_until() }
}

/// A missing file reads as an empty one.
fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    match File::open(path) {
        Ok(file) => file.take(MAX_INPUT as u64 + 1).read_to_end(&mut bytes)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
        Err(error) => return Err(error),
    };
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes.as_slice() {
        _ if bytes.len() > MAX_INPUT => return Err(io::Error::other("it is over 16 MiB")),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text = text.ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn parse(text: &str) -> Result<Settings, Problem> {
    let line_of = |span: Option<Range<usize>>| {
        span.and_then(|span| text.get(..span.start)).unwrap_or_default().matches('\n').count()
    };
    let at_line =
        |span, problem: &str| Problem { line: Some(line_of(span) + 1), said: OutsideText(problem.trim().into()) };
    if let Some(token) = toml_parser::Source::new(text).lex().nth(MAX_TOKENS) {
        let problem = "the file has over a million words, signs and lines; shorten it";
        return Err(at_line(Some(token.span().start()..token.span().end()), problem));
    }
    let toml_error = |error: toml::de::Error| {
        let line = text.lines().nth(line_of(error.span())).unwrap_or_default();
        let hint = if line.contains(LOOKALIKES) { " (retype the line's no-break spaces or curly quotes)" } else { "" };
        let problem = quota_advice(line, error.message()).unwrap_or_else(|| with_advice(error.message()));
        at_line(error.span(), &(problem + hint))
    };
    let mut table = DeTable::parse(text).map_err(toml_error)?;
    lower_keys(table.get_mut());
    let agents = table.get_ref().get("agents").and_then(|agents| agents.get_ref().as_table());
    let names: Vec<_> = agents.into_iter().flat_map(DeTable::keys).cloned().collect();
    let settings = Settings::deserialize(toml::Deserializer::from(table)).map_err(toml_error)?;
    for name in names {
        if let Some(problem) =
            settings.agents.get(&**name.get_ref()).and_then(|entry| check_agent(name.get_ref(), entry))
        {
            return Err(at_line(Some(name.span()), &problem));
        }
    }
    Ok(settings)
}

/// serde names the type that it wanted, and not how TOML writes one.
fn with_advice(problem: &str) -> String {
    let advice = match problem.trim().rsplit_once(", expected ") {
        Some((_, "a sequence")) => "; put it in [square brackets]",
        Some((_, "a string")) => r#"; put it in quotes, and give a length of time its unit, as in "60s""#,
        Some((_, "a boolean")) => "; write true or false, with no quotes",
        Some((_, "u32")) => "; write a whole number, with no quotes or sign",
        _ => "",
    };
    format!("{}{advice}", problem.trim())
}

/// The parser's own words mislead for these values, and for a key that is under the wrong heading.
fn quota_advice(line: &str, problem: &str) -> Option<String> {
    let key = line.split('=').next()?.trim().rsplit('.').next()?.to_lowercase().replace('-', "_");
    let is_misplaced = problem.starts_with(&format!("unknown field `{key}`"));
    let is_worded = ["unknown field", "duplicate", "missing"].iter().any(|start| problem.starts_with(start))
        || problem.contains("; ");
    let advice = match key.as_str() {
        "use_credits" | "back_at" | "keep" if is_misplaced => "belongs right under the line [quota]",
        "five_hour" | "seven_day" | "weekly" if is_misplaced => "belongs in `keep = { … }`, under the line [quota]",
        _ if is_misplaced && to_toml(&Settings::default()).lines().any(|it| it.starts_with(&format!("{key} = "))) => {
            "belongs above the first line in square brackets"
        }
        _ if is_worded => return None,
        "use_credits" => "is true or false, with no quotes",
        "back_at" => r#"is a time of day in quotes, such as "09:00" or "9am""#,
        "five_hour" | "seven_day" | "weekly" => "is the percent to keep, with no quotes and no % sign",
        "keep" => "is written like { five_hour = 50, seven_day = 20 }, with no quotes and no % sign",
        _ => return None,
    };
    Some(format!("`{key}` {advice}"))
}

fn check_agent(name: &str, entry: &AgentSettings) -> Option<String> {
    match AGENTS.iter().find(|agent| agent.name == name) {
        Some(agent) if agent.yields_to_settings && entry.mistake().is_none() => None,
        Some(_) => entry
            .is_description()
            .then(|| format!("{name} is built in, and takes only usage_limit, transient, needs_human and replace")),
        None if name.parse::<Name>().is_err() => Some("an agent's name is made of letters, digits and dashes".into()),
        None => entry.mistake().map(|mistake| format!("{name} {mistake}")),
    }
}

/// `Max-Attempts` is `max_attempts`.
fn lower_keys(table: &mut DeTable) {
    for (key, mut value) in std::mem::take(table) {
        if let DeValue::Table(inner) = value.get_mut() {
            lower_keys(inner);
        }
        // A key that holds a table may be an agent's name, whose dashes are its own.
        let lower = key.get_ref().to_lowercase();
        let lower = if value.get_ref().is_table() { lower } else { lower.replace('-', "_") };
        table.insert(Spanned::new(key.span(), lower.into()), value);
    }
}

pub fn to_toml(settings: &Settings) -> String {
    toml::to_string(settings).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use unpark_policy::Period;

    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}\r\nMax-Attempts = 3\r\nbackoff = [\"5S\", \"1 day\"]\r\nnotify = [\"Terminal\"]\r\n";
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            std::fs::write(&file, bytes).unwrap();
            let settings = parse(&read(file.path()).unwrap()).unwrap();
            assert_eq!((settings.max_attempts, settings.backoff), (3, vec![Period::secs(5), Period::hours(24)]));
        }
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let mistakes = [
            "margin = \"soon\"",
            "backoff = []",
            "enbled = true",
            "hold = [\"9\"]",
            "detach_key = \"f1\"",
            "webhook = \"x\"",
            "= 1",
        ];
        for mistake in mistakes {
            let problem = parse(&format!("# mine\n\n{mistake}\n")).unwrap_err();
            assert_eq!(problem.line, Some(3), "{problem}");
        }
        assert_eq!(parse("[agents.mine]\ntransient = [\"(\"]").unwrap_err().line, Some(2));
    }

    #[test]
    fn a_mistake_that_is_hard_to_see_is_named() {
        for (mistake, words) in [
            ("enabled\u{a0}= true", "no-break spaces"),
            ("message = “go on”", "curly quotes"),
            ("max_attempts = \"3\"", "a whole number"),
            ("use_credits = false", "right under the line [quota]"),
            ("[quota]\naway_after = \"1m\"", "above the first line"),
            ("[quota]\nenabled = false", "above the first line"),
            ("[quota.keep]\nback_at = \"9am\"", "right under the line [quota]"),
            ("[quota]\nfive_hour = 50", "belongs in `keep"),
            ("[quota]\nuse_credits = no", "true or false"),
            ("[quota]\nback_at = 09:00", "in quotes, such as"),
            ("[quota]\nback_at = \"25:00\"", "not a time of day"),
            ("[quota]\nkeep = { five_hour = 50% }", "no % sign"),
            ("[quota]\nkeep.five_hour = \"50%\"", "no % sign"),
            ("[quota]\nkeep = { five_hour = 150 }", "from 0 to 100"),
            ("[quota]\nkeep = { daily = 5 }", "unknown field `daily`"),
        ] {
            assert!(parse(mistake).unwrap_err().to_string().contains(words), "{mistake}");
        }
    }

    #[test]
    fn printed_settings_read_back() {
        assert_eq!(parse(&to_toml(&Settings::default())), Ok(Settings::default()));
    }
}
