//! Holds, against a meter that bills whatever does not fit in a window.

mod credits;
mod endings;
mod headless;
mod priority;
mod reserve;
mod settings;

use std::path::Path;

use serde_json::Value;
use unpark_drill::Session;
use unpark_drill::meter::{Meter, Request, Window, WindowKind};

use crate::support::*;

const NO_CREDITS: &str = "quota.use_credits = false";
/// On a window from [`five_hour`] that is 70% full, five of these do not fit.
const LONG_TURN: &str = "work in 12 steps";
/// Time to fill a window and be held, also on a busy machine.
const SOON: i64 = 6;
const NOT_IN_THIS_TEST: i64 = 3600;

/// Every session has a bridge, and its user counts as away at once.
fn governed(quota: &str) -> Machine {
    let machine = Machine::new().with_mods(Mods::On);
    govern(&machine, quota);
    machine
}

fn govern(machine: &Machine, quota: &str) {
    machine.settings(&format!("{quota}\naway_after = \"0s\"\n{ON_EVENT}"));
}

fn five_hour(used_percent: u32, seconds_left: i64) -> Window {
    let time_left = SignedDuration::from_secs(seconds_left);
    Window { kind: WindowKind::FiveHour, used_percent, percent_per_request: 4, time_left }
}

struct Plan(Meter);

impl Plan {
    fn on(machine: &Machine, windows: &[Window]) -> Self {
        Self::in_folder(&machine.claude_config().0, windows)
    }

    fn in_folder(config: &Path, windows: &[Window]) -> Self {
        let meter = Meter::of(config);
        meter.start(windows).unwrap();
        Self(meter)
    }

    fn requests(&self) -> Vec<Request> {
        self.0.requests().unwrap()
    }

    fn billed(&self) -> usize {
        self.requests().iter().filter(|request| request.billed).count()
    }

    /// Of the first window.
    fn used(&self) -> u32 {
        self.requests().last().unwrap().windows[0].used_percent
    }

    /// The first reset of the first window.
    fn reset(&self) -> Timestamp {
        find("the first request", || Some(self.requests().first()?.windows[0].resets_at))
    }

    fn since_reset(&self) -> Vec<Request> {
        let reset = self.reset();
        self.requests().into_iter().filter(|request| request.at >= reset).collect()
    }
}

fn linked<'a>(machine: &'a Machine, name: &str, options: &[&str]) -> Agent<'a> {
    let agent = machine.start("unpark", &[&["run", "--name", name], options, &["--", "claude"]].concat());
    agent.is_delivered_to_by("bridge");
    agent
}

/// Starts a session, and takes a long turn as far as its hold.
#[track_caller]
fn held(machine: &Machine) -> Agent<'_> {
    let mut agent = linked(machine, "api", &[]);
    begin(&mut agent, LONG_TURN);
    is_held(&agent, "");
    agent
}

#[track_caller]
fn begin(agent: &mut Agent, prompt: &str) {
    agent.enter(prompt);
    assert_eq!(agent.next_turn().0, prompt);
}

#[track_caller]
fn is_held(agent: &Agent, cause: &str) -> Session {
    let gives_cause = |reason: &String| reason.starts_with("held: ") && reason.contains(cause);
    find(&format!("a hold for {cause:?}"), || {
        agent.session().filter(|session| session.state == "parked" && session.reason.as_ref().is_some_and(gives_cause))
    })
}

#[track_caller]
fn finishes(agent: &Agent) {
    wait_for("the turn to be answered", || agent.count(&Deed::Settled { failed: false }) > 0);
}

/// The journal's entries of one kind.
fn logged(machine: &Machine, event: &str) -> Vec<Value> {
    machine.journal().into_iter().filter(|entry| entry["event"] == event).collect()
}

fn notified(machine: &Machine, event: &str) -> usize {
    machine.notices().iter().filter(|notice| notice["event"] == event).count()
}
