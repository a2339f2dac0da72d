//! An agent that needs its bridge: a bridge that is missing, and the client's own retries.

use unpark_policy::{
    Abilities, Activity, AgentProfile, Author, Cause, Effect, Ending, Event, HistoryEvent, Input, Keypress, Method,
    Notice, Order, ProcessEffect, Program, Reason, Report, Request, Role, Saved, Seen, Session, State, Stop,
};

use crate::bench::*;
use crate::host::*;

const TURNS: Abilities =
    Abilities { submit: true, silence: false, show: false, report: true, hold: false, turns: true };

fn unlinked(attached: bool) -> Session {
    let saved = Saved { attached, ..Saved::new("api".parse().unwrap(), Role::Supervised, START) };
    let mut session = Session::new(saved, Bench::new().rules);
    feed(
        &mut session,
        Input::Started { program: Program::Agent(profile(Method::Bridge).into()), history: vec![] },
        START,
    );
    session
}

fn link(session: &mut Session, time: &str) -> Vec<Effect> {
    feed(session, Input::Linked(TURNS), at(time));
    is(session, Activity::Idle, time)
}

fn is(session: &mut Session, state: Activity, time: &str) -> Vec<Effect> {
    feed(session, Input::Reported(Report::State { state }), at(time))
}

fn in_turn() -> Session {
    let mut session = unlinked(false);
    link(&mut session, "1s");
    see(&mut session, [prompted(Author::User, "5s")], "5s");
    is(&mut session, Activity::Busy, "5s");
    session
}

fn retries(session: &mut Session, cause: Cause, next: Option<&str>, time: &str) -> Vec<Effect> {
    see(session, [Seen::Retrying(cause, next.map(at))], time)
}

fn gives_up(session: &mut Session, cause: Cause, time: &str) -> Vec<Effect> {
    let mut effects = see(session, [Seen::Event(Event::Stopped(record(cause, at(time))))], time);
    effects.extend(is(session, Activity::Idle, time));
    effects
}

fn news(effects: &[Effect]) -> Vec<&Notice> {
    notices(effects).into_iter().filter(|notice| !notice.is_repeat()).collect()
}

fn stops(effects: &[Effect]) -> usize {
    history(effects).iter().filter(|event| matches!(event, HistoryEvent::Stopped { .. })).count()
}

fn closes(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Process(ProcessEffect::Signal(_))))
}

#[test]
fn a_bridge_that_does_not_come_is_reported_once_and_so_is_its_coming() {
    let not_loaded = Notice::Warning(Reason::Unwatched(Reason::BridgeNotLoaded.into()));
    for (attached, just_before, overdue) in [(true, "9s", "10s"), (false, "29s", "30s")] {
        let mut session = unlinked(attached);
        assert!(notices(&run_until(&mut session, just_before)).is_empty());
        assert_eq!(notices(&run_until(&mut session, overdue)), [&not_loaded]);
        assert_eq!(session.saved().state, State::NeedsHuman);
        // It may be at work, for all that is known.
        let later = run_until(&mut session, "100h");
        assert!(notices(&later).is_empty() && !closes(&later));
        assert_eq!(notices(&link(&mut session, "100h")), [&Notice::Warning(Reason::BridgeIsBack)]);
        assert_eq!(session.saved().state, State::Idle);
    }
}

#[test]
fn the_bridge_of_an_agent_that_it_runs_does_not_count() {
    let mut session = unlinked(true);
    let effects = feed(&mut session, Input::Linked(Abilities { turns: false, ..TURNS }), at("1s"));
    assert_eq!((notices(&effects).len(), session.saved().delivery), (1, None));
}

#[test]
fn with_no_bridge_a_resume_waits_and_is_never_typed() {
    let mut session = in_turn();
    gives_up(&mut session, limit(at("1h")), "1m");
    feed(&mut session, Input::Unlinked(None), at("2m"));
    let effects = run_until(&mut session, "2h");
    let gone = Reason::Unwatched(Reason::BridgeGone.into());
    assert_eq!(notices(&effects), [&Notice::Warning(gone.clone()), &Notice::Delayed(gone)]);
    assert!(!effects.iter().any(|effect| matches!(effect, Effect::Press(_))));
    assert!(pings(&link(&mut session, "2h")));
    let effects = feed(&mut session, Input::Reported(Report::Pong), at("2h"));
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Submit { .. }))));
}

#[test]
fn a_dialog_or_a_silent_bridge_delays_a_resume_with_a_word_and_no_key() {
    for (activity, why) in [(Activity::Dialog, Reason::DialogOpen), (Activity::Idle, Reason::BridgeSilent)] {
        let mut session = in_turn();
        gives_up(&mut session, limit(at("1h")), "1m");
        is(&mut session, activity, "2m");
        let effects = run_until(&mut session, "2h");
        assert_eq!(notices(&effects), [&Notice::Delayed(why)]);
        assert!(!effects.iter().any(|effect| matches!(effect, Effect::Press(_) | Effect::Order(Order::Submit { .. }))));
    }
}

#[test]
fn a_brief_retry_shows_as_parked_and_troubles_nobody() {
    for next in [None, Some("20s")] {
        let mut session = in_turn();
        let mut effects = retries(&mut session, transient(), next, "10s");
        effects.extend(run_until(&mut session, "19s"));
        assert_eq!(session.saved().state, State::Parked);
        effects.extend(run_until(&mut session, "5m"));
        effects.extend(see(&mut session, [Seen::Text("done".into()), answered("5m")], "5m"));
        assert!(notices(&effects).is_empty() && stops(&effects) == 0 && !pings(&effects));
        assert_eq!(session.saved().state, State::Working);
    }
}

