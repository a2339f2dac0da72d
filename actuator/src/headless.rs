//! The host of a run with no terminal. It is resumed by running it again on the same conversation.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Stdio};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rustix::process::{Pid, kill_process};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use unpark_agents::recipe::own_environment;
use unpark_agents::{Agent, Plan};
use unpark_policy::{
    Conversation, Effect, Input, Logged, Method, Name, Notice, Priority, ProcessEffect, Role, Signal, Text,
};
use unpark_store::Store;
use unpark_terminal::exit_code;
use unpark_watcher::process::Identity;

use crate::client::Failure;
use crate::driver::Driver;
use crate::host::Host;
use crate::launch::{self, SESSION_VARIABLE};
use crate::listener::Incoming;

/// Output past this much is no error notice, and is passed on.
const MAX_HELD: usize = 16 << 20;
const LAST_WORDS: Duration = Duration::from_millis(200);
/// For a bridge that alone can tell of the stop, on a machine that may be busy.
const LAST_WORDS_NEEDED: Duration = Duration::from_secs(3);

struct Finished {
    code: u8,
    held: Vec<u8>,
}

struct Runner {
    host: Host<()>,
    agent: Agent,
    plan: Plan,
    child: Option<(Pid, oneshot::Receiver<Finished>)>,
    /// The end of the last run's output.
    held: Vec<u8>,
    failure: Option<anyhow::Error>,
}

/// Runs to the end, and gives the last run's exit code. `progress` gets the notices on the way.
pub fn run(
    agent: Agent,
    command: &[OsString],
    plan: Plan,
    name: Option<Name>,
    priority: Priority,
    progress: impl Fn(&Name, &Notice),
) -> Result<u8> {
    let store = Store::locate()?;
    let (cwd, workplace) = (std::env::current_dir()?, (agent.launch.workplace)(command));
    let (lock, mut record) = launch::new_record(&store, name, Role::Headless, cwd, &workplace)?;
    (record.agent, record.config_dir) = (Some(agent.name.to_string()), agent.config_dir());
    record.session.priority = priority;
    record.process = Identity::of(std::process::id());
    record.recipe = agent.revival.as_ref().map(|revival| revival.recipe(command, &record.cwd, own_environment()));
    record.session.conversation = plan.conversation.clone().map(|id| Conversation { id, transcript: None, cwd: None });
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut host = Host::new(store, lock, record, |_, _, _| Ok(()))?;
        host.command = command.to_vec();
        Runner { host, agent, plan, child: None, held: Vec::new(), failure: None }.run(progress).await
    })
}

impl Runner {
    fn spawn(&mut self, command: &[OsString], folder: &Path, stdin: Stdio) {
        let Driver { store, session, .. } = &self.host.driver;
        // A run that cannot have the bridge is still resumed, and `status` says what it lacks.
        let bridged = (self.agent.launch.bridged)(command, store).ok().filter(|_| !session.runs_without_plugins());
        let (started, mut command) = (Timestamp::now(), self.agent.invoke(bridged.unwrap_or_else(|| command.into())));
        self.host.driver.link = None;
        command.env(SESSION_VARIABLE, self.host.driver.record.name().as_str()).current_dir(folder);
        // Some clients go by this, and not by where they are.
        command.envs(folder.is_absolute().then_some(("PWD", folder)));
        let mut child = match command.stdin(stdin).stdout(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => {
                let code = Failure::exit_code_of(self.failure.insert(Failure::to_run(&command, error).into()));
                self.host.start_agent(&self.agent, Vec::new());
                return self.host.exited(Some(code));
            }
        };
        self.host.driver.log(Logged::Started, format!("{} (pid {})", command.get_program().display(), child.id()));
        self.host.driver.follow(child.id(), started, false);
        self.host.start_agent(&self.agent, Vec::new());
        let ((sender, finished), holds) = (oneshot::channel(), self.plan.holds);
        self.child = Some((Pid::from_child(&child), finished));
        std::thread::spawn(move || {
            let held = child.stdout.take().and_then(|output| relay(output, holds).ok()).unwrap_or_default();
            let code = child.wait().ok().and_then(|status| exit_code::of(status.code(), status.signal()));
            sender.send(Finished { code: code.unwrap_or(1), held }).ok()
        });
    }

