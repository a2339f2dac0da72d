//! The report as one page, with no script and nothing to fetch.

mod chart;
mod strip;

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use unpark_policy::counted;
use unpark_terminal::printable;

pub use self::chart::Axis;
use self::strip::Strip;
use crate::hold::HoldRow;
use crate::row::{Outcome, Resumer, Row};
use crate::summary::{Tally, length};
use crate::survey::Report;

/// A session with more stops starts with its list folded.
const MOST_UNFOLDED: usize = 6;

/// A whole page, in the style that both pages share.
pub fn document(title: &str, more_style: &'static str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) (PreEscaped(more_style)) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string() + "\n"
}

/// To follow "Made".
pub fn when_made(now: Timestamp, zone: &TimeZone) -> String {
    let time = zone.to_datetime(now).strftime("%b %-d, %Y at %H:%M");
    format!("on {time}. Times are in {}.", zone.iana_name().unwrap_or("the local zone"))
}

pub fn render(report: &Report, zone: &TimeZone, now: Timestamp) -> String {
    let (summary, sessions) = (&report.summary, sessions(&report.stops));
    let body = html! {
        p.lead { (summary.headline()) }
        @if summary.stops > 0 {
            p { (summary.cost()) }
            div.tallies { @for resumer in Resumer::ALL { (tally(resumer, summary.by(resumer))) } }
            ul.legend {
                @for state in ["working", "limited", "lost"] { li { i class=(state) {} (state) } }
                li { i.resumed {} "resumed" }
            }
            (chart(&sessions, report, zone, now))
        }
        @for rows in &sessions { (session(rows, zone)) }
        @if let Some(total) = summary.held() { (holds(&report.holds, &total, zone)) }
        footer {
            "Made from " (counted(summary.transcripts, "transcript")) " " (when_made(now, zone))
            @if report.skipped_lines > 0 { " Damaged lines skipped: " (report.skipped_lines) "." }
            @if !report.unread.is_empty() { " Files not read: " (report.unread.len()) "." }
        }
    };
    document("unpark audit", "", &body)
}

fn chart(sessions: &[Vec<&Row>], report: &Report, zone: &TimeZone, now: Timestamp) -> Markup {
    let work = |row: &Row| report.work.get(&row.main_transcript()).map_or(&[][..], Vec::as_slice);
    let strips = Vec::from_iter(sessions.iter().filter_map(|rows| {
        let first = rows.first()?;
        Some((first, Strip::new(rows, work(first), now)))
    }));
    let Some(axis) = Axis::around(strips.iter().flat_map(|(_, strip)| strip.times())) else { return html! {} };
    let label = |row: &Row| html! { b { (printable(row.project())) } span { (row.agent) " · " (printable(row.session_label())) } };
    axis.chart(&Vec::from_iter(strips.iter().map(|(first, strip)| (label(first), strip.draw(&axis)))), zone)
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

fn session(rows: &[&Row], zone: &TimeZone) -> Markup {
    let Some(first) = rows.first() else { return html! {} };
    let local = |at: Timestamp, format| zone.to_datetime(at).strftime(format).to_string();
    html! {
        section {
            header {
                h2 title=[first.cwd.as_deref().map(printable)] { (printable(first.project())) }
                span { (first.agent) " · " (printable(first.session_id.as_deref().unwrap_or("no session id"))) }
            }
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
