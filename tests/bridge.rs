//! What a session does with a bridge. `agents/tests/bridge/` tests the bridge itself.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

fn linked(machine: &Machine) -> Agent<'_> {
    let agent = machine.start("unpark", &["run", "--name", "api", "--allow-prompts", "--", "claude"]);
    agent.is_delivered_to_by("bridge");
    agent
}

fn audited_by(machine: &Machine) -> Value {
    serde_json::from_slice::<Value>(&machine.unpark(&["audit", "--json"]).unwrap().stdout).unwrap()["stops"][0]["resumed_by"].take()
}

#[test]
fn the_only_key_is_the_esc_for_the_menu_and_the_audit_credits_unpark() {
    for mods in [Mods::On, Mods::OneWay] {
        let machine = Machine::new().with_mods(mods);
        let mut agent = linked(&machine);
        agent.hit_limit();
        agent.resumes(Via::Bridge);
        assert_eq!(agent.keys_from_unpark(), [Key::Esc]);
        assert_eq!(audited_by(&machine), "unpark");
        agent.is_left_alone();
    }
}

#[test]
fn a_draft_of_any_kind_stays_in_the_box_beside_the_clients_own_wait() {
    let machine = Machine::bare().with_mods(Mods::On);
    let mut agent = linked(&machine);
    agent.park();
    agent.press("\x1b[A");
    agent.release();
    agent.resumes(Via::Bridge);
    assert_eq!(agent.keys_from_unpark(), []);
    agent.has_in_its_box("do the work");
}

#[test]
fn a_pause_holds_back_the_clients_own_wait_over_a_draft() {
    let profile = Profile { mods: Mods::On, own_wait_lag: Duration::from_secs(4), ..Profile::default() };
    let machine = Machine::bare().with_profile(profile);
    let mut agent = linked(&machine);
    machine.succeeds(&["pause"]);
    agent.hit_limit();
    agent.press("a private thought");
    wait_for("the client's prompt to be dropped", || agent.count(&Deed::ContinuationDropped) == 1);
    machine.succeeds(&["pause", "--off"]);
    agent.resumes(Via::Bridge);
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn the_agents_screen_tells_of_a_park_for_as_long_as_it_lasts() {
    let machine = Machine::new().with_mods(Mods::On);
    let mut agent = linked(&machine);
    let resumes_at = agent.park().resumes_at.unwrap().strftime("%H:%M").to_string();
    let line = format!("parked until {resumes_at} · `unpark cancel api` or a prompt cancels");
    wait_for("the line", || agent.line().as_ref() == Some(&line));
    machine.succeeds(&["pause"]);
    wait_for("the pause to show", || agent.line().is_some_and(|line| line.contains("on hold · `unpark resume api`")));
    machine.succeeds(&["cancel", "api"]);
    wait_for("the line to go", || agent.line().is_none());
}

#[test]
fn an_outside_prompt_goes_in_over_a_shell_draft_and_is_not_taken_for_the_users() {
    let machine = Machine::bare().with_mods(Mods::On);
    machine.settings(ON_EVENT);
    let mut agent = linked(&machine);
    agent.park();
    agent.press("!make");
    machine.recover();
    assert_eq!(machine.succeeds(&["prompt", "api", "sum up"]), "Done: sum up\n");
    assert_eq!((agent.next_turn().1, agent.keys_from_unpark()), (Via::Bridge, vec![]));
    assert_eq!(machine.notice("cancelled")["reason"], "an outside prompt went in");
    assert_eq!(audited_by(&machine), "unpark");
}

#[test]
fn a_plain_claude_gets_the_installed_bridge_and_uninstalling_ends_its_link() {
    let machine = Machine::bare().with_mods(Mods::On);
    assert!(machine.succeeds(&["install-hook"]).contains("Added unpark's bridge"));
    assert!(machine.succeeds(&["install-hook"]).contains("bridge is already in"));
    let mut agent = machine.start("claude", &[]);
    agent.is_delivered_to_by("bridge");
    let doctor = said(&machine.unpark(&["doctor"]).unwrap());
    assert!(
        doctor.contains("the bridge is in") && doctor.contains("project has its resumes delivered by bridge"),
        "{doctor}"
    );
    agent.hit_limit();
    agent.resumes(Via::Bridge);

    machine.succeeds(&["uninstall"]);
    wait_for("the bridge to be dismissed", || agent.count(&Deed::Dismissed) == 1);
    assert!(!machine.path("home/.claude/skills").exists());
}

#[test]
fn a_skill_of_the_users_that_has_the_same_name_is_left_alone() {
    let machine = Machine::bare();
    let skill = machine.write("home/.claude/skills/unpark/SKILL.md", "mine").unwrap();
    let output = machine.unpark(&["install-hook"]).unwrap();
    assert!(output.status.success() && said(&output).contains("not unpark's"), "{}", said(&output));
    machine.succeeds(&["uninstall-hook"]);
    assert_eq!(unpark_drill::entries(skill.parent().unwrap()).collect::<Vec<_>>(), [skill]);
}

#[test]
fn the_clients_own_retry_is_a_park_that_is_taken_over_when_its_process_dies() {
    let machine = Machine::new().with_mods(Mods::On);
    let mut agent = linked(&machine);
    machine.api(Conditions { delay: Duration::from_secs(3600), ..Conditions::default() });
    agent.enter("do the work");
    agent.next_turn();
    let reset = in_seconds(3600);
    agent.bridge_says(json!({"type": "retrying", "resets_at": reset}));
    assert_eq!(agent.becomes("parked").resets_at, Some(reset));
    assert!(machine.succeeds(&["resume", "api"]).contains("goes on by itself"));
    agent.is_left_alone();

    unpark_drill::send_signal(agent.pid, rustix::process::Signal::KILL).unwrap();
    agent.window.wait(PATIENCE).unwrap();
    machine.recover();
    machine.succeeds(&["resume", "api"]);
    let resumes = || {
        machine
            .stand_in
            .log()
            .deeds()
            .filter(|deed| matches!(deed, Deed::Turn { prompt, .. } if prompt == RESUME))
            .count()
    };
    wait_for("the resume", || resumes() > 0);
    machine.session_in("idle", PATIENCE).unwrap();
    assert_eq!(resumes(), 1);
}

#[test]
fn a_client_that_the_agent_runs_as_a_tool_does_not_get_its_link() {
    let machine = Machine::new().with_mods(Mods::On);
    let mut agent = linked(&machine);
    let hello = r#"{"type":"hello","version":1,"can":{"submit":true}}"#;
    agent.cue(Cue::Run(format!("echo '{hello}' | unpark bridge > ~/heard; true")));
    assert_eq!(std::fs::read(machine.path("home/heard")).unwrap(), b"");
    agent.hit_limit();
    agent.resumes(Via::Bridge);
}

#[test]
fn an_outside_prompt_that_mentions_a_file_is_typed_where_that_is_safe() {
    let machine = Machine::new().with_mods(Mods::On);
    let mut agent = linked(&machine);
    for via in [Via::Keys, Via::Bridge] {
        machine.succeeds(&["prompt", "api", "sum up @notes.md now"]);
        assert_eq!(agent.next_turn().1, via);
        agent.press("!make");
    }
}
