//! After a crash or a reboot, what was parked comes back as it was, and nothing else does.

use std::{fs, thread};

use rustix::process::Signal;
use unpark_drill::{ConfigDir, send_signal};

use crate::support::*;

/// Parks for two seconds, and keeps the resume back until the supervisor is gone.
fn crash_while_parked(agent: &mut Agent) {
    let machine = agent.machine;
    machine.succeeds(&["pause"]);
    agent.stop_on(Conditions::failing(Fault::Limit { resets_at: in_seconds(1) }));
    find("a park with a reset", || agent.session()?.resets_at);
    agent.crash();
    machine.recover();
    machine.succeeds(&["pause", "--off"]);
}

fn crashed() -> Machine {
    let machine = Machine::new();
    crash_while_parked(&mut machine.claude());
    machine
}

/// As a timer runs it: with a home, and what tells the stand-in where it is.
fn reconcile_in_an_empty_environment(machine: &Machine, more: &[&str]) -> String {
    let [home, stand_in] = [("HOME", "home"), ("UNPARK_STAND_IN", "run")]
        .map(|(name, place)| format!("{name}={}", machine.path(place).display()));
    let args = [&["-i", &home, &stand_in], more, &[env!("CARGO_BIN_EXE_unpark"), "reconcile"]].concat();
    let output = machine.run("env", &args, b"").unwrap();
    assert!(output.status.success(), "{}", said(&output));
    said(&output)
}

#[track_caller]
fn stays_down(machine: &Machine, state: &str) {
    let launches = machine.launches();
    machine.reconcile();
    assert!(machine.sessions().unwrap().iter().all(|session| session.state == state && session.pid.is_none()));
    assert_eq!(machine.launches(), launches);
    assert_eq!(machine.reconcile(), "", "it is said only once");
}

fn check_out(machine: &Machine, branch: &str) {
    machine.write("project/.git/HEAD", format!("ref: refs/heads/{branch}\n")).unwrap();
}

#[test]
fn two_at_once_bring_it_back_once_and_detached() {
    let machine = crashed();
    mentions(&machine.reason_for("parked"), "unpark reconcile");
    let reports =
        thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| machine.reconcile())).map(|it| it.join().unwrap()));
    assert_eq!(reports.concat(), "project: brought back, detached\n");
    machine.is_resumed_once();
    assert_eq!(machine.launches().len(), 2);
    assert!(!machine.only_session().attached);
}

#[test]
fn a_dry_run_says_what_would_happen_and_changes_nothing() {
    let machine = crashed();
    let stored = || (fs::read(machine.state_dir().join("sessions/project.json")).unwrap(), machine.journal());
    let before = stored();
    mentions(&machine.succeeds(&["reconcile", "--dry-run"]), "project: would be brought back");
    assert_eq!(stored(), before);
    assert_eq!(machine.only_session().pid, None);
}

#[test]
fn the_users_flags_are_kept_and_the_first_prompt_is_not_sent_again() {
    let machine = Machine::new();
    let mut agent =
        machine.start("unpark", &["claude", "--model", "opus", "the first prompt", "--permission-mode=plan"]);
    agent.next_turn();
    wait_for("its answer", || agent.count(&Deed::Settled { failed: false }) == 1);
    let conversation = agent.conversation();
    crash_while_parked(&mut agent);
    machine.reconcile();
    machine.is_resumed_once();
    let launch = &machine.launches()[1];
    assert_eq!(
        launch[..launch.len() - 3],
        ["--model", "opus", "--permission-mode=plan", "--resume", &conversation, "--plugin-dir"]
    );
}

#[test]
fn a_park_outlives_an_orderly_shutdown() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    send_signal(agent.pid, Signal::TERM).unwrap();
    send_signal(supervisor, Signal::TERM).ok();
    machine.sees_the_end_of(supervisor);
    let before = machine.only_session();
    machine.reconcile();
    let after = machine.only_session();
    assert!(after.state == "parked" && after.pid.is_some(), "{after:?}");
    assert_eq!((after.session_id, after.resumes_at), (before.session_id, before.resumes_at));
}

#[test]
fn unparks_own_esc_is_not_taken_for_the_users_after_a_crash() {
    let machine = Machine::bare();
    machine.succeeds(&["pause"]);
    let mut agent = machine.claude();
    agent.hit_limit();
    let transcript = agent.transcript();
    wait_for("the client's wait to be cancelled", || fs::read_to_string(&transcript).unwrap().contains("cancelled"));
    agent.crash();
    machine.succeeds(&["pause", "--off"]);
    mentions(&machine.reconcile(), "brought back");
    machine.is_resumed_once();
}

