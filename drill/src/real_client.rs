//! Sets the real Claude Code up in a scratch home, with a made-up login and no way out but the loopback API.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use uuid::Uuid;
use which::which;

use crate::api::Api;
use crate::scratch::Scratch;

/// The last release that gives a reset in words only.
const LAST_WITHOUT_EXACT_RESET: [u32; 3] = [2, 1, 233];

pub struct RealClient {
    pub version: String,
    /// Whether this release records the reset to the second.
    pub exact_reset: bool,
    pub(crate) _api: Api,
}

impl RealClient {
    /// Makes `claude` the given program, or else the one on the caller's `PATH`.
    pub fn install(scratch: &mut Scratch, program: Option<&Path>) -> Result<Self> {
        let program = link(scratch, "claude", program)?;
        let api = Api::start(scratch)?;
        confine(scratch, &api);
        point_at(scratch, &api);
        let said = ask_version(scratch, "claude", &program, ("Claude Code", "Claude Code"))?;
        let version = said.split_whitespace().next().unwrap_or_default().to_owned();
        let numbers = version.split('.').map_while(|part| part.parse::<u32>().ok());
        let exact_reset = numbers.gt(LAST_WITHOUT_EXACT_RESET);
        log_in(scratch, &version)?;
        Ok(Self { version, exact_reset, _api: api })
    }

    /// One whose answer to `--version` ends in its number, and has no other mark.
    pub(crate) fn numbered(scratch: &Scratch, (name, product): (&str, &str), program: &Path, api: Api) -> Result<Self> {
        let said = ask_version(scratch, name, program, (product, "."))?;
        let version = said.split_whitespace().last().unwrap_or_default().trim_start_matches('v');
        ensure!(
            version.starts_with(|first: char| first.is_ascii_digit()),
            "{} is not {product}; give --client the path of `{name}`",
            program.display()
        );
        Ok(Self { version: version.into(), exact_reset: true, _api: api })
    }
}

/// Puts `program`, or else the caller's own `name`, on the scratch home's `PATH`.
pub(crate) fn link(scratch: &Scratch, name: &str, program: Option<&Path>) -> Result<PathBuf> {
    let program = match program {
        Some(path) => path.to_owned(),
        None => which(name)
            .ok()
            .with_context(|| format!("there is no `{name}` on PATH; name the program with --client PATH"))?,
    };
    ensure!(
        which(std::path::absolute(&program)?).is_ok(),
        "{} is not a program; give --client the path of `{name}`",
        program.display()
    );
    scratch.link(name, &std::path::absolute(&program)?)?;
    // Some releases are scripts.
    if let Ok(node) = which("node") {
        scratch.link("node", &std::path::absolute(node)?)?;
    }
    Ok(program)
}

/// What the client says to `--version`, which must hold the product's mark.
pub(crate) fn ask_version(
    scratch: &Scratch,
    name: &str,
    program: &Path,
    (product, mark): (&str, &str),
) -> Result<String> {
    let output = scratch.run(name, &["--version"], b"")?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(
        said.contains(mark) && output.status.success(),
        "{} does not answer --version as {product} does; give --client the path of `{name}`. It said: {:?}",
        program.display(),
        said.lines().next().unwrap_or_default(),
    );
    Ok(said)
}

/// Whatever a client wants from another host goes to the API, which refuses it.
pub(crate) fn confine(scratch: &mut Scratch, api: &Api) {
    for name in ["HTTPS_PROXY", "HTTP_PROXY"] {
        scratch.set_env(name, api.url());
    }
    scratch.set_env("NO_PROXY", "127.0.0.1");
}

fn point_at(scratch: &mut Scratch, api: &Api) {
    scratch.set_env("ANTHROPIC_BASE_URL", api.url());
    for (name, value) in [
        ("DISABLE_AUTOUPDATER", "1"),
        // That download may use ssh, which knows no proxy.
        ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
        ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ] {
        scratch.set_env(name, value);
    }
    // On macOS the keychain entry is named after this folder, which keeps the user's own login out of reach.
    scratch.set_env("CLAUDE_CONFIG_DIR", scratch.path("home/.claude"));
}

fn log_in(scratch: &Scratch, version: &str) -> Result<()> {
    let credentials = json!({"claudeAiOauth": {
        "accessToken": "made-up", "refreshToken": null, "expiresAt": 4_000_000_000_000_u64,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "pro",
    }});
    let state = json!({
        "hasCompletedOnboarding": true, "lastOnboardingVersion": version, "lastReleaseNotesSeen": version,
        "projects": {scratch.path("project").to_string_lossy(): {"hasTrustDialogAccepted": true}},
        // This flag moves the paid rows to the top of the limit menu.
        "cachedGrowthBookFeatures": {"tengu_jade_anvil_4": true},
        "oauthAccount": {
            "accountUuid": Uuid::new_v4().to_string(), "organizationUuid": Uuid::new_v4().to_string(),
            "emailAddress": "drill@example.com", "billingType": "stripe_subscription", "organizationRole": "admin",
        },
    });
    scratch.write("home/.claude/.credentials.json", credentials.to_string())?;
    scratch.write("home/.claude/.claude.json", state.to_string())?;
    Ok(())
}
