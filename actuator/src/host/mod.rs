//! What every running session needs, whoever holds its terminal: its socket, and a wake-up for each file and timer.

mod alarm;
mod awake;
mod command;
mod live_rules;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Notify;
use unpark_agents::Agent;
use unpark_policy::{
    AgentProfile, Effect, Identifier, Input, Logged, Method, Origin, Program, Request, Role, Seen, Settings, State,
    after,
};
use unpark_protocol::{Opening, Reply};
use unpark_store::{Record, SessionLock, Store};
use unpark_watcher::FileEvents;

use self::alarm::Alarm;
use self::awake::Awake;
use self::live_rules::LiveRules;
use crate::check::RunningCheck;
use crate::driver::{Driver, Terminal};
use crate::listener::{Attaching, Incoming, Listener};
use crate::{footprint, origin};

/// How often files are read where their events cannot be had, or can be lost.
const UNWATCHED_REREAD: SignedDuration = SignedDuration::from_secs(2);
const LOSSY_REREAD: SignedDuration = SignedDuration::from_secs(20);
const SETTLED: SignedDuration = SignedDuration::from_secs(1);
const NOT_OURS: &str = "that is not an agent that this session follows";

pub struct Host<T> {
    pub driver: Driver<T>,
    pub events: Events,
    /// The command that the program was started with.
    pub command: Vec<OsString>,
    rules: LiveRules,
    files: FileEvents,
    files_trouble: bool,
    awake: Awake,
    check: Option<RunningCheck>,
    /// Something has happened since the watches and the alarm were set.
    stale: bool,
    /// When a parked session, if nothing more happens, makes itself small.
    shrink_at: Option<Timestamp>,
}

pub struct Events {
    pub listener: Listener,
    nudge: Arc<Notify>,
    alarm: Alarm,
}

impl Events {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Incoming {
        tokio::select! {
            incoming = self.listener.next() => incoming,
            () = self.nudge.notified() => Incoming::Look,
            () = self.alarm.ring() => Incoming::Look,
        }
    }
}

