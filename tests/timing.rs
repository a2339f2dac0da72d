//! The resume goes at the right time.

use jiff::{RoundMode, TimestampRound, Unit};
use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

#[test]
fn the_usual_margin_is_under_a_second_for_an_exact_reset_and_a_minute_for_words() {
    // The status gives it to the nearest second.
    for (release, margin) in [(Release::Current, 1), (Release::WordsOnly, 60)] {
        let machine = Machine::new().with_release(release);
        machine.configure("keep_awake = false\nnotify = [\"terminal\"]\n").unwrap();
        let mut agent = machine.claude();
        agent.park();
        wait_for(&format!("a margin of {margin} s"), || {
            let session = agent.session().unwrap();
            session.resumes_at == session.resets_at.map(|reset| reset + SignedDuration::from_secs(margin))
        });
    }
}

#[test]
fn resets_are_read_in_any_wording_and_zone() {
    let on_the_hour = TimestampRound::new().smallest(Unit::Hour).mode(RoundMode::Ceil);
    let soon = in_seconds(3600).round(on_the_hour).unwrap();
    let midnight = soon.in_tz("UTC").unwrap().tomorrow().unwrap().start_of_day().unwrap().timestamp();
    let machine = Machine::new();
    let mut agent = machine.claude();
    for (reset, zone, wording) in [
        (soon, "Pacific/Kiritimati", "You’ve hit your session limit · resets %-I%P (Pacific/Kiritimati)"),
        (
            soon + SignedDuration::from_hours(1),
            "Asia/Kolkata",
            "5-hour limit reached ∙ resets %-I:%M%P (Asia/Calcutta)",
        ),
        (
            soon + SignedDuration::from_hours(72),
            "Asia/Tokyo",
            "You've hit your weekly limit · resets %b %-d, %-I%P (Asia/Tokyo)",
        ),
        (midnight, "UTC", "You've hit your Opus limit · resets %b %-d at %-I%P"),
    ] {
        let words = reset.in_tz(zone).unwrap().strftime(wording).to_string();
        agent.stop_on(Conditions::failing(Fault::Worded(words.clone())));
        wait_for(&format!("{words:?} to be read as {reset}"), || agent.session().unwrap().resets_at == Some(reset));
    }
}

#[test]
fn a_reset_that_passed_seconds_ago_is_not_tomorrows() {
    let machine = Machine::new().with_release(Release::WordsOnly);
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Limit { resets_at: in_seconds(-10) }));
    machine.recover();
    agent.resumes(Via::Keys);
}

#[test]
fn a_limit_with_no_reset_is_probed_after_a_quarter_of_an_hour() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.stop_on(Conditions::failing(Fault::Worded("You've hit your usage limit".into())));
    let wait = Timestamp::now().duration_until(agent.becomes("parked").resumes_at.unwrap());
    assert!((14..=15).contains(&wait.as_mins()), "it waits {wait:#}");
}

#[test]
fn a_reset_beyond_max_wait_needs_the_user() {
    let machine = Machine::new();
    machine.settings("max_wait = \"1h\"");
    let mut agent = machine.claude();
    agent.stop_on(Conditions::limit(in_seconds(2 * 3600)));
    agent.becomes("needs_human");
}

#[test]
fn a_supervisor_that_was_frozen_over_the_reset_resumes_on_thawing() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let reset = agent.hit_longer_limit();
    let supervisor = agent.becomes("parked").supervisor_pid.unwrap();
    send_signal(supervisor, Signal::STOP).unwrap();
    wait_for("the reset", || Timestamp::now() > reset + SignedDuration::from_secs(1));
    send_signal(supervisor, Signal::CONT).unwrap();
    agent.resumes(Via::Keys);
}
