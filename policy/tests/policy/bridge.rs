//! A session with a bridge: its timing, its facts, the client's own retry, and a move to the background.

use jiff::Timestamp;
use unpark_policy::{
    Abilities, Activity, Author, CallerId, ClientWait, Conversation, Duplicate, Effect, Ending, Event, Input, Keypress,
    Method, Notice, Order, Origin, ProcessEffect, Reason, Report, Request, Role, Rules, Saved, Seen, Session, State,
    Way, Window, WindowKind,
};

use crate::bench::*;
use crate::host::*;

const ALL: Abilities = Abilities { submit: true, silence: true, show: true, report: true, hold: false, turns: false };

fn linked() -> Session {
    let mut session = session(Method::Keys);
    feed(&mut session, Input::Linked(ALL), at("1s"));
    session
}

fn beside_the_clients_wait() -> Session {
    let mut session = linked();
    park(&mut session);
    see(&mut session, [Seen::ClientWait(ClientWait::Armed)], "1m");
    session
}

fn report(session: &mut Session, report: Report, time: &str) -> Vec<Effect> {
    feed(session, Input::Reported(report), at(time))
}

fn cancel(session: &mut Session, time: &str) -> Vec<Effect> {
    feed(session, Input::Request(CallerId(1), Origin::Process(1), Request::Cancel), at(time))
}

fn state(state: Activity) -> Report {
    Report::State { state }
}

/// Runs the timers with a bridge that answers at once, and names each key and each submission with its time.
fn deeds_until(session: &mut Session, time: &str) -> Vec<(&'static str, Timestamp)> {
    let mut deeds = Vec::new();
    while let Some(due) = session.deadline().filter(|&due| due <= at(time)) {
        let mut effects = feed(session, Input::Seen(vec![]), due);
        if pings(&effects) {
            effects.extend(feed(session, Input::Reported(Report::Pong), due));
        }
        deeds.extend(effects.iter().filter_map(|effect| match effect {
            Effect::Press(key) => Some((key.name(), due)),
            Effect::Order(Order::Submit { .. }) => Some(("submit", due)),
            Effect::Order(Order::Silence) => Some(("silence", due)),
            _ => None,
        }));
    }
    deeds
}

#[test]
fn a_resume_waits_for_a_pause_in_typing_and_not_for_a_quiet_keyboard() {
    for (typed, submitted) in [("59m 55s", "1h 500ms"), ("59m 59s", "1h 2s")] {
        let key = Input::Typed(vec![Keypress::Text('!')], at(typed));
        for (role, input) in [(Role::Supervised, key), (Role::Adopted, Input::Reported(Report::Typing))] {
            let mut session = start(Saved::new("api".parse().unwrap(), role, START), Method::Keys);
            feed(&mut session, Input::Linked(ALL), at("1s"));
            park(&mut session);
            feed(&mut session, input, at(typed));
            assert_eq!(deeds_until(&mut session, "1h 40s"), [("submit", at(submitted))]);
        }
    }
}

#[test]
fn the_esc_for_a_menu_still_waits_for_a_quiet_keyboard_and_the_text_follows_it_at_once() {
    let mut session = linked();
    park(&mut session);
    report(&mut session, state(Activity::Dialog), "2m");
    feed(&mut session, Input::Typed(vec![Keypress::Arrow], at("59m 55s")), at("59m 55s"));
    assert_eq!(deeds_until(&mut session, "1h 25s"), [("Esc", at("1h 25s"))]);
    report(&mut session, state(Activity::Idle), "1h 25s 50ms");
    let effects = report(&mut session, Report::Pong, "1h 25s 60ms");
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Submit { .. }))), "{effects:?}");
}

#[test]
fn a_question_gets_nothing_whichever_of_the_two_reports_it() {
    for input in [Input::Reported(state(Activity::Asking)), Input::Seen(vec![Seen::Activity(Activity::Asking)])] {
        let mut session = linked();
        park(&mut session);
        feed(&mut session, input, at("2m"));
        assert_eq!(deeds_until(&mut session, "2h"), []);
    }
}

#[test]
fn an_empty_box_by_the_bridges_word_allows_the_esc_that_cancels_the_clients_wait() {
    for (present, keys) in [(false, 1), (true, 0)] {
        let mut session = beside_the_clients_wait();
        feed(&mut session, Input::Typed(vec![Keypress::Text('a'), Keypress::Other], at("2m")), at("2m"));
        report(&mut session, Report::Draft { present }, "2m");
        let effects = cancel(&mut session, "3m");
        assert_eq!(effects.iter().filter(|effect| matches!(effect, Effect::Press(_))).count(), keys);
    }
}

