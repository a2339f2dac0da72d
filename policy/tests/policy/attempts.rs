//! How often a stop is tried, and how a delivery is followed up.

use jiff::SignedDuration;
use unpark_policy::{Action, Author, Event, Notice, Outcome, Period, Phase};

use crate::bench::*;

fn spend(bench: &mut Bench, attempts: u32) {
    for _ in 0..attempts {
        bench.resume().expect("an attempt is left");
        bench.stop(limit_without_reset());
    }
}

#[test]
fn what_waiting_cannot_cure_is_told_once_and_never_resent() {
    let mut bench = Bench::stopped(incurable());
    bench.pass("1m");
    bench.prompt(Author::Background);
    bench.pass("1s");
    bench.stop(incurable());
    assert_eq!(bench.await_resume(), None);
    assert!(matches!(bench.notices()[..], [Notice::NeedsHuman(_)]));
}

#[test]
fn max_attempts_resumes_into_a_limit_end_in_giving_up() {
    let mut bench = Bench::stopped(limit_without_reset());
    assert_eq!(bench.waits_against(&limit_without_reset()).len(), 10);
    assert!(
        matches!(bench.notices()[..], [.., Notice::GaveUp(reason)] if reason.to_string().contains("max_attempts (10)"))
    );
}

#[test]
fn transient_errors_are_retried_for_retry_for_and_are_announced_only_once() {
    let mut bench = Bench::stopped(transient());
    bench.waits_against(&transient());
    assert!((at("12h")..at("12h 12m")).contains(&bench.now), "gave up at {}", bench.now);
    let mut notices = bench.notices();
    notices.retain(|notice| !matches!(notice, Notice::Parked { again: true, .. }));
    assert!(
        matches!(notices[..], [Notice::Parked { .. }, Notice::GaveUp(reason)] if reason.to_string().contains("retry_for"))
    );
}

#[test]
fn a_suspend_does_not_use_up_retry_for() {
    let mut bench = Bench::stopped(transient());
    bench.jump_to(at("3d"));
    let retried: SignedDuration = bench.waits_against(&transient()).into_iter().sum();
    assert!(retried > span("11h 45m"), "{retried:#}");
}

#[test]
fn a_resume_that_finds_no_network_costs_no_attempt() {
    let mut bench = Bench::stopped(limit(at("1h")));
    for _ in 0..20 {
        bench.resume().unwrap();
        bench.stop(offline());
    }
    assert_eq!(bench.parking.attempt(), 1);
    assert_eq!(bench.waits_against(&limit_without_reset()).len(), 10);
}

#[test]
fn only_a_real_answer_or_the_users_prompt_refills_the_attempts() {
    let attempts_after = |author: Option<Author>| {
        let mut bench = Bench::stopped(limit_without_reset());
        spend(&mut bench, 7);
        bench.pass("1m");
        bench.send(author.map_or(Event::Answered { at: bench.now }, |by| Event::Prompted { at: bench.now, by }));
        bench.pass("1m");
        bench.stop(limit_without_reset());
        bench.waits_against(&limit_without_reset()).len()
    };
    let authors = [None, Some(Author::User), Some(Author::Client), Some(Author::Background)];
    assert_eq!(authors.map(attempts_after), [10, 10, 3, 3]);
}

#[test]
fn a_real_answer_restarts_retry_for() {
    let mut bench = Bench::stopped(transient());
    while bench.now < at("11h") {
        bench.resume().unwrap();
        bench.stop(transient());
    }
    bench.resume();
    bench.answer();
    bench.pass("1s");
    bench.stop(transient());
    bench.waits_against(&transient());
    assert!(bench.now > at("23h"));
}

#[test]
fn a_prompt_that_its_own_marker_overtakes_still_refills() {
    let mut bench = Bench::stopped(limit_without_reset());
    spend(&mut bench, 10);
    bench.pass("1h");
    bench.send(Event::Stopped(marker(limit_without_reset(), bench.now)));
    bench.send(Event::Prompted { at: bench.now - span("200ms"), by: Author::User });
    bench.send(Event::Stopped(record(limit_without_reset(), bench.now - span("20ms"))));
    assert_eq!(bench.waits_against(&limit_without_reset()).len(), 10);
}

