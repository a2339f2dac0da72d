//! A whole session.

use unpark_policy::{
    Activity, Author, CallerId, Effect, Ending, Event, Fault, Input, Keypress, Method, Note, Notice, Origin,
    OutsideText, ProcessEffect, Reason, Rebound, Request, Response, Role, Saved, Seen, Signal, State, Timer, Verb,
};

use crate::bench::*;
use crate::host::*;

#[test]
fn a_park_is_saved_before_it_is_announced_and_sets_one_near_timer() {
    let mut session = session(Method::Keys);
    let mut effects = park(&mut session);
    effects.retain(|effect| !matches!(effect, Effect::OpenUsage | Effect::CloseUsage { .. } | Effect::History(_)));
    let [.., Effect::Save(saved), Effect::Notify(Notice::Parked { resumes_at, .. })] = &effects[..] else {
        panic!("{effects:?}")
    };
    assert_eq!((saved.state, *resumes_at), (State::Parked, at("1h 500ms")));
    assert_eq!(Vec::from_iter(session.timers()), [(&Timer::Park, &at("1h 500ms"))]);
}

#[test]
fn an_agent_that_dies_in_a_tool_call_needs_the_user() {
    let mut session = session(Method::Keys);
    see(
        &mut session,
        [Seen::Activity(Activity::Busy), prompted(Author::User, "1s"), Seen::ToolCalled, answered("2s")],
        "2s",
    );
    let effects = feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at("5s"));
    assert_eq!(notices(&effects), [&Notice::NeedsHuman(Reason::DiedMidTurn("api".parse().unwrap()))]);
    assert_eq!(session.saved().state, State::NeedsHuman);
}

#[test]
fn an_unused_agent_is_hung_up_on_and_then_killed() {
    let mut session = session(Method::Keys);
    for (timer, expected) in [(Timer::Linger, Signal::HangUp), (Timer::Kill, Signal::Kill)] {
        let due = session.timers()[&timer];
        let effects = feed(&mut session, Input::Seen(vec![]), due);
        assert!(
            matches!(effects[..], [.., Effect::Process(ProcessEffect::Signal(sent))] if sent == expected),
            "{effects:?}"
        );
    }
}

#[test]
fn what_a_command_said_is_shown_here_and_is_in_no_notice() {
    let mut session = session(BY_COMMAND);
    park(&mut session);
    let effects = feed(&mut session, Input::Seen(vec![]), at("1h 500ms"));
    let Some(&Effect::Run { run, .. }) = effects.last() else { panic!("{effects:?}") };
    let fault = Fault { reason: Reason::DidNotStart, said: Some(OutsideText("token=hush".into())) };
    let effects = feed(&mut session, Input::Ran { run, fault: Some(fault) }, at("1h 6s"));
    assert_eq!(notices(&effects), [&Notice::NeedsHuman(Reason::DidNotStart)]);
    assert!(session.saved().reason.as_ref().unwrap().ends_with("token=hush"));
}

#[test]
fn a_resume_waits_for_its_preparation_and_can_be_cancelled_meanwhile() {
    for cancels in [false, true] {
        let mut session = session(Method::Command { warm_up: Default::default(), prompts: true, prepares: true });
        park(&mut session);
        let effects = feed(&mut session, Input::Seen(vec![]), at("1h 500ms"));
        assert!(matches!(effects.last(), Some(Effect::Prepare)), "{effects:?}");
        if cancels {
            feed(&mut session, Input::Request(CallerId(1), Origin::Process(1), Request::Cancel), at("1h 1s"));
        }
        let effects = feed(&mut session, Input::Prepared(None), at("1h 2s"));
        assert_eq!(effects.iter().any(|effect| matches!(effect, Effect::Run { .. })), !cancels);
    }
}

#[test]
fn what_was_said_outside_is_left_out_of_a_trace() {
    let fault = Fault { reason: Reason::DidNotStart, said: Some(OutsideText("token=hush".into())) };
    let input = Input::BadSettings(fault);
    let trace = format!("{input:?}");
    let effects = feed(&mut session(Method::Keys), input, START);
    assert!(effects.len() == 2 && !format!("{trace} {effects:?}").contains("hush"), "{trace} {effects:?}");
}

#[test]
fn a_reopened_agent_that_takes_up_a_queued_resume_has_resumed() {
    let mut first = session(BY_COMMAND);
    park(&mut first);
    let mut session = start(first.saved().clone().reopened(Role::Supervised, at("1h")), BY_COMMAND);
    let mut effects = see(&mut session, [prompted(Author::Unpark, "1h 3s")], "1h 3s");
    effects.extend(see(&mut session, [answered("1h 9s")], "1h 9s"));
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::Resumed)]);
}

