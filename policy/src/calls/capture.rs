//! The end of a command's output, as plain text.

use super::call::MAX_RETURNED;

/// Line ends shrink from two bytes to one, so twice the limit is kept.
const KEPT: usize = 2 * MAX_RETURNED + 4;

#[derive(Default)]
pub struct Capture {
    bytes: Vec<u8>,
    pub lost_start: bool,
}

impl Capture {
    pub fn push(&mut self, output: &[u8]) {
        if self.bytes.len() + output.len() > 2 * KEPT {
            self.bytes.drain(..self.bytes.len().saturating_sub(KEPT));
            self.lost_start = true;
        }
        self.bytes.extend_from_slice(output);
    }

    pub fn trim_start(&mut self) {
        self.bytes = self.bytes.trim_ascii_start().to_vec();
    }

    /// As it would look: a carriage return starts its line again, and a backspace rubs out.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let (mut line_start, mut returned) = (0, false);
        for character in String::from_utf8_lossy(&self.bytes).chars() {
            match character {
                '\r' => returned = true,
                '\n' => {
                    text.push('\n');
                    (line_start, returned) = (text.len(), false);
                }
                '\u{8}' if text.len() > line_start => drop(text.pop()),
                '\u{7}' | '\u{8}' | '\u{e}' | '\u{f}' => {}
                _ => {
                    if std::mem::take(&mut returned) {
                        text.truncate(line_start);
                    }
                    text.push(if character.is_control() && character != '\t' {
                        char::REPLACEMENT_CHARACTER
                    } else {
                        character
                    });
                }
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_reads_as_it_looked() {
        let mut capture = Capture::default();
        capture.push(b"10%\r100%\r\nab\x08c\t\x00\xff\r\r\n");
        assert_eq!(capture.text(), "100%\nac\t\u{fffd}\u{fffd}\n");
    }

    #[test]
    fn endless_output_is_bounded() {
        let mut capture = Capture::default();
        (0..1000).for_each(|_| capture.push(&[b'x'; 4096]));
        assert!(capture.lost_start && (KEPT..=2 * KEPT).contains(&capture.bytes.len()));
    }
}
