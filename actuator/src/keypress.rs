//! What a key that the terminal has read is to an agent's input box.

use unpark_policy::Keypress;
use unpark_terminal::Pressed;

pub fn of(key: Pressed) -> Keypress {
    match key {
        Pressed::Text(character) => Keypress::Text(character),
        Pressed::Paste(first) => Keypress::Paste(first),
        Pressed::Enter => Keypress::Enter,
        Pressed::Escape => Keypress::Escape,
        Pressed::Arrow => Keypress::Arrow,
        Pressed::Control('s') => Keypress::Stash,
        Pressed::Control('c') => Keypress::Interrupt,
        Pressed::Control('z') | Pressed::ShiftTab | Pressed::StillPasting => Keypress::Inert,
        Pressed::Control(_) | Pressed::Other => Keypress::Other,
    }
}
