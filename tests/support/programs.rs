//! What a test does on a machine that lacks a program: it says so, and passes. Under `.ci/run` it fails.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, thread};

/// Ends the test here unless each of these programs is installed.
macro_rules! needs {
    ($($program:expr),+) => {
        if ![$($program),+].into_iter().all($crate::support::has) {
            return;
        }
    };
}
pub(crate) use needs;

/// For a part of a test, as in `shells.into_iter().filter(|shell| has(shell))`. It says so if the program is missing.
pub fn has(program: &str) -> bool {
    let is_installed = installed(program).is_some();
    if !is_installed {
        skip(&format!("what needs {program}, which is not installed"));
    }
    is_installed
}

/// Says what the running test leaves out.
pub fn skip(what: &str) {
    let line = format!("SKIPPED in {}: {what}\n", thread::current().name().unwrap_or("a test"));
    assert!(env::var_os("UNPARK_SKIP_NOTHING").is_none_or(|it| it.is_empty()), "{line}");
    // The test harness would hide an `eprintln!`.
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Looks where a [`Machine`](super::Machine) does. The caller's own `PATH` does not reach a scratch home.
pub fn installed(program: &str) -> Option<PathBuf> {
    let is_brewed = cfg!(target_os = "macos") && BREWED.contains(&program);
    let brewed: &[&str] = if is_brewed { &["/opt/homebrew/bin", "/usr/local/bin"] } else { &[] };
    brewed.iter().chain(&["/usr/bin", "/bin"]).map(|folder| Path::new(folder).join(program)).find(|it| it.exists())
}

/// macOS has no fish or tmux, and its bash is too old to mark its commands.
pub const BREWED: [&str; 3] = ["bash", "fish", "tmux"];
