//! Tells the user's keypresses from the terminal's own reports (focus, mouse, answers to queries).
//!
//! It only looks on: the bytes go to the program as they came.

const ESC: u8 = 0x1b;
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_SEQUENCE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pressed {
    Text(char),
    /// A bracketed paste, with its first character.
    Paste(Option<char>),
    Enter,
    Escape,
    /// A character with Ctrl, in lower case.
    Control(char),
    Arrow,
    ShiftTab,
    /// More of a paste that began earlier.
    StillPasting,
    Other,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Input {
    pub keys: Vec<Pressed>,
    /// Where the detach key starts. Nothing after it is read.
    pub detach_at: Option<usize>,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Ground,
    Escape,
    Csi(Vec<u8>),
    Ss3,
    /// An OSC, DCS or APC string. True just after an Esc.
    Reply(bool),
    /// The bytes left of an old-style mouse report.
    Mouse(u8),
    Paste {
        begun: bool,
        end_matched: usize,
    },
}

#[derive(Debug, Default)]
pub struct InputReader {
    state: State,
}

impl InputReader {
    /// `detach` is the character that detaches when it is held with Ctrl.
    /// `after_pause` says that these bytes came well after the last, so they continue no sequence but a paste.
    pub fn read(&mut self, bytes: &[u8], detach: char, after_pause: bool) -> Input {
        let mut input = Input::default();
        if after_pause && !matches!(self.state, State::Ground | State::Paste { .. }) {
            self.state = State::Ground;
            input.keys.push(Pressed::Other);
        }
        let mut start = 0;
        for (index, &byte) in bytes.iter().enumerate() {
            if matches!(self.state, State::Ground) || matches!(self.state, State::Escape) && byte == ESC {
                start = index;
            }
            match self.advance(byte) {
                Some(Pressed::Control(key)) if key == detach => {
                    input.detach_at = Some(start);
                    return input;
                }
                key => input.keys.extend(key),
            }
        }
        match self.state {
            // A terminal writes a sequence in one piece, so these are Esc alone, or Alt with a key.
            State::Escape => input.keys.push(Pressed::Escape),
            State::Reply(_) | State::Ss3 if bytes.len() == start + 2 && bytes.get(start) == Some(&ESC) => {
                input.keys.push(Pressed::Other)
            }
            // A paste that is still coming in is typing too.
            State::Paste { .. } if input.keys.is_empty() => {
                return Input { keys: vec![Pressed::StillPasting], detach_at: None };
            }
            _ => return input,
        }
        self.state = State::Ground;
        input
    }

    /// Forgets what a window that has gone left unfinished, and gives the bytes that end its paste.
    pub fn reset(&mut self) -> &'static [u8] {
        match std::mem::take(&mut self.state) {
            State::Paste { end_matched, .. } => &PASTE_END[end_matched..],
            _ => &[],
        }
    }

    fn advance(&mut self, byte: u8) -> Option<Pressed> {
        let (state, token) = match (std::mem::take(&mut self.state), byte) {
            (State::Paste { begun, end_matched }, _) => return self.in_paste(begun, end_matched, byte),
            (State::Mouse(1), _) => (State::Ground, None),
            (State::Mouse(left), _) => (State::Mouse(left - 1), None),
            (State::Reply(_), 0x07) | (State::Reply(true), b'\\') => (State::Ground, None),
            (State::Reply(_), ESC) => (State::Reply(true), None),
            (State::Reply(false), 0x20..) => (State::Reply(false), None),
            (State::Ground, ESC) => (State::Escape, None),
            (State::Ground, 0x80..=0xbf) => (State::Ground, None),
            (State::Ground, _) => (State::Ground, Some(plain(byte))),
            (State::Escape, ESC) => (State::Escape, Some(Pressed::Escape)),
            (State::Escape, b'[') => (State::Csi(Vec::new()), None),
            (State::Escape, b'O') => (State::Ss3, None),
            (State::Escape, b']' | b'P' | b'_') => (State::Reply(false), None),
            (State::Ss3, b'A'..=b'D') => (State::Ground, Some(Pressed::Arrow)),
            (State::Csi(parameters), b'M') if parameters.is_empty() => (State::Mouse(3), None),
            (State::Csi(parameters), b'~') if parameters == b"200" => {
                (State::Paste { begun: false, end_matched: 0 }, None)
            }
            (State::Csi(parameters), 0x40..=0x7e) => (State::Ground, csi(&String::from_utf8_lossy(&parameters), byte)),
            (State::Csi(mut parameters), 0x20..=0x3f) => {
                if parameters.len() < MAX_SEQUENCE {
                    parameters.push(byte);
                }
                (State::Csi(parameters), None)
            }
            _ => (State::Ground, Some(Pressed::Other)),
        };
        self.state = state;
        token
    }

    fn in_paste(&mut self, begun: bool, end_matched: usize, byte: u8) -> Option<Pressed> {
        let end_matched =
            if PASTE_END.get(end_matched) == Some(&byte) { end_matched + 1 } else { usize::from(byte == ESC) };
        if end_matched < PASTE_END.len() {
            self.state = State::Paste { begun: true, end_matched };
        }
        let first = match plain(byte) {
            Pressed::Text(first) => Some(first),
            _ => None,
        };
        (!begun).then_some(Pressed::Paste(first))
    }
}

