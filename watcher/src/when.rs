//! Times as a person reads them.

use jiff::{SignedDuration, Timestamp};

use crate::zone;

/// "09:12" within a day of now, "Mon 09:12" within a week, and else with its date.
pub fn clock(at: Timestamp, now: Timestamp) -> String {
    let format = match at.duration_since(now).abs().as_hours() {
        0..20 => "%H:%M",
        20..144 => "%a %H:%M",
        _ => "%b %-d %H:%M",
    };
    zone::local().to_datetime(at).strftime(format).to_string()
}

/// The two largest units: "2h 05m".
pub fn length(duration: SignedDuration) -> String {
    match duration.as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// "until 09:12", also for a pause with no end.
pub fn until(at: Timestamp, now: Timestamp) -> String {
    if at == Timestamp::MAX { "until the pause or hold ends".into() } else { format!("until {}", clock(at, now)) }
}
