//! When work is held for the quota, and all the ways that a hold ends.

use jiff::Timestamp;
use unpark_policy::{
    Abilities, Activity, Author, CallerId, Effect, Ending, Event, Guard, Held, HoldCause, Input, Keypress, Method,
    Notice, Order, Origin, Priority, ProcessEffect, QuotaSettings, Reading, Report, Request, Role, Rules, Saved, Seen,
    Session, Share, State, StepEnd, Usage, Verb, Window,
};

use crate::bench::*;
use crate::host::*;
use crate::usage::{five_hour, weekly};

pub const HOLDS: Abilities = Abilities { submit: true, silence: true, show: true, report: true, hold: true };

fn no_credits(quota: &mut QuotaSettings) {
    quota.use_credits = false;
}

fn keeps_half(quota: &mut QuotaSettings) {
    quota.keep.five_hour = Some(Share(50.0));
}

fn change_rules(session: &mut Session, change: impl FnOnce(&mut Rules), time: &str) -> Vec<Effect> {
    let mut rules = session.rules().clone();
    change(&mut rules);
    feed(session, Input::Rules(rules.into()), at(time))
}

fn reading(windows: Vec<Window>, time: &str) -> Seen {
    Seen::Usage(Reading { windows, at: at(time), asked: Some(at(time)) })
}

fn governed(method: Method, quota: impl FnOnce(&mut QuotaSettings), windows: Vec<Window>) -> Session {
    let mut session = session(method);
    change_rules(&mut session, |rules| quota(&mut rules.settings.quota), "0s");
    see(&mut session, [reading(windows, "1s")], "1s");
    session
}

/// In a turn that the user began at the start.
fn working(quota: impl FnOnce(&mut QuotaSettings), windows: Vec<Window>) -> Session {
    let mut session = governed(Method::Keys, quota, windows);
    feed(&mut session, Input::Linked(HOLDS), at("1s"));
    press_key(&mut session, "2s");
    see(&mut session, [prompted(Author::User, "2s"), Seen::Activity(Activity::Busy)], "2s");
    session
}

/// Since 20m, until 5h.
fn held() -> Session {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    assert!(!goes(&ask(&mut session, 1, "20m")));
    session
}

/// The same, in a new process since 1h.
fn revived() -> Session {
    let mut session = start(held().saved().clone().reopened(Role::Supervised, at("1h")), Method::Keys);
    change_rules(&mut session, |rules| no_credits(&mut rules.settings.quota), "1h");
    feed(&mut session, Input::Linked(HOLDS), at("1h"));
    see(&mut session, [reading(vec![five_hour(98.0, "5h")], "1h")], "1h");
    session
}

fn ask(session: &mut Session, id: u32, time: &str) -> Vec<Effect> {
    feed(session, Input::Reported(Report::Ask { id, missed: false }), at(time))
}

fn end_step(session: &mut Session, id: u32, end: StepEnd, time: &str) -> Vec<Effect> {
    feed(session, Input::Reported(Report::Stepped { id, end }), at(time))
}

fn answer(session: &mut Session, id: u32, windows: Vec<Window>, time: &str) -> Vec<Effect> {
    end_step(session, id, StepEnd { answered: true, aborted: false, windows }, time)
}

fn request(session: &mut Session, request: Request, time: &str) -> Vec<Effect> {
    feed(session, Input::Request(CallerId(1), Origin::Process(1), request), at(time))
}

fn press_key(session: &mut Session, time: &str) -> Vec<Effect> {
    feed(session, Input::Typed(vec![Keypress::Other], at(time)), at(time))
}

fn goes(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Go { .. })))
}

fn runs_command(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Run { .. }))
}

