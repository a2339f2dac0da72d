//! `log`, and the journal behind it.

use std::fs::{self, OpenOptions};
use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

fn entry(session: &str, detail: &str) -> String {
    format!("{}\n", json!({"at": "2027-01-04T09:00:00Z", "session": session, "event": "note", "detail": detail}))
}

fn append(machine: &Machine, text: &str) {
    fs::create_dir_all(machine.state_dir()).unwrap();
    let file = OpenOptions::new().create(true).append(true).open(machine.state_dir().join("journal.jsonl"));
    file.unwrap().write_all(text.as_bytes()).unwrap();
}

/// Fills the journal and has unpark write to it, which rotates it.
fn rotate(machine: &Machine) {
    append(machine, &entry("filler", &"x".repeat(2 << 20)));
    machine.write(machine.state_dir().join("sessions/broken.json"), "{").unwrap();
    machine.succeeds(&["status"]);
}

fn details(json_lines: &str) -> Vec<String> {
    json_lines.lines().map(|line| line.parse::<Value>().unwrap()["detail"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_tells_each_decision_and_each_key_with_its_reason() {
    let machine = Machine::new().without_hooks();
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.resumes(Via::Keys);
    machine.journal_mentions("resumed");
    let entries: Vec<Value> = machine.succeeds(&["log", "--json"]).lines().map(|line| line.parse().unwrap()).collect();
    let events = entries.iter().map(|entry| entry["event"].as_str().unwrap());
    let events = Vec::from_iter(events.filter(|&event| event != "turn"));
    let keys = vec!["key"; agent.keys_from_unpark().len()];
    assert!(events.ends_with(&[&["parked", "resuming"], &keys[..], &["resumed"]].concat()), "{events:?}");
    let text = machine.succeeds(&["log", "PROJECT"]);
    assert!(text.contains("usage limit") && text.contains("Esc: ") && !text.contains("do the work"), "{text}");
}

#[test]
fn it_reads_across_rotations_and_the_oldest_file_is_dropped() {
    let machine = Machine::bare();
    for number in 1..=4 {
        append(&machine, &entry("api", &number.to_string()));
        rotate(&machine);
    }
    append(&machine, &entry("api", "5"));
    assert_eq!(details(&machine.succeeds(&["log", "api", "--json"])), ["2", "3", "4", "5"]);
    assert!(machine.state_dir().join("journal.jsonl").metadata().unwrap().len() < 1000);
}

#[test]
fn follow_gives_each_line_once_through_a_rotation_and_a_torn_write() {
    let machine = Machine::bare();
    append(&machine, &entry("api", "one"));
    let torn = entry("api", "two");
    append(&machine, &torn[..20]);
    let window = machine.terminal("unpark", &["log", "api", "-f", "--json"]).unwrap();
    shows(&window, "one");
    append(&machine, &torn[20..]);
    rotate(&machine);
    append(&machine, &entry("api", "three"));
    shows(&window, "three");
    machine.write(machine.state_dir().join("journal.jsonl"), entry("api", "four")).unwrap();
    shows(&window, "four");
    assert_eq!(details(&window.text().replace(' ', "\n")), ["one", "two", "three", "four"]);
}

#[test]
fn damage_is_counted_and_text_stays_text() {
    let machine = Machine::bare();
    assert_eq!(machine.succeeds(&["log"]), "Nothing has been logged yet.\n");
    append(&machine, &format!("{{\"at\n\n{}", entry("api", "a\x1b[2J\nb")));
    let text = machine.succeeds(&["log"]);
    assert!(text.starts_with("2027-01-04 09:00:00  api") && text.contains("a\u{fffd}[2J b\n"), "{text}");
    assert!(text.ends_with("skipped: 1\n"), "{text}");
    let unknown = machine.unpark(&["log", "apo"]).unwrap();
    assert!(unknown.status.code() == Some(1) && said(&unknown).contains("it has api"), "{}", said(&unknown));
}

#[test]
fn it_can_be_cut_by_time_and_by_number() {
    let machine = Machine::bare();
    for (session, detail, minutes) in [("api", "1", -90), ("api", "2", -30), ("web", "3", -20), ("api", "4", -10)] {
        let entry = json!({"at": in_minutes(minutes), "session": session, "event": "note", "detail": detail});
        append(&machine, &format!("{entry}\n"));
    }
    let log = |options: &[&str]| details(&machine.succeeds(&[&["log", "--json"], options].concat())).concat();
    assert_eq!(log(&["--since", "1h"]), "234");
    assert_eq!(log(&["-n", "2"]), "34");
    assert_eq!(log(&["api", "-n", "2"]), "24");
    assert_eq!(log(&["api", "-n", "9", "--since", "15m"]), "4");
    assert_eq!(log(&["-n", "0"]), "");
    assert_eq!(machine.succeeds(&["log", "--since", "1m"]), "Nothing has been logged since then.\n");
}

#[test]
fn each_turn_that_ends_is_told_once_also_after_a_reopening() {
    let machine = Machine::new();
    let ends = || Vec::from_iter(machine.journal().into_iter().filter(|entry| entry["event"] == "turn"));
    let mut agent = machine.claude();
    agent.ask("one");
    agent.ask("two");
    wait_for("both turns", || ends().len() == 2);
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    agent.enter("three");
    agent.becomes("working");
    agent.choose(ESC, Harm::TurnInterrupted);
    wait_for("the third", || ends().len() == 3);
    let words = Vec::from_iter(ends().into_iter().map(|entry| entry["detail"].as_str().unwrap().to_owned()));
    assert!(words[1].starts_with("ended in an answer, after ") && words[2].starts_with("was interrupted"), "{words:?}");

    agent.becomes("idle");
    agent.crash();
    machine.start("unpark", &["attach", "project"]).becomes("idle");
    machine.comes_to_rest();
    assert_eq!(ends().len(), 3);
}
