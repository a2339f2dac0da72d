//! The outcome of one of `doctor`'s checks.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Fine,
    /// unpark works, and could do more.
    Warning,
    /// A resume or a notice that the user counts on will not happen, or their files are open to others.
    Serious,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub text: String,
    /// Only what is fine has none.
    pub fix: Option<String>,
}

impl Finding {
    pub fn fine(text: impl Into<String>) -> Self {
        Self { level: Level::Fine, text: text.into(), fix: None }
    }

    pub fn warning(text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, text: text.into(), fix: Some(fix.into()) }
    }

    pub fn serious(text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Serious, ..Self::warning(text, fix) }
    }

    #[must_use]
    pub fn serious_if(self, condition: bool) -> Self {
        Self { level: if condition { Level::Serious } else { self.level }, ..self }
    }
}

/// A path as one word of a fix's command.
pub fn quoted(path: &std::path::Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}
