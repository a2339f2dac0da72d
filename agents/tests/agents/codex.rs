//! Rollouts written by Codex 0.177.3 against a stand-in API, one for each way to fail. Paths and addresses are replaced,
//! and the client's instructions and settings are left out.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use unpark_agents::codex::rollout::{Rollout, classify_message};
use unpark_policy::{Author, Cause, Event, Kind, Reset, Seen, Wordings};
use unpark_watcher::{Log, zone};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/agents/fixtures/codex/{name}.jsonl"))
}

fn events(name: &str, wordings: &Wordings, last_turn_only: bool) -> Vec<Event> {
    let mut seen = Vec::new();
    let mut log = Log::new(fixture(name), Box::<Rollout>::default(), Timestamp::UNIX_EPOCH, last_turn_only);
    log.poll(wordings, Timestamp::now(), &mut seen);
    seen.into_iter().filter_map(|seen| if let Seen::Event(event) = seen { Some(event) } else { None }).collect()
}

#[track_caller]
fn cause(name: &str, wordings: &Wordings, last_turn_only: bool) -> Cause {
    match events(name, wordings, last_turn_only).pop() {
        Some(Event::Stopped(stop)) => stop.cause,
        other => panic!("{name} ends in {other:?}"),
    }
}

fn exactly(second: i64) -> Option<Reset> {
    Timestamp::from_second(second).ok().map(|at| Reset { at, exact: true })
}

#[test]
fn each_failure_has_its_kind_and_reset_also_when_found_later() {
    for (name, kind, label, reset) in [
        ("limit", Kind::UsageLimit, "usage limit", exactly(1798198870)),
        ("weekly-limit", Kind::UsageLimit, "usage limit", exactly(1798198871)),
        // A window is full in these two as well, and its reset would not help.
        ("no-credits", Kind::NeedsHuman, "spend limit or no credit", None),
        ("spend-cap", Kind::NeedsHuman, "spend limit or no credit", None),
        ("no-quota", Kind::NeedsHuman, "spend limit or no credit", None),
        ("throttled", Kind::Transient, "too many requests", None),
        ("internal-error", Kind::Transient, "server error", None),
        ("unavailable", Kind::Transient, "server error", None),
        ("overloaded", Kind::Transient, "server error", None),
        ("overloaded-in-stream", Kind::Transient, "server error", None),
        ("cut", Kind::Transient, "response cut off", None),
    ] {
        for found_later in [false, true] {
            let cause = cause(name, &Wordings::default(), found_later);
            assert_eq!((cause.kind, &*cause.label.to_string(), cause.reset), (kind, label, reset), "{name}");
        }
    }
}

#[test]
fn a_limit_that_names_no_window_is_read_from_its_words() {
    let cause = cause("limit-without-headers", &Wordings::default(), false);
    let reset = cause.reset.map(|reset| (zone::local().to_datetime(reset.at).time(), reset.exact));
    assert_eq!((cause.kind, reset), (Kind::UsageLimit, Some((jiff::civil::time(12, 41, 0, 0), false))));
}

#[test]
fn a_resume_is_told_from_a_prompt_and_an_interrupt_is_no_stop() {
    let events = events("limit-resume-interrupt", &Wordings::default(), false);
    let story = events.iter().filter_map(|event| match event {
        Event::Prompted { by: Author::Background, .. } => None,
        Event::Prompted { by: Author::User, .. } => Some("prompt"),
        Event::Prompted { by: Author::Unpark, .. } => Some("resume"),
        Event::Stopped(_) => Some("stop"),
        Event::Answered { .. } => Some("answer"),
        Event::Interrupted { .. } => Some("interrupt"),
        _ => Some("something else"),
    });
    assert_eq!(story.collect::<Vec<_>>(), ["prompt", "stop", "resume", "answer", "prompt", "interrupt"]);
}

#[test]
fn a_message_alone_has_the_kind_of_its_record() {
    let mut compared = 0;
    for path in std::fs::read_dir(fixture("limit").with_file_name("")).unwrap().map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let last: serde_json::Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
        let Some(message) = last["payload"]["error"]["message"].as_str() else { continue };
        let of_record = cause(path.file_stem().unwrap().to_str().unwrap(), &Wordings::default(), false);
        assert_eq!(classify_message(message, Timestamp::now(), &Wordings::default()).kind, of_record.kind, "{message}");
        compared += 1;
    }
    assert_eq!(compared, 12);
}

#[test]
fn the_users_wordings_come_first_and_replace_leaves_only_the_fields() {
    let own = Wordings { needs_human: vec!["at capacity".to_owned().try_into().unwrap()], ..Wordings::default() };
    assert_eq!(cause("overloaded", &own, false).kind, Kind::NeedsHuman);
    let replaced = Wordings { replace: true, ..Wordings::default() };
    let kinds = ["limit", "spend-cap", "overloaded", "cut"].map(|name| cause(name, &replaced, false).kind);
    assert_eq!(kinds, [Kind::UsageLimit, Kind::NeedsHuman, Kind::Transient, Kind::NeedsHuman]);
}
