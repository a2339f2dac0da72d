//! The stand-in's hold on its terminal.

use std::io::{self, Write};

use anyhow::{Context, Result};
use rustix::{
    process::{Signal, kill_current_process_group},
    termios::{OptionalActions, Termios, tcgetattr, tcsetattr},
};

/// Bracketed paste and focus reports.
const MODES_ON: &str = "\x1b[?2004h\x1b[?1004h";
const MODES_OFF: &str = "\x1b[?2004l\x1b[?1004l";
const CLEAR_LINE: &str = "\r\x1b[2K";

/// Lines that scroll away, above one that is redrawn.
pub struct Screen {
    cooked: Termios,
    title: &'static str,
}

impl Screen {
    pub fn take() -> Result<Self> {
        let cooked = tcgetattr(io::stdin()).context("standard input is not a terminal; use --print")?;
        let screen = Self { cooked, title: "" };
        screen.enter()?;
        Ok(screen)
    }

    pub fn say(&self, text: &str) -> io::Result<()> {
        say(text)
    }

    /// Like the real client, this sets the title anew whenever work starts or ends.
    pub fn redraw(&mut self, line: &str, busy: bool) -> io::Result<()> {
        let title = if busy { "◐ Claude Code" } else { "✳ Claude Code" };
        if std::mem::replace(&mut self.title, title) != title {
            show(&format!("\x1b]0;{title}\x07"))?;
        }
        show(&format!("{CLEAR_LINE}{}", line.replace('\n', "⏎")))
    }

    /// Ctrl+Z: gives the terminal back and stops the whole process group. [`Self::enter`] follows on SIGCONT.
    pub fn suspend(&self) -> io::Result<()> {
        self.say("Claude Code is suspended. Run `fg` to bring it back")?;
        self.leave()?;
        Ok(kill_current_process_group(Signal::TSTP)?)
    }

    pub fn enter(&self) -> io::Result<()> {
        let mut raw = self.cooked.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        show(MODES_ON)
    }

    fn leave(&self) -> io::Result<()> {
        show(MODES_OFF)?;
        Ok(tcsetattr(io::stdin(), OptionalActions::Now, &self.cooked)?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.say("");
        let _ = self.leave();
    }
}

/// For a thread that does not own the screen.
pub(super) fn say(text: &str) -> io::Result<()> {
    show(&format!("{CLEAR_LINE}{}\r\n", text.replace('\n', "\r\n")))
}

fn show(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}
