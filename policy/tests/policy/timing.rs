//! When each kind of stop is resumed, and what puts that off.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unpark_policy::{Action, Author, Ending, Event, Notice, Period};

use crate::bench::*;

#[test]
fn an_exact_reset_is_resumed_five_seconds_after() {
    let mut bench = Bench::stopped(limit(at("3h")));
    let parked = Notice::Parked { label: "usage_limit".into(), resumes_at: at("3h 500ms"), again: false };
    assert_eq!(bench.notices(), [&parked]);
    assert_eq!(bench.deadline(), Some(at("3h 500ms")), "nothing needs a tick before then");
    bench.pass("1d");
    assert_eq!(bench.resumes(), [at("3h 500ms")]);
}

#[test]
fn a_reset_in_words_is_resumed_a_minute_after() {
    assert_eq!(Bench::stopped(limit_in_words(at("3h"))).await_resume(), Some(span("3h 1m")));
}

#[test]
fn a_reset_that_is_past_climbs_the_ladder() {
    let waits = Bench::stopped(limit(START)).waits_against(&limit(START));
    assert_eq!(waits[..6], ["30s", "1m", "2m", "5m", "10m", "10m"].map(span));
}

#[test]
fn an_unknown_reset_is_probed_ever_less_often() {
    let waits = Bench::stopped(limit_without_reset()).waits_against(&limit_without_reset());
    assert_eq!(waits[..4], ["15m", "30m", "1h", "1h"].map(span));
}

#[test]
fn a_transient_error_climbs_the_ladder_with_jitter() {
    let waits = Bench::stopped(transient()).waits_against(&transient());
    let ladder = ["30s", "1m", "2m", "5m"].into_iter().chain(std::iter::repeat("10m")).map(span);
    let factors: Vec<f64> = waits.iter().zip(ladder).map(|(wait, step)| wait.div_duration_f64(step)).collect();
    assert!(factors.iter().all(|factor| (0.85..=1.15).contains(factor)), "{factors:?}");
    assert!(factors.iter().any(|&factor| factor < 0.9) && factors.iter().any(|&factor| factor > 1.1), "{factors:?}");
}

#[test]
fn a_stop_that_is_read_late_is_timed_from_its_record() {
    let mut bench = Bench::new();
    bench.jump_to(at("2h"));
    bench.send(Event::Stopped(record(limit_in_words(at("1h")), START)));
    assert_eq!(bench.resumes(), [at("2h")]);
}

#[test]
fn sessions_that_share_a_reset_go_apart_within_twenty_seconds() {
    let wait = |slot| {
        let mut bench = Bench::new();
        assert!(bench.stop(limit(at("1h"))).contains(&Action::ClaimSlot(at("1h"))));
        bench.send(Event::Slot(slot));
        bench.await_resume().unwrap()
    };
    let waits: BTreeSet<_> = (0..100).map(wait).collect();
    assert_eq!(waits.len(), 100);
    assert_eq!(waits.first(), Some(&span("1h 500ms")));
    assert!(waits.last() <= Some(&span("1h 25s")));
}

#[test]
fn typing_only_puts_the_resume_off() {
    let mut bench = Bench::stopped(limit(at("1m")));
    for _ in 0..5 {
        bench.pass("20s");
        bench.send(Event::Typed);
    }
    bench.pass("1h");
    assert_eq!(bench.resumes(), [at("2m 10s")]);
}

#[test]
fn typing_withdraws_a_delivery_under_way() {
    let mut bench = Bench::stopped(transient());
    bench.await_resume();
    assert_eq!(bench.send(Event::Typed), [Action::Withdraw]);
    assert_eq!(bench.await_resume(), Some(span("30s")));
}

#[test]
fn settings_apply_to_a_park_that_has_begun() {
    let mut bench = Bench::stopped(limit(at("1h")));
    bench.rules.settings.enabled = false;
    assert_eq!(bench.await_resume(), None);
    assert_eq!(bench.jump_to(at("61m")), []);
    bench.rules.settings.enabled = true;
    bench.rules.settings.margin = Some(Period::mins(10));
    assert_eq!(bench.await_resume(), Some(span("9m")));
}

#[test]
fn a_hold_puts_the_resume_off_and_silences_the_client_at_the_reset() {
    let mut bench = Bench::stopped(limit(at("10h")));
    bench.hold("09:00-17:00");
    bench.pass("10h 1s");
    bench.send(Event::ClientWaitCancelled { at: bench.now });
    bench.pass("1d");
    assert_eq!(bench.silences(), [at("10h")]);
    assert_eq!(bench.resumes(), [at("17h")], "unpark's own Esc is not the user's");
}

#[test]
fn holds_may_span_midnight_and_join_up() {
    let mut bench = Bench::stopped(limit(at("23h")));
    bench.hold("06:00-07:30");
    bench.hold("22:00-06:00");
    assert_eq!(bench.await_resume(), Some(span("31h 30m")));
}

#[test]
fn a_hold_leaves_other_hours_alone() {
    let mut bench = Bench::stopped(limit(at("8h")));
    bench.hold("09:00-17:00");
    assert_eq!(bench.await_resume(), Some(span("8h 500ms")));
    assert_eq!(bench.silences(), []);
}

