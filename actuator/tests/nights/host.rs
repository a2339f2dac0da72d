//! A host with no I/O. It holds the real `Session` and input reader, and keeps what they save as a record would.

use std::collections::VecDeque;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unpark_actuator::keypress;
use unpark_policy::{
    Access, AgentProfile, CallerId, Conversation, Effect, Facts, Identifier, Input, Method, Notice, Order, Origin,
    Parking, Place, ProcessEffect, Program, Report, Request, Response, Role, Rules, Saved, Seen, Session, Settings,
    StoredTask, Task, TaskEnd, TaskId,
};
use unpark_terminal::InputReader;

use crate::tasks::Round;

/// A fault that is put in on purpose, to show that the referee notices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Resumes with a paste and an Enter, whatever the agent is doing.
    PasteAndEnter,
    /// Does not tell the session what the user types.
    DropsTyping,
    /// Follows each resume by keys with a wake.
    RepeatsResume,
    /// Forgets the park when the user types.
    ForgetsPark,
    /// Reads no transcript after a restart.
    SkipsHistory,
    /// Says of each text that the bridge has refused it.
    RefusesTaken,
    /// Never has the bridge take its line off the screen.
    KeepsLine,
    /// Says that each check has passed.
    PassesChecks,
    /// Does not save that a task has been sent, or has ended.
    ForgetsSending,
}

#[derive(Debug)]
pub enum Output {
    Bytes(Vec<u8>),
    Wake,
    Inbox,
    Order(Order),
    Notice(Notice),
    Process(ProcessEffect),
    /// With the number that the task's text gives it.
    Queued(u64),
    TaskEnded(u64, TaskEnd),
    Check(u32),
}

pub struct Host {
    session: Session,
    /// The record, as JSON.
    /// Only [`Self::saved`] takes it through JSON. Doing so at each save would be most of a night's work.
    stored: Saved,
    /// Each task's file, by its id, and whether it has ended.
    task_files: Vec<(Task, bool)>,
    pub access: Access,
    pub outputs: Vec<Output>,
    /// The host dies once it has carried out this many more effects.
    pub dies_after: Option<u32>,
    pub sabotage: Option<Sabotage>,
    reader: InputReader,
    callers: u64,
}

fn json(saved: &Saved) -> String {
    serde_json::to_string(saved).expect("a session can be saved")
}

impl Host {
    pub fn new(now: Timestamp) -> Self {
        let mut saved = Saved::new("night".parse().expect("it is a name"), Role::Supervised, now);
        (saved.attached, saved.allow_prompts) = (true, true);
        let rules = Rules { settings: Settings::default(), zone: TimeZone::UTC, paused_until: None };
        let mut host = Self {
            stored: saved.clone(),
            session: Session::new(saved, rules),
            task_files: Vec::new(),
            access: Access::Full,
            outputs: Vec::new(),
            dies_after: None,
            sabotage: None,
            reader: InputReader::default(),
            callers: 0,
        };
        let conversation = Conversation { id: "night".into(), transcript: Some("night.jsonl".into()), cwd: None };
        host.started(vec![Seen::Conversation(conversation)], now);
        host
    }

    pub fn saved(&self) -> Saved {
        serde_json::from_str(&json(&self.stored)).expect("a record reads back")
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn is_dead(&self) -> bool {
        self.dies_after == Some(0)
    }

    /// Begins again with nothing but the record, as `change` leaves it.
    pub fn restart(&mut self, change: impl FnOnce(Saved) -> Saved) {
        self.session = Session::new(change(self.saved()), self.session.rules().clone());
        (self.access, self.dies_after, self.reader) = (Access::Full, None, InputReader::default());
    }

    pub fn started(&mut self, history: Vec<Seen>, now: Timestamp) {
        let name = Identifier::new("model");
        let agent = AgentProfile {
            name,
            title: "the model",
            method: Method::Keys,
            has_account: true,
            needs_bridge: false,
            defect: None,
            caveat: None,
        };
        self.feed(Input::Started { program: Program::Agent(agent.into()), history }, now);
    }

    pub fn hear(&mut self, bytes: &[u8], now: Timestamp) {
        let keys = self.reader.read(bytes, self.session.rules().settings.detach_key.character(), true).keys;
        match self.sabotage {
            _ if keys.is_empty() => {}
            Some(Sabotage::DropsTyping) => {}
            Some(Sabotage::ForgetsPark) if self.saved().is_parked() => {
                self.restart(|saved| Saved { parking: Parking::default(), ..saved });
                self.started(Vec::new(), now);
            }
            _ => self.feed(Input::Typed(keys.into_iter().map(keypress::of).collect(), now), now),
        }
    }

    pub fn ask(&mut self, request: Request, now: Timestamp) {
        let caller = self.next_caller();
        self.feed(Input::Request(caller, Origin::Process(1), request), now);
    }

    pub fn wake_calls(&mut self, now: Timestamp) {
        let wake = self.next_caller();
        self.feed(Input::Wake(wake), now);
    }

    pub fn pause(&mut self, until: Option<Timestamp>, now: Timestamp) {
        let rules = Rules { paused_until: until, ..self.session.rules().clone() };
        // The pause is a file, which a host that dies does not take with it.
        if self.is_dead() {
            self.session = Session::new(self.saved(), rules.clone());
        }
        self.feed(Input::Rules(rules.into()), now);
    }

    fn next_caller(&mut self) -> CallerId {
        self.callers += 1;
        CallerId(self.callers)
    }

    pub fn feed(&mut self, input: Input, now: Timestamp) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front().filter(|_| !self.is_dead()) {
            for effect in self.session.handle(input, now) {
                // The notice of something that is saved is as good as sent: the journal and the sender follow at once.
                if !self.is_dead()
                    || matches!(effect, Effect::Notify(_)) && json(&self.stored) == json(self.session.saved())
                {
                    inputs.extend(self.carry_out(effect));
                    self.dies_after = self.dies_after.map(|left| left.saturating_sub(1));
                }
            }
        }
    }

