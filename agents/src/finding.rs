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

/// The first word like `1.2.3` or `v1.2.3-beta` in an answer to `--version`.
pub(crate) fn version_in(answer: &str) -> Option<[u32; 3]> {
    answer.split_whitespace().find_map(|word| {
        let numbers = word.trim_start_matches('v').split(['.', '-', '+']).map_while(|part| part.parse().ok()).take(3);
        numbers.collect::<Vec<u32>>().try_into().ok()
    })
}

/// For an agent whose bridge rests on an API that is still changing.
pub(crate) fn by_version(title: &str, answer: &str, tried_from: [u32; 3]) -> Finding {
    let dotted = |version: [u32; 3]| version.map(|number| number.to_string()).join(".");
    match version_in(answer) {
        Some(version) if version >= tried_from => {
            Finding::fine(format!("{title} {} can be resumed through its bridge", dotted(version)))
        }
        _ => Finding::warning(
            format!(
                "this {title} is older than {}, so its bridge may not load, or may miss a stop",
                dotted(tried_from)
            ),
            "upgrade it; `unpark drill` with its name shows whether it works",
        ),
    }
}
