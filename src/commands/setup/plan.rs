//! What `setup` finds, and what it would do about it. Making a plan changes nothing.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use unpark_agents::claude::{self, bridge, hooks};
use unpark_installer::shell::{self, Shell};
use unpark_installer::timer::{self, Manager};
use unpark_installer::{Homes, Presence};
use unpark_policy::Settings;
use unpark_store::Store;
use unpark_watcher::programs::on_path;

use crate::commands;
use crate::installation::homes;
use crate::output::from_home;

/// Words in the name of a folder that is kept as it was.
const COPIES: [&str; 5] = ["bak", "backup", "old", "orig", "copy"];

type Change = Box<dyn Fn() -> Result<()>>;

pub enum Step {
    Install {
        what: String,
        presence: Presence,
        change: Change,
    },
    Keep(String),
    /// What is left out, and why.
    Skip(String),
    /// The same, where the machine could have it, or the user has asked for it. It fails the command.
    Cannot(String),
}

impl Step {
    pub fn install<T, E: Into<anyhow::Error>>(
        what: String,
        presence: Presence,
        change: impl Fn() -> Result<T, E> + 'static,
    ) -> Self {
        Self::Install { what, presence, change: Box::new(move || change().map(drop).map_err(Into::into)) }
    }

    pub fn change(&self) -> Option<&Change> {
        match self {
            Self::Install { presence: Presence::Absent | Presence::Outdated, change, .. } => Some(change),
            _ => None,
        }
    }
}

