//! The report as a table, and as CSV.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use unpark_audit::{Report, Resumer, Row, length};
use unpark_terminal::printable;

use crate::output;

const MAX_PROJECT_CHARS: usize = 24;

/// Fields of a stop in the JSON.
const COLUMNS: [&str; 15] = [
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
];

pub fn text(Report { stops, summary, .. }: &Report, zone: &TimeZone, now: Timestamp) -> String {
    if stops.is_empty() {
        return summary.headline();
    }
    let header = ["STOPPED", "PROJECT", "SESSION", "CAUSE", "RESET", "WENT ON", "BY", "LOST", "OUTCOME"];
    let stops = output::table(&header, stops.iter().map(|row| cells(row, zone, now)));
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

fn cells(row: &Row, zone: &TimeZone, now: Timestamp) -> Vec<String> {
    let stopped = zone.to_datetime(row.at);
    let dated = if stopped.year() == zone.to_datetime(now).year() { "%b %d %H:%M" } else { "%Y %b %d %H:%M" };
    let later = |at: Timestamp| {
        let format = if at.duration_since(row.at).abs().as_hours() < 20 { "%H:%M" } else { dated };
        zone.to_datetime(at).strftime(format).to_string()
    };
    vec![
        stopped.strftime(dated).to_string(),
        row.project().chars().take(MAX_PROJECT_CHARS).collect(),
        row.short_id().into(),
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
