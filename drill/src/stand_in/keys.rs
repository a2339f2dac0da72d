//! Bytes from the terminal become keys.

use std::fmt;

use serde::{Deserialize, Serialize};

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Key {
    /// Characters that arrived in one read.
    Text(String),
    Paste(String),
    Enter,
    Esc,
    Backspace,
    Ctrl(char),
    Up,
    Down,
    Left,
    /// Any other escape sequence, such as a focus report.
    Sequence(String),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Sequence(text) => write!(f, "{text:?}"),
            Self::Paste(_) => f.write_str("paste"),
            Self::Ctrl(letter) => write!(f, "Ctrl+{}", letter.to_ascii_uppercase()),
            named => write!(f, "{named:?}"),
        }
    }
}

/// Holds the front of a paste until its end has come.
#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, read: &[u8]) -> Vec<Key> {
        self.pending.extend_from_slice(read);
        let text = String::from_utf8_lossy(&self.pending).into_owned();
        if text.rsplit_once(PASTE_START).is_some_and(|(_, paste)| !paste.contains(PASTE_END)) {
            return Vec::new();
        }
        self.pending.clear();
        let mut rest = text.as_str();
        std::iter::from_fn(|| {
            let (key, length) = first_key(rest)?;
            rest = &rest[length..];
            Some(key)
        })
        .collect()
    }
}

/// The key at the front of `input`, and its length in bytes.
fn first_key(input: &str) -> Option<(Key, usize)> {
    if let Some((paste, _)) = input.strip_prefix(PASTE_START).and_then(|rest| rest.split_once(PASTE_END)) {
        return Some((Key::Paste(paste.to_owned()), PASTE_START.len() + paste.len() + PASTE_END.len()));
    }
    if let Some(rest) = input.strip_prefix("\x1b[") {
        let body = rest.split_inclusive(|c| ('@'..='~').contains(&c)).next().unwrap_or_default();
        let key = match body {
            "A" => Key::Up,
            "B" => Key::Down,
            "D" => Key::Left,
            "13u" => Key::Enter,
            "27u" => Key::Esc,
            "115;5u" => Key::Ctrl('s'),
            _ => Key::Sequence(format!("\x1b[{body}")),
        };
        return Some((key, 2 + body.len()));
    }
    let key = match *input.as_bytes().first()? {
        b'\r' => Key::Enter,
        0x1b => Key::Esc,
        0x7f => Key::Backspace,
        control @ ..0x20 => Key::Ctrl(char::from(control + 0x40).to_ascii_lowercase()),
        _ => {
            // An Enter in the same read as text is taken for part of a paste, and submits nothing.
            let run = input.split(|c: char| c.is_ascii_control() && c != '\r').next()?;
            return Some((Key::Text(run.replace('\r', "\n")), run.len()));
        }
    };
    Some((key, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_may_span_reads() {
        let mut decoder = Decoder::default();
        assert_eq!(decoder.feed(b"\x13\x1b[200~caf\xc3"), []);
        assert_eq!(decoder.feed(b"\xa9\x1b[201~\r"), [Key::Ctrl('s'), Key::Paste("café".into()), Key::Enter]);
    }

    #[test]
    fn enter_in_one_read_with_text_is_a_newline() {
        assert_eq!(Decoder::default().feed(b"go on\r"), [Key::Text("go on\n".into())]);
    }

    #[test]
    fn sequences_are_told_from_esc() {
        let keys = Decoder::default().feed(b"\x1b[I\x1b[D\x1b");
        assert_eq!(keys, [Key::Sequence("\x1b[I".into()), Key::Left, Key::Esc]);
    }
}
