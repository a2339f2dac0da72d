//! When a stop is resumed, and when it no longer is.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::park::{Phase, Spent};
use crate::event::{Kind, Reset, Stop};
use crate::reason::Reason;
use crate::settings::Settings;
use crate::time::{Period, after, within};

const EXACT_MARGIN: Period = Period(SignedDuration::from_millis(500));
const ROUNDED_MARGIN: Period = Period::secs(60);
const PROBES: [Period; 3] = [Period::mins(15), Period::mins(30), Period::hours(1)];
/// A resume that meets its limit again this soon after the reset was only early, as by a clock that runs ahead.
const EARLY: SignedDuration = SignedDuration::from_secs(30);
/// The wait after each such resume. There are no more free tries than this.
const EARLY_WAITS: [Period; 4] = [Period::secs(2), Period::secs(3), Period::secs(5), Period::secs(10)];
/// A `backoff` that begins with no more than this tries again within seconds by itself.
const QUICK_BACKOFF: Period = Period::secs(5);

/// Everything that a session consults and does not own.
#[derive(Clone, Debug)]
pub struct Rules {
    pub settings: Settings,
    pub zone: TimeZone,
    /// `Timestamp::MAX` for a pause with no end.
    pub paused_until: Option<Timestamp>,
}

impl Rules {
    /// The first moment from `at` on that neither a pause nor `hold` covers.
    pub fn free_from(&self, at: Timestamp) -> Timestamp {
        let mut at = self.paused_until.map_or(at, |until| until.max(at));
        for _ in 0..=self.settings.hold.len() {
            match self.settings.hold.iter().find_map(|hours| hours.end(at, &self.zone)) {
                Some(end) => at = end,
                None => return at,
            }
        }
        // The hours cover the whole day.
        Timestamp::MAX
    }

    /// How long after a reset that is known to the second it has come for certain.
    pub(crate) fn exact_margin(&self) -> SignedDuration {
        self.settings.margin.unwrap_or(EXACT_MARGIN).0
    }

    /// When to resume, were nothing holding it.
    pub(crate) fn due(&self, stop: &Stop, spent: &Spent, slot: u32) -> Timestamp {
        match (stop.cause.kind, stop.cause.reset) {
            (Kind::UsageLimit, Some(reset)) if reset.at > stop.at => {
                let margin = self.settings.margin.unwrap_or(if reset.exact { EXACT_MARGIN } else { ROUNDED_MARGIN });
                after(reset.at, margin.0 + spread(slot))
            }
            (Kind::UsageLimit, Some(_)) if spent.early > 0 => after(stop.at, step(&EARLY_WAITS, spent.early - 1)),
            (Kind::UsageLimit, Some(_)) => after(stop.at, step(&self.settings.backoff, spent.limited)),
            (Kind::UsageLimit, None) => after(stop.at, step(&PROBES, spent.limited)),
            _ => {
                let wait = step(&self.settings.backoff, spent.failed.saturating_add(spent.offline));
                after(stop.at, wait.mul_f64(jitter(stop.at)).max(stop.cause.asked_wait.unwrap_or_default()))
            }
        }
    }

    /// Whether the resume for `before`, which has met `stop`, was a moment early and so costs no attempt.
    pub(crate) fn was_early(&self, before: &Stop, stop: &Stop, spent: &Spent) -> bool {
        let Some((reset, again)) = before.cause.reset.zip(stop.cause.reset) else { return false };
        // A marker has the reset only to the minute.
        let is_same_limit = reset.at <= stop.at && within(reset.at, ROUNDED_MARGIN.0, again.at);
        let backs_off_long = self.settings.backoff.first().is_some_and(|&wait| wait > QUICK_BACKOFF);
        let is_only_try = self.settings.max_attempts == 1 && spent.early == 0;
        is_same_limit
            && within(reset.at, EARLY, stop.at)
            && (spent.early as usize) < EARLY_WAITS.len()
            && (backs_off_long || is_only_try)
    }

    /// Whether a stop is waited for at all.
    pub(crate) fn verdict(&self, stop: &Stop, spent: &Spent) -> Phase {
        let Settings { max_attempts, max_wait, retry_for, .. } = &self.settings;
        let label = stop.cause.label.clone();
        match stop.cause.kind {
            Kind::NeedsHuman => Phase::NeedsHuman { reason: Reason::from(label).and(Reason::Incurable) },
            Kind::UsageLimit if stop.cause.reset.is_some_and(|reset| reset.at > after(stop.at, max_wait.0)) => {
                Phase::NeedsHuman { reason: Reason::from(label).and(Reason::PastMaxWait(*max_wait)) }
            }
            Kind::UsageLimit if spent.limited >= *max_attempts => {
                Phase::GaveUp { reason: Reason::OutOfAttempts(label, *max_attempts) }
            }
            Kind::Transient if spent.retried_for >= retry_for.0 => {
                Phase::GaveUp { reason: Reason::OutOfTime(label, *retry_for) }
            }
            _ => Phase::Waiting,
        }
    }
}

/// The moment from which a limit has lifted for certain.
pub(super) fn surely_lifted(reset: Reset) -> Timestamp {
    if reset.exact { reset.at } else { after(reset.at, ROUNDED_MARGIN.0) }
}

/// The last step repeats.
fn step(ladder: &[Period], taken: u32) -> SignedDuration {
    ladder.get(taken as usize).or(ladder.last()).map_or(PROBES[0].0, |period| period.0)
}

/// Ten sessions go 0.7 s apart, and each further ten fall between them, all within 7 s.
fn spread(slot: u32) -> SignedDuration {
    SignedDuration::from_millis(i64::from(slot % 10 * 700 + slot / 10 % 10 * 70))
}

/// A factor within 15% of one. The moment of the stop is its seed, so it is the same each time it is asked for.
fn jitter(at: Timestamp) -> f64 {
    let mixed = at.as_millisecond().unsigned_abs().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
    0.85 + 0.3 * mixed as f64 / f64::from(u16::MAX)
}