#[test]
fn retries_that_end_in_a_stop_are_one_stop_and_one_notice() {
    for (causes, last) in [
        ([transient(), transient()], transient()),
        ([incurable(), incurable()], limit(at("1h"))),
        ([limit(at("1h")), limit(at("1h 2s"))], limit(at("1h 4s"))),
        ([transient(), limit(at("1h"))], limit(at("1h"))),
    ] {
        let (mut session, [first, second]) = (in_turn(), causes);
        let mut effects = retries(&mut session, first, Some("12s"), "10s");
        effects.extend(retries(&mut session, second, Some("16s"), "12s"));
        effects.extend(gives_up(&mut session, last, "16s"));
        assert!(matches!(news(&effects)[..], [Notice::Parked { .. }]) && stops(&effects) == 1, "{effects:?}");
        assert!(pings(&run_until(&mut session, "2h")));
    }
}

#[test]
fn a_cancel_during_a_retry_holds_for_the_stop_that_follows() {
    let mut session = in_turn();
    retries(&mut session, transient(), None, "10s");
    request(&mut session, Request::Cancel, "11s");
    gives_up(&mut session, transient(), "20s");
    assert!(!pings(&run_until(&mut session, "2h")));
}

#[test]
fn a_resume_that_needs_a_retry_is_still_told_as_a_resume() {
    let mut session = in_turn();
    gives_up(&mut session, limit(at("1h")), "1m");
    run_until(&mut session, "1h 1s");
    feed(&mut session, Input::Reported(Report::Pong), at("1h 1s"));
    see(&mut session, [prompted(Author::Unpark, "1h 2s")], "1h 2s");
    retries(&mut session, transient(), None, "1h 3s");
    assert_eq!(notices(&see(&mut session, [answered("1h 9s")], "1h 9s")), [&Notice::Ended(Ending::Resumed)]);
}

#[test]
fn an_agent_whose_box_cannot_be_seen_is_not_closed_after_a_key() {
    for (typed, is_closed) in [("4s", true), ("6s", false)] {
        let mut session = in_turn();
        feed(&mut session, Input::Typed(vec![Keypress::Text('a')], at(typed)), at("6s"));
        see(&mut session, [Seen::TurnEnded], "10s");
        is(&mut session, Activity::Idle, "10s");
        let due = session.deadline();
        let effects = due.map(|due| feed(&mut session, Input::Seen(vec![]), due)).unwrap_or_default();
        assert_eq!(closes(&effects), is_closed);
    }
}

#[test]
fn a_resume_whose_turn_ends_with_no_answer_is_tried_again() {
    let mut session = in_turn();
    gives_up(&mut session, limit(at("1h")), "1m");
    run_until(&mut session, "1h 1s");
    feed(&mut session, Input::Reported(Report::Pong), at("1h 1s"));
    let effects = see(&mut session, [prompted(Author::Unpark, "1h 2s"), Seen::TurnEnded], "1h 3s");
    assert!(matches!(notices(&effects)[..], [Notice::Parked { .. }]), "{effects:?}");
    assert!(pings(&run_until(&mut session, "1h 1m")));
}

#[test]
fn a_limit_that_only_a_subagent_has_met_is_resumed_also_after_its_retries() {
    let mut session = in_turn();
    let mut effects = retries(&mut session, limit(at("1h")), Some("12s"), "10s");
    let stop = Stop { subagent: true, ..record(limit(at("1h")), at("12s")) };
    effects.extend(see(&mut session, [Seen::Event(Event::Stopped(stop)), answered("20s"), Seen::TurnEnded], "20s"));
    effects.extend(is(&mut session, Activity::Idle, "20s"));
    effects.extend(run_until(&mut session, "59m"));
    assert!(matches!(notices(&effects)[..], [Notice::Parked { .. }]) && !pings(&effects), "{effects:?}");
    assert!(pings(&run_until(&mut session, "1h 1s")));
}

#[test]
fn a_silent_bridge_stays_the_reason_though_the_user_has_just_typed() {
    let mut session = in_turn();
    gives_up(&mut session, limit(at("1h")), "1m");
    feed(&mut session, Input::Typed(vec![Keypress::Text('a')], at("59m 55s")), at("59m 55s"));
    run_until(&mut session, "1h 5s");
    see(&mut session, [], "1h 5s");
    assert!(session.saved().reason.as_ref().is_some_and(|reason| reason.contains("`fg`")));
}

#[test]
fn a_retry_outside_a_turn_leaves_the_park_alone() {
    let mut session = in_turn();
    gives_up(&mut session, limit(at("1h")), "1m");
    let mut effects = retries(&mut session, limit(at("9h")), None, "2m");
    effects.extend(run_until(&mut session, "1h 1s"));
    assert!(notices(&effects).is_empty() && pings(&effects), "{effects:?}");
}

#[test]
fn a_run_that_exits_with_0_is_over_unless_its_bridge_has_told_of_a_stop() {
    let stop = Seen::Event(Event::Stopped(record(transient(), at("10s"))));
    for (seen, is_over) in [(Seen::Retrying(transient(), None), true), (stop, false)] {
        let mut session = Session::new(Saved::new("run".parse().unwrap(), Role::Headless, START), Bench::new().rules);
        let agent = AgentProfile { needs_bridge: true, ..profile(Method::Relaunch) };
        feed(&mut session, Input::Started { program: Program::Agent(agent.into()), history: vec![] }, START);
        link(&mut session, "1s");
        see(&mut session, [seen], "10s");
        feed(&mut session, Input::Exited { code: Some(0), seen: vec![] }, at("11s"));
        assert_eq!(session.saved().exit.is_some(), is_over);
    }
}
