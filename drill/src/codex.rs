//! Sets the real Codex up in a scratch home, and reads its rollouts with none of unpark's code.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;
use crate::config_dir::{Record, entries};
use crate::jsonl;
use crate::real_client::{self, RealClient};
use crate::scratch::Scratch;

/// Makes `codex` the given program, or else the one on the caller's `PATH`.
pub(crate) fn install(scratch: &mut Scratch, program: Option<&Path>) -> Result<RealClient> {
    let program = real_client::link(scratch, "codex", program)?;
    let api = Api::start(scratch)?;
    real_client::confine(scratch, &api);
    scratch.set_env("CODEX_HOME", scratch.path("home/.codex"));
    // A ChatGPT login would need TLS. Under an API key the client reads a usage limit in the same way.
    scratch.write("home/.codex/auth.json", json!({"auth_mode": "apikey", "OPENAI_API_KEY": "made-up"}).to_string())?;
    scratch.write("home/.codex/config.toml", settings(&api.url(), &scratch.path("project")))?;
    let said = real_client::ask_version(scratch, "codex", &program, ("Codex", "codex-cli"))?;
    let version = said.split_whitespace().skip_while(|word| *word != "codex-cli").nth(1).unwrap_or_default();
    Ok(RealClient { version: version.into(), exact_reset: true, _api: api })
}

fn settings(api: &str, project: &Path) -> String {
    format!(
        r#"model_provider = "drill"
cli_auth_credentials_store = "file"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ apps = false, plugins = false, daemon_updates = false, enable_request_compression = false }}
model_providers.drill = {{ name = "Drill", base_url = "{api}/v1", requires_openai_auth = true }}
projects."{}".trust_level = "trusted"
"#,
        project.display()
    )
}

/// The prompts, stops and answers of every thread, oldest first.
pub(crate) fn records(scratch: &Scratch) -> Vec<Record> {
    let days = entries(&scratch.path("home/.codex/sessions")).flat_map(|year| entries(&year));
    let rollouts = days.flat_map(|month| entries(&month)).flat_map(|day| entries(&day));
    let mut records = Vec::new();
    for lines in rollouts.map(|rollout| jsonl::read::<Value>(&rollout)) {
        let thread = lines.first().and_then(|meta| meta["payload"]["id"].as_str()).unwrap_or_default();
        records.extend(lines.iter().filter_map(|line| record(line, thread)));
    }
    records.sort_by_key(|record| record.timestamp);
    records
}

fn record(line: &Value, thread: &str) -> Option<Record> {
    let (item, error) = (&line["payload"]["item"], &line["payload"]["error"]);
    let (role, text) = match item["type"].as_str() {
        Some("UserMessage") => ("user", &item["content"][0]["text"]),
        Some("AgentMessage") => ("assistant", &item["content"][0]["text"]),
        _ => ("assistant", &error["message"]),
    };
    let at = line["timestamp"].as_str()?.parse().ok()?;
    Some(Record::new(role, at, thread, text.as_str()?, error.is_object()))
}
