//! Sets the real OpenCode, of either line, up in a scratch home.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::api::{Api, HURRIED};
use crate::real_client::{self, RealClient};
use crate::requests::MODEL;
use crate::scratch::Scratch;

pub(crate) fn install(scratch: &mut Scratch, program: Option<&Path>) -> Result<RealClient> {
    let program = real_client::link(scratch, "opencode", program)?;
    let api = Api::start(scratch)?;
    real_client::confine(scratch, &api);
    for name in ["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH", "npm_config_offline"] {
        scratch.set_env(name, "true");
    }
    // Its own retries would otherwise outlast the limit, and no setting shortens them.
    let options = json!({"baseURL": format!("{}{HURRIED}/v1", api.url()), "apiKey": "made-up"});
    let provider = json!({"npm": "@ai-sdk/anthropic", "options": options, "models": {MODEL: {}}});
    let settings = json!({"model": format!("drill/{MODEL}"), "provider": {"drill": provider}});
    scratch.write("home/.config/opencode/opencode.json", settings.to_string())?;
    RealClient::numbered(scratch, ("opencode", "OpenCode"), &program, api)
}