#[test]
fn where_no_esc_is_safe_a_bridge_that_answers_silences_the_clients_wait() {
    for (abilities, answers) in [(ALL, true), (ALL, false), (Abilities { silence: false, ..ALL }, true)] {
        let mut session = session(Method::Keys);
        feed(&mut session, Input::Linked(abilities), at("1s"));
        park(&mut session);
        see(&mut session, [Seen::ClientWait(ClientWait::Armed)], "1m");
        report(&mut session, Report::Draft { present: true }, "2m");
        let mut effects = cancel(&mut session, "3m");
        effects.extend(answers.then(|| report(&mut session, Report::Pong, "3m 10ms")).into_iter().flatten());
        effects.extend(run_until(&mut session, "4m"));
        let is_silenced = effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Silence)));
        let is_warned = notices(&effects).iter().any(|notice| matches!(notice, Notice::Warning(_)));
        assert_eq!((is_silenced, is_warned), (abilities.silence && answers, !is_silenced));
    }
}

#[test]
fn a_silence_by_the_bridge_is_repeated_to_the_next_and_leaves_the_users_esc_its_meaning() {
    let mut session = beside_the_clients_wait();
    report(&mut session, Report::Draft { present: true }, "2m");
    let rules = Rules { paused_until: Some(Timestamp::MAX), ..session.rules().clone() };
    feed(&mut session, Input::Rules(rules.into()), at("3m"));
    assert_eq!(deeds_until(&mut session, "1h 1s"), [("silence", at("1h"))]);

    let effects = feed(&mut session, Input::Linked(ALL), at("1h 5s"));
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Silence))));
    let effects = see(&mut session, [Seen::Event(Event::ClientWaitCancelled { at: at("1h 9s") })], "1h 9s");
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::UserEscaped)]);
}

#[test]
fn a_resume_that_the_client_holds_needs_the_user_until_it_is_let_through() {
    let (mut session, reason) = (linked(), Reason::from("it is held"));
    park(&mut session);
    assert!(notices(&see(&mut session, [Seen::ResumeHeld(reason.clone())], "2m")).is_empty());
    deeds_until(&mut session, "1h 1s");
    let effects = see(&mut session, [Seen::ResumeHeld(reason.clone())], "1h 1s");
    assert_eq!(notices(&effects), [&Notice::NeedsHuman(reason)]);
    let effects = see(&mut session, [prompted(Author::Unpark, "2h"), answered("2h 1s")], "2h 1s");
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::Resumed)]);
}

#[test]
fn an_agent_with_a_draft_is_not_closed_as_unused() {
    for present in [false, true] {
        let mut session = linked();
        report(&mut session, Report::Draft { present }, "1m");
        let closes = run_until(&mut session, "3d").iter().any(|effect| matches!(effect, Effect::Process(_)));
        assert_eq!(closes, !present);
    }
}

#[test]
fn a_limit_that_names_no_reset_takes_that_of_the_full_window() {
    let mut session = linked();
    let window = |kind, used_percent, reset| Window { kind, used_percent, resets_at: Some(at(reset)) };
    let windows = vec![window(WindowKind::FiveHour, 100.0, "2h"), window(WindowKind::SevenDay, 60.0, "3d")];
    report(&mut session, Report::Windows { windows }, "1m");
    see(&mut session, [Seen::Event(Event::Stopped(record(limit_without_reset(), at("1m"))))], "1m");
    assert_eq!(session.saved().resets_at(), Some(at("2h")));
}

fn retrying() -> Session {
    let mut session = linked();
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "1m")], "1m");
    let effects = report(&mut session, Report::Retrying { resets_at: at("1h") }, "1m 1s");
    assert!(matches!(notices(&effects)[..], [Notice::Parked { .. }]));
    assert!(notices(&report(&mut session, Report::Retrying { resets_at: at("1h") }, "1m 31s")).is_empty());
    session
}

#[test]
fn the_clients_own_retry_is_shown_and_nothing_is_sent() {
    let mut session = retrying();
    assert_eq!((session.saved().state, session.saved().resumes_at), (State::Parked, Some(at("1h"))));
    // As after an adoption, it does not know that a turn is open.
    see(&mut session, [Seen::TurnEnded], "2m");
    assert_eq!(deeds_until(&mut session, "2h"), []);
    assert_eq!(session.saved().state, State::Resuming);
    assert_eq!(notices(&see(&mut session, [answered("2h")], "2h")), [&Notice::Ended(Ending::WorkWentOn)]);
}

#[test]
fn a_retry_that_the_user_ends_is_not_taken_over() {
    let mut session = retrying();
    report(&mut session, state(Activity::Idle), "5m");
    assert_eq!(notices(&run_until(&mut session, "6m")), [&Notice::Ended(Ending::Interrupted)]);
    assert_eq!(deeds_until(&mut session, "2h"), []);
}

#[test]
fn a_retry_that_ends_in_an_error_becomes_an_ordinary_park() {
    let mut session = retrying();
    report(&mut session, state(Activity::Idle), "5m");
    see(&mut session, [Seen::Event(Event::Stopped(record(limit(at("1h")), at("5m"))))], "5m 1s");
    assert_eq!(deeds_until(&mut session, "1h 30s"), [("submit", at("1h 500ms"))]);
}

