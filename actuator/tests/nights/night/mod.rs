//! One night: a seeded plan of happenings, and the lossy, lagging files between the client and unpark.

mod link;
mod queue;
mod transcript;

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use jiff::Timestamp;
use unpark_policy::{
    Access, Activity, Author, Event, Input, Order, OutsideText, ProcessEffect, Rebound, Request, Role, Saved, Seen,
    State,
};

use crate::bridge::{Bridge, Line};
use crate::client::{Client, Effect, Key, Overlay, Timer};
use crate::host::{Host, Output, Sabotage};
use crate::referee::{Referee, decode};
use crate::user;
use crate::verdicts::{Deed, Foul};
use crate::world::{HOUR, MINUTE, Millis, SECOND, Server};

pub const MAX_STATUS_LAG: Millis = 100;
pub const MAX_RECORD_LAG: Millis = 3 * SECOND;
/// The user, the lid and the clock are left alone after this.
const BEDTIME: Millis = 4 * HOUR;
const MAX_STEPS: u32 = 100_000;

#[derive(Clone, Debug)]
enum Happening {
    Client(Timer),
    Seen(Seen),
    Key(Key),
    Gesture,
    /// The terminal reports that its window has the focus.
    Focus,
    Cancel,
    ResumeNow,
    Pause(Millis),
    Unpause,
    Suspend(Millis),
    Foreground,
    Sleep(Millis),
    SetClock(Millis),
    /// The transcript is replaced, so its last turn is read again.
    Reread,
    /// A wake hook calls.
    Wake,
    BridgeLinks,
    /// It comes back after this long.
    BridgeDies(Millis),
    BridgeSticks(Millis),
    BridgeMoves,
    BridgeRefuses,
    /// The link passes on its oldest line.
    Link,
    /// With the round from which its check passes.
    Queue(Option<u32>),
    CheckEnds(u32),
    /// Every process dies, after this many more effects.
    Crash(u32),
}

pub struct Night {
    pub referee: Referee,
    /// Kept only on request.
    pub trace: Option<Vec<String>>,
    pub client: Client,
    host: Host,
    bridge: Bridge,
    has_inbox: bool,
    agenda: BTreeMap<(Millis, usize), Happening>,
    planned: usize,
    held: VecDeque<Key>,
    status: Activity,
    /// When the last status and the last record become visible. Each file keeps its own order.
    status_due: Millis,
    record_due: Millis,
    /// What has become visible, and what the transcript holds of its last turn, with the time of each record.
    unread: Vec<Seen>,
    last_turn: Vec<(Timestamp, Seen)>,
    earlier_turns: Vec<(Timestamp, Seen)>,
    /// The transcript lacks the last stop, or is a new one. Nothing could tell that after a crash.
    incomplete: bool,
    stopped: Option<Millis>,
    /// How many more times something will happen just as unpark or the client is about to act.
    mischief: u8,
    aimed_at: Millis,
    hooks_on: bool,
    loses_records: bool,
    kitty: bool,
    rng: Rng,
}

impl Night {
    /// The user sends one prompt and goes to bed.
    pub fn calm(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let client = Client::new(Server::new(false, rng.fork()), rng.fork());
        let mut night = Self {
            referee: Referee::default(),
            trace: None,
            host: Host::new(client.clock.wall()),
            client,
            bridge: Bridge::any(&mut rng),
            has_inbox: rng.bool(),
            agenda: BTreeMap::new(),
            planned: 0,
            held: VecDeque::new(),
            status: Activity::Unreported,
            status_due: 0,
            record_due: 0,
            unread: Vec::new(),
            last_turn: Vec::new(),
            earlier_turns: Vec::new(),
            incomplete: false,
            stopped: None,
            mischief: 0,
            aimed_at: 0,
            hooks_on: rng.u8(..8) > 0,
            loses_records: true,
            kitty: rng.bool(),
            rng,
        };
        night.open_ways_in();
        night.plan_keys(3 * SECOND, user::keys("go⏎"));
        night
    }

    /// Anything may happen.
    pub fn wild(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut night = Self::calm(seed);
        night.host.sabotage = sabotage;
        night.client.stash_unbound = night.rng.u8(..8) == 0;
        night.unread.push(Seen::Rebound(night.rebound()));
        night.client.server.uses_tools = night.rng.bool();
        night.client.overlay = (night.rng.u8(..20) == 0).then_some(Overlay::StartUp);
        night.mischief = night.rng.u8(..16);
        for _ in 0..night.rng.u8(..30) {
            let (wait, happening) = (night.rng.i64(0..BEDTIME), night.any_happening());
            night.plan(wait, happening);
        }
        if night.rng.u8(..3) == 0 {
            night.plan_tasks(3, 20 * SECOND);
            night.plan_tasks(3, BEDTIME);
        }
        night
    }

