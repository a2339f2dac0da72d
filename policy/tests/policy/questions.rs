//! Requests that nobody answers.

use unpark_policy::{
    Activity, Author, CallerId, Effect, Input, Keypress, Method, Notice, Period, Question, Response, Seen, Session,
    State,
};

use crate::bench::*;
use crate::host::*;

fn declining() -> Session {
    let mut session = session(Method::Keys);
    let mut rules = session.rules().clone();
    rules.settings.decline_after = Some(Period::mins(15));
    feed(&mut session, Input::Rules(rules.into()), at("0s"));
    session
}

fn ask(session: &mut Session, digest: u64, time: &str) -> Vec<Effect> {
    see(session, [Seen::Activity(Activity::Busy), Seen::ToolCalled], time);
    let hook = feed(session, Input::Question(CallerId(7), Question { tool: "Bash".into(), digest }), at(time));
    hook.into_iter().chain(see(session, [Seen::Activity(Activity::Asking)], time)).collect()
}

/// For each hook that is answered, whether it declines.
fn replies(effects: &[Effect]) -> Vec<bool> {
    assert!(effects.iter().all(|effect| !matches!(effect, Effect::Press(_))));
    let reply = |effect: &Effect| {
        if let Effect::Respond(_, it) = effect { Some(matches!(it, Response::Decline(_))) } else { None }
    };
    effects.iter().filter_map(reply).collect()
}

#[test]
fn without_the_setting_the_hook_is_let_go_at_once() {
    assert_eq!(replies(&ask(&mut session(Method::Keys), 1, "1m")), [false]);
}

#[test]
fn it_is_declined_on_time_but_not_while_the_user_is_there() {
    let mut session = declining();
    ask(&mut session, 1, "1m");
    assert!(replies(&run_until(&mut session, "15m 59s")).is_empty());
    assert_eq!(replies(&run_until(&mut session, "16m")), [true]);

    ask(&mut session, 2, "1h");
    feed(&mut session, Input::Typed(vec![Keypress::Arrow], at("1h 14m")), at("1h 14m"));
    assert!(replies(&run_until(&mut session, "1h 23m 59s")).is_empty());
    assert_eq!(replies(&run_until(&mut session, "1h 24m")), [true]);
}

#[test]
fn once_the_user_has_answered_nothing_follows() {
    // The second is for a further request that takes the first one's place on the screen.
    for sign in [Seen::Activity(Activity::Busy), Seen::ToolReturned] {
        let mut session = declining();
        ask(&mut session, 1, "1m");
        feed(&mut session, Input::Typed(vec![Keypress::Enter], at("2m")), at("2m"));
        assert_eq!(replies(&see(&mut session, [sign], "2m")), [false]);
        assert!(notices(&run_until(&mut session, "20m")).iter().all(|it| !matches!(it, Notice::Declined(..))));
    }
}

#[test]
fn the_third_request_for_one_thing_needs_the_user_and_their_prompt_starts_the_count_again() {
    let mut session = declining();
    let round = |session: &mut Session, hour: u32, digest| {
        ask(session, digest, &format!("{hour}h"));
        replies(&run_until(session, &format!("{hour}h 20m")))
    };
    let outcomes = [(1, 1), (2, 2), (3, 1), (4, 1)].map(|(hour, digest)| round(&mut session, hour, digest));
    assert_eq!(outcomes, [[true], [true], [true], [false]]);
    run_until(&mut session, "3d");
    assert_eq!(session.saved().state, State::NeedsHuman);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "3d")], "3d");
    assert_eq!(round(&mut session, 80, 1), [true]);
}

#[test]
fn rewording_it_each_time_ends_too() {
    let mut session = declining();
    let is_declined = |&hour: &u64| {
        ask(&mut session, hour, &format!("{hour}h"));
        replies(&run_until(&mut session, &format!("{hour}h 20m"))) == [true]
    };
    assert_eq!((1..100).take_while(is_declined).count(), 20);
}
