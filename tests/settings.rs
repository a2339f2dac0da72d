//! Running sessions follow the settings file.

use crate::support::*;

#[test]
fn a_new_message_is_used_by_a_session_that_is_already_parked() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.hit_longer_limit();
    machine.settings("message = \"Carry on, café\"");
    assert_eq!(agent.next_turn().0, "[unpark] Carry on, café");
}

#[test]
fn a_message_cannot_break_out_of_its_paste() {
    let machine = Machine::new();
    machine.settings(r#"message = "go\u001b[201~\r\u0003\u001b\u001b on""#);
    let mut agent = machine.claude();
    agent.hit_limit();
    let sent = agent.next_turn().0;
    assert!(
        sent.starts_with("[unpark] go") && sent.ends_with("on") && !sent.contains(['\x1b', '\x03', '\r']),
        "{sent:?}"
    );
    agent.becomes("idle");
    assert_eq!(agent.keys_from_unpark(), [Key::Esc, paste(&sent), Key::Enter]);
}

#[test]
fn a_new_margin_moves_a_pending_resume() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    machine.settings("margin = \"10m\"");
    wait_for("the resume to move", || {
        let session = agent.session().unwrap();
        session.resumes_at == session.resets_at.map(|reset| reset + SignedDuration::from_mins(10))
    });
}

#[test]
fn a_file_whose_folder_did_not_exist_is_picked_up() {
    let machine = Machine::new();
    std::fs::remove_dir_all(machine.path("home/.config")).unwrap();
    let mut agent = machine.claude();
    agent.becomes("idle");
    machine.settings("message = \"From a new file\"");
    agent.hit_limit();
    assert_eq!(agent.next_turn().0, "[unpark] From a new file");
}

#[test]
fn a_bad_file_is_reported_with_its_line_and_the_last_good_one_stays() {
    let machine = Machine::new();
    machine.settings("message = \"From the good file\"");
    let mut agent = machine.claude();
    agent.becomes("idle");
    machine.configure("message = \"From the bad file\"\nmargin = soon\n").unwrap();
    machine.journal_mentions("line 2");
    agent.hit_limit();
    assert_eq!(agent.next_turn().0, "[unpark] From the good file");
}

#[test]
fn a_bad_file_does_not_keep_the_agent_from_starting() {
    let machine = Machine::new();
    machine.configure("\nmax_attempts = \"many\"\n").unwrap();
    let mut agent = machine.claude();
    shows(&agent.window, "line 2");
    assert!(!agent.ask("hello"));
}

#[test]
fn switching_off_holds_a_resume_and_switching_on_sends_it() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let reset = agent.hit_longer_limit();
    machine.settings("enabled = false");
    agent.is_left_alone_past(reset);
    assert_eq!(agent.keys_from_unpark(), []);
    machine.settings("enabled = true");
    agent.resumes(Via::Keys);
}

#[test]
fn a_session_that_starts_switched_off_is_not_watched_until_it_is_switched_on() {
    let machine = Machine::new();
    machine.settings("enabled = false");
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Overloaded));
    agent.is_left_alone();
    assert!(machine.sessions().unwrap().iter().all(|session| session.state != "parked"));
    // It has no wake, so only keys can resume it.
    machine.recover();
    machine.settings("enabled = true");
    agent.resumes(Via::Keys);
}

#[test]
fn a_wording_of_the_users_own_is_a_stop_of_that_kind() {
    let machine = Machine::new();
    let path = machine.path("home/.config/unpark/config.toml");
    let quick = std::fs::read_to_string(path).unwrap();
    machine.configure(&format!("{quick}[agents.claude]\nneeds_human = [\"my gateway says no\"]\n")).unwrap();
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Worded("API Error: 429 my gateway says no".into())));
    agent.becomes("needs_human");
}

#[test]
fn a_value_of_the_wrong_type_is_reported_with_how_to_write_it() {
    let machine = Machine::bare();
    for (line, advice) in [
        ("margin = 60", r#"as in "60s""#),
        (r#"hold = "09:00-17:00""#, "square brackets"),
        (r#"enabled = "no""#, "true or false"),
        (r#"max_attempts = "3""#, "a whole number"),
    ] {
        machine.configure(line).unwrap();
        mentions(&said(&machine.unpark(&["config"]).unwrap()), advice);
    }
}
