//! Lengths of time and hours of the day, as people write them.

use std::fmt;
use std::str::FromStr;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

/// `at + wait`, stopping at the end of time.
pub fn after(at: Timestamp, wait: SignedDuration) -> Timestamp {
    at.saturating_add(wait).unwrap_or(at)
}

/// Whether `wait` has yet to pass since `mark`. A mark far in the future means that the clock was set back, and
/// holds nothing up.
pub fn within(mark: Timestamp, wait: SignedDuration, now: Timestamp) -> bool {
    now.duration_since(mark).abs() < wait
}

/// A length of time such as "30s", "1h 30m" or "8d".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(pub SignedDuration);

impl Period {
    pub const fn secs(seconds: i64) -> Self {
        Self(SignedDuration::from_secs(seconds))
    }

    pub const fn mins(minutes: i64) -> Self {
        Self::secs(minutes * 60)
    }

    pub const fn hours(hours: i64) -> Self {
        Self::mins(hours * 60)
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text.trim().to_lowercase().parse::<Span>().ok();
        span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .filter(|length| !length.is_negative() && length.as_hours() <= 24 * 3660)
            .map(Self)
            .ok_or_else(|| format!(r#"{text:?} is not a length of time; write it like "30s", "5m", "12h" or "8d""#))
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0.as_hours() / 24 {
            days @ 2.. if self.0 == SignedDuration::from_hours(days * 24) => write!(formatter, "{days}d"),
            _ => write!(formatter, "{:#}", self.0),
        }
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

/// Local hours of every day, such as "09:00-17:00" or "22:00-06:00".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hours {
    from: Time,
    to: Time,
}

impl Hours {
    /// When these hours end, if `at` falls in them.
    pub fn end(self, at: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let local = zone.to_datetime(at);
        let date = match (local.time() >= self.from, local.time() < self.to, self.from < self.to) {
            (true, true, true) | (_, true, false) => local.date(),
            (true, _, false) => local.date().tomorrow().ok()?,
            _ => return None,
        };
        let end = zone.to_ambiguous_timestamp(date.to_datetime(self.to));
        end.compatible().ok().filter(|&end| end > at).or_else(|| end.later().ok())
    }
}

impl TryFrom<String> for Hours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let clock = |clock: &str| match clock.trim().split_once(':')? {
            ("24", "00") => Some(Time::midnight()),
            (hour, minute) => Time::new(hour.parse().ok()?, minute.parse().ok()?, 0, 0).ok(),
        };
        let parsed =
            text.split_once(['-', '–']).and_then(|(from, to)| Some(Self { from: clock(from)?, to: clock(to)? }));
        parsed
            .filter(|hours| hours.from != hours.to)
            .ok_or_else(|| format!(r#"{text:?} is not a part of the day; write it like "09:00-17:00""#))
    }
}

impl From<Hours> for String {
    fn from(hours: Hours) -> Self {
        format!("{}-{}", hours.from.strftime("%H:%M"), hours.to.strftime("%H:%M"))
    }
}

/// A local time of every day, such as "09:00" or "9am".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeOfDay(Time);

impl TimeOfDay {
    pub fn last_before(self, at: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let days = zone.to_datetime(at).date().series(Span::new().days(-1)).take(2);
        days.filter_map(|day| zone.to_timestamp(day.to_datetime(self.0)).ok()).find(|&time| time < at)
    }
}

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let compact = text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm").replace(char::is_whitespace, "");
        let time = ["%H:%M", "%H:%M:%S", "%I:%M%P", "%I%P"].iter().find_map(|form| Time::strptime(form, &compact).ok());
        time.map(Self).ok_or_else(|| format!(r#"{text:?} is not a time of day; write it like "09:00" or "9am""#))
    }
}

impl From<TimeOfDay> for String {
    fn from(time: TimeOfDay) -> Self {
        time.0.strftime("%H:%M").to_string()
    }
}
