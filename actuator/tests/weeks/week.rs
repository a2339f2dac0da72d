//! One week on one account: agents that work in bursts, and are killed now and then.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use unpark_policy::{
    Activity, Author, Event, Input, Keep, Notice, Order, Period, Priority, QuotaSettings, Report, Rules, Seen,
    Settings, Share, StepEnd, Window,
};

use crate::host::{Host, UsageFile};
use crate::plan::{Plan, WEEK};
use crate::tally::{Tally, has_room, tightest};

const MONDAY: Timestamp = Timestamp::constant(1_798_416_000, 0);
const HOUR: i64 = 3600;
/// No request and no tool takes this long, so work that has sent nothing for longer is waiting.
const WAITING: SignedDuration = SignedDuration::from_mins(3);
const MOST_INPUTS: u64 = 500_000;

#[derive(Clone, Copy)]
pub struct Setup {
    /// In percent of the short window.
    pub largest_step: f64,
    pub use_credits: bool,
    pub shares_usage: bool,
    pub margin: Option<Period>,
}

/// Each is for one life of an agent, and means nothing to the next.
enum Happening {
    Job,
    Ask,
    Answer { id: u32, size: f64, before: Vec<Window> },
    Killed { whole_machine: bool },
    Started,
}

struct Agent {
    host: Host,
    life: u32,
    /// The requests that its job has yet to ask for.
    steps_left: u32,
    /// The main thread and the subagents that are at work.
    threads: u32,
    last_id: u32,
    last_sent: Timestamp,
    announced: BTreeSet<Timestamp>,
}

pub struct Week {
    now: Timestamp,
    rng: Rng,
    rules: Rules,
    largest_step: f64,
    plan: Plan,
    file: UsageFile,
    agents: Vec<Agent>,
    /// By time and then by order, with the agent and its life.
    agenda: BTreeMap<(Timestamp, u64), (usize, u32, Happening)>,
    planned: u64,
    inputs: u64,
    weekly_was_waited_for: bool,
    /// The latest request, reset, start of an agent or start of a job.
    last_stir: Timestamp,
    tally: Tally,
}

impl Week {
    pub fn new(seed: u64, setup: Setup) -> Self {
        let mut rng = Rng::with_seed(seed);
        let now = MONDAY + SignedDuration::from_secs(rng.i64(0..24 * HOUR));
        let mut share = |most| rng.bool().then(|| Share(f64::from(rng.u8(5..=most))));
        let keep = Keep { five_hour: share(50), seven_day: share(30) };
        let back_at = rng.bool().then(|| String::from("09:00").try_into().expect("it is a time"));
        let quota = QuotaSettings { use_credits: setup.use_credits, back_at, keep };
        let rules = Rules {
            settings: Settings { quota, margin: setup.margin, ..Settings::default() },
            zone: TimeZone::UTC,
            paused_until: None,
        };
        let agent = |number| {
            let (name, priority) = (format!("s{number}").parse().expect("it is a name"), Priority::ALL[rng.usize(..3)]);
            let host = Host::new(name, priority, rules.clone(), now);
            Agent { host, life: 0, steps_left: 0, threads: 0, last_id: 0, last_sent: now, announced: [].into() }
        };
        Self {
            agents: (0..=seed % 8).map(agent).collect(),
            largest_step: setup.largest_step * [0.5, 1.0, 1.0][rng.usize(..3)],
            plan: Plan::new(&mut rng, now),
            file: UsageFile { is_lost: !setup.shares_usage, ..UsageFile::default() },
            agenda: BTreeMap::new(),
            planned: 0,
            inputs: 0,
            weekly_was_waited_for: false,
            last_stir: now,
            tally: Tally::default(),
            now,
            rng,
            rules,
        }
    }

