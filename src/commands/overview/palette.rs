//! The overview's styles. A colour only repeats what the words say, and is one of the terminal's own.

use ratatui::style::{Color, Style};
use unpark_policy::State;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();

#[derive(Clone, Copy)]
pub struct Palette {
    has_colour: bool,
}

impl Palette {
    pub fn from_env() -> Self {
        Self { has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    pub fn urgent(self) -> Style {
        self.colour(Color::Red).bold()
    }

    pub fn warning(self) -> Style {
        self.colour(Color::Yellow)
    }

    pub fn fine(self) -> Style {
        self.colour(Color::Green)
    }

    pub fn key(self) -> Style {
        self.colour(Color::Cyan).bold()
    }

    pub fn state(self, state: State) -> Style {
        match state {
            State::NeedsHuman | State::GaveUp | State::Blocked => self.urgent(),
            State::Parked => self.warning(),
            State::Working | State::Resuming => self.fine(),
            State::Starting | State::Idle => Style::new(),
            State::Exited => FAINT,
        }
    }

    fn colour(self, colour: Color) -> Style {
        if self.has_colour { Style::new().fg(colour) } else { Style::new() }
    }
}
