//! The report as one page, with no script and nothing to fetch.

mod chart;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use unpark_audit::length;
use unpark_audit::page::{document, when_made};
use unpark_policy::counted;
use unpark_terminal::printable;
use unpark_watcher::when;

use crate::report::Report;
use crate::session::SessionReport;
use crate::tasks::TaskLine;

/// A longer list starts folded.
const MOST_UNFOLDED: usize = 10;

pub fn render(report: &Report, zone: &TimeZone) -> String {
    let body = html! {
        p.lead { (report.headline()) }
        p { "Since " (zone.to_datetime(report.since).strftime("%A, %b %-d, %H:%M")) "." }
        @for session in report.sessions.iter().filter(|it| !it.needs_you.is_empty()) { (needs(session, report.until)) }
        (chart::draw(report, zone))
        @for night in &report.sessions { (session(night, report.until)) }
        footer {
            "Made " (when_made(report.until, zone))
            @for problem in &report.problems { " " (printable(problem)) "." }
        }
    };
    document("unpark report", include_str!("style.css"), &body)
}

fn time(at: Option<Timestamp>, now: Timestamp) -> Markup {
    html! { time datetime=[at] { (at.map(|at| when::clock(at, now)).unwrap_or_default()) } }
}

fn needs(session: &SessionReport, now: Timestamp) -> Markup {
    html! {
        div.needs {
            h2 { (session.name) " needs you" }
            @for need in &session.needs_you {
                div.line {
                    (time(need.at, now))
                    div {
                        (printable(&need.what))
                        @if let Some(output) = &need.output {
                            details {
                                summary { "the end of the check's output" }
                                pre { @for line in output.lines() { (printable(line)) "\n" } }
                            }
                        }
                    }
                }
            }
            @for command in session.commands() { code { (printable(command)) } }
        }
    }
}

fn session(session: &SessionReport, now: Timestamp) -> Markup {
    let commits = session.changes.as_ref().map_or(&[][..], |changes| &changes.commits);
    let quota = session.quota_used.iter().map(|used| (format!("{} quota", used.kind), format!("{}%", used.percent)));
    let figures = [
        ("worked".into(), length(session.worked_seconds)),
        ("parked".into(), length(session.parked_seconds)),
        ("stops".into(), session.stops.to_string()),
    ];
    let lines = session
        .changes
        .as_ref()
        .filter(|_| !commits.is_empty())
        .map(|changes| ("lines committed".into(), changes.lines.to_string()));
    html! {
        section {
            header {
                h2 { (session.name) }
                span {
                    @if let Some(agent) = &session.agent { (printable(agent)) " · " }
                    @if let Some(cwd) = &session.cwd { (printable(&cwd.to_string_lossy())) " · " }
                    "now " (session.state)
                }
            }
            dl { @for (name, figure) in figures.into_iter().chain(lines).chain(quota) { div { dt { (name) } dd { (figure) } } } }
            @let remarks = session.remarks();
            @if !remarks.is_empty() { p { (remarks.join("; ")) } }
            (list("task", session.tasks.iter().map(|it| task(it, now))))
            (list("commit", commits.iter().map(|commit| html! {
                (time(Some(commit.at), now)) span { code { (commit.id) } " " (printable(&commit.subject)) } span { (commit.lines) }
            })))
        }
    }
}

fn list(noun: &str, lines: impl ExactSizeIterator<Item = Markup>) -> Markup {
    html! {
        @if lines.len() > 0 {
            details open[lines.len() <= MOST_UNFOLDED] {
                summary { (counted(lines.len(), noun)) }
                @for line in lines { div.line { (line) } }
            }
        }
    }
}

fn task(task: &TaskLine, now: Timestamp) -> Markup {
    let took = task.ended_at.zip(task.began_at).map(|(end, began)| when::length(end.duration_since(began)));
    html! {
        (time(task.ended_at.or(task.began_at), now))
        div {
            b class=(task.state) { (task.state) } " " (task.id) ": " (task.title.as_deref().unwrap_or("its text has aged out"))
            @if let Some(until) = &task.until { small { "until " code { (printable(until)) } } }
            @if let Some(reason) = &task.reason { small { (printable(reason)) } }
        }
        span { @if task.rounds > 0 { (counted(task.rounds as usize, "round")) } @if let Some(took) = took { ", " (took) } }
    }
}
