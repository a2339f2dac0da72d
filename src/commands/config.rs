//! `config`.

use std::process::ExitCode;

use anyhow::Result;
use unpark_actuator::settings::{self, Loaded};
use unpark_store::Store;

use crate::common::exit_status;

pub fn run() -> Result<ExitCode> {
    let Loaded { mut settings, problem } = settings::load(&Store::locate()?);
    let path = settings::path();
    let remark = match problem {
        Some(_) => " has a mistake, so these are the last good settings",
        None if path.exists() => "",
        None => " does not exist, so these are the defaults",
    };
    say!("# {}{remark}", path.display());
    if let Some(address) = &mut settings.webhook {
        say!("# The webhook's address is a secret, so only its host is shown.");
        *address = without_secrets(address);
    }
    say!("{}", settings::to_toml(&settings).trim_end());
    if let Some(problem) = &problem {
        warn!("{problem}");
    }
    Ok(exit_status(problem.is_none()))
}

/// A web address with no login, path or query.
pub fn without_secrets(address: &str) -> String {
    let (scheme, rest) = address.split_once("://").unwrap_or_default();
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}/…", authority.rsplit('@').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_is_left() {
        for rest in ["host:8/secret", "host:8?token=secret", "host:8#secret", "me:sec@ret@host:8/a@b", "host:8"] {
            assert_eq!(without_secrets(&format!("https://{rest}")), "https://host:8/…");
        }
    }
}