    /// The user also queues three tasks. Every process dies once, after so many effects.
    pub fn with_tasks(seed: u64, dies_after: Option<u32>) -> Self {
        let mut night = Self::calm(seed);
        (night.client.server.is_curable, night.loses_records) = (true, false);
        night.plan_tasks(3, 20 * SECOND);
        night.host.dies_after = dies_after;
        night
    }

    pub fn has_bridge(&self) -> bool {
        self.bridge.abilities.is_some()
    }

    pub fn has_yet_to_crash(&self) -> bool {
        self.host.dies_after.is_some()
    }

    fn any_happening(&mut self) -> Happening {
        let longest = self.rng.choice([5 * SECOND, 3 * MINUTE, 3 * HOUR]).unwrap_or(HOUR);
        let length = self.rng.i64(500..longest);
        match self.rng.u8(..41) {
            0 => Happening::Cancel,
            1 => Happening::ResumeNow,
            2 => Happening::Pause(length),
            3 => Happening::Suspend(length),
            4..6 => Happening::Sleep(length),
            6 => Happening::SetClock(length),
            7 => Happening::SetClock(-length),
            8..10 => Happening::Reread,
            10..12 => Happening::Client(Timer::ScheduledPrompt),
            12 => Happening::Focus,
            13..16 => Happening::Crash(self.rng.u32(..6)),
            16..19 => Happening::BridgeDies(length),
            19 | 20 => Happening::BridgeSticks(length),
            21 => Happening::BridgeRefuses,
            _ => Happening::Gesture,
        }
    }

    /// Plays until nothing is left to happen, or until the first foul.
    pub fn play(mut self) -> Self {
        for _ in 0..MAX_STEPS {
            self.spread_effects();
            if !self.referee.fouls.is_empty() {
                return self;
            }
            if !self.step() {
                self.referee.morning(&self.client);
                return self;
            }
        }
        panic!("the night does not end");
    }

    fn step(&mut self) -> bool {
        let clock = self.client.clock;
        let unpark = self.host.session().deadline().map(|at| clock.awake_at(at));
        let client = self.client.waits_until.filter(|_| !self.client.suspended).map(|at| clock.awake_at(at));
        unpark.into_iter().chain(client).min().inspect(|&at| self.aim_at(at));
        let planned = self.agenda.first_key_value().map(|(&(at, _), _)| at);
        let next = [planned, client, unpark].into_iter().flatten().min();
        // A resume that is blocked is tried for ever.
        let Some(now) = next.filter(|&now| now < 40 * HOUR) else { return false };
        self.client.clock.awake = now;
        if next == client && next != planned {
            self.client.continue_by_itself();
            self.spread_effects();
        }
        let mut unpark_notices = next == unpark;
        // Whatever has become visible is read before unpark acts.
        while let Some(entry) = self.agenda.first_entry().filter(|entry| entry.key().0 == now) {
            let happening = entry.remove();
            self.note(&happening);
            unpark_notices |= !matches!(happening, Happening::Client(_) | Happening::Gesture);
            // A host reads the agent's files before it takes a request, and a key is sent only after that.
            if !matches!(happening, Happening::Seen(_)) && !self.unread.is_empty() {
                self.look();
            }
            self.happen(happening);
            self.carry_out();
            self.spread_effects();
        }
        if unpark_notices {
            self.look();
        }
        while !self.host.session().holds_keyboard()
            && let Some(key) = self.held.pop_front()
        {
            self.user_presses(key);
        }
        if self.host.is_dead() {
            self.crash();
        }
        let is_parked = self.host.session().saved().state == State::Parked;
        if self.bridge.linked && self.bridge.in_flight.is_empty() && self.bridge.shows_park != is_parked {
            self.referee.fouls.push(Foul::StaleLine);
        }
        true
    }

    fn look(&mut self) {
        self.host.feed(Input::Seen(std::mem::take(&mut self.unread)), self.client.clock.wall());
        self.carry_out();
    }

    /// `reconcile` comes to the record, and what it leaves down the user reopens.
    fn crash(&mut self) {
        self.note(&"every process dies");
        self.client_dies();
        let now = self.client.clock.wall();
        self.host.restart(|saved| saved);
        self.host.feed(Input::Reconcile, now);
        self.host.feed(Input::Examined { seen: self.history(), open_elsewhere: false }, now);
        let is_revived =
            self.host.outputs.iter().any(|output| matches!(output, Output::Process(ProcessEffect::Revive)));
        self.carry_out();
        if is_revived {
            self.referee.deeds.push(Deed::Revived)
        } else {
            self.referee.left_down(&self.client)
        }
        self.host.restart(|saved| Saved { attached: true, ..saved.reopened(Role::Supervised, now) });
        self.reopen();
    }

