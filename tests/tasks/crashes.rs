//! Every process is killed at each step of a task's life. After `reconcile`, each task has run once.

use std::time::Duration;

use rustix::process::Signal;
use unpark_drill::send_signal;

use super::*;

const SLOW: Duration = Duration::from_secs(60);

/// Queues two tasks that have yet to start.
fn with_two_tasks<'a>(machine: &'a Machine, check: &str) -> (Agent<'a>, u32) {
    let agent = machine.worker();
    machine.succeeds(&["pause"]);
    machine.queue(&["first", "--until", check]);
    machine.queue(&["second"]);
    let supervisor = agent.supervisor();
    (agent, supervisor)
}

#[track_caller]
fn kill_all(agent: &Agent, supervisor: u32) {
    for pid in [supervisor, agent.pid] {
        // The agent may have followed its supervisor out already.
        let _ = send_signal(pid, Signal::KILL);
        agent.machine.sees_the_end_of(pid);
    }
    agent.machine.recover();
}

/// Gives the prompts that the conversation has had in the end.
#[track_caller]
fn finish(machine: &Machine) -> Vec<String> {
    mentions(&machine.reconcile(), "a: brought back");
    machine.succeeds(&["pause", "--off"]);
    machine.tasks_become(&["done", "done"]);
    assert_eq!(machine.stand_in.log().harms(), []);
    machine.prompts()
}

#[test]
fn before_the_first_prompt_with_no_conversation_yet() {
    let machine = bridged();
    let (agent, supervisor) = with_two_tasks(&machine, "true");
    kill_all(&agent, supervisor);
    assert_eq!(machine.json(&["report"])["sessions"][0]["needs_you"][0]["command"], "unpark reconcile");
    assert_eq!(finish(&machine), ["first", "second"]);
}

#[test]
fn with_the_prompt_on_its_way() {
    let machine = bridged().with_mods(Mods::OneWay);
    let (agent, supervisor) = with_two_tasks(&machine, "true");
    agent.is_delivered_to_by("bridge");
    let bridge =
        agent.log().deeds().find_map(|deed| if let Deed::Bridge(pid) = deed { Some(*pid) } else { None }).unwrap();
    send_signal(bridge, Signal::STOP).unwrap();
    machine.succeeds(&["pause", "--off"]);
    machine.journal_mentions("1 is sent");
    send_signal(bridge, Signal::KILL).unwrap();
    kill_all(&agent, supervisor);
    assert_eq!(finish(&machine), ["first", "second"]);
    machine.journal_mentions("did not reach the conversation");
}

#[test]
fn between_the_paste_and_the_enter_or_just_after() {
    let machine = bridged().with_mods(Mods::Off);
    let (agent, supervisor) = with_two_tasks(&machine, "true");
    machine.succeeds(&["pause", "--off"]);
    wait_for("the paste", || agent.keys_from_unpark().contains(&paste("first")));
    kill_all(&agent, supervisor);
    assert_eq!(Vec::from_iter(finish(&machine).into_iter().filter(|it| it != RESUME)), ["first", "second"]);
}

#[test]
fn in_a_tool_call() {
    let machine = bridged();
    let (agent, supervisor) = with_two_tasks(&machine, "true");
    machine.api(Conditions { tool: Some(SLOW), ..Conditions::default() });
    machine.succeeds(&["pause", "--off"]);
    wait_for("the call", || machine.claude_config().records().len() >= 2 && !machine.prompts().is_empty());
    kill_all(&agent, supervisor);
    assert_eq!(finish(&machine), ["first", RESUME, "second"]);
    assert_eq!(machine.json(&["report"])["sessions"][0]["deaths"], 1);
}

#[test]
fn with_an_answer_that_it_has_not_seen() {
    let machine = bridged().with_mods(Mods::OneWay);
    let (mut agent, supervisor) = with_two_tasks(&machine, "true");
    machine.api(Conditions { delay: Duration::from_secs(1), ..Conditions::default() });
    agent.is_delivered_to_by("bridge");
    machine.succeeds(&["pause", "--off"]);
    agent.next_turn();
    send_signal(supervisor, Signal::STOP).unwrap();
    wait_for("the answer", || agent.count(&Deed::Settled { failed: false }) > 0);
    kill_all(&agent, supervisor);
    assert_eq!(finish(&machine), ["first", "second"]);
}

#[test]
fn in_the_check_which_dies_too_and_is_run_again() {
    let machine = bridged();
    let (agent, supervisor) = with_two_tasks(&machine, "[ -e check ] && exit; echo $$ > check; sleep 60");
    machine.succeeds(&["pause", "--off"]);
    let check = machine.written("check").trim().parse().unwrap();
    kill_all(&agent, supervisor);
    machine.sees_the_end_of(check);
    assert_eq!(finish(&machine), ["first", "second"]);
}

#[test]
fn where_the_record_is_lost_the_report_says_that_it_cannot_tell() {
    let machine = bridged();
    let (agent, supervisor) = with_two_tasks(&machine, "true");
    kill_all(&agent, supervisor);
    std::fs::remove_file(machine.state_dir().join("sessions/a.json")).unwrap();
    assert_eq!(machine.tasks_become(&["failed", "failed"])[1]["text"], "second");
    mentions(&machine.succeeds(&["report"]), "cannot tell");
}
