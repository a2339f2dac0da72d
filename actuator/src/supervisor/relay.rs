//! Passes output and keys between the program and the user's window, as windows come and go.

use std::mem;

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use unpark_policy::{Input, Logged, Output, within};
use unpark_protocol::{FromWindow, Reply};
use unpark_terminal::{Piece, Screen};

use super::Supervisor;
use super::program::HeldProgram;
use super::window::{Heard, Window};
use crate::listener::Attaching;
use crate::{keypress, shell};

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
        let is_agent = self.host.driver.agent.is_some();
        let HeldProgram { pty, modes, screen, marks, .. } = &mut self.host.driver.terminal;
        screen.write(bytes, modes);
        let (mut output, mut queries) = (vec![Output::Text(Vec::new())], Vec::new());
        self.scanner.scan(bytes, |piece| {
            modes.note(&piece);
            self.title.note(&piece);
            if !is_agent {
                shell::collect(&piece, marks.as_ref(), &mut output);
                queries.extend(Query::of(&piece));
            }
        });
        // Some shells wait for these answers before each prompt. An agent is sent nothing that is not a permitted key.
        if !queries.is_empty() && self.window.is_none() && !pty.is_cooked() {
            queries.into_iter().take(4).for_each(|query| pty.write(query.answer(screen).as_bytes()));
        }
        if !is_agent {
            self.host.feed(Input::Output(output));
        }
    }

    /// Takes what the program wrote before it stopped. Its children may write on, so not for ever.
    pub(super) fn drain(&mut self, buffer: &mut [u8]) {
        for _ in 0..64 {
            match self.program().pty.read_now(buffer) {
                0 => return,
                length => self.output(&buffer[..length]),
            }
        }
    }

    pub(super) fn show_title(&mut self) {
        if let Some(window) = self.window.as_mut().filter(|_| self.scanner.at_boundary())
            && let Some(title) = self.title.take()
        {
            window.show(title.as_bytes());
        }
    }

    pub(super) fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Keys(bytes) => self.keys(&bytes),
            Heard::Message(FromWindow::Resized(size)) => self.program().resize(size),
            Heard::Message(FromWindow::Continued(size)) => {
                self.program().resize(size);
                self.title.new_window();
                self.program().pty.signal(Signal::CONT);
            }
            Heard::Stalled => self.undo_stalled = self.host.driver.terminal.modes.undo_after(&self.scanner),
            Heard::Recovered => self.repaint(&self.undo_stalled.clone()),
            Heard::Closed => self.detach("the window closed"),
            Heard::Room => {}
        }
    }

    fn keys(&mut self, bytes: &[u8]) {
        let now = Timestamp::now();
        let after_pause = !within(mem::replace(&mut self.last_input, now), BETWEEN_SEQUENCES, now);
        let input = self.input.read(bytes, self.host.driver.settings().detach_key.character(), after_pause);
        self.program().pty.write(&bytes[..input.detach_at.unwrap_or(bytes.len())]);
        if !input.keys.is_empty() {
            self.title.user_is_back();
            self.host.feed(Input::Typed(input.keys.into_iter().map(keypress::of).collect(), now));
        }
        if input.detach_at.is_some() {
            self.detach("you pressed the detach key");
        }
    }

    /// `undo` first takes the window back to a terminal's defaults.
    fn repaint(&mut self, undo: &str) {
        let HeldProgram { screen, modes, .. } = &mut self.host.driver.terminal;
        if let Some(window) = &mut self.window {
            window.show((undo.to_owned() + &screen.repaint(modes)).as_bytes());
            self.title.new_window();
        }
    }

    pub(super) fn attach(&mut self, Attaching { stream, frames, size, pane }: Attaching) {
        self.detach("another window attached");
        let name = self.name().clone();
        self.window.insert(Window::new(stream, frames)).say(&Reply::Started(name));
        self.host.driver.record.pane = pane;
        self.host.driver.log(Logged::Attached, "a window attached");
        self.host.feed(Input::Attached(true));
        self.program().resize(size);
        self.repaint("");
    }

    pub(super) fn detach(&mut self, why: &str) {
        let Some(mut window) = self.window.take() else { return };
        let end_of_paste = self.input.reset();
        self.program().pty.write(end_of_paste);
        window.show(self.title.withdraw().as_bytes());
        self.host.driver.record.pane = None;
        self.host.driver.log(Logged::Detached, why);
        self.host.feed(Input::Attached(false));
        tokio::spawn(window.dismiss(Reply::Detached(why.into())));
        // With its window goes the shell that could have run `fg`. A program that is running would redraw for nothing.
        if self.program().pty.is_suspended() {
            self.program().pty.signal(Signal::CONT);
        }
    }
}
