//! Sets the real pi up in a scratch home.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::api::Api;
use crate::real_client::{self, RealClient};
use crate::requests::MODEL;
use crate::scratch::Scratch;

pub(crate) fn install(scratch: &mut Scratch, program: Option<&Path>) -> Result<RealClient> {
    let program = real_client::link(scratch, "pi", program)?;
    let api = Api::start(scratch)?;
    real_client::confine(scratch, &api);
    scratch.set_env("PI_OFFLINE", "1");
    let provider =
        json!({"baseUrl": api.url(), "api": "anthropic-messages", "apiKey": "made-up", "models": [{"id": MODEL}]});
    scratch.write("home/.pi/agent/models.json", json!({"providers": {"drill": provider}}).to_string())?;
    // Its own retries would otherwise outlast the limit.
    let settings = json!({"defaultProvider": "drill", "defaultModel": MODEL, "retry": {"baseDelayMs": 100}});
    scratch.write("home/.pi/agent/settings.json", settings.to_string())?;
    RealClient::numbered(scratch, ("pi", "pi"), &program, api)
}
