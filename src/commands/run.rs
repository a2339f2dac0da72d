//! `run`, and `claude` which is short for it.

mod second_launch;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Args;
use unpark_actuator::client::Failure;
use unpark_actuator::daemon::CANNOT_SUPERVISE;
use unpark_actuator::launch::{self, Launch, Task};
use unpark_actuator::{headless, notices, settings};
use unpark_agents::{Agent, Invocation, Mode, plain};
use unpark_policy::{Identifier, Name, Priority, Reason, Role, SecondLaunch};
use unpark_protocol::Pane;
use unpark_store::Store;
use unpark_terminal::Size;
use unpark_watcher::programs::own_path;

use crate::common::{agent_named, load_settings};
use crate::output;

#[derive(Args, Default)]
pub struct Run {
    /// The session's name [default: the worktree's or the folder's]
    #[arg(long)]
    pub name: Option<Name>,
    /// Start it in the background
    #[arg(long)]
    pub detach: bool,
    /// Which agent the command starts, if it is a wrapper
    #[arg(long)]
    pub agent: Option<String>,
    /// Let scripts and other agents prompt this agent
    #[arg(long)]
    pub allow_prompts: bool,
    /// Who goes first after a reset: high, normal or low [default: normal]
    #[arg(long, value_name = "LEVEL")]
    pub priority: Option<Priority>,
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

pub fn run(options: Run) -> Result<ExitCode> {
    let Run { name, detach, agent, allow_prompts, priority: asked_priority, command } = options;
    let priority = asked_priority.unwrap_or_default();
    let agent = match agent {
        Some(name) => Some(agent_named(&name)?),
        None => command.first().and_then(|program| settings::agents().find(|agent| agent.is(program))),
    };
    let mode = match agent.as_ref().map_or(Mode::Interactive, |agent| (agent.launch.mode)(&command)) {
        // An agent whose output is piped prints its answer and exits.
        Mode::Interactive if agent.is_some() && !detach && !io::stdout().is_terminal() => Mode::Headless,
        mode => mode,
    };
    if !detach && (mode == Mode::OneShot || agent.is_none() && !output::has_terminal()) {
        return pass_through(&command);
    }
    let store = Store::locate()?;
    let settings = load_settings(&store);
    let (agent, command) = match (agent, mode) {
        (Some(agent), Mode::Background) if !detach => {
            return run_in_background(&agent, &command, &store, settings.enabled);
        }
        (Some(agent), Mode::Headless) if detach => {
            let options =
                ["run", "--agent", &agent.name, "--priority", &priority.to_string(), "--"].map(OsString::from);
            (None, [own_path()?.into()].into_iter().chain(options).chain(command).collect())
        }
        (Some(_), Mode::Headless) if !settings.enabled => return pass_through(&command),
        (Some(agent), Mode::Headless) => return run_headless(agent, &command, name, priority),
        (Some(_), _) if !detach && !io::stdin().is_terminal() => {
            return unsupervised("its input is not a terminal", &command);
        }
        (agent, mode) => (agent.filter(|_| mode == Mode::Interactive), command),
    };
    if let Some(agent) = &agent {
        let (name, priority) = (name.clone(), asked_priority);
        let asked = SecondLaunch { detach, name, allow_prompts, priority, ..SecondLaunch::default() };
        if let Some(code) = second_launch::join(&store, agent, &command, asked)? {
            return Ok(code);
        }
    }
    if let Some(defect) = agent.as_ref().and_then(|agent| (agent.launch.defect)(&command, &store)) {
        warn!("{defect}");
    }
    if !detach {
        mention_detached(&store);
    }
    let agent = agent.map(|agent| agent.name.to_string());
    let task = Task::Run { name, command: command.clone(), agent, allow_prompts, priority, opened_over_mcp: false };
    let launch = Launch {
        task,
        window: (!detach).then(|| Size::current().unwrap_or_default()),
        pane: Pane::current().filter(|_| !detach),
    };
    match launch::start(&launch, Command::new(own_path()?)) {
        Ok((name, _)) if detach => {
            say!("{name} is running; `unpark attach {name}` joins it");
            Ok(ExitCode::SUCCESS)
        }
        Ok((name, connection)) => super::attach::join(&name, connection),
        Err(error) if Failure::exit_code_of(&error) != CANNOT_SUPERVISE => Err(error),
        Err(error) if detach => Err(anyhow::anyhow!("{error}")),
        Err(error) => unsupervised(&error.to_string(), &command),
    }
}

/// The agent starts a process of its own, whose bridge or wake then has it adopted.
fn run_in_background(agent: &Agent, command: &[OsString], store: &Store, enabled: bool) -> Result<ExitCode> {
    if !enabled {
        return pass_through(command);
    }
    if let Some(reason) = (agent.launch.refusal)(command, store) {
        warn!("{reason}");
        return pass_through(command);
    }
    match store.prepare().and_then(|()| (agent.launch.followable)(command, store)) {
        Ok(Invocation { words: followable, .. }) => {
            if followable == command {
                warn!("this launch gets no hook and no bridge of its own; `unpark doctor` says why");
            }
            pass_through(&followable)
        }
        Err(error) => unsupervised(&format!("cannot write to {}: {error}", store.root().display()), command),
    }
}

fn run_headless(agent: Agent, command: &[OsString], name: Option<Name>, priority: Priority) -> Result<ExitCode> {
    let plan = match agent
        .headless
        .ok_or(Reason::NeedsTerminal(Identifier::new(&agent.name)))
        .and_then(|plan| plan(command))
    {
        Ok(plan) => plan,
        Err(why) => return unsupervised(&why.to_string(), command),
    };
    match headless::run(agent, command, plan, name, priority, |name, notice| {
        warn!("{name}: {}", notices::sentence(notice))
    }) {
        // Only setting up fails like this, so the command has not run yet.
        Err(error) if error.is::<io::Error>() => unsupervised(&format!("{error:#}"), command),
        outcome => outcome.map(ExitCode::from),
    }
}

fn mention_detached(store: &Store) {
    let (sessions, _) = store.records();
    let detached = sessions
        .iter()
        .filter(|record| record.live && record.session.role == Role::Supervised && !record.session.attached);
    let described: Vec<String> =
        detached.map(|record| format!("{} ({})", record.name(), record.session.state)).collect();
    if !described.is_empty() {
        warn!("still running, detached: {}; `unpark attach NAME` joins one", described.join(", "));
    }
}

fn unsupervised(why: &str, command: &[OsString]) -> Result<ExitCode> {
    warn!("this runs without unpark, and will not be resumed: {why}");
    if Store::locate().is_ok_and(|store| settings::load(&store).settings.quota.holds()) {
        warn!("nor will it be held, so it may use the reserve, or credits");
    }
    pass_through(command)
}

/// Becomes the command, so that nothing is in between.
fn pass_through(command: &[OsString]) -> Result<ExitCode> {
    let mut command = plain(command);
    let error = command.exec();
    Err(Failure::to_run(&command, error).into())
}
