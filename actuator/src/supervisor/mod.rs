//! The host that holds a program's PTY, and passes bytes between that and the user's window.

mod foreground;
pub mod program;
mod relay;
mod title;
mod window;

use std::ffi::OsString;

use anyhow::Result;
use jiff::Timestamp;
use tokio::net::UnixStream;
use tokio::signal::unix::{self, SignalKind};
use unpark_agents::Workplace;
use unpark_policy::{Channel, Effect, Input, Logged, MAX_TEXT, Name, ProcessEffect, Program, Signal};
use unpark_protocol::Reply;
use unpark_store::{Record, SessionLock, Store};
use unpark_terminal::{Change, InputReader, Scanner};
use unpark_watcher::process::Identity;

use self::program::{HeldProgram, Inherited, prepare};
use self::title::Title;
use self::window::Window;
use crate::client::Failure;
use crate::host::Host;
use crate::{naming, notices, observer};

pub struct Supervisor {
    host: Host<HeldProgram>,
    /// For the child, for being told to terminate, and for a hang-up.
    signals: [unix::Signal; 3],
    window: Option<Window>,
    input: InputReader,
    last_input: Timestamp,
    scanner: Scanner,
    /// What undoes the modes that the window was left in when it stalled.
    undo_stalled: String,
    title: Title,
    /// It is to be named after the worktree that its agent makes.
    awaits_name: bool,
    /// The name that its window knows it by.
    told_name: Name,
}

impl Supervisor {
    pub fn start(
        store: Store,
        lock: SessionLock,
        record: Record,
        command: Vec<OsString>,
        inherited: Inherited,
        awaits_name: bool,
    ) -> Result<Self> {
        let on = unix::signal;
        let signals = [on(SignalKind::child())?, on(SignalKind::terminate())?, on(SignalKind::hangup())?];
        let mut host = Host::new(store, lock, record, |store, record, settings| {
            let (process, marks) = prepare(store, record, settings, &command, false);
            HeldProgram::spawn(process, marks, inherited)
        })?;
        host.command = command;
        let (input, last_input, scanner, undo_stalled, title) = Default::default();
        let told_name = host.driver.record.name().clone();
        let mut supervisor = Self {
            host,
            signals,
            window: None,
            input,
            last_input,
            scanner,
            undo_stalled,
            title,
            awaits_name,
            told_name,
        };
        supervisor.started();
        Ok(supervisor)
    }

    pub fn name(&self) -> &Name {
        self.host.driver.record.name()
    }

    fn program(&mut self) -> &mut HeldProgram {
        &mut self.host.driver.terminal
    }

    fn started(&mut self) {
        let (driver, program) = (&mut self.host.driver, self.host.command.first().cloned().unwrap_or_default());
        let (pid, reopened) = (driver.terminal.pty.pid(), driver.record.session.conversation.is_some());
        (driver.record.process, driver.link) = (Identity::of(pid), None);
        driver.log(
            if reopened { Logged::Reopened } else { Logged::Started },
            format!("{} (pid {pid})", program.display()),
        );
        driver.follow(pid, driver.record.session.history_ends(), reopened);
        match (driver.agent.clone(), driver.terminal.marks.is_some()) {
            (Some(agent), _) => self.host.start_agent(&agent, Vec::new()),
            (None, marks) => self.host.feed(Input::Started { program: Program::Other { marks }, history: Vec::new() }),
        }
    }

    pub async fn run(mut self, window: Option<UnixStream>) {
        self.window = window.map(|stream| Window::new(stream, Default::default()));
        let mut buffer = vec![0; 32 << 10];
        let (last_words, goes_on) = loop {
            if let Some(end) = self.carry_out() {
                break end;
            }
            let (Host { driver, events, .. }, [child, terminate, hang_up]) = (&mut self.host, &mut self.signals);
            let (pty, room) = (&mut driver.terminal.pty, self.window.as_ref().is_none_or(Window::has_room));
            // Keys that are not read stay in the socket, in order, until a sequence is over or the program catches up.
            let listen = !driver.session.holds_keyboard() && pty.unsent() < 2 * MAX_TEXT;
            tokio::select! {
                () = pty.readable(), if room => {
                    let length = pty.read(&mut buffer);
                    self.output(&buffer[..length]);
                }
                () = pty.writable(), if pty.unsent() > 0 => pty.flush(),
                Some(heard) = async { Some(self.window.as_mut()?.next(listen).await) } => self.hear(heard),
                incoming = events.next() => if let Some(window) = self.host.receive(incoming) {
                    self.attach(window);
                },
                _ = terminate.recv() => self.host.feed(Input::Signalled(Signal::Terminate)),
                _ = hang_up.recv() => self.host.feed(Input::Signalled(Signal::HangUp)),
                _ = child.recv() => if let Some(change) = pty.change() {
                    self.drain(&mut buffer);
                    self.program_changed(change);
                },
            }
        };
        if !goes_on {
            self.host.close().await;
        }
        if let Some(mut window) = self.window {
            window.show(self.title.withdraw().as_bytes());
            window.dismiss(last_words).await;
        }
        if goes_on {
            let [_, mut terminate, mut hang_up] = self.signals;
            self.host.driver.record.pane = None;
            // These signals are caught by now, and must end an observer as they would by default.
            tokio::select! {
                () = observer::run(self.host) => {}
                _ = terminate.recv() => {}
                _ = hang_up.recv() => {}
            }
        }
    }