#[test]
fn a_hold_ends_by_the_local_clock_when_summer_time_begins_and_ends() {
    let moment = |text: &str| text.parse::<Timestamp>().unwrap();
    let mut bench = Bench::new();
    bench.rules.zone = TimeZone::get("Europe/Amsterdam").unwrap();
    bench.hold("22:00-02:30");
    for (held, free) in [
        ("2027-03-27T23:00+01:00", "2027-03-28T03:30+02:00"),
        ("2027-10-30T23:00+02:00", "2027-10-31T02:30+02:00"),
        ("2027-10-31T02:10+01:00", "2027-10-31T02:30+01:00"),
    ] {
        assert_eq!(bench.rules.free_from(moment(held)), moment(free), "{held}");
    }
}

#[test]
fn a_pause_holds_until_its_end_or_until_it_is_lifted() {
    let mut bench = Bench::stopped(limit(at("1h")));
    bench.rules.paused_until = Some(at("5h"));
    assert_eq!(bench.await_resume(), Some(span("5h")));

    bench.rules.paused_until = Some(Timestamp::MAX);
    assert_eq!(bench.send(Event::Tick), [Action::Withdraw]);
    assert_eq!(bench.await_resume(), None);
    bench.rules.paused_until = None;
    assert_eq!(bench.await_resume(), Some(span("0s")));
}

#[test]
fn the_user_can_ask_for_a_resume_through_a_pause_and_typing() {
    let mut bench = Bench::stopped(limit(at("1h")));
    bench.rules.paused_until = Some(Timestamp::MAX);
    bench.send(Event::Typed);
    assert!(matches!(&bench.send(Event::ResumeNow)[..], [Action::Resume(resume)] if resume.urgent));
}

#[test]
fn a_reset_beyond_max_wait_needs_a_human() {
    assert_eq!(Bench::stopped(limit(at("8d"))).await_resume(), Some(span("8d 500ms")));
    let mut bench = Bench::stopped(limit(at("8d 1s")));
    assert_eq!(bench.await_resume(), None);
    assert!(
        matches!(bench.notices()[..], [Notice::NeedsHuman(reason)] if reason.to_string().contains("max_wait (8d)"))
    );
}

#[test]
fn a_suspend_or_a_clock_set_forward_past_the_reset_resumes_at_once() {
    let mut bench = Bench::stopped(limit(at("3h")));
    assert_eq!(bench.jump_to(at("2h")), []);
    assert_eq!(bench.deadline(), Some(at("3h 500ms")));
    bench.jump_to(at("9h"));
    bench.pass("1d");
    assert_eq!(bench.resumes(), [at("9h")]);
}

#[test]
fn a_clock_set_back_keeps_the_deadline() {
    let mut bench = Bench::stopped(limit(at("3h")));
    bench.await_resume();
    assert_eq!(bench.jump_to(at("1h")), [Action::Withdraw]);
    assert_eq!(bench.await_resume(), Some(span("2h 500ms")));
}

#[test]
fn a_clock_set_back_makes_nothing_new_pass_for_history() {
    let mut bench = Bench::new();
    bench.jump_to(at("5h"));
    bench.send(Event::Typed);
    bench.prompt(Author::User);
    bench.answer();
    bench.jump_to(at("1h"));
    bench.stop(limit(at("2h")));
    assert_eq!(bench.deadline(), Some(at("2h 500ms")));
    bench.jump_to(START);
    assert_eq!(bench.prompt(Author::User), [Action::Announce(Notice::Ended(Ending::UserPrompted))]);
}

#[test]
fn a_week_of_limits_and_outages_is_worked_through_outside_office_hours() {
    let mut bench = Bench::new();
    bench.hold("09:00-17:00");
    for day in 0..7 {
        let midnight = at(&format!("{day}d"));
        bench.jump_to(midnight);
        bench.stop(limit(midnight + span("5h")));
        bench.resume();
        bench.stop(transient());
        bench.resume();
        bench.answer();
        bench.pass("1h");
        bench.stop(limit(midnight + span("10h")));
        bench.reload();
        bench.resume();
        bench.answer();

        let [first, retry, evening] = bench.resumes()[3 * day..] else { panic!("{:?}", bench.resumes()) };
        assert_eq!([first, evening], [midnight + span("5h 500ms"), midnight + span("17h")]);
        assert!(retry < first + span("75s"), "each day climbs the ladder afresh");
        assert_eq!(bench.phase(), None);
    }
    assert_eq!(bench.notices().iter().filter(|notice| ***notice == Notice::Ended(Ending::Resumed)).count(), 14);
}

#[test]
fn a_clock_set_back_that_comes_round_again_hides_no_stop() {
    let mut bench = Bench::new();
    bench.jump_to(at("1m"));
    bench.prompt(Author::User);
    bench.jump_to(at("57s"));
    bench.pass("4s");
    bench.send(Event::Stopped(record(transient(), at("59s"))));
    assert!(bench.await_resume().is_some());
}

#[test]
fn a_prompt_from_before_the_clock_was_set_back_does_not_end_the_park_of_its_own_turn() {
    let mut bench = Bench::new();
    bench.send(Event::Stopped(marker(transient(), START)));
    bench.send(Event::Prompted { at: at("26s"), by: Author::User });
    assert!(bench.await_resume().is_some());
}