#[test]
fn text_that_can_never_be_sent_is_refused_at_once() {
    let mut session = session(Method::Keys);
    see(&mut session, [Seen::Activity(Activity::Busy)], "1s");
    let effects = call(&mut session, Verb::Prompt("/clear".into()), "2s");
    assert!(matches!(effects[..], [.., Effect::Respond(_, Response::Refused(_))]), "{effects:?}");
}

#[test]
fn a_cause_is_logged_before_its_notice() {
    let mut session = session(Method::Keys);
    park(&mut session);
    let effects = feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at("2m"));
    assert!(
        matches!(effects[..], [Effect::Save(_), Effect::Log(Note::Exited(_)), Effect::Notify(_), ..]),
        "{effects:?}"
    );
}

#[test]
fn a_turn_with_no_record_of_its_end_is_over_once_the_transcript_has_had_its_time() {
    let mut session = session(Method::Keys);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "1s"), answered("2s")], "2s");
    see(&mut session, [Seen::Activity(Activity::Idle)], "9s");
    assert_eq!(session.saved().state, State::Working);
    run_until(&mut session, "11s");
    assert_eq!(session.saved().state, State::Idle);

    see(&mut session, [Seen::Activity(Activity::Dialog)], "20s");
    let effects = feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at("21s"));
    assert_eq!((notices(&effects), session.saved().state), (vec![], State::Exited));
}

#[test]
fn a_prompt_that_never_shows_is_reported_and_a_new_conversation_ends_that() {
    let mut session = session(Method::Keys);
    call(&mut session, Verb::Send("go".into()), "5s");
    assert_eq!(notices(&run_until(&mut session, "1m")), [&Notice::NeedsHuman(Reason::PromptLost)]);
    assert_eq!(session.saved().state, State::NeedsHuman);
    see(&mut session, [Seen::Event(Event::NewConversation)], "2m");
    assert_eq!(session.saved().state, State::Idle);
}

#[test]
fn a_run_that_exits_cleanly_on_ctrl_c_has_not_carried_on() {
    let mut session = start(Saved::new("api".parse().unwrap(), Role::Headless, START), Method::Relaunch);
    park(&mut session);
    feed(&mut session, Input::Signalled(Signal::Interrupt), at("2m"));
    let effects = feed(&mut session, Input::Exited { code: Some(0), seen: vec![] }, at("2m"));
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::Quit)]);
}

#[test]
fn a_draft_that_cannot_be_stashed_names_the_binding() {
    let mut session = session(Method::Keys);
    see(&mut session, [Seen::Rebound(Rebound { stash: true, ..Rebound::default() })], "1s");
    feed(&mut session, Input::Typed(vec![Keypress::Text('a')], at("2s")), at("2s"));
    park(&mut session);
    run_until(&mut session, "2h");
    assert!(session.saved().reason.as_ref().unwrap().starts_with("your key bindings change Ctrl+S"));
}

#[test]
fn a_reopened_agents_dialog_gets_no_esc_though_the_clock_was_set_back() {
    let mut first = session(Method::Keys);
    park(&mut first);
    let mut session = start(first.saved().clone().reopened(Role::Supervised, at("10s")), Method::Keys);
    let stop = Seen::Event(Event::Stopped(first.saved().park().unwrap().stop.clone()));
    see(&mut session, [stop, Seen::Activity(Activity::Dialog)], "2m");
    feed(&mut session, Input::Typed(vec![Keypress::Arrow], at("3m")), at("3m"));
    assert_eq!(notices(&run_until(&mut session, "2h")), [&Notice::NeedsHuman(Reason::StartUpDialog)]);
}

#[test]
fn a_keypress_costs_no_effect() {
    let effects = feed(&mut session(Method::Keys), Input::Typed(vec![Keypress::Text('a')], at("1s")), at("1s"));
    assert!(effects.is_empty(), "{effects:?}");
}

#[test]
fn a_stop_that_needs_the_user_is_told_of_although_the_agent_dies_before_its_record() {
    let mut session = session(Method::Keys);
    assert!(notices(&see(&mut session, [Seen::Event(Event::Stopped(marker(incurable(), at("1m"))))], "1m")).is_empty());
    let effects = feed(&mut session, Input::Exited { code: None, seen: vec![] }, at("1m 100ms"));
    assert!(matches!(notices(&effects)[..], [Notice::NeedsHuman(_)]), "{effects:?}");
}
