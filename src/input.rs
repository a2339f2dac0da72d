//! A text that the user gives as an argument, or on standard input.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use unpark_policy::MAX_TEXT;

/// `-` stands for standard input.
pub fn text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TEXT, "the text is over the limit of 1 MiB; put it in a file and name that");
    Ok(String::from_utf8(bytes).context("the text is not UTF-8")?.trim_start_matches('\u{feff}').to_owned())
}
