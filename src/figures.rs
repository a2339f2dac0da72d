//! How every view words an account's figures.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Name, Usage, WindowKind};

/// Work goes on for this long between two replies. After that, the figures say how old they are.
const FRESH: SignedDuration = SignedDuration::from_mins(5);

/// When they were reported, if that is long enough ago to matter.
pub fn old_since(usage: &Usage, now: Timestamp) -> Option<Timestamp> {
    usage.as_of().filter(|&at| now.duration_since(at) > FRESH)
}

/// Only a full window reads as 100.
pub fn whole_percent(used: f64) -> u16 {
    used.round().min(if used < 100.0 { 99.0 } else { 999.0 }) as u16
}

/// A window, in a word that no status line takes for markup.
pub fn short_name(kind: &WindowKind) -> String {
    match kind {
        WindowKind::FiveHour => "5h".into(),
        WindowKind::SevenDay => "7d".into(),
        other => other.to_string().parse::<Name>().map_or("other".into(), |name| name.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_rounded_but_never_up_to_full() {
        assert_eq!([0.29 * 100.0, 99.7, 100.0, 104.2, 1e300].map(whole_percent), [29, 99, 100, 104, 999]);
    }
}
