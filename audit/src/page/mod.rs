//! The report as one page, with no script and nothing to fetch.

mod strip;

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use unpark_terminal::printable;

use self::strip::Strip;
use crate::hold::HoldRow;
use crate::row::{Outcome, Resumer, Row};
use crate::summary::{Tally, counted, length};
use crate::survey::Report;

/// A session with more stops starts with its list folded.
const MOST_UNFOLDED: usize = 6;

pub fn render(report: &Report, zone: &TimeZone, now: Timestamp) -> String {
    let summary = &report.summary;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "unpark audit" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "unpark audit" }
                p.lead { (summary.headline()) }
                @if summary.stops > 0 {
                    p { (summary.cost()) }
                    div.tallies { @for resumer in Resumer::ALL { (tally(resumer, summary.by(resumer))) } }
                    ul.legend {
                        @for state in ["working", "limited", "lost"] { li { i class=(state) {} (state) } }
                        li { i.resumed {} "resumed" }
                    }
                }
                @for rows in sessions(&report.stops) { (session(&rows, report, zone, now)) }
                @if let Some(total) = summary.held() { (holds(&report.holds, &total, zone)) }
                footer {
                    "Made from " (counted(summary.transcripts, "transcript")) " on "
                    (zone.to_datetime(now).strftime("%b %-d, %Y at %H:%M"))
                    ". Times are in " (zone.iana_name().unwrap_or("the local zone")) "."
                    @if report.skipped_lines > 0 { " Damaged lines skipped: " (report.skipped_lines) "." }
                    @if !report.unread.is_empty() { " Files not read: " (report.unread.len()) "." }
                }
            }
        }
    };
    page.into_string() + "\n"
}

/// Each session's stops, oldest first. The session that stopped last comes first.
fn sessions(stops: &[Row]) -> Vec<Vec<&Row>> {
    let mut sessions = HashMap::<_, Vec<_>>::new();
    for row in stops {
        sessions.entry(row.session()).or_default().push(row);
    }
    let mut sessions: Vec<_> = sessions.into_values().collect();
    sessions.sort_by_key(|rows| std::cmp::Reverse(rows.last().map(|row| (row.at, row.session()))));
    sessions
}

fn tally(resumer: Resumer, tally: &Tally) -> Markup {
    html! {
        div {
            h2 { "Resumed by " (resumer.words()) }
            b { (tally.median_lost_seconds.map_or("–".into(), length)) }
            span { "median wait" }
            span { (counted(tally.resumes, "resume")) ", " (length(tally.lost_seconds)) " lost" }
        }
    }
}

fn session(rows: &[&Row], report: &Report, zone: &TimeZone, now: Timestamp) -> Markup {
    let Some(first) = rows.first() else { return html! {} };
    let strip = Strip::new(rows, report.work.get(&first.main_transcript()).map_or(&[], Vec::as_slice), now);
    let local = |at: Timestamp, format| zone.to_datetime(at).strftime(format).to_string();
    html! {
        section {
            header {
                h2 title=[first.cwd.as_deref().map(printable)] { (printable(first.project())) }
                span { (first.agent) " · " (printable(first.session_id.as_deref().unwrap_or("no session id"))) }
            }
            div.strip role="img" aria-label="A timeline of the stops listed below" {
                @for (state, left, width) in strip.bars() {
                    i class=(state) style={ "left:" (percent(left)) ";width:" (percent(width)) } {}
                }
                @for left in strip.resumes() { i.resumed style={ "left:" (percent(left)) } {} }
            }
            div.axis { @for (left, label) in strip.ticks(zone) { span style={ "left:" (percent(left)) } { (label) } } }
            details open[rows.len() <= MOST_UNFOLDED] {
                summary { (counted(rows.len(), "stop")) }
                @for row in rows {
                    div.stop {
                        time datetime=(row.at) { (local(row.at, "%a %b %-d, %H:%M")) }
                        q title=(row.cause()) { (printable(&row.message)) }
                        span { (aftermath(row)) }
                    }
                }
            }
        }
    }
}

fn holds(holds: &[HoldRow], total: &str, zone: &TimeZone) -> Markup {
    html! {
        section {
            header { h2 { "Held for the quota" } span { (total) } }
            details open[holds.len() <= MOST_UNFOLDED] {
                summary { (counted(holds.len(), "hold")) }
                @for hold in holds {
                    div.stop {
                        time datetime=(hold.at) { (zone.to_datetime(hold.at).strftime("%a %b %-d, %H:%M")) }
                        span title=(printable(&hold.cwd)) {
                            b { (printable(&hold.session)) } " " (printable(&hold.reason))
                        }
                        span { (length(hold.held_seconds)) @if hold.ended_at.is_none() { ", still held" } }
                    }
                }
            }
        }
    }
}

fn aftermath(row: &Row) -> String {
    let thread = row.subagent.then(|| "subagent".into());
    let resumed = row.resumed_at.map(|_| match row.resumed_by {
        Some(resumer) => format!("resumed by {}", resumer.words()),
        None => "went on by itself".into(),
    });
    let outcome = (row.outcome != Outcome::Resumed).then(|| row.outcome.words().into());
    let lost = row.lost_seconds.filter(|&lost| lost > 0).map(|lost| format!("{} lost", length(lost)));
    [thread, resumed, outcome, lost].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}