    fn client_dies(&mut self) {
        self.referee.client_dies(self.client.clock.awake);
        if self.client.in_turn {
            self.referee.turn_dies();
        }
    }

    fn reopen(&mut self) {
        self.agenda.retain(|_, next| {
            !matches!(next, Happening::Client(_) | Happening::Seen(_) | Happening::Wake | Happening::CheckEnds(_))
        });
        (self.status, self.unread, self.held) = (Activity::Unreported, Vec::new(), VecDeque::new());
        self.client.reopen();
        self.bridge.dies();
        self.open_ways_in();
        let history = [vec![Seen::Rebound(self.rebound())], self.history()].concat();
        self.host.started(history, self.client.clock.wall());
        self.carry_out();
        self.spread_effects();
    }

    fn rebound(&self) -> Rebound {
        Rebound { stash: self.client.stash_unbound, ..Rebound::default() }
    }

    /// Faults hide in the moments around an action, which happenings at random times would seldom hit.
    fn aim_at(&mut self, moment: Millis) {
        if std::mem::replace(&mut self.aimed_at, moment) != moment && self.mischief > 0 && self.rng.u8(..4) == 0 {
            self.mischief -= 1;
            let wait = moment - self.client.clock.awake + self.rng.i64(-1500..500);
            let happening = self.any_happening();
            self.plan(wait.max(1), happening);
        }
    }

    fn happen(&mut self, happening: Happening) {
        let wall = self.client.clock.wall();
        match happening {
            Happening::Client(timer) => self.client.ring(timer),
            Happening::Seen(seen) => self.unread.push(seen),
            Happening::Wake => self.host.wake_calls(wall),
            Happening::BridgeLinks => {
                if let Some(abilities) = self.bridge.abilities.filter(|_| !self.bridge.linked) {
                    self.bridge.linked = true;
                    self.host.feed(Input::Linked(abilities), wall);
                }
            }
            Happening::BridgeDies(length) if self.bridge.linked => {
                self.referee.deeds.extend(self.host.session().saved().is_parked().then_some(Deed::BridgeDiedInPark));
                self.bridge.dies();
                self.host.feed(Input::Unlinked(None), wall);
                self.plan(length, Happening::BridgeLinks);
            }
            // Once a text is on its way, nothing could tell when it arrives.
            Happening::BridgeSticks(length) if self.bridge.reports() && self.bridge.in_flight.is_empty() => {
                self.bridge.stuck = true;
                self.plan(length, Happening::BridgeMoves);
            }
            Happening::BridgeMoves => {
                self.bridge.stuck = false;
                (0..self.bridge.in_flight.len()).for_each(|_| self.plan(0, Happening::Link));
            }
            Happening::BridgeRefuses => self.bridge.refuses = true,
            Happening::Link if !self.bridge.stuck => self.pass_line_on(),
            Happening::BridgeDies(_) | Happening::BridgeSticks(_) | Happening::Link => {}
            Happening::Queue(passes_from) => self.queue(passes_from),
            Happening::CheckEnds(run) => self.end_check(run),
            Happening::Crash(effects) => self.host.dies_after = Some(effects).filter(|_| !self.incomplete),
            Happening::Key(key) if self.host.session().holds_keyboard() => self.held.push_back(key),
            Happening::Key(key) => self.user_presses(key),
            Happening::Gesture => {
                let keys = user::gesture(&mut self.rng);
                self.plan_keys(0, keys);
                if self.rng.u8(..3) == 0 {
                    let wait = self.rng.i64(SECOND..5 * SECOND);
                    self.plan(wait, Happening::Gesture);
                }
            }
            Happening::Focus => self.host.hear(b"\x1b[I", wall),
            Happening::Cancel | Happening::ResumeNow
                if self.host.session().saved().park().is_none() || self.host.dies_after.is_some() => {}
            Happening::Cancel => {
                self.referee.user_cancels(self.client.clock.awake);
                self.host.ask(Request::Cancel, wall);
            }
            Happening::ResumeNow => {
                self.referee.user_asks_to_resume();
                self.host.ask(Request::Resume, wall);
            }
            Happening::Pause(length) => {
                self.pause(true);
                self.plan(length, Happening::Unpause);
            }
            Happening::Unpause => self.pause(false),
            Happening::Suspend(length)
                if self.client.status() == Activity::Idle && !self.host.session().holds_keyboard() =>
            {
                self.host.hear(b"\x1a", wall);
                (self.client.suspended, self.host.access) = (true, Access::Away);
                self.plan(length, Happening::Foreground);
            }
            Happening::Suspend(_) => {}
            Happening::Foreground => {
                (self.client.suspended, self.host.access) = (false, Access::Full);
                self.client.notice_the_time();
            }
            Happening::Sleep(length) => self.move_clock(length, 0),
            Happening::SetClock(by) => self.move_clock(0, by),
            Happening::Reread => {
                for (_, seen) in self.last_turn.clone() {
                    self.write_record(seen);
                }
            }
        }
    }

