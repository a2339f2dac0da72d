//! A model of the program's screen, for repainting a window and for `read`.
//!
//! It is kept off the path of live output: bytes pile up in a backlog, and are parsed when someone asks or the
//! backlog is full. Of a flood only the end is parsed, since the rest has scrolled away.

use std::num::NonZeroU16;
use std::time::{Duration, Instant};

use crate::modes::Modes;
use crate::size::Size;

const SCROLLBACK_ROWS: usize = 300;
const BACKLOG: usize = 128 << 10;
/// A backlog that is full again within this time is a flood.
const FLOOD: Duration = Duration::from_millis(100);
const MAX_SIDE: u16 = 1000;

pub struct Screen {
    parser: vt100::Parser,
    backlog: Vec<u8>,
    /// When room was last made in a full backlog.
    made_room: Instant,
}

fn side(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length.clamp(2, MAX_SIDE)).unwrap_or(NonZeroU16::MIN)
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let parser = vt100::Parser::new(side(size.rows), side(size.columns), SCROLLBACK_ROWS);
        Self { parser, backlog: Vec::new(), made_room: Instant::now() }
    }

    /// `modes` are those in force before `bytes`.
    pub fn write(&mut self, bytes: &[u8], modes: &Modes) {
        self.write_by(Instant::now, bytes, modes);
    }

    fn write_by(&mut self, clock: impl Fn() -> Instant, bytes: &[u8], modes: &Modes) {
        if self.backlog.len() + bytes.len() > BACKLOG {
            let is_flood = clock() - self.made_room < FLOOD;
            let is_same_screen = modes.alternate_screen() == self.parser.screen().alternate_screen();
            let half = self.backlog.len() / 2;
            if is_flood && is_same_screen && self.scrolls(&self.backlog[half..]) {
                self.backlog.drain(..half + memchr::memchr(b'\n', &self.backlog[half..]).unwrap_or(0));
            } else {
                self.catch_up();
            }
            self.made_room = clock();
        }
        self.backlog.extend_from_slice(bytes);
    }

    /// Whether this much output leaves nothing earlier in view. A line that is written over, as by a progress bar,
    /// takes one row however long it goes on. Only `\r` is looked for: finding other moves would take a parse.
    fn scrolls(&self, output: &[u8]) -> bool {
        let [line_ends, returns] = [b'\n', b'\r'].map(|byte| memchr::memchr_iter(byte, output).count());
        // The output may end between the two bytes of a line end.
        returns <= line_ends + 1 || line_ends >= SCROLLBACK_ROWS + usize::from(self.parser.screen().size().0.get())
    }

    fn catch_up(&mut self) -> &mut vt100::Screen {
        self.parser.process(&self.backlog);
        self.backlog.clear();
        self.parser.screen_mut()
    }

    pub fn resize(&mut self, size: Size) {
        let (rows, columns) = (side(size.rows), side(size.columns));
        let screen = self.catch_up();
        let below = (screen.cursor_position().0 + 1).saturating_sub(rows.get());
        if below > 0 && !screen.alternate_screen() {
            // As in a terminal, the top goes into the scrollback so that the cursor's row stays in view.
            let (row, column) = screen.cursor_position();
            let scroll =
                format!("\x1b[{MAX_SIDE}H{}\x1b[{};{}H", "\n".repeat(below.into()), row + 1 - below, column + 1);
            self.parser.process(scroll.as_bytes());
        }
        self.parser.set_size(rows, columns);
    }

    /// The cursor's row and column, from 1.
    pub fn cursor(&mut self) -> (u16, u16) {
        let (row, column) = self.catch_up().cursor_position();
        (row + 1, column + 1)
    }

    /// What a new window needs to show the scrollback and the screen.
    pub fn repaint(&mut self, modes: &Modes) -> String {
        let screen = self.catch_up();
        let (rows, columns) = screen.size();
        let mut out = String::from("\r\n");
        // A width other than the screen's keeps each row free of absolute moves.
        each_scrollback_row(screen, |screen| {
            out.extend(screen.rows_formatted(0, columns.get() + 1).take(1).chain(["\x1b[m\r\n".into()]))
        });
        out += &"\n".repeat(usize::from(rows.get()) - 1);
        out + &modes.apply() + &screen.contents_formatted().replace("\x1b[H\x1b[J", "\x1b[H\x1b[K\n\x1b[J\x1b[H")
    }

    /// The scrollback and the screen as text, with wrapped lines whole.
    pub fn text(&mut self) -> String {
        let screen = self.catch_up();
        let columns = screen.size().1.get();
        let mut out = String::new();
        each_scrollback_row(screen, |screen| {
            out.extend(screen.rows(0, columns).take(1).chain((!screen.row_wrapped(0)).then(|| "\n".into())));
        });
        (out + &screen.contents()).trim_end().to_owned()
    }
}