fn guard(session: &Session) -> Option<Guard> {
    Some(session.saved().hold.as_ref()?.cause.guard())
}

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
    let both = |quota: &mut QuotaSettings| {
        (quota.keep.five_hour, quota.keep.seven_day) = (Some(Share(50.0)), Some(Share(20.0)))
    };
    let mut session = working(both, vec![five_hour(60.0, "5h"), weekly(85.0, "3d")]);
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
fn resume_on_one_reserve_leaves_the_other() {
    let both = |quota: &mut QuotaSettings| {
        keeps_half(quota);
        quota.keep.seven_day = Some(Share(20.0));
    };
    let mut session = working(both, vec![five_hour(60.0, "5h"), weekly(70.0, "3d")]);
    ask(&mut session, 1, "20m");
    assert!(goes(&request(&mut session, Request::Resume, "21m")));
    answer(&mut session, 1, vec![five_hour(61.0, "5h"), weekly(80.0, "3d")], "22m");
    assert!(!goes(&ask(&mut session, 2, "23m")));
    assert_eq!(session.saved().resets_at(), Some(at("3d")));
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
fn resume_lifts_the_reserve_for_one_turn_and_never_the_guard_on_credits_with_it() {
    let both = |quota: &mut QuotaSettings| [keeps_half, no_credits].iter().for_each(|set| set(quota));
    let mut session = working(both, vec![five_hour(60.0, "5h")]);
    ask(&mut session, 1, "20m");
    assert!(goes(&request(&mut session, Request::Resume, "21m")));
    answer(&mut session, 1, vec![five_hour(61.0, "5h")], "22m");
    assert!(goes(&ask(&mut session, 2, "23m")));
    answer(&mut session, 2, vec![five_hour(98.0, "5h")], "24m");
    assert!(!goes(&ask(&mut session, 3, "25m")));
    assert_eq!(guard(&session), Some(Guard::Credits));

    assert!(goes(&request(&mut session, Request::Resume, "26m")));
    answer(&mut session, 3, vec![five_hour(99.0, "5h")], "27m");
    see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "28m");
    see(&mut session, [prompted(Author::Background, "29m"), Seen::Activity(Activity::Busy)], "29m");
    assert!(!goes(&ask(&mut session, 4, "29m")));
}

#[test]
fn cancel_ends_the_turn_and_whatever_it_would_start() {
    let ends = |effects: &[Effect]| effects.iter().any(|effect| matches!(effect, Effect::Order(Order::End { .. })));
    let mut session = held();
    let effects = request(&mut session, Request::Cancel, "30m");
    assert!(ends(&effects) && !goes(&effects));
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::Cancelled)]);
    assert!(ends(&ask(&mut session, 2, "30m 1s")));
    assert!(!session.saved().is_parked());
    assert!(!ends(&ask(&mut session, 3, "2h")));
    assert_eq!(guard(&session), Some(Guard::Credits));

    // A look at the window just before does not make that the user's own work, and a prompt just after does.
    let mut session = held();
    press_key(&mut session, "30m");
    request(&mut session, Request::Cancel, "30m 1s");
    assert!(ends(&ask(&mut session, 2, "30m 2s")));
    press_key(&mut session, "30m 3s");
    assert!(goes(&ask(&mut session, 3, "30m 4s")));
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

#[test]
fn a_held_step_that_went_out_all_the_same_needs_no_resume() {
    let mut session = held();
    let effects = answer(&mut session, 1, vec![five_hour(99.0, "5h")], "30m");
    assert_eq!((notices(&effects), session.saved().is_parked()), (vec![&Notice::Ended(Ending::WorkWentOn)], false));
}

