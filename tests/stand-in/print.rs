//! `claude -p`: one turn without a terminal.

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::thread;

use anyhow::{Result, ensure};
use serde_json::json;
use unpark_drill::Conditions;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::hooks::Hooks;
use crate::log::{Deed, Via};
use crate::setup::{Setup, answer_to};
use crate::status::{Status, StatusFile};
use crate::transcript::Transcript;

pub fn run(setup: &Setup) -> Result<ExitCode> {
    let mut piped = String::new();
    if !io::stdin().is_terminal() {
        io::stdin().read_to_string(&mut piped)?;
    }
    let prompt = format!("{}\n{piped}", setup.arguments.words.join(" ")).trim().to_owned();
    ensure!(
        !prompt.is_empty(),
        "Input must be provided either through stdin or as a prompt argument when using --print"
    );

    let mut transcript = Transcript::open(setup, &setup.arguments.opening)?;
    let mut status = StatusFile::create(setup, &transcript.id)?;
    let mut hooks = Hooks::new(setup);
    status.set(&transcript.id, Status::Busy)?;
    transcript.prompt(&prompt, Via::Arguments);
    setup.log(Deed::Turn { prompt: prompt.clone(), via: Via::Arguments })?;

    let conditions = Conditions::load(&setup.folder);
    thread::sleep(conditions.delay);
    let failure = conditions.fault_now().map(|fault| Failure::of(fault, setup.profile.release));
    let record = match &failure {
        Some(failure) => {
            hooks.stop_failure(failure, &transcript, None, drop)?;
            transcript.failure(failure)
        }
        None => transcript.answer(&answer_to(&prompt)),
    };
    transcript.end_turn(None);
    transcript.flush()?;
    let failed = failure.is_some();
    setup.log(Deed::Settled { failed })?;

    let (id, text) = (&transcript.id, record["message"]["content"][0]["text"].as_str().unwrap_or_default());
    let result = json!({
        "type": "result", "subtype": "success", "is_error": failed, "result": text, "session_id": id,
        "api_error_status": record["apiErrorStatus"], "terminal_reason": if failed { "api_error" } else { "completed" },
    });
    let mut out = io::stdout();
    match setup.arguments.format {
        Format::Text => writeln!(out, "{text}")?,
        Format::Json => writeln!(out, "{result}")?,
        Format::StreamJson => {
            let init = json!({"type": "system", "subtype": "init", "cwd": record["cwd"], "session_id": id});
            let limit = record.get("quotaLimits");
            let limit =
                limit.map(|info| json!({"type": "rate_limit_event", "rate_limit_info": info, "session_id": id}));
            let message =
                json!({"type": "assistant", "message": record["message"], "error": record["error"], "session_id": id});
            for event in [Some(init), limit, Some(message), Some(result)].iter().flatten() {
                writeln!(out, "{event}")?;
            }
        }
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