impl<T: Terminal> Host<T> {
    /// `terminal` is called last, since once it has started a program nothing may fail.
    pub fn new(
        store: Store,
        lock: SessionLock,
        record: Record,
        terminal: impl FnOnce(&Store, &Record, &Settings) -> Result<T>,
    ) -> Result<Self> {
        // A session's process may have no terminal to report its own fault on.
        let (journal, name, report) = (store.clone(), record.name().clone(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            journal.log(&name, Logged::Crashed, panic);
            report(panic);
        }));
        let listener = Listener::listen(record.socket.clone()).context("cannot open the session's socket")?;
        let events = Events { listener, nudge: Arc::default(), alarm: Alarm::new()? };
        let (nudge, (live_rules, rules)) = (Arc::clone(&events.nudge), LiveRules::new(&store));
        let terminal = terminal(&store, &record, &rules.settings).inspect_err(|_| {
            // A session whose program never started leaves no trace.
            let _ = std::fs::remove_file(&record.socket);
            let is_new = record.session.conversation.is_none() && record.session.queue.is_empty();
            let _ = is_new.then(|| store.forget(&lock));
        })?;
        Ok(Self {
            driver: Driver::new(store, lock, record, rules, terminal),
            events,
            command: Vec::new(),
            rules: live_rules,
            files: FileEvents::new(false, move || nudge.notify_one()),
            files_trouble: false,
            awake: Awake::default(),
            check: None,
            stale: true,
            shrink_at: None,
        })
    }

    pub fn profile(&self, agent: &Agent) -> AgentProfile {
        let Driver { store, record, .. } = &self.driver;
        let (role, config_dir) = (record.session.role, record.config_dir.as_ref());
        let adoption = agent.adoption.as_ref().zip(config_dir).filter(|_| role == Role::Adopted);
        let needs_bridge = agent.delivery.method == Method::Bridge;
        AgentProfile {
            name: Identifier::new(&agent.name),
            title: agent.title,
            method: if role == Role::Headless { Method::Relaunch } else { agent.delivery.method },
            has_account: config_dir.is_some(),
            needs_bridge,
            defect: (role == Role::Supervised || needs_bridge)
                .then(|| (agent.launch.defect)(&self.command, store))
                .flatten(),
            caveat: adoption.and_then(|(adoption, dir)| (adoption.caveat)(dir)),
        }
    }

    /// What the agent has noted of its account while unpark was not watching. Reading it is only worth it for a hold.
    pub fn recorded_usage(&self, agent: &Agent) -> Vec<Seen> {
        let recorded = agent.quota.as_ref().and_then(|quota| quota.recorded);
        let account = self.driver.record.config_dir.as_ref().filter(|_| self.driver.settings().quota.holds());
        let readings = recorded.zip(account).map(|(recorded, account)| recorded(account)).unwrap_or_default();
        readings.into_iter().filter(|reading| reading.at <= Timestamp::now()).map(Seen::Usage).collect()
    }

    /// Tells the session that its agent is running, after [`Driver::follow`]. `history` comes before what is read.
    pub fn start_agent(&mut self, agent: &Agent, mut history: Vec<Seen>) {
        let (profile, Driver { store, record, .. }) = (self.profile(agent), &self.driver);
        if let Some(Err(error)) = record.config_dir.as_ref().map(|dir| store.remember_config_dir(&agent.name, dir)) {
            self.driver.note_storage(Some(error));
        }
        history.extend(self.recorded_usage(agent));
        history.extend(self.driver.look(Timestamp::now()));
        self.feed(Input::Started { program: Program::Agent(profile.into()), history });
    }

    pub fn feed(&mut self, input: Input) {
        let before = self.driver.session.deadline();
        self.stale |= self.driver.feed(input) || self.driver.session.deadline() != before;
    }

    pub fn exited(&mut self, code: Option<u8>) {
        let seen = self.driver.look(Timestamp::now());
        self.feed(Input::Exited { code, seen });
    }

    /// Lets the last replies go out, and the bridge know that the session is over.
    pub async fn close(&mut self) {
        self.driver.link = None;
        self.events.listener.close().await;
    }

    /// Reads whatever is new, and lets the session do what is due.
    pub fn look(&mut self) {
        let (driver, now) = (&mut self.driver, Timestamp::now());
        driver.drop_gone_callers();
        for input in self.rules.refresh(&driver.store, driver.record.name(), driver.session.rules(), now) {
            driver.feed(input);
        }
        if let Some(pid) = driver.record.pid().filter(|_| driver.follower.is_none()) {
            driver.follow(pid, driver.record.session.started, true);
        }
        let seen = driver.look(now);
        driver.feed(Input::Seen(seen));
        self.stale = true;
    }

    /// Gives back a window that wants to attach.
    pub fn receive(&mut self, incoming: Incoming) -> Option<Attaching> {
        // Any answer must allow for whatever the agent has just written.
        self.look();
        match incoming {
            Incoming::Link(event) => self.driver.hear(event).into_iter().for_each(|input| self.feed(input)),
            Incoming::Window(window) => return Some(window),
            Incoming::Look => {}
            Incoming::Ran(run, fault) => self.feed(Input::Ran { run, fault }),
            Incoming::Prepared(fault) => self.feed(Input::Prepared(fault)),
            Incoming::Checked(run, result) => self.feed(Input::Checked { run, result }),
            Incoming::Power { on_mains } => {
                self.awake.power_is(on_mains).into_iter().for_each(|change| self.driver.log(Logged::Awake, change));
            }
            Incoming::Call(Opening::Request(request), caller) => {
                let origin = origin::of(&self.driver.store, caller.pid, &request);
                let caller = self.driver.keep(caller);
                if request == Request::Exclude(false) {
                    // Its files have to be read again.
                    self.events.nudge.notify_one();
                }
                self.feed(Input::Request(caller, origin, request));
            }
            Incoming::Call(opening, caller) if !self.is_from_own_agent(&opening) => {
                caller.answer(Reply::refused(NOT_OURS))
            }
            Incoming::Call(Opening::Wake { .. }, caller) => {
                let wake = self.driver.keep(caller);
                self.feed(Input::Wake(wake));
                self.look();
            }
            Incoming::Call(Opening::Question { question, .. }, caller) => {
                let hook = self.driver.keep(caller);
                self.feed(Input::Question(hook, question));
            }
            Incoming::Call(Opening::Later { task, .. }, caller) => {
                let caller = self.driver.keep(caller);
                self.feed(Input::Request(caller, Origin::User, Request::Queue(task)));
            }
            Incoming::Call(Opening::Typed(task), caller) => {
                let request = Request::Queue(task);
                let origin = match origin::of(&self.driver.store, caller.pid, &request) {
                    Origin::Process(_) => Origin::User,
                    inside_agent => inside_agent,
                };
                let caller = self.driver.keep(caller);
                self.feed(Input::Request(caller, origin, request));
            }
            Incoming::Call(Opening::Rename(name), caller) => {
                let renamed = self.driver.rename_to(&name);
                caller.answer(renamed.map_or_else(|error| Reply::refused(format!("{error:#}")), Reply::Done));
            }
            Incoming::Call(Opening::Bridge { .. }, caller) => caller.answer(Reply::Done("linked".into())),
            Incoming::Call(Opening::NextTimer | Opening::Attach { .. }, caller) => {
                caller.answer(Reply::NextTimer(self.next_timer()))
            }
        }
        None
    }

    /// Also true for a caller that does not speak for an agent.
    fn is_from_own_agent(&mut self, opening: &Opening) -> bool {
        let follower = self.driver.follower.as_mut();
        match opening {
            Opening::Wake { pid, conversation } | Opening::Question { pid, conversation, .. } => {
                follower.is_some_and(|follower| follower.recognise(*pid, conversation))
            }
            Opening::Bridge { pid } | Opening::Later { pid, .. } => {
                follower.is_some_and(|follower| follower.is_agent(*pid))
            }
            Opening::Attach { .. }
            | Opening::NextTimer
            | Opening::Request(_)
            | Opening::Typed(_)
            | Opening::Rename(_) => true,
        }
    }

    /// The next effect that only this kind of host can carry out. When there is none, all is ready for a wait.
    pub fn next_effect(&mut self) -> Option<Effect> {
        while let Some(effect) = self.driver.for_host.pop_front() {
            let session = self.events.listener.sender();
            match effect {
                Effect::Run { run, text } => {
                    command::run(&self.driver, &self.command, &text, move |fault| {
                        _ = session.send(Incoming::Ran(run, fault))
                    });
                }
                Effect::Prepare => {
                    command::prepare(&self.driver, &self.command, move |fault| {
                        _ = session.send(Incoming::Prepared(fault))
                    });
                }
                Effect::Check { run, check, since } => {
                    let ended = move |result| _ = session.send(Incoming::Checked(run, result));
                    self.check = Some(RunningCheck::start(check, &self.driver.record, since, ended));
                }
                Effect::StopCheck => self.check = None,
                _ => return Some(effect),
            }
        }
        if std::mem::take(&mut self.stale) {
            if self.driver.save() {
                self.events.nudge.notify_one();
            }
            self.schedule(Timestamp::now());
        }
        None
    }

    fn next_timer(&self) -> Option<Timestamp> {
        let follower = self.driver.follower.as_ref().and_then(|follower| follower.deadline());
        [self.driver.session.deadline(), follower, self.rules.deadline()].into_iter().flatten().min()
    }

    fn schedule(&mut self, now: Timestamp) {
        let reread = self.watch_files().map(|wait| after(now, wait));
        let session = self.events.listener.sender();
        let found = move |on_mains| _ = session.send(Incoming::Power { on_mains });
        if let Some(change) = self.awake.update(self.driver.session.wants_to_stay_awake(now), now, found) {
            self.driver.log(Logged::Awake, change);
        }
        let shrink = self.shrink_at.is_some_and(|at| at <= now);
        self.shrink_at = (self.driver.record.session.state == State::Parked && !shrink).then(|| after(now, SETTLED));
        let deadlines = [self.next_timer(), self.shrink_at, self.awake.deadline(), reread];
        self.events.alarm.set(deadlines.into_iter().flatten().min());
        if shrink {
            footprint::release_code();
        }
    }

    /// Where a second process on the conversation would show. A session at work looks often enough without being told.
    fn registry_while_parked(&self) -> Option<PathBuf> {
        let Driver { agent, record, .. } = &self.driver;
        let config_dir = record.config_dir.as_ref().filter(|_| record.session.state == State::Parked)?;
        Some((agent.as_ref()?.adoption.as_ref()?.registry)(config_dir))
    }

    /// Watches what the next look will read. Gives how soon to read it anyway, if events cannot be relied on.
    fn watch_files(&mut self) -> Option<SignedDuration> {
        let [settings, pause] = self.rules.files.clone();
        let further = [pause].into_iter().chain(self.registry_while_parked());
        let usage = self.driver.record.account().filter(|_| self.driver.session.awaits_usage());
        let usage = usage.map(|account| self.driver.store.usage_file(&account));
        let watched = self.driver.follower.as_ref().map(|follower| follower.watched());
        let paths = (watched.or(usage.as_ref().map(|_| Vec::new())))
            .map(|watched| watched.into_iter().chain(further).chain(usage).collect::<Vec<_>>());
        if self.files.watch(&paths.iter().flatten().cloned().chain([settings]).collect::<Vec<_>>()) {
            self.events.nudge.notify_one();
        }
        let trouble = self.files.trouble().filter(|_| paths.is_some());
        if let Some(trouble) = trouble.filter(|_| !self.files_trouble) {
            self.driver.log(Logged::WARNING, format!("no file events ({trouble}), so files are read every 2 s"));
        }
        self.files_trouble = trouble.is_some();
        paths.and(trouble.map(|_| UNWATCHED_REREAD).or(self.files.is_lossy().then_some(LOSSY_REREAD)))
    }
}