    fn pause(&mut self, paused: bool) {
        self.host.pause(paused.then_some(Timestamp::MAX), self.client.clock.wall());
        self.referee.user_pauses(paused);
    }

    fn move_clock(&mut self, slept: Millis, skew: Millis) {
        self.client.clock.slept += slept;
        self.client.clock.skew += skew;
        self.referee.clock_set_back |= skew < 0;
        // The follower notices this before it reads anything.
        self.unread.push(Seen::Remark(OutsideText("the clock jumped".into())));
        if !self.client.suspended {
            self.client.notice_the_time();
        }
    }

    fn user_presses(&mut self, key: Key) {
        if !self.client.suspended {
            self.referee.user_types(self.client.clock.awake);
            self.host.hear(user::encode(&key, self.kitty).as_bytes(), self.client.clock.wall());
            self.client.press(key);
            self.spread_effects();
            self.carry_out();
        }
    }

    /// Passes on what unpark has done.
    fn carry_out(&mut self) {
        for output in std::mem::take(&mut self.host.outputs) {
            match &output {
                Output::Bytes(bytes) => match decode(bytes) {
                    Some(key) => {
                        self.note(&("unpark presses", &key));
                        self.referee.unpark_presses(&key, &self.client);
                        self.client.press(key);
                    }
                    None => self.referee.fouls.push(Foul::ForbiddenKey),
                },
                Output::Wake | Output::Inbox => {
                    let deed = if matches!(output, Output::Wake) { Deed::ResumeByWake } else { Deed::ResumeByInbox };
                    self.referee.unpark_wakes(deed, &self.client);
                    self.client.enqueue(Author::Unpark);
                }
                Output::Order(order) => {
                    match order {
                        Order::Submit { text, .. } => self.referee.unpark_submits(text.as_str(), &self.client),
                        Order::Silence => self.referee.unpark_silences(Deed::SilencedByBridge, self.client.clock.awake),
                        _ => {}
                    }
                    self.send(Line::Order(order.clone()));
                }
                Output::Notice(notice) => self.referee.unpark_says(notice),
                Output::Process(ProcessEffect::Signal(_)) => {
                    self.client_dies();
                    self.host.feed(Input::Exited { code: Some(129), seen: Vec::new() }, self.client.clock.wall());
                    self.carry_out();
                }
                Output::Process(ProcessEffect::Restart) => {
                    self.referee.deeds.push(Deed::RestartedAtReset);
                    self.reopen();
                }
                Output::Process(_) => {}
                Output::Queued(job) => self.referee.tasks.accept(*job),
                Output::TaskEnded(job, end) => self.referee.task_ends(*job, end),
                Output::Check(run) => self.start_check(*run),
            }
            self.note(&output);
            self.spread_effects();
        }
    }

    /// Passes on what the client has done.
    fn spread_effects(&mut self) {
        for effect in std::mem::take(&mut self.client.effects) {
            self.referee.client_does(&effect, &self.client);
            match effect {
                Effect::After(wait, timer) => self.plan(wait, Happening::Client(timer)),
                Effect::Record(seen) => self.append(seen),
                Effect::Cleared => {
                    self.lose_last_turn();
                    self.write_record(Seen::Event(Event::NewConversation));
                }
                Effect::Stopped { record, marker } => self.report_stop(record, marker),
                Effect::Continued | Effect::WaitCancelled | Effect::Began(_) => {}
            }
        }
        if self.bridge.reports() {
            self.bridge.news(&self.client).into_iter().for_each(|report| self.send(Line::Report(report)));
        }
        let (now, status) = (self.client.clock.awake, self.client.status());
        if std::mem::replace(&mut self.status, status) != status {
            self.status_due = self.status_due.max(now + self.rng.i64(10..MAX_STATUS_LAG));
            self.plan(self.status_due - now, Happening::Seen(Seen::Activity(status)));
            self.aim_at(now);
        }
    }

    fn plan_keys(&mut self, mut wait: Millis, keys: Vec<Key>) {
        for key in keys {
            wait += self.rng.i64(30..200);
            self.plan(wait, Happening::Key(key));
        }
    }

    fn plan(&mut self, wait: Millis, happening: Happening) {
        self.planned += 1;
        self.agenda.insert((self.client.clock.awake + wait, self.planned), happening);
    }

    fn note(&mut self, what: &impl std::fmt::Debug) {
        let Client { input, stash, clock, .. } = &self.client;
        if let Some(trace) = &mut self.trace {
            trace.push(format!("{} {what:?}  [box {input:?}, stash {stash:?}]", clock.wall().strftime("%T%.3f")));
        }
    }
}
