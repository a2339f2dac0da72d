//! A host for each session, and the file that they share.

use std::collections::{BTreeSet, VecDeque};

use jiff::Timestamp;
use unpark_policy::{
    Abilities, Access, Activity, AgentProfile, Conversation, Effect, Facts, Identifier, Input, Method, Name, Notice,
    Order, Place, Priority, Program, Role, Rules, Saved, Seen, Session, Usage,
};

#[derive(Default)]
pub struct UsageFile {
    pub usage: Option<Box<Usage>>,
    /// Those who watch it have yet to be woken.
    pub changed: bool,
    pub dead: BTreeSet<Name>,
    /// As if it could not be written, so that each session knows only its own requests.
    pub is_lost: bool,
}

pub struct Host {
    pub session: Session,
    stored: Box<Saved>,
    pub orders: VecDeque<Order>,
    pub notices: Vec<Notice>,
}

impl Host {
    pub fn new(name: Name, priority: Priority, rules: Rules, now: Timestamp) -> Self {
        let saved = Saved { priority, ..Saved::new(name, Role::Supervised, now) };
        Self { stored: saved.clone().into(), session: Session::new(saved, rules), orders: [].into(), notices: vec![] }
    }

    pub fn name(&self) -> &Name {
        &self.stored.name
    }

    /// Begins with nothing but what is on disk.
    pub fn start(&mut self, file: &mut UsageFile, now: Timestamp) {
        let saved: Saved = through_json(&self.stored);
        file.usage = through_json(&file.usage);
        file.dead.remove(&saved.name);
        self.session = Session::new(saved.reopened(Role::Supervised, now), self.session.rules().clone());
        self.orders.clear();
        let (name, method) = (Identifier::new("model"), Method::Keys);
        let agent = AgentProfile {
            name,
            title: "the model",
            method,
            has_account: true,
            needs_bridge: false,
            defect: None,
            caveat: None,
        };
        let conversation = Conversation { id: "week".into(), transcript: Some("week.jsonl".into()), cwd: None };
        let history = vec![Seen::Conversation(conversation), Seen::Activity(Activity::Idle)];
        self.feed(Input::Started { program: Program::Agent(agent.into()), history }, file, now);
        let abilities = Abilities { submit: true, silence: true, show: true, report: true, hold: true, turns: false };
        self.feed(Input::Linked(abilities), file, now);
    }

    pub fn feed(&mut self, input: Input, file: &mut UsageFile, now: Timestamp) {
        let mut next = Some(input);
        while let Some(input) = next.take() {
            for effect in self.session.handle(input, now) {
                next = self.carry_out(effect, file);
            }
        }
    }

    fn carry_out(&mut self, effect: Effect, file: &mut UsageFile) -> Option<Input> {
        let place = || Place { folder: "project".into(), worktree: None, branch: None };
        match effect {
            Effect::OpenUsage => {
                return Some(Input::UsageOpened {
                    usage: file.usage.clone(),
                    gone: Vec::from_iter(file.dead.clone()),
                    place: Some(place()),
                });
            }
            Effect::CloseUsage { changed: Some(usage), .. } if !file.is_lost => {
                (file.usage, file.changed) = (Some(usage), true);
            }
            Effect::Probe(_) => {
                let facts = Facts { access: Access::Full, place: Some(place()), ..Facts::default() };
                return Some(Input::Probed { facts, seen: Vec::new() });
            }
            Effect::Claim(_) => return Some(Input::Claimed { ours: true }),
            Effect::Locate(_) => return Some(Input::Located(place())),
            Effect::Save(saved) => self.stored = saved,
            Effect::Order(order) => self.orders.push_back(order),
            Effect::Notify(notice) => self.notices.push(notice),
            Effect::Log(_) | Effect::History(_) | Effect::CloseUsage { .. } => {}
            other => panic!("nothing in a metered week calls for {other:?}"),
        }
        None
    }
}

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).expect("it can be stored")).expect("it reads back")
}
