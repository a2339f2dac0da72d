//! `setup`: finds what this machine can use, shows it, asks, and installs it. `uninstall` is the way back.

pub mod credits;
mod plan;
mod question;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::BoolishValueParser;
use unpark_actuator::settings;
use unpark_installer::Presence;
use unpark_store::Store;

use self::plan::{Plan, Step};
use super::doctor;
use crate::common::exit_status;
use crate::output;

const WIDTH: usize = 100;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unpark setup                          shows what it will change, and asks
  unpark setup --yes --use-credits no   for a script

It is safe to repeat. `unpark uninstall` undoes it.")]
pub struct Options {
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
    /// Whether unattended work may spend usage credits, unless the settings say already
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    use_credits: Option<bool>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (store, settings) = (Store::locate()?, settings::peek());
    let can_ask = !options.yes && output::has_terminal();
    let mut plan = Plan::new(&store, &settings.as_ref().map(|(settings, _)| settings.clone()).unwrap_or_default())?;
    plan.found.iter().for_each(|(label, text)| row(label, text));

    let use_credits = match &settings {
        Ok((_, text)) if can_ask && !credits::is_decided(text) && options.use_credits.is_none() => {
            say!("\n{}", output::wrap("", credits::EXPLANATION, width()).join("\n"));
            Some(question::ask(credits::QUESTION, false)?)
        }
        _ => options.use_credits,
    };
    plan.steps.push(credits::step(settings, use_credits));

    say!("");
    plan.steps.iter().for_each(show);
    if plan.steps.iter().all(|step| step.change().is_none()) {
        say!("\nThere is nothing to change.");
    } else if !options.yes && !can_ask {
        bail!("nothing was changed, since there is no terminal to ask in; `unpark setup --yes` makes these changes");
    } else if !options.yes && !question::ask("\nMake these changes? `unpark uninstall` undoes them.", true)? {
        bail!("nothing was changed");
    }
    let is_whole = carry_out(&plan);
    plan.remember_accounts(&store);

    say!("\n`unpark doctor` says:");
    doctor::verdict(&store);
    if is_whole {
        say!("\n{}", output::wrap("", &plan.next, width()).join("\n"));
    }
    Ok(exit_status(is_whole))
}

fn show(step: &Step) {
    match step {
        Step::Install { what, presence: Presence::Absent, .. } => row("add", what),
        Step::Install { what, presence: Presence::Outdated, .. } => row("update", what),
        Step::Install { what, presence: Presence::Current, .. } | Step::Keep(what) => row("keep", what),
        Step::Skip(why) => row("skip", why),
    }
}

/// One file that cannot be changed does not keep the others from it. True if all went well.
fn carry_out(plan: &Plan) -> bool {
    let changes = Vec::from_iter(plan.steps.iter().filter_map(Step::change));
    let failures = Vec::from_iter(changes.iter().filter_map(|change| change().err()));
    failures.iter().for_each(|error| warn!("{error:#}"));
    match (changes.len(), failures.len()) {
        (0, _) => {}
        (_, 0) => say!("Done."),
        (all, failed) => warn!("{failed} of {all} changes failed; mend the above, and run this again"),
    }
    failures.is_empty()
}

fn row(label: &str, text: &str) {
    say!("{}", output::wrap(&format!("{label:<10}"), text, width()).join("\n"));
}

fn width() -> usize {
    usize::from(output::screen().columns).min(WIDTH)
}
