//! What one session's row of the chart shows.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use unpark_policy::{Kind, after};

use super::chart::Axis;
use crate::row::{Outcome, Row};

/// How much work is shown before the first stop and after the last.
const CONTEXT: SignedDuration = SignedDuration::from_hours(6);

pub struct Strip {
    bars: Vec<(&'static str, Range<Timestamp>)>,
    resumes: Vec<Timestamp>,
}

impl Strip {
    pub fn new(rows: &[&Row], work: &[Range<Timestamp>], now: Timestamp) -> Self {
        let mut bars = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let ready = match row.kind {
                Kind::Transient => Some(row.at),
                _ => row.resets_at.map(|reset| reset.max(row.at)),
            };
            let end = row.resumed_at.unwrap_or_else(|| match row.outcome {
                Outcome::StoppedAgain => rows.get(index + 1).map_or(row.at, |next| next.at),
                Outcome::Waiting => ready.unwrap_or(row.at).max(now),
                _ => ready.unwrap_or(row.at),
            });
            let ready = ready.map_or(end, |ready| ready.min(end));
            bars.push(("limited", row.at..ready));
            bars.extend((ready < end).then_some(("lost", ready..end)));
        }
        let stopped = extent(&bars).unwrap_or(now..now);
        let (earliest, latest) = (after(stopped.start, -CONTEXT), after(stopped.end, CONTEXT));
        let work = work.iter().map(|stretch| stretch.start.max(earliest)..stretch.end.min(latest));
        // Drawn last, since a main thread may work on while its subagent is stopped.
        bars.extend(work.filter(|stretch| !stretch.is_empty()).map(|stretch| ("working", stretch)));
        Self { bars, resumes: rows.iter().filter_map(|row| row.resumed_at).collect() }
    }

    pub fn times(&self) -> impl Iterator<Item = Timestamp> + Clone {
        self.bars.iter().flat_map(|(_, bar)| [bar.start, bar.end])
    }

    pub fn draw(&self, axis: &Axis) -> Markup {
        html! {
            div.strip role="img" aria-label="A timeline of the stops listed below" {
                @for (state, bar) in &self.bars { (axis.bar(state, bar, None)) }
                @for &at in &self.resumes { (axis.mark("resumed", at, None)) }
            }
        }
    }
}

fn extent(bars: &[(&str, Range<Timestamp>)]) -> Option<Range<Timestamp>> {
    Some(bars.iter().map(|(_, bar)| bar.start).min()?..bars.iter().map(|(_, bar)| bar.end).max()?)
}
