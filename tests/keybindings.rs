//! A key that the user has bound to something else is neither sent nor counted on.

use serde_json::json;

use crate::support::*;

const CTRL_Q: &str = "\x11";

#[test]
fn with_ctrl_s_unbound_a_draft_stays_in_the_box() {
    let machine = Machine::new();
    machine.bind_keys("Chat", json!({"ctrl+s": null}));
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.press("a private thought");
    agent.release();
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), []);
    agent.has_in_its_box("a private thought");
}

#[test]
fn with_ctrl_s_unbound_an_empty_box_is_still_typed_into() {
    let machine = Machine::new();
    machine.bind_keys("Chat", json!({"ctrl+s": null}));
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.resumes(Via::Keys);
}

#[test]
fn the_users_own_ctrl_s_is_not_taken_for_a_stash_once_it_is_unbound() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    machine.bind_keys("Chat", json!({"ctrl+s": null}));
    agent.close_menu();
    for key in ["a private thought", CTRL_S] {
        agent.press(key);
    }
    agent.release();
    agent.resumes(Via::Wake);
    agent.has_in_its_box("a private thought");
}

#[test]
fn a_draft_that_another_key_stashed_is_not_sent_when_it_comes_back() {
    let machine = Machine::new();
    machine.bind_keys("Chat", json!({"ctrl+q": "chat:stash"}));
    let mut agent = machine.claude();
    agent.press("a private thought");
    agent.press(CTRL_Q);
    agent.hit_limit();
    agent.resumes(Via::Wake);
    agent.has_in_its_box("a private thought");
}

#[test]
fn with_enter_rebound_nothing_is_pasted() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    machine.bind_keys("Chat", json!({"enter": "chat:newline"}));
    agent.release();
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), [Key::Esc]);
}

#[test]
fn a_menu_gets_no_esc_that_may_pick_a_row_or_whose_meaning_cannot_be_read() {
    for bindings in [r#"{"bindings": [{"context": "Select", "bindings": {"escape": "select:accept"}}]}"#, "{,"] {
        let machine = Machine::new();
        let mut agent = machine.claude();
        agent.park();
        machine.write("home/.claude/keybindings.json", bindings).unwrap();
        agent.release();
        machine.journal_mentions("your key bindings change Esc or cannot be read");
        assert_eq!(agent.keys_from_unpark(), []);
        agent.press(ESC);
        agent.resumes(Via::Wake);
    }
}

#[test]
fn the_clients_wait_gets_no_esc_that_is_rebound_and_the_user_is_told() {
    let machine = Machine::bare();
    machine.bind_keys("Chat", json!({"escape": null}));
    let mut agent = machine.claude();
    agent.park();
    mentions(&machine.succeeds(&["cancel"]), "your key bindings change Esc");
    assert_eq!(agent.keys_from_unpark(), []);
}