    fn program_changed(&mut self, change: Change) {
        match (change, &mut self.window) {
            (Change::Exited(code), _) => return self.host.exited(Some(code)),
            // The window stops too, so that the user's shell takes over as if nothing were in between.
            (Change::Suspended, Some(window)) => window.say(&Reply::Suspended),
            _ => {}
        }
        self.host.look();
    }

    /// Once the program has exited, gives the window's last message, and whether the session goes on without it.
    fn carry_out(&mut self) -> Option<(Reply, bool)> {
        self.tell_new_name();
        self.take_worktrees_name();
        let mut remark = None;
        while let Some(effect) = self.host.next_effect() {
            match effect {
                Effect::Notify(notice) => {
                    let alerts =
                        self.host.driver.settings().notify.contains(&Channel::Terminal) && self.window.is_some();
                    self.title.tell(self.host.driver.record.name(), &notice, alerts);
                    remark = Some(notices::sentence(&notice));
                }
                Effect::Process(ProcessEffect::Signal(Signal::Kill)) => {
                    self.program().pty.signal(rustix::process::Signal::KILL)
                }
                Effect::Process(ProcessEffect::Signal(_)) => self.program().pty.hang_up(),
                Effect::Process(ProcessEffect::CheckLaunch) => {
                    let Host { driver, command, .. } = &self.host;
                    let refusal =
                        driver.agent.as_ref().and_then(|agent| (agent.launch.refusal)(command, &driver.store));
                    self.host.feed(Input::LaunchRefused(refusal));
                }
                Effect::Process(ProcessEffect::Detach) => self.detach("`unpark detach` was run"),
                Effect::Process(ProcessEffect::Restart) => self.restart(),
                Effect::Process(ProcessEffect::End { code, stopped }) => {
                    let remark = remark.or(stopped.then(|| "it was ended by `unpark stop`".into()));
                    return Some((Reply::Exited { code: code.unwrap_or(1), remark }, false));
                }
                Effect::Process(ProcessEffect::Observe(code)) => {
                    let remark = remark.or(Some("it goes on in the background, and unpark still watches it".into()));
                    return Some((Reply::Exited { code: code.unwrap_or(1), remark }, true));
                }
                _ => {}
            }
        }
        self.title.update(&self.host.driver.record);
        self.show_title();
        None
    }

    /// Only while the window is there, since the user may have been told the old name when it left.
    fn take_worktrees_name(&mut self) {
        let Host { driver, .. } = &mut self.host;
        self.awaits_name &= self.window.is_some();
        let folder = driver.record.session.folder().filter(|folder| self.awaits_name && *folder != driver.record.cwd);
        let Some(names) = folder.map(|folder| naming::names_for(folder, &Workplace::Here)) else { return };
        self.awaits_name = false;
        let own = driver.record.name().clone();
        let mut better = names.take_while(|name| *name != own);
        if let Some(lock) = better.find_map(|name| naming::take(&driver.store, &name, false).ok()?) {
            driver.rename(lock);
            self.tell_new_name();
        }
    }

    fn tell_new_name(&mut self) {
        if self.told_name != *self.name() {
            (self.told_name, self.awaits_name) = (self.name().clone(), false);
            self.window.iter_mut().for_each(|window| window.say(&Reply::Started(self.told_name.clone())));
        }
    }

    fn restart(&mut self) {
        let driver = &mut self.host.driver;
        let (mut process, _) = prepare(
            &driver.store,
            &driver.record,
            driver.settings(),
            &self.host.command,
            driver.session.runs_without_plugins(),
        );
        match driver.terminal.pty.respawn(process.current_dir(driver.record.folder())) {
            Ok(()) => self.started(),
            Err(error) => self.host.exited(Some(Failure::exit_code_of(&Failure::to_run(&process, error).into()))),
        }
    }
}
