//! A user who is present is not held, and what shows that one is.

use super::*;

#[test]
fn a_user_who_is_present_is_not_held() {
    let mut session = working(no_credits, vec![five_hour(99.0, "5h")]);
    assert!(goes(&ask(&mut session, 1, "10m")));
    press_key(&mut session, "15m");
    assert!(goes(&ask(&mut session, 2, "24m")));
    assert!(!goes(&ask(&mut session, 3, "25m")));
}

#[test]
fn nobody_is_present_for_a_prompt_on_the_command_line_or_once_the_window_is_closed() {
    let mut session = governed(Method::Keys, no_credits, vec![five_hour(99.0, "5h")]);
    feed(&mut session, Input::Linked(HOLDS), at("1s"));
    see(&mut session, [prompted(Author::User, "2s")], "2s");
    assert!(!goes(&ask(&mut session, 1, "2s")));

    let mut session = working(no_credits, vec![five_hour(99.0, "5h")]);
    feed(&mut session, Input::Attached(false), at("3s"));
    assert!(!goes(&ask(&mut session, 1, "4s")));
    // As from a phone.
    assert!(goes(&see(&mut session, [Seen::Queued { at: at("5s") }], "5s")));
}

#[test]
fn a_key_does_not_end_a_hold_and_a_prompt_does() {
    let mut session = held();
    assert!(!goes(&press_key(&mut session, "30m")));
    assert!(!goes(&ask(&mut session, 2, "30m")));
    let effects = see(&mut session, [Seen::Queued { at: at("31m") }], "31m");
    assert!(goes(&effects));
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::PromptedInHold)]);
    assert!(goes(&feed(&mut held(), Input::Reported(Report::Prompted), at("31m"))));
}

#[test]
fn attaching_again_does_not_end_a_hold_for_a_prompt_that_was_sent_before_leaving() {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    see(&mut session, [prompted(Author::User, "1m")], "1m");
    feed(&mut session, Input::Attached(false), at("2m"));
    assert!(!goes(&ask(&mut session, 1, "3m")));
    assert!(!goes(&feed(&mut session, Input::Attached(true), at("1h"))));
}

#[test]
fn the_first_prompt_of_a_revived_session_is_the_users() {
    let mut session = revived();
    see(&mut session, [prompted(Author::User, "2h")], "2h");
    assert!(goes(&ask(&mut session, 1, "2h")));
}

#[test]
fn an_outside_prompt_neither_ends_a_hold_nor_goes_in() {
    let mut session = held();
    let effects = [call(&mut session, Verb::Prompt("more".into()), "30m"), run_until(&mut session, "40m")];
    let is_sent = |effect: &Effect| matches!(effect, Effect::Order(Order::Go { .. } | Order::Ping) | Effect::Press(_));
    assert!(!effects.iter().flatten().any(is_sent));
    assert_eq!(guard(&session), Some(Guard::Credits));
}

#[test]
fn an_outside_prompt_that_was_typed_just_before_a_hold_does_not_end_it() {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "1m");
    call(&mut session, Verb::Prompt("more".into()), "20m");
    feed(&mut session, Input::Reported(Report::Pong), at("20m"));
    assert!(!goes(&ask(&mut session, 1, "20m")));
    assert!(!goes(&feed(&mut session, Input::Reported(Report::Prompted), at("20m"))));
}

#[test]
fn a_prompt_ends_a_hold_after_the_clock_has_been_set_back() {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    assert!(!goes(&ask(&mut session, 1, "3h")) && !goes(&see(&mut session, [], "1h")));
    assert!(goes(&see(&mut session, [Seen::Queued { at: at("1h 1m") }], "1h 1m")));
}

#[test]
fn a_user_who_left_before_the_clock_was_set_back_can_come_back() {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    feed(&mut session, Input::Attached(false), at("3h"));
    see(&mut session, [], "1h");
    feed(&mut session, Input::Attached(true), at("1h 1m"));
    assert!(goes(&ask(&mut session, 1, "1h 2m")));
}

#[test]
fn setting_the_clock_back_does_not_bring_back_a_user_who_has_left() {
    let mut session = working(no_credits, vec![five_hour(100.0, "5h")]);
    press_key(&mut session, "2h");
    see(&mut session, [prompted(Author::User, "2h")], "2h");
    feed(&mut session, Input::Attached(false), at("2h 2s"));
    see(&mut session, [], "1h 59m");
    assert!(!goes(&ask(&mut session, 1, "2h 5m")) && !goes(&see(&mut session, [], "4h")));
}

#[test]
fn a_prompt_that_is_read_after_its_author_has_left_shows_nobody() {
    let mut session = working(no_credits, vec![five_hour(100.0, "5h")]);
    feed(&mut session, Input::Attached(false), at("1h 1s"));
    see(&mut session, [prompted(Author::User, "1h")], "1h 2s");
    assert!(!goes(&ask(&mut session, 1, "1h 3s")));
}
