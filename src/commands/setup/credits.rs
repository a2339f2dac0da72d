//! The one setting that `setup` asks about.

use anyhow::Result;
use unpark_actuator::settings::{self, Problem};
use unpark_installer::{Presence, file, setting};
use unpark_policy::Settings;

use super::plan::Step;
use crate::output;

pub const EXPLANATION: &str = "An account that has usage credits is billed once its plan's limit is reached. unpark can \
    hold unattended work just short of that limit, and go on at the reset. Work that you watch is never held.";
pub const QUESTION: &str = "May unattended work spend credits?";

/// Whether the text of a good settings file sets it, to either value.
pub fn is_decided(text: &str) -> bool {
    let sets_it = |line: &str| {
        line.split('#').next().unwrap_or_default().to_lowercase().replace('-', "_").contains("use_credits")
    };
    text.lines().any(sets_it)
}

pub fn step(file: Result<(Settings, String), Problem>, answer: Option<bool>) -> Step {
    let place = output::from_home(&settings::path());
    let line = |may: bool| format!("use_credits = {may}");
    let meaning =
        |may| if may { "unattended work may spend credits" } else { "unattended work is held short of the limit" };
    let (settings, text) = match file {
        Ok(file) => file,
        Err(problem) => return Step::Cannot(format!("tell whether credits may be spent: {problem}")),
    };
    match (answer, settings.quota.use_credits) {
        (Some(wanted), now) if is_decided(&text) && wanted != now => {
            Step::Cannot(format!("set `{}`, since {place} has `{}`; change it there", line(wanted), line(now)))
        }
        (_, now) if is_decided(&text) => Step::Keep(format!("`{}` in {place}: {}", line(now), meaning(now))),
        (None, now) => Step::Skip(format!("the question of credits, so {}; `--use-credits no` holds it", meaning(now))),
        (Some(wanted), _) if !is_good(&setting::with(Some(&text), "quota", &line(wanted)), wanted) => {
            Step::Cannot(format!("set `{}`, since {place} has `quota` on one line; add it there", line(wanted)))
        }
        (Some(wanted), _) => {
            let add =
                move || file::edit(&settings::path(), |text| Ok(Some(setting::with(text, "quota", &line(wanted)))));
            Step::install(format!("`{}` in {place}: {}", line(wanted), meaning(wanted)), Presence::Absent, add)
        }
    }
}

fn is_good(text: &str, wanted: bool) -> bool {
    settings::parse(text).is_ok_and(|settings| settings.quota.use_credits == wanted)
}

/// Takes out what `setup` wrote, and says whether there was anything.
pub fn uninstall() -> Result<bool> {
    let path = settings::path();
    let removed = file::take_out(&path, |text| Ok(setting::without(text)), ("these lines", setting::lines_in))?;
    // It stays if the user keeps something there.
    let _ = path.parent().filter(|_| removed).map(std::fs::remove_dir);
    Ok(removed)
}
