//! A program in a PTY.
//!
//! The supervisor leads the terminal's session, and the program is a job in it, as under a shell. Were the program
//! the leader, its group would be orphaned and the kernel would drop Ctrl+Z.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::pty::OpenptFlags;
use rustix::termios::{self, LocalModes, OptionalActions, Termios, Winsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::size::Size;
use crate::{exit_code, reactor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Suspended,
    Continued,
    /// As a shell would report it: 128 + n for a signal.
    Exited(u8),
}

pub struct Pty {
    master: AsyncFd<OwnedFd>,
    /// Held open, so that reading never fails while the program lives.
    slave: OwnedFd,
    child: Pid,
    unsent: Vec<u8>,
    suspended: bool,
    hung_up: bool,
    exited: bool,
}

impl Pty {
    /// The caller must lead a session that has no terminal yet.
    pub fn spawn(
        command: &mut Command,
        size: Size,
        like: Option<&Termios>,
        stderr: Option<OwnedFd>,
    ) -> io::Result<Self> {
        let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        let name = rustix::pty::ptsname(&master, Vec::new())?;
        let slave = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::process::ioctl_tiocsctty(&slave)?;
        if let Some(settings) = like {
            termios::tcsetattr(&slave, OptionalActions::Now, settings)?;
        }
        termios::tcsetwinsize(&master, winsize(size))?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let child = run_in(&slave, command, stderr)?;
        Ok(Self {
            master: reactor::register(master, Interest::READABLE | Interest::WRITABLE)?,
            slave,
            child,
            unsent: Vec::new(),
            suspended: false,
            hung_up: false,
            exited: false,
        })
    }

    /// Runs another program in the same terminal, after the last has exited.
    pub fn respawn(&mut self, command: &mut Command) -> io::Result<()> {
        self.child = run_in(&self.slave, command, None)?;
        (self.suspended, self.hung_up, self.exited) = (false, false, false);
        Ok(())
    }

    pub fn pid(&self) -> u32 {
        self.child.as_raw_nonzero().get().unsigned_abs()
    }

    /// The group that keys would reach.
    pub fn foreground(&self) -> Option<u32> {
        termios::tcgetpgrp(self.master.as_fd()).ok().map(|group| group.as_raw_nonzero().get().unsigned_abs())
    }

    pub fn is_suspended(&self) -> bool {
        self.suspended
    }

    /// Whether the program itself is running, in the foreground, and reads each key as it comes.
    pub fn takes_keys(&self) -> bool {
        !(self.suspended || self.hung_up || self.exited || self.is_cooked()) && self.foreground() == Some(self.pid())
    }

    /// Whether the kernel is collecting input a line at a time, as for a program with no line editor.
    pub fn is_cooked(&self) -> bool {
        termios::tcgetattr(self.master.as_fd()).is_ok_and(|settings| settings.local_modes.contains(LocalModes::ICANON))
    }

    pub async fn readable(&self) {
        // The reactor fails only while the runtime shuts down.
        let _ = self.master.readable().await;
    }

    pub async fn writable(&self) {
        let _ = self.master.writable().await;
    }

    /// Reads what output there is. 0 means none for now.
    pub fn read(&self, buffer: &mut [u8]) -> usize {
        // The kernel hands over 4 KiB at most. A flood is gathered up, and an echo goes out without a second look.
        const FLOOD: usize = 256;
        let mut filled = self.read_once(buffer);
        while (FLOOD..buffer.len()).contains(&filled) {
            match self.read_once(&mut buffer[filled..]) {
                0 => break,
                length => filled += length,
            }
        }
        filled
    }

    fn read_once(&self, buffer: &mut [u8]) -> usize {
        let read = |master: &OwnedFd| match rustix::io::read(master, &mut *buffer) {
            Ok(length @ 1..) => Ok(length),
            _ => Err(io::ErrorKind::WouldBlock.into()),
        };
        self.master.try_io(Interest::READABLE, read).unwrap_or(0)
    }

    /// As `read`, but asks the kernel even if no readiness has been reported yet.
    pub fn read_now(&self, buffer: &mut [u8]) -> usize {
        rustix::io::read(self.master.as_fd(), buffer).unwrap_or(0)
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
        self.flush();
    }

    pub fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.master.try_io(Interest::WRITABLE, |master| Ok(rustix::io::write(master, &self.unsent)?)) {
                Ok(length) => drop(self.unsent.drain(..length)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // The terminal has been hung up.
                Err(_) => self.unsent.clear(),
            }
        }
        self.unsent.shrink_to(4096);
    }

    /// How much input the program has yet to make room for.
    pub fn unsent(&self) -> usize {
        self.unsent.len()
    }

    pub fn resize(&self, size: Size) {
        // It fails only on a terminal that has been hung up.
        let _ = termios::tcsetwinsize(self.master.as_fd(), winsize(size));
    }

    /// Signals the program's group.
    pub fn signal(&self, signal: Signal) {
        if !self.exited {
            // It may be just exiting.
            let _ = rustix::process::kill_process_group(self.child, signal);
        }
    }

    /// Tells the program that its terminal is going away. No key is sent to it after that.
    pub fn hang_up(&mut self) {
        self.signal(Signal::HUP);
        self.signal(Signal::CONT);
        self.hung_up = true;
    }

    pub fn change(&mut self) -> Option<Change> {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        let (_, status) = rustix::process::waitpid(Some(self.child), options).ok()??;
        let code = exit_code::of(status.exit_status(), status.terminating_signal());
        (self.suspended, self.exited) = (status.stopped(), code.is_some());
        Some(match code {
            Some(code) => Change::Exited(code),
            None if self.suspended => Change::Suspended,
            None => Change::Continued,
        })
    }
}

fn run_in(terminal: &OwnedFd, command: &mut Command, stderr: Option<OwnedFd>) -> io::Result<Pid> {
    command
        .stdin(terminal.try_clone()?)
        .stdout(terminal.try_clone()?)
        .stderr(stderr.map_or_else(|| terminal.try_clone(), Ok)?);
    take_foreground(command.process_group(0));
    Ok(Pid::from_child(&command.spawn()?))
}

fn winsize(size: Size) -> Winsize {
    Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: size.pixels.0, ws_ypixel: size.pixels.1 }
}

#[expect(unsafe_code, reason = "std has no safe way to put a child in the foreground before it runs")]
fn take_foreground(command: &mut Command) {
    // SAFETY: the closure runs between fork and exec, and makes only async-signal-safe calls.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            let failed = libc::tcsetpgrp(libc::STDIN_FILENO, libc::getpid()) != 0;
            let error = io::Error::last_os_error();
            libc::signal(libc::SIGTTOU, libc::SIG_DFL);
            if failed { Err(error) } else { Ok(()) }
        });
    }
}
