//! Rows along one time axis. The audit's page and the report's both draw with it.

use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use unpark_policy::after;

const SHORTEST: SignedDuration = SignedDuration::from_mins(1);
/// As many as fit on a phone.
const MAX_TICKS: i64 = 5;
const TICK_MINUTES: [i64; 11] = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720];
const MINUTES_A_DAY: i64 = 24 * 60;
/// A longer chart has its times again after so many rows.
const ROWS_AN_AXIS: usize = 12;

pub struct Axis(Range<Timestamp>);

impl Axis {
    /// One that holds all of these times. `None` if there are none.
    pub fn around(times: impl Iterator<Item = Timestamp> + Clone) -> Option<Self> {
        let (first, last) = times.clone().min().zip(times.max())?;
        Some(Self(first..last.max(after(first, SHORTEST))))
    }

    /// How far along it is, in percent.
    pub fn place(&self, at: Timestamp) -> f64 {
        100.0 * at.duration_since(self.0.start).div_duration_f64(self.length()).clamp(0.0, 1.0)
    }

    pub fn bar(&self, class: &str, span: &Range<Timestamp>, title: Option<String>) -> Markup {
        let (left, right) = (self.place(span.start), self.place(span.end));
        html! { i class=(class) title=[title] style=(format!("left:{left:.2}%;width:{:.2}%", right - left)) {} }
    }

    pub fn mark(&self, class: &str, at: Timestamp, title: Option<String>) -> Markup {
        html! { i class=(class) title=[title] style=(format!("left:{:.2}%", self.place(at))) {} }
    }

    /// Each row is its label, and what is drawn along the axis.
    pub fn chart(&self, rows: &[(Markup, Markup)], zone: &TimeZone) -> Markup {
        let ticks = self.ticks(zone);
        html! {
            @for rows in rows.chunks(ROWS_AN_AXIS) {
                div.chart {
                    @for (left, _) in &ticks { hr style=(format!("left:{left:.2}%")); }
                    @for (label, drawn) in rows { header { (label) } (drawn) }
                }
                div.axis { @for (left, label) in &ticks { span style=(format!("left:{left:.2}%")) { (label) } } }
            }
        }
    }

    /// Round local times, clear of both ends.
    fn ticks(&self, zone: &TimeZone) -> Vec<(f64, String)> {
        let least = self.length().as_mins() / MAX_TICKS;
        let whole_days = (least / MINUTES_A_DAY + 1) * MINUTES_A_DAY;
        let step = 60 * TICK_MINUTES.into_iter().find(|&minutes| minutes >= least).unwrap_or(whole_days);
        let offset = i64::from(zone.to_offset(self.0.start).seconds());
        let first = (self.0.start.as_second() + offset).div_euclid(step) + 1;
        let times = (first..=first + MAX_TICKS).filter_map(|tick| Timestamp::from_second(tick * step - offset).ok());
        let label = |at| {
            let local = zone.to_datetime(at);
            let is_date = step >= 60 * MINUTES_A_DAY || (local.hour(), local.minute()) == (0, 0);
            local.strftime(if is_date { "%b %-d" } else { "%H:%M" }).to_string()
        };
        times.map(|at| (self.place(at), label(at))).filter(|(place, _)| (4.0..96.0).contains(place)).collect()
    }

    fn length(&self) -> SignedDuration {
        self.0.end.duration_since(self.0.start)
    }
}