    fn job(&self, id: TaskId) -> u64 {
        Round::in_text(&self.task_files[id.0 as usize].0.text).expect("a task names its job").job
    }

    fn carry_out(&mut self, effect: Effect) -> Option<Input> {
        let place = Place { folder: "project".into(), worktree: None, branch: None };
        match effect {
            Effect::Probe(_) => {
                let facts = Facts { access: self.access, place: Some(place), ..Facts::default() };
                return Some(Input::Probed { facts, seen: Vec::new() });
            }
            Effect::Claim(_) if self.sabotage == Some(Sabotage::PasteAndEnter) => {
                // Only a session can make a `Key`, so this has to write its own bytes.
                let paste = format!("\x1b[200~{}\x1b[201~", self.session.rules().settings.message.prompt());
                self.outputs.extend([paste, "\r".into()].map(|write| Output::Bytes(write.into_bytes())));
                return Some(Input::Claimed { ours: false });
            }
            Effect::Claim(_) => return Some(Input::Claimed { ours: true }),
            Effect::ClaimSlot(_) => return Some(Input::Slot(0)),
            Effect::OpenUsage => return Some(Input::UsageOpened { usage: None, gone: Vec::new(), place: Some(place) }),
            Effect::Locate(_) => return Some(Input::Located(place)),
            Effect::Process(ProcessEffect::CheckRevival) => {
                return Some(Input::RevivalChecked { place: Some(place), obstacle: None });
            }
            Effect::Save(saved)
                if self.sabotage == Some(Sabotage::ForgetsSending) && saved.queue.running().is_some() => {}
            Effect::Save(saved) => self.stored = *saved,
            Effect::StoreTask(task) => {
                self.task_files.push((task, false));
                return Some(Input::TaskStored(Ok(TaskId(self.task_files.len() as u64 - 1))));
            }
            Effect::ReadTask(id) => {
                let (task, has_ended) = self.task_files[id.0 as usize].clone();
                return Some(Input::TaskRead(id, if has_ended { StoredTask::Ended } else { StoredTask::Open(task) }));
            }
            Effect::EndTask(end, _) => {
                self.task_files[end.id.0 as usize].1 = true;
                self.outputs.push(Output::TaskEnded(self.job(end.id), end));
            }
            Effect::Respond(_, Response::Queued(id, _)) => self.outputs.push(Output::Queued(self.job(id))),
            Effect::Check { run, .. } => self.outputs.push(Output::Check(run)),
            Effect::StopCheck | Effect::ClaimSummary => {}
            Effect::Press(key) => {
                let repeats = self.sabotage == Some(Sabotage::RepeatsResume) && key.name() == "Enter";
                self.outputs.extend([Output::Bytes(key.bytes())].into_iter().chain(repeats.then_some(Output::Wake)));
            }
            Effect::Respond(_, Response::Fire(_)) => self.outputs.push(Output::Wake),
            Effect::Post { .. } => self.outputs.push(Output::Inbox),
            Effect::Order(Order::Show(None)) if self.sabotage == Some(Sabotage::KeepsLine) => {}
            Effect::Order(order @ Order::Submit { id, .. }) if self.sabotage == Some(Sabotage::RefusesTaken) => {
                self.outputs.push(Output::Order(order));
                return Some(Input::Reported(Report::Refused { id }));
            }
            Effect::Order(order) => self.outputs.push(Output::Order(order)),
            Effect::Notify(notice) => self.outputs.push(Output::Notice(notice)),
            Effect::Process(effect) => self.outputs.push(Output::Process(effect)),
            Effect::History(_)
            | Effect::Respond(..)
            | Effect::Log(_)
            | Effect::RemoveRecord
            | Effect::CloseUsage { .. } => {}
            Effect::Write(_) | Effect::Run { .. } | Effect::Prepare | Effect::Respawn => {
                panic!("{effect:?} is not for an agent that takes keys")
            }
        }
        None
    }
}
