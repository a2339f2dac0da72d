//! Finds the escape sequences in a program's output, at nearly the speed of a byte search.

const ESC: u8 = 0x1b;
/// What is kept of one sequence. The rest of a longer one, such as an image, is passed over.
const MAX_KEPT: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a [u8]),
    /// What follows `ESC [`, with its final byte.
    Csi(&'a [u8]),
    /// What follows `ESC ]`, without its terminator.
    Osc(&'a [u8]),
    /// The byte that follows `ESC` in any other sequence.
    Escape(u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Ground,
    Escape,
    Charset,
    Csi,
    Osc,
    OtherString,
}

#[derive(Debug, Default)]
pub struct Scanner {
    state: State,
    kept: Vec<u8>,
    /// The bytes still to come of a character.
    missing: u8,
}

impl Scanner {
    /// Whether something else can be written here without splitting a sequence or a character.
    pub fn at_boundary(&self) -> bool {
        self.state == State::Ground && self.missing == 0
    }

    pub fn scan(&mut self, mut bytes: &[u8], mut visit: impl FnMut(Piece)) {
        self.count_missing(bytes);
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.state == State::Ground && byte != ESC {
                let (text, rest) = bytes.split_at(memchr::memchr(ESC, bytes).unwrap_or(bytes.len()));
                visit(Piece::Text(text));
                bytes = rest;
            } else {
                self.state = self.advance(byte, &mut visit);
                bytes = rest;
            }
        }
    }

    fn advance(&mut self, byte: u8, visit: &mut impl FnMut(Piece)) -> State {
        match (self.state, byte) {
            (State::Osc, 0x07 | ESC) => {
                visit(Piece::Osc(&self.kept));
                if byte == ESC { State::Escape } else { State::Ground }
            }
            (_, ESC) => State::Escape,
            (_, 0x18 | 0x1a) | (State::Ground | State::Charset, _) => State::Ground,
            (State::Escape, b'[' | b']') => {
                self.kept.clear();
                if byte == b'[' { State::Csi } else { State::Osc }
            }
            (State::Escape, b'P' | b'X' | b'^' | b'_' | b'k') | (State::OtherString, _) => State::OtherString,
            (State::Escape, 0x20..=0x2f) => State::Charset,
            (State::Escape, _) => {
                visit(Piece::Escape(byte));
                State::Ground
            }
            (State::Csi, 0x40..=0x7e) => {
                self.kept.push(byte);
                visit(Piece::Csi(&self.kept));
                State::Ground
            }
            (state @ (State::Csi | State::Osc), _) => {
                if self.kept.len() < MAX_KEPT {
                    self.kept.push(byte);
                }
                state
            }
        }
    }

    fn count_missing(&mut self, bytes: &[u8]) {
        for byte in &bytes[bytes.len().saturating_sub(4)..] {
            self.missing = match byte.leading_ones() {
                1 => self.missing.saturating_sub(1),
                length @ 2..=4 => length as u8 - 1,
                _ => 0,
            };
        }
    }
}

/// Text that a terminal shows and does not obey.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(shown).collect()
}
