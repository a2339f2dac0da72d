//! What the user has typed is neither sent nor lost.

use serde_json::json;

use crate::support::*;

/// Parks, closes the menu, presses `keys` and lets the resume go.
fn released_after<'a>(machine: &'a Machine, keys: &[&str]) -> Agent<'a> {
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    for key in keys {
        agent.press(key);
    }
    agent.release();
    agent
}

#[test]
fn a_plain_draft_is_stashed_and_comes_back() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["a private thought"]);
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [Key::Ctrl('s'), paste(RESUME), Key::Enter]);
    agent.has_in_its_box("a private thought");
}

#[test]
fn a_draft_typed_while_the_turn_was_failing_survives_the_menu() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    machine.api(Conditions { delay: std::time::Duration::from_secs(3), ..Conditions::limit(in_seconds(8)) });
    agent.enter("do the work");
    agent.next_turn();
    agent.press("and then this");
    assert!(!agent.next_turn().0.contains("and then this"));
    agent.becomes("idle");
    agent.has_in_its_box("and then this");
}

#[test]
fn a_shell_draft_stays_in_the_box_and_is_not_run() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["!make deploy"]);
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn a_stash_is_not_overwritten() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["first", CTRL_S, "second"]);
    agent.resumes(Via::Wake);
    agent.has_in_its_box("second");
    agent.has_in_its_box("first");
}

#[test]
fn a_stash_behind_an_empty_box_is_not_sent() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["for later", CTRL_S]);
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [paste(RESUME), Key::Enter]);
    agent.has_in_its_box("for later");
}

#[test]
fn a_stash_that_ctrl_s_brought_back_is_a_draft_again() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["for later", CTRL_S, CTRL_S]);
    assert!(!agent.next_turn().0.contains("for later"));
    agent.becomes("idle");
    agent.has_in_its_box("for later");
}

#[test]
fn a_stash_that_came_back_after_the_failed_prompt_is_not_sent() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.press("for later");
    agent.press(CTRL_S);
    agent.hit_limit();
    assert!(!agent.next_turn().0.contains("for later"));
    agent.becomes("idle");
    agent.has_in_its_box("for later");
}

#[test]
fn a_stash_that_came_back_after_a_slash_command_is_not_sent() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["for later", CTRL_S, "/status", ENTER, ESC]);
    assert!(!agent.next_turn().0.contains("for later"));
    agent.becomes("idle");
    agent.has_in_its_box("for later");
}

#[test]
fn blanks_which_cannot_be_stashed_do_not_lead_the_resume() {
    let machine = Machine::new();
    released_after(&machine, &["   "]).resumes(Via::Wake);
}

#[test]
fn a_history_key_means_the_wake() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["\x1b[A"]);
    agent.resumes(Via::Wake);
    agent.has_in_its_box("do the work");
}

#[test]
fn an_editing_key_means_the_wake() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["drafts", "\x7f"]);
    agent.resumes(Via::Wake);
    agent.has_in_its_box("draft");
}

#[test]
fn an_unknown_box_without_the_wake_is_reported() {
    let machine = Machine::new().without_hooks();
    let mut agent = released_after(&machine, &["\x1b[A"]);
    assert!(agent.becomes("needs_human").reason.is_some());
    assert_eq!(agent.keys_from_unpark(), []);
    agent.has_in_its_box("do the work");
}

#[test]
fn focus_and_mouse_reports_are_not_a_draft() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &["\x1b[O", "\x1b[I", "\x1b[<35;10;5M"]);
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [paste(RESUME), Key::Enter]);
}

#[test]
fn vims_normal_mode_takes_the_resume() {
    let machine = Machine::new();
    machine.claude_settings(json!({"editorMode": "vim"}));
    let mut agent = released_after(&machine, &[ESC]);
    assert!(agent.next_turn().0.contains(RESUME));
}

#[test]
fn typing_puts_the_resume_off() {
    let machine = Machine::new();
    machine.settings("quiet_after_typing = \"4s\"");
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.close_menu();
    let typed = Timestamp::now();
    agent.press("thinking");
    assert!(agent.resumes(Via::Keys) >= typed + SignedDuration::from_secs(4));
}

#[test]
fn keys_pressed_during_the_sequence_arrive_after_it() {
    let machine = Machine::new();
    let mut agent = released_after(&machine, &[]);
    wait_for("the paste", || !agent.keys_from_unpark().is_empty());
    agent.window.press("mine").unwrap();
    agent.resumes(Via::Keys);
    wait_for("the user's keys", || agent.keys_from_unpark().len() > 2);
    assert_eq!(agent.keys_from_unpark(), [paste(RESUME), Key::Enter, Key::Text("mine".into())]);
}
