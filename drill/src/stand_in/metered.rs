//! The stand-in on an account with a plan: a bridge, and turns of several requests that the meter counts.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::files::Files;
use super::link::StepEnd;
use super::steps::{Steps, steps_for};
use crate::meter::Meter;

/// Slow enough to read along.
const STEP: Duration = Duration::from_millis(600);
/// The bridge's line is shown between these, so that the drill can tell it from the rest of the screen.
pub(crate) const LINE_MARKS: (char, char) = ('«', '»');

pub(super) struct Metered {
    meter: Meter,
    steps: Steps,
}

impl Metered {
    pub fn open(meter: Meter, plugins: Vec<PathBuf>) -> Result<Self> {
        let show = |line: Option<String>| {
            let _ = line.map(|line| super::screen::say(&format!("{}{line}{}", LINE_MARKS.0, LINE_MARKS.1)));
        };
        Ok(Self { meter, steps: Steps::open(plugins, show)? })
    }

    /// Gives the reply.
    pub fn turn(&mut self, files: &Files, prompt: &str) -> Result<String> {
        files.begin_turn(prompt)?;
        for _ in 0..steps_for(prompt) {
            if !self.steps.begin() {
                self.steps.end(StepEnd::Aborted);
                return Ok("Interrupted".into());
            }
            let windows = self.meter.count()?;
            thread::sleep(STEP);
            self.steps.end(StepEnd::Answered(windows));
        }
        Ok(files.end_turn(prompt, None)?)
    }
}
