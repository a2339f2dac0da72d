#![no_main]

use unpark_protocol::{Frame, Frames, read_hello};

fn requests(bytes: &[u8], read_size: usize) -> Vec<String> {
    let (mut frames, mut source, mut scratch, mut found) = (Frames::default(), bytes, vec![0; read_size], Vec::new());
    while let Ok(Some(frame)) = frames.read_from(&mut source, &mut scratch) {
        found.push(format!("{:?}", read_hello(&frame)));
    }
    found
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(requests(bytes, 3), requests(bytes, 4096), "where a read ends matters");
    // Few inputs get a frame's length right by chance.
    let _ = read_hello(&Frame::Message(bytes));
});