pub struct Plan {
    /// Each with its label.
    pub found: [(&'static str, String); 3],
    pub steps: Vec<Step>,
    /// What the user can do once it is carried out.
    pub next: String,
    accounts: BTreeSet<PathBuf>,
}

impl Plan {
    pub fn new(store: &Store, settings: &Settings) -> Result<Self> {
        let homes = homes()?;
        let (installed, missing): (Vec<_>, Vec<_>) =
            unpark_agents::all(|| settings.clone()).partition(|agent| on_path(agent.program()).is_some());
        let (accounts, shells) = (claude_accounts(store, &homes), shells(&homes));

        let mut steps = Vec::from_iter(accounts.iter().flat_map(|dir| or_refused("the hook", hook_and_bridge(dir))));
        steps
            .extend(accounts.is_empty().then(|| Step::Skip("the hook and the bridge: Claude Code is not here".into())));
        steps.extend(shells.iter().flat_map(|&shell| or_refused("the shell functions", functions(shell, &homes))));
        steps.extend(shells.is_empty().then(|| {
            Step::Skip("the shell functions: they are for bash, zsh and fish, and $SHELL is none of those".into())
        }));
        steps.extend(or_refused("the timer", timer(&homes, settings)));

        let names = |agents: &[unpark_agents::Agent]| list(agents.iter().map(|agent| agent.program().to_owned()));
        let absent = if missing.is_empty() { String::new() } else { format!(" (not on PATH: {})", names(&missing)) };
        let others = installed.iter().flat_map(|agent| agent.config_dirs(store)).filter(|dir| dir.is_dir());
        let all_accounts = BTreeSet::from_iter(others.chain(accounts.iter().cloned()));
        let found = [
            ("Agents", names(&installed) + &absent),
            ("Accounts", list(all_accounts.iter().map(|dir| from_home(dir)))),
            ("Shells", list(shells.iter().map(Shell::to_string))),
        ];
        let next = match installed.first().map(|agent| agent.program()) {
            None => "Install an agent, and run this again. Until then, `unpark drill` shows a rehearsal.".into(),
            Some(agent) if shells.is_empty() => format!("Start `unpark {agent}`. A bare `unpark` shows every session."),
            Some(agent) => format!("In a new shell, start `{agent}` as always. A bare `unpark` shows every session."),
        };
        let advice = shells.iter().filter_map(|&shell| commands::shell::login_advice(shell, &homes));
        let next = advice.fold(next, |next, advice| format!("{next} {advice}"));
        Ok(Self { found, steps, next, accounts })
    }

    /// So that `audit`, `doctor`, `reconcile` and `uninstall` cover them.
    pub fn remember_accounts(&self, store: &Store) {
        let remember = |dir: &PathBuf| store.remember_config_dir(&claude::AGENT.name, dir);
        if let Err(error) = self.accounts.iter().try_for_each(remember) {
            warn!("cannot note the accounts for later commands: {error}");
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| format!("{list}, {item}")).unwrap_or("none".into())
}

fn or_refused(what: &str, steps: Result<Vec<Step>>) -> Vec<Step> {
    steps.unwrap_or_else(|error| vec![Step::Cannot(format!("add {what}: {error:#}"))])
}

/// Those that unpark knows of, the one that the client would make, and any like `~/.claude-work`.
fn claude_accounts(store: &Store, homes: &Homes) -> BTreeSet<PathBuf> {
    let in_use = claude::AGENT.config_dir().filter(|_| on_path(claude::AGENT.program()).is_some());
    let known = claude::AGENT.config_dirs(store).into_iter().filter(|dir| dir.is_dir());
    let beside = homes.home.read_dir().into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_copy = name.split(|letter: char| !letter.is_alphabetic()).any(|word| COPIES.contains(&word));
        // The client keeps this file in a folder only if it was told to use that one.
        name.starts_with(".claude") && !is_copy && entry.path().join(".claude.json").is_file()
    });
    known.chain(in_use).chain(beside.map(|entry| entry.path())).collect()
}

/// The login shell, and any that has an older block. Where that gives none, those that have a start-up file.
fn shells(homes: &Homes) -> Vec<Shell> {
    let login = env::var_os("SHELL").and_then(|program| Shell::recognise(Path::new(&program)));
    let has_block = |shell| {
        let found = commands::shell::functions().ok().and_then(|wanted| shell::inspect(shell, homes, &wanted).ok());
        found.is_some_and(|found| found.presence != Presence::Absent)
    };
    let is_used = |&shell: &Shell| match login {
        Some(login) => shell == login || has_block(shell),
        None => shell.startup_file(homes).is_file(),
    };
    Shell::ALL.into_iter().filter(is_used).collect()
}

fn hook_and_bridge(dir: &Path) -> Result<Vec<Step>> {
    let programs = commands::hook::programs()?;
    let unpark = programs.wake.clone().unwrap_or_default();
    let bridge_presence = bridge::presence(dir, &unpark);
    let hook = format!("the hook in {}, which reports each stop", from_home(&hooks::settings_path(dir)));
    let bridge = format!("the bridge in {}, which resumes with no keys", from_home(&bridge::dir(dir)));
    let (presence, for_hook, for_bridge) = (hooks::presence(dir, &programs)?, dir.to_owned(), dir.to_owned());
    Ok(vec![
        Step::install(hook, presence, move || hooks::install(&for_hook, &programs)),
        Step::install(bridge, bridge_presence, move || bridge::install(&for_bridge, &unpark)),
    ])
}

fn functions(shell: Shell, homes: &Homes) -> Result<Vec<Step>> {
    let (wanted, homes) = (commands::shell::functions()?, homes.clone());
    let (file, names) = (from_home(&shell.startup_file(&homes)), wanted.names.join(", "));
    let what = format!("a block in {file}: completions, and functions that run {names} under unpark");
    let presence = shell::inspect(shell, &homes, &wanted)?.presence;
    Ok(vec![Step::install(what, presence, move || shell::install(shell, &homes, &wanted))])
}

fn timer(homes: &Homes, settings: &Settings) -> Result<Vec<Step>> {
    let (job, homes) = (commands::timer::job(settings)?, homes.clone());
    let Some(manager) = Manager::find() else {
        let why = "neither systemd nor launchd answers for this user. `unpark install-timer` gives a line for cron";
        return Ok(vec![Step::Skip(format!("the timer: {why}"))]);
    };
    let found = timer::inspect(manager, &homes, &job)?;
    let presence =
        if found.presence == Presence::Current && !found.active { Presence::Outdated } else { found.presence };
    let files = list(manager.paths(&homes).iter().map(|path| from_home(path)));
    let what = format!("the timer, which brings parked sessions back after a reboot: {files}");
    Ok(vec![Step::install(what, presence, move || timer::install(manager, &homes, &job))])
}
