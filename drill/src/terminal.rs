//! A user's terminal window.

use std::io::{Read, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use pty_process::Size;
use pty_process::blocking::Pty;
use regex_lite::Regex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::wait::until;

pub const ESC: &str = "\x1b";
pub const ENTER: &str = "\r";

/// A new PTY is inheritable for a moment. A child that another thread starts just then would keep the window open.
pub(crate) fn spawning() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A program on a PTY of its own. The window keeps all output, and answers no terminal query.
pub struct Terminal {
    child: Child,
    screen: Arc<Screen>,
    open: Option<(Arc<Pty>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Screen {
    bytes: Mutex<Vec<u8>>,
    closing: AtomicBool,
}

impl Screen {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill_from(&self, mut pty: &Pty) {
        let glance = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        let mut chunk = [0; 16 * 1024];
        while !self.closing.load(Ordering::Relaxed) {
            if poll(&mut [PollFd::new(pty, PollFlags::IN)], Some(&glance)).is_ok_and(|ready| ready > 0) {
                let Ok(length @ 1..) = pty.read(&mut chunk) else { return };
                self.bytes().extend_from_slice(&chunk[..length]);
            }
        }
    }
}

impl Terminal {
    pub const ROWS: u16 = 34;
    pub const COLUMNS: u16 = 120;

    /// Starts `command` with no environment but the one set on it.
    pub fn open(command: &Command) -> Result<Self> {
        let _alone = spawning();
        let (pty, pts) = pty_process::blocking::open().context("cannot open a terminal")?;
        pty.resize(Size::new(Self::ROWS, Self::COLUMNS))?;
        let child = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(command.get_current_dir().unwrap_or(".".as_ref()))
            .spawn(pts)
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (pty, screen) = (Arc::new(pty), Arc::<Screen>::default());
        let reader = thread::spawn({
            let (pty, screen) = (Arc::clone(&pty), Arc::clone(&screen));
            move || screen.fill_from(&pty)
        });
        Ok(Self { child, screen, open: Some((pty, reader)) })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends `keys` in one write.
    pub fn press(&self, keys: impl AsRef<[u8]>) -> Result<()> {
        Ok(self.pty()?.write_all(keys.as_ref())?)
    }

    pub fn paste(&self, text: &str) -> Result<()> {
        self.press(format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn resize(&self, rows: u16, columns: u16) -> Result<()> {
        Ok(self.pty()?.resize(Size::new(rows, columns))?)
    }

    /// Every byte shown so far.
    pub fn output(&self) -> Vec<u8> {
        self.screen.bytes().clone()
    }

    /// The words shown so far, one space apart. Programs often move the cursor instead of printing a space.
    pub fn text(&self) -> String {
        static SEQUENCE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?|.)"));
        let output = self.output();
        let output = String::from_utf8_lossy(&output);
        SEQUENCE.replace_all(&output, " ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Every title that the window has had, oldest first.
    pub fn titles(&self) -> Vec<String> {
        static TITLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\][02];([^\x07\x1b]*)[\x07\x1b]"));
        TITLE.captures_iter(&String::from_utf8_lossy(&self.output())).map(|found| found[1].to_owned()).collect()
    }

    /// Closes the window, as a dropped SSH link does.
    pub fn hang_up(&mut self) {
        self.screen.closing.store(true, Ordering::Relaxed);
        if let Some((_pty, reader)) = self.open.take() {
            let _ = reader.join();
        }
    }

    /// Waits for the program to end, and for the last of its output.
    pub fn wait(&mut self, patience: Duration) -> Result<ExitStatus> {
        let status = until("the program to end", patience, || self.child.try_wait().transpose())??;
        until("the terminal to be let go", patience, || {
            self.open.as_ref().is_none_or(|(_, reader)| reader.is_finished()).then_some(status)
        })
    }

    fn pty(&self) -> Result<&Pty> {
        Ok(&self.open.as_ref().context("the window is closed")?.0)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.hang_up();
        if self.wait(Duration::from_secs(1)).is_err() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("a fixed pattern is valid")
}
