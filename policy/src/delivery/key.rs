//! The only keys that unpark can send to an agent.
//!
//! A [`Key`] is Esc, Ctrl+S, a bracketed paste of harmless [`Text`], or Enter. There is no digit and no arrow, and
//! nothing outside the deliveries can make one.

use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key(pub(super) Stroke);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stroke {
    Escape,
    Stash,
    Paste(Text),
    Enter,
}

impl Key {
    pub fn stroke(&self) -> &Stroke {
        &self.0
    }

    pub fn bytes(&self) -> Vec<u8> {
        match &self.0 {
            Stroke::Escape => b"\x1b".to_vec(),
            Stroke::Stash => b"\x13".to_vec(),
            Stroke::Enter => b"\r".to_vec(),
            Stroke::Paste(text) => {
                let text = text.as_str();
                // At the very end, these would make the Enter a newline or pick a completion.
                let open_ended = text.ends_with('\\')
                    || text.split_whitespace().last().is_some_and(|word| word.starts_with(['@', '/', '#', ':']));
                format!("\x1b[200~{text}{}\x1b[201~", if open_ended { " " } else { "" }).into_bytes()
            }
        }
    }

    pub fn name(&self) -> &'static str {
        match self.0 {
            Stroke::Escape => "Esc",
            Stroke::Stash => "Ctrl+S",
            Stroke::Paste(_) => "paste",
            Stroke::Enter => "Enter",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::MAX_TEXT;

    fn pasted(raw: &str) -> String {
        String::from_utf8(Key(Stroke::Paste(Text::new(raw).unwrap())).bytes()).unwrap()
    }

    #[test]
    fn text_cannot_leave_its_paste() {
        assert_eq!(pasted("a\x1b[201~\r1\u{9b}201~"), "\x1b[200~a\u{fffd}[201~\n1\u{fffd}201~\x1b[201~");
    }

    #[test]
    fn an_open_end_is_closed_with_a_space() {
        assert_eq!(pasted("read @notes"), "\x1b[200~read @notes \x1b[201~");
        assert_eq!(pasted("C:\\"), "\x1b[200~C:\\ \x1b[201~");
    }

    #[test]
    fn commands_and_empty_or_oversized_text_are_refused() {
        for raw in ["/clear", " \n!rm x", "\u{feff}/exit", " ", &"x".repeat(MAX_TEXT + 1)] {
            assert!(Text::new(raw).is_err());
        }
    }
}
