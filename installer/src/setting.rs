//! One marked line in a table of a TOML file. `None` stands for no file.
//!
//! A TOML editor would give back the same values, but not always the same bytes.

use crate::by_hand::Lines;

const MARK: &str = " # added by `unpark setup`";
/// Tells uninstalling that it may remove the file too.
const MADE_FILE: &str = ", with this file";

/// The text with `line` in `table`. The caller checks that the result is good TOML.
pub fn with(text: Option<&str>, table: &str, line: &str) -> String {
    let Some(text) = text else { return format!("[{table}]{MARK}{MADE_FILE}\n{line}{MARK}\n") };
    let lines = lines_of(text);
    let starts_with = |start: String| {
        let is_blank = |letter: char| letter.is_whitespace() || letter == '\u{feff}';
        lines.iter().position(|line| line.replace(is_blank, "").to_lowercase().starts_with(&start))
    };
    // A table that has been begun with dotted keys can have no heading.
    let dotted = starts_with(format!("{table}."));
    let (heading, line) = match dotted {
        Some(_) => (dotted, format!("{table}.{line}")),
        None => (starts_with(format!("[{table}]")), line.to_owned()),
    };
    let (before, after) = lines.split_at(heading.map_or(lines.len(), |at| at + 1));
    let end = before.iter().rev().map(|line| split_end(line).1).find(|end| !end.is_empty()).unwrap_or("\n");
    if heading.is_none() {
        return format!("{text}{end}[{table}]{MARK}{end}{line}{MARK}{end}");
    }
    let before = before.concat();
    let (before, own_end) = split_end(&before);
    format!("{before}{end}{line}{MARK}{own_end}{}", after.concat())
}

/// Each with its end, of whichever kind.
fn lines_of(text: &str) -> Vec<&str> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while let Some(at) = rest.find(['\r', '\n']) {
        let (line, next) = rest.split_at(at + if rest[at..].starts_with("\r\n") { 2 } else { 1 });
        lines.push(line);
        rest = next;
    }
    lines.extend(Some(rest).filter(|rest| !rest.is_empty()));
    lines
}

fn split_end(line: &str) -> (&str, &str) {
    line.split_at(line.strip_suffix("\r\n").or(line.strip_suffix(['\r', '\n'])).unwrap_or(line).len())
}

/// A table's heading stays, with no mark, if the user has put lines of their own under it.
pub fn without(text: Option<&str>) -> Option<String> {
    let mut lines = lines_of(text?);
    let is_ours = |line: &str, is_heading| line.contains(MARK) && line.trim_start().starts_with('[') == is_heading;
    let mut made_file = false;
    if let Some(at) = lines.iter().position(|line| is_ours(line, false))
        && split_end(lines.remove(at)).1.is_empty()
    {
        drop_last_line_break(&mut lines);
    }
    if let Some(at) = lines.iter().position(|line| is_ours(line, true)) {
        let next =
            lines[at + 1..].iter().map(|line| line.trim()).find(|line| !line.is_empty() && !line.starts_with('#'));
        if next.is_none_or(|line| line.starts_with('[')) {
            made_file = lines.remove(at).contains(MADE_FILE);
            if at == lines.len() {
                drop_last_line_break(&mut lines);
            }
        } else {
            let (heading, end) = split_end(lines[at]);
            lines.splice(at..=at, [heading.split(MARK).next().unwrap_or(heading), end]);
        }
    }
    Some(lines.concat()).filter(|text| !(made_file && text.is_empty()))
}

fn drop_last_line_break(lines: &mut [&str]) {
    if let Some(last) = lines.last_mut() {
        *last = split_end(last).0;
    }
}

pub fn lines_in(text: &str) -> Lines {
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains(MARK))
        .map(|(number, line)| (number, line.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_file_comes_back_to_the_byte() {
        let texts = [
            "",
            "\n",
            "a = 1",
            "a = 1\n",
            "a = 1\r\n\r\n",
            "[quota]",
            "a = 1\r",
            "a = 1\r[quota]\rb = 2\r",
            "a = 1\r\n[quota]\nb = 2\r\n",
            "a = 1\r\nb = 2\n",
            "[quota]\n",
            "\u{feff}[ Quota ] # mine\r\nb = 2\r\n[other]",
            "# [quota]\n[other]\nb = 2\n",
        ];
        for original in texts.map(Some).into_iter().chain([None]) {
            let added = with(original, "quota", "c = 3");
            let is_heading = |line: &&str| !line.starts_with('#') && line.to_lowercase().contains("quota");
            assert_eq!(lines_of(&added).into_iter().filter(is_heading).count(), 1, "{added:?}");
            assert_eq!(without(Some(&added)).as_deref(), original, "{added:?}");
        }
    }

    #[test]
    fn later_lines_are_kept_with_the_heading_that_they_need() {
        let edited = |more| without(Some(&(with(None, "quota", "c = 3") + more)));
        assert_eq!(edited("d = 4\n"), Some("[quota]\nd = 4\n".into()));
        assert_eq!(edited("[other]\n"), Some("[other]\n".into()));
    }
}
