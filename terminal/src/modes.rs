//! The modes that a program has put its terminal in, so that they can be set in a new window and undone in the old.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::output::{Piece, Scanner};

/// Cursor keys, the mouse and its encodings, focus, paste, and colour-scheme and size reports.
const OFF_BY_DEFAULT: [u16; 14] = [1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2026, 2031, 2048];
/// Wrapping, and the cursor.
const ON_BY_DEFAULT: [u16; 2] = [7, 25];
const ALTERNATE_SCREEN: [u16; 3] = [47, 1047, 1049];
const MAX_KITTY_DEPTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// The private modes that are not at their default.
    changed: BTreeSet<u16>,
    alternate_screen: bool,
    keypad: bool,
    /// kitty keeps a stack of keyboard flags for each of the two screens.
    kitty: [Vec<u16>; 2],
    other_keys: u16,
    cursor_shape: u16,
    scroll_region: bool,
}

impl Modes {
    pub fn bracketed_paste(&self) -> bool {
        self.changed.contains(&2004)
    }

    pub fn alternate_screen(&self) -> bool {
        self.alternate_screen
    }

    pub fn note(&mut self, piece: &Piece) {
        match *piece {
            Piece::Escape(b'c') => *self = Self::default(),
            Piece::Escape(key @ (b'=' | b'>')) => self.keypad = key == b'=',
            Piece::Csi([b'?', modes @ .., switch @ (b'h' | b'l')]) => {
                numbers(modes).for_each(|mode| self.set(mode, *switch == b'h'))
            }
            Piece::Csi([operation @ (b'>' | b'<' | b'='), rest @ .., b'u']) => {
                self.kitty(*operation, numbers(rest).next())
            }
            Piece::Csi([b'>', b'4', rest @ .., b'm']) => self.other_keys = numbers(rest).next().unwrap_or(0),
            Piece::Csi([shape @ .., b' ', b'q']) => self.cursor_shape = numbers(shape).next().unwrap_or(0),
            Piece::Csi([region @ .., b'r']) if !region.starts_with(b"?") => self.scroll_region = !region.is_empty(),
            _ => {}
        }
    }

    fn set(&mut self, mode: u16, on: bool) {
        if ALTERNATE_SCREEN.contains(&mode) {
            self.alternate_screen = on;
        } else if if on { OFF_BY_DEFAULT.contains(&mode) } else { ON_BY_DEFAULT.contains(&mode) } {
            self.changed.insert(mode);
        } else {
            self.changed.remove(&mode);
        }
    }

    fn kitty(&mut self, operation: u8, number: Option<u16>) {
        let stack = &mut self.kitty[usize::from(self.alternate_screen)];
        match operation {
            b'<' => return stack.truncate(stack.len().saturating_sub(number.unwrap_or(1).into())),
            b'>' if stack.len() < MAX_KITTY_DEPTH => {}
            _ => drop(stack.pop()),
        }
        stack.push(number.unwrap_or(0));
    }

    /// Takes a terminal from its defaults to these modes.
    pub fn apply(&self) -> String {
        let push = |stack: &[u16]| stack.iter().map(|flags| format!("\x1b[>{flags}u")).collect::<String>();
        let screen = if self.alternate_screen { format!("\x1b[?1049h{}", push(&self.kitty[1])) } else { String::new() };
        push(&self.kitty[0]) + &screen + &self.switches(true)
    }

    /// Takes a terminal that has been shown what `scanner` has from these modes to its defaults.
    pub fn undo_after(&self, scanner: &Scanner) -> String {
        let cancel_sequence = if scanner.at_boundary() { "" } else { "\x18" };
        let pop = |stack: &[u16]| if stack.is_empty() { String::new() } else { format!("\x1b[<{}u", stack.len()) };
        let screen = if self.alternate_screen { pop(&self.kitty[1]) + "\x1b[?1049l" } else { String::new() };
        let region = if self.scroll_region { "\x1b7\x1b[r\x1b8" } else { "" };
        cancel_sequence.to_owned() + &self.switches(false) + region + &screen + &pop(&self.kitty[0])
    }

    fn switches(&self, apply: bool) -> String {
        let mut out = String::new();
        for mode in &self.changed {
            let _ = write!(out, "\x1b[?{mode}{}", if apply == OFF_BY_DEFAULT.contains(mode) { 'h' } else { 'l' });
        }
        if self.keypad {
            out += if apply { "\x1b=" } else { "\x1b>" };
        }
        if self.other_keys != 0 {
            let _ = write!(out, "\x1b[>4;{}m", if apply { self.other_keys } else { 0 });
        }
        if self.cursor_shape != 0 {
            let _ = write!(out, "\x1b[{} q", if apply { self.cursor_shape } else { 0 });
        }
        out
    }
}

fn numbers(parameters: &[u8]) -> impl Iterator<Item = u16> {
    parameters.split(|&byte| byte == b';').filter_map(|number| str::from_utf8(number).ok()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(output: &str) -> Modes {
        let (mut scanner, mut modes) = (Scanner::default(), Modes::default());
        output.as_bytes().chunks(3).for_each(|chunk| scanner.scan(chunk, |piece| modes.note(&piece)));
        modes
    }

    #[test]
    fn modes_can_be_set_again_and_undone() {
        let output =
            "\x1b[?2004;1004h\x1b[?25l\x1b[>1u\x1b[>4;2m\x1b[5 q\x1b=\x1b[?1049h\x1b[>5u\x1b[?1000h\x1b[?1000l";
        let modes = after(output);
        assert_eq!(modes.apply(), "\x1b[>1u\x1b[?1049h\x1b[>5u\x1b[?25l\x1b[?1004h\x1b[?2004h\x1b=\x1b[>4;2m\x1b[5 q");
        assert_eq!(after(&(output.to_owned() + &modes.undo_after(&Scanner::default()))), Modes::default());
    }
}
