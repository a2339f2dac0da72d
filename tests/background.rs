//! A conversation that moves to a process in the background, or begins in one.

use crate::support::*;

const MOVED: &str = "0a1b2c3d-0000-4000-8000-000000000001";
const JOB: &str = "home/.claude/jobs/job/state.json";

fn machine() -> Machine {
    let machine = Machine::bare().with_mods(Mods::On);
    machine.succeeds(&["install-hook"]);
    machine.write(JOB, r#"{"state": "blocked"}"#).unwrap();
    machine
}

/// The client records the move before it starts the next process.
fn leave(agent: &Agent, exits: bool) {
    agent.cue(Cue::MovesTo { id: MOVED.into(), exits });
    wait_for("the move to be seen", || agent.machine.sessions().unwrap()[0].session_id.as_deref() == Some(MOVED));
}

/// The agent's own service starts it, so it descends from no session and inherits nothing of one.
fn in_background(machine: &Machine) -> Agent<'_> {
    machine.start("claude", &["--in-background", "--session-id", MOVED])
}

#[test]
fn the_session_its_name_and_its_park_follow_the_conversation() {
    for (launcher, exits) in [("unpark", true), ("unpark", false), ("env", true)] {
        let machine = machine();
        let mut first = machine.start(launcher, &["claude"]);
        let before = first.park();
        leave(&first, exits);
        if exits {
            assert!(first.window.wait(PATIENCE).unwrap().success());
        }
        let mut moved = in_background(&machine);
        let after = moved.is_delivered_to_by("bridge");
        assert!(after.background && after.session_id.as_deref() == Some(MOVED));
        assert_eq!((after.name, after.state, after.resets_at), (before.name, before.state, before.resets_at));
        assert_eq!(machine.sessions().unwrap().len(), 1);

        moved.release();
        moved.resumes(Via::Bridge);
        assert_eq!((first.keys_from_unpark(), moved.keys_from_unpark()), (vec![], vec![]));
        moved.window.hang_up();
        if exits {
            wait_for("the session to end", || machine.sessions().unwrap().is_empty());
        }
    }
}

#[test]
fn stopping_a_session_that_has_moved_closes_its_window_and_leaves_it_alone() {
    let machine = machine();
    let mut first = machine.claude();
    let name = first.park().name;
    leave(&first, false);
    let moved = in_background(&machine);
    moved.is_delivered_to_by("bridge");
    assert!(machine.succeeds(&["stop", &name]).contains("still open in the background"));
    assert!(moved.becomes("idle").reason.unwrap().contains("excluded"));
    assert!(said(&machine.unpark(&["stop", &name]).unwrap()).contains("runs in the background"));
}

#[test]
fn a_conversation_that_begins_in_the_background_is_adopted_by_its_bridge() {
    let machine = machine();
    let mut agent = in_background(&machine);
    assert!(agent.is_delivered_to_by("bridge").background);
    agent.hit_limit();
    agent.resumes(Via::Bridge);
}

#[test]
fn a_launch_into_the_background_brings_the_plugins_along() {
    let machine = Machine::bare();
    machine.succeeds(&["claude", "--bg", "work"]);
    let log = machine.stand_in.log();
    let Some(Deed::Started(arguments)) = log.deeds().last() else { panic!("it was not started") };
    assert_eq!(arguments.iter().filter(|word| *word == "--plugin-dir").count(), 2, "{arguments:?}");
    assert!(machine.sessions().unwrap().is_empty());
}

#[test]
fn a_process_that_the_agent_closes_during_a_park_is_started_again_for_the_resume() {
    let machine = machine();
    let mut first = machine.claude();
    let name = first.park().name;
    leave(&first, true);
    let mut closed = in_background(&machine);
    closed.is_delivered_to_by("bridge");
    closed.window.hang_up();
    machine.journal_mentions("its process in the background has gone");
    assert_eq!(machine.sessions().unwrap()[0].state, "parked");

    machine.recover();
    machine.succeeds(&["resume", &name]);
    let respawn = Deed::Started(vec!["respawn".into(), "job".into()]);
    wait_for("the agent to be asked for it", || machine.stand_in.log().deeds().any(|deed| *deed == respawn));
    in_background(&machine).resumes(Via::Bridge);
}

#[test]
fn a_job_that_the_user_stops_or_removes_ends_its_park() {
    for is_removed in [false, true] {
        let machine = machine();
        machine.settings(ON_EVENT);
        let mut agent = in_background(&machine);
        agent.park();
        agent.window.hang_up();
        machine.journal_mentions("its process in the background has gone");
        match is_removed {
            true => std::fs::remove_dir_all(machine.path(JOB).parent().unwrap()).unwrap(),
            false => drop(machine.write(JOB, r#"{"state": "stopped"}"#).unwrap()),
        }
        assert_eq!(machine.notice("cancelled")["reason"], "the agent was closed");
        wait_for("the session to end", || machine.sessions().unwrap().is_empty());
    }
}
