//! Text that is to go into a session.

use thiserror::Error;

/// The most text that a session takes at once.
pub const MAX_TEXT: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Error)]
pub enum TextError {
    #[error("the text is empty")]
    Empty,
    #[error("an agent would run text that starts with / or ! as a command; start it with a word")]
    Command,
    #[error("the text is {0} bytes, over the limit of 1 MiB; put it in a file and name that")]
    TooLong(usize),
}

/// A prompt that is text and nothing more: no control characters, and no command.
#[derive(Clone, derive_more::Debug, PartialEq, Eq)]
pub struct Text(#[debug(skip)] String);

impl Text {
    pub fn new(raw: &str) -> Result<Self, TextError> {
        let text = neutralise(raw)?;
        match text
            .trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2060}'))
        {
            "" => Err(TextError::Empty),
            text if text.starts_with(['/', '!']) => Err(TextError::Command),
            text => Ok(Self(text.to_owned())),
        }
    }

    pub(crate) fn mentions_file(&self) -> bool {
        self.0.split_whitespace().any(|word| word.len() > 1 && word.starts_with('@'))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Keeps newlines and tabs, and turns every other control character into a visible stand-in.
pub fn neutralise(raw: &str) -> Result<String, TextError> {
    if raw.len() > MAX_TEXT {
        return Err(TextError::TooLong(raw.len()));
    }
    let harmless = |c: char| match c {
        '\r' => '\n',
        '\n' | '\t' => c,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    Ok(raw.replace("\r\n", "\n").chars().map(harmless).collect())
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}
