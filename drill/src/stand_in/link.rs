//! The bridge's end of its link: an `unpark bridge` child, and the lines to and from it.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use rustix::io::ioctl_fionread;
use serde::Deserialize;
use serde_json::json;

use crate::meter::Reading;
use crate::wait;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Order {
    Welcome {
        #[serde(default)]
        holds: bool,
    },
    Ping,
    Submit {
        id: u32,
        text: String,
    },
    Silence,
    Go {
        id: u32,
    },
    Wait {
        id: u32,
        ask_again_ms: u64,
    },
    End {
        id: u32,
    },
    Show {
        text: Option<String>,
    },
    Bye,
    /// No line, but the end of them.
    #[serde(skip)]
    Closed,
}

pub enum StepEnd {
    Answered(Vec<Reading>),
    Failed,
    Aborted,
}

pub struct Link {
    child: Child,
    input: Option<ChildStdin>,
}

impl Link {
    /// Runs the program that the first bridge among `plugins` names. `hear` gets each order, on another thread.
    pub fn open(
        plugins: impl IntoIterator<Item = PathBuf>,
        hear: impl FnMut(Order) + Send + 'static,
    ) -> Result<Option<Self>> {
        let source = plugins.into_iter().find_map(|plugin| fs::read_to_string(plugin.join("hooks/program.ts")).ok());
        let Some(source) = source else { return Ok(None) };
        let program: PathBuf = serde_json::from_str(source.split_once("= ").context("the bridge names no program")?.1)?;
        let mut child = Command::new(program).arg("bridge").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines().map_while(Result::ok);
        thread::spawn(|| {
            lines.filter_map(|line| serde_json::from_str(&line).ok()).chain([Order::Closed]).for_each(hear)
        });
        Ok(Some(Self { input: child.stdin.take(), child }))
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Where it cannot report, this line is all that the session gets.
    pub fn greet(&mut self, version: u32, can_report: bool) {
        let can = json!({"submit": true, "silence": true, "show": true, "report": can_report, "hold": can_report});
        self.report(json!({"type": "hello", "version": version, "can": can}));
        self.input.take_if(|_| !can_report);
    }

    /// `missed` says that a request has gone out for want of an answer.
    pub fn ask(&mut self, id: u32, missed: bool) {
        self.report(json!({"type": "ask", "id": id, "missed": missed}));
    }

    pub fn stepped(&mut self, id: u32, end: StepEnd) {
        let (answered, aborted, windows) = match end {
            StepEnd::Answered(windows) => (true, false, windows),
            StepEnd::Failed => (false, false, Vec::new()),
            StepEnd::Aborted => (false, true, Vec::new()),
        };
        self.report(json!({"type": "stepped", "id": id, "answered": answered, "aborted": aborted, "windows": windows}));
    }

    pub fn report(&mut self, line: impl Display) {
        // A link that has broken loses it.
        let _ = self.input.as_mut().map(|input| input.write_all(format!("{line}\n").as_bytes()));
    }
}

/// The client ends a mod's children as it exits, but is slow enough about it that they have read its last report.
impl Drop for Link {
    fn drop(&mut self) {
        let is_read = || self.input.iter().all(|input| ioctl_fionread(input).unwrap_or(0) == 0).then_some(());
        let _ = wait::whatever_happens("the last report to be read", Duration::from_secs(1), is_read);
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
