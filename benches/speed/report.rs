//! The report, over a year of busy nights.

use std::fmt::Write;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::measure::{Samples, scratch};

const SESSIONS: [&str; 4] = ["api", "cli", "docs", "web"];

/// For each session: eight hours of work in pieces, 50 new figures, a stop with its park, and five tasks.
fn night(evening: Timestamp, first_task: i64) -> Result<String> {
    let (at, mut lines) = (|minutes| evening + SignedDuration::from_mins(minutes), String::new());
    for (index, name) in (0..).zip(SESSIONS) {
        let spent = |doing, from, to| json!({"spent": {"doing": doing, "from": at(from), "to": at(to)}});
        let window = |kind, percent| json!({"kind": kind, "percent": percent, "resets_at": at(300), "rise": 1});
        let task = |id| json!({"task": {"id": first_task + index * 5 + id, "state": "done", "began": at(0), "at": at(600), "rounds": 2, "reason": null}});
        let events = (0..48)
            .map(|piece| spent("working", piece * 10, piece * 10 + 10))
            .chain((0..50).map(|step| json!({"used": [window("five_hour", step * 2), window("seven_day", step / 4)]})))
            .chain([json!({"stopped": {"label": "usage limit"}}), spent("parked", 480, 600)])
            .chain((0..5).map(task));
        let mut about =
            Some(json!({"agent": "claude", "config_dir": "/nowhere/.claude", "cwd": format!("/nowhere/{name}")}));
        for event in events {
            writeln!(lines, "{}", json!({"at": at(600), "session": name, "about": about.take(), "event": event}))?;
        }
    }
    Ok(lines)
}

pub fn year() -> Result<()> {
    let (scratch, mut bytes, mut lines) = (scratch()?, 0, 0);
    for day in 0..365 {
        let morning = Timestamp::now() - SignedDuration::from_hours(24 * day);
        let text = night(morning - SignedDuration::from_hours(10), day * 20)?;
        (bytes, lines) = (bytes + text.len(), lines + text.lines().count());
        scratch.write(format!("home/.local/state/unpark/history/{}.jsonl", morning.strftime("%F")), text)?;
    }
    println!("{lines} lines, {} MB", bytes / 1_000_000);
    let all: Value = serde_json::from_slice(&scratch.unpark(&["report", "--json", "--since", "366d"])?.stdout)?;
    ensure!(all["sessions"][0]["tasks_done"] == 5 * 365, "the report is wrong");
    for (name, command) in [("last night", &["report"][..]), ("the whole year", &["report", "--since", "366d"])] {
        let mut samples = Samples::default();
        for _ in 0..30 {
            ensure!(samples.time(|| Ok(scratch.command("unpark", command).output()?))?.status.success());
        }
        println!("{name:16} {samples}");
    }
    Ok(())
}
