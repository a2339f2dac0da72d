//! `setup`: finds what this machine can use, shows it, asks, and installs it. `uninstall` is the way back.

pub mod credits;
mod plan;
mod question;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use unpark_actuator::settings;
use unpark_installer::Presence;
use unpark_policy::counted;
use unpark_store::Store;

use self::plan::{Plan, Step};
use super::doctor;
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
    #[arg(long, value_name = "yes|no", value_parser = yes_or_no(), ignore_case = true, hide_possible_values = true)]
    use_credits: Option<bool>,
}

fn yes_or_no() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["yes", "no"]).map(|answer| answer.eq_ignore_ascii_case("yes"))
}

pub fn run(options: &Options) -> Result<()> {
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
    let failed = carry_out(&plan);
    if options.yes || can_ask {
        plan.remember_accounts(&store);
    }

    say!("\n`unpark doctor` says:");
    doctor::verdict(&store);
    let left = Vec::from_iter(plan.steps.iter().filter(|step| matches!(step, Step::Cannot(_))));
    say!("");
    left.iter().for_each(|step| show(step));
    match failed + left.len() {
        0 => say!("{}", output::wrap("", &plan.next, width()).join("\n")),
        undone => bail!("{} left undone; mend what is said above, and run this again", counted(undone, "step")),
    }
    Ok(())
}

fn show(step: &Step) {
    match step {
        Step::Install { what, presence: Presence::Absent, .. } => row("add", what),
        Step::Install { what, presence: Presence::Outdated, .. } => row("update", what),
        Step::Install { what, presence: Presence::Current, .. } | Step::Keep(what) => row("keep", what),
        Step::Skip(why) => row("skip", why),
        Step::Cannot(why) => row("CANNOT", why),
    }
}

/// One file that cannot be changed does not keep the others from it. Gives how many have failed.
fn carry_out(plan: &Plan) -> usize {
    let changes = Vec::from_iter(plan.steps.iter().filter_map(Step::change));
    let failures = Vec::from_iter(changes.iter().filter_map(|change| change().err()));
    failures.iter().for_each(|error| warn!("{error:#}"));
    if !changes.is_empty() && failures.is_empty() {
        say!("Done.");
    }
    failures.len()
}

fn row(label: &str, text: &str) {
    say!("{}", output::wrap(&format!("{label:<10}"), text, width()).join("\n"));
}

fn width() -> usize {
    usize::from(output::screen().columns).min(WIDTH)
}