#[test]
fn a_step_that_is_cut_while_it_only_waits_its_turn_is_resumed() {
    let mut session = working(no_credits, vec![five_hour(94.0, "5h")]);
    assert_eq!([1, 2].map(|id| goes(&ask(&mut session, id, "20m"))), [true, false]);
    end_step(&mut session, 2, StepEnd::default(), "21m");
    assert!(session.saved().is_parked());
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

#[test]
fn a_session_may_count_as_stalled_at_once() {
    let mut session = held();
    change_rules(&mut session, |rules| rules.settings.stalled_after.0 = span("0s"), "30m");
    assert!(goes(&run_until(&mut session, "5h 1s")));
}

#[test]
fn a_question_in_a_revived_session_is_not_taken_for_a_stuck_menu() {
    let mut session = revived();
    assert!(!goes(&ask(&mut session, 1, "2h")));
    see(&mut session, [Seen::Activity(Activity::Asking)], "2h");
    let effects = run_until(&mut session, "5h 1s");
    assert!(goes(&effects) && !effects.iter().any(|effect| matches!(effect, Effect::Process(_))), "{effects:?}");
}

#[test]
fn a_held_session_that_is_stopped_or_open_elsewhere_is_not_brought_back() {
    let mut orphan = Session::new(held().saved().clone(), Bench::new().rules);
    feed(&mut orphan, Input::Reconcile, at("1h"));
    let effects = feed(&mut orphan, Input::Examined { seen: vec![], open_elsewhere: true }, at("1h"));
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::OpenedElsewhere)]);
    assert!(!effects.iter().any(|effect| matches!(effect, Effect::Process(_))), "{effects:?}");

    let mut session = held();
    request(&mut session, Request::Stop, "30m");
    let effects = feed(&mut session, Input::Exited { code: Some(129), seen: vec![] }, at("30m"));
    assert!(effects.iter().any(|effect| matches!(effect, Effect::RemoveRecord)), "{effects:?}");
}

#[test]
fn new_settings_or_switching_off_end_a_hold() {
    let changes: [fn(&mut Rules); 2] =
        [|rules| rules.settings.quota.use_credits = true, |rules| rules.settings.enabled = false];
    for change in changes {
        let mut session = held();
        let effects = change_rules(&mut session, change, "30m");
        assert!(goes(&effects) && notices(&effects).len() == 1 && !session.saved().is_parked(), "{effects:?}");
    }
}

#[test]
fn a_pause_outlasts_the_reset() {
    let mut session = held();
    change_rules(&mut session, |rules| rules.paused_until = Some(Timestamp::MAX), "30m");
    assert!(!goes(&run_until(&mut session, "9h")));
    assert_eq!(
        (session.saved().hold.as_ref().map(|hold| &hold.cause), session.deadline()),
        (Some(&HoldCause::Pause), None)
    );
    assert!(goes(&change_rules(&mut session, |rules| rules.paused_until = None, "9h")));
}

#[test]
fn resume_on_one_hold_does_not_overrule_a_pause_at_the_end_of_the_next() {
    let both = |quota: &mut QuotaSettings| {
        no_credits(quota);
        quota.keep.seven_day = Some(Share(20.0));
    };
    let mut session = working(both, vec![five_hour(60.0, "5h"), weekly(85.0, "3d")]);
    ask(&mut session, 1, "20m");
    assert!(goes(&request(&mut session, Request::Resume, "21m")));
    answer(&mut session, 1, vec![five_hour(98.0, "5h"), weekly(86.0, "3d")], "22m");
    assert!(!goes(&ask(&mut session, 2, "23m")));
    change_rules(&mut session, |rules| rules.paused_until = Some(Timestamp::MAX), "30m");
    assert!(!goes(&run_until(&mut session, "9h")));
}

#[test]
fn a_step_that_joins_a_hold_does_not_hide_a_change_of_branch() {
    let goes_on = |branch| {
        let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
        feed_on_branch(&mut session, Input::Reported(Report::Ask { id: 1, missed: false }), "20m", "main");
        feed_on_branch(&mut session, Input::Reported(Report::Ask { id: 2, missed: false }), "2h", branch);
        goes(&feed_on_branch(&mut session, Input::Seen(vec![]), "5h 1s", branch))
    };
    assert_eq!(["main", "other"].map(goes_on), [true, false]);
}

