//! Runs a task's check, within bounds, and leaves nothing of it behind.

mod workspace;

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use jiff::Timestamp;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use unpark_policy::{Check, CheckEnd, CheckResult, MAX_CHECK_OUTPUT, Name, OsError};
use unpark_store::Record;
use unpark_terminal::{Piece, Scanner};
use unpark_watcher::programs::own_path;

use crate::launch::SESSION_VARIABLE;

/// The hidden command that takes a check out of the agent's terminal, where it could print or ask for a password.
pub const CHECK: &str = "run-check";
/// The first part waits for its input to close, so the check ends with its host even if that is killed.
const SCRIPT: &str = r#"exec 3<&0 </dev/null
( (trap '' HUP INT TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & )
exec /bin/sh -c "$1" 3<&-"#;
/// Enough for what the agent is shown, even if most of it is colour.
const KEPT: usize = 128 << 10;
const LOOK_AGAIN: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Dropping it ends the check.
pub(crate) struct RunningCheck(Arc<AtomicBool>);

impl Drop for RunningCheck {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl RunningCheck {
    /// `ended` is called on another thread. Files that are older than `since` are not read.
    pub fn start(
        check: Check,
        record: &Record,
        since: Timestamp,
        ended: impl FnOnce(CheckResult) + Send + 'static,
    ) -> Self {
        let (folder, session) = (record.workplace().to_owned(), record.name().clone());
        let run = Run { check, folder, session, is_stopped: Arc::default(), printed: Vec::new() };
        let handle = Self(Arc::clone(&run.is_stopped));
        std::thread::spawn(move || ended(run.finish(since)));
        handle
    }
}

struct Run {
    check: Check,
    folder: PathBuf,
    session: Name,
    is_stopped: Arc<AtomicBool>,
    printed: Vec<u8>,
}

impl Run {
    fn finish(mut self, since: Timestamp) -> CheckResult {
        let before = workspace::digest(&self.folder, since);
        let end = self.run().unwrap_or_else(|error| CheckEnd::CannotRun(OsError::from(&error)));
        let after = (end != CheckEnd::Exited(0)).then(|| workspace::digest(&self.folder, since)).flatten();
        let mut plain = Vec::new();
        Scanner::default().scan(&self.printed, |piece| {
            if let Piece::Text(text) = piece {
                plain.extend_from_slice(text);
            }
        });
        CheckResult::new(end, &plain, before.zip(after))
    }

    fn run(&mut self) -> io::Result<CheckEnd> {
        let (output, writer) = io::pipe()?;
        let mut child = Command::new(own_path()?)
            .args([CHECK, &self.check.command])
            .current_dir(&self.folder)
            .envs([("PWD", self.folder.as_os_str()), (SESSION_VARIABLE, self.session.as_str().as_ref())])
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let end = self.watch(&mut child, output);
        // The script's first part has kept the group's id from being used again.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait().and(end)
    }

    /// A child that it leaves behind may hold the pipe open, so the end of the output is not waited for.
    fn watch(&mut self, child: &mut Child, mut output: PipeReader) -> io::Result<CheckEnd> {
        let (began, mut total, mut chunk) = (Instant::now(), 0, vec![0; 64 << 10]);
        loop {
            let status = child.try_wait()?;
            let wait = if status.is_some() { Timespec::default() } else { LOOK_AGAIN };
            // A signal that interrupts the wait only brings the next look forward.
            let is_ready = poll(&mut [PollFd::new(&output, PollFlags::IN)], Some(&wait)).is_ok_and(|ready| ready > 0);
            // One read takes all that a pipe holds.
            let length = if is_ready { output.read(&mut chunk)? } else { 0 };
            self.printed.drain(..self.printed.len().saturating_sub(KEPT));
            self.printed.extend_from_slice(&chunk[..length]);
            total += length as u64;
            match status {
                Some(status) => {
                    return Ok(status
                        .code()
                        .map_or(CheckEnd::Signalled(status.signal().unwrap_or(0)), CheckEnd::Exited));
                }
                None if self.is_stopped.load(Ordering::Relaxed) => {
                    return Ok(CheckEnd::Signalled(Signal::KILL.as_raw()));
                }
                None if total > MAX_CHECK_OUTPUT => return Ok(CheckEnd::Flooded),
                None if began.elapsed() > self.check.timeout.0.unsigned_abs() => {
                    return Ok(CheckEnd::TimedOut(self.check.timeout));
                }
                // It has closed its output, and runs on.
                None if is_ready && length == 0 => _ = poll(&mut [], Some(&LOOK_AGAIN)),
                None => {}
            }
        }
    }
}

/// The hidden command. It returns only if the shell cannot be run.
pub fn main(command: &[OsString]) -> io::Error {
    match rustix::process::setsid() {
        Ok(_) => Command::new("/bin/sh").args(["-c", SCRIPT, "sh"]).args(command).exec(),
        Err(_) => {
            io::Error::other(format!("`unpark {CHECK}` is unpark's own business; use `unpark queue add --until`"))
        }
    }
}
