//! A user's machine and an agent on it, with helpers that panic instead of returning errors.

mod agent;
mod browser;
#[path = "../stand-in/log.rs"]
#[expect(dead_code, reason = "the stand-in holds the other end")]
mod log;
mod machine;
mod outage;
mod processes;
mod programs;
#[path = "../stand-in/remote.rs"]
#[expect(dead_code, reason = "the stand-in holds the other end")]
mod remote;
mod usage;

use std::{process::Output, time::Duration};

pub use jiff::{SignedDuration, Timestamp};
pub use unpark_drill::{Conditions, ENTER, ESC, Fault, Terminal, stand_in::Key};

pub(crate) use self::programs::needs;
pub use self::{
    agent::Agent,
    browser::LIGHT,
    log::{Deed, Harm, Via},
    machine::Machine,
    outage::{is_answered, mentions, resumes_in},
    programs::{has, skip},
    remote::{Cue, Mods, Profile, Release},
    usage::{half_is_kept, in_minutes},
};

pub const STAND_IN: &str = env!("CARGO_BIN_EXE_stand-in");
pub const RESUME: &str = "[unpark] Continue where you left off.";
/// A setting that keeps every notice for [`Machine::notice`].
pub const ON_EVENT: &str = r#"on_event = ["sh", "-c", 'cat >> "$HOME/events"']"#;
pub const CTRL_C: &str = "\x03";
pub const CTRL_S: &str = "\x13";
pub const CTRL_Z: &str = "\x1a";

/// Generous, since it only costs time when a test fails.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// For what takes seconds of the processor, which on a busy machine is many times as long.
pub const LONG_PATIENCE: Duration = Duration::from_secs(180);

#[track_caller]
pub fn find<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    unpark_drill::until(what, PATIENCE, look).unwrap()
}

#[track_caller]
pub fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    find(what, || holds().then_some(()));
}

/// As [`wait_for`], where much has to be computed first, or a flood has to pass.
#[track_caller]
pub fn wait_long_for(what: &str, mut holds: impl FnMut() -> bool) {
    unpark_drill::until(what, LONG_PATIENCE, || holds().then_some(())).unwrap();
}

#[track_caller]
pub fn shows(window: &Terminal, text: &str) {
    let what = format!("the window to show {text:?}");
    if let Err(error) = unpark_drill::until(&what, PATIENCE, || window.text().contains(text).then_some(())) {
        panic!("{error}; it shows: {}", window.text());
    }
}

/// A whole second, as resets are, that is at least `seconds` away.
pub fn in_seconds(seconds: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second() + 1 + seconds).unwrap()
}

pub fn paste(text: &str) -> Key {
    Key::Paste(text.to_owned())
}

/// All that a command printed, on either stream.
pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}