#[test]
fn a_resume_that_was_asked_for_and_then_held_keeps_to_the_branch_that_it_was_asked_on() {
    let resumes_on = |branch| {
        let mut session = governed(BY_COMMAND, no_credits, vec![five_hour(100.0, "5h")]);
        let stop = Seen::Event(Event::Stopped(record(limit(at("5h")), at("1m"))));
        feed_on_branch(&mut session, Input::Seen(vec![stop]), "1m", "main");
        feed_on_branch(&mut session, Input::Request(CallerId(1), Origin::Process(1), Request::Resume), "20m", "fix");
        assert_eq!(guard(&session), Some(Guard::Credits));
        runs_command(&feed_on_branch(&mut session, Input::Seen(vec![]), "5h 5m", branch))
    };
    assert_eq!(["fix", "other"].map(resumes_on), [true, false]);
}

#[test]
fn a_resume_that_was_asked_for_goes_out_when_its_hold_ends_and_not_at_the_limits_reset() {
    let asked = || {
        let mut session = governed(BY_COMMAND, no_credits, vec![five_hour(100.0, "5h")]);
        see(&mut session, [Seen::Event(Event::Stopped(record(limit(at("9h")), at("1m"))))], "1m");
        assert!(!runs_command(&request(&mut session, Request::Resume, "20m")));
        session
    };
    let mut session = asked();
    assert!(!runs_command(&run_until(&mut session, "5h")) && runs_command(&run_until(&mut session, "5h 1s")));
    assert!(runs_command(&change_rules(&mut asked(), |rules| rules.settings.quota.use_credits = true, "30m")));
}

#[test]
fn a_step_that_asks_again_over_a_new_link_does_not_hide_a_change_of_branch() {
    let goes_on = |branch, time| {
        let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
        let ask = || Input::Reported(Report::Ask { id: 1, missed: false });
        feed_on_branch(&mut session, ask(), "20m", "main");
        feed_on_branch(&mut session, Input::Unlinked(None), "2h", branch);
        feed_on_branch(&mut session, Input::Linked(HOLDS), "2h", branch);
        goes(&feed_on_branch(&mut session, ask(), time, branch))
            || goes(&feed_on_branch(&mut session, Input::Seen(vec![]), "5h 1s", branch))
    };
    for time in ["2h", "5h 1s"] {
        assert_eq!(["main", "other"].map(|branch| goes_on(branch, time)), [true, false], "{time}");
    }
}

#[test]
fn a_subagent_that_outlives_a_cut_turn_does_not_cost_it_its_resume() {
    let mut session = held();
    end_step(&mut session, 1, StepEnd::default(), "30m");
    see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "30m");
    assert!(!goes(&ask(&mut session, 2, "40m")) && !goes(&ask(&mut session, 3, "41m")));
    let effects = run_until(&mut session, "5h 1s");
    assert!(goes(&effects) && effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Ping))), "{effects:?}");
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
fn when_one_held_step_is_cut_short_the_whole_turn_ends_and_is_resumed() {
    for aborted in [true, false] {
        let mut session = held();
        ask(&mut session, 2, "21m");
        let effects = end_step(&mut session, 1, StepEnd::default(), "30m");
        assert!(effects.iter().any(|effect| matches!(effect, Effect::Order(Order::End { id: 2 }))));
        end_step(&mut session, 2, StepEnd { aborted, ..StepEnd::default() }, "30m");
        assert!(notices(&run_until(&mut session, "4h")).is_empty() && session.saved().parking.is_pending());
    }
}

#[test]
fn a_step_that_the_user_interrupts_gets_no_resume() {
    let mut session = held();
    end_step(&mut session, 1, StepEnd { aborted: true, ..StepEnd::default() }, "30m");
    assert_eq!(notices(&run_until(&mut session, "9h")), [&Notice::Ended(Ending::Interrupted)]);
    assert!(!session.saved().is_parked());
}

