//! A question with the answer yes or no.

use std::io;

use anyhow::{Result, ensure};

use crate::output;

/// Enter alone gives `usual`. The end of input is no answer.
pub fn ask(question: &str, usual: bool) -> Result<bool> {
    output::raw(&format!("{question} {} ", if usual { "[Y/n]" } else { "[y/N]" }));
    loop {
        let mut answer = String::new();
        ensure!(io::stdin().read_line(&mut answer)? > 0, "there was no answer, so nothing was changed");
        match answer.trim().to_lowercase().as_str() {
            "" => return Ok(usual),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => output::raw("Type y or n: "),
        }
    }
}
