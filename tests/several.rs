//! Several agents in one folder.

use crate::support::*;

#[test]
fn four_agents_parked_at_once_resume_once_each_and_apart() {
    let machine = Machine::new();
    let mut agents = [(); 4].map(|()| machine.claude());
    let reset = in_seconds(10);
    for agent in &mut agents {
        agent.stop_on(Conditions::limit(reset));
    }
    let mut names = agents.each_ref().map(|agent| agent.becomes("parked").name);
    names.sort();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{names:?}");

    let mut times = agents.each_mut().map(|agent| agent.resumes(Via::Keys));
    times.sort();
    assert!(times[0] >= reset);
    let has_waited_its_turn = |(at, place): (&Timestamp, i32)| *at >= reset + SignedDuration::from_millis(700) * place;
    assert!(times.iter().zip(0..).all(has_waited_its_turn), "{times:?}");
    for agent in &agents {
        assert_eq!(agent.keys_from_unpark(), [Key::Esc, paste(RESUME), Key::Enter]);
    }
}

#[test]
fn only_the_agent_that_stopped_is_resumed() {
    let machine = Machine::new();
    let (mut stopped, mut neighbour) = (machine.claude(), machine.claude());
    stopped.park();
    machine.recover();
    // The neighbour's transcript is now the newest in the folder.
    neighbour.ask("hello");
    stopped.release();
    stopped.resumes(Via::Keys);
    neighbour.is_left_alone();
    assert_eq!(neighbour.keys_from_unpark(), []);
}

#[test]
fn agents_of_two_accounts_are_both_resumed() {
    let machine = Machine::new();
    let other = format!("CLAUDE_CONFIG_DIR={}", machine.path("home/work").display());
    let mut agents = [machine.claude(), machine.start("env", &[&other, "unpark", "claude"])];
    for agent in &mut agents {
        agent.park();
    }
    machine.recover();
    machine.succeeds(&["resume", "--all"]);
    for agent in &mut agents {
        agent.resumes(Via::Keys);
    }
}

#[test]
fn only_sessions_of_one_account_queue_for_a_reset() {
    let machine = Machine::new();
    let other = format!("CLAUDE_CONFIG_DIR={}", machine.path("home/work").display());
    let mut agents = [machine.claude(), machine.start("env", &[&other, "unpark", "claude"]), machine.claude()];
    let reset = in_seconds(3600);
    let delays = agents.each_mut().map(|agent| {
        agent.stop_on(Conditions::limit(reset));
        machine.comes_to_rest();
        agent.becomes("parked").resumes_at.unwrap().duration_since(reset).as_secs()
    });
    assert_eq!(delays, [0, 0, 1]);
}

#[test]
fn a_command_without_a_name_does_not_guess() {
    let machine = Machine::new();
    let mut agents = ["left", "right"].map(|name| machine.start("unpark", &["run", "--name", name, "--", "claude"]));
    for agent in &mut agents {
        agent.park();
    }
    let refusal = machine.unpark(&["cancel"]).unwrap();
    assert!(!refusal.status.success());
    assert!(said(&refusal).contains("left") && said(&refusal).contains("right"), "{}", said(&refusal));
    machine.succeeds(&["cancel", "left"]);
    assert_eq!(agents.each_ref().map(|agent| agent.session().unwrap().state == "parked"), [false, true]);
}