#[test]
fn a_step_that_is_lost_any_other_way_is_resumed_with_a_prompt_at_the_reset() {
    let cut_short = |session: &mut Session| _ = end_step(session, 1, StepEnd::default(), "30m");
    let link_breaks = |session: &mut Session| {
        end_step(session, 1, StepEnd { aborted: true, ..StepEnd::default() }, "30m");
        feed(session, Input::Unlinked(None), at("30m 1s"));
        feed(session, Input::Linked(HOLDS), at("30m 2s"));
    };
    for lose in [&cut_short as &dyn Fn(&mut Session), &link_breaks] {
        let mut session = held();
        lose(&mut session);
        see(&mut session, [Seen::Activity(Activity::Idle)], "31m");
        let pings = |effects: &[Effect]| effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Ping)));
        let effects = run_until(&mut session, "5h");
        assert!(!pings(&effects) && notices(&effects).is_empty() && session.saved().state == State::Parked);
        assert!(pings(&run_until(&mut session, "5h 1s")));
    }
}

#[test]
fn a_step_that_asks_again_over_a_new_link_needs_no_resume() {
    let mut session = held();
    feed(&mut session, Input::Unlinked(None), at("30m"));
    feed(&mut session, Input::Linked(HOLDS), at("30m 1s"));
    let effects = ask(&mut session, 1, "30m 1s");
    assert!(notices(&effects).is_empty() && !goes(&effects) && session.saved().park().is_none());
    assert!(goes(&run_until(&mut session, "5h 1s")));
}

#[test]
fn a_held_session_that_has_lost_its_host_is_brought_back() {
    let saved = held().saved().clone();
    assert_eq!(saved.shown(false).0, State::Parked);
    let mut orphan = Session::new(saved, Bench::new().rules);
    feed(&mut orphan, Input::Reconcile, at("1h"));
    let effects = feed(&mut orphan, Input::Examined { seen: vec![], open_elsewhere: false }, at("1h"));
    assert!(matches!(effects.last(), Some(Effect::Process(ProcessEffect::CheckRevival))), "{effects:?}");
    assert_eq!(orphan.saved().resets_at(), Some(at("5h")));
}

#[test]
fn with_no_steps_to_hold_a_resume_waits_and_the_session_says_that_this_is_all() {
    let mut session = governed(BY_COMMAND, no_credits, vec![weekly(99.0, "3d")]);
    assert!(session.saved().reason.as_ref().is_some_and(|reason| reason.contains("only between turns")));
    park(&mut session);
    let effects = run_until(&mut session, "3d");
    assert!(!runs_command(&effects) && matches!(notices(&effects)[..], [Notice::Held { again: false, .. }]));
    assert_eq!(session.saved().hold.as_ref().map(|hold| hold.what), Some(Held::Resume));
    assert!(runs_command(&run_until(&mut session, "3d 1s")));
}

#[test]
fn a_session_that_knows_no_usage_does_not_claim_to_be_held_between_turns() {
    let admits =
        |windows| governed(BY_COMMAND, no_credits, windows).saved().reason.clone().unwrap().contains("nothing is held");
    assert_eq!((admits(vec![]), admits(vec![weekly(1.0, "3d")])), (true, false));
}

#[test]
fn a_resume_that_the_user_asks_for_spends_credits_only_once_they_have_been_told_so() {
    let mut session = governed(BY_COMMAND, no_credits, vec![weekly(99.0, "3d")]);
    park(&mut session);
    assert!(!runs_command(&request(&mut session, Request::Resume, "2m")));
    assert!(runs_command(&request(&mut session, Request::Resume, "3m")));
}

#[test]
fn with_no_steps_to_hold_an_outside_prompt_waits_for_as_long_as_its_caller() {
    let mut session = governed(BY_COMMAND, keeps_half, vec![five_hour(70.0, "1h")]);
    assert!(!runs_command(&call(&mut session, Verb::Prompt("more".into()), "20m")));
    assert_eq!(notices(&run_until(&mut session, "30m")), [&Notice::Ended(Ending::HoldWithdrawn)]);
    assert_eq!(session.saved().state, State::Idle);

    assert!(!runs_command(&call(&mut session, Verb::Prompt("more".into()), "58m")));
    assert!(runs_command(&run_until(&mut session, "1h 1s")));
}

