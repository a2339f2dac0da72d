//! Accounts' windows, for the one line. A share is written `40/100`, since `%` begins an escape in tmux and in zsh.

use jiff::Timestamp;
use unpark_policy::{Name, Usage};
use unpark_store::Account;
use unpark_watcher::when;

use crate::figures;

/// A part of the line for each. They are named only where there are several.
pub fn parts(accounts: &[(Account, Usage)], now: Timestamp) -> Vec<String> {
    let part = |(account, usage): &(Account, Usage)| match label(account).filter(|_| accounts.len() > 1) {
        Some(label) => format!("{label} {}", windows(usage, now)),
        None => windows(usage, now),
    };
    accounts.iter().map(part).collect()
}

fn label(account: &Account) -> Option<Name> {
    figures::folder_name(account).or_else(|| account.agent.parse().ok())
}

fn windows(usage: &Usage, now: Timestamp) -> String {
    let windows = usage.windows(now).into_iter().zip(usage.as_reported()).map(|(window, reported)| {
        let (kind, used) = (figures::short_name(&window.kind), figures::whole_percent(window.used_percent));
        match (reported.resets_at, window.full_at) {
            (Some(reset), _) if reset <= now => format!("{kind} reset"),
            (Some(reset), _) if used >= 100 => format!("{kind} full until {}", when::clock(reset, now)),
            (_, Some(full)) if used < 100 => format!("{kind} {used}/100 full at {}", when::clock(full, now)),
            _ => format!("{kind} {used}/100"),
        }
    });
    let credits = usage.credits_in_use(now).then(|| "on credits".into());
    let age = figures::old_since(usage, now).map(|at| format!("as of {}", when::clock(at, now)));
    windows.chain(credits).chain(age).collect::<Vec<_>>().join(", ")
}
