//! One frame: where each part goes, and the parts around the sessions.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Clear, Padding, Paragraph};
use textwrap::core::display_width;
use unpark_policy::State;
use unpark_report::title;
use unpark_terminal::printable;

use super::model::{Dialog, KEYS, Model};
use super::palette::{FAINT, Palette, STRONG};
use super::scene::Scene;
use super::{accounts, sessions};
use crate::output;

/// The pane keeps this many lines, with its rule, however many sessions there are.
const LEAST_PANE: u16 = 7;

const FIRST_STEPS: [(&str, &str); 4] = [
    ("unpark claude", "start one; so do codex, opencode and pi"),
    ("unpark setup", "have a plain `claude` do that"),
    ("unpark drill", "watch a rehearsal, with no account"),
    ("unpark --help", "see every command"),
];

pub fn all(frame: &mut Frame, model: &mut Model, palette: Palette, now: Timestamp) {
    let area = frame.area().inner(Margin::new(1, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut top = vec![summary(&model.scene, palette)];
    let notes = model.scene.report.notes(now).into_iter().flat_map(|note| output::wrap("", &note, width));
    top.extend(notes.take(3).map(|line| Line::styled(line, palette.warning())));
    top.extend(accounts::lines(&model.scene, width, height / 4, palette, now));
    let (bottom, cursor) = footer(model, width, palette);

    let heights = [Constraint::Length(top.len() as u16), Constraint::Fill(1), Constraint::Length(bottom.len() as u16)];
    let [top_area, middle, bottom_area] = Layout::vertical(heights).areas(area);
    frame.render_widget(Text::from(top), top_area);
    if model.scene.rows.is_empty() {
        let heading =
            [Line::default(), Line::raw("No sessions. Leave with q, and type one of these:"), Line::default()];
        let lines = Vec::from_iter(heading.into_iter().chain(listed(&FIRST_STEPS, palette)));
        frame.render_widget(Paragraph::new(lines).block(rule("")), middle);
    } else {
        table_and_pane(frame, middle, model, palette, now);
    }
    frame.render_widget(Text::from(bottom), bottom_area);
    if let Some(column) = cursor {
        frame.set_cursor_position((bottom_area.x + column, bottom_area.y));
    }
    if matches!(model.dialog, Dialog::Keys) {
        keys(frame, &model.scene, palette);
    }
}

fn summary(scene: &Scene, palette: Palette) -> Line<'static> {
    let (needy, others): (Vec<_>, Vec<_>) = scene.rows.iter().partition(|row| row.need.is_some());
    let needs = (needy.len(), if needy.len() == 1 { "needs you" } else { "need you" }.into(), palette.urgent());
    let count = |state| {
        (others.iter().filter(|row| row.status.state == state).count(), state.to_string(), palette.state(state))
    };
    let counts = [needs].into_iter().chain(State::ALL.map(count)).filter(|(count, ..)| *count > 0);
    let parts =
        counts.flat_map(|(count, words, style)| [Span::raw("  "), Span::styled(format!("{count} {words}"), style)]);
    [Span::styled("unpark", STRONG)].into_iter().chain(parts).collect()
}

fn table_and_pane(frame: &mut Frame, area: Rect, model: &mut Model, palette: Palette, now: Timestamp) {
    let (rows, width) = (model.scene.rows.len(), usize::from(area.width));
    let wanted = u16::try_from(rows + 2).unwrap_or(u16::MAX);
    let room = area.height.saturating_sub(LEAST_PANE.max(area.height / 3)).max(area.height.min(5));
    let [upper, lower] = Layout::vertical([Constraint::Length(wanted.min(room)), Constraint::Fill(1)]).areas(area);

    let place =
        if wanted > room { format!("{} of {rows}", model.table.selected().unwrap_or(0) + 1) } else { String::new() };
    // Rows that have gone must not leave the end of the table empty.
    *model.table.offset_mut() = model.table.offset().min(usize::from(wanted.saturating_sub(room)));
    let table = sessions::table(&model.scene.rows, width, palette, now).block(rule(&place));
    frame.render_stateful_widget(table, upper, &mut model.table);

    if let Some(row) = model.selected() {
        let lines = sessions::pane(row, width, lower.height.saturating_sub(1).into(), palette, now);
        let heading = title(&sessions::pane_title(row, now), width.saturating_sub(4));
        frame.render_widget(Paragraph::new(lines).block(rule(&heading)), lower);
    }
}

fn rule(heading: &str) -> Block<'static> {
    let rule = Block::new().borders(Borders::TOP).border_style(FAINT);
    if heading.is_empty() {
        return rule;
    }
    rule.title(Line::from(vec![Span::raw("─ "), Span::styled(format!("{heading} "), Style::new().not_dim().bold())]))
}

