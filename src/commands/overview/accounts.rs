//! Each account's windows, as bars.

use jiff::Timestamp;
use ratatui::text::{Line, Span};
use unpark_agents::{AGENTS, Agent};
use unpark_policy::{Rules, Share, Usage, WindowUse, counted};
use unpark_report::title;
use unpark_store::Account;
use unpark_watcher::when;

use super::palette::{FAINT, Palette, STRONG};
use super::scene::Scene;
use crate::commands::usage::report::kept_percent;
use crate::figures;

const LABEL_WIDTH: usize = 18;
/// All of a line with two windows but its label and its bars.
const WORDS_WIDTH: usize = 51;
const NEARLY_FULL: u16 = 80;

/// No more than `height` lines.
pub fn lines(scene: &Scene, width: usize, height: usize, palette: Palette, now: Timestamp) -> Vec<Line<'static>> {
    let labels = Vec::from_iter(scene.accounts.iter().map(|(account, _)| Span::styled(label(account), STRONG)));
    let indent = labels.iter().map(Span::width).max().unwrap_or_default();
    let cells = (width.saturating_sub(indent + WORDS_WIDTH) / 2).clamp(5, 12) as u8;
    let mut lines = Vec::new();
    for (index, (label, (_, usage))) in labels.into_iter().zip(&scene.accounts).enumerate() {
        let padding = Span::raw(" ".repeat(indent - label.width()));
        let mut own = vec![Line::from(vec![label, padding])];
        for piece in pieces(usage, &scene.rules, cells, palette, now) {
            match own.last_mut().filter(|line| line.width() == indent || line.width() + 2 + piece.width() <= width) {
                Some(line) => line.spans.extend([Span::raw("  ")].into_iter().chain(piece)),
                None => own.push([Span::raw(" ".repeat(indent + 2))].into_iter().chain(piece).collect()),
            }
        }
        let left = scene.accounts.len() - index;
        if lines.len() + own.len() + usize::from(left > 1) > height {
            lines.push(Line::styled(
                format!(
                    "`unpark usage` shows {}",
                    counted(left, if index == 0 { "account" } else { "further account" })
                ),
                FAINT,
            ));
            break;
        }
        lines.extend(own);
    }
    lines
}

fn label(account: &Account) -> String {
    let is_usual = |agent: &Agent| agent.default_config_dir().as_ref() == Some(&account.config_dir);
    let own = figures::folder_name(account).filter(|_| !AGENTS.iter().any(is_usual));
    let name = own.map_or(account.agent.clone(), |name| name.to_string());
    title(&account.provider.iter().fold(name, |name, provider| format!("{name}/{provider}")), LABEL_WIDTH)
}

/// What is not to be broken across lines.
fn pieces(usage: &Usage, rules: &Rules, cells: u8, palette: Palette, now: Timestamp) -> Vec<Line<'static>> {
    let windows = usage.windows(now);
    let filling = windows.iter().filter(|window| window.used_percent < 100.0);
    let pace = filling.filter_map(|window| Some((window.full_at?, figures::short_name(&window.kind)))).min();
    let pace = pace.map(|(at, kind)| {
        Span::styled(format!("{kind} full by {} at this pace", when::clock(at, now)), palette.warning()).into()
    });
    let credits = usage.credits_in_use(now).then(|| Span::styled("on credits", palette.urgent()).into());
    let age =
        figures::old_since(usage, now).map(|at| Span::styled(format!("as of {}", when::clock(at, now)), FAINT).into());
    let bars = windows.iter().map(|window| bar(window, rules, cells, palette, now));
    bars.chain(credits).chain(pace).chain(age).collect()
}

fn bar(window: &WindowUse, rules: &Rules, cells: u8, palette: Palette, now: Timestamp) -> Line<'static> {
    let kept = Some(Share(kept_percent(window, rules, now))).filter(|share| share.0 > 0.0);
    let [used, free, kept] = figures::bar(window.used_percent, kept, cells);
    let percent = figures::whole_percent(window.used_percent);
    let style = match percent {
        100.. => palette.urgent(),
        NEARLY_FULL.. => palette.warning(),
        _ => palette.fine(),
    };
    let reset = window.resets_at.map(|at| format!("resets {}", when::clock(at, now))).unwrap_or_default();
    Line::from(vec![
        Span::raw(figures::short_name(&window.kind) + " "),
        Span::styled("█".repeat(used), style),
        Span::styled("░".repeat(free) + &"=".repeat(kept), FAINT),
        Span::raw(format!(" {percent:>3}% ")),
        Span::styled(format!("{reset:<12}"), FAINT),
    ])
}
