//! A bare `unpark`, in a real terminal.

mod keys;
mod looks;
mod picture;
mod ways_out;

use crate::support::*;

/// A window of 80 by 24, with the screen that a terminal would show.
struct Overview {
    window: Terminal,
    size: (u16, u16),
}

impl Overview {
    fn open(machine: &Machine) -> Self {
        Self::sized(machine, 24, 80)
    }

    fn sized(machine: &Machine, rows: u16, columns: u16) -> Self {
        let command = format!("stty rows {rows} cols {columns}; exec unpark");
        let overview = Self { window: machine.terminal("sh", &["-c", &command]).unwrap(), size: (rows, columns) };
        overview.shows("q quit");
        overview
    }

    fn screen(&self) -> vt100::Screen {
        let mut parser = vt100::Parser::new(self.size.0.try_into().unwrap(), self.size.1.try_into().unwrap(), 0);
        parser.process(&self.window.output());
        parser.screen().clone()
    }

    fn text(&self) -> String {
        Vec::from_iter(self.screen().rows(0, self.size.1).map(|row| row.trim_end().to_owned())).join("\n")
    }

    #[track_caller]
    fn shows(&self, words: &str) {
        let is_shown = || Vec::from_iter(self.text().split_whitespace()).join(" ").contains(words).then_some(());
        assert!(unpark_drill::until(words, PATIENCE, is_shown).is_ok(), "no {words:?} in:\n{}", self.text());
    }

    /// Presses keys, and waits for what they bring.
    #[track_caller]
    fn after(&self, keys: &str, words: &str) {
        self.window.press(keys).unwrap();
        self.shows(words);
    }
}
