//! Writes down how an agent was started, with no secret and no prompt, and starts it that way again.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use unpark_policy::{Identifier, Reason};
use unpark_store::Recipe;

use crate::agent::Revival;

/// Variables that are stored for every agent. A `*` stands for the rest of a name.
const COMMON: &str = "HOME PATH USER LOGNAME SHELL BROWSER EDITOR VISUAL LANG LC_* TZ TMPDIR XDG_CONFIG_HOME XDG_STATE_HOME \
    XDG_DATA_HOME XDG_CACHE_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";
/// Stored too, but a window's own values come first.
const TERMINAL: [&str; 2] = ["TERM", "COLORTERM"];

pub(crate) fn matches(patterns: &str, name: &str) -> bool {
    patterns
        .split_whitespace()
        .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
}

/// Whether a variable's value should be kept off the disk, should a shell have expanded it into an argument.
fn looks_secret(name: &str, value: &str) -> bool {
    let telling = |word: &str| ["KEY", "TOKEN", "SECRET", "PASSWORD"].contains(&word);
    name.to_uppercase().split('_').any(telling) && value.len() >= 8 && !value.starts_with('/')
}

/// Whether a variable is the login of some other provider. `openai-codex` goes with `OPENAI_API_KEY`.
fn is_another_login(name: &str, provider: &str) -> bool {
    let maker = provider.split('-').next().unwrap_or_default().to_uppercase();
    (name.ends_with("_KEY") || name.ends_with("_TOKEN")) && !name.starts_with(&maker)
}

/// This process's environment, leaving out what is not text.
pub fn own_environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

impl Revival {
    fn stores(&self, name: &str) -> bool {
        matches(COMMON, name) || matches(self.variables, name)
    }

    pub fn recipe(
        &self,
        command: &[OsString],
        cwd: &Path,
        environment: impl IntoIterator<Item = (String, String)>,
    ) -> Recipe {
        let (mut variables, mut credentials, mut secrets) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, value) in environment {
            secrets.extend(looks_secret(&name, &value).then(|| (name.clone(), value.clone())));
            // An address can carry a password or a key.
            let secret_address =
                (value.contains("://") || name.to_uppercase().ends_with("_PROXY")) && value.contains(['@', '?']);
            if matches(self.credentials, &name) || self.stores(&name) && secret_address {
                credentials.extend((!value.is_empty()).then_some(name));
            } else if self.stores(&name) || TERMINAL.contains(&name.as_str()) {
                variables.insert(name, value);
            }
        }
        let given: Vec<OsString> = self.given.iter().map(|word| word.fill(str::to_owned).into()).collect();
        let command = (self.lasting)(if given.is_empty() { command } else { &given }).and_then(|mut command| {
            // As in `env SOME_API_KEY=… agent`, or settings given inline.
            let holds = |text: &str| command.iter().any(|word| word.to_string_lossy().contains(text));
            let named = self.credentials.split_whitespace().find(|name| holds(name.trim_end_matches('*')));
            if let Some(name) = named.or(secrets.iter().find(|(_, value)| holds(value)).map(|(name, _)| name.as_str()))
            {
                return Err(Reason::CredentialInCommand(Identifier::new(name)));
            }
            if let Some(program) = command.first_mut()
                && let Ok(path) = which::which_in(&*program, variables.get("PATH"), cwd)
            {
                *program = cwd.join(path).into();
            }
            let words = command.into_iter().map(OsString::into_string);
            words.collect::<Result<_, _>>().map_err(|_| "an argument is not UTF-8".into())
        });
        Recipe { command, variables, credentials }
    }

    /// The command that opens `conversation` again, or else a new one, if it can be run here as it was.
    /// `provider` is the one that it uses, of several.
    pub fn command(
        &self,
        recipe: &Recipe,
        conversation: Option<&str>,
        provider: Option<&str>,
    ) -> Result<Vec<OsString>, Reason> {
        let command = recipe.command.clone()?;
        let needed = recipe.credentials.iter().filter(|name| !provider.is_some_and(|it| is_another_login(name, it)));
        let missing = needed.filter(|name| std::env::var_os(name).is_none_or(|it| it.is_empty()));
        match (missing.cloned().collect::<Vec<_>>().join(","), command.first()) {
            (missing, _) if !missing.is_empty() => Err(Reason::CredentialMissing(Identifier::new(&missing))),
            (_, Some(program)) if !Path::new(program).exists() => Err(Reason::ProgramGone(program.into())),
            _ if conversation.is_none() && !self.given.is_empty() => Err(Reason::NoConversation),
            _ => Ok(conversation.into_iter().fold(command.into_iter().map(OsString::from).collect(), self.reopening)),
        }
    }

    /// Gives `process` the stored variables. Those that were unset stay unset, and so does any further credential.
    pub fn restore(&self, recipe: &Recipe, process: &mut Command, has_window: bool) {
        for (name, _) in own_environment().filter(|(name, _)| !recipe.credentials.contains(name)) {
            if self.stores(&name) || matches(self.credentials, &name) || !has_window && name.starts_with("TMUX") {
                process.env_remove(name);
            }
        }
        process.envs(recipe.variables.iter().filter(|(name, _)| !(has_window && TERMINAL.contains(&name.as_str()))));
    }
}