/// Also gives the cursor's column in its first line, while a task is typed.
fn footer(model: &Model, width: usize, palette: Palette) -> (Vec<Line<'static>>, Option<u16>) {
    let wrapped = |text: &str, style| {
        Vec::from_iter(output::wrap("", text, width).into_iter().take(4).map(|line| Line::styled(line, style)))
    };
    let (mut lines, mut cursor) = (Vec::new(), None);
    let hints: &[_] = match &model.dialog {
        Dialog::Confirm { question, .. } => {
            lines = wrapped(question, palette.urgent());
            &[("y", "yes"), ("any other key", "no")]
        }
        Dialog::Task(name) => {
            let label = Span::styled(format!("Task for {}: ", title(name.as_str(), width / 4)), STRONG);
            let (before, after) = model.around_cursor();
            let before = end_of(before, width.saturating_sub(label.width() + 1));
            cursor = u16::try_from(label.width() + display_width(&before)).ok();
            lines.push(Line::from(vec![
                label,
                before.into(),
                printable(&String::from_iter(after.chars().take(width))).into(),
            ]));
            &[("Enter", "queue it"), ("Esc", "close, and keep the text"), ("Ctrl+U", "clear")]
        }
        _ if model.scene.rows.is_empty() => &[("?", "keys"), ("q", "quit")],
        _ => &[
            ("Enter", "attach"),
            ("r", "resume"),
            ("c", "cancel"),
            ("a", "add task"),
            ("x", "end"),
            ("?", "keys"),
            ("q", "quit"),
        ],
    };
    match &model.message {
        Some(Ok(sentence)) => lines.extend(wrapped(sentence, STRONG)),
        Some(Err(refusal)) => lines.extend(wrapped(refusal, palette.urgent())),
        None => {}
    }
    let hint =
        |&(key, does): &(&'static str, &str)| [Span::styled(key, palette.key()), Span::raw(format!(" {does}  "))];
    // In a narrow window the last two stay, which lead to the others.
    let from = |first| Line::from_iter(hints[first..].iter().flat_map(hint));
    lines.push((0..hints.len()).map(from).find(|line| line.width() <= width + 2).unwrap_or_default());
    (lines, cursor)
}

/// As much of the end of a text as fits.
fn end_of(text: &str, width: usize) -> String {
    let start = text.char_indices().rev().nth(width).map_or(0, |(at, _)| at);
    let mut end = printable(&text[start..]);
    while display_width(&end) > width {
        end.remove(0);
    }
    end
}

fn listed(pairs: &[(&str, &str)], palette: Palette) -> Vec<Line<'static>> {
    let width = pairs.iter().map(|(first, _)| display_width(first)).max().unwrap_or_default();
    let line = |&(first, second): &(&str, &str)| {
        Line::from(vec![Span::styled(format!("  {first:<width$}  "), palette.key()), Span::raw(second.to_owned())])
    };
    pairs.iter().map(line).collect()
}

fn keys(frame: &mut Frame, scene: &Scene, palette: Palette) {
    let mut lines = listed(&KEYS, palette);
    let detach_key = scene.rules.settings.detach_key.character().to_ascii_uppercase();
    lines.extend([Line::default(), Line::raw(format!("  In a session, Ctrl+{detach_key} detaches."))]);
    let text = Text::from(lines);
    let area = frame
        .area()
        .centered(Constraint::Length(text.width() as u16 + 4), Constraint::Length(text.height() as u16 + 2));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(text).block(Block::bordered().title(" Keys ").padding(Padding::right(2))), area);
}
