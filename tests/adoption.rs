//! Agents that were started without unpark.

use std::time::Duration;

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

/// A machine with the wake installed.
fn with_wake() -> Machine {
    let machine = Machine::new();
    mentions(&machine.succeeds(&["install-hook"]), "wake");
    machine
}

fn plain(machine: &Machine) -> Agent<'_> {
    machine.start("claude", &[])
}

/// The wakes that are waiting for this agent.
fn wakes(agent: &Agent) -> usize {
    agent.machine.processes().iter().filter(|it| it.parent == agent.pid && it.command_line.ends_with(" wake")).count()
}

#[test]
fn the_wake_alone_resumes_with_no_key_and_leaves_a_draft_in_place() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    let reset = agent.hit_longer_limit();
    agent.press(ESC);
    agent.press("a draft");
    assert!(agent.resumes(Via::Wake) >= reset);
    assert_eq!(agent.keys_from_unpark(), []);
    agent.has_in_its_box("a draft");
}

#[test]
fn a_menu_that_unpark_cannot_reach_is_reported_and_the_resume_follows_the_users_esc() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    agent.hit_limit();
    wait_for("the advice", || {
        agent.session().and_then(|it| it.reason).is_some_and(|it| it.contains("press Esc there"))
    });
    agent.press(ESC);
    agent.resumes(Via::Wake);
}

#[test]
fn the_wake_stands_down_when_the_user_carries_on() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    agent.park();
    assert_eq!(wakes(&agent), 1);
    agent.press(ESC);
    machine.recover();
    agent.ask("I am back");
    wait_for("the wake to end", || wakes(&agent) == 0);
    agent.is_left_alone();
}

#[test]
fn the_wake_leaves_it_to_the_clients_own_wait() {
    let machine = Machine::bare().with_profile(Profile { own_wait_lag: Duration::from_secs(3), ..Profile::default() });
    machine.succeeds(&["install-hook"]);
    let mut agent = plain(&machine);
    agent.hit_limit();
    assert_eq!(agent.next_turn().1, Via::OwnWait);
    wait_for("the wake to end", || wakes(&agent) == 0);
    agent.is_left_alone();
}

#[test]
fn nothing_is_left_once_the_agent_is_gone() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    let observer = agent.park().supervisor_pid.unwrap();
    send_signal(agent.pid, Signal::KILL).unwrap();
    agent.window.wait(PATIENCE).unwrap();
    machine.sees_the_end_of(observer);
    assert_eq!(machine.reconcile(), "");
    assert!(machine.sessions().unwrap().is_empty());
}

#[test]
fn the_wake_outlives_the_process_that_it_called() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    let first = agent.park().supervisor_pid.unwrap();
    agent.close_menu();
    send_signal(first, Signal::KILL).unwrap();
    wait_for("another to take over", || {
        agent.session().and_then(|it| it.supervisor_pid).is_some_and(|pid| pid != first)
    });
    agent.release();
    agent.resumes(Via::Wake);
    machine.is_resumed_once();
}

#[test]
fn an_installed_wake_adds_no_resume_to_a_supervised_session() {
    let machine = with_wake();
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.resumes(Via::Keys);
    wait_for("the wakes to end", || wakes(&agent) == 0);
    machine.is_resumed_once();
    assert_eq!(machine.sessions().unwrap().len(), 1);
}

#[test]
fn a_client_with_no_status_is_resumed_by_the_wake_alone() {
    let machine = with_wake().with_release(Release::NoStatus);
    let mut agent = plain(&machine);
    agent.stop_on(Conditions::failing(Fault::Overloaded));
    machine.recover();
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn a_limit_that_only_a_subagent_met_gets_one_wake() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    agent.ask("hello");
    let reset = in_seconds(2);
    machine.api(Conditions::limit(reset));
    agent.cue(Cue::SubagentTurn);
    assert_eq!(agent.next_turn().1, Via::Notification);
    assert!(agent.resumes(Via::Wake) >= reset);
    agent.is_left_alone();
}

