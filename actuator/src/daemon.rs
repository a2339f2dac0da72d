//! The start of a session's own process: it leaves its caller's terminal, takes its task, and reports back.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::{Context, Result};
use unpark_agents::Workplace;
use unpark_agents::recipe::own_environment;
use unpark_policy::Role;
use unpark_protocol::{Reply, encode};
use unpark_store::Store;

use crate::client::Failure;
use crate::host::Host;
use crate::launch::{self, Launch, Task};
use crate::supervisor::Supervisor;
use crate::supervisor::program::Inherited;
use crate::tmux::TmuxPane;
use crate::{observer, settings};

/// The exit code with which a session says that it could not set itself up, and its program has not been run.
pub const CANNOT_SUPERVISE: u8 = 74;

enum Started {
    Supervisor(Box<Supervisor>),
    Observer(Box<Host<TmuxPane>>),
}

pub fn main() -> Result<()> {
    let (launch, mut stream) = launch::receive()?;
    rustix::process::setsid().context("cannot start a session")?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let attached = launch.window.is_some();
        let started = start(launch);
        let reply = match &started {
            Ok(Started::Supervisor(supervisor)) => Reply::Started(supervisor.name().clone()),
            Ok(Started::Observer(host)) => Reply::Started(host.driver.record.name().clone()),
            Err(error) if error.is::<io::Error>() => {
                Reply::Refused { reason: format!("{error:#}"), code: CANNOT_SUPERVISE }
            }
            Err(error) => Reply::Refused { reason: format!("{error:#}"), code: Failure::exit_code_of(error) },
        };
        // The session goes on even if whoever started it has gone.
        let _ = stream.write_all(&encode(&reply));
        // It must not keep a disk from being unmounted after its program has left it.
        std::env::set_current_dir("/")?;
        stream.set_nonblocking(true)?;
        let window = Some(tokio::net::UnixStream::from_std(stream)?).filter(|_| attached);
        match started? {
            Started::Supervisor(supervisor) => supervisor.run(window).await,
            Started::Observer(host) => observer::run(*host).await,
        }
        Ok(())
    })
}

fn start(Launch { task, window, pane }: Launch) -> Result<Started> {
    let redirected = window.is_some() && !io::stderr().is_terminal();
    let inherited = Inherited {
        size: window.unwrap_or_default(),
        settings: rustix::termios::tcgetattr(io::stdout()).ok(),
        stderr: redirected.then(|| io::stderr().as_fd().try_clone_to_owned()).transpose()?,
    };
    leave_standard_streams()?;
    let store = Store::locate()?;
    let mut awaits_name = false;
    let ((lock, mut record), command) = match task {
        Task::Adopt(running) => return Ok(Started::Observer(observer::start(store, running)?.into())),
        Task::Reopen { name, command } => (launch::take_over_record(&store, &name, Role::Supervised)?, command),
        Task::Run { name, command, agent, allow_prompts, priority, opened_over_mcp } => {
            let cwd = std::env::current_dir().context("the current folder is gone")?;
            let known = agent.as_deref().and_then(settings::agent_named);
            let workplace = known.as_ref().map(|agent| (agent.launch.workplace)(&command)).unwrap_or_default();
            // Whoever starts a session detached is told its name, and will use that.
            awaits_name = name.is_none() && window.is_some() && matches!(workplace, Workplace::Worktree(_));
            let (lock, mut record) = launch::new_record(&store, name, Role::Supervised, cwd, &workplace)?;
            (record.agent, record.session.allow_prompts, record.opened_over_mcp) =
                (agent, allow_prompts, opened_over_mcp);
            record.session.priority = priority;
            let revival = known.and_then(|agent| agent.revival);
            record.recipe = revival.map(|revival| revival.recipe(&command, &record.cwd, own_environment()));
            ((lock, record), command)
        }
    };
    record.config_dir = settings::agent_of(&record).and_then(|agent| agent.config_dir());
    (record.session.attached, record.pane) = (window.is_some(), pane);
    Ok(Started::Supervisor(Supervisor::start(store, lock, record, command, inherited, awaits_name)?.into()))
}

/// Lets go of the user's terminal and pipes, which must close when the command that started the session ends.
fn leave_standard_streams() -> io::Result<()> {
    let null = std::fs::OpenOptions::new().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}