/// Hands in an input, with the usage that the account's sessions share.
fn share(usage: &mut Usage, session: &mut Session, input: Input, time: &str) -> Vec<Effect> {
    feed_sharing(session, input, at(time), &mut Some(usage))
}

#[test]
fn a_headless_run_does_not_start_into_a_full_window() {
    let (mut usage, mut rules) = (Usage::default(), Bench::new().rules);
    usage.read(&Reading { windows: vec![five_hour(99.0, "1h")], at: START, asked: None });
    no_credits(&mut rules.settings.quota);
    let mut session = Session::new(Saved::new("run".parse().unwrap(), Role::Headless, START), rules);
    let starts = |effects: Vec<Effect>| effects.iter().any(|it| matches!(it, Effect::Process(ProcessEffect::Start)));
    assert!(!starts(share(&mut usage, &mut session, Input::Ready(profile(Method::Relaunch).into()), "1s")));
    assert!(starts(share(&mut usage, &mut session, Input::Seen(vec![]), "1h 1s")));
}

#[test]
fn a_headless_run_whose_hold_is_cut_short_is_continued_although_it_exits_with_0() {
    let mut session = start(Saved::new("run".parse().unwrap(), Role::Headless, START), Method::Relaunch);
    change_rules(&mut session, |rules| no_credits(&mut rules.settings.quota), "0s");
    feed(&mut session, Input::Linked(HOLDS), at("1s"));
    see(&mut session, [reading(vec![five_hour(99.0, "1h")], "1s")], "1s");
    ask(&mut session, 1, "2s");
    end_step(&mut session, 1, StepEnd::default(), "1m");
    feed(&mut session, Input::Exited { code: Some(0), seen: vec![] }, at("1m"));
    let effects = run_until(&mut session, "1h 1s");
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Process(ProcessEffect::Relaunch(_)))), "{effects:?}");
}

#[test]
fn after_a_reset_a_session_goes_once_the_higher_one_is_idle_blocked_stalled_or_gone() {
    let rests = |activity| Some(Input::Seen(vec![Seen::TurnEnded, Seen::Activity(activity)]));
    let exits = Some(Input::Exited { code: Some(1), seen: vec![] });
    let demoted = Some(Input::Request(CallerId(1), Origin::Process(1), Request::Priority(Priority::Normal)));
    for (change, time) in [
        (rests(Activity::Idle), "5h 2m"),
        (rests(Activity::Asking), "5h 2m"),
        (exits, "5h 2m"),
        (demoted, "5h 2m"),
        (None, "5h 40m"),
    ] {
        let mut usage = Usage::default();
        let [mut low, mut high] = [("low", Priority::Normal), ("high", Priority::High)].map(|(name, priority)| {
            let mut session = working(no_credits, vec![]);
            let full = Input::Seen(vec![reading(vec![five_hour(98.0, "5h")], "1m")]);
            let inputs = [
                Input::Renamed(name.parse().unwrap()),
                Input::Request(CallerId(1), Origin::Process(1), Request::Priority(priority)),
                full,
                Input::Reported(Report::Ask { id: 1, missed: false }),
            ];
            inputs.into_iter().for_each(|input| _ = share(&mut usage, &mut session, input, "20m"));
            session
        });
        let effects = share(&mut usage, &mut low, Input::Seen(vec![]), "5h 1s");
        assert!(!goes(&effects) && notices(&effects).iter().all(|notice| notice.is_repeat()));
        assert!(goes(&share(&mut usage, &mut high, Input::Seen(vec![]), "5h 1s")));
        assert!(!goes(&share(&mut usage, &mut low, Input::Seen(vec![]), "5h 1m")));
        change.into_iter().for_each(|input| _ = share(&mut usage, &mut high, input, "5h 1m"));
        assert!(goes(&share(&mut usage, &mut low, Input::Seen(vec![]), time)), "{time}");
    }
}