#[test]
fn without_the_wake_a_stop_is_seen_and_status_says_what_to_do() {
    let machine = Machine::new();
    machine.succeeds(&["install-hook", "--no-wake"]);
    let mut agent = plain(&machine);
    agent.stop_on(Conditions::limit(in_seconds(3600)));
    assert_eq!(wakes(&agent), 0);
    machine.reconcile();
    mentions(&machine.reason_for("needs_human"), "send it a prompt yourself");
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn reconcile_adopts_each_plain_agent_once_and_no_supervised_one() {
    let machine = Machine::new();
    let (supervised, adopted) = (machine.claude(), plain(&machine));
    supervised.becomes("idle");
    mentions(&machine.succeeds(&["reconcile", "--dry-run"]), &format!("would adopt claude (pid {})", adopted.pid));
    assert!(adopted.session().is_none_or(|session| session.supervisor_pid.is_none()));
    assert_eq!(machine.reconcile().lines().count(), 1);
    assert_eq!(machine.reconcile(), "");
    let session = adopted.becomes("idle");
    mentions(&session.reason.unwrap(), "unpark install-hook");
    let passed_over = said(&machine.unpark(&["stop", &session.name]).unwrap());
    mentions(&passed_over, "in its own window");
    mentions(&machine.succeeds(&["stop", "--all"]), &passed_over);
    assert_eq!(machine.succeeds(&["stop", "--all"]), passed_over);
}

#[test]
fn stopping_all_says_that_an_adopted_park_stands() {
    let machine = with_wake();
    let mut agent = plain(&machine);
    agent.park();
    mentions(&machine.succeeds(&["stop", "--all"]), "will still be resumed, unless you run `unpark cancel project`");
    assert_eq!(machine.only_session().state, "parked");
}

#[test]
fn a_park_does_not_carry_over_to_a_conversation_begun_unobserved() {
    let machine = Machine::bare();
    let mut agent = plain(&machine);
    machine.reconcile();
    let (observer, stopped) = (agent.park().supervisor_pid.unwrap(), agent.conversation());
    send_signal(observer, Signal::KILL).unwrap();
    machine.sees_the_end_of(observer);
    agent.enter("/clear");
    wait_for("a new conversation", || agent.conversation() != stopped);
    machine.reconcile();
    agent.becomes("idle");
}

#[test]
fn exclude_self_holds_until_it_is_undone() {
    let machine = with_wake();
    for mut agent in [plain(&machine), machine.claude()] {
        agent.cue(Cue::Run("unpark exclude-self".into()));
        assert_eq!(machine.reconcile(), "");
        agent.stop_on(Conditions::failing(Fault::Overloaded));
        machine.recover();
        agent.is_left_alone();
        mentions(&agent.session().unwrap().reason.unwrap(), "excluded");
        agent.ask("hello");

        agent.cue(Cue::Run("unpark exclude-self --undo".into()));
        agent.stop_on(Conditions::failing(Fault::Overloaded));
        machine.recover();
        mentions(&agent.next_turn().0, RESUME);
        agent.becomes("idle");
    }
}

#[test]
fn exclude_self_outside_an_agent_says_where_to_run_it() {
    let output = Machine::new().unpark(&["exclude-self"]).unwrap();
    assert_eq!(output.status.code(), Some(1));
    mentions(&said(&output), "! unpark exclude-self");
}

/// A tmux server on a socket in the scratch home.
struct Tmux<'a>(&'a Machine);

impl<'a> Tmux<'a> {
    const SERVER: [&'static str; 4] = ["-S", "../run/tmux", "-f", "/dev/null"];

    /// A plain agent in a pane, at the limit menu.
    fn agent_at_the_menu(&self) -> Agent<'a> {
        self.0.api(Conditions::limit(in_seconds(3600)));
        let socket = self.0.path("run/tmux");
        let args = ["-S", socket.to_str().unwrap(), "-f", "/dev/null", "new-session", "claude", "do the work"];
        let mut agent = self.0.start("tmux", &args);
        agent.next_turn();
        wait_for("the menu", || agent.count(&Deed::Settled { failed: true }) == 1);
        find("a park with a reset", || agent.session()?.resets_at);
        agent
    }

    fn run(&self, command: &[&str]) -> bool {
        self.0.run("tmux", &[&Self::SERVER, command].concat(), b"").is_ok_and(|output| output.status.success())
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn in_tmux_one_esc_frees_the_wake_from_behind_the_menu() {
    needs!("tmux");
    let machine = with_wake();
    let tmux = Tmux(&machine);
    let mut agent = tmux.agent_at_the_menu();
    agent.release();
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), [Key::Esc]);
}

#[test]
fn a_pane_in_copy_mode_or_with_synchronised_or_disabled_input_gets_no_key() {
    needs!("tmux");
    for command in [&["copy-mode"][..], &["set-option", "-w", "synchronize-panes", "on"], &["select-pane", "-d"]] {
        let machine = with_wake();
        let tmux = Tmux(&machine);
        let agent = tmux.agent_at_the_menu();
        assert!(tmux.run(command));
        agent.release();
        machine.journal_mentions("press Esc there");
        assert_eq!(agent.keys_from_unpark(), []);
    }
}

#[test]
fn a_command_for_an_agent_that_status_lists_but_nothing_watches_says_how_to_adopt_it() {
    let machine = Machine::new();
    assert!(!said(&machine.unpark(&["cancel"]).unwrap()).contains("reconcile"));
    let _agent = plain(&machine);
    wait_for("status to list it", || machine.succeeds(&["status"]).contains("not watched"));
    for command in [&["cancel"][..], &["attach", "project"]] {
        mentions(&said(&machine.unpark(command).unwrap()), "`unpark reconcile` adopts it");
    }
}
