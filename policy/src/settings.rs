//! The types of `config.toml`. Each checks its own value, so that a mistake is reported with its line.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::agent_settings::AgentSettings;
use crate::quota::settings::QuotaSettings;
use crate::time::{Hours, Period};
use crate::wordings::Wordings;

/// Starts every resume, so that a transcript shows who sent it.
pub const RESUME_PREFIX: &str = "[unpark] ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub enabled: bool,
    pub message: Message,
    pub margin: Option<Period>,
    pub max_attempts: u32,
    #[serde(deserialize_with = "ladder")]
    pub backoff: Vec<Period>,
    pub retry_for: Period,
    pub quiet_after_typing: Period,
    pub away_after: Period,
    pub stalled_after: Period,
    pub decline_after: Option<Period>,
    pub max_wait: Period,
    pub hold: Vec<Hours>,
    pub keep_awake: bool,
    pub linger: Period,
    pub detach_key: DetachKey,
    pub allow_prompts: bool,
    pub notify: Vec<Channel>,
    #[serde(deserialize_with = "web_address")]
    pub webhook: Option<String>,
    pub on_event: Vec<String>,
    pub quota: QuotaSettings,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, AgentSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            message: Message("Continue where you left off.".into()),
            margin: None,
            max_attempts: 10,
            backoff: vec![Period::secs(30), Period::mins(1), Period::mins(2), Period::mins(5), Period::mins(10)],
            retry_for: Period::hours(12),
            quiet_after_typing: Period::secs(30),
            away_after: Period::mins(10),
            stalled_after: Period::mins(30),
            decline_after: None,
            max_wait: Period::hours(8 * 24),
            hold: Vec::new(),
            keep_awake: true,
            linger: Period::hours(24),
            detach_key: DetachKey(b'\\'),
            allow_prompts: false,
            notify: vec![Channel::Terminal, Channel::Desktop],
            webhook: None,
            on_event: Vec::new(),
            quota: QuotaSettings::default(),
            agents: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub fn wordings(&self, agent: &str) -> Wordings {
        self.agents.get(agent).map(AgentSettings::wordings).unwrap_or_default()
    }
}

fn ladder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Period>, D::Error> {
    let steps = Vec::<Period>::deserialize(deserializer)?;
    if steps.is_empty() || steps.iter().any(|step| step.0.is_zero()) {
        return Err(de::Error::custom(r#"give at least one wait, each above zero, such as ["30s", "5m"]"#));
    }
    Ok(steps)
}

fn web_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let address = String::deserialize(deserializer)?.trim().to_owned();
    let known_scheme =
        address.split_once("://").is_some_and(|(scheme, _)| matches!(&*scheme.to_lowercase(), "http" | "https"));
    if !known_scheme || address.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(de::Error::custom(r#"give a web address, such as "https://ntfy.sh/my-topic""#));
    }
    Ok(Some(address))
}

/// What a resume says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Message(String);

impl Message {
    pub fn prompt(&self) -> String {
        format!("{RESUME_PREFIX}{}", self.0)
    }
}

impl TryFrom<String> for Message {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("the message is empty; say how to go on, or remove this line"),
            text if text.len() > 1 << 16 => Err("the message is over 64 KiB; shorten it"),
            text => Ok(Self(text.to_owned())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all(serialize = "lowercase"))]
pub enum Channel {
    Terminal,
    Desktop,
}

impl TryFrom<String> for Channel {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "terminal" => Ok(Self::Terminal),
            "desktop" => Ok(Self::Desktop),
            _ => Err(format!(r#"{text:?} is no way to notify; use "terminal" or "desktop", or set `webhook`"#)),
        }
    }
}

/// The character that, held with Ctrl, detaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DetachKey(u8);

impl DetachKey {
    pub fn character(self) -> char {
        self.0.into()
    }
}

impl TryFrom<String> for DetachKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let key = ["ctrl-", "ctrl+", "c-", "^"].iter().find_map(|prefix| lower.strip_prefix(prefix));
        match key.map(str::as_bytes) {
            Some([b'h' | b'i' | b'j' | b'm' | b'[']) => {
                Err(format!("a terminal cannot tell {text:?} from Backspace, Tab, Enter or Esc; choose another key"))
            }
            Some(&[key @ (b'a'..=b'z' | b'\\' | b']' | b'^' | b'_')]) => Ok(Self(key)),
            _ => Err(format!(r"{text:?} is not a control key; write it like 'ctrl-\' or 'ctrl-q'")),
        }
    }
}

impl From<DetachKey> for String {
    fn from(key: DetachKey) -> Self {
        format!("ctrl-{}", key.character())
    }
}
