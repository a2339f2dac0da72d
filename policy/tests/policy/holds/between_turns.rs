//! Holds on a resume, an outside prompt or a headless start.

use super::*;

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
fn with_no_steps_to_hold_an_outside_prompt_waits_for_as_long_as_its_caller() {
    let mut session = governed(BY_COMMAND, keeps_half, vec![five_hour(70.0, "1h")]);
    assert!(!runs_command(&call(&mut session, Verb::Prompt("more".into()), "20m")));
    assert_eq!(notices(&run_until(&mut session, "30m")), [&Notice::Ended(Ending::HoldWithdrawn)]);
    assert_eq!(session.saved().state, State::Idle);

    assert!(!runs_command(&call(&mut session, Verb::Prompt("more".into()), "58m")));
    assert!(runs_command(&run_until(&mut session, "1h 1s")));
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
