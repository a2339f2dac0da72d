//! Who goes first after a reset.

use std::time::Duration;

use rustix::process::Signal;
use unpark_drill::send_signal;

use super::*;

/// Both are held for the same reset. The first has waited longer.
fn both_held<'a>(machine: &'a Machine, priorities: [&str; 2]) -> (Plan, [Agent<'a>; 2]) {
    let plan = Plan::on(machine, &[five_hour(86, SOON)]);
    let mut agents = [("first", priorities[0]), ("second", priorities[1])]
        .map(|(name, it)| linked(machine, name, &["--priority", it]));
    for agent in &mut agents {
        begin(agent, "work in 6 steps");
        is_held(agent, "use_credits");
    }
    (plan, agents)
}

#[track_caller]
fn go_one_after_the_other(plan: &Plan, agents: [&Agent; 2]) {
    agents.into_iter().for_each(finishes);
    let mut senders: Vec<u32> = plan.since_reset().iter().map(|request| request.pid).collect();
    senders.dedup();
    assert_eq!((senders, plan.billed()), (agents.map(|agent| agent.pid).to_vec(), 0));
}

/// The high session has gone on after the reset, into a tool call that does not end.
fn low_waits_for_high(machine: &Machine) -> (Plan, [Agent<'_>; 2]) {
    let (plan, [low, high]) = both_held(machine, ["low", "high"]);
    machine.api(Conditions { tool: Some(Duration::from_secs(3600)), ..Conditions::default() });
    is_held(&low, "second has a higher priority");
    wait_for("the high session's request", || !plan.since_reset().is_empty());
    machine.recover();
    machine.comes_to_rest();
    assert_eq!(plan.since_reset().iter().map(|request| request.pid).collect::<Vec<_>>(), [high.pid]);
    (plan, [low, high])
}

#[test]
fn a_high_session_finishes_before_a_low_one_goes_on() {
    let machine = governed(NO_CREDITS);
    let (plan, [low, high]) = both_held(&machine, ["low", "high"]);
    go_one_after_the_other(&plan, [&high, &low]);
}

#[test]
fn the_priority_of_a_held_session_can_be_changed() {
    let machine = governed(NO_CREDITS);
    let (plan, [first, second]) = both_held(&machine, ["low", "normal"]);
    mentions(&machine.succeeds(&["priority", "first", "high"]), "first has high priority");
    go_one_after_the_other(&plan, [&first, &second]);
    mentions(&said(&machine.unpark(&["priority", "first", "urgent"]).unwrap()), "high, normal or low");
}

#[test]
fn a_high_session_that_is_blocked_does_not_starve_a_low_one() {
    let machine = governed(NO_CREDITS);
    let (_, [low, high]) = low_waits_for_high(&machine);
    high.cue(Cue::Permission);
    finishes(&low);
    high.becomes("blocked");
}

#[test]
fn nor_does_one_whose_agent_is_killed() {
    let machine = governed(NO_CREDITS);
    let (_, [low, high]) = low_waits_for_high(&machine);
    send_signal(high.pid, Signal::KILL).unwrap();
    finishes(&low);
}

#[test]
fn nor_does_one_whose_supervisor_is_killed() {
    let machine = governed(NO_CREDITS);
    let (plan, [low, high]) = low_waits_for_high(&machine);
    high.crash();
    // Unless something else wakes it, the low session finds out when it next looks, which is within 20 s.
    let goes_on = || plan.since_reset().into_iter().find(|request| request.pid == low.pid);
    unpark_drill::until("the low session to go on", 2 * PATIENCE, goes_on).unwrap();
}
