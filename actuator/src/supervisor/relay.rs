//! Passes output and keys between the program and the user's window, as windows come and go.

use std::mem;

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use unpark_policy::within;

use super::Supervisor;
use super::window::{Heard, Window};
use crate::store::Pane;
use crate::terminal::{Piece, Screen, Size};
use crate::wire::{FromWindow, Reply};

const BETWEEN_SEQUENCES: SignedDuration = SignedDuration::from_millis(500);

/// What a program asks its terminal.
enum Query {
    DeviceAttributes,
    CursorPosition,
}

impl Query {
    fn of(piece: &Piece) -> Option<Self> {
        match piece {
            Piece::Csi(b"c" | b"0c") => Some(Self::DeviceAttributes),
            Piece::Csi(b"6n") => Some(Self::CursorPosition),
            _ => None,
        }
    }

    fn answer(self, screen: &mut Screen) -> String {
        match self {
            Self::DeviceAttributes => "\x1b[?62;22c".into(),
            Self::CursorPosition => {
                let (row, column) = screen.cursor();
                format!("\x1b[{row};{column}R")
            }
        }
    }
}

impl Supervisor {
    pub(super) fn output(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        if let Some(window) = &mut self.window {
            window.show(bytes);
        }
        self.screen.write(bytes, &self.modes);
        let (now, mut marked, mut queries) = (Timestamp::now(), false, Vec::new());
        self.scanner.scan(bytes, |piece| {
            marked |= self.control.subject.output(&piece, now);
            queries.extend(Query::of(&piece));
            self.modes.note(&piece);
            self.banner.note(&piece);
        });
        if marked {
            self.keeper.nudge();
        }
        // Some shells wait for these answers before each prompt. An agent is sent nothing that is not a permitted key.
        if !queries.is_empty() && self.window.is_none() && self.keeper.record.agent.is_none() && !self.pty.is_cooked() {
            for query in queries.into_iter().take(4) {
                self.pty.write(query.answer(&mut self.screen).as_bytes());
            }
        }
        self.show_banner();
    }

    /// Takes what the program wrote before it stopped. Its children may write on, so not for ever.
    pub(super) fn drain(&mut self, buffer: &mut [u8]) {
        for _ in 0..64 {
            match self.pty.read_now(buffer) {
                0 => return,
                length => self.output(&buffer[..length]),
            }
        }
    }

    pub(super) fn show_banner(&mut self) {
        if let Some(window) = self.window.as_mut().filter(|_| self.scanner.at_boundary())
            && let Some(banner) = self.banner.take()
        {
            window.show(banner.as_bytes());
        }
    }

    pub(super) fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Keys(bytes) => self.keys(&bytes),
            Heard::Message(FromWindow::Resized(size)) => self.resize(size),
            Heard::Message(FromWindow::Continued(size)) => {
                self.resize(size);
                self.banner.new_window();
                self.pty.signal(Signal::CONT);
            }
            Heard::Stalled => self.undo_stalled = self.modes.undo_after(&self.scanner),
            Heard::Recovered => self.repaint(&self.undo_stalled.clone()),
            Heard::Closed => self.detach("the window closed"),
            Heard::Room => {}
        }
    }

    fn keys(&mut self, bytes: &[u8]) {
        let now = Timestamp::now();
        let after_pause = !within(mem::replace(&mut self.last_input, now), BETWEEN_SEQUENCES, now);
        let input = self.input.read(bytes, self.keeper.settings().detach_key, after_pause);
        self.pty.write(&bytes[..input.detach_at.unwrap_or(bytes.len())]);
        for key in input.keys {
            self.last_keypress = now;
            self.keeper.typed(key, now);
            self.control.subject.typed(key, now);
            self.banner.user_is_back();
        }
        self.show_banner();
        if input.detach_at.is_some() {
            self.detach("you pressed the detach key");
        }
    }

    fn resize(&mut self, size: Size) {
        if mem::replace(&mut self.size, size) != size {
            self.screen.resize(size);
            self.pty.resize(size);
        }
    }

    /// `undo` first takes the window back to a terminal's defaults.
    fn repaint(&mut self, undo: &str) {
        if let Some(window) = &mut self.window {
            window.show((undo.to_owned() + &self.screen.repaint(&self.modes)).as_bytes());
            self.banner.new_window();
            self.show_banner();
        }
    }

    pub(super) fn attach(&mut self, mut window: Window, size: Size, pane: Option<Pane>) {
        self.detach("another window attached");
        window.say(&Reply::Started(self.keeper.record.name.clone()));
        self.window = Some(window);
        (self.keeper.record.attached, self.keeper.record.pane) = (true, pane);
        self.keeper.note("attached", "a window attached");
        self.resize(size);
        self.repaint("");
    }

    fn detach(&mut self, why: &str) {
        let Some(mut window) = self.window.take() else { return };
        self.pty.write(self.input.reset());
        window.show(self.banner.withdraw().as_bytes());
        (self.keeper.record.attached, self.keeper.record.pane) = (false, None);
        self.keeper.note("detached", why);
        self.publish();
        tokio::spawn(window.dismiss(Reply::Detached(why.into())));
        // With its window goes the shell that could have run `fg`.
        self.pty.signal(Signal::CONT);
        self.keeper.nudge();
    }

    /// The window stops too, so that the user's shell takes over as if nothing were in between.
    pub(super) fn suspended(&mut self, buffer: &mut [u8]) {
        self.drain(buffer);
        if let Some(window) = &mut self.window {
            window.say(&Reply::Suspended);
        }
        self.keeper.nudge();
    }
}
