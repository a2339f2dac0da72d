//! The one key that may go to a terminal that tmux holds: the Esc that closes a menu.

use std::process::{Command, Stdio};

use jiff::Timestamp;
use unpark_policy::{Access, Facts, Key, Probe, Settings, Stroke};
use unpark_protocol::Pane;
use unpark_store::Store;
use unpark_watcher::process::Process;

use crate::driver::Terminal;

pub struct TmuxPane {
    pub pane: Option<Pane>,
    pub agent: u32,
}

/// What that pane's server answers, if it takes the command.
pub fn tmux(pane: &Pane, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("tmux");
    command.arg("-S").arg(&pane.socket).args(arguments).stdin(Stdio::null()).stderr(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl TmuxPane {
    fn tmux(&self, arguments: impl FnOnce(&str) -> Vec<&str>) -> Option<String> {
        self.pane.as_ref().and_then(|pane| tmux(pane, &arguments(&pane.id)))
    }

    /// Whether a key sent to the pane reaches the agent, and nothing else.
    fn leads_to(&self, agent: &Process) -> Option<bool> {
        let format = "#{pane_in_mode}#{pane_synchronized}#{pane_input_off} #{pane_pid}";
        let facts = self.tmux(|id| vec!["display-message", "-p", "-t", id, format])?;
        let pane_process = Process::find(facts.trim().strip_prefix("000 ")?.parse().ok()?)?;
        Some(pane_process.foreground == Some(agent.group))
    }
}

impl Terminal for TmuxPane {
    fn facts(&self, _: Probe, _: &Store, _: &Settings) -> Facts {
        let access = match Process::find(self.agent).filter(|agent| !agent.stopped) {
            None => Access::Away,
            Some(agent) if self.leads_to(&agent) == Some(true) => {
                Access::EscapeOnly { last_active: self.last_active().unwrap_or(Timestamp::UNIX_EPOCH) }
            }
            Some(_) => Access::None,
        };
        Facts { access, ..Facts::default() }
    }

    /// The last input from any client that is looking at this pane. tmux keeps it to the second.
    fn last_active(&self) -> Option<Timestamp> {
        let clients = self.tmux(|_| vec!["list-clients", "-F", "#{pane_id} #{client_activity}"])?;
        let here = clients
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(id, _)| self.pane.as_ref().is_some_and(|pane| pane.id == *id));
        here.filter_map(|(_, seconds)| Timestamp::from_second(seconds.parse::<i64>().ok()? + 1).ok()).max()
    }

    fn press(&mut self, key: &Key) {
        if *key.stroke() == Stroke::Escape {
            self.tmux(|id| vec!["send-keys", "-t", id, "Escape"]);
        }
    }
}