fn moved() -> Session {
    let mut session = linked();
    park(&mut session);
    let to = Conversation { id: "two".into(), transcript: None, cwd: None };
    see(&mut session, [Seen::Moved { to, at: at("2m") }], "2m");
    session
}

#[test]
fn a_terminal_that_its_conversation_has_left_gets_no_key() {
    let mut session = moved();
    see(&mut session, [Seen::RunsIn(Some(7)), Seen::Activity(Activity::Dialog)], "2m 1s");
    assert_eq!((session.saved().delivery, deeds_until(&mut session, "2h")), (None, vec![]));
    assert_eq!(session.saved().state, State::NeedsHuman);
}

#[test]
fn a_session_outlives_the_process_that_its_conversation_has_left() {
    let mut session = moved();
    let effects = feed(&mut session, Input::Exited { code: Some(0), seen: vec![] }, at("2m 1s"));
    assert!(matches!(effects.last(), Some(Effect::Process(ProcessEffect::Observe(Some(0))))), "{effects:?}");
    see(&mut session, [Seen::RunsIn(Some(7)), Seen::Activity(Activity::Idle)], "2m 2s");
    feed(&mut session, Input::Linked(ALL), at("2m 3s"));
    assert_eq!(session.saved().delivery, Some(Way::Bridge));
    assert_eq!(deeds_until(&mut session, "1h 30s"), [("submit", at("1h 500ms"))]);
}

#[test]
fn a_conversation_that_never_arrives_in_the_background_is_told_of() {
    let effects = run_until(&mut moved(), "3m");
    assert_eq!(notices(&effects), [&Notice::NeedsHuman(Reason::LostInBackground)]);
}

#[test]
fn a_draft_that_came_with_no_key_is_not_sent_when_the_bridge_dies() {
    let mut session = linked();
    report(&mut session, Report::Draft { present: true }, "2s");
    park(&mut session);
    feed(&mut session, Input::Unlinked(None), at("2m"));
    assert_eq!(deeds_until(&mut session, "2h"), []);
}

#[test]
fn unparks_own_paste_is_not_taken_for_typing() {
    let mut session = linked();
    park(&mut session);
    assert_eq!(deeds_until(&mut session, "1h 500ms"), [("submit", at("1h 500ms"))]);
    report(&mut session, Report::Refused { id: 1 }, "1h 510ms");
    assert_eq!(deeds_until(&mut session, "1h 1s 500ms"), [("paste", at("1h 1s 500ms"))]);
    report(&mut session, Report::Typing, "1h 1s 510ms");
    assert!(matches!(deeds_until(&mut session, "1h 2s")[..], [("Enter", _)]));
}

#[test]
fn a_box_that_unpark_has_just_pasted_into_gets_no_esc() {
    let mut session = beside_the_clients_wait();
    report(&mut session, Report::Draft { present: false }, "1m");
    deeds_until(&mut session, "1h 500ms");
    report(&mut session, Report::Refused { id: 1 }, "1h 510ms");
    assert_eq!(deeds_until(&mut session, "1h 1s 500ms"), [("paste", at("1h 1s 500ms"))]);
    let effects = cancel(&mut session, "1h 1s 501ms");
    assert!(!effects.iter().any(|effect| matches!(effect, Effect::Press(_))), "{effects:?}");
}

#[test]
fn a_subagents_retry_leaves_the_main_threads_park_alone() {
    let mut session = linked();
    park(&mut session);
    report(&mut session, Report::Retrying { resets_at: at("1h") }, "2m");
    assert_eq!(deeds_until(&mut session, "1h 30s"), [("submit", at("1h 500ms"))]);
}

#[test]
fn the_clients_own_wait_is_silenced_when_another_process_gets_the_resume() {
    let other = Duplicate { pid: 2, session: None, is_older: true };
    for others in [vec![], vec![other]] {
        let mut session = linked();
        see(&mut session, [Seen::Duplicates(others.clone())], "1m");
        let effects = feed(&mut session, Input::Seen(vec![prompted(Author::Unpark, "1h")]), at("1h"));
        assert_eq!(effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Silence))), !others.is_empty());
    }
}

#[test]
fn a_cancel_during_the_clients_retry_also_silences_the_wait_that_follows_its_stop() {
    let mut session = linked();
    see(&mut session, [prompted(Author::User, "20s"), Seen::Activity(Activity::Busy)], "20s");
    report(&mut session, Report::Retrying { resets_at: at("1h") }, "30s");
    cancel(&mut session, "40s");
    deeds_until(&mut session, "59s");
    let stop = Seen::Event(Event::Stopped(record(limit(at("1h")), at("1m"))));
    see(&mut session, [stop, Seen::ClientWait(ClientWait::Armed), Seen::Activity(Activity::Idle)], "1m");
    assert_eq!(deeds_until(&mut session, "2m").first().map(|deed| deed.0), Some("Esc"));
}
