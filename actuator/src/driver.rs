//! Hands inputs to a session, and carries out the effects that are the same whoever hosts it.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use anyhow::Context;
use jiff::Timestamp;
use tracing::{debug, debug_span};
use unpark_agents::Agent;
use unpark_policy::{
    CallerId, Effect, Facts, Input, Key, Logged, Name, OsError, Place, Probe, Reason, Response, Resume, Rules, Seen,
    Session, Settings, StoredTask,
};
use unpark_protocol::{BadBridge, Reply};
use unpark_store::{HistoryWriter, Record, SessionLock, Store, TaskFile};
use unpark_watcher::git::place_of;
use unpark_watcher::process::Identity;
use unpark_watcher::{Follower, Target};

use crate::link::{Link, LinkEvent};
use crate::listener::Caller;
use crate::shared_usage::SharedUsage;
use crate::{adopt, notices, revive, settings};

/// The terminal that the program runs in, as far as this process can reach it.
pub trait Terminal {
    fn facts(&self, _probe: Probe, _store: &Store, _settings: &Settings) -> Facts {
        Facts::default()
    }
    fn press(&mut self, _key: &Key) {}
    fn write(&mut self, _bytes: &[u8]) {}
    fn text(&mut self) -> String {
        String::new()
    }
    /// When the user was last active there, if someone else holds it.
    fn last_active(&self) -> Option<Timestamp> {
        None
    }
}

/// No terminal at all.
impl Terminal for () {}

pub struct Driver<T> {
    pub store: Store,
    pub record: Record,
    pub session: Session,
    pub terminal: T,
    pub agent: Option<Agent>,
    /// `None` while the session is not watching.
    pub follower: Option<Box<dyn Follower>>,
    pub link: Option<Link>,
    /// The effects that are left to the host.
    pub for_host: VecDeque<Effect>,
    /// Nothing is written or sent.
    pub dry_run: bool,
    pub storage_failing: bool,
    /// `None` once the record has been removed.
    lock: Option<SessionLock>,
    /// The record as it was last written.
    written: Vec<u8>,
    usage: SharedUsage,
    history: HistoryWriter,
    inputs: VecDeque<Input>,
    callers: BTreeMap<CallerId, Caller>,
    last_caller: u64,
}

