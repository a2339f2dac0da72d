//! A whole session, with a host that answers every question at once.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{
    Access, Activity, AgentProfile, Author, Conversation, Effect, Event, Facts, Fault, Identifier, Input, Method,
    Notice, OutsideText, Place, ProcessEffect, Program, Reason, Role, Saved, Seen, Session, Signal, State, Timer,
};

use crate::bench::{Bench, START, at, limit, record};

const BY_COMMAND: Method = Method::Command { warm_up: SignedDuration::ZERO, prompts: true };

fn session(method: Method) -> Session {
    let mut session = Session::new(Saved::new("api".parse().unwrap(), Role::Supervised, START), Bench::new().rules);
    let agent = AgentProfile { name: Identifier::new("agent"), title: "Agent", method, defect: None, caveat: None };
    let conversation = Conversation { id: "one".into(), transcript: Some("one.jsonl".into()), cwd: None };
    let history = vec![Seen::Conversation(conversation), Seen::Activity(Activity::Idle)];
    feed(&mut session, Input::Started { program: Program::Agent(agent.into()), history }, START);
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
    assert_eq!((saved.state, *resumes_at), (State::Parked, at("1h 5s")));
    assert_eq!(Vec::from_iter(session.timers()), [(&Timer::Park, &at("1h 5s"))]);
}

#[test]
fn an_agent_that_dies_in_a_tool_call_needs_the_user() {
    let mut session = session(Method::Keys);
    let turn = [Event::Prompted { at: at("1s"), by: Author::User }, Event::Answered { at: at("2s") }].map(Seen::Event);
    let [prompted, answered] = turn;
    feed(
        &mut session,
        Input::Seen(vec![Seen::Activity(Activity::Busy), prompted, Seen::ToolCalled, answered]),
        at("2s"),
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
    let effects = feed(&mut session, Input::Seen(vec![]), at("1h 5s"));
    let Some(&Effect::Run { run, .. }) = effects.last() else { panic!("{effects:?}") };
    let fault = Fault { reason: Reason::DidNotStart, said: Some(OutsideText("token=hush".into())) };
    let effects = feed(&mut session, Input::Ran { run, fault: Some(fault) }, at("1h 6s"));
    assert_eq!(notices(&effects), [&Notice::NeedsHuman(Reason::DidNotStart)]);
    assert!(session.saved().reason.as_ref().unwrap().ends_with("token=hush"));
}
