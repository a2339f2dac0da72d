//! One process for one session. It holds the program's PTY, and passes bytes between that and the user's window.

mod banner;
mod closing;
mod relay;
mod start;
mod window;

use std::ffi::OsString;
use std::io;

use jiff::Timestamp;
use tokio::net::UnixStream;
use tokio::signal::unix::{self, SignalKind};
use unpark_policy::Channel;

use self::banner::Banner;
use self::closing::Closing;
pub use self::start::Inherited;
use self::window::Window;
use crate::control::{Control, Parts};
use crate::keeper::Keeper;
use crate::keys::MAX_TEXT;
use crate::news::News;
use crate::store::Name;
use crate::switchboard::{Caller, Incoming, Switchboard};
use crate::terminal::{Change, InputReader, Modes, Pty, Scanner, Screen, Size};
use crate::wire::Request;

struct Signals {
    child: unix::Signal,
    terminate: unix::Signal,
    hang_up: unix::Signal,
}

impl Signals {
    fn new() -> io::Result<Self> {
        let on = unix::signal;
        Ok(Self {
            child: on(SignalKind::child())?,
            terminate: on(SignalKind::terminate())?,
            hang_up: on(SignalKind::hangup())?,
        })
    }
}

pub struct Supervisor {
    keeper: Keeper,
    switchboard: Switchboard,
    signals: Signals,
    pty: Pty,
    size: Size,
    window: Option<Window>,
    input: InputReader,
    last_input: Timestamp,
    last_keypress: Timestamp,
    scanner: Scanner,
    modes: Modes,
    screen: Screen,
    /// What undoes the modes that the window was left in when it stalled.
    undo_stalled: String,
    banner: Banner,
    control: Control,
    /// The command, if it reopened a conversation.
    reopened_with: Option<Vec<OsString>>,
    /// With the time at which the program is killed if it is still there.
    closing: Option<(Closing, Timestamp)>,
    stopping: Vec<Caller>,
    unused_since: Option<Timestamp>,
}

impl Supervisor {
    fn new(keeper: Keeper, switchboard: Switchboard, signals: Signals, pty: Pty, control: Control, size: Size) -> Self {
        Self {
            keeper,
            switchboard,
            signals,
            pty,
            size,
            window: None,
            input: InputReader::default(),
            last_input: Timestamp::UNIX_EPOCH,
            last_keypress: Timestamp::UNIX_EPOCH,
            scanner: Scanner::default(),
            modes: Modes::default(),
            screen: Screen::new(size),
            undo_stalled: String::new(),
            banner: Banner::default(),
            control,
            reopened_with: None,
            closing: None,
            stopping: Vec::new(),
            unused_since: None,
        }
    }

    pub fn name(&self) -> &Name {
        &self.keeper.record.name
    }

    pub async fn run(mut self, window: Option<UnixStream>) {
        self.window = window.map(|stream| Window::new(stream, Default::default()));
        let mut buffer = vec![0; 32 << 10];
        let code = loop {
            let room = self.window.as_ref().is_none_or(Window::has_room);
            // Keys that are not read stay in the socket, in order, until a sequence is over or the program catches up.
            let listen = !self.keeper.holds_keyboard()
                && !self.control.subject.holds_keyboard()
                && self.pty.unsent() < 2 * MAX_TEXT;
            tokio::select! {
                () = self.pty.readable(), if room => {
                    let length = self.pty.read(&mut buffer);
                    self.output(&buffer[..length]);
                }
                () = self.pty.writable(), if self.pty.unsent() > 0 => self.pty.flush(),
                Some(heard) = async { Some(self.window.as_mut()?.next(listen).await) } => self.hear(heard),
                () = self.keeper.due() => self.turn(),
                incoming = self.switchboard.next() => self.receive(incoming),
                _ = self.signals.terminate.recv() => self.end_program(Closing::Shutdown),
                _ = self.signals.hang_up.recv() => self.end_program(Closing::Shutdown),
                _ = self.signals.child.recv() => match self.pty.change() {
                    Some(Change::Exited(_)) if self.restarted() => {}
                    Some(Change::Exited(code)) => break code,
                    Some(Change::Suspended) => self.suspended(&mut buffer),
                    Some(Change::Continued) => self.keeper.nudge(),
                    None => {}
                },
            }
        };
        self.drain(&mut buffer);
        self.finish(code).await;
    }

    fn receive(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Window { stream, frames, size, pane } => self.attach(Window::new(stream, frames), size, pane),
            Incoming::Call(Request::Stop, caller) => {
                self.keeper.note("asked", "`unpark stop`");
                self.stopping.push(caller);
                self.end_program(Closing::Stop);
            }
            Incoming::Call(Request::Call(call), caller) => {
                self.unused_since = None;
                let (control, mut parts) = self.control();
                control.take(call, caller, &mut parts);
            }
            Incoming::Call(request, caller) => self.keeper.serve(request, caller),
            Incoming::HungUp => {}
        }
        self.turn();
    }

    fn control(&mut self) -> (&mut Control, Parts<'_>) {
        (
            &mut self.control,
            Parts { keeper: &mut self.keeper, pty: &mut self.pty, modes: &self.modes, screen: &mut self.screen },
        )
    }

    fn turn(&mut self) {
        self.restart_if_stuck();
        let turn = self.keeper.turn(Some(&mut self.pty).filter(|_| self.closing.is_none()));
        self.announce(&turn.news);
        let now = Timestamp::now();
        for seen in &turn.seen {
            self.control.subject.observe(seen, now);
        }
        let (control, mut parts) = self.control();
        let calls_due = control.advance(&mut parts);
        self.publish();
        let restart_due = self.restart_if_stuck();
        let linger_ends = self.linger(turn.seen.is_empty());
        let kill_at = self.kill_if_overdue();
        self.keeper.schedule([kill_at, linger_ends, calls_due, restart_due].into_iter().flatten().min());
    }

    fn publish(&mut self) {
        let news = self.keeper.publish();
        self.announce(&news);
    }

    fn announce(&mut self, news: &[News]) {
        self.banner.update(&self.keeper.record, news, self.keeper.settings().notify.contains(&Channel::Terminal));
        self.show_banner();
    }
}
