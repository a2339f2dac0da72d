//! `usage`. It reads what the agents have reported, and asks no provider.

mod bars;
pub mod report;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use unpark_actuator::settings;
use unpark_store::Store;

use self::report::Report;
use crate::common::load_settings;
use crate::{output, sessions};

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark usage
  unpark usage --json | jq '.accounts[].windows[] | select(.full_at)'")]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let store = Store::locate()?;
    let (accounts, now) = (report::accounts(&store), Timestamp::now());
    let rules = settings::rules(&store, load_settings(&store));
    if options.json {
        return output::json(&Report::new(&accounts, &rules, now));
    }
    let records = sessions::all(&store);
    let sections = accounts.iter().map(|(account, usage)| {
        let sessions: Vec<_> = records.iter().filter(|record| store.is_on(record, account)).collect();
        bars::account(account, usage, &sessions, &rules, now)
    });
    say!("{}", sections.reduce(|text, section| format!("{text}\n\n{section}")).unwrap_or_else(bars::nothing_known));
    Ok(())
}
