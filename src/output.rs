//! Printing that survives a closed pipe, and keeps other people's text from controlling the terminal.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use textwrap::core::display_width;
use unpark_terminal::{Size, printable};

const FOLDER_WIDTH: usize = 32;
/// A table's last column may hold a long reason. Other columns give way for this much of it.
const LAST_COLUMN_WIDTH: usize = 44;

/// A line on standard output.
macro_rules! say {
    ($($format:tt)*) => { $crate::output::line(&format!($($format)*)) };
}

/// A line on standard error, marked as unpark's.
macro_rules! warn {
    ($($format:tt)*) => { $crate::output::warning(&format!($($format)*)) };
}

/// A closed pipe does not end the program, which may be reporting on work that is still to be finished.
pub fn line(text: &str) {
    write(&(printable_lines(text) + "\n"));
}

pub fn warning(text: &str) {
    to_stderr(&format!("unpark: {}", printable_lines(text)));
}

pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

pub fn to_stderr(text: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Ends the program quietly once nobody reads its output, as `| head` expects.
pub fn raw(text: &str) {
    if !write(text) {
        std::process::exit(0);
    }
}

/// False for a closed pipe.
fn write(text: &str) -> bool {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            warning(&format!("cannot write the output: {error}"));
            std::process::exit(1);
        }
        outcome => outcome.is_ok(),
    }
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    raw(&(serde_json::to_string_pretty(value)? + "\n"));
    Ok(())
}

/// Columns with no rules between them.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// The same, but without as many of the `optional` columns as a terminal has no room for, the first first.
pub fn fitted_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>, optional: &[&str]) -> String {
    let (mut header, mut rows) = (header.to_vec(), Vec::from_iter(rows));
    let room = Size::current().filter(|_| io::stdout().is_terminal()).map_or(usize::MAX, |size| size.columns.into());
    for heading in optional {
        let width = |at: usize| rows.iter().map(|row| display_width(&row[at])).fold(header[at].len(), usize::max);
        let last = header.len() - 1;
        if (0..last).map(|at| width(at) + 2).sum::<usize>() + width(last).min(LAST_COLUMN_WIDTH) <= room {
            break;
        }
        if let Some(at) = header.iter().position(|own| own == heading) {
            header.remove(at);
            rows.iter_mut().for_each(|row| drop(row.remove(at)));
        }
    }
    table(&header, rows)
}

/// The terminal's size, or a small one for output that goes to a file or a mail.
pub fn screen() -> Size {
    Size::current().unwrap_or(Size { rows: 24, columns: 80, pixels: (0, 0) })
}

/// Further lines are indented as far as `first` goes.
pub fn wrap(first: &str, text: &str, width: usize) -> Vec<String> {
    let indent = " ".repeat(display_width(first));
    let options = textwrap::Options::new(width).initial_indent(first).subsequent_indent(&indent);
    let whole_words = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), whole_words).into_iter().map(String::from).collect()
}

/// With `~` for the home folder.
pub fn from_home(path: &Path) -> String {
    with_tilde(path, std::env::home_dir().as_deref())
}

fn with_tilde(path: &Path, home: Option<&Path>) -> String {
    let in_home = home.and_then(|home| path.strip_prefix(home).ok());
    let text = in_home.map_or(path.into(), |rest| Path::new("~").join(rest));
    text.components().as_path().to_string_lossy().into_owned()
}

/// The same for a column. A long path keeps its end, which is what tells folders apart.
pub fn folder(path: &Path, home: Option<&Path>) -> String {
    let text = with_tilde(path, home);
    match text.chars().count().saturating_sub(FOLDER_WIDTH) {
        0 => text,
        excess => "…".chars().chain(text.chars().skip(excess + 1)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_short() {
        for (path, shown) in [
            ("/home/me", "~"),
            ("/home/me/api", "~/api"),
            ("/home/meg/api", "/home/meg/api"),
            ("/srv/a/very/long/path/that/ends/in/café", "…ery/long/path/that/ends/in/café"),
        ] {
            assert_eq!(folder(Path::new(path), Some(Path::new("/home/me"))), shown);
        }
    }
}
