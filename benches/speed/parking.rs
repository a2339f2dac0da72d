//! From an error record being written to the session's record saying "parked".

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use unpark_drill::Scratch;

use crate::footprint::Usage;
use crate::measure::{PATIENCE, Samples, scratch};

const STOPS: usize = 1000;

/// Installs a shell script as `claude`.
pub fn script(scratch: &Scratch, body: &str) -> Result<PathBuf> {
    let path = scratch.write("bin/claude", format!("#!/bin/sh\n{body}\n"))?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    Ok(path)
}

pub fn latency() -> Result<()> {
    [0, 500].into_iter().try_for_each(after_history)
}

/// The agent only keeps a status file. The benchmark writes its transcript, and so knows the moment of each record.
fn after_history(megabytes: usize) -> Result<()> {
    let scratch = scratch()?;
    let status = r#"{"pid":%s,"sessionId":"bench","startedAt":%s999,"status":"idle"}"#;
    script(
        &scratch,
        &format!(
            "mkdir -p ~/.claude/sessions; printf '{status}' $$ $(date +%s) > ~/.claude/sessions/$$.json; exec sleep 600"
        ),
    )?;
    let path = scratch.write("home/.claude/projects/project/bench.jsonl", "")?;
    let mut transcript = BufWriter::new(File::options().append(true).open(path)?);
    let old = json!({"type": "user", "timestamp": "2025-01-01T00:00:00Z", "message": {"content": "x".repeat(3000)}})
        .to_string()
        + "\n";
    (0..megabytes * 1_000_000 / old.len()).try_for_each(|_| transcript.write_all(old.as_bytes()))?;
    let mut transcript = transcript.into_inner()?;
    transcript.sync_all()?;

    ensure!(scratch.unpark(&["run", "--detach", "--name", "a", "--", "claude"])?.status.success());
    let supervisor = scratch.session_in("idle", PATIENCE)?.supervisor_pid.context("no supervisor")?;
    let record = scratch.path("home/.local/state/unpark/sessions/a.json");
    let mut cause = |line: serde_json::Value, state: &str| {
        transcript.write_all((line.to_string() + "\n").as_bytes())?;
        let (start, wanted) = (Instant::now(), format!(r#""state":"{state}""#));
        while !fs::read_to_string(&record)?.contains(&wanted) {
            ensure!(start.elapsed() < PATIENCE, "the session did not become {state}");
            std::thread::sleep(Duration::from_micros(50));
        }
        Ok(())
    };
    let (mut samples, mut memory) = (Samples::default(), Vec::new());
    for number in 1..=STOPS {
        let limits = json!({"resetsAt": Timestamp::now().as_second() + 3600});
        let stop = json!({"type": "assistant", "uuid": number.to_string(), "timestamp": Timestamp::now(), "isApiErrorMessage": true,
            "error": "rate_limit", "quotaLimits": limits, "message": {"content": "You've hit your limit"}});
        samples.time(|| cause(stop, "parked"))?;
        cause(json!({"type": "user", "timestamp": Timestamp::now(), "message": {"content": "go on"}}), "working")?;
        if [10, 100, STOPS].contains(&number) {
            memory.push(format!("{} kB after {number}", Usage::of(&[supervisor])?.resident));
        }
    }
    println!("after {megabytes:3} MB  {samples}; the supervisor holds {} stops", memory.join(", "));
    Ok(())
}
