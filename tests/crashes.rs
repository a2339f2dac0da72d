//! The supervisor is killed at each step of a park and its resume. After `reconcile` there has been exactly one resume.

use std::time::Duration;

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

/// An agent in the middle of a turn that is about to meet a limit, and its supervisor.
fn heading_for_a_limit(machine: &Machine) -> (Agent<'_>, u32) {
    let mut agent = machine.claude();
    agent.ask("hello");
    let supervisor = agent.supervisor();
    // It lifts when the test has seen the stop, however slow the machine is.
    let limit = Conditions::failing(Fault::Limit { resets_at: in_seconds(2) });
    machine.api(Conditions { delay: Duration::from_secs(1), ..limit });
    agent.enter("do the work");
    agent.next_turn();
    (agent, supervisor)
}

/// An agent that has met a limit, and whose resume will take a second to be answered.
fn stopped(machine: &Machine) -> (Agent<'_>, u32) {
    let mut agent = machine.claude();
    let supervisor = agent.supervisor();
    agent.stop_on(Conditions::failing(Fault::Limit { resets_at: in_seconds(1) }));
    machine.api(Conditions { delay: Duration::from_secs(1), ..Conditions::default() });
    (agent, supervisor)
}

/// Gives the state that the session comes to rest in.
#[track_caller]
fn has_one_resume_after_killing(supervisor: u32, machine: &Machine) -> String {
    send_signal(supervisor, Signal::KILL).unwrap();
    machine.sees_the_end_of(supervisor);
    machine.recover();
    machine.reconcile();
    let config = machine.claude_config();
    let at_rest = || ["idle", "exited", "needs_human"].contains(&machine.only_session().state.as_str());
    wait_for("a resume, and nothing pending", || resumes_in(&config) > 0 && at_rest());
    assert_eq!(machine.reconcile(), "");
    assert_eq!((resumes_in(&config), config.transcripts().len()), (1, 1));
    assert_eq!(machine.stand_in.log().harms(), []);
    let session = machine.only_session();
    if !is_answered(&config) {
        mentions(&session.reason.unwrap(), "mid-turn");
    }
    session.state
}

fn killed_once_the_journal_says(event: &str) -> String {
    let machine = Machine::new();
    let (_agent, supervisor) = stopped(&machine);
    wait_for(event, || machine.journal().iter().any(|line| line["event"] == event));
    has_one_resume_after_killing(supervisor, &machine)
}

fn killed_once_the_agent_gets(key: Key) {
    let machine = Machine::new();
    let (agent, supervisor) = stopped(&machine);
    wait_for(&key.to_string(), || agent.keys_from_unpark().contains(&key));
    has_one_resume_after_killing(supervisor, &machine);
}

#[test]
fn before_it_has_seen_the_stop() {
    let machine = Machine::new();
    let (agent, supervisor) = heading_for_a_limit(&machine);
    send_signal(supervisor, Signal::STOP).unwrap();
    wait_for("the stop", || agent.count(&Deed::Settled { failed: true }) == 1);
    assert_eq!(has_one_resume_after_killing(supervisor, &machine), "idle");
}

#[test]
fn as_the_marker_is_written() {
    let machine = Machine::new();
    let (_agent, supervisor) = heading_for_a_limit(&machine);
    wait_for("the marker", || machine.state_dir().join("markers").read_dir().unwrap().next().is_some());
    assert_eq!(has_one_resume_after_killing(supervisor, &machine), "idle");
}

#[test]
fn once_the_park_is_announced() {
    assert_eq!(killed_once_the_journal_says("parked"), "idle");
}

#[test]
fn once_the_resume_is_claimed() {
    killed_once_the_journal_says("resuming");
}

#[test]
fn after_the_esc() {
    killed_once_the_agent_gets(Key::Esc);
}

#[test]
fn after_the_paste() {
    killed_once_the_agent_gets(paste(RESUME));
}

#[test]
fn after_the_enter() {
    killed_once_the_agent_gets(Key::Enter);
}

#[test]
fn after_firing_the_wake() {
    let machine = Machine::new();
    let (agent, supervisor) = stopped(&machine);
    agent.cue(Cue::ShellStarts);
    machine.journal_mentions("fired the hook");
    has_one_resume_after_killing(supervisor, &machine);
}

#[test]
fn once_the_transcript_shows_the_resume() {
    let machine = Machine::new();
    let (_agent, supervisor) = stopped(&machine);
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    wait_for("the resume", || resumes_in(&machine.claude_config()) == 1);
    assert_eq!(has_one_resume_after_killing(supervisor, &machine), "needs_human");

    let _reopened = machine.start("unpark", &["attach"]).becomes("idle");
    assert_eq!(resumes_in(&machine.claude_config()), 1);
}

#[test]
fn once_the_resume_is_answered_but_before_it_has_seen_that() {
    let machine = Machine::new();
    let (agent, supervisor) = stopped(&machine);
    wait_for("the Enter", || agent.keys_from_unpark().contains(&Key::Enter));
    send_signal(supervisor, Signal::STOP).unwrap();
    wait_for("the answer", || is_answered(&machine.claude_config()));
    assert_eq!(has_one_resume_after_killing(supervisor, &machine), "exited");
}

#[test]
fn once_the_resume_is_announced() {
    assert_eq!(killed_once_the_journal_says("resumed"), "exited");
}

#[test]
fn again_while_it_is_being_brought_back() {
    let machine = Machine::new();
    let (agent, _) = stopped(&machine);
    agent.becomes("parked");
    agent.crash();
    machine.reconcile();
    has_one_resume_after_killing(machine.only_session().supervisor_pid.unwrap(), &machine);
}

#[test]
fn with_an_agent_that_is_slow_to_follow_it() {
    let machine = Machine::new().with_profile(Profile { exit_lag: Duration::from_secs(1), ..Profile::default() });
    let (agent, supervisor) = stopped(&machine);
    agent.becomes("parked");
    send_signal(supervisor, Signal::KILL).unwrap();
    // Its wake has lost its session, and must not adopt an agent that is on its way out.
    [supervisor, agent.pid].into_iter().for_each(|pid| machine.sees_the_end_of(pid));
    machine.reconcile();
    machine.is_resumed_once();
}

#[test]
fn an_agent_that_outlives_its_supervisor_is_reported_and_keeps_its_park() {
    let machine = Machine::new().with_profile(Profile { exit_lag: PATIENCE, ..Profile::default() });
    let (agent, supervisor) = stopped(&machine);
    agent.becomes("parked");
    send_signal(supervisor, Signal::KILL).unwrap();
    machine.sees_the_end_of(supervisor);
    let report = machine.reconcile();
    send_signal(agent.pid, Signal::KILL).unwrap();
    machine.sees_the_end_of(agent.pid);
    mentions(&report, &format!("(pid {}) is still running", agent.pid));
    machine.stand_in.set_profile(&Profile::default()).unwrap();
    machine.reconcile();
    machine.is_resumed_once();
}
