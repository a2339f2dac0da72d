//! What a check's result means, and what the agent is told of it.

use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::check_end::CheckEnd;
use super::task::{Check, Task};
use crate::calls::capture::Capture;
use crate::excerpt;
use crate::words::OutsideText;

/// What the agent gets of a check's output, and of the task's own text as a reminder.
const OUTPUT_SHOWN: usize = 8 << 10;
const TEXT_SHOWN: usize = 2 << 10;
pub(crate) const MAX_ALIKE: u32 = 3;
/// Lengths of time and times of day, which differ between any two runs of a test.
const TIMES: &str =
    r"\d+(\.\d+)? ?(ns|µs|us|ms|s|secs?|seconds?)\b|\d+:\d\d:\d\d([.,]\d+)?|(?i)(duration_ms|time):? +[\d.:]+";

#[derive(Clone, Debug)]
pub struct CheckResult {
    pub end: CheckEnd,
    /// The end of both its streams.
    pub output: OutsideText,
    /// What the folder held before it ran and after, as digests. `None` where that is too much to look at.
    pub workspace: Option<(u64, u64)>,
}

impl CheckResult {
    /// `printed` has had its escape sequences taken out.
    pub fn new(end: CheckEnd, printed: &[u8], workspace: Option<(u64, u64)>) -> Self {
        let mut capture = Capture::default();
        capture.push(printed);
        let output = excerpt::end(capture.text().trim_end(), OUTPUT_SHOWN, char::len_utf8).to_owned();
        Self { end, output: OutsideText(output), workspace }
    }

    /// The prompt for the round after `round`. The task may have been compacted away, so it is said again.
    pub(crate) fn prompt(&self, task: &Task, check: &Check, round: u32) -> String {
        let output = match without_mentions(&self.output.0) {
            output if output.is_empty() => "It printed nothing.".into(),
            output if output == self.output.0 => quoted(&output),
            output => format!("{}\nThe backslash before an @ is not the check's.", quoted(&output)),
        };
        format!(
            "The task is not done yet: its check {end}. This is round {next} of at most {most}. Make the check pass by \
             mending the cause, and do not weaken it.\n\nThe task:\n{task}\n\nThe check:\n{command}\n\nThe end of its \
             output:\n{output}",
            end = self.end,
            next = round + 1,
            most = check.rounds,
            task = quoted(&excerpt::ends(&task.text, TEXT_SHOWN, char::len_utf8)),
            command = quoted(&check.command),
        )
    }

    fn digest(&self) -> u64 {
        let said = format!("{}\n{}", self.end, self.output);
        Regex::new(TIMES).map_or(0, |times| xxh3_64(times.replace_all(&said, "").as_bytes()))
    }
}

/// With no `@` that a client would attach a file for. The task and the command are the user's, and keep theirs.
fn without_mentions(text: &str) -> String {
    let mut is_in_word = false;
    let inert = |it: char| {
        let starts_word = !std::mem::replace(&mut is_in_word, it.is_ascii_alphanumeric());
        (it == '@' && starts_word).then_some('\\').into_iter().chain([it])
    };
    text.chars().flat_map(inert).collect()
}

/// In a fence that nothing inside it can close.
fn quoted(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// Tells a task that goes in circles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Likeness {
    /// The last round that was checked, and how many in a row up to it were alike.
    round: u32,
    alike: u32,
    output: u64,
    workspace: Option<u64>,
}

impl Likeness {
    /// What the check itself writes is no progress, so the folder is compared with how the last check left it.
    pub fn add(&mut self, round: u32, result: &CheckResult) -> u32 {
        let (output, (before, after)) = (result.digest(), result.workspace.unzip());
        let alike = match self.round == round {
            true => self.alike,
            false if output == self.output && before.is_some() && before == self.workspace => self.alike + 1,
            false => 1,
        };
        *self = Self { round, alike, output, workspace: after };
        alike
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::task::DEFAULT_CHECK_TIME;

    type Workspace = Option<(u64, u64)>;

    fn alike(rounds: &[(u32, &str, Workspace)]) -> Vec<u32> {
        let mut likeness = Likeness::default();
        let result = |output: &str, workspace| CheckResult::new(CheckEnd::Exited(1), output.as_bytes(), workspace);
        rounds.iter().map(|&(round, output, workspace)| likeness.add(round, &result(output, workspace))).collect()
    }

    #[test]
    fn rounds_are_alike_but_for_their_timings_and_what_the_check_itself_writes() {
        let (first, second) = ("10:00:01 1 failed in 0.31s (12 ms)", "10:02:17 1 failed in 1.07s (9 ms)");
        assert_eq!(alike(&[(1, first, Some((1, 2))), (2, second, Some((2, 3))), (3, first, Some((3, 4)))]), [1, 2, 3]);
    }

    #[test]
    fn another_count_an_edit_or_an_unknown_workspace_is_no_circle() {
        assert_eq!(alike(&[(1, "2 failed", Some((1, 1))), (2, "1 failed", Some((1, 1)))]), [1, 1]);
        assert_eq!(alike(&[(1, "no", Some((1, 1))), (2, "no", Some((2, 2)))]), [1, 1]);
        assert_eq!(alike(&[(1, "no", None), (2, "no", None)]), [1, 1]);
    }

    #[test]
    fn a_round_that_is_checked_again_counts_once() {
        assert_eq!(alike(&[(1, "no", Some((1, 1))), (1, "no", Some((1, 1))), (2, "no", Some((1, 1)))]), [1, 1, 2]);
    }

    #[test]
    fn output_mentions_no_file_and_the_users_own_words_stay_as_they_are() {
        let check = Check { command: "test --grep '@smoke'".into(), rounds: 3, timeout: DEFAULT_CHECK_TIME };
        let task = Task { text: "Follow @plan.md".into(), until: None };
        let prompt = CheckResult::new(CheckEnd::Exited(1), b"@.env\nsee @a, me@home", None).prompt(&task, &check, 1);
        assert!(prompt.contains("\nFollow @plan.md\n") && prompt.contains("\ntest --grep '@smoke'\n"), "{prompt}");
        assert!(prompt.contains("```\n\\@.env\nsee \\@a, me@home\n```\nThe backslash"), "{prompt}");
    }

    #[test]
    fn output_is_a_short_plain_tail_that_stays_inside_its_fence() {
        let printed = ["é".repeat(9000).as_bytes(), b"\n10%\r100%\n```\x00\xff\n\n"].concat();
        let OutsideText(output) = CheckResult::new(CheckEnd::Exited(1), &printed, None).output;
        assert!(output.len() <= 8192 && output.ends_with("é\n100%\n```\u{fffd}\u{fffd}"), "{output}");
        assert!(quoted(&output).starts_with("````\né"));
    }
}
