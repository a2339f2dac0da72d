//! unpark follows its own agent's conversation, wherever that is kept, and never acts on history.

use crate::support::*;

/// Leaves a conversation whose last turn met a limit that is over, and returns its id.
fn ended_on_a_limit(machine: &Machine) -> String {
    let mut agent = machine.start("claude", &[]);
    agent.stop_on(Conditions::failing(Fault::Limit { resets_at: in_seconds(-5) }));
    machine.recover();
    agent.conversation()
}

fn ignores_the_old_stop_but_not_a_new_one(machine: &Machine, args: &[&str]) {
    let mut agent = machine.start("unpark", args);
    shows(&agent.window, "You've hit your 5-hour limit");
    agent.is_left_alone();
    assert_eq!(agent.session().unwrap().state, "idle");
    agent.hit_limit();
    agent.resumes(Via::Keys);
}

#[test]
fn an_old_stop_in_a_resumed_conversation_is_history() {
    let machine = Machine::new().without_hooks();
    let id = ended_on_a_limit(&machine);
    ignores_the_old_stop_but_not_a_new_one(&machine, &["claude", "--resume", &id]);
}

#[test]
fn an_old_stop_and_its_marker_in_a_continued_conversation_are_history() {
    let machine = Machine::new();
    machine.succeeds(&["install-hook"]);
    ended_on_a_limit(&machine);
    ignores_the_old_stop_but_not_a_new_one(&machine, &["claude", "--continue"]);
}

#[test]
fn a_chosen_session_id_is_followed() {
    const ID: &str = "7b0e5c1a-52a4-4f0e-9d57-3c1f6f6b2a10";
    let machine = Machine::new();
    let mut agent = machine.start("unpark", &["claude", "--session-id", ID]);
    assert_eq!(agent.park().session_id.as_deref(), Some(ID));
}

#[test]
fn a_stop_after_clear_is_seen() {
    let machine = Machine::new().without_hooks();
    let mut agent = machine.claude();
    agent.ask("hello");
    let first = agent.conversation();
    agent.enter("/clear");
    agent.hit_limit();
    agent.resumes(Via::Keys);
    assert_ne!(agent.conversation(), first);
    assert_eq!(agent.session().unwrap().session_id, Some(agent.conversation()));
}

#[test]
fn clear_ends_a_park() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.enter("/clear");
    assert_eq!(agent.becomes("idle").resumes_at, None);
    machine.journal_mentions("another conversation");
}

#[test]
fn the_default_config_folder_need_not_exist_yet() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.resumes(Via::Keys);
}

#[test]
fn a_chosen_config_folder_need_not_exist_yet() {
    let mut machine = Machine::new();
    let folder = machine.path("home/my accounts/work");
    machine.set_env("CLAUDE_CONFIG_DIR", &folder);
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.resumes(Via::Keys);
    assert_eq!(agent.session().unwrap().config_dir, Some(folder));
}

#[test]
fn an_agent_behind_a_wrapper_is_followed() {
    let machine = Machine::new();
    let mut agent = machine.start("unpark", &["run", "--agent", "claude", "--", "sh", "-c", "claude; exit", "sh"]);
    agent.hit_limit();
    agent.resumes(Via::Keys);
}
