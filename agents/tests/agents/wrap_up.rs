//! A turn that ends early, in the allowance to wrap up.

use jiff::Timestamp;
use unpark_agents::claude::record::Records;
use unpark_policy::{Cause, Event, Kind, Seen, Stop, Wordings};
use unpark_watcher::Log;

/// A turn of Claude Code 2.1.358 against a loopback API that granted the allowance, with unread fields left out.
const WRAP_UP: &str = include_str!("fixtures/wrap-up.jsonl");

fn events(transcript: &str) -> Vec<Event> {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, transcript).expect("it is writable");
    let mut seen = Vec::new();
    let mut log = Log::new(file.path().into(), Box::new(Records), Timestamp::UNIX_EPOCH, false);
    log.poll(&Wordings::default(), Timestamp::now(), &mut seen);
    seen.into_iter().filter_map(|seen| if let Seen::Event(event) = seen { Some(event) } else { None }).collect()
}

fn without(words: &str) -> String {
    WRAP_UP.split_inclusive('\n').filter(|line| !line.contains(words)).collect()
}

fn only_stop(transcript: &str) -> Stop {
    match &events(transcript)[..] {
        [Event::Prompted { .. }, Event::Answered { .. }, Event::Answered { at }, Event::Stopped(stop)]
            if *at < stop.at =>
        {
            stop.clone()
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_wrapped_up_turn_ends_in_a_limit_whose_reset_the_clients_wait_names() {
    let Cause { kind, reset, .. } = only_stop(WRAP_UP).cause;
    let clock = reset
        .map(|reset| (unpark_watcher::zone::local().to_datetime(reset.at).strftime("%H:%M").to_string(), reset.exact));
    assert_eq!((kind, clock), (Kind::UsageLimit, Some(("10:14".into(), false))));
}

#[test]
fn where_the_client_does_not_wait_the_reset_is_unknown() {
    assert_eq!(only_stop(&without("continue automatically")).cause.reset, None);
}

#[test]
fn a_task_that_the_bridge_lists_is_not_the_clients_wait() {
    let quoted = WRAP_UP.replace("Usage limit reached", "unpark: task 1 (waiting): print Usage limit reached");
    assert_eq!(only_stop(&quoted).cause.reset, None);
}

#[test]
fn only_the_notes_own_field_makes_a_stop() {
    for transcript in [without("usageLimitNote"), WRAP_UP.replace("\"wrap_up\"", "\"other\"")] {
        assert!(transcript.contains("Wrap up"), "the answer quotes the note");
        assert!(!events(&transcript).iter().any(|event| matches!(event, Event::Stopped(_))));
    }
}
