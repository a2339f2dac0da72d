//! What ends a hold before its reset, and what does not.

use rustix::process::Signal;
use unpark_drill::send_signal;

use super::*;

#[test]
fn a_window_and_a_key_do_not_end_a_hold_and_a_prompt_does() {
    let machine = Machine::new().with_mods(Mods::On);
    machine.settings(&format!("quota.keep.five_hour = 50\n{ON_EVENT}"));
    let plan = Plan::on(&machine, &[five_hour(30, NOT_IN_THIS_TEST)]);
    let since = Timestamp::now();
    machine.succeeds(&["run", "--detach", "--allow-prompts", "--name", "api", "--", "claude"]);
    machine.journal_mentions("linked");
    machine.succeeds(&["send", "api", LONG_TURN]);
    mentions(&machine.reason_for("parked"), "kept for you");
    let before = plan.requests().len();

    let mut agent = Agent::in_window(&machine, machine.terminal("unpark", &["attach", "api"]).unwrap(), since);
    agent.next_turn();
    agent.press("I am back");
    agent.is_left_alone();
    is_held(&agent, "kept for you");
    assert_eq!(plan.requests().len(), before);

    agent.press(ENTER);
    mentions(&machine.notice("resumed")["reason"].to_string(), "you sent a prompt");
    wait_for("the held turn and the new one", || agent.count(&Deed::Settled { failed: false }) == 2);
    assert_eq!(plan.requests().len(), 13);
}

/// Nothing more is asked for or sent, even once the quota would allow it.
#[track_caller]
fn stays_ended(agent: &Agent, plan: &Plan, requests: usize) {
    agent.becomes("idle");
    govern(agent.machine, "");
    agent.is_left_alone();
    assert_eq!((plan.requests().len(), agent.line()), (requests, None));
    assert_eq!((agent.keys_from_unpark(), logged(agent.machine, "held").len()), (vec![], 1));
}

#[test]
fn cancel_ends_the_held_turn_and_nothing_resumes_it() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    let agent = held(&machine);
    let before = plan.requests().len();
    mentions(&machine.succeeds(&["cancel", "api"]), "the held work is dropped");
    machine.notice("cancelled");
    stays_ended(&agent, &plan, before);
}

#[test]
fn so_does_esc() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    let mut agent = held(&machine);
    let before = plan.requests().len();
    agent.choose(ESC, Harm::TurnInterrupted);
    stays_ended(&agent, &plan, before);
}

#[test]
fn an_agent_that_dies_in_a_hold_is_brought_back_and_resumed_at_the_reset() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, SOON)]);
    let agent = held(&machine);
    let before = plan.requests().len();
    let supervisor = agent.supervisor();
    agent.cue(Cue::Flush);
    send_signal(agent.pid, Signal::KILL).unwrap();
    machine.sees_the_end_of(supervisor);
    mentions(&machine.reconcile(), "api: brought back");
    machine.is_resumed_once();
    assert_eq!((plan.requests().len(), plan.since_reset().len()), (before + 1, 1));
}
