//! The report as a table, and as CSV.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use unpark_audit::{HoldRow, Report, Resumer, Row, length};
use unpark_terminal::printable;

use crate::output;

const MAX_PROJECT_CHARS: usize = 24;

/// Fields of a stop in the JSON.
const COLUMNS: [&str; 16] = [
    "agent",
    "session_id",
    "cwd",
    "subagent",
    "at",
    "kind",
    "reason",
    "resets_at",
    "resumed_at",
    "resumed_by",
    "outcome",
    "lost_seconds",
    "would_have_saved_seconds",
    "message",
    "transcript",
    "name",
];

pub fn text(report: &Report, zone: &TimeZone, now: Timestamp) -> String {
    let stops = stops(report, zone, now);
    let Some(total) = report.summary.held() else { return stops };
    let header = ["HELD", "PROJECT", "SESSION", "AGENT", "UNTIL", "FOR", "WHY"];
    let holds = output::table(&header, report.holds.iter().map(|hold| hold_cells(hold, zone, now)));
    format!("{stops}\n\n{holds}\n\n{total}")
}

fn stops(Report { stops, summary, .. }: &Report, zone: &TimeZone, now: Timestamp) -> String {
    if stops.is_empty() {
        return summary.headline();
    }
    let header = ["STOPPED", "PROJECT", "SESSION", "AGENT", "CAUSE", "RESET", "WENT ON", "BY", "LOST", "OUTCOME"];
    let stops = output::fitted_table(&header, stops.iter().map(|row| cells(row, zone, now)), &["WENT ON", "RESET"]);
    let tallies = Resumer::ALL.map(|resumer| {
        let tally = summary.by(resumer);
        vec![
            resumer.words().into(),
            tally.resumes.to_string(),
            tally.stopped_again.to_string(),
            or_dash(tally.median_lost_seconds.map(length)),
            length(tally.lost_seconds),
        ]
    });
    let tallies = output::table(&["RESUMED BY", "RESUMES", "STOPPED AGAIN", "MEDIAN WAIT", "LOST"], tallies);
    format!("{stops}\n\n{tallies}\n\n{}\n{}", summary.headline(), summary.cost())
}

/// A row's first time, with its date, and how to write those that follow it.
fn times(first: Timestamp, zone: &TimeZone, now: Timestamp) -> (String, impl Fn(Timestamp) -> String + Copy) {
    let local = zone.to_datetime(first);
    let dated = if local.year() == zone.to_datetime(now).year() { "%b %d %H:%M" } else { "%Y %b %d %H:%M" };
    let later = move |at: Timestamp| {
        let format = if at.duration_since(first).abs().as_hours() < 20 { "%H:%M" } else { dated };
        zone.to_datetime(at).strftime(format).to_string()
    };
    (local.strftime(dated).to_string(), later)
}

fn hold_cells(hold: &HoldRow, zone: &TimeZone, now: Timestamp) -> Vec<String> {
    let (began, later) = times(hold.at, zone, now);
    vec![
        began,
        hold.project().chars().take(MAX_PROJECT_CHARS).collect(),
        hold.session.clone(),
        or_dash(hold.agent.clone()),
        hold.ended_at.map_or("still held".into(), later),
        length(hold.held_seconds),
        hold.reason.clone(),
    ]
}

fn cells(row: &Row, zone: &TimeZone, now: Timestamp) -> Vec<String> {
    let (stopped, later) = times(row.at, zone, now);
    vec![
        stopped,
        row.project().chars().take(MAX_PROJECT_CHARS).collect(),
        row.session_label().into(),
        row.agent.into(),
        row.cause(),
        or_dash(row.resets_at.map(later)),
        or_dash(row.resumed_at.map(later)),
        or_dash(row.resumed_by.map(|resumer| resumer.words().into())),
        or_dash(row.lost_seconds.map(length)),
        row.outcome.words().into(),
    ]
}

fn or_dash(text: Option<String>) -> String {
    text.unwrap_or_else(|| "-".into())
}

pub fn csv(report: &Report) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS)?;
    for row in &report.stops {
        let fields = serde_json::to_value(row)?;
        writer.write_record(COLUMNS.map(|column| match &fields[column] {
            Value::Null => String::new(),
            Value::String(text) => inert(text),
            other => other.to_string(),
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Text that neither a terminal nor a spreadsheet takes for a command.
fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
