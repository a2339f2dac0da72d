//! Turns that show no sign of life, and what the history says that the time went on.

use std::collections::BTreeMap;

use unpark_policy::{Activity, Author, Doing, Effect, HistoryEvent, Method, Notice, Seen, Session, State};

use crate::host::*;

fn in_turn(method: Method) -> Session {
    let mut session = session(method);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "1m")], "1m");
    session
}

fn stalls(effects: &[Effect]) -> usize {
    notices(effects).iter().filter(|notice| matches!(notice, Notice::Stalled(_))).count()
}

fn minutes(batches: &[Vec<Effect>]) -> Vec<(Doing, i64)> {
    let mut spent = BTreeMap::new();
    for event in batches.iter().flat_map(|effects| history(effects)) {
        if let HistoryEvent::Spent { doing, from, to } = event {
            *spent.entry(*doing).or_default() += to.duration_since(*from).as_mins();
        }
    }
    spent.into_iter().collect()
}

#[test]
fn a_silent_turn_is_reported_once_is_left_alone_and_is_no_work() {
    let mut session = in_turn(Method::Keys);
    let worked = see(&mut session, [Seen::Record], "5m");
    let quiet = run_until(&mut session, "34m 59s");
    let silence = run_until(&mut session, "3h");
    assert_eq!((stalls(&quiet), stalls(&silence), session.saved().state), (0, 1, State::Working));
    assert!(silence.iter().all(|it| !matches!(it, Effect::Press(_) | Effect::Order(_) | Effect::Process(_))));
    let ended = see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "3h");
    assert_eq!(minutes(&[worked, quiet, silence, ended]), [(Doing::Working, 4), (Doing::Stalled, 175)]);
}

#[test]
fn a_tool_that_runs_is_a_sign_of_life_unless_it_may_be_a_question() {
    for (method, expected) in [(Method::Keys, 0), (BY_COMMAND, 1)] {
        let mut session = in_turn(method);
        see(&mut session, [Seen::ToolCalled, Seen::ToolCalled, Seen::ToolReturned], "2m");
        assert_eq!(stalls(&run_until(&mut session, "3h")), expected);
    }
}

#[test]
fn a_long_tool_is_work_and_a_sleep_is_not() {
    let mut session = in_turn(Method::Keys);
    see(&mut session, [Seen::ToolCalled], "1m");
    let awake = run_until(&mut session, "1h 1m");
    let woken = see(&mut session, [Seen::ToolReturned], "8h");
    let ended = see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "8h 5m");
    assert_eq!(minutes(&[awake, woken, ended]), [(Doing::Working, 65)]);
}
