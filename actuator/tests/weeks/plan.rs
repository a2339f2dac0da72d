//! The server: a plan with two windows, which bills whatever goes past either.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Window, WindowKind};

pub const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Debug)]
pub struct TrueWindow {
    pub kind: WindowKind,
    pub used: f64,
    /// A window opens with the first request after the last one's reset.
    pub resets_at: Option<Timestamp>,
    /// How much of this window a request uses, for each percent of the short one.
    pub weight: f64,
    length: SignedDuration,
}

#[derive(Debug)]
pub struct Plan {
    pub windows: [TrueWindow; 2],
    pub billed: u64,
    /// A request is counted as it arrives. Otherwise it is counted once it has been answered.
    pub counts_on_arrival: bool,
    /// An answer brings the figures from before its own request.
    pub lags: bool,
    /// The figures are rounded down to a multiple of this.
    precision: f64,
}

impl Plan {
    pub fn new(rng: &mut Rng, start: Timestamp) -> Self {
        let (short, weight) = (SignedDuration::from_hours(5), 1.0 / f64::from(rng.u8(4..=10)));
        let five_hour =
            TrueWindow { kind: WindowKind::FiveHour, used: 0.0, resets_at: None, weight: 1.0, length: short };
        let seven_day =
            TrueWindow { kind: WindowKind::SevenDay, used: 0.0, resets_at: Some(start + WEEK), weight, length: WEEK };
        let (counts_on_arrival, lags, precision) = (rng.bool(), rng.u8(..4) > 0, if rng.bool() { 1.0 } else { 0.1 });
        Self { windows: [five_hour, seven_day], billed: 0, counts_on_arrival, lags, precision }
    }

    pub fn next_reset(&self) -> Option<Timestamp> {
        self.windows.iter().filter_map(|window| window.resets_at).min()
    }

    pub fn reset(&mut self, now: Timestamp) {
        for window in self.windows.iter_mut().filter(|window| window.resets_at == Some(now)) {
            (window.used, window.resets_at) = (0.0, None);
        }
    }

    fn open(&mut self, now: Timestamp) {
        for window in &mut self.windows {
            window.resets_at.get_or_insert(Timestamp::constant(now.as_second(), 0) + window.length);
        }
    }

    /// A request is billed if any part of it does not fit.
    pub fn count(&mut self, size: f64, now: Timestamp) {
        self.open(now);
        self.billed += u64::from(self.windows.iter().any(|window| window.used + size * window.weight > 100.0));
        self.windows.iter_mut().for_each(|window| window.used = (window.used + size * window.weight).min(100.0));
    }

    pub fn figures(&mut self, now: Timestamp) -> Vec<Window> {
        self.open(now);
        let figure = |window: &TrueWindow| Window {
            kind: window.kind.clone(),
            used_percent: (window.used / self.precision).floor() * self.precision,
            resets_at: window.resets_at,
        };
        self.windows.iter().map(figure).collect()
    }
}