/// Scrolls each row of the scrollback to the top in turn, oldest first.
fn each_scrollback_row(screen: &mut vt100::Screen, mut visit: impl FnMut(&vt100::Screen)) {
    screen.set_scrollback(SCROLLBACK_ROWS);
    for offset in (1..=screen.scrollback()).rev() {
        screen.set_scrollback(offset);
        visit(screen);
    }
    screen.set_scrollback(0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Scanner;

    fn size(rows: u16, columns: u16) -> Size {
        Size { rows, columns, ..Size::default() }
    }

    /// A window of `new` size that shows a shell's prompt, and then attaches to a program that has written `output`.
    fn attached(output: &str, new: Size) -> Screen {
        let (mut screen, mut modes) = (Screen::new(size(10, 40)), Modes::default());
        screen.write(output.as_bytes(), &modes);
        Scanner::default().scan(output.as_bytes(), |piece| modes.note(&piece));
        screen.resize(new);
        let mut window = Screen::new(new);
        window.write(format!("$ attach{}", screen.repaint(&modes)).as_bytes(), &Modes::default());
        window
    }

    fn lines(count: usize) -> String {
        (1..=count).map(|number| format!("line {number}\r\n")).collect::<String>() + "> draft"
    }

    #[test]
    fn every_line_shows_once_at_any_size_below_what_the_window_held() {
        for (count, rows, columns) in [(2, 10, 40), (30, 10, 40), (30, 4, 20), (30, 25, 100)] {
            let mut window = attached(&lines(count), size(rows, columns));
            assert_eq!(window.text(), format!("$ attach\n{}", lines(count).replace('\r', "")), "{rows} rows");
            assert_eq!(window.cursor(), (rows.min(count as u16 + 1), 8));
        }
    }

    #[test]
    fn colours_come_back() {
        let mut window = attached("\x1b[31mred\x1b[m plain", size(10, 40));
        let colours = [0, 4].map(|column| window.catch_up().cell(0, column).map(vt100::Cell::fgcolor));
        assert_eq!(colours, [Some(vt100::Color::Idx(1)), Some(vt100::Color::Default)]);
    }

    #[test]
    fn a_full_screen_program_comes_back_on_the_alternate_screen() {
        let mut window = attached("before\x1b[?1049h\x1b[3;5Heditor", size(20, 60));
        assert!(window.catch_up().alternate_screen());
        assert_eq!((window.text().as_str(), window.cursor()), ("\n\n    editor", (3, 11)));
    }

    #[test]
    fn a_flood_is_not_parsed_however_long_it_lasts_and_slower_output_is() {
        for (pause, is_parsed) in [(FLOOD / 40, false), (FLOOD / 10, true)] {
            let mut screen = Screen::new(size(10, 40));
            let began = screen.made_room;
            for count in 0..200 {
                screen.write_by(|| began + pause * count, &[b'x'; 4096], &Modes::default());
            }
            assert_eq!(screen.parser.screen().contents().contains('x'), is_parsed, "4 KiB every {pause:?}");
        }
    }

    #[test]
    fn the_lines_above_a_flood_of_progress_stay() {
        let mut screen = Screen::new(size(10, 40));
        let (began, progress) = (screen.made_room, (1..=30_000).map(|count| format!("\r{count} done")));
        let output = lines(20_000) + "\r\n" + &progress.collect::<String>();
        output.as_bytes().chunks(4096).for_each(|chunk| screen.write_by(|| began, chunk, &Modes::default()));
        let text = screen.text();
        assert_eq!(text.lines().count(), SCROLLBACK_ROWS + 10);
        assert!((lines(20_000).replace('\r', "") + "\n30000 done").ends_with(&text), "{text}");
    }

    #[test]
    fn the_end_of_a_flood_is_whole() {
        let mut screen = Screen::new(size(10, 40));
        lines(50_000).as_bytes().chunks(4096).for_each(|chunk| screen.write(chunk, &Modes::default()));
        let text = screen.text();
        assert_eq!(text.lines().count(), SCROLLBACK_ROWS + 10);
        assert!(lines(50_000).replace('\r', "").ends_with(&text));
    }
}
