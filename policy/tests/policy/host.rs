//! A host for a whole session, which answers every question at once.

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{
    Access, Activity, AgentProfile, Author, Call, CallerId, Check, Conversation, Effect, Event, Facts, HistoryEvent,
    Identifier, Input, Method, Notice, Order, Origin, Period, Place, Program, Request, Role, Saved, Seen, Session,
    StoredTask, Task, Usage, Verb,
};

use crate::bench::{Bench, START, at, limit, record};

pub const CHECKED: u64 = 5000;
pub const BY_COMMAND: Method = Method::Command { warm_up: SignedDuration::ZERO, prompts: true, prepares: false };

pub fn session(method: Method) -> Session {
    start(Saved { allow_prompts: true, ..Saved::new("api".parse().unwrap(), Role::Supervised, START) }, method)
}

pub fn profile(method: Method) -> AgentProfile {
    AgentProfile {
        name: Identifier::new("agent"),
        title: "Agent",
        method,
        has_account: true,
        needs_bridge: method == Method::Bridge,
        defect: None,
        caveat: None,
    }
}

pub fn start(saved: Saved, method: Method) -> Session {
    let (now, mut session) = (saved.started, Session::new(saved.clone(), Bench::new().rules));
    let conversation = Conversation { id: "one".into(), transcript: Some("one.jsonl".into()), cwd: None };
    let history = vec![Seen::Conversation(conversation), Seen::Activity(Activity::Idle)];
    feed(&mut session, Input::Started { program: Program::Agent(profile(method).into()), history }, now);
    session
}

pub fn feed(session: &mut Session, input: Input, now: Timestamp) -> Vec<Effect> {
    feed_sharing(session, input, now, &mut None)
}

/// Without `shared`, the session goes by its own copy of the account's usage.
pub fn feed_sharing(
    session: &mut Session,
    input: Input,
    now: Timestamp,
    shared: &mut Option<&mut Usage>,
) -> Vec<Effect> {
    carry_out(session, input, now, shared, &Place { folder: "project".into(), worktree: None, branch: None })
}

pub fn feed_on_branch(session: &mut Session, input: Input, time: &str, branch: &str) -> Vec<Effect> {
    let place = Place { folder: "project".into(), worktree: Some("project".into()), branch: Some(branch.into()) };
    carry_out(session, input, at(time), &mut None, &place)
}

fn carry_out(
    session: &mut Session,
    input: Input,
    now: Timestamp,
    shared: &mut Option<&mut Usage>,
    here: &Place,
) -> Vec<Effect> {
    let mut effects = session.handle(input, now);
    if let (Some(Effect::CloseUsage { changed: Some(changed), .. }), Some(usage)) = (effects.first(), &mut *shared) {
        usage.clone_from(changed);
    }
    let place = here.clone();
    let answer = match effects.last() {
        Some(Effect::Locate(_)) => Input::Located(place),
        Some(Effect::ClaimSlot(_)) => Input::Slot(0),
        Some(Effect::OpenUsage) => {
            Input::UsageOpened { usage: shared.as_deref().cloned().map(Box::new), gone: vec![], place: Some(place) }
        }
        Some(Effect::Claim(_)) => Input::Claimed { ours: true },
        Some(Effect::Probe(_)) => Input::Probed {
            facts: Facts { access: Access::Full, place: Some(place), ..Facts::default() },
            seen: vec![],
        },
        Some(Effect::StoreTask(task)) => Input::TaskStored(Ok(task.text.trim_start_matches("task ").parse().unwrap())),
        Some(&Effect::ReadTask(id)) => Input::TaskRead(id, StoredTask::Open(task(id.0))),
        _ => return effects,
    };
    effects.extend(carry_out(session, answer, now, shared, here));
    effects
}

/// Its text gives its id, and from [`CHECKED`] on it has a check.
pub fn task(id: u64) -> Task {
    let until = (id >= CHECKED).then(|| Check { command: "make".into(), rounds: 4, timeout: Period::mins(30) });
    Task { text: format!("task {id}"), until }
}

pub fn request(session: &mut Session, request: Request, time: &str) -> Vec<Effect> {
    feed(session, Input::Request(CallerId(1), Origin::Process(1), request), at(time))
}

pub fn history(effects: &[Effect]) -> Vec<&HistoryEvent> {
    effects.iter().filter_map(|effect| if let Effect::History(event) = effect { Some(event) } else { None }).collect()
}

pub fn park(session: &mut Session) -> Vec<Effect> {
    feed(session, Input::Seen(vec![Seen::Event(Event::Stopped(record(limit(at("1h")), at("1m"))))]), at("1m"))
}

pub fn see<const N: usize>(session: &mut Session, seen: [Seen; N], time: &str) -> Vec<Effect> {
    feed(session, Input::Seen(seen.into()), at(time))
}

pub fn prompted(by: Author, time: &str) -> Seen {
    Seen::Event(Event::Prompted { at: at(time), by })
}

pub fn answered(time: &str) -> Seen {
    Seen::Event(Event::Answered { at: at(time) })
}

pub fn call(session: &mut Session, verb: Verb, time: &str) -> Vec<Effect> {
    let request = Request::Call(Call { verb, timeout: Period::mins(5), by_user: false });
    feed(session, Input::Request(CallerId(1), Origin::Process(1), request), at(time))
}

/// Lets every timer run that is due by then.
pub fn run_until(session: &mut Session, time: &str) -> Vec<Effect> {
    let mut effects = Vec::new();
    while let Some(due) = session.deadline().filter(|&due| due <= at(time)) {
        effects.extend(feed(session, Input::Seen(vec![]), due));
        assert_ne!(session.deadline(), Some(due), "a timer was left in the past");
    }
    effects
}

pub fn notices(effects: &[Effect]) -> Vec<&Notice> {
    effects.iter().filter_map(|effect| if let Effect::Notify(notice) = effect { Some(notice) } else { None }).collect()
}

pub fn pings(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Ping)))
}
