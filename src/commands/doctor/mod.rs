//! `doctor`: what is wrong, and how to fix it.

mod agents;
mod files;
mod installed;
mod notices;
mod protected_folders;
mod quota;

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use unpark_actuator::settings;
use unpark_agents::finding::{Finding, Level};
use unpark_store::Store;

use crate::common::exit_status;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark doctor            exits with 1 if anything is serious
  unpark doctor --notify   see whether a notice reaches your phone")]
pub struct Options {
    /// Also send a test notice by every route
    #[arg(long)]
    notify: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    Ok(exit_status(examine(&Store::locate()?, options.notify, |_| true)))
}

/// Only what is wrong, and the last line.
pub fn verdict(store: &Store) {
    examine(store, false, |level| level != Level::Fine);
}

/// True if nothing is serious.
fn examine(store: &Store, notify: bool, is_shown: fn(Level) -> bool) -> bool {
    let loaded = settings::load(store);
    let mut levels = Vec::new();
    // Each part is printed as it is done, since a client or a webhook may be slow to answer.
    let mut report = |subject: &str, findings: Vec<Finding>| {
        for finding in findings {
            if is_shown(finding.level) {
                print(subject, &finding);
            }
            levels.push(finding.level);
        }
    };
    let (clients, findings) = agents::clients(store);
    report("agents", findings);
    report("unpark", installed::programs());
    report("shell", installed::shell_functions());
    report("timer", installed::timer(&loaded.settings));
    report("timer", protected_folders::check(store));
    report("settings", files::settings(store, &loaded));
    report("folders", files::state(store));
    report("sessions", agents::sessions(store));
    if loaded.settings.quota.holds() {
        report("quota", quota::check(store, &clients));
    }
    report("notices", notices::routes(store, &loaded.settings));
    if notify {
        report("test", notices::send_test(&loaded.settings));
    }

    let count = |level| levels.iter().filter(|&&found| found == level).count();
    match (count(Level::Serious), count(Level::Warning)) {
        (0, 0) => say!("\nAll is well."),
        (0, warnings) => say!("\nNothing is serious. Warnings: {warnings}."),
        (serious, warnings) => say!("\nSerious: {serious}. Warnings: {warnings}."),
    }
    count(Level::Serious) == 0
}

fn print(subject: &str, finding: &Finding) {
    let mark = match finding.level {
        Level::Fine => "ok",
        Level::Warning => "warning",
        Level::Serious => "SERIOUS",
    };
    say!("{mark:<9}{subject:<10}{}", finding.text.replace('\n', " "));
    if let Some(fix) = &finding.fix {
        say!("{:19}fix: {fix}", "");
    }
}
