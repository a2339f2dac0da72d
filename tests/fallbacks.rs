//! A bridge that fails in any way, and a client that cannot have one. Each ends in one resume, or in a notice.

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

fn relay_of(agent: &Agent) -> u32 {
    agent.is_delivered_to_by("bridge");
    agent.log().deeds().filter_map(|deed| if let Deed::Bridge(pid) = deed { Some(*pid) } else { None }).last().unwrap()
}

#[test]
fn a_bridge_that_dies_in_a_park_gives_way_to_keys_until_it_is_back() {
    for comes_back in [false, true] {
        let machine = Machine::new().with_mods(Mods::On);
        let mut agent = machine.claude();
        let relay = relay_of(&agent);
        agent.park();
        send_signal(relay, Signal::KILL).unwrap();
        agent.is_delivered_to_by("keys");
        if comes_back {
            agent.cue(Cue::BridgeReconnects);
            agent.is_delivered_to_by("bridge");
        }
        agent.release();
        agent.resumes(if comes_back { Via::Bridge } else { Via::Keys });
        agent.is_left_alone();
    }
}

#[test]
fn a_bridge_that_is_stuck_is_given_no_text() {
    let machine = Machine::new().with_mods(Mods::On);
    let mut agent = machine.claude();
    let relay = relay_of(&agent);
    agent.park();
    send_signal(relay, Signal::STOP).unwrap();
    agent.release();
    agent.resumes(Via::Keys);
    send_signal(relay, Signal::CONT).unwrap();
    agent.is_delivered_to_by("bridge");
    agent.is_left_alone();
}

#[test]
fn a_resume_that_the_client_refuses_is_typed_and_a_caller_is_told() {
    let machine = Machine::new().with_mods(Mods::Refusing);
    machine.settings("allow_prompts = true");
    let mut agent = machine.claude();
    agent.is_delivered_to_by("bridge");
    let output = machine.unpark(&["prompt", &agent.name(), "hello"]).unwrap();
    assert!(!output.status.success() && said(&output).contains("the agent refused it"), "{}", said(&output));
    agent.park();
    agent.release();
    agent.resumes(Via::Keys);
    agent.is_left_alone();
}

#[test]
fn a_bridge_that_misbehaves_is_cut_off_with_one_notice() {
    let rubbish = Some(Cue::BridgeSays("<html>".into(), 1));
    let flood = Some(Cue::BridgeSays(r#"{"type":"pong"}"#.into(), 50_000));
    for (mods, cue, words) in
        [(Mods::Later, None, "another version"), (Mods::On, rubbish, "cannot be read"), (Mods::On, flood, "too much")]
    {
        let machine = Machine::new().with_mods(mods);
        machine.settings(ON_EVENT);
        let mut agent = machine.claude();
        for dismissals in 1..=2 {
            cue.iter().for_each(|cue| agent.cue(cue.clone()));
            wait_for("the link to be cut", || agent.count(&Deed::Dismissed) == dismissals);
            // What the bridge said before that may still be waiting for the session.
            machine.catch_up();
            (dismissals == 1).then(|| agent.cue(Cue::BridgeReconnects));
        }
        agent.hit_limit();
        agent.resumes(Via::Keys);
        assert!(machine.notice("warning")["reason"].as_str().unwrap().contains(words));
        assert_eq!(machine.journal().iter().filter(|line| line["event"] == "warning").count(), 1);
    }
}

#[test]
fn with_hooks_off_the_inbox_takes_a_resume_that_keys_cannot() {
    let machine =
        Machine::new().with_profile(Profile { mods: Mods::On, inbox: true, ..Profile::default() }).without_hooks();
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.press("!make");
    agent.release();
    agent.resumes(Via::Inbox);
    assert_eq!(agent.keys_from_unpark(), []);
    assert!(machine.succeeds(&["audit", "--json"]).contains(r#""resumed_by": "unpark""#));
}

#[test]
fn the_wake_goes_before_the_inbox_and_an_inbox_that_is_gone_is_told_of() {
    let machine = Machine::new().with_profile(Profile { inbox: true, ..Profile::default() });
    machine.settings(ON_EVENT);
    let mut agent = machine.claude();
    machine.bind_keys("Chat", serde_json::json!({"enter": "chat:submit", "ctrl+s": null}));
    agent.park();
    agent.close_menu();
    agent.press("draft");
    agent.release();
    agent.resumes(Via::Wake);

    machine.claude_settings(serde_json::json!({"disableAllHooks": true}));
    std::fs::remove_file(machine.path(format!("run/inbox-{}", agent.pid))).unwrap();
    agent.park();
    agent.close_menu();
    agent.press("draft");
    agent.release();
    assert!(machine.notice("needs_human")["reason"].as_str().unwrap().contains("inbox did not take"));
}

#[test]
fn an_adopted_agent_with_no_hook_is_resumed_through_its_inbox() {
    let machine = Machine::bare().with_profile(Profile { inbox: true, ..Profile::default() });
    let mut agent = machine.start("claude", &[]);
    machine.succeeds(&["reconcile"]);
    assert_eq!(agent.is_delivered_to_by("inbox").reason, None);
    agent.park();
    agent.release();
    agent.resumes(Via::Inbox);
}

#[test]
fn a_client_that_may_not_load_plugins_is_started_without_them() {
    let machine = Machine::new().with_profile(Profile { mods: Mods::On, refuses_plugins: true, ..Profile::default() });
    machine.settings(ON_EVENT);
    let mut agent = machine.claude();
    assert!(machine.notice("warning")["reason"].as_str().unwrap().contains("disableSideloadFlags"));
    agent.hit_limit();
    agent.resumes(Via::Keys);
    assert!(machine.succeeds(&["claude", "--bg", "work"]).contains("disableSideloadFlags"));
}

#[test]
fn a_client_that_exits_for_another_reason_is_not_started_again() {
    let machine = Machine::new();
    let mut window = machine.terminal("unpark", &["claude", "--continue"]).unwrap();
    assert_eq!(window.wait(PATIENCE).unwrap().code(), Some(1));
    assert_eq!(window.text().matches("No conversation found").count(), 1);
}

#[test]
fn an_account_that_only_records_stops_gets_nothing_in_its_inbox() {
    let machine = Machine::new().with_profile(Profile { inbox: true, ..Profile::default() });
    machine.succeeds(&["install-hook", "--no-wake"]);
    let mut agent = machine.start("claude", &[]);
    machine.succeeds(&["reconcile"]);
    agent.hit_limit();
    agent.becomes("needs_human");
    agent.is_left_alone();
}
