//! `[agents.NAME]`: wordings for an agent that is built in, or the description of a new one.

use serde::{Deserialize, Serialize};

use crate::wordings::{Pattern, Wordings};

const PLACEHOLDERS: [&str; 5] = ["{message}", "{conversation}", "{log}", "{cwd}", "{pid}"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub usage_limit: Vec<Pattern>,
    pub transient: Vec<Pattern>,
    pub needs_human: Vec<Pattern>,
    /// Use these wordings in place of the built-in ones.
    pub replace: bool,
    pub program: Option<String>,
    pub log: Option<LogPath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompt: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answer: Vec<Condition>,
    pub message_field: Option<Field>,
    pub reset_field: Option<Field>,
    pub time_field: Option<Field>,
    pub conversation_field: Option<Field>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resume: Vec<Template>,
    /// It has a bridge, which takes the place of `log`, of all that describes a log, and of `resume`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bridge: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reopen: Vec<Template>,
}

impl AgentSettings {
    pub fn wordings(&self) -> Wordings {
        let Self { usage_limit, transient, needs_human, replace, .. } = self.clone();
        Wordings { usage_limit, transient, needs_human, replace }
    }

    /// Whether it says more than wordings.
    pub fn is_description(&self) -> bool {
        *self
            != Self {
                usage_limit: self.usage_limit.clone(),
                transient: self.transient.clone(),
                needs_human: self.needs_human.clone(),
                replace: self.replace,
                ..Self::default()
            }
    }

    /// What is wrong with the description of a new agent, in words that follow its name.
    pub fn mistake(&self) -> Option<String> {
        let Self { usage_limit, transient, needs_human, replace, program, reopen, .. } = self.clone();
        let of_bridge =
            Self { usage_limit, transient, needs_human, replace, program, reopen, bridge: true, ..Self::default() };
        let placeholders = PLACEHOLDERS.into_iter().filter(|name| self.reopen.iter().any(|it| it.0.contains(name)));
        match (self.bridge, self.missing().join(", ")) {
            (true, _) if *self != of_bridge => {
                Some("has a bridge, so it takes only program, reopen and wordings".into())
            }
            (true, _) if !self.reopen.is_empty() && !placeholders.eq(["{conversation}"]) => {
                Some("needs {conversation} in `reopen`, and no other placeholder".into())
            }
            (true, _) => None,
            _ if !self.reopen.is_empty() => Some("can be reopened only with `bridge = true`".into()),
            (_, missing) if missing.is_empty() => None,
            (_, missing) => Some(format!("is not built in, so its description also needs: {missing}")),
        }
    }

    fn missing(&self) -> Vec<&'static str> {
        let keys = [
            ("log", self.log.is_none()),
            ("stop", self.stop.is_empty()),
            ("answer", self.answer.is_empty()),
            ("message_field", self.message_field.is_none()),
            ("resume", self.resume.is_empty()),
        ];
        keys.into_iter().filter_map(|(key, missing)| missing.then_some(key)).collect()
    }
}

/// A path into a JSON record, such as `error.message`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Field(String);

impl Field {
    pub fn keys(&self) -> std::str::Split<'_, char> {
        self.0.split('.')
    }
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let field = Self(text.trim().to_owned());
        if field.keys().any(|key| key.is_empty() || key.contains(|c: char| c.is_whitespace() || "[]=!*".contains(c))) {
            return Err(format!(r#"{text:?} is not a field; write keys with dots between them, like "error.message""#));
        }
        Ok(field)
    }
}

/// `field = value`, or a field alone, which must be there and be neither null nor false.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    pub field: Field,
    pub value: Option<String>,
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (field, value) = text.split_once('=').map_or((&*text, None), |(field, value)| (field, Some(value)));
        let value = value.map(|value| value.trim_start_matches('=').trim().trim_matches(['"', '\'']).to_owned());
        if value.as_ref().is_some_and(String::is_empty) {
            return Err(format!("{text:?} has no value; give one, or name the field alone"));
        }
        Ok(Self { field: field.to_owned().try_into()?, value })
    }
}

impl From<Condition> for String {
    fn from(Condition { field, value }: Condition) -> Self {
        value.map_or_else(|| field.0.clone(), |value| format!("{} = {value}", field.0))
    }
}

/// Where a log is. A `*` stands for any part of one name, and so does `{conversation}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Template")]
pub struct LogPath(pub Template);

impl TryFrom<Template> for LogPath {
    type Error = String;

    fn try_from(path: Template) -> Result<Self, String> {
        match ["**", "{message}", "{log}"].into_iter().find(|part| path.0.contains(part)) {
            Some(part) => Err(format!("a log's path cannot hold {part}; write * for each name that varies")),
            None if path.0.trim().is_empty() || path.0.ends_with('/') => {
                Err(r#"this names no file; write a path like "~/.my-agent/*.jsonl""#.into())
            }
            None => Ok(Self(path)),
        }
    }
}

/// A path or an argument, with placeholders such as `{conversation}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(String);

impl Template {
    pub fn begins_with(&self, placeholder: &str) -> bool {
        self.0.starts_with(placeholder)
    }

    /// Fills each placeholder once: a value that looks like another stays as it is.
    pub fn fill(&self, value: impl Fn(&str) -> String) -> String {
        let (mut filled, mut rest) = (String::new(), self.0.as_str());
        while let Some((at, placeholder)) = PLACEHOLDERS.iter().filter_map(|name| Some((rest.find(name)?, name))).min()
        {
            filled += &rest[..at];
            filled += &value(placeholder);
            rest = &rest[at + placeholder.len()..];
        }
        filled + rest
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let names = text.split('{').skip(1).filter_map(|after| Some(after.split_once('}')?.0));
        let mut words =
            names.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
        match words.find(|name| !PLACEHOLDERS.contains(&&*format!("{{{name}}}"))) {
            Some(name) => Err(format!("{{{name}}} is no placeholder; they are {}", PLACEHOLDERS.join(", "))),
            None => Ok(Self(text)),
        }
    }
}