    pub fn play(mut self) -> Tally {
        let end = self.now + WEEK;
        (0..self.agents.len()).for_each(|index| self.soon(index, 60, Happening::Started));
        while self.now < end {
            let planned = self.agenda.keys().next().map(|&(at, _)| at);
            let timers = (0..self.agents.len()).filter_map(|index| self.deadline(index));
            self.now = timers.chain(planned).chain(self.plan.next_reset()).min().unwrap_or(end).max(self.now);
            if self.plan.next_reset() == Some(self.now) {
                self.reset();
            } else if let Some(entry) = self.agenda.first_entry().filter(|entry| entry.key().0 <= self.now) {
                let (index, life, happening) = entry.remove();
                self.happen(index, life, happening);
            } else {
                self.wake(|week, index| week.deadline(index).is_some_and(|at| at <= week.now));
            }
            while std::mem::take(&mut self.file.changed) {
                self.wake(|week, index| week.is_alive(index) && week.agents[index].host.session.awaits_usage());
            }
        }
        Tally { billed: self.plan.billed, ..self.tally }
    }

    fn is_alive(&self, index: usize) -> bool {
        !self.file.dead.contains(self.agents[index].host.name())
    }

    fn deadline(&self, index: usize) -> Option<Timestamp> {
        self.agents[index].host.session.deadline().filter(|_| self.is_alive(index))
    }

    fn wake(&mut self, is_woken: impl Fn(&Self, usize) -> bool) {
        let first = self.rng.usize(..self.agents.len());
        for index in (first..self.agents.len()).chain(0..first) {
            if is_woken(self, index) {
                self.feed(index, Input::Seen(Vec::new()));
            }
        }
    }

    /// Work that waits is charged to the window with the least room, whatever reason its session gives.
    fn reset(&mut self) {
        let Self { plan, rules, now, tally, .. } = self;
        let waits = |agent: &Agent| agent.threads > 0 && now.duration_since(agent.last_sent) > WAITING;
        let tightest = self.agents.iter().any(waits).then(|| tightest(plan, rules, *now));
        self.weekly_was_waited_for |= tightest == Some(1);
        for (index, was_waited_for) in [tightest == Some(0), self.weekly_was_waited_for].into_iter().enumerate() {
            if was_waited_for && plan.windows[index].resets_at == Some(*now) {
                tally.was_waited_for(index, &plan.windows[index], rules, *now);
            }
        }
        plan.reset(*now);
        self.last_stir = self.now;
    }

    fn soon(&mut self, index: usize, within_seconds: i64, happening: Happening) {
        let at = self.now + SignedDuration::from_millis(self.rng.i64(1..within_seconds * 1000));
        self.planned += 1;
        self.agenda.insert((at, self.planned), (index, self.agents[index].life, happening));
    }

    fn happen(&mut self, index: usize, life: u32, happening: Happening) {
        if let Happening::Answer { size, .. } = happening
            && !self.plan.counts_on_arrival
        {
            self.count(size);
        }
        match happening {
            _ if life != self.agents[index].life => {}
            Happening::Job => {
                self.last_stir = self.now;
                self.agents[index].steps_left = self.rng.u32(10..300);
                self.begin_turn(index, Author::Caller);
            }
            Happening::Ask => {
                self.agents[index].last_id += 1;
                self.feed(index, Input::Reported(Report::Ask { id: self.agents[index].last_id, missed: false }));
            }
            Happening::Answer { id, before, .. } => {
                let windows = if self.plan.lags { before } else { self.plan.figures(self.now) };
                let end = match self.rng.u8(..50) {
                    0 => StepEnd { aborted: true, ..StepEnd::default() },
                    _ => StepEnd { answered: true, aborted: false, windows },
                };
                self.feed(index, Input::Reported(Report::Stepped { id, end }));
                self.feed(index, Input::Seen(vec![Seen::ToolCalled, Seen::Event(Event::Answered { at: self.now })]));
                self.go_on(index);
            }
            Happening::Killed { whole_machine } => {
                (0..self.agents.len()).filter(|&other| whole_machine || other == index).for_each(|it| self.kill(it));
            }
            Happening::Started => self.start(index),
        }
    }

    fn kill(&mut self, index: usize) {
        self.agents[index].life += 1;
        self.file.dead.insert(self.agents[index].host.name().clone());
        self.soon(index, 300, Happening::Started);
    }

