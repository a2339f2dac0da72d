//! A whole session, with a host that answers every question at once.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{
    Access, Activity, AgentProfile, Author, Call, CallerId, Conversation, Effect, Ending, Event, Facts, Fault,
    Identifier, Input, Keypress, Method, Note, Notice, Origin, OutsideText, Period, Place, ProcessEffect, Program,
    Reason, Rebound, Request, Response, Role, Saved, Seen, Session, Signal, State, Timer, Verb,
};

use crate::bench::{Bench, START, at, limit, record};

const BY_COMMAND: Method = Method::Command { warm_up: SignedDuration::ZERO, prompts: true };

fn session(method: Method) -> Session {
    start(Saved { allow_prompts: true, ..Saved::new("api".parse().unwrap(), Role::Supervised, START) }, method)
}

fn start(saved: Saved, method: Method) -> Session {
    let (now, mut session) = (saved.started, Session::new(saved.clone(), Bench::new().rules));
    let agent = AgentProfile { name: Identifier::new("agent"), title: "Agent", method, defect: None, caveat: None };
    let conversation = Conversation { id: "one".into(), transcript: Some("one.jsonl".into()), cwd: None };
    let history = vec![Seen::Conversation(conversation), Seen::Activity(Activity::Idle)];
    feed(&mut session, Input::Started { program: Program::Agent(agent.into()), history }, now);
    session
}

fn feed(session: &mut Session, input: Input, now: Timestamp) -> Vec<Effect> {
    let mut effects = session.handle(input, now);
    let place = Place { folder: "project".into(), worktree: None, branch: None };
    let answer = match effects.last() {
        Some(Effect::Locate(_)) => Input::Located(place),
        Some(Effect::ClaimSlot(_)) => Input::Slot(0),
        Some(Effect::Claim(_)) => Input::Claimed { ours: true },
        Some(Effect::Probe(_)) => Input::Probed {
            facts: Facts { access: Access::Full, place: Some(place), ..Facts::default() },
            seen: vec![],
        },
        _ => return effects,
    };
    effects.extend(feed(session, answer, now));
    effects
}

fn park(session: &mut Session) -> Vec<Effect> {
    feed(session, Input::Seen(vec![Seen::Event(Event::Stopped(record(limit(at("1h")), at("1m"))))]), at("1m"))
}

fn see<const N: usize>(session: &mut Session, seen: [Seen; N], time: &str) -> Vec<Effect> {
    feed(session, Input::Seen(seen.into()), at(time))
}

fn prompted(by: Author, time: &str) -> Seen {
    Seen::Event(Event::Prompted { at: at(time), by })
}

fn answered(time: &str) -> Seen {
    Seen::Event(Event::Answered { at: at(time) })
}

fn call(session: &mut Session, verb: Verb, time: &str) -> Vec<Effect> {
    let request = Request::Call(Call { verb, timeout: Period::mins(5) });
    feed(session, Input::Request(CallerId(1), Origin::Process(1), request), at(time))
}

/// Lets every timer run that is due by then.
fn run_until(session: &mut Session, time: &str) -> Vec<Effect> {
    let mut effects = Vec::new();
    while let Some(due) = session.deadline().filter(|&due| due <= at(time)) {
        effects.extend(feed(session, Input::Seen(vec![]), due));
        assert_ne!(session.deadline(), Some(due), "a timer was left in the past");
    }
    effects
}

fn notices(effects: &[Effect]) -> Vec<&Notice> {
    effects.iter().filter_map(|effect| if let Effect::Notify(notice) = effect { Some(notice) } else { None }).collect()
}

#[test]
fn a_park_is_saved_before_it_is_announced_and_sets_one_near_timer() {
    let mut session = session(Method::Keys);
    let effects = park(&mut session);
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
