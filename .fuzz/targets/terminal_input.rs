#![no_main]

use unpark_actuator::keypress;
use unpark_policy::{Keypress, Settings, Text};
use unpark_terminal::InputReader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let detach = Settings::default().detach_key.character();
    let mut reader = InputReader::default();
    for chunk in bytes.chunks(bytes.first().map_or(1, |&length| usize::from(length) + 1)) {
        assert!(reader.read(chunk, detach, chunk.len() % 7 == 0).detach_at.is_none_or(|at| at < chunk.len()));
    }
    // No text, once pasted, reads as anything but one paste.
    if let Ok(text) = Text::new(&String::from_utf8_lossy(bytes)) {
        let input =
            InputReader::default().read(format!("\x1b[200~{}\x1b[201~\r", text.as_str()).as_bytes(), detach, false);
        let keys: Vec<_> = input.keys.into_iter().map(keypress::of).collect();
        assert!(matches!(keys[..], [Keypress::Paste(_), Keypress::Enter]) && input.detach_at.is_none());
    }
});
