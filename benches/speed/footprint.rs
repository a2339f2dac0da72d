//! What a session holds and does while nothing happens. Read from `/proc`, so Linux only.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use unpark_drill::{Conditions, Scratch, Terminal};
use unpark_watcher::process::{arguments, children};

use crate::measure::{PATIENCE, scratch};

pub const WATCHED: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Usage {
    /// In kB, with shared pages counted in each process.
    pub resident: u64,
    /// In kB, with shared pages counted once.
    pub proportional: u64,
    pub wake_ups: u64,
    watches: usize,
    timers: usize,
}

fn total(text: &str, key: &str) -> u64 {
    text.lines().filter_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok()).sum()
}

impl Usage {
    pub fn of(pids: &[u32]) -> Result<Self> {
        let mut usage = Self::default();
        for pid in pids {
            let memory = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
            usage.resident += total(&memory, "Rss:");
            usage.proportional += total(&memory, "Pss:");
            // A thread or a descriptor may go while it is being listed.
            for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
                usage.wake_ups += total(
                    &fs::read_to_string(thread?.path().join("status")).unwrap_or_default(),
                    "voluntary_ctxt_switches:",
                );
            }
            for descriptor in fs::read_dir(format!("/proc/{pid}/fdinfo"))? {
                let info = fs::read_to_string(descriptor?.path()).unwrap_or_default();
                usage.watches += info.matches("inotify wd:").count();
                usage.timers += usize::from(info.contains("it_value:") && !info.contains("it_value: (0, 0)"));
            }
        }
        Ok(usage)
    }
}

/// An attached session of the stand-in agent, with unpark's own processes: the window, the supervisor, the bridge's
/// child and any wake.
struct Resting {
    pids: Vec<u32>,
    _window: Terminal,
    _scratch: Scratch,
}

fn resting(state: &str, settings: &str) -> Result<Resting> {
    let scratch = scratch()?;
    scratch.configure(settings)?;
    scratch.link("claude", env!("CARGO_BIN_EXE_stand-in").as_ref())?;
    scratch.write("run/profile.json", r#"{"mods": "On"}"#)?;
    if state == "parked" {
        scratch.set_conditions(&Conditions::limit(Timestamp::now().checked_add(SignedDuration::from_hours(1))?))?;
    }
    let window = scratch.terminal("unpark", &["claude", "do the work"])?;
    let session = scratch.session_in(state, PATIENCE)?;
    std::thread::sleep(Duration::from_secs(3));
    let (agent, supervisor) = session.pid.zip(session.supervisor_pid).context("the session has no process")?;
    let is_ours = |&pid: &u32| arguments(pid).last().is_some_and(|word| word == "wake" || word == "bridge");
    Ok(Resting {
        pids: [window.pid(), supervisor].into_iter().chain(children(agent).into_iter().filter(is_ours)).collect(),
        _window: window,
        _scratch: scratch,
    })
}

pub fn memory() -> Result<()> {
    let session = resting("parked", "")?;
    let each = session.pids.iter().map(|&pid| Ok(Usage::of(&[pid])?.resident)).collect::<Result<Vec<_>>>()?;
    let Usage { resident, proportional, .. } = Usage::of(&session.pids)?;
    println!(
        "parked and attached: PSS {proportional} kB; RSS {resident} kB (window, supervisor, bridge, wake: {each:?})"
    );
    Ok(())
}

pub fn at_rest() -> Result<()> {
    let sessions = [
        ("idle", resting("idle", "")?),
        ("parked", resting("parked", "")?),
        ("enabled = false", resting("idle", "enabled = false")?),
    ];
    let before = sessions.iter().map(|(_, session)| Usage::of(&session.pids)).collect::<Result<Vec<_>>>()?;
    std::thread::sleep(WATCHED);
    for ((name, session), before) in sessions.iter().zip(before) {
        let Usage { wake_ups, watches, timers, .. } = Usage::of(&session.pids)?;
        println!(
            "{name:15} {} wake-ups in {} s; {watches} watches, {timers} timers, {} processes",
            wake_ups - before.wake_ups,
            WATCHED.as_secs(),
            session.pids.len()
        );
    }
    Ok(())
}
