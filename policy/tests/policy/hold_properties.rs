//! What holds for a session with a quota, for any order of inputs, sensible or not.

use std::collections::BTreeSet;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use unpark_policy::{
    Access, Activity, Author, CallerId, Effect, Event, Facts, HoldCause, Input, Keypress, Method, Order, Origin, Place,
    Reading, Report, Request, Role, Saved, Seen, Session, Share, StepEnd, Timer, Window,
};

use crate::bench::*;
use crate::holds::HOLDS;
use crate::host::start;
use crate::usage::{five_hour, weekly};

/// No input needs as many answers from the host.
const ROUNDS: usize = 30;

#[derive(Clone, Debug)]
enum Step {
    Ask,
    End { which: Index, answered: bool, aborted: bool, used: f64 },
    Read { used: f64, has_reset: bool },
    Prompt(Author),
    Queue,
    Key,
    Attach(bool),
    Link(bool),
    Show(Activity),
    Limit,
    Request(Request),
    Settings { use_credits: bool, keep: f64, pause: Option<&'static str> },
    SwitchBranch,
    Exit(u8),
    Pass(&'static str),
    SetBack(&'static str),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let used = || select(&[0.0, 49.0, 60.0, 94.0, 98.0, 100.0][..]);
    let time = || select(&["50ms", "2s", "12s", "11m", "1h", "5h 1s"][..]);
    let authors = vec![Author::User, Author::Caller, Author::Unpark, Author::Background];
    let activities = vec![Activity::Idle, Activity::Busy, Activity::Asking];
    let requests = vec![Request::Resume, Request::Cancel, Request::Exclude(true), Request::Exclude(false)];
    let step = prop_oneof![
        16 => Just(Step::Ask),
        10 => (any::<Index>(), any::<bool>(), prop::bool::weighted(0.2), used())
            .prop_map(|(which, answered, aborted, used)| Step::End { which, answered, aborted, used }),
        6 => (used(), prop::bool::weighted(0.9)).prop_map(|(used, has_reset)| Step::Read { used, has_reset }),
        3 => select(authors).prop_map(Step::Prompt),
        3 => select(vec![Step::Queue, Step::Key, Step::Attach(true), Step::Attach(false)]),
        3 => prop::bool::weighted(0.8).prop_map(Step::Link),
        3 => select(activities).prop_map(Step::Show),
        3 => select(requests).prop_map(Step::Request),
        2 => (any::<bool>(), select(&[0.0, 50.0, 100.0][..]), prop::option::of(time()))
            .prop_map(|(use_credits, keep, pause)| Step::Settings { use_credits, keep, pause }),
        4 => select(vec![Step::Limit, Step::SwitchBranch]),
        1 => (0..2u8).prop_map(Step::Exit),
        12 => time().prop_map(Step::Pass),
        1 => time().prop_map(Step::SetBack),
    ];
    prop::collection::vec(step, 1..60)
}

/// A host and a bridge.
struct World {
    session: Session,
    now: Timestamp,
    branch: u32,
    is_linked: bool,
    last_id: u32,
    /// The steps that have not ended, those of them that are kept back, and those that have been told nothing.
    open: Vec<u32>,
    kept: BTreeSet<u32>,
    untold: BTreeSet<u32>,
}

impl World {
    fn new(role: Role) -> Self {
        let method = if role == Role::Headless { Method::Relaunch } else { Method::Keys };
        let session = start(Saved::new("api".parse().unwrap(), role, START), method);
        let (open, kept, untold) = Default::default();
        Self { session, now: START, branch: 0, is_linked: false, last_id: 0, open, kept, untold }
    }

    fn feed(&mut self, mut input: Input) {
        for _ in 0..ROUNDS {
            let effects = self.session.handle(input, self.now);
            effects.iter().for_each(|effect| self.obey(effect));
            let Some(answer) = effects.last().and_then(|effect| self.answer(effect)) else { return self.check() };
            input = answer;
        }
        panic!("an input did not settle");
    }

    fn obey(&mut self, effect: &Effect) {
        match effect {
            Effect::Order(Order::Go { id } | Order::End { id }) => {
                assert!(self.kept.remove(id), "step {id} was decided twice");
                self.untold.remove(id);
            }
            Effect::Order(Order::Wait { id, .. }) => _ = self.untold.remove(id),
            _ => {}
        }
    }

    fn answer(&self, effect: &Effect) -> Option<Input> {
        let branch = Some(self.branch.to_string());
        let place = Place { folder: "project".into(), worktree: Some("project".into()), branch };
        Some(match effect {
            Effect::Locate(_) => Input::Located(place),
            Effect::ClaimSlot(_) => Input::Slot(0),
            Effect::OpenUsage => Input::UsageOpened { usage: None, gone: vec![], place: Some(place) },
            Effect::Claim(_) => Input::Claimed { ours: true },
            Effect::Probe(_) => Input::Probed {
                facts: Facts { access: Access::Full, place: Some(place), ..Facts::default() },
                seen: vec![],
            },
            _ => return None,
        })
    }

    fn check(&self) {
        if self.session.saved().exit.is_some() {
            return;
        }
        let timers = self.session.timers();
        assert!(self.untold.is_empty(), "a step got no answer");
        let is_paused = self.session.saved().hold.as_ref().is_some_and(|hold| hold.cause == HoldCause::Pause);
        assert!(self.kept.is_empty() || is_paused || timers.contains_key(&Timer::Hold), "a step waits with no timer");
    }

    fn windows(&self, used: f64, has_reset: bool) -> Vec<Window> {
        let hours = self.now.duration_since(START).as_hours().max(0) / 5 * 5 + 5;
        let window = five_hour(used, &format!("{hours}h"));
        vec![Window { resets_at: window.resets_at.filter(|_| has_reset), ..window }, weekly(used / 2.0, "7d")]
    }

    fn lose_steps(&mut self, is_linked: bool) {
        (self.is_linked, self.kept) = (is_linked, BTreeSet::new());
    }

    fn pass(&mut self, time: &str) {
        let (end, mut wakes, mut overdue) = (self.now + span(time), 0, 0);
        while let Some(due) = self.session.deadline().filter(|&due| due <= end) {
            // A rule may ask for one more look at once.
            overdue = if due <= self.now { overdue + 1 } else { 0 };
            assert!(overdue < 3, "a timer was left in the past: {:?}", self.session.timers());
            (self.now, wakes) = (self.now.max(due), wakes + 1);
            assert!(wakes < 50 + span(time).as_secs() / 10, "a timer is busy: {:?}", self.session.timers());
            self.feed(Input::Seen(vec![]));
        }
        self.now = end;
    }

    fn take(&mut self, step: Step) {
        self.pass("1ms");
        let now = self.now;
        let input = match step {
            Step::Ask if self.is_linked => {
                self.last_id += 1;
                self.open.push(self.last_id);
                self.kept.insert(self.last_id);
                self.untold.insert(self.last_id);
                Input::Reported(Report::Ask { id: self.last_id, missed: false })
            }
            Step::End { which, answered, aborted, used } if self.is_linked && !self.open.is_empty() => {
                let id = self.open.remove(which.index(self.open.len()));
                self.kept.remove(&id);
                let end = StepEnd { answered: answered && !aborted, aborted, windows: self.windows(used, true) };
                Input::Reported(Report::Stepped { id, end })
            }
            Step::Ask | Step::End { .. } => return,
            Step::Read { used, has_reset } => {
                let windows = self.windows(used, has_reset);
                Input::Seen(vec![Seen::Usage(Reading { windows, at: now, asked: Some(now) })])
            }
            Step::Prompt(by) => Input::Seen(vec![Seen::Event(Event::Prompted { at: now, by })]),
            Step::Queue => Input::Seen(vec![Seen::Queued { at: now }]),
            Step::Key => Input::Typed(vec![Keypress::Other], now),
            Step::Attach(attached) => Input::Attached(attached),
            Step::Link(is_linked) => {
                self.lose_steps(is_linked);
                if is_linked { Input::Linked(HOLDS) } else { Input::Unlinked(None) }
            }
            Step::Show(activity) => Input::Seen(vec![Seen::Activity(activity)]),
            Step::Limit => Input::Seen(vec![Seen::Event(Event::Stopped(record(limit(now + span("1h")), now)))]),
            Step::Request(request) => Input::Request(CallerId(1), Origin::Process(1), request),
            Step::Settings { use_credits, keep, pause } => {
                let mut rules = self.session.rules().clone();
                (rules.settings.quota.use_credits, rules.settings.quota.keep.five_hour) =
                    (use_credits, Some(Share(keep)));
                rules.paused_until = pause.map(|time| now + span(time));
                Input::Rules(rules.into())
            }
            Step::SwitchBranch => return self.branch += 1,
            Step::Exit(code) => {
                self.take(Step::Link(false));
                Input::Exited { code: Some(code), seen: vec![] }
            }
            Step::Pass(time) => return self.pass(time),
            Step::SetBack(time) => {
                self.now -= span(time);
                Input::Seen(vec![])
            }
        };
        self.feed(input);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_input_settles_and_no_step_is_forgotten(
        role in select(vec![Role::Supervised, Role::Adopted, Role::Headless]),
        steps in steps(),
    ) {
        let mut world = World::new(role);
        let settings = Step::Settings { use_credits: false, keep: 0.0, pause: None };
        for step in [settings, Step::Link(true), Step::Pass("11m")].into_iter().chain(steps) {
            if world.session.saved().exit.is_none() {
                world.take(step);
            }
        }
    }
}
