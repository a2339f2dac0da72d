//! One stop is one stop, however its marker and its record arrive.

use unpark_policy::{Author, Event, Notice, Outcome, Stop};

use crate::bench::*;

/// What one failed turn leaves behind.
fn failed_turn() -> [Event; 3] {
    [
        Event::Prompted { at: START, by: Author::User },
        Event::Stopped(record(limit(at("1h 20s")), at("200ms"))),
        Event::Stopped(marker(limit_in_words(at("1h")), at("220ms"))),
    ]
}

#[test]
fn every_order_gives_one_notice_and_one_resume_at_the_records_time() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut bench = Bench::new();
        bench.pass("220ms");
        for index in order.repeat(2) {
            bench.send(failed_turn()[index].clone());
            bench.pass("100ms");
        }
        bench.pass("1d");
        let parked = Notice::Parked { label: "usage_limit".into(), resumes_at: at("1h 20s 500ms"), again: false };
        assert_eq!(bench.notices(), [&parked], "{order:?}");
        assert_eq!(bench.resumes(), [at("1h 20s 500ms")], "{order:?}");
    }
}

#[test]
fn a_marker_alone_is_enough() {
    let mut bench = Bench::new();
    assert_eq!(bench.send(Event::Stopped(marker(limit_without_reset(), START))), []);
    bench.pass("1s");
    assert!(matches!(bench.notices()[..], [Notice::Parked { .. }]));
    bench.pass("1d");
    assert_eq!(bench.resumes(), [at("15m")]);
}

#[test]
fn a_late_record_corrects_what_its_marker_announced() {
    let mut bench = Bench::new();
    bench.send(Event::Stopped(marker(limit_without_reset(), START)));
    bench.pass("5s");
    bench.send(Event::Stopped(record(incurable(), START)));
    assert!(matches!(bench.notices()[..], [Notice::Parked { .. }, Notice::NeedsHuman(_)]));
    assert_eq!(bench.await_resume(), None);
}

#[test]
fn reports_that_come_again_after_the_resume_are_no_new_stop() {
    let mut bench = Bench::new();
    bench.pass("1s");
    bench.send(failed_turn()[2].clone());
    bench.resume();
    for _ in 0..2 {
        assert_eq!(failed_turn().map(|event| bench.send(event)).concat(), []);
        bench.answer();
    }
    assert_eq!(bench.await_resume(), None);
}

#[test]
fn a_resume_that_fails_within_seconds_is_a_new_stop() {
    let mut bench = Bench::stopped(transient());
    bench.pass("2s");
    bench.send(Event::ResumeNow);
    bench.send(Event::Delivery(Outcome::Delivered));
    bench.pass("200ms");
    bench.send(Event::Stopped(marker(transient(), bench.now)));
    bench.send(Event::Prompted { at: at("2s 20ms"), by: Author::Unpark });
    assert!(bench.await_resume().is_some());
    assert_eq!(bench.parking.attempt(), 2);
}

#[test]
fn the_late_record_of_an_earlier_stop_does_not_replace_a_marker() {
    let mut bench = Bench::new();
    bench.send(Event::Stopped(marker(transient(), START)));
    bench.resume();
    bench.send(Event::Stopped(marker(limit_in_words(at("1h")), bench.now)));
    assert_eq!(bench.send(Event::Stopped(record(transient(), START))), []);
    bench.await_resume();
    assert_eq!(bench.now, at("1h 1m"));
}

#[test]
fn a_stop_that_the_user_or_an_answer_has_overtaken_is_history() {
    for event in [Event::Prompted { at: at("1m"), by: Author::User }, Event::Answered { at: at("1m") }] {
        let mut bench = Bench::new();
        bench.pass("1m");
        bench.send(event);
        assert_eq!(bench.send(Event::Stopped(record(limit(at("1h")), START))), []);
        assert_eq!(bench.phase(), None);
    }
}

#[test]
fn a_subagent_parks_only_on_a_limit_and_never_over_the_main_threads_stop() {
    let subagent = |cause| Event::Stopped(Stop { subagent: true, id: Some("sub".into()), ..record(cause, START) });
    assert_eq!(Bench::new().send(subagent(transient())), []);
    assert_eq!(Bench::stopped(incurable()).send(subagent(limit(at("1h")))), []);
}
