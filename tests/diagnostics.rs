//! `UNPARK_LOG`.

use std::fs;

use crate::support::*;

#[test]
fn a_whole_night_is_traced_to_a_file_with_nothing_that_was_typed_or_answered() {
    let mut machine = Machine::new();
    machine.set_env("UNPARK_LOG", "debug");
    machine.settings("on_event = ['true', 'hush']\nallow_prompts = true");
    let mut agent = machine.claude();
    agent.ask("hush");
    machine.succeeds(&["prompt", &agent.name(), "hush from a script"]);
    agent.next_turn();
    agent.park();
    agent.close_menu();
    agent.press("hush, a draft");
    agent.release();
    agent.resumes(Via::Keys);

    let log = fs::read_to_string(machine.state_dir().join("debug.log")).unwrap();
    ["session{name=project}", "Stopped", "Press(Key(Enter))"].iter().for_each(|words| mentions(&log, words));
    assert!(!log.contains("hush") && !log.contains("'h'") && !log.contains('\x1b'), "{log}");
    assert!(!agent.window.text().contains("DEBUG"));
}

#[test]
fn a_path_names_the_file_and_without_the_variable_there_is_none() {
    let mut machine = Machine::new();
    machine.claude().becomes("idle");
    assert!(!machine.state_dir().join("debug.log").exists());
    let path = machine.path("home/trace");
    machine.set_env("UNPARK_LOG", &path);
    machine.succeeds(&["run", "--detach", "--", "claude"]);
    wait_for("the trace", || fs::read_to_string(&path).is_ok_and(|log| log.contains("Started")));
}

#[test]
fn a_bad_value_is_named_and_stops_nothing() {
    let mut machine = Machine::new();
    machine.set_env("UNPARK_LOG", "loud");
    mentions(&machine.succeeds(&["status"]), "UNPARK_LOG is \"loud\"; set it to a level");
}