#[test]
fn a_resume_that_died_with_its_agent_ends_its_park_aloud_on_attach() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    machine.succeeds(&["resume"]);
    wait_for("the resume", || resumes_in(&machine.claude_config()) == 1);
    agent.crash();
    let reopened = machine.start("unpark", &["attach"]);
    machine.journal_mentions("resume cancelled: the agent died before it had answered");
    reopened.becomes("idle");
}

#[test]
fn a_live_neighbour_is_not_taken_for_the_session_that_died() {
    let machine = crashed();
    let neighbour = machine.claude();
    assert_eq!(neighbour.becomes("idle").name, "project-2");
    machine.reconcile();
    wait_for("the resume", || is_answered(&machine.claude_config()));
    assert_eq!(neighbour.keys_from_unpark(), []);
}

#[test]
fn one_that_was_cancelled_stays_down() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    machine.succeeds(&["cancel"]);
    agent.crash();
    stays_down(&machine, "exited");
}

#[test]
fn one_that_was_cancelled_or_stopped_while_it_was_down_stays_down() {
    for command in ["cancel", "stop"] {
        let machine = crashed();
        machine.succeeds(&[command]);
        stays_down(&machine, "exited");
    }
}

#[test]
fn one_that_was_quit_stays_down() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    agent.close_menu();
    agent.enter("/exit");
    machine.sees_the_end_of(supervisor);
    stays_down(&machine, "exited");
}

#[test]
fn one_that_was_excluded_stays_down() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.ask("hello");
    agent.cue(Cue::Run("unpark exclude-self".into()));
    agent.stop_on(Conditions::limit(in_seconds(1)));
    agent.crash();
    stays_down(&machine, "exited");
}

#[test]
fn excluding_ends_a_park_that_was_reopened_while_unpark_was_off() {
    let machine = crashed();
    machine.settings("enabled = false");
    let reopened = machine.start("unpark", &["attach"]);
    reopened.cue(Cue::Run("unpark exclude-self".into()));
    machine.journal_mentions("resume cancelled: you ran `unpark exclude-self`");
}

#[test]
fn one_that_was_carried_on_elsewhere_stays_down() {
    let machine = crashed();
    let conversation = machine.only_session().session_id.unwrap();
    assert!(machine.run("claude", &["-p", "--resume", &conversation, "go on"], b"").unwrap().status.success());
    stays_down(&machine, "exited");
}

#[test]
fn one_that_is_open_in_another_window_is_left_to_it() {
    let machine = crashed();
    let elsewhere = machine.start("unpark", &["claude", "--continue"]);
    elsewhere.becomes("idle");
    mentions(&machine.reconcile(), "open in another window");
    assert_eq!(machine.launches().len(), 2);
}

#[test]
fn one_that_died_in_mid_turn_is_reported_and_attach_reopens_it() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    agent.enter("a long task");
    agent.transcript();
    let conversation = agent.becomes("working").session_id;
    agent.crash();
    mentions(&machine.reconcile(), "died in mid-turn; `unpark attach project`");
    stays_down(&machine, "needs_human");

    let reopened = machine.start("unpark", &["attach"]);
    shows(&reopened.window, "a long task");
    assert_eq!(reopened.becomes("idle").session_id, conversation);
    reopened.is_left_alone();
}

#[test]
fn two_accounts_come_back_each_as_itself_from_an_empty_environment() {
    let machine = Machine::new();
    let work = ConfigDir(machine.write("work/settings.json", "{}").unwrap().parent().unwrap().into());
    let chosen = format!("CLAUDE_CONFIG_DIR={}", work.0.display());
    let mut agents = [machine.claude(), machine.start("env", &[&chosen, "unpark", "claude"])];
    machine.succeeds(&["pause"]);
    for agent in &mut agents {
        agent.stop_on(Conditions::failing(Fault::Overloaded));
        agent.becomes("parked");
        agent.crash();
    }
    machine.recover();
    machine.succeeds(&["pause", "--off"]);
    // What was unset stays unset.
    reconcile_in_an_empty_environment(&machine, &[&format!("CLAUDE_CONFIG_DIR={}", machine.path("third").display())]);
    for account in [machine.claude_config(), work] {
        wait_for("each to be resumed", || is_answered(&account));
        assert_eq!((resumes_in(&account), account.transcripts().len()), (1, 1));
    }
    assert!(!machine.path("third").exists());
}

