//! Holds, which come from the journal and the sessions' records.

use std::fs;

use unpark_policy::Note;

use super::*;

/// Writes a hold that has ended in that file of the journal.
fn journal_has(machine: &Machine, file: &str, project: &str, since: Timestamp, minutes: i64) {
    let cause = json!({"kind": "credits", "window": "five_hour"});
    let hold = json!({"since": since, "cause": cause, "agent": "claude", "session_id": "s", "cwd": project});
    let at = since + SignedDuration::from_mins(minutes);
    let entry = json!({"at": at, "session": "past", "event": "held", "detail": "", "hold": hold});
    machine.write(machine.state_dir().join(file), format!("{{\"hold\": cut\n{entry}\n")).unwrap();
}

fn folders(report: &Value) -> Value {
    report["holds"].as_array().unwrap().iter().map(|hold| hold["cwd"].clone()).collect()
}

#[test]
fn past_and_present_holds_are_listed_and_change_no_total_of_the_stops() {
    let (machine, since) = (Machine::new(), in_minutes(-300));
    save(&machine, "s", &session("s").limit(60).wait(61).by_unpark().work(1));
    let mut before = audit(&machine, &[]);
    journal_has(&machine, "journal.1.jsonl", "/src/<b>\x1b[2J", since, 90);
    let _held = machine.holds("api", half_is_kept(), Some(in_minutes(60)));

    let report = audit(&machine, &[]);
    let past = json!({
        "session": "past", "agent": "claude", "session_id": "s", "cwd": "/src/<b>\x1b[2J",
        "at": since, "ended_at": since + SignedDuration::from_mins(90), "held_seconds": 5400,
        "cause": {"kind": "credits", "window": "five_hour"},
        "reason": "the five-hour window is full or nearly so, and use_credits is false",
    });
    assert_eq!(report["holds"][0], past);
    let seconds = report["holds"][1]["held_seconds"].as_i64().unwrap();
    assert!(report["holds"][1]["ended_at"].is_null() && seconds >= 599, "{report}");
    (before["summary"]["holds"], before["summary"]["held_seconds"]) = (json!(2), json!(5400 + seconds));
    assert_eq!([&report["stops"], &report["summary"]], [&before["stops"], &before["summary"]]);

    machine.succeeds(&["audit", "--html", "page.html"]);
    for shown in [machine.succeeds(&["audit"]), fs::read_to_string(machine.path("project/page.html")).unwrap()] {
        for words in ["2 holds kept work back for 1h ", "1h 30m", "still held", "50% of the five-hour window"] {
            mentions(&shown, words);
        }
        assert!(!shown.contains('\x1b') && !shown.contains("/src/<b>"), "{shown}");
    }
}

#[test]
fn holds_follow_since_the_project_and_named_paths() {
    let machine = Machine::new();
    save(&machine, "s", &session("s"));
    journal_has(&machine, "journal.1.jsonl", "/src/old", in_minutes(-300), 60);
    journal_has(&machine, "journal.jsonl", "/src/long", in_minutes(-200), 180);
    assert_eq!(folders(&audit(&machine, &[])), json!(["/src/old", "/src/long"]));
    assert_eq!(folders(&audit(&machine, &["--since", "1h"])), json!(["/src/long"]));
    assert_eq!(folders(&audit(&machine, &["--project", "old"])), json!(["/src/old"]));
    assert_eq!(folders(&audit(&machine, &[machine.path(PROJECTS).to_str().unwrap()])), json!([]));
}

#[test]
fn a_hold_that_is_logged_and_still_in_its_record_counts_once() {
    let machine = Machine::new();
    let (record, _lock) = machine.holds("api", half_is_kept(), None);
    machine.store().log_note(&record, &Note::Held(record.session.hold.clone().unwrap(), Timestamp::now()));
    let report = audit(&machine, &[]);
    assert!(report["summary"]["holds"] == 1 && report["holds"][0]["ended_at"].is_string(), "{report}");
}
