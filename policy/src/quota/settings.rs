//! The `[quota]` table of the settings.

use derive_more::Display;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::window::WindowKind;
use crate::time::{TimeOfDay, after};

/// For this long after `back_at` the user is taken to be at work, so a reserve that is kept for them stays.
const WORKING_DAY: SignedDuration = SignedDuration::from_hours(8);
const SHORT_WINDOW: SignedDuration = SignedDuration::from_hours(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, which begins with the line [quota]")]
pub struct QuotaSettings {
    pub use_credits: bool,
    pub back_at: Option<TimeOfDay>,
    #[serde(skip_serializing_if = "Keep::is_empty")]
    pub keep: Keep,
}

impl Default for QuotaSettings {
    fn default() -> Self {
        Self { use_credits: true, back_at: None, keep: Keep::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a share for each window, as in { five_hour = 50, seven_day = 20 }")]
pub struct Keep {
    pub five_hour: Option<Share>,
    #[serde(alias = "weekly")]
    pub seven_day: Option<Share>,
}

impl Keep {
    pub fn of(&self, window: &WindowKind) -> Option<Share> {
        match window {
            WindowKind::FiveHour => self.five_hour,
            WindowKind::SevenDay => self.seven_day,
            _ => None,
        }
        .filter(|share| share.0 > 0.0)
    }

    fn is_empty(&self) -> bool {
        [WindowKind::FiveHour, WindowKind::SevenDay].iter().all(|window| self.of(window).is_none())
    }
}

impl QuotaSettings {
    /// Whether these settings ever hold work.
    pub fn holds(&self) -> bool {
        !self.use_credits || !self.keep.is_empty()
    }

    /// Until when the reserve of a window with this reset is of use to its owner. That may be in the past.
    pub fn kept_until(&self, window: &WindowKind, reset: Timestamp, zone: &TimeZone) -> Timestamp {
        match self.back_at.and_then(|back_at| back_at.last_before(reset, zone)) {
            None => reset,
            Some(back) if *window == WindowKind::FiveHour && after(back, SHORT_WINDOW) <= reset => Timestamp::MIN,
            Some(back) => reset.min(after(back, WORKING_DAY)),
        }
    }
}

/// A part of a window, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(try_from = "f64")]
#[display("{_0}%")]
pub struct Share(pub f64);

/// It is never NaN.
impl Eq for Share {}

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(percent: f64) -> Result<Self, String> {
        match percent {
            0.0..=100.0 => Ok(Self(percent)),
            _ => Err(format!("{percent} is no share of a window; give the percent to keep, from 0 to 100")),
        }
    }
}
