//! Every session and every window, on one time axis.

use std::fmt::Write;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use unpark_audit::length;
use unpark_audit::page::Axis;
use unpark_policy::{Doing, TaskState, WindowRise};
use unpark_terminal::printable;

use crate::report::Report;
use crate::session::SessionReport;

const ALL: [Doing; 6] = [Doing::Working, Doing::Parked, Doing::Held, Doing::Blocked, Doing::Stalled, Doing::Down];

pub fn draw(report: &Report, zone: &TimeZone) -> Markup {
    let stretches = report.sessions.iter().flat_map(|session| &session.stretches);
    let Some(axis) = Axis::around(stretches.clone().flat_map(|(_, span)| [span.start, span.end])) else {
        return html! {};
    };
    let sessions = report.sessions.iter().map(|session| (html! { b { (session.name) } }, strip(session, &axis)));
    let windows = report.windows.iter().map(|((account, kind), figures)| {
        let most = figures.iter().map(|(_, figure)| figure.percent).max().unwrap_or(0);
        let folder = printable(&account.config_dir.file_name().unwrap_or_default().to_string_lossy());
        let label =
            html! { b { (kind) " window" } span { (printable(&account.agent)) " · " (folder) " · up to " (most) "%" } };
        let area = html! {
            svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="The window's use over time" {
                path d=(outline(figures, &axis, report.until)) {}
            }
        };
        (label, area)
    });
    let has_task = |state| report.sessions.iter().any(|session| session.tasks.iter().any(|task| task.state == state));
    html! {
        ul.legend {
            @for doing in ALL.into_iter().filter(|&doing| stretches.clone().any(|(other, _)| *other == doing)) {
                li { i class=(doing) {} (words(doing)) }
            }
            @for state in [TaskState::Done, TaskState::Failed].into_iter().filter(|&state| has_task(state)) {
                li { i class=(state) {} "task " (state) }
            }
        }
        (axis.chart(&Vec::from_iter(sessions.chain(windows)), zone))
    }
}

fn words(doing: Doing) -> String {
    if doing == Doing::Blocked { "waiting for you".into() } else { doing.to_string() }
}

fn strip(session: &SessionReport, axis: &Axis) -> Markup {
    let ended = session.tasks.iter().filter(|task| matches!(task.state, TaskState::Done | TaskState::Failed));
    html! {
        div.strip role="img" aria-label="A timeline of the figures below" {
            @for (doing, span) in &session.stretches {
                @let lasted = length(span.end.duration_since(span.start).as_secs());
                (axis.bar(&doing.to_string(), span, Some(format!("{}, {lasted}", words(*doing)))))
            }
            @for (task, at) in ended.filter_map(|task| Some((task, task.ended_at?))) {
                (axis.mark(&task.state.to_string(), at, Some(format!("task {} {}", task.id, task.state))))
            }
        }
    }
}

/// Each figure stands until the next, or until its window resets.
fn outline(figures: &[(Timestamp, WindowRise)], axis: &Axis, end: Timestamp) -> String {
    let mut path = format!("M{:.2} 100", figures.first().map_or(0.0, |(at, _)| axis.place(*at)));
    let nexts = figures.iter().skip(1).map(|(at, _)| *at).chain([end]);
    for ((at, figure), next) in figures.iter().zip(nexts) {
        let reset = figure.resets_at.filter(|reset| (*at..next).contains(reset));
        let fall = reset.map(|reset| format!("H{:.2}V100", axis.place(reset))).unwrap_or_default();
        // Writing to a string cannot fail.
        let _ = write!(path, "V{}{fall}H{:.2}", 100 - figure.percent.min(100), axis.place(next));
    }
    path + "V100"
}
