//! Starts the process that looks after a session.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unpark_agents::{Running, Workplace};
use unpark_policy::{Name, Priority, Role};
use unpark_protocol::{Frame, Frames, Pane, Reply, decode, encode};
use unpark_store::{Record, SessionLock, Store};
use unpark_terminal::Size;
use unpark_watcher::process::lineage;
use unpark_watcher::programs::own_path;

use crate::client::{Connection, Failure};
use crate::naming;

/// The hidden command that a session's own process runs.
pub const SUPERVISE: &str = "supervise";
/// The hidden command that starts a session's process and exits, so that it is nobody's descendant. An agent ends the
/// descendants of its bridge when it exits, and a conversation may outlive that.
pub const DISOWN: &str = "disown";
/// Tells programs inside a session which one it is.
pub const SESSION_VARIABLE: &str = "UNPARK_SESSION";

/// What a new supervisor is to do. It goes over a socket, so that no prompt shows in a second command line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub task: Task,
    /// `None` to start detached.
    pub window: Option<Size>,
    pub pane: Option<Pane>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    Run {
        name: Option<Name>,
        command: Vec<OsString>,
        agent: Option<String>,
        allow_prompts: bool,
        priority: Priority,
        opened_over_mcp: bool,
    },
    /// Go on with the record of this name.
    Reopen {
        name: Name,
        command: Vec<OsString>,
    },
    Adopt(Running),
}

/// Runs `supervisor`, and waits until its session is up. The connection is the session's first window.
pub fn start(launch: &Launch, mut supervisor: Command) -> Result<(Name, Connection)> {
    let (mut ours, theirs) = UnixStream::pair()?;
    supervisor.arg(SUPERVISE).stdin(OwnedFd::from(theirs));
    match launch.window {
        // The supervisor copies the terminal's settings from here, and passes on an error stream that is redirected.
        Some(_) => supervisor.stdout(io::stdin().as_fd().try_clone_to_owned()?),
        None => supervisor.stdout(Stdio::null()).stderr(Stdio::null()),
    };
    let mut child = supervisor.spawn().context("cannot start the supervisor")?;
    drop(supervisor);
    if launch.window.is_none() {
        // A caller that lives on would otherwise collect zombies.
        std::thread::spawn(move || child.wait());
    }
    ours.write_all(&encode(launch))?;
    let mut connection = Connection { stream: ours, frames: Frames::default() };
    let Reply::Started(name) = connection.reply(Some(Duration::from_secs(30)))? else { bail!(Failure::Unexpected) };
    Ok((name, connection))
}

pub fn disown() -> io::Result<()> {
    Command::new(own_path()?).arg(SUPERVISE).spawn().map(drop)
}

/// The supervisor's end of [`start`].
pub(crate) fn receive() -> Result<(Launch, UnixStream)> {
    let stream = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    match Frames::default().read_from(&stream, &mut [0; 4096]) {
        Ok(Some(Frame::Message(payload))) => Ok((decode(payload)?, stream)),
        _ => bail!("`unpark {SUPERVISE}` is unpark's own business; use `unpark run`"),
    }
}

/// Takes the name that was asked for, or the first that is free among those for its workplace, and starts a record.
pub(crate) fn new_record(
    store: &Store,
    wanted: Option<Name>,
    role: Role,
    cwd: PathBuf,
    workplace: &Workplace,
) -> Result<(SessionLock, Record)> {
    let unwritable = || format!("cannot write to {}", store.root().display());
    store.prepare().with_context(unwritable)?;
    let candidates: Box<dyn Iterator<Item = Name>> = match wanted.clone() {
        Some(name) => Box::new(std::iter::once(name)),
        None => Box::new(naming::names_for(&cwd, workplace)),
    };
    for name in candidates {
        if let Some(lock) = naming::take(store, &name, wanted.is_some())? {
            let mut record = Record::new(name, role, PathBuf::from(cwd.to_string_lossy().into_owned()));
            record.socket = store.socket_path().with_context(unwritable)?;
            return Ok((lock, record));
        }
    }
    let name = wanted.context("every name for this folder is taken; give one with --name")?;
    bail!("there is a session named {name} already; `unpark attach {name}` joins it, and `unpark stop {name}` ends it")
}

/// Takes over the record of a session that has lost its process.
pub(crate) fn take_over_record(store: &Store, name: &Name, role: Role) -> Result<(SessionLock, Record)> {
    store.prepare()?;
    let lock =
        store.lock_session(name)?.with_context(|| format!("{name} has just been reopened by another command"))?;
    let mut record = store.record(name)?.with_context(|| format!("{name} has just been stopped"))?;
    record.session = record.session.reopened(role, Timestamp::now());
    (record.shares_process, record.former_names) = (false, Vec::new());
    (record.supervisor_pid, record.socket) = (std::process::id(), store.socket_path()?);
    Ok((lock, record))
}

/// The session whose terminal the process `pid` runs in. Ancestry decides, since a variable outlives its session.
pub fn session_around(store: &Store, pid: u32) -> Option<Name> {
    // Each supervisor's socket is named by its pid.
    let supervisors: Vec<u32> = lineage(pid).filter(|&pid| store.socket_of(pid).exists()).collect();
    let records = if supervisors.is_empty() { Vec::new() } else { store.records().0 };
    let held_by = |pid: &u32| records.iter().find(|record| record.live && record.supervisor_pid == *pid);
    supervisors.iter().find_map(held_by).map(|record| record.name().clone())
}
