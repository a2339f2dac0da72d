//! A task, as the report shows it.

use jiff::Timestamp;
use serde::Serialize;
use unicode_truncate::UnicodeTruncateStr;
use unpark_policy::{TaskEnd, TaskId, TaskState};
use unpark_protocol::TaskStatus;
use unpark_terminal::printable;

const TITLE_WIDTH: usize = 160;

#[derive(Clone, Debug, Serialize)]
pub struct TaskLine {
    pub id: TaskId,
    /// The start of its text. `None` once that has aged out.
    pub title: Option<String>,
    pub until: Option<String>,
    pub state: TaskState,
    pub rounds: u32,
    pub began_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub reason: Option<String>,
    #[serde(skip)]
    pub output: Option<String>,
}

impl From<TaskStatus> for TaskLine {
    fn from(TaskStatus { id, text, until, state, rounds, began_at, ended_at, reason, output, .. }: TaskStatus) -> Self {
        Self { id, title: Some(title(&text, TITLE_WIDTH)), until, state, rounds, began_at, ended_at, reason, output }
    }
}

impl From<&TaskEnd> for TaskLine {
    fn from(&TaskEnd { id, state, began, at, rounds, ref reason }: &TaskEnd) -> Self {
        let reason = reason.clone().map(String::from);
        Self { id, title: None, until: None, state, rounds, began_at: began, ended_at: Some(at), reason, output: None }
    }
}

/// The start of a text, on one line of at most `width` columns.
pub fn title(text: &str, width: usize) -> String {
    // No character takes more than a few of these for each column.
    let start = &text[..text.floor_char_boundary(width * 32)];
    let line = printable(&Vec::from_iter(start.split_whitespace()).join(" "));
    if start.len() == text.len() && line.unicode_truncate(width).0.len() == line.len() {
        return line;
    }
    format!("{}…", line.unicode_truncate(width.saturating_sub(1)).0.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_one_line_of_text_within_its_width() {
        assert_eq!(title("  port\n\tthe \x1b[2J parser\n", 40), "port the \u{fffd}[2J parser");
        assert_eq!([title("abcde", 5), title("abcdef", 5), title("日本語です", 6)], ["abcde", "abcd…", "日本…"]);
    }
}
