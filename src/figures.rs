//! How every view words an account's figures.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Name, Share, Usage, WindowKind};
use unpark_store::Account;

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

/// How many of a bar's cells are used, free and kept. Only a full window fills it.
pub fn bar(used: f64, kept: Option<Share>, all: u8) -> [usize; 3] {
    let cells = |percent: f64| (percent / 100.0 * f64::from(all)).round() as u8;
    let used = cells(used).min(if used < 100.0 { all - 1 } else { all });
    let kept = kept.map_or(0, |share| cells(share.0).max(1)).min(all - used);
    [used, all - used - kept, kept].map(usize::from)
}

/// It tells two accounts of one agent apart.
pub fn folder_name(account: &Account) -> Option<Name> {
    account.config_dir.file_name()?.to_str()?.trim_start_matches('.').parse().ok()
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
