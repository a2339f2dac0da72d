//! When a step is held for credits or a reserve, and for how long.

use super::*;

#[test]
fn with_no_settings_nothing_is_held() {
    let mut session = working(|_| {}, vec![five_hour(99.0, "5h")]);
    assert!(goes(&ask(&mut session, 1, "20m")));
    assert!(notices(&answer(&mut session, 1, vec![five_hour(100.0, "5h")], "21m")).is_empty());
    assert!(goes(&ask(&mut session, 2, "22m")));
    let effects = answer(&mut session, 2, vec![five_hour(100.0, "5h")], "23m");
    assert!(matches!(notices(&effects)[..], [Notice::Billing { .. }]));
}

#[test]
fn a_hold_is_saved_and_announced_once_sets_one_timer_and_ends_at_the_reset() {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    let effects = ask(&mut session, 1, "20m");
    let saved = effects.iter().position(|effect| matches!(effect, Effect::Save(saved) if saved.hold.is_some()));
    let told = effects.iter().position(|effect| matches!(effect, Effect::Notify(Notice::Held { again: false, .. })));
    assert!(saved.is_some() && saved < told, "{effects:?}");
    assert_eq!((session.saved().state, session.saved().resets_at()), (State::Parked, Some(at("5h"))));
    assert_eq!(notices(&ask(&mut session, 2, "21m")), [] as [&Notice; 0]);
    assert_eq!(session.deadline(), Some(at("5h 500ms")));

    let effects = run_until(&mut session, "5h 1s");
    assert_eq!(effects.iter().filter(|effect| matches!(effect, Effect::Order(Order::Go { .. }))).count(), 2);
    assert_eq!((notices(&effects), session.saved().state), (vec![&Notice::Ended(Ending::HoldLifted)], State::Working));
}

#[test]
fn the_margin_grows_with_the_steps_that_are_seen() {
    let last_let_go = |step: u32| {
        let mut session = working(no_credits, vec![five_hour(0.0, "5h")]);
        let sent = (1..).take_while(|&id| {
            let time = format!("20m {id}s");
            let is_sent = goes(&ask(&mut session, id, &time));
            answer(&mut session, id, vec![five_hour(f64::from(id * step), "5h")], &format!("{time} 500ms"));
            is_sent
        });
        sent.count() as u32 * step
    };
    assert_eq!([1, 2, 5, 10].map(last_let_go), [96, 96, 90, 80]);
}

#[test]
fn a_step_that_is_too_close_to_call_waits_for_another_and_is_no_hold() {
    let mut session = working(no_credits, vec![five_hour(94.0, "5h")]);
    assert!(goes(&ask(&mut session, 1, "20m")));
    assert!(!goes(&ask(&mut session, 2, "20m")));
    assert_eq!(session.saved().state, State::Working);
    assert!(goes(&answer(&mut session, 1, vec![five_hour(94.0, "5h")], "21m")));
}

#[test]
fn requests_that_fail_or_go_by_an_api_key_use_nothing() {
    let mut session = working(no_credits, vec![five_hour(90.0, "5h")]);
    for id in 1..20 {
        assert!(goes(&ask(&mut session, id, "20m")), "{id}");
        end_step(&mut session, id, StepEnd { answered: id > 10, ..StepEnd::default() }, "20m");
    }
    see(&mut session, [reading(vec![five_hour(100.0, "5h")], "21m")], "21m");
    assert!(goes(&ask(&mut session, 20, "22m")));
}

#[test]
fn the_short_windows_reset_does_not_lift_the_weekly_reserve() {
    let mut session = working(keeps_of_both_windows, vec![five_hour(60.0, "5h"), weekly(85.0, "3d")]);
    ask(&mut session, 1, "20m");
    assert_eq!(session.saved().resets_at(), Some(at("3d")));
    assert!(!goes(&see(&mut session, [], "6h")) && !goes(&run_until(&mut session, "3d")));
    assert!(goes(&run_until(&mut session, "3d 1s")));
}

#[test]
fn a_reserve_stays_when_its_owner_comes_back() {
    let back_at_two = |quota: &mut QuotaSettings| {
        keeps_half(quota);
        quota.back_at = String::from("2am").try_into().ok();
    };
    let mut session = working(back_at_two, vec![five_hour(60.0, "5h")]);
    assert!(!goes(&ask(&mut session, 1, "20m")) && !goes(&see(&mut session, [], "2h 1m")));
    assert!(goes(&ask(&mut working(back_at_two, vec![five_hour(60.0, "90m")]), 1, "20m")));
}

#[test]
fn requests_that_are_aborted_on_their_way_count() {
    let mut session = working(no_credits, vec![five_hour(90.0, "5h")]);
    let sent = (1..20).take_while(|&id| {
        let is_sent = goes(&ask(&mut session, id, "20m"));
        end_step(&mut session, id, StepEnd { aborted: true, ..StepEnd::default() }, "20m");
        is_sent
    });
    assert_eq!(sent.count(), 4);
}

#[test]
fn a_window_with_no_reset_is_held_for_as_long_as_it_can_last() {
    let mut session = working(no_credits, vec![Window { resets_at: None, ..five_hour(100.0, "0s") }]);
    assert!(!goes(&ask(&mut session, 1, "20m")) && !goes(&run_until(&mut session, "5h")));
    assert!(goes(&run_until(&mut session, "5h 2s")));
}

#[test]
fn an_odd_answer_neither_holds_work_nor_frees_it() {
    let mut session = working(no_credits, vec![five_hour(1.0, "5h")]);
    for id in 1..100 {
        assert!(goes(&ask(&mut session, id, &format!("20m {id}s"))), "{id}");
        answer(&mut session, id, vec![five_hour(-1.0, "5h")], &format!("20m {id}s 1ms"));
    }
    ask(&mut session, 100, "30m");
    answer(&mut session, 100, vec![], "31m");
    see(&mut session, [reading(vec![five_hour(100.0, "5h")], "32m")], "32m");
    assert!(!goes(&ask(&mut session, 101, "33m")));
}
