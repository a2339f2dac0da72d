//! From a parsed command line to its command.

use std::process::ExitCode;

use anyhow::{Result, bail};
use unpark_drill::Target;
use unpark_policy::Verb;
use unpark_watcher::programs::own_path;

use crate::cli::{AgentCommand, Command, QUOTA_DRILL};
use crate::commands::run::{self, Run};
use crate::commands::{
    attach, audit, completion, config, control, doctor, explain, hook, log, manual, mcp, pause, queue, reconcile,
    report, setup, shell, status, steer, timer, uninstall, usage,
};
use crate::common::exit_status;
use crate::input;

pub fn dispatch(command: Command) -> Result<ExitCode> {
    let done = |()| ExitCode::SUCCESS;
    match command {
        Command::Agent(AgentCommand(command)) => run::run(Run { command, ..Run::default() }),
        Command::Run(options) => run::run(options),
        Command::Attach { name } => attach::run(name.as_deref()),
        Command::Status(options) => status::run(options).map(done),
        Command::Queue(options) => queue::run(options).map(done),
        Command::Report(options) => report::run(&options).map(done),
        Command::Usage(options) => usage::run(&options).map(done),
        Command::Log(options) => log::run(&options).map(done),
        Command::Explain(options) => explain::run(&options).map(done),
        Command::Doctor(options) => doctor::run(&options),
        Command::Config => config::run(),
        Command::Resume(which) => steer::resume(&which),
        Command::Cancel(which) => steer::cancel(&which),
        Command::Stop(which) => steer::stop(&which),
        Command::Detach(which) => steer::detach(&which),
        Command::Rename { name, new } => steer::rename(&name, &new).map(done),
        Command::Priority { name, level } => steer::priority(&name, level),
        Command::Pause { until, off } => pause::run(until, off).map(done),
        Command::Reconcile { dry_run } => reconcile::run(dry_run),
        Command::ExcludeSelf { undo } => reconcile::exclude_self(undo).map(done),
        Command::Audit(options) => audit::run(options),
        Command::Prompt { name, text, calling } => {
            control::run(Some(&name), Verb::Prompt(input::text(text)?), &calling)
        }
        Command::Send { name, text, calling, .. } => {
            control::run(Some(&name), text.map(input::text).transpose()?.map_or(Verb::Interrupt, Verb::Send), &calling)
        }
        Command::Wait { name, states, calling } => control::run(name.as_deref(), Verb::Wait(states), &calling),
        Command::Read { name, calling } => control::run(name.as_deref(), Verb::Read, &calling),
        Command::AllowPrompts { name, off } => control::allow_prompts(name.as_deref(), off).map(done),
        Command::Mcp => mcp::run().map(done),
        Command::Setup(options) => setup::run(&options).map(done),
        Command::Uninstall { purge } => uninstall::run(purge),
        Command::Completions { shell } => completion::script(shell).map(done),
        Command::Man { dir } => manual::man(&dir).map(done),
        Command::Drill { subject, client } => {
            let target = match subject {
                None => Target::StandIn,
                Some(name) if name != QUOTA_DRILL => Target::Client { name, program: client },
                Some(_) if client.is_some() => {
                    bail!("`drill quota` runs only the built-in stand-in; leave out --client")
                }
                Some(_) => return unpark_drill::run_quota(&own_path()?).map(exit_status),
            };
            unpark_drill::run(&own_path()?, target).map(exit_status)
        }
        Command::InstallHook { dir, no_wake } => hook::install(dir, no_wake).map(done),
        Command::UninstallHook { dir } => hook::uninstall(dir).map(done),
        Command::InstallShell(options) => shell::install(&options).map(done),
        Command::UninstallShell(options) => shell::uninstall(&options).map(done),
        Command::InstallTimer => timer::install().map(done),
        Command::UninstallTimer => timer::uninstall().map(done),
    }
}
