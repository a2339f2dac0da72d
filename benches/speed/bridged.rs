//! The real OpenCode and pi, named by `$OPENCODE` and `$PI`, against the drill's API.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use unpark_drill::{Conditions, Record, Scratch, install_client, requests, until};
use unpark_watcher::process::{arguments, children};

use crate::footprint::{Usage, WATCHED};
use crate::measure::{PATIENCE, scratch};

const LIMITS: usize = 10;

pub fn clients() -> Result<()> {
    for name in ["opencode", "pi"] {
        let Some(program) = std::env::var_os(name.to_uppercase()) else {
            println!("{name}: left out, since ${} is not set", name.to_uppercase());
            continue;
        };
        let mut scratch = scratch()?;
        let client = install_client(name, &mut scratch, program.as_ref())?;
        let window = scratch.terminal("unpark", &["run", "--name", "api", "--allow-prompts", "--", name])?;
        let session = scratch.session_in("idle", PATIENCE)?;
        let mut delays = (0..LIMITS).map(|_| delay(&scratch)).collect::<Result<Vec<_>>>()?;
        delays.sort();
        println!(
            "{name} {}: reset to request, median {:.2?}, worst {:.2?}",
            client.version,
            delays[LIMITS / 2],
            delays[LIMITS - 1]
        );

        park(&scratch, SignedDuration::from_hours(1))?;
        // The client's own retries have to be over.
        std::thread::sleep(Duration::from_secs(8));
        let (agent, supervisor) = session.pid.zip(session.supervisor_pid).context("the session has no process")?;
        let family = children(agent).into_iter().flat_map(|child| children(child).into_iter().chain([child]));
        let bridges = family.filter(|&pid| arguments(pid).last().is_some_and(|word| word == "bridge"));
        let pids: Vec<u32> = [window.pid(), supervisor].into_iter().chain(bridges).collect();
        let Usage { resident, proportional, wake_ups: before, .. } = Usage::of(&pids)?;
        std::thread::sleep(WATCHED);
        let wake_ups = Usage::of(&pids)?.wake_ups - before;
        println!(
            "  parked: {} processes, PSS {proportional} kB, RSS {resident} kB, {wake_ups} wake-ups in {WATCHED:?}",
            pids.len()
        );
    }
    Ok(())
}

fn park(scratch: &Scratch, lasting: SignedDuration) -> Result<Timestamp> {
    let reset = Timestamp::from_second(Timestamp::now().checked_add(lasting)?.as_second())?;
    scratch.set_conditions(&Conditions::limit(reset))?;
    scratch.unpark(&["send", "api", "do the work"])?;
    scratch.session_in("parked", PATIENCE).map(|_| reset)
}

fn delay(scratch: &Scratch) -> Result<Duration> {
    let reset = park(scratch, SignedDuration::from_secs(10))?;
    let is_answer = |record: &Record| record.is_answer() && record.timestamp >= reset;
    let answer = until("the resume", PATIENCE, || requests::records(scratch).into_iter().find(is_answer))?;
    scratch.session_in("idle", PATIENCE)?;
    Ok(reset.duration_until(answer.timestamp).unsigned_abs())
}