    /// Gives the exit code, once the session is over.
    fn carry_out(&mut self, progress: impl Fn(&Name, &Notice)) -> Option<u8> {
        while let Some(effect) = self.host.next_effect() {
            let record = &self.host.driver.record;
            match effect {
                Effect::Notify(notice) => progress(record.name(), &notice),
                Effect::Process(ProcessEffect::End { code, .. }) => return Some(code.unwrap_or(1)),
                Effect::Process(ProcessEffect::Start | ProcessEffect::Restart) => {
                    self.spawn(&self.plan.first.clone(), ".".as_ref(), Stdio::inherit());
                }
                Effect::Process(ProcessEffect::CheckLaunch) => {
                    let refusal = (self.agent.launch.refusal)(&self.plan.first, &self.host.driver.store);
                    self.host.feed(Input::LaunchRefused(refusal));
                }
                Effect::Process(ProcessEffect::Relaunch(text)) => {
                    let next = (self.plan.next)(record.conversation_id().unwrap_or_default(), text.as_str());
                    // The first run may have moved into a worktree.
                    let input = self.plan.text_is_input.then(|| pipe_of(text).ok()).flatten();
                    self.spawn(&next, &PathBuf::from(record.folder()), input.unwrap_or(Stdio::null()));
                }
                Effect::Process(ProcessEffect::Signal(signal)) => {
                    let target = self.child.as_ref().zip(rustix::process::Signal::from_named_raw(signal as i32));
                    // It may be just exiting.
                    let _ = target.map(|((pid, _), signal)| kill_process(*pid, signal));
                }
                _ => {}
            }
        }
        None
    }

    /// A run's last figures come a moment before its exit, and the next run has to know them.
    async fn hear_bridge_out(&mut self) {
        let patience = if self.agent.delivery.method == Method::Bridge { LAST_WORDS_NEEDED } else { LAST_WORDS };
        let listen = async {
            while self.host.driver.link.is_some() {
                let incoming = self.host.events.next().await;
                self.receive(incoming);
            }
        };
        // A bridge that outlives its client never closes the link.
        let _ = tokio::time::timeout(patience, listen).await;
    }

    fn receive(&mut self, incoming: Incoming) {
        if let Some(window) = self.host.receive(incoming) {
            window.refuse("a headless run has no terminal to attach to");
        }
    }

    async fn run(mut self, progress: impl Fn(&Name, &Notice)) -> Result<u8> {
        let (mut interrupt, mut terminate, mut hang_up) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        self.host.feed(Input::Seen(self.host.recorded_usage(&self.agent)));
        self.host.feed(Input::Ready(self.host.profile(&self.agent).into()));
        let code = loop {
            if let Some(code) = self.carry_out(&progress) {
                break code;
            }
            tokio::select! {
                Some(finished) = async { Some((&mut self.child.as_mut()?.1).await) } => {
                    let Finished { code, held } = finished.unwrap_or(Finished { code: 1, held: Vec::new() });
                    (self.child, self.held) = (None, held);
                    self.hear_bridge_out().await;
                    self.host.exited(Some(code));
                }
                incoming = self.host.events.next() => self.receive(incoming),
                _ = interrupt.recv() => self.host.feed(Input::Signalled(Signal::Interrupt)),
                _ = terminate.recv() => self.host.feed(Input::Signalled(Signal::Terminate)),
                _ = hang_up.recv() => self.host.feed(Input::Signalled(Signal::HangUp)),
            }
        };
        // A closed pipe is its reader's choice.
        let _ = io::stdout().write_all(&self.held).and_then(|()| io::stdout().flush());
        self.host.close().await;
        self.failure.map_or(Ok(code), Err)
    }
}

fn pipe_of(text: Text) -> io::Result<Stdio> {
    let (reader, mut writer) = io::pipe()?;
    std::thread::spawn(move || writer.write_all(text.as_str().as_bytes()));
    Ok(reader.into())
}

/// Passes output on, except what `holds` picks at its very end. If the reader goes, so does the program's pipe.
fn relay(output: ChildStdout, holds: fn(&[u8]) -> bool) -> io::Result<Vec<u8>> {
    let mut output = BufReader::new(output);
    let mut held = Vec::new();
    loop {
        let line_start = held.len();
        if io::Read::take(&mut output, MAX_HELD as u64).read_until(b'\n', &mut held)? == 0 {
            return Ok(held);
        }
        if held.len() > MAX_HELD || !holds(&held[line_start..]) {
            let mut out = io::stdout().lock();
            out.write_all(&held).and_then(|()| out.flush())?;
            held.clear();
        }
    }
}
