//! A hundred sessions that wait for one reset.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use unpark_drill::Conditions;

use crate::measure::{Samples, scratch};

const SESSIONS: usize = 100;

pub fn one_reset() -> Result<()> {
    let scratch = scratch()?;
    scratch.link("claude", env!("CARGO_BIN_EXE_stand-in").as_ref())?;
    let reset = Timestamp::from_second(Timestamp::now().as_second() + 25)?;
    scratch.set_conditions(&Conditions::limit(reset))?;
    for _ in 0..SESSIONS {
        ensure!(scratch.unpark(&["run", "--detach", "--", "claude", "do the work"])?.status.success());
    }
    let all_become = |state: &str, by: Timestamp| {
        while scratch.sessions()?.iter().filter(|session| session.state == state).count() < SESSIONS {
            ensure!(Timestamp::now() < by, "not every session became {state} in time");
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    };
    all_become("parked", reset)?;
    let mut status = Samples::default();
    for _ in 0..50 {
        ensure!(status.time(|| Ok(scratch.command("unpark", &["status"]).output()?))?.status.success());
    }
    all_become("idle", reset.checked_add(SignedDuration::from_secs(60))?)?;
    // A second resume would have shown by now.
    std::thread::sleep(Duration::from_secs(5));
    let mut delays = Vec::new();
    for transcript in scratch.claude_config().transcripts() {
        let text = std::fs::read_to_string(&transcript)?;
        let records = text.lines().map(serde_json::from_str::<serde_json::Value>).collect::<Result<Vec<_>, _>>()?;
        let resumes: Vec<_> = records
            .iter()
            .filter(|record| record["type"] == "user" && record["message"].to_string().contains("[unpark]"))
            .collect();
        ensure!(resumes.len() == 1, "{} holds {} resumes", transcript.display(), resumes.len());
        delays.push(
            serde_json::from_value::<Timestamp>(resumes[0]["timestamp"].clone())?.duration_since(reset).as_secs_f64(),
        );
    }
    ensure!(delays.len() == SESSIONS, "there are {} conversations", delays.len());
    delays.sort_by(f64::total_cmp);
    println!(
        "{SESSIONS} sessions each resumed once, {:.1} s to {:.1} s after the reset\nstatus  {status}",
        delays[0],
        delays[SESSIONS - 1]
    );
    Ok(())
}
