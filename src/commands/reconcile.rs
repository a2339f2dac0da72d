//! `reconcile` and `exclude-self`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result};
use unpark_actuator::{adopt, client, reconcile};
use unpark_policy::Request;
use unpark_store::Store;

use crate::common::exit_status;

pub fn run(dry_run: bool) -> Result<ExitCode> {
    let (mut reports, mut failures) = (0, 0);
    reconcile::run(&Store::locate()?, dry_run, |outcome| {
        reports += 1;
        match outcome {
            Ok(done) => say!("{done}"),
            Err(error) => {
                failures += 1;
                warn!("{error:#}");
            }
        }
    })?;
    if reports == 0 && (dry_run || io::stdout().is_terminal()) {
        // Under cron, any output is a mail.
        say!("Nothing is uncovered.");
    }
    Ok(exit_status(failures == 0))
}

pub fn exclude_self(undo: bool) -> Result<()> {
    let outside = "no agent is running this command; in Claude Code, type `! unpark exclude-self`";
    say!("{}", client::ask(&adopt::own_session(&Store::locate()?)?.context(outside)?, Request::Exclude(!undo))?);
    Ok(())
}
