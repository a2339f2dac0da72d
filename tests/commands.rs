//! `status`, `resume`, `cancel`, `stop` and `attach`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};

use serde_json::Value;

use crate::support::*;

#[test]
fn status_of_nothing_is_an_empty_list() {
    let status: Value = Machine::bare().succeeds(&["status", "--json"]).parse().unwrap();
    assert_eq!(status["sessions"], Value::Array(Vec::new()));
}

#[test]
fn status_describes_a_park() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let reset = in_seconds(3600);
    agent.stop_on(Conditions::limit(reset));
    wait_for("the exact reset", || agent.session().is_some_and(|session| session.resets_at == Some(reset)));
    let status: Value = machine.succeeds(&["status", "--json"]).parse().unwrap();
    for (field, value) in [
        ("name", Value::from("project")),
        ("agent", "claude".into()),
        ("state", "parked".into()),
        ("cwd", machine.path("project").to_str().into()),
        ("pid", agent.pid.into()),
        ("session_id", agent.conversation().into()),
        ("attached", true.into()),
        ("supervised", true.into()),
        ("config_dir", machine.claude_config().0.to_str().into()),
    ] {
        assert_eq!(status["sessions"][0][field], value, "{field}");
    }
    assert_eq!(agent.session().unwrap().resumes_at, Some(reset));
    let table = machine.succeeds(&["status"]);
    assert!(table.contains("project") && table.contains("parked"), "{table}");
}

#[test]
fn status_follows_the_agents_work() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.becomes("idle");
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    agent.enter("think hard");
    agent.becomes("working");
    agent.cue(Cue::Permission);
    agent.becomes("blocked");
}

#[test]
fn resume_does_not_wait_for_the_reset() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    machine.recover();
    machine.succeeds(&["resume"]);
    agent.resumes(Via::Keys);
}

#[test]
fn nothing_resumes_after_cancel() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let reset = agent.hit_longer_limit();
    agent.becomes("parked");
    machine.succeeds(&["cancel"]);
    agent.is_titled("cancelled");
    agent.is_left_alone_past(reset);
    assert_eq!(agent.keys_from_unpark(), []);
    assert_eq!(agent.session().unwrap().resumes_at, None);
}

#[test]
fn cancel_ends_the_clients_own_wait_with_one_esc() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    agent.park();
    let reply = machine.succeeds(&["cancel"]);
    assert!(!reply.contains("will still fire"), "{reply}");
    wait_for("the client's wait to end", || agent.count(&Deed::OwnWaitCancelled) == 1);
    agent.becomes("idle");
    machine.unpark(&["cancel"]).unwrap();
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), [Key::Esc]);
}

#[test]
fn cancel_over_a_draft_says_that_the_clients_wait_will_still_fire() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    agent.park();
    agent.press("a private thought");
    let reply = said(&machine.unpark(&["cancel"]).unwrap());
    assert!(reply.contains("will still fire"), "{reply}");
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn stop_ends_the_agent_and_its_supervisor() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    machine.succeeds(&["stop"]);
    agent.window.wait(PATIENCE).unwrap();
    machine.sees_the_end_of(agent.pid);
    machine.sees_the_end_of(supervisor);
    assert!(machine.sessions().unwrap().iter().all(|session| session.state == "exited"));
}

#[test]
fn a_name_that_fits_no_session_is_refused_by_name() {
    let machine = Machine::bare();
    for command in ["resume", "cancel", "stop"] {
        let output = machine.unpark(&[command, "nonesuch"]).unwrap();
        assert_eq!(output.status.code(), Some(1), "{command}");
        assert!(said(&output).contains("nonesuch"), "{}", said(&output));
    }
}

#[test]
fn a_closed_window_changes_nothing_and_attach_takes_its_place() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.window.hang_up();
    agent.resumes(Via::Keys);
    assert!(!agent.session().unwrap().attached);
    agent.window = machine.terminal("unpark", &["attach"]).unwrap();
    wait_for("the window to attach", || agent.session().unwrap().attached);
    shows(&agent.window, "Done:");
    assert!(!agent.ask("hello again"));
}

#[test]
fn the_detach_key_leaves_the_agent_running() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    agent.window.press("\x1c").unwrap();
    assert!(agent.window.wait(Duration::from_secs(10)).unwrap().success());
    agent.release();
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [Key::Esc, paste(RESUME), Key::Enter]);
}

#[test]
fn what_is_stored_is_private_and_holds_no_secret_or_conversation() {
    const SECRET: &str = "sk-made-up-secret";
    let mut machine = Machine::new();
    machine.set_env("ANTHROPIC_API_KEY", SECRET);
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    let stored = contents(&machine.state_dir());
    assert!(stored.contains(&agent.conversation()));
    assert!(!stored.contains(SECRET) && !stored.contains("do the work"), "{stored}");
    assert_eq!(machine.state_dir().metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let pids = [supervisor, agent.pid, agent.window.pid()];
    let command_lines = pids.map(|pid| machine.process(pid).unwrap().command_line).join("\n");
    assert!(command_lines.contains("claude") && !command_lines.contains(SECRET), "{command_lines}");
}

fn contents(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap_or_default(),
    }
}
