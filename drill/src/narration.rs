//! What a drill prints: each event as it happens, and then its checks.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Instant;

use crate::terminal::Terminal;

/// Whether it passed, and what it claims.
pub(crate) type Check = (bool, String);

pub(crate) struct Narrator {
    began: Instant,
}

impl Narrator {
    pub fn begin() -> Self {
        Self { began: Instant::now() }
    }

    pub fn tell(&self, who: &str, what: impl Display) {
        say(format!("{:>5.1}s  {who:<6}  {what}", self.began.elapsed().as_secs_f64()));
    }
}

/// Says whether every check passed.
pub(crate) fn report(checks: &[Check], window: &Terminal) -> bool {
    say("\nChecked:");
    for (passed, claim) in checks {
        say(format!("  {:<6} {claim}", if *passed { "ok" } else { "FAILED" }));
    }
    let passed = checks.iter().all(|(passed, _)| *passed);
    if !passed {
        let screen: Vec<char> = window.text().chars().filter(|&c| c != '─' && !c.is_control()).collect();
        let end: String = screen[screen.len().saturating_sub(600)..].iter().collect();
        say(format!("\nThe agent's window ended with:\n  {end}"));
    }
    say(if passed { "\nThe drill passed." } else { "\nThe drill failed." });
    passed
}

/// A reader that has gone away is no reason to leave a session running.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}
