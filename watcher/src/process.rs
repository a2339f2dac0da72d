//! Facts about other processes: from `/proc` on Linux, and from `ps` elsewhere.

use serde::{Deserialize, Serialize};

/// Names one process for good, where a pid alone is used again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    start: String,
}

impl Identity {
    pub fn of(pid: u32) -> Option<Self> {
        Process::find(pid).map(|process| process.identity)
    }

    pub fn started_at_tick(&self, ticks: &str) -> bool {
        self.start.rsplit_once('+').is_some_and(|(_, own)| own == ticks)
    }

    pub fn is_alive(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }
}

#[derive(Clone, Debug)]
pub struct Process {
    pub identity: Identity,
    pub parent: u32,
    pub group: u32,
    /// The foreground group of its terminal.
    pub foreground: Option<u32>,
    pub stopped: bool,
    pub age: std::time::Duration,
}

impl Process {
    /// `None` once it has exited.
    pub fn find(pid: u32) -> Option<Self> {
        system::find(pid)
    }
}

/// `pid` and then its ancestors.
pub fn lineage(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |&pid| {
        Process::find(pid).map(|process| process.parent).filter(|&parent| parent > 0)
    })
    .take(64)
}

pub use system::{arguments, children, open_files};

/// The files that a program holds open, itself or through the launchers and wrappers that it may be.
pub fn family_files(pid: u32) -> Vec<std::path::PathBuf> {
    const GENERATIONS: usize = 4;
    let mut generation = vec![pid];
    let mut files = Vec::new();
    for _ in 0..GENERATIONS {
        files.extend(generation.iter().flat_map(|&pid| open_files(pid)));
        // What an agent runs as a tool, which may be another agent, is in a group of its own.
        let group = |pid| Process::find(pid).map(|process| process.group);
        generation = generation
            .iter()
            .flat_map(|&parent| children(parent).into_iter().filter(move |&child| group(child) == group(parent)))
            .collect();
    }
    files
}

/// The environment that the process started with.
pub fn environment(pid: u32) -> Vec<(String, String)> {
    let entries = system::environment(pid);
    entries.iter().filter_map(|entry| entry.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;
    use std::path::PathBuf;
    use std::time::Duration;

    use super::{Identity, Process};

    const TICKS_PER_SECOND: f64 = 100.0;

    pub fn find(pid: u32) -> Option<Process> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name comes first, and may hold anything.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let &[state, parent, group, _, _, foreground, ..] = fields.as_slice() else { return None };
        let ticks = fields.get(19).filter(|_| !matches!(state, "Z" | "X"))?;
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let uptime = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        let age = uptime.tv_sec as f64 + uptime.tv_nsec as f64 / 1e9 - ticks.parse::<f64>().ok()? / TICKS_PER_SECOND;
        Some(Process {
            identity: Identity { pid, start: format!("{}+{ticks}", boot.trim()) },
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            foreground: foreground.parse().ok(),
            stopped: matches!(state, "T" | "t"),
            age: Duration::try_from_secs_f64(age).unwrap_or_default(),
        })
    }

    fn words(path: String) -> Vec<String> {
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).split_terminator('\0').map(str::to_owned).collect()
    }

    pub fn arguments(pid: u32) -> Vec<String> {
        words(format!("/proc/{pid}/cmdline"))
    }

    pub fn environment(pid: u32) -> Vec<String> {
        words(format!("/proc/{pid}/environ"))
    }

    pub fn children(pid: u32) -> Vec<u32> {
        let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists: String = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
        lists.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
    }

    pub fn open_files(pid: u32) -> Vec<PathBuf> {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        descriptors.filter_map(|descriptor| descriptor.path().read_link().ok()).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::PathBuf;
    use std::process::{Command, Stdio};

    use super::{Identity, Process};

    fn output(program: &str, options: &[&str], pid: u32) -> String {
        let mut command = Command::new(program);
        command.args(options).arg(pid.to_string()).env("LC_ALL", "C").env("TZ", "UTC").stderr(Stdio::null());
        command.output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    }

    pub fn find(pid: u32) -> Option<Process> {
        let line = output("/bin/ps", &["-o", "stat=,ppid=,pgid=,tpgid=,lstart=", "-p"], pid);
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [state, parent, group, foreground, start @ ..] = fields.as_slice() else { return None };
        let start = Some(start.join(" ")).filter(|_| !state.starts_with('Z'))?;
        let started = jiff::Timestamp::strptime("%a %b %e %T %Y %z", format!("{start} +0000")).ok()?;
        Some(Process {
            identity: Identity { pid, start },
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            foreground: foreground.parse().ok(),
            stopped: state.starts_with('T'),
            age: jiff::Timestamp::now().duration_since(started).unsigned_abs(),
        })
    }

    pub fn arguments(pid: u32) -> Vec<String> {
        output("/bin/ps", &["-ww", "-o", "args=", "-p"], pid).split_whitespace().map(str::to_owned).collect()
    }

    pub fn environment(pid: u32) -> Vec<String> {
        output("/bin/ps", &["-wwE", "-o", "args=", "-p"], pid).split_whitespace().map(str::to_owned).collect()
    }

    pub fn children(pid: u32) -> Vec<u32> {
        output("/usr/bin/pgrep", &["-P"], pid).lines().filter_map(|pid| pid.parse().ok()).collect()
    }

    pub fn open_files(pid: u32) -> Vec<PathBuf> {
        output("/usr/sbin/lsof", &["-Fn", "-p"], pid)
            .lines()
            .filter_map(|line| line.strip_prefix('n'))
            .map(PathBuf::from)
            .collect()
    }
}
