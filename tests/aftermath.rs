//! What ends a park and what does not. None ends without a word.

use std::time::Duration;

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

#[test]
fn a_bare_enter_and_local_commands_keep_the_park() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    for key in [ESC, ENTER, "/status", ENTER, ESC, "!ls"] {
        agent.press(key);
    }
    agent.choose(ENTER, Harm::ShellCommandRun);
    agent.is_left_alone();
    assert_eq!(agent.session().unwrap().state, "parked");
    agent.release();
    assert!(agent.next_turn().0.contains(RESUME));
}

#[test]
fn a_task_notification_that_meets_the_limit_too_keeps_the_park() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    agent.cue(Cue::ShellStarts);
    let reset = agent.hit_limit();
    agent.cue(Cue::ShellEnds);
    assert_eq!(agent.next_turn().1, Via::Notification);
    assert!(agent.resumes(Via::Keys) >= reset);
    agent.is_left_alone();
}

#[test]
fn the_users_own_prompt_ends_the_park() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    let reset = agent.hit_longer_limit();
    machine.recover();
    agent.ask("I am back");
    agent.is_left_alone_past(reset);
    assert_eq!(agent.session().unwrap().state, "idle");
}

#[test]
fn a_resume_replaces_the_clients_own_wait() {
    let lag = Duration::from_secs(6);
    let machine = Machine::bare().with_profile(Profile { own_wait_lag: lag, ..Profile::default() });
    let mut agent = machine.claude();
    let reset = agent.hit_limit();
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [paste(RESUME), Key::Enter]);
    agent.is_left_alone_past(reset + lag + Duration::from_millis(500));
}

#[test]
fn the_clients_own_wait_ends_the_park_if_it_comes_first() {
    let machine = Machine::bare().with_profile(Profile { own_wait_lag: Duration::ZERO, ..Profile::default() });
    machine.settings("margin = \"3s\"");
    let mut agent = machine.claude();
    agent.hit_limit();
    assert_eq!(agent.next_turn().1, Via::OwnWait);
    agent.becomes("idle");
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn the_users_esc_on_the_clients_wait_cancels_unpark_too_and_says_so() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    let reset = agent.hit_longer_limit();
    agent.press(ESC);
    agent.is_titled("cancelled");
    agent.is_left_alone_past(reset);
}

#[test]
fn a_limit_that_never_lifts_is_given_up_on_aloud() {
    let machine = Machine::new();
    machine.settings("max_attempts = 2");
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Limit { resets_at: in_seconds(0) }));
    agent.becomes("gave_up");
    agent.is_titled("gave up");
    assert_eq!([agent.next_turn().0, agent.next_turn().0], [RESUME; 2]);
    agent.is_left_alone();
}

#[test]
fn streams_that_are_cut_again_and_again_are_given_up_on() {
    let machine = Machine::new();
    machine.settings("retry_for = \"3s\"");
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Cut));
    agent.becomes("gave_up");
    assert_eq!(agent.next_turn().0, RESUME);
}

#[test]
fn a_second_limit_is_resumed_like_the_first() {
    let machine = Machine::new();
    machine.settings("max_attempts = 1");
    let mut agent = machine.claude();
    for _ in 0..2 {
        let reset = agent.hit_limit();
        assert!(agent.resumes(Via::Keys) >= reset);
    }
}

#[test]
fn the_shell_that_outlives_an_agent_gets_no_text() {
    let machine = Machine::new();
    let script = "claude; echo the agent is gone; exec cat";
    let mut agent = machine.start("unpark", &["run", "--agent", "claude", "--", "sh", "-c", script, "sh"]);
    let reset = agent.hit_longer_limit();
    agent.press(ESC);
    machine.session_in("parked", PATIENCE).unwrap();
    // This leaves its status file behind, saying idle.
    send_signal(agent.pid, Signal::KILL).unwrap();
    shows(&agent.window, "the agent is gone");
    agent.is_left_alone_past(reset);
    assert!(!agent.window.text().contains(RESUME), "{}", agent.window.text());
}

#[test]
fn quitting_while_parked_leaves_nothing_behind() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    agent.close_menu();
    agent.enter("/exit");
    assert!(agent.window.wait(PATIENCE).unwrap().success());
    machine.sees_the_end_of(supervisor);
    assert!(machine.sessions().unwrap().iter().all(|session| session.state == "exited"));
}
