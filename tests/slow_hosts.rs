//! An agent has one session, however long that session takes to record it.

use std::fs;

use rustix::process::Signal;
use unpark_drill::{send_signal, until};

use crate::support::*;

fn machine() -> Machine {
    let mut machine = Machine::bare().with_mods(Mods::On);
    machine.succeeds(&["install-hook"]);
    machine.set_env("UNPARK_LOG", "debug");
    machine
}

/// Waits until a bridge is waiting for a host, or has not waited and has had a second session started.
fn bridge_calls(machine: &Machine) -> anyhow::Result<()> {
    let state = machine.state_dir();
    let waits = || fs::read_to_string(state.join("debug.log")).is_ok_and(|log| log.contains("waiting for a host"));
    until("the bridge to call", PATIENCE, || (waits() || state.join("sessions/project-2.lock").exists()).then_some(()))
}

#[test]
fn an_agent_that_is_up_before_its_supervisor_has_recorded_it_is_not_adopted() {
    let machine = machine();
    // A supervisor writes to the journal between starting its agent and saving its record, and a pipe stalls it there.
    let (journal, pipe) = (machine.state_dir().join("journal.jsonl"), machine.path("pipe"));
    assert!(machine.run("mkfifo", &[journal.to_str().unwrap()], b"").unwrap().status.success());
    let (since, window) = (Timestamp::now(), machine.terminal("unpark", &["claude"]).unwrap());
    let called = bridge_calls(&machine);
    fs::rename(journal, &pipe).unwrap();
    let _open = fs::OpenOptions::new().read(true).write(true).open(pipe).unwrap();
    called.unwrap();

    let mut agent = Agent::in_window(&machine, window, since);
    agent.is_delivered_to_by("bridge");
    assert_eq!(machine.only_session().name, "project");
    agent.hit_limit();
    agent.resumes(Via::Bridge);
}

#[test]
fn a_conversation_that_is_in_the_background_before_its_session_has_seen_it_move_is_not_adopted() {
    let (machine, moved) = (machine(), "0a1b2c3d-0000-4000-8000-000000000001");
    let mut first = machine.claude();
    first.is_delivered_to_by("bridge");
    let supervisor = first.park().supervisor_pid.unwrap();
    // Its first bridge may have had to wait too.
    fs::write(machine.state_dir().join("debug.log"), "").unwrap();
    send_signal(supervisor, Signal::STOP).unwrap();
    first.cue(Cue::MovesTo { id: moved.into(), exits: false });
    first.cue(Cue::Flush);
    let mut agent = machine.start("claude", &["--in-background", "--session-id", moved]);
    let called = bridge_calls(&machine);
    send_signal(supervisor, Signal::CONT).unwrap();
    called.unwrap();

    agent.is_delivered_to_by("bridge");
    let session = machine.only_session();
    assert_eq!((session.name.as_str(), session.state.as_str()), ("project", "parked"));
    agent.release();
    agent.resumes(Via::Bridge);
}

#[test]
fn an_observer_whose_record_is_damaged_keeps_its_agent() {
    let machine = Machine::new();
    let agent = machine.start("claude", &[]);
    machine.reconcile();
    let observer = agent.becomes("idle").supervisor_pid;
    machine.comes_to_rest();
    fs::write(machine.state_dir().join("sessions/project.json"), "{").unwrap();
    let report = said(&machine.unpark(&["reconcile"]).unwrap());
    assert!(report.contains("is damaged") && !report.contains("adopted"), "{report}");
    assert_eq!(machine.only_session().supervisor_pid, observer);
}

fn reconcile_while_stuck(machine: &Machine, supervisor: u32) -> String {
    send_signal(supervisor, Signal::STOP).unwrap();
    let output = machine.unpark(&["reconcile"]);
    send_signal(supervisor, Signal::CONT).unwrap();
    said(&output.unwrap())
}

#[test]
fn an_agent_under_a_stuck_supervisor_is_not_adopted_until_that_answers() {
    let machine = Machine::new();
    let _in_a_shell = machine.start("unpark", &["run", "--", "sh", "-c", "claude; exit"]);
    let supervisor = machine.sessions().unwrap().iter().find_map(|session| session.supervisor_pid).unwrap();
    mentions(&reconcile_while_stuck(&machine, supervisor), &format!("process {supervisor}, which is stuck"));
    mentions(&machine.reconcile(), "project-2: adopted");
}

#[test]
fn a_stuck_supervisor_holds_up_the_adoption_of_a_background_conversation_only_in_its_own_folder() {
    for (command, outcome) in [("", "which is stuck"), ("mkdir ../web; cd ../web; ", "web: adopted")] {
        let machine = Machine::new();
        let first = machine.claude();
        let supervisor = first.supervisor();
        let _other = machine.start("sh", &["-c", &format!("{command}exec claude --in-background")]);
        mentions(&reconcile_while_stuck(&machine, supervisor), outcome);
    }
}

#[test]
fn an_adoption_that_cannot_be_recorded_is_refused_and_leaves_no_observer() {
    let machine = Machine::new();
    let agent = machine.start("claude", &[]);
    agent.conversation();
    let on_a_full_disk = "(trap '' XFSZ; ulimit -f 0; unpark reconcile; echo exit $?) 2>&1 | cat";
    let output = said(&machine.run("sh", &["-c", on_a_full_disk], b"").unwrap());
    ["cannot write to", "exit 1"].iter().for_each(|words| mentions(&output, words));
    assert_eq!(machine.state_dir().join("sockets").read_dir().unwrap().count(), 0);
    mentions(&machine.reconcile(), "project: adopted");
}
