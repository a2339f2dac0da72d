//! The user's window: their terminal in raw mode, joined to a session's socket.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;
use unpark_policy::Name;
use unpark_protocol::{Frame, FromWindow, Reply, decode, encode};
use unpark_terminal::{Modes, Scanner, Size, job};

use crate::client::Connection;
use crate::footprint;
use crate::window_name::WindowName;

/// Why the window is no longer attached.
pub enum Parting {
    Exited { code: u8, remark: Option<String> },
    Detached(String),
    Signalled(i32),
    SupervisorGone,
}

/// Puts the terminal back as it was when dropped, whatever the program left it in.
struct Terminal {
    out: File,
    original: Termios,
    scanner: Scanner,
    modes: Modes,
}

impl Terminal {
    fn take() -> Result<Self> {
        let original = tcgetattr(io::stdin()).context("this needs a terminal")?;
        let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let terminal = Self { out, original, scanner: Scanner::default(), modes: Modes::default() };
        terminal.make_raw()?;
        Ok(terminal)
    }

    fn make_raw(&self) -> io::Result<()> {
        let mut raw = self.original.clone();
        raw.make_raw();
        Ok(tcsetattr(io::stdin(), OptionalActions::Now, &raw)?)
    }

    fn show(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.scanner.scan(bytes, |piece| self.modes.note(&piece));
        while !bytes.is_empty() {
            match self.out.write(bytes) {
                Ok(length) => bytes = &bytes[length..],
                Err(error) => wait_if_not_ready(&self.out, PollFlags::OUT, error)?,
            }
        }
        Ok(())
    }

    /// tmux works a window's name out again only after some output, and a terminal ignores this byte.
    fn refresh_name(&mut self) {
        if self.scanner.at_boundary() {
            let _ = self.out.write_all(b"\0");
        }
    }

    /// A terminal that has hung up cannot be restored, and need not be.
    fn restore(&mut self) {
        let _ = self.out.write_all(self.modes.undo_after(&self.scanner).as_bytes());
        if !job::is_in_background() {
            let _ = tcsetattr(io::stdin(), OptionalActions::Drain, &self.original);
        }
    }

    /// Stops this job until the user's shell continues it, or gives the signal that ends it first.
    fn suspend(&mut self, endings: &Receiver<i32>) -> io::Result<Option<i32>> {
        self.restore();
        job::suspend()?;
        if let Some(signal) = job::await_front(|patience| endings.recv_timeout(patience).ok()) {
            // They are undone, and those in force by now are the shell's.
            self.modes = Modes::default();
            return Ok(Some(signal));
        }
        self.make_raw()?;
        self.out.write_all(self.modes.apply().as_bytes()).map(|()| None)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.restore();
    }
}

/// Another program may have left the terminal non-blocking.
fn wait_if_not_ready(terminal: impl AsFd, until: PollFlags, error: io::Error) -> io::Result<()> {
    match error.kind() {
        io::ErrorKind::WouldBlock => {
            let mut waiting = [PollFd::new(&terminal, until)];
            _ = poll(&mut waiting, None);
            // macOS cannot poll `/dev/tty`, and says so at once.
            if waiting[0].revents().contains(PollFlags::NVAL) {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
        io::ErrorKind::Interrupted => {}
        _ => return Err(error),
    }
    Ok(())
}

/// Writes whole frames from several threads.
#[derive(Clone)]
struct Uplink(Arc<Mutex<UnixStream>>);

impl Uplink {
    fn send(&self, frame: &[u8]) -> bool {
        self.0.lock().is_ok_and(|mut stream| stream.write_all(frame).is_ok())
    }

    fn tell(&self, message: fn(Size) -> FromWindow) {
        self.send(&encode(&message(Size::current().unwrap_or_default())));
    }
}

/// Joins this terminal to a session until one of them goes. `name` follows the session's.
pub fn run(Connection { stream, mut frames }: Connection, name: &mut Name) -> Result<Parting> {
    // First, so that Ctrl+C still works should tmux not answer.
    let window_name = WindowName::set(name);
    let signals = Signals::new([SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut terminal = Terminal::take()?;
    window_name.iter().for_each(|_| terminal.refresh_name());
    let uplink = Uplink(Arc::new(Mutex::new(stream.try_clone()?)));
    let (ended_by, endings) = mpsc::channel();
    forward_signals(signals, uplink.clone(), stream.try_clone()?, ended_by);
    forward_keys(uplink.clone());
    uplink.tell(FromWindow::Resized);

    footprint::release_code();
    let mut scratch = vec![0; 64 << 10];
    loop {
        match frames.read_from(&stream, &mut scratch) {
            Ok(Some(Frame::Bytes(output))) if terminal.show(output).is_err() => return Ok(Parting::Signalled(SIGHUP)),
            Ok(Some(Frame::Bytes(_))) => {}
            Ok(Some(Frame::Message(payload))) => match decode(payload) {
                Ok(Reply::Exited { code, remark }) => return Ok(Parting::Exited { code, remark }),
                Ok(Reply::Detached(why)) => return Ok(Parting::Detached(why)),
                Ok(Reply::Started(renamed)) => {
                    if let Some(window) = &window_name {
                        window.change(&renamed);
                        terminal.refresh_name();
                    }
                    *name = renamed;
                }
                Ok(Reply::Suspended) => {
                    if let Some(signal) = terminal.suspend(&endings)? {
                        return Ok(Parting::Signalled(signal));
                    }
                    uplink.tell(FromWindow::Continued);
                }
                // A newer supervisor may say more than this build knows.
                _ => {}
            },
            _ => return Ok(endings.try_recv().map_or(Parting::SupervisorGone, Parting::Signalled)),
        }
    }
}

fn forward_signals(mut signals: Signals, uplink: Uplink, stream: UnixStream, ended_by: Sender<i32>) {
    std::thread::spawn(move || {
        for signal in signals.forever() {
            if signal == SIGWINCH {
                uplink.tell(FromWindow::Resized);
            } else {
                let _ = ended_by.send(signal);
                let _ = stream.shutdown(std::net::Shutdown::Both);
            }
        }
    });
}

fn forward_keys(uplink: Uplink) {
    std::thread::spawn(move || -> io::Result<()> {
        let mut keyboard = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (mut keys, mut frame) = ([0; 4096], Vec::new());
        loop {
            job::await_input();
            match keyboard.read(&mut keys) {
                Ok(length @ 1..) => {
                    frame.clear();
                    Frame::Bytes(&keys[..length]).append_to(&mut frame);
                    if !uplink.send(&frame) {
                        return Ok(());
                    }
                }
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                    wait_if_not_ready(&keyboard, PollFlags::IN, error)?;
                }
                // The terminal has hung up, and the signal that says so goes only to its shell.
                _ => return signal_hook::low_level::raise(SIGHUP),
            }
        }
    });
}
