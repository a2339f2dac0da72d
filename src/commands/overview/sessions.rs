//! The table of sessions, and the pane of the one that is selected.

use jiff::Timestamp;
use ratatui::layout::Constraint;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{self, HighlightSpacing, Table};
use textwrap::core::display_width;
use unpark_policy::State;
use unpark_report::title;
use unpark_watcher::when;

use super::palette::{FAINT, Palette, STRONG};
use super::scene::Row;
use crate::commands::status::words;
use crate::output;

const SELECTED: &str = "> ";
const GAP: usize = 2;
/// Narrower than these, the table does without each.
const WIDTH_FOR_BRANCH: usize = 110;
const WIDTH_FOR_SINCE: usize = 90;
const WIDTH_FOR_AGENT: usize = 70;

struct Column {
    heading: &'static str,
    cells: Vec<String>,
    width: usize,
    style: fn(&Row, Palette) -> Style,
}

impl Column {
    fn styled(self, style: fn(&Row, Palette) -> Style) -> Self {
        Self { style, ..self }
    }
}

pub fn table(rows: &[Row], width: usize, palette: Palette, now: Timestamp) -> Table<'static> {
    let columns = columns(rows, width, now);
    let line = |(index, row): (usize, &Row)| {
        let cell =
            |column: &Column| Span::styled(title(&column.cells[index], column.width), (column.style)(row, palette));
        widgets::Row::new(columns.iter().map(cell))
    };
    Table::new(rows.iter().enumerate().map(line), columns.iter().map(|column| Constraint::Length(column.width as u16)))
        .header(widgets::Row::new(columns.iter().map(|column| column.heading)).style(FAINT))
        .column_spacing(GAP as u16)
        .highlight_symbol(SELECTED)
        .highlight_spacing(HighlightSpacing::Always)
        .row_highlight_style(Style::reset().reversed())
}

/// The two texts share the room that the facts leave.
fn columns(rows: &[Row], width: usize, now: Timestamp) -> Vec<Column> {
    let column = |heading: &'static str, widest: usize, cell: &dyn Fn(&Row) -> String| {
        let cells = Vec::from_iter(rows.iter().map(cell));
        let longest = cells.iter().map(|cell| display_width(cell)).max().filter(|&longest| longest > 0)?;
        (widest > 0).then(|| Column {
            heading,
            width: longest.min(widest).max(heading.len()),
            cells,
            style: |_, _| Style::new(),
        })
    };
    let from = |least, widest| if width >= least { widest } else { 0 };
    let facts = [
        column("NAME", width / 5, &|row| row.status.name.to_string()).map(|name| name.styled(|_, _| STRONG)),
        column("AGENT", from(WIDTH_FOR_AGENT, 8), &|row| row.status.agent.clone().unwrap_or("-".into())),
        column("STATE", width, &|row| row.status.state.to_string())
            .map(|state| state.styled(|row, palette| palette.state(row.status.state))),
        column("SINCE", from(WIDTH_FOR_SINCE, width), &|row| words::since(&row.status, now)),
        column("BRANCH", from(WIDTH_FOR_BRANCH, 20), &|row| words::branch(&row.status).unwrap_or_default().into()),
    ];
    let mut columns = Vec::from_iter(facts.into_iter().flatten());
    let room = width.saturating_sub(SELECTED.len() + columns.iter().map(|it| it.width + GAP).sum::<usize>());
    let for_task = column("TASK", room / 2, &task).map_or(0, |task| task.width + GAP);
    // A countdown is worth more than a task's first words.
    let next = column("NEXT", room.saturating_sub(for_task).max(room.min(18)), &|row| next(row, now));
    let next =
        next.map(|next| next.styled(|row, palette| row.need.as_ref().map_or(Style::new(), |_| palette.urgent())));
    let left = room.saturating_sub(next.as_ref().map_or(0, |next| next.width + GAP));
    columns.extend(next.into_iter().chain(column("TASK", left, &task).filter(|task| task.width <= left)));
    columns
}

fn next(row: &Row, now: Timestamp) -> String {
    let Row { status, need, .. } = row;
    match status.resumes_at.filter(|&at| at > now && status.state == State::Parked && status.pid.is_some()) {
        Some(at) if need.is_none() => {
            let verb = if status.hold.is_some() { "goes on in" } else { "resumes in" };
            format!("{verb} {}", when::length(at.duration_since(now)))
        }
        _ => need.clone().unwrap_or_else(|| words::outlook(status, now)),
    }
}

/// How many more there are comes first, where it is not cut off.
fn task(Row { status, task, .. }: &Row) -> String {
    match (task, status.tasks_waiting + usize::from(status.task.is_some())) {
        (None, _) => String::new(),
        (Some((_, text)), ..2) => text.clone(),
        (Some((_, text)), all) => format!("(+{}) {text}", all - 1),
    }
}

pub fn pane_title(Row { status, .. }: &Row, now: Timestamp) -> String {
    let folder = output::folder(&status.cwd, std::env::home_dir().as_deref());
    let window = status.pid.map(|_| words::window(status));
    let since = status.since.map(|at| format!("since {}", when::clock(at, now)));
    let facts = [Some(status.name.as_str()), since.as_deref(), Some(&folder), words::branch(status), window];
    Vec::from_iter(facts.into_iter().flatten()).join(" · ")
}

/// What the row has no room for, and then as much of the log as fits.
pub fn pane(row: &Row, width: usize, height: usize, palette: Palette, now: Timestamp) -> Vec<Line<'static>> {
    let wrapped = |text: &str, style| {
        let lines = if text.is_empty() { Vec::new() } else { output::wrap("", text, width) };
        lines.into_iter().take(3).map(move |line| Line::styled(line, style))
    };
    let outlook = words::outlook(&row.status, now);
    let need = row.need.as_deref().filter(|need| !outlook.contains(need)).unwrap_or_default();
    let is_urgent = row.need.is_some() && need.is_empty();
    let mut lines = Vec::from_iter(wrapped(need, palette.urgent()));
    lines.extend(wrapped(&outlook, if is_urgent { palette.urgent() } else { Style::new() }));
    lines.extend(row.task.iter().map(|(id, text)| {
        let label = if row.status.task.is_some() { "at task" } else { "next is task" };
        Line::raw(title(&format!("{label} {id}: {text}"), width))
    }));

    let log = &row.log[row.log.len().saturating_sub(height.saturating_sub(lines.len()))..];
    let times = Vec::from_iter(log.iter().map(|entry| when::clock(entry.at, now)));
    let time_width = times.iter().map(String::len).max().unwrap_or_default();
    lines.extend(log.iter().zip(times).map(|(entry, time)| {
        let start = Span::styled(format!("{time:>time_width$}  {:<13}", title(&entry.event.to_string(), 12)), FAINT);
        let detail = title(&entry.detail, width.saturating_sub(start.width()));
        Line::from(vec![start, detail.into()])
    }));
    lines
}