    /// A job that was held is resumed. One that was killed at work is lost, as the user is told.
    fn start(&mut self, index: usize) {
        let agent = &mut self.agents[index];
        agent.host.start(&mut self.file, self.now);
        (agent.last_id, self.last_stir) = (0, self.now);
        if agent.host.session.saved().is_parked() {
            self.tally.restarts_in_a_hold += 1;
        } else {
            agent.threads = 0;
            self.soon(index, HOUR, Happening::Job);
        }
        let whole_machine = self.rng.u8(..4) == 0;
        self.soon(index, 120 * HOUR, Happening::Killed { whole_machine });
        self.feed(index, Input::Seen(Vec::new()));
    }

    fn begin_turn(&mut self, index: usize, by: Author) {
        let prompted = Seen::Event(Event::Prompted { at: self.now, by });
        self.feed(index, Input::Seen(vec![prompted, Seen::Activity(Activity::Busy)]));
        (self.agents[index].threads, self.agents[index].last_sent) = ([1, 1, 2, 4][self.rng.usize(..4)], self.now);
        (0..self.agents[index].threads).for_each(|_| self.soon(index, 1, Happening::Ask));
    }

    fn go_on(&mut self, index: usize) {
        let agent = &mut self.agents[index];
        if let Some(left) = agent.steps_left.checked_sub(1) {
            agent.steps_left = left;
            let tool_takes = [1, 1, 10, 60][self.rng.usize(..4)];
            return self.soon(index, tool_takes, Happening::Ask);
        }
        agent.threads -= 1;
        if agent.threads == 0 {
            self.feed(index, Input::Seen(vec![Seen::TurnEnded, Seen::Activity(Activity::Idle)]));
            self.soon(index, 8 * HOUR, Happening::Job);
        }
    }

    fn send(&mut self, index: usize, id: u32) {
        let since = self.now - WAITING;
        self.tally.late_starts += u64::from(self.last_stir < since && has_room(&self.plan, &self.rules, since));
        self.last_stir = self.now;
        // Most requests are small, and one in ten is as large as any.
        let size = self.largest_step * if self.rng.u8(..10) == 0 { 1.0 } else { self.rng.f64().powi(2) };
        let before = self.plan.figures(self.now);
        if self.plan.counts_on_arrival {
            self.count(size);
        }
        self.agents[index].last_sent = self.now;
        self.soon(index, 60, Happening::Answer { id, size, before });
    }

    fn count(&mut self, size: f64) {
        self.plan.count(size, self.now);
        self.tally.requests += 1;
        self.tally.check_reserves(&self.plan, self.largest_step * self.agents.len() as f64, &self.rules, self.now);
    }

    fn feed(&mut self, index: usize, input: Input) {
        self.inputs += 1;
        assert!(
            self.inputs < MOST_INPUTS,
            "sessions keep waking at {}: {:?}",
            self.now,
            self.agents[index].host.session.timers()
        );
        let agent = &mut self.agents[index];
        agent.host.feed(input, &mut self.file, self.now);
        for notice in agent.host.notices.drain(..) {
            match notice {
                Notice::Held { hold, again: false } => {
                    self.tally.holds += 1;
                    self.tally.announced_twice += u64::from(hold.until.is_some_and(|it| !agent.announced.insert(it)));
                }
                Notice::Held { .. } | Notice::Ended(_) | Notice::Billing { .. } => {}
                other => panic!("nothing in a metered week calls for {other:?}"),
            }
        }
        while let Some(order) = self.agents[index].host.orders.pop_front() {
            match order {
                Order::Go { id } => self.send(index, id),
                Order::Ping => self.feed(index, Input::Reported(Report::Pong)),
                Order::Submit { .. } => {
                    self.tally.resumes += 1;
                    self.begin_turn(index, Author::Unpark);
                }
                Order::Wait { .. } | Order::Show(_) => {}
                Order::End { .. } | Order::Silence => panic!("nothing in a metered week calls for {order:?}"),
            }
        }
    }
}