#[test]
fn a_missing_credential_needs_the_user_whose_terminal_has_it() {
    let mut machine = Machine::new();
    machine.set_env("ANTHROPIC_AUTH_TOKEN", "made-up");
    crash_while_parked(&mut machine.claude());
    mentions(&reconcile_in_an_empty_environment(&machine, &[]), "ANTHROPIC_AUTH_TOKEN");
    mentions(&machine.reason_for("needs_human"), "ANTHROPIC_AUTH_TOKEN");
    assert_eq!(machine.launches().len(), 1);
    machine.succeeds(&["resume"]);
    machine.is_resumed_once();
}

#[test]
fn a_changed_branch_keeps_a_dead_session_down() {
    let machine = Machine::new();
    check_out(&machine, "feature");
    crash_while_parked(&mut machine.claude());
    check_out(&machine, "main");
    stays_down(&machine, "needs_human");
    mentions(&machine.reason_for("needs_human"), "from feature to main");
}

#[test]
fn a_changed_branch_keeps_a_live_session_waiting_until_the_user_insists() {
    let machine = Machine::new();
    check_out(&machine, "feature");
    machine.succeeds(&["pause"]);
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Overloaded));
    agent.becomes("parked");
    check_out(&machine, "main");
    machine.succeeds(&["pause", "--off"]);
    mentions(&machine.reason_for("needs_human"), "from feature to main");
    assert_eq!(agent.keys_from_unpark(), []);
    agent.release();
    agent.resumes(Via::Keys);
}

#[test]
fn a_branch_that_changes_while_the_resume_is_held_up_stops_it() {
    let machine = Machine::new();
    check_out(&machine, "feature");
    machine.succeeds(&["pause"]);
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Overloaded));
    agent.window.hang_up();
    wait_for("the window to be gone", || !agent.session().unwrap().attached);
    send_signal(agent.pid, Signal::STOP).unwrap();
    machine.succeeds(&["pause", "--off"]);
    machine.journal_mentions("the resume is due, but");
    check_out(&machine, "main");
    send_signal(agent.pid, Signal::CONT).unwrap();
    mentions(&machine.reason_for("needs_human"), "from feature to main");
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn the_branch_that_counts_is_that_of_the_latest_prompt() {
    let machine = Machine::new();
    machine.succeeds(&["pause"]);
    let mut agent = machine.claude();
    for branch in ["main", "feature"] {
        check_out(&machine, branch);
        agent.stop_on(Conditions::failing(Fault::Overloaded));
        agent.becomes("parked");
    }
    machine.recover();
    machine.succeeds(&["pause", "--off"]);
    agent.resumes(Via::Keys);
}

#[test]
fn a_session_in_a_worktree_comes_back_there() {
    let machine = Machine::new();
    check_out(&machine, "main");
    crash_while_parked(&mut machine.start("unpark", &["claude", "-w", "fix"]));
    // The main checkout is none of its business.
    check_out(&machine, "other");
    machine.reconcile();
    // The stand-in finds a conversation only from the folder that it began in.
    machine.is_resumed_once();
    assert!(!machine.launches()[1].contains(&"-w".into()));
}

#[test]
fn a_worktree_that_is_gone_needs_the_user() {
    let machine = Machine::new();
    crash_while_parked(&mut machine.start("unpark", &["claude", "-w", "fix"]));
    fs::remove_dir_all(machine.path("project/.claude/worktrees/fix")).unwrap();
    stays_down(&machine, "needs_human");
    mentions(&machine.reason_for("needs_human"), "worktrees/fix, is gone");
}

#[test]
fn a_transcript_that_is_gone_needs_the_user() {
    let machine = crashed();
    fs::remove_file(&machine.claude_config().transcripts()[0]).unwrap();
    stays_down(&machine, "needs_human");
    mentions(&machine.reason_for("needs_human"), "transcript is gone");
}

#[test]
fn a_start_up_dialog_needs_the_user_and_gets_no_key() {
    let machine = crashed().with_profile(Profile { start_up_dialog: true, ..Profile::default() });
    let since = Timestamp::now();
    machine.reconcile();
    mentions(&machine.reason_for("needs_human"), "start-up dialog");
    assert_eq!(machine.stand_in.log().keys_since(since), []);
}

#[test]
fn an_agent_that_dies_at_every_start_is_not_brought_back_for_ever() {
    let machine = crashed();
    machine.script("bin/claude", "exit 1");
    for _ in 0..5 {
        mentions(&machine.reconcile(), "brought back, detached");
        wait_for("it to die", || machine.only_session().supervisor_pid.is_none());
    }
    mentions(&machine.reconcile(), "died 5 times");
}
