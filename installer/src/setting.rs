//! One marked line in a table of a TOML file. `None` stands for no file.
//!
//! A TOML editor would give back the same values, but not always the same bytes.

use crate::by_hand::Lines;

const MARK: &str = " # added by `unpark setup`";
/// Tells uninstalling that it may remove the file too.
const MADE_FILE: &str = ", with this file";

/// The text with `line` at the start of `table`. The caller checks that the result is good TOML.
pub fn with(text: Option<&str>, table: &str, line: &str) -> String {
    let Some(text) = text else { return format!("[{table}]{MARK}{MADE_FILE}\n{line}{MARK}\n") };
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut offset = 0;
    for own in text.split_inclusive('\n') {
        let words =
            own.split('#').next().unwrap_or_default().replace(|c: char| c.is_whitespace() || c == '\u{feff}', "");
        if words.eq_ignore_ascii_case(&format!("[{table}]")) {
            let (before, after) = text.split_at(offset + own.trim_end_matches(['\r', '\n']).len());
            return format!("{before}{end}{line}{MARK}{after}");
        }
        offset += own.len();
    }
    format!("{text}{end}[{table}]{MARK}{end}{line}{MARK}{end}")
}

/// A table's heading stays if the user has put lines of their own under it.
pub fn without(text: Option<&str>) -> Option<String> {
    let mut lines = Vec::from_iter(text?.split_inclusive('\n'));
    let is_ours = |line: &str, is_heading| line.contains(MARK) && line.trim_start().starts_with('[') == is_heading;
    let mut made_file = false;
    if let Some(at) = lines.iter().position(|line| is_ours(line, false))
        && !lines.remove(at).ends_with('\n')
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
        }
    }
    Some(lines.concat()).filter(|text| !(made_file && text.is_empty()))
}

fn drop_last_line_break(lines: &mut [&str]) {
    if let Some(last) = lines.last_mut() {
        *last = last.strip_suffix("\r\n").or(last.strip_suffix('\n')).unwrap_or(last);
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
            "[quota]\n",
            "\u{feff}[ Quota ] # mine\r\nb = 2\r\n[other]",
            "# [quota]\n[other]\nb = 2\n",
        ];
        for original in texts.map(Some).into_iter().chain([None]) {
            let added = with(original, "quota", "c = 3");
            assert_eq!(
                added
                    .to_lowercase()
                    .lines()
                    .filter(|line| line.replace(' ', "").contains("[quota]") && !line.starts_with('#'))
                    .count(),
                1
            );
            assert_eq!(without(Some(&added)).as_deref(), original, "{added:?}");
        }
    }

    #[test]
    fn later_lines_are_kept_with_the_heading_that_they_need() {
        let edited = |more| without(Some(&(with(None, "quota", "c = 3") + more)));
        assert_eq!(edited("d = 4\n"), Some(format!("[quota]{MARK}{MADE_FILE}\nd = 4\n")));
        assert_eq!(edited("[other]\n"), Some("[other]\n".into()));
    }
}
