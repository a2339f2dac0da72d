//! `claude -p`: one turn without a terminal.

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::thread;

use anyhow::{Result, ensure};
use serde_json::json;
use unpark_drill::Conditions;
use unpark_drill::stand_in::{StepEnd, Steps, steps_for};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::hooks::Hooks;
use crate::log::{Deed, Log, Via};
use crate::setup::{Setup, answer_to};
use crate::status::{Status, StatusFile};
use crate::transcript::Transcript;

enum Outcome {
    Answered,
    Failed(Failure),
    /// By the session, in place of a request.
    Ended,
}

/// Makes the turn's requests.
fn work(setup: &Setup, prompt: &str, transcript: &mut Transcript, steps: &mut Steps) -> Result<Outcome> {
    for step in 0..steps_for(prompt) {
        if step > 0 {
            transcript.tool_call();
            transcript.tool_result();
            transcript.flush()?;
        }
        if !steps.begin() {
            steps.end(StepEnd::Aborted);
            return Ok(Outcome::Ended);
        }
        let conditions = Conditions::load(&setup.folder);
        thread::sleep(conditions.delay);
        if let Some(fault) = conditions.fault_now() {
            steps.end(StepEnd::Failed);
            return Ok(Outcome::Failed(Failure::of(fault, setup.profile.release)));
        }
        steps.end(StepEnd::Answered(setup.meter().count()?));
    }
    Ok(Outcome::Answered)
}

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

    let folder = setup.folder.clone();
    let mut steps = Steps::open(setup.mod_folders(), move |line| drop(Log::append(&folder, Deed::Shown(line))))?;
    let failure = match work(setup, &prompt, &mut transcript, &mut steps)? {
        Outcome::Answered => None,
        Outcome::Failed(failure) => Some(failure),
        Outcome::Ended => {
            transcript.interruption();
            transcript.flush()?;
            return Ok(ExitCode::FAILURE);
        }
    };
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