#[test]
fn a_restart_refills_nothing() {
    let mut bench = Bench::stopped(limit_without_reset());
    spend(&mut bench, 7);
    bench.reload();
    bench.send(Event::Restarted);
    assert_eq!(bench.waits_against(&limit_without_reset()).len(), 3);
}

#[test]
fn two_processes_name_a_resume_alike_so_that_only_one_can_claim_it() {
    let claim = |marker_first: bool| {
        let mut bench = Bench::new();
        if marker_first {
            bench.send(Event::Stopped(marker(transient(), at("20ms"))));
        }
        bench.stop(transient());
        bench.await_resume();
        bench.log.pop().map(|(_, action)| action)
    };
    assert!(matches!(claim(true), Some(Action::Resume(_))));
    assert_eq!(claim(true), claim(false));
}

#[test]
fn a_resume_that_is_not_seen_to_arrive_is_reported_and_only_the_user_can_repeat_it() {
    let mut bench = Bench::stopped(transient());
    bench.await_resume();
    bench.send(Event::Delivery(Outcome::Delivered));
    bench.pass("1d");
    assert_eq!(bench.resumes().len(), 1);
    assert!(
        matches!(bench.notices()[..], [_, Notice::NeedsHuman(reason)] if reason.to_string().contains("did not arrive"))
    );
    assert!(matches!(&bench.send(Event::ResumeNow)[..], [Action::Resume(resume)] if resume.attempt == 2));
}

#[test]
fn a_resume_that_has_arrived_waits_for_its_answer_however_long() {
    let mut bench = Bench::stopped(transient());
    bench.resume();
    bench.pass("1d");
    assert_eq!(bench.send(Event::ResumeNow), []);
    assert_eq!(bench.phase(), Some(&Phase::Arrived));
}

#[test]
fn an_obstacle_is_told_once_and_an_impossible_delivery_needs_a_human() {
    let mut bench = Bench::stopped(transient());
    bench.await_resume();
    let not_yet = Event::Delivery(Outcome::NotYet("a question".into()));
    assert_eq!(bench.send(not_yet.clone()), [Action::Announce(Notice::Delayed("a question".into()))]);
    assert_eq!(bench.send(not_yet), []);
    bench.send(Event::Delivery(Outcome::Impossible("no way in".into())));
    assert_eq!(bench.await_resume(), None);
    assert_eq!(bench.notices().last(), Some(&&Notice::NeedsHuman("no way in".into())));
}

#[test]
fn a_resume_that_is_a_moment_early_is_tried_again_within_seconds_at_no_cost() {
    let mut bench = Bench::stopped(limit(at("1h")));
    let waits = bench.waits_against(&limit(at("1h")));
    assert_eq!(waits[..7], ["1h 500ms", "2s", "3s", "5s", "10s", "1m", "2m"].map(span));
    assert_eq!(waits.len(), 10 + 4);
    let told = bench.notices().into_iter().filter(|notice| !notice.is_repeat());
    assert!(matches!(Vec::from_iter(told)[..], [Notice::Parked { .. }, Notice::GaveUp(_)]));
}

#[test]
fn with_a_quick_backoff_every_try_counts_but_an_early_one_is_never_the_only_one() {
    for (max_attempts, resumes) in [(1, 2), (2, 2), (3, 3)] {
        let mut bench = Bench::stopped(limit(at("1h")));
        (bench.rules.settings.backoff, bench.rules.settings.max_attempts) = (vec![Period::secs(3)], max_attempts);
        assert_eq!(bench.waits_against(&limit(at("1h"))).len(), resumes);
    }
}

#[test]
fn a_resume_that_meets_another_limit_costs_an_attempt() {
    let mut bench = Bench::stopped(limit(at("1h")));
    bench.resume();
    bench.stop(limit(at("3d")));
    assert_eq!(bench.parking.attempt(), 2);
}

#[test]
fn a_server_that_always_names_the_present_as_its_reset_is_given_up_on() {
    let mut bench = Bench::stopped(limit(at("1h")));
    for _ in 0..100 {
        if bench.resume().is_some() {
            bench.stop(limit(bench.now));
        }
    }
    assert!(matches!(bench.phase(), Some(Phase::GaveUp { .. })));
}
