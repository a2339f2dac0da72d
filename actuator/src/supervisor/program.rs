//! The program in its PTY, and what is known of its terminal.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;

use anyhow::Result;
use rustix::termios::Termios;
use unpark_agents::plain;
use unpark_policy::{Access, Facts, Key, Logged, Probe, Settings};
use unpark_store::{Record, Store};
use unpark_terminal::{Modes, Pty, Screen, Size};

use super::foreground;
use crate::client::Failure;
use crate::driver::Terminal;
use crate::launch::SESSION_VARIABLE;
use crate::shell::{self, MarkId};

/// What the program takes over from the window that started it.
pub struct Inherited {
    pub size: Size,
    pub settings: Option<Termios>,
    /// An error stream that the user has redirected.
    pub stderr: Option<OwnedFd>,
}

pub struct HeldProgram {
    pub pty: Pty,
    pub size: Size,
    pub modes: Modes,
    pub screen: Screen,
    /// For a shell that marks its commands.
    pub marks: Option<MarkId>,
}

impl HeldProgram {
    pub fn spawn(
        mut process: Command,
        marks: Option<MarkId>,
        Inherited { size, settings, stderr }: Inherited,
    ) -> Result<Self> {
        let pty = Pty::spawn(&mut process, size, settings.as_ref(), stderr)
            .map_err(|error| Failure::to_run(&process, error))?;
        Ok(Self { pty, size, modes: Modes::default(), screen: Screen::new(size), marks })
    }

    pub fn resize(&mut self, size: Size) {
        if std::mem::replace(&mut self.size, size) != size {
            self.screen.resize(size);
            self.pty.resize(size);
        }
    }
}

impl Terminal for HeldProgram {
    fn facts(&self, probe: Probe, store: &Store, settings: &Settings) -> Facts {
        let access = if self.pty.unsent() == 0 { Access::Full } else { Access::Draining };
        Facts {
            agent_in_front: probe.foreground && foreground::has_agent(&self.pty, store, settings),
            access: if self.pty.takes_keys() { access } else { Access::Away },
            cooked: self.pty.is_cooked(),
            bracketed_paste: self.modes.bracketed_paste(),
            ..Facts::default()
        }
    }

    fn press(&mut self, key: &Key) {
        self.pty.write(&key.bytes());
    }

    fn write(&mut self, bytes: &[u8]) {
        self.pty.write(bytes);
    }

    fn text(&mut self) -> String {
        self.screen.text()
    }
}

/// The user's command, with what lets unpark follow an agent or a shell. Where that cannot be had, it runs without.
pub fn prepare(
    store: &Store,
    record: &Record,
    settings: &Settings,
    command: &[OsString],
    without_plugins: bool,
) -> (Command, Option<MarkId>) {
    let without = |what: &str, error: io::Error| store.log(record.name(), Logged::WARNING, format!("{what}: {error}"));
    let (mut process, marks) = match crate::settings::agent_of(record) {
        Some(_) if !settings.enabled => (plain(command), None),
        Some(agent) if without_plugins => (agent.command(command), None),
        Some(agent) => {
            let followable =
                (agent.launch.followable)(command, store).map_err(|error| without("no hook for this launch", error));
            (agent.invoke(followable.unwrap_or_else(|()| command.into())), None)
        }
        None => match shell::marked(command, store).map_err(|error| without("no marks for this shell", error)) {
            Ok(Some((process, id))) => (process, Some(id)),
            _ => (plain(command), None),
        },
    };
    process.env(SESSION_VARIABLE, record.name().as_str());
    if std::env::var_os("TERM").is_none() {
        // Started from a timer or an MCP server, it still has a terminal.
        process.env("TERM", "xterm-256color");
    }
    (process, marks)
}
