#![no_main]

use unpark_terminal::{Modes, Scanner, Screen, Size};

fn modes_after(chunks: &[&[u8]]) -> Modes {
    let (mut scanner, mut modes) = (Scanner::default(), Modes::default());
    chunks.iter().for_each(|chunk| scanner.scan(chunk, |piece| modes.note(&piece)));
    modes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[a, b, c, d], output)) = bytes.split_first_chunk() else { return };
    let (front, back) = output.split_at(output.len() / 2);
    let modes = modes_after(&[output]);
    assert_eq!(modes, modes_after(&[front, back]), "where a read ends matters");

    // A panic in the screen model would take the session down.
    let size =
        |rows: u8, columns: u8| Size { rows: (rows % 12).into(), columns: (columns % 24).into(), pixels: (0, 0) };
    let mut screen = Screen::new(size(a, b));
    screen.write(front, &Modes::default());
    screen.resize(size(c, d));
    screen.write(back, &modes);
    screen.repaint(&modes);
    screen.text();
});