impl<T: Terminal> Driver<T> {
    pub fn new(store: Store, lock: SessionLock, record: Record, rules: Rules, terminal: T) -> Self {
        Self {
            session: Session::new(record.session.clone(), rules),
            agent: settings::agent_of(&record),
            store,
            record,
            terminal,
            follower: None,
            link: None,
            for_host: VecDeque::new(),
            dry_run: false,
            storage_failing: false,
            lock: Some(lock),
            written: Vec::new(),
            usage: SharedUsage::default(),
            history: HistoryWriter::default(),
            inputs: VecDeque::new(),
            callers: BTreeMap::new(),
            last_caller: 0,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.session.rules().settings
    }

    pub fn log(&self, event: Logged, detail: impl ToString) {
        self.store.log(self.record.name(), event, detail);
    }

    /// Goes on under the name that `lock` holds.
    pub fn rename(&mut self, lock: SessionLock) {
        let name = lock.name.clone();
        let Some(old) = self.lock.replace(lock) else { return };
        self.store.log_rename(&old.name, &name, self.record.created);
        self.record.former_names.push(old.name.clone());
        self.feed(Input::Renamed(name));
        // A record that stays behind has no host, and is cleared away later.
        let _ = self.store.forget(&old);
    }

    /// For `unpark rename`. The record is written under the new name first, so that a failure leaves all as it was.
    pub fn rename_to(&mut self, name: &Name) -> anyhow::Result<String> {
        let old = self.record.name().clone();
        if *name == old {
            return Ok(format!("{old} has that name already"));
        }
        let lock = self.store.lock_session(name)?.filter(|_| !self.store.has_record(name));
        let lock = lock.with_context(|| format!("there is a session named {name} already; choose another name"))?;
        let mut renamed = self.record.clone();
        renamed.session.name = name.clone();
        self.store.save(&renamed).with_context(|| format!("cannot write to {}", self.store.root().display()))?;
        self.rename(lock);
        if let Err(error) = self.store.rename_tasks(&old, &self.record) {
            self.log(Logged::WARNING, format!("some tasks that have ended are still listed under {old}: {error}"));
        }
        Ok(format!("{old} is now {name}"))
    }

    /// Follows the agent's process `pid`. Records from before `since` are history.
    pub fn follow(&mut self, pid: u32, since: Timestamp, catch_up: bool) {
        let catch_up = catch_up && !self.record.session.queue.awaits_prompt();
        let target = Target {
            pid,
            started: self.record.session.started,
            cwd: self.record.cwd.clone(),
            config_dir: self.record.config_dir.clone().unwrap_or_default(),
            markers_dir: self.store.markers_dir(),
            conversations_dir: self.store.conversations_dir(),
            conversation: self.record.session.conversation.clone(),
            since,
            catch_up,
            background: self.record.session.background && pid != 0,
            shared: self.record.shares_process && pid != 0,
        };
        let agent = self.agent.as_ref().filter(|_| self.session.is_watching());
        self.follower = agent.map(|agent| (agent.reading.follow)(agent, target));
    }

    /// Whatever is new in the agent's files.
    pub fn look(&mut self, now: Timestamp) -> Vec<Seen> {
        let Some((follower, agent)) = self.follower.as_mut().zip(self.agent.as_ref()) else { return Vec::new() };
        let mut seen = follower.poll(&self.session.rules().settings.wordings(&agent.name), now);
        for seen in &mut seen {
            match seen {
                Seen::Duplicates(others) => {
                    let (records, _) = self.store.records();
                    for other in others {
                        other.session = adopt::covering(&records, other.pid).map(|record| record.name().clone());
                    }
                }
                Seen::Moved { .. } | Seen::RunsIn(None) => self.link = None,
                Seen::RunsIn(Some(pid)) => self.record.process = Identity::of(*pid).or(self.record.process.take()),
                _ => {}
            }
        }
        seen
    }

    /// What the session is to be told of this. A link that has been replaced no longer counts.
    pub fn hear(&mut self, event: LinkEvent) -> Option<Input> {
        let current = self.link.as_ref().map(|link| link.id);
        match event {
            LinkEvent::Opened(link, abilities) => {
                self.link = Some(link);
                Some(Input::Linked(abilities))
            }
            LinkEvent::Reported(id, report) => (current == Some(id)).then_some(Input::Reported(report)),
            LinkEvent::Told(id, line) => {
                let (follower, agent) =
                    self.follower.as_mut().zip(self.agent.as_ref()).filter(|_| current == Some(id))?;
                let seen = follower.hear(&line, &self.session.rules().settings.wordings(&agent.name), Timestamp::now());
                Some(seen.map_or_else(|| self.unlink(Some(BadBridge::Rubbish)), Input::Seen))
            }
            LinkEvent::Closed(id, fault) => current.is_none_or(|current| current == id).then(|| self.unlink(fault)),
        }
    }

    fn unlink(&mut self, fault: Option<BadBridge>) -> Input {
        self.link = None;
        Input::Unlinked(fault.map(|fault| Reason::BridgeCut(fault.into())))
    }

    /// Keeps a caller until the session responds to it.
    pub fn keep(&mut self, caller: Caller) -> CallerId {
        self.last_caller += 1;
        self.callers.insert(CallerId(self.last_caller), caller);
        CallerId(self.last_caller)
    }

    pub fn drop_gone_callers(&mut self) {
        let gone: Vec<_> = self.callers.extract_if(.., |_, caller| caller.is_gone()).collect();
        gone.into_iter().for_each(|(id, _)| _ = self.feed(Input::CallerGone(id)));
    }

    /// True if anything came of it.
    pub fn feed(&mut self, input: Input) -> bool {
        let _span = debug_span!("session", name = %self.record.name()).entered();
        let mut acted = false;
        self.inputs.push_back(input);
        while let Some(input) = self.inputs.pop_front() {
            debug!(?input);
            for effect in self.session.handle(input, Timestamp::now()) {
                debug!(?effect);
                acted = true;
                if let Some(answer) = self.carry_out(effect) {
                    self.inputs.push_front(answer);
                }
            }
        }
        debug!(timers = ?self.session.timers());
        self.follower.take_if(|_| !self.session.is_watching());
        acted
    }

    /// Gives the answer to an effect that asks for one.
    fn carry_out(&mut self, effect: Effect) -> Option<Input> {
        match effect {
            Effect::Locate(folder) => {
                return Some(Input::Located(place_of(folder.as_ref().unwrap_or(&self.record.cwd))));
            }
            Effect::ClaimSlot(_) if self.dry_run => return Some(Input::Slot(0)),
            Effect::ClaimSlot(reset) => {
                return Some(Input::Slot(self.store.claim_slot(&self.record, reset).unwrap_or(0)));
            }
            Effect::Claim(resume) => return Some(Input::Claimed { ours: self.claim(&resume) }),
            Effect::OpenUsage => return Some(self.usage.open(&self.store, &self.record, self.place())),
            Effect::CloseUsage { changed, durable } => self.usage.close(&self.store, &self.record, changed, durable),
            Effect::Probe(probe) => {
                return Some(Input::Probed { facts: self.facts(probe), seen: self.look(Timestamp::now()) });
            }
            Effect::StoreTask(task) => {
                self.store.sweep_tasks();
                let stored = self.store.add_task(self.record.name(), task);
                return Some(Input::TaskStored(stored.map_err(|error| OsError::from(&error))));
            }
            Effect::ReadTask(id) => {
                let stored = match self.store.task(id) {
                    Ok(TaskFile { end: None, task, .. }) => StoredTask::Open(task),
                    Ok(_) => StoredTask::Ended,
                    Err(_) => StoredTask::Unreadable,
                };
                return Some(Input::TaskRead(id, stored));
            }
            Effect::EndTask(..) | Effect::History(_) | Effect::ClaimSummary if self.dry_run => {}
            Effect::EndTask(end, output) => {
                let (id, error) = (end.id, self.store.end_task(self.record.name(), end, output).err()?);
                self.log(Logged::WARNING, format!("the end of task {id} cannot be stored: {error}"));
            }
            // A store that cannot be written is reported when the record is saved.
            Effect::History(event) => _ = self.history.add(&self.store, &self.record, event),
            Effect::ClaimSummary => return self.store.claim_summary().ok().map(Input::Summary),
            Effect::Press(key) => self.terminal.press(&key),
            Effect::Write(bytes) => self.terminal.write(&bytes),
            Effect::Order(order) => self.link.as_ref()?.send(order, &self.record),
            Effect::Post { inbox, text } => {
                let error = self.agent.as_ref()?.delivery.post?(&inbox, text.as_str()).err()?;
                self.inputs.push_back(Input::NotPosted(Reason::InboxFailed(OsError::from(&error))));
            }
            Effect::Respawn => {
                let job = self.follower.as_ref()?.job()?;
                let error = revive::respawn(self.agent.as_ref()?, &self.record, job).err()?;
                self.log(Logged::WARNING, format!("cannot start it: {error}"));
            }
            Effect::Save(saved) => {
                self.record.session = *saved;
                self.save();
            }
            Effect::RemoveRecord | Effect::Log(_) if self.dry_run => {}
            // A record that stays behind says "exited", and is cleared away later.
            Effect::RemoveRecord => _ = self.store.forget(&self.lock.take()?),
            Effect::Log(note) => self.store.log_note(&self.record, &note),
            Effect::Respond(caller, response) => {
                let reply = self.reply(response);
                self.callers.remove(&caller)?.answer(reply);
            }
            Effect::Notify(ref notice) if !self.dry_run => {
                notices::publish(&self.store, self.settings(), &self.record, notice);
                self.for_host.push_back(effect);
            }
            Effect::Notify(_)
            | Effect::Run { .. }
            | Effect::Prepare
            | Effect::Check { .. }
            | Effect::StopCheck
            | Effect::Process(_) => self.for_host.push_back(effect),
        }
        None
    }

    /// Writes the record if it has changed, or was damaged and has been set aside. True if the session has yet to
    /// be told how that went.
    pub fn save(&mut self) -> bool {
        let current = serde_json::to_vec(&self.record).unwrap_or_default();
        let is_stale = self.storage_failing || self.written != current || !self.store.has_record(self.record.name());
        if is_stale && self.lock.is_some() && !self.dry_run {
            self.written = current;
            self.note_storage(self.store.save(&self.record).err());
        }
        !self.inputs.is_empty()
    }

    pub fn note_storage(&mut self, error: Option<io::Error>) {
        if std::mem::replace(&mut self.storage_failing, error.is_some()) != error.is_some() {
            let reason = error.map(|error| Reason::CannotSave(self.store.root().into(), OsError::from(&error)));
            self.inputs.push_back(Input::Storage(reason));
        }
    }

    /// False if the resume is another process's to deliver.
    fn claim(&mut self, resume: &Resume) -> bool {
        let Some((conversation, recipient)) = self.record.conversation_id().zip(self.record.process.as_ref()) else {
            return true;
        };
        // If it fails, no other process can claim it either, and a full disk is no reason to lose the night.
        self.store
            .claim(conversation, resume, recipient)
            .map_err(|error| self.note_storage(Some(error)))
            .unwrap_or(true)
    }

    pub fn place(&self) -> Option<Place> {
        let folder = &self.record.session.place.as_ref()?.folder;
        folder.is_dir().then(|| place_of(folder))
    }

    fn facts(&self, probe: Probe) -> Facts {
        let others = if probe.callers || probe.duplicates { self.store.records().0 } else { Vec::new() };
        let has_duplicate = others.iter().any(|other| other.duplicates(&self.record));
        let live = || others.iter().filter(|record| record.live);
        // A caller may have been renamed while it waited.
        let present_name = |name: &Name| {
            let has_it = live().find(|record| record.name() == name);
            has_it
                .or_else(|| live().find(|record| record.has_had_name(name.as_str())))
                .map_or(name, Record::name)
                .clone()
        };
        let callers = |record: &Record| record.session.callers.iter().map(present_name).collect();
        Facts {
            has_duplicate,
            place: probe.workspace.then(|| self.place()).flatten(),
            transcript_gone: probe.workspace && self.record.transcript().is_some_and(|path| !path.exists()),
            waited_for: live().map(|record| (record.name().clone(), callers(record))).collect(),
            ..self.terminal.facts(probe, &self.store, self.settings())
        }
    }

    fn reply(&mut self, response: Response) -> Reply {
        match response {
            Response::Done(done) => Reply::Done(format!("{}{done}", self.record.name())),
            Response::Refused(refusal) => Reply::Refused { reason: refusal.to_string(), code: refusal.exit_code() },
            Response::Answer(answer) => Reply::Answer(answer),
            Response::Screen(answer) => Reply::Answer(answer.with_text(&self.terminal.text(), false)),
            Response::Fire(text) => Reply::Fire(text.into()),
            Response::Decline(message) => Reply::Fire(message.into()),
            Response::Queued(id, done) => Reply::Queued { id, sentence: format!("{}{done}", self.record.name()) },
        }
    }
}