fn plain(byte: u8) -> Pressed {
    match byte {
        b'\r' => Pressed::Enter,
        0x00..=0x1f => Pressed::Control(char::from(byte + 0x40).to_ascii_lowercase()),
        0x20..=0x7e => Pressed::Text(byte.into()),
        // Characters with these first bytes include wide and no-break spaces.
        0xc2 | 0xe1..=0xe3 | 0xef => Pressed::Text('\u{a0}'),
        0x7f => Pressed::Other,
        _ => Pressed::Text(char::REPLACEMENT_CHARACTER),
    }
}

/// `None` for a report.
fn csi(parameters: &str, last: u8) -> Option<Pressed> {
    let number =
        |field: usize, part: usize| parameters.split(';').nth(field)?.split(':').nth(part)?.parse::<u32>().ok();
    let released = number(1, 1) == Some(3);
    match last {
        _ if parameters.starts_with(['?', '>', '<', '=']) || released => None,
        b'I' | b'O' | b'R' | b'M' | b'c' | b'n' | b't' | b'y' => None,
        b'A'..=b'D' => Some(Pressed::Arrow),
        b'Z' => Some(Pressed::ShiftTab),
        // kitty gives the key on a Latin layout as a third part.
        b'u' if number(1, 0).is_some_and(|modifiers| modifiers > 2) => {
            coded(number(0, 2).or(number(0, 0)), number(1, 0))
        }
        b'u' => coded(number(2, 0).or(number(0, 1)).or(number(0, 0)), number(1, 0)),
        b'~' if number(0, 0) == Some(27) => coded(number(2, 0), number(1, 0)),
        _ => Some(Pressed::Other),
    }
}

/// A key in the kitty or modifyOtherKeys encoding.
fn coded(code: Option<u32>, modifiers: Option<u32>) -> Option<Pressed> {
    const SHIFT: u32 = 1;
    const CTRL: u32 = 4;
    const LOCKS: u32 = 64 | 128;
    let held = modifiers.unwrap_or(1).saturating_sub(1) & !LOCKS;
    match (code.and_then(char::from_u32), held) {
        // Shift, Ctrl and the like on their own.
        (Some('\u{e061}'..='\u{e06e}'), _) => None,
        (Some('\r'), 0) => Some(Pressed::Enter),
        (Some('\x1b'), 0) => Some(Pressed::Escape),
        (Some('\t'), SHIFT) => Some(Pressed::ShiftTab),
        (Some(key), CTRL) => Some(Pressed::Control(key)),
        (Some(key), 0 | SHIFT) if key.is_alphabetic() || held == 0 && (' '..='~').contains(&key) => {
            Some(Pressed::Text(key))
        }
        _ => Some(Pressed::Other),
    }
}

#[cfg(test)]
mod tests {
    use super::Pressed::*;
    use super::*;

    fn read(chunks: &[&str]) -> Input {
        let (mut reader, mut all) = (InputReader::default(), Input::default());
        for chunk in chunks {
            let input = reader.read(chunk.as_bytes(), '\\', false);
            all.keys.extend(input.keys);
            all.detach_at = input.detach_at;
        }
        all
    }

    #[test]
    fn reports_are_not_typing() {
        let reports = [
            "\x1b[I",
            "\x1b[O",
            "\x1b[<35;4;5M",
            "\x1b[M !!",
            "\x1b[12;1R",
            "\x1b[?62;4c",
            "\x1b[?1u",
            "\x1b[?997;1n",
            "\x1b[?2026;2$y",
        ];
        let strings = [
            "\x1b]11;rgb:00/00/00\x07",
            "\x1bP>|tmux 3.3\x1b\\",
            "\x1b]11;rgb",
            ":0\x1b\\",
            "\x1b[97;1:3u",
            "\x1b[57441;2u",
        ];
        assert_eq!(read(&reports), Input::default());
        assert_eq!(read(&strings), Input::default());
    }

    #[test]
    fn keys_read_the_same_in_each_encoding() {
        for chunks in [
            ["a", "\r", "\x1b", "\x13"],
            ["\x1b[97u", "\x1b[13u", "\x1b[27u", "\x1b[115;5u"],
            ["a", "\r", "\x1b", "\x1b[27;5;115~"],
        ] {
            assert_eq!(read(&chunks).keys, [Text('a'), Enter, Escape, Control('s')]);
        }
        assert_eq!(
            read(&["\x1b[13;2u", "\x1b\r", "\x1b]", "\x1b[A", "\x1bOB", "\x7f"]).keys,
            [Other, Other, Other, Arrow, Arrow, Other]
        );
    }

    #[test]
    fn the_detach_key_is_found_in_each_encoding_but_not_in_a_paste() {
        for key in ["\x1c", "\x1b[92;5u", "\x1b[92;69:1u", "\x1b[27;5;92~"] {
            assert_eq!(read(&[&format!("ab{key}c")]), Input { keys: vec![Text('a'), Text('b')], detach_at: Some(2) });
        }
        assert_eq!(
            read(&["\x1b[200~x\x1c\r\x1b", "[201~\r"]),
            Input { keys: vec![Paste(Some('x')), Enter], detach_at: None }
        );
    }
}
