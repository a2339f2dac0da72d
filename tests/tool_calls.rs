//! A turn goes on through its tool calls, though the model has answered.

use std::time::Duration;

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

fn with_tool(runs_for: Duration) -> Conditions {
    Conditions { tool: Some(runs_for), ..Conditions::default() }
}

/// Returns once unpark has taken the call in, and has nothing more to do about it.
fn in_a_tool_call(machine: &Machine) -> Agent<'_> {
    machine.settings(ON_EVENT);
    machine.api(with_tool(PATIENCE));
    let mut agent = machine.claude();
    agent.enter("build it");
    agent.next_turn();
    let transcript = agent.transcript();
    wait_for("the tool call", || std::fs::read_to_string(&transcript).unwrap().contains("tool_use"));
    agent.is_left_alone();
    agent
}

#[track_caller]
fn has_died_in_mid_turn(machine: &Machine) {
    mentions(&machine.reason_for("needs_human"), "it died in mid-turn; `unpark attach project` reopens it");
    mentions(machine.notice("needs_human")["reason"].as_str().unwrap(), "died in mid-turn");
    assert_eq!(machine.reconcile(), "", "it is said only once");
}

#[test]
fn a_crash_is_reported() {
    let machine = Machine::new();
    let agent = in_a_tool_call(&machine);
    send_signal(agent.pid, Signal::KILL).unwrap();
    has_died_in_mid_turn(&machine);
    shows(&agent.window, "died in mid-turn");
}

#[test]
fn a_crash_is_reported_when_detached() {
    let machine = Machine::new();
    let mut agent = in_a_tool_call(&machine);
    agent.window.hang_up();
    wait_for("the window to be gone", || !agent.session().unwrap().attached);
    send_signal(agent.pid, Signal::KILL).unwrap();
    has_died_in_mid_turn(&machine);
}

#[test]
fn a_reboot_is_reported() {
    let machine = Machine::new();
    in_a_tool_call(&machine).crash();
    mentions(&machine.reconcile(), "died in mid-turn");
    has_died_in_mid_turn(&machine);
}

#[test]
fn a_reboot_is_reported_also_in_a_resumed_turn_that_nobody_saw_begin() {
    let machine = Machine::new();
    machine.settings(ON_EVENT);
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    machine.api(Conditions { delay: Duration::from_secs(1), ..with_tool(PATIENCE) });
    machine.succeeds(&["resume"]);
    agent.next_turn();
    send_signal(supervisor, Signal::STOP).unwrap();
    wait_for("the tool call", || std::fs::read_to_string(agent.transcript()).unwrap().contains("tool_use"));
    agent.crash();
    mentions(&machine.reconcile(), "died in mid-turn");
}

#[test]
fn a_crash_after_the_turn_is_none_in_mid_turn() {
    for release in [Release::Current, Release::NoStatus] {
        let machine = Machine::new().with_release(release);
        machine.api(with_tool(Duration::from_millis(600)));
        let mut agent = machine.claude();
        assert!(!agent.ask("build it"));
        agent.becomes("idle");
        agent.crash();
        assert_eq!(machine.reconcile(), "");
        assert_eq!(machine.only_session().state, "exited");
    }
}

#[test]
fn a_client_with_no_status_is_working_while_its_tool_runs() {
    let machine = Machine::new().with_release(Release::NoStatus);
    assert_eq!(in_a_tool_call(&machine).session().unwrap().state, "working");
}

#[test]
fn stop_all_forgets_a_crash() {
    let machine = Machine::new();
    let agent = in_a_tool_call(&machine);
    send_signal(agent.pid, Signal::KILL).unwrap();
    has_died_in_mid_turn(&machine);
    mentions(&machine.succeeds(&["stop", "--all"]), "forgotten");
    assert!(machine.sessions().unwrap().is_empty());
}
