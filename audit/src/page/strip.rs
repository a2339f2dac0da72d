//! Lays one session out along a line. Places are fractions of its length.

use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Kind, after};

use crate::row::{Outcome, Row};

/// How much work is shown before the first stop and after the last.
const CONTEXT: SignedDuration = SignedDuration::from_hours(6);
const SHORTEST: SignedDuration = SignedDuration::from_mins(5);
/// As many as fit on a phone.
const MAX_TICKS: i64 = 5;
const TICK_MINUTES: [i64; 11] = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720];
const MINUTES_A_DAY: i64 = 24 * 60;

pub struct Strip {
    shown: Range<Timestamp>,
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
        let all = extent(&bars).unwrap_or(stopped);
        let shown = all.start..all.end.max(after(all.start, SHORTEST));
        Self { shown, bars, resumes: rows.iter().filter_map(|row| row.resumed_at).collect() }
    }

    /// Each bar's state, start and length.
    pub fn bars(&self) -> impl Iterator<Item = (&'static str, f64, f64)> {
        self.bars
            .iter()
            .map(|(state, bar)| (*state, self.place(bar.start), self.place(bar.end) - self.place(bar.start)))
    }

    pub fn resumes(&self) -> impl Iterator<Item = f64> {
        self.resumes.iter().map(|&at| self.place(at))
    }

    /// Round local times, clear of both ends.
    pub fn ticks(&self, zone: &TimeZone) -> Vec<(f64, String)> {
        let least = self.length().as_mins() / MAX_TICKS;
        let whole_days = (least / MINUTES_A_DAY + 1) * MINUTES_A_DAY;
        let step = 60 * TICK_MINUTES.into_iter().find(|&minutes| minutes >= least).unwrap_or(whole_days);
        let offset = i64::from(zone.to_offset(self.shown.start).seconds());
        let first = (self.shown.start.as_second() + offset).div_euclid(step) + 1;
        let times = (first..=first + MAX_TICKS).filter_map(|tick| Timestamp::from_second(tick * step - offset).ok());
        let label = |at| {
            let local = zone.to_datetime(at);
            let is_date = step >= 60 * MINUTES_A_DAY || (local.hour(), local.minute()) == (0, 0);
            local.strftime(if is_date { "%b %-d" } else { "%H:%M" }).to_string()
        };
        times.map(|at| (self.place(at), label(at))).filter(|(place, _)| (0.04..0.96).contains(place)).collect()
    }

    fn length(&self) -> SignedDuration {
        self.shown.end.duration_since(self.shown.start)
    }

    fn place(&self, at: Timestamp) -> f64 {
        at.duration_since(self.shown.start).div_duration_f64(self.length())
    }
}

fn extent(bars: &[(&str, Range<Timestamp>)]) -> Option<Range<Timestamp>> {
    Some(bars.iter().map(|(_, bar)| bar.start).min()?..bars.iter().map(|(_, bar)| bar.end).max()?)
}
