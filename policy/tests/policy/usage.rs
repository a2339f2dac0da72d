//! What readings come to, and what the settings keep.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unpark_policy::{QuotaSettings, Reading, TimeOfDay, Usage, Window, WindowKind};

use crate::bench::*;

pub fn five_hour(used_percent: f64, reset: &str) -> Window {
    Window { kind: WindowKind::FiveHour, used_percent, resets_at: Some(at(reset)) }
}

pub fn weekly(used_percent: f64, reset: &str) -> Window {
    Window { kind: WindowKind::SevenDay, ..five_hour(used_percent, reset) }
}

/// True if it shows that billing has begun.
fn answer(usage: &mut Usage, window: Window, asked: &str, answered: &str) -> bool {
    usage.read(&Reading { windows: vec![window], at: at(answered), asked: Some(at(asked)) }).is_some()
}

fn used(usage: &Usage, time: &str) -> f64 {
    usage.windows(at(time))[0].used_percent
}

fn time(text: &str) -> Result<TimeOfDay, String> {
    text.to_owned().try_into()
}

#[test]
fn a_late_or_stale_reading_lowers_nothing_and_a_fresh_one_may() {
    let mut usage = Usage::default();
    answer(&mut usage, five_hour(60.0, "5h"), "10s", "20s");
    answer(&mut usage, five_hour(55.0, "5h"), "5s", "30s");
    usage.read(&Reading { windows: vec![five_hour(30.0, "5h")], at: at("1m"), asked: None });
    usage.read(&Reading { windows: vec![five_hour(99.0, "1s")], at: at("1m"), asked: None });
    assert_eq!((used(&usage, "1m"), usage.as_of()), (60.0, Some(at("30s"))));

    // The provider has reset it early, or the user has logged in to another account.
    answer(&mut usage, five_hour(3.0, "4h"), "2m", "2m 5s");
    assert_eq!((used(&usage, "3m"), usage.windows(at("3m"))[0].resets_at), (3.0, Some(at("4h"))));
    assert_eq!((used(&usage, "4h"), usage.windows(at("4h"))[0].resets_at), (0.0, None));
}

#[test]
fn a_window_is_full_at_the_pace_of_the_last_hour_unless_it_resets_first() {
    let full_at = |reset, time| {
        let mut usage = Usage::default();
        answer(&mut usage, five_hour(20.0, reset), "0s", "0s");
        answer(&mut usage, five_hour(40.0, reset), "30m", "30m");
        usage.windows(at(time))[0].full_at
    };
    assert_eq!(full_at("5h", "30m"), Some(at("2h")));
    assert_eq!(full_at("5h", "45m"), Some(at("3h")));
    assert_eq!(full_at("90m", "30m"), None);
    assert_eq!(full_at("5h", "2h"), None);
}

#[test]
fn billing_is_told_once_a_window_and_not_for_the_requests_that_fill_it() {
    let mut usage = Usage::default();
    let answers = [
        (97.0, "5h", "0s", "10s", false),
        (100.0, "5h", "20s", "30s", false),
        (100.0, "5h", "25s", "35s", false),
        (100.0, "5h", "40s", "50s", true),
        (100.0, "5h", "60s", "70s", false),
        (50.0, "10h", "6h", "6h", false),
        (100.0, "10h", "7h", "7h", false),
        (100.0, "10h", "8h", "8h", true),
    ];
    for (used, reset, asked, answered, is_news) in answers {
        assert_eq!(answer(&mut usage, five_hour(used, reset), asked, answered), is_news, "{asked}");
    }
    assert!(!answer(&mut Usage::default(), five_hour(100.0, "5h"), "0s", "1s"));
    assert_eq!((usage.credits_in_use(at("9h")), usage.credits_in_use(at("10h"))), (true, false));
}

#[test]
fn a_time_of_day_reads_as_people_write_it() {
    for text in ["9:00", "09:00", "9am", " 9 AM ", "9:00am", "9 a.m.", "09:00:00"] {
        assert_eq!(time(text).map(String::from), Ok("09:00".into()), "{text}");
    }
    for (text, clock) in [("12am", "00:00"), ("12pm", "12:00"), ("9:30 pm", "21:30")] {
        assert_eq!(time(text).map(String::from), Ok(clock.into()), "{text}");
    }
    for text in ["", "9", "25:00", "9:60", "13pm", "0am", "morning", "9:00-17:00"] {
        assert!(time(text).is_err(), "{text}");
    }
}

#[test]
fn a_reserve_is_kept_only_where_its_owner_will_be_there_to_use_it() {
    let quota = QuotaSettings { back_at: time("09:00").ok(), ..QuotaSettings::default() };
    let kept_until = |kind, reset| quota.kept_until(&kind, at(reset), &TimeZone::UTC);
    assert_eq!(kept_until(WindowKind::FiveHour, "8h 59m"), Timestamp::MIN);
    assert_eq!(kept_until(WindowKind::FiveHour, "9h"), Timestamp::MIN);
    assert_eq!(kept_until(WindowKind::FiveHour, "11h"), at("11h"));
    assert_eq!(kept_until(WindowKind::FiveHour, "22h"), Timestamp::MIN);
    assert_eq!(kept_until(WindowKind::SevenDay, "3d 15h"), at("3d 15h"));
    // Its last working day is the one before.
    assert_eq!(kept_until(WindowKind::SevenDay, "3d 5h"), at("2d 17h"));
}
