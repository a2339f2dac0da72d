//! A held step that is cut short, or loses its link or its host.

use super::*;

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
fn a_subagent_that_outlives_a_cut_turn_does_not_cost_it_its_resume() {
    let mut session = held();
    end_step(&mut session, 1, StepEnd::default(), "30m");
    see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "30m");
    assert!(!goes(&ask(&mut session, 2, "40m")) && !goes(&ask(&mut session, 3, "41m")));
    let effects = run_until(&mut session, "5h 1s");
    assert!(goes(&effects) && pings(&effects), "{effects:?}");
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
    see(&mut session, [Seen::Activity(Activity::Idle)], "30m");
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
