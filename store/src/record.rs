//! One file for each session: all that `status` shows, and all that is needed to bring the session back.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use thiserror::Error;
use unpark_policy::{Logged, Name, Reason, Role, Saved, State};
use unpark_protocol::{Pane, SessionStatus};
use unpark_watcher::process::Identity;

use crate::folder::{Store, remove};
use crate::lock::SessionLock;
use crate::usage::Account;

/// Raise it for a change that an older build would misread. A new optional field is none.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The session's own part. The rest is its host's.
    #[serde(flatten)]
    pub session: Saved,
    /// `None` for a shell or any other program.
    pub agent: Option<String>,
    pub cwd: PathBuf,
    pub config_dir: Option<PathBuf>,
    pub supervisor_pid: u32,
    pub socket: PathBuf,
    pub process: Option<Identity>,
    /// That process holds other conversations too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_process: bool,
    pub pane: Option<Pane>,
    /// A model opened it, and so a model may close it.
    #[serde(default)]
    pub opened_over_mcp: bool,
    pub recipe: Option<Recipe>,
    /// The programs in it still have one of these in their environment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_names: Vec<Name>,
    /// When it was first started, which tells it from an earlier session of its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    /// Whether a host was looking after it when it was read.
    #[serde(skip)]
    pub live: bool,
}

/// How to start a session's agent again, under the same account. It holds no secret and no prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// The program's path and the user's own flags, or why they cannot be told from the rest.
    pub command: Result<Vec<String>, Reason>,
    pub variables: BTreeMap<String, String>,
    /// Only their names.
    pub credentials: Vec<String>,
}

#[derive(Debug, Error)]
pub enum RecordError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is from a newer unpark; upgrade to see that session")]
    Newer(PathBuf),
    #[error("there is a session named {other}, and this disk cannot tell {name} from that")]
    SameFile { name: Name, other: Name },
    #[error("{path} is damaged ({damage}); it was set aside as {aside}")]
    SetAside { path: PathBuf, damage: String, aside: PathBuf },
    #[error("{path} is damaged ({damage}), and cannot be set aside: {error}")]
    Damaged { path: PathBuf, damage: String, error: io::Error },
}

impl Record {
    pub fn new(name: Name, role: Role, cwd: PathBuf) -> Self {
        Self {
            format: FORMAT,
            session: Saved::new(name, role, Timestamp::now()),
            agent: None,
            cwd,
            config_dir: None,
            supervisor_pid: std::process::id(),
            socket: PathBuf::new(),
            process: None,
            shares_process: false,
            pane: None,
            opened_over_mcp: false,
            recipe: None,
            former_names: Vec::new(),
            created: Some(Timestamp::now()),
            live: true,
        }
    }

    pub fn name(&self) -> &Name {
        &self.session.name
    }

    /// Whether a program that it has started may know it by this name.
    pub fn has_had_name(&self, name: &str) -> bool {
        self.former_names.iter().chain([self.name()]).any(|own| own.as_str() == name)
    }

    pub fn pid(&self) -> Option<u32> {
        Some(self.process.as_ref()?.pid)
    }

    /// The agent's process, if that is all that it takes to know this session by.
    pub fn own_agent(&self) -> Option<u32> {
        self.pid().filter(|_| self.live && self.agent.is_some() && !self.shares_process)
    }

    pub fn conversation_id(&self) -> Option<&str> {
        Some(&self.session.conversation.as_ref()?.id)
    }

    /// Whether this is a live session that has the conversation of another one.
    pub fn duplicates(&self, other: &Self) -> bool {
        self.live
            && self.name() != other.name()
            && self.conversation_id().is_some_and(|id| other.conversation_id() == Some(id))
    }

    pub fn account(&self) -> Option<Account> {
        let provider = self.provider().map(Into::into);
        Some(Account { agent: self.agent.clone()?, config_dir: self.config_dir.clone()?, provider })
    }

    pub fn provider(&self) -> Option<&str> {
        Some(&self.session.model.as_ref()?.provider)
    }

    pub fn transcript(&self) -> Option<&Path> {
        self.session.conversation.as_ref()?.transcript.as_deref()
    }

    /// Where the agent works, which may be a worktree that it has made.
    pub fn workplace(&self) -> &Path {
        self.session.folder().unwrap_or(&self.cwd)
    }

    /// Where its process runs, and so where it is started again.
    pub fn folder(&self) -> &Path {
        self.session.conversation.as_ref().and_then(|conversation| conversation.cwd.as_deref()).unwrap_or(&self.cwd)
    }

    pub fn status(&self) -> SessionStatus {
        let Self { session, live, .. } = self;
        let ((state, reason), park) = (session.shown(*live), session.park());
        SessionStatus {
            name: session.name.clone(),
            agent: self.agent.clone(),
            state,
            reason,
            since: if state == session.state { session.since } else { session.exit.map(|exit| exit.at) },
            answered_at: session.last_turn.filter(|end| !end.interrupted && !end.superseded).map(|end| end.at),
            last_turn: session.last_turn,
            created: self.created,
            cwd: self.workplace().into(),
            branch: None,
            pid: self.pid().filter(|_| *live),
            supervisor_pid: live.then_some(self.supervisor_pid),
            session_id: self.conversation_id().map(str::to_owned),
            duplicates: Vec::new(),
            started: session.started,
            attached: *live && session.attached,
            supervised: session.role != Role::Adopted,
            background: session.background,
            delivery: session.delivery.filter(|_| *live),
            priority: session.priority,
            hold_point: session.hold_point.filter(|_| *live),
            config_dir: self.config_dir.clone(),
            resets_at: session.resets_at(),
            resumes_at: session.resumes_at,
            attempt: park.map(|_| session.parking.attempt() - u32::from(state == State::GaveUp)),
            task: session.queue.running(),
            tasks_waiting: session.queue.waiting(),
            failed_task: session.failed_task,
            delayed: park.is_some_and(|park| park.delay.is_some()),
            hold: session.hold.as_ref().filter(|_| *live && state == State::Parked).map(|hold| hold.cause.clone()),
            // A new tmux server uses the same pane ids again.
            pane: self.pane.clone().filter(|_| *live),
        }
    }
}

impl Store {
    fn record_path(&self, name: &Name) -> PathBuf {
        self.sessions_dir().join(format!("{name}.json"))
    }

    /// Only the holder of the session's lock may call this.
    pub fn save(&self, record: &Record) -> io::Result<()> {
        let Saved { hold, queue, .. } = &record.session;
        let is_waiting = record.session.park().is_some() || hold.is_some() || !queue.is_empty();
        self.write(&self.record_path(record.name()), &serde_json::to_vec(record)?, is_waiting)
    }

    /// Whether the session runs on this account, by whatever path it knows the folder.
    pub fn is_on(&self, record: &Record, account: &Account) -> bool {
        record.account().is_some_and(|own| self.usage_file(&own) == self.usage_file(account))
    }

    pub fn has_record(&self, name: &Name) -> bool {
        self.record_path(name).exists()
    }

    /// Removes the session's record and frees its name.
    pub fn forget(&self, lock: &SessionLock) -> io::Result<()> {
        remove(&self.record_path(&lock.name)).and_then(|()| self.unlock(lock))
    }

    /// A damaged record is set aside, so it is an error once and absent from then on.
    pub fn record(&self, name: &Name) -> Result<Option<Record>, RecordError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let (path, live) = (self.record_path(name), self.is_live(name));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(RecordError::Unreadable(path, error)),
            Ok(bytes) => bytes,
        };
        let damage = match serde_json::from_slice::<Record>(&bytes) {
            Ok(record) if record.format <= FORMAT && record.name() == name => {
                return Ok(Some(Record { live, ..record }));
            }
            _ if serde_json::from_slice::<Versioned>(&bytes).is_ok_and(|record| record.format > FORMAT) => {
                return Err(RecordError::Newer(path));
            }
            // A Mac's disk takes no notice of case.
            Ok(record) if is_same_file(&path, &self.record_path(record.name())) => {
                return Err(RecordError::SameFile { name: name.clone(), other: record.name().clone() });
            }
            Ok(_) => "it has another session's name".into(),
            Err(error) => error.to_string(),
        };
        let aside = path.with_extension(format!("{}.damaged", Timestamp::now().as_second()));
        let problem = match fs::rename(&path, &aside) {
            Ok(()) => RecordError::SetAside { path, damage, aside },
            Err(error) => RecordError::Damaged { path, damage, error },
        };
        self.log(name, Logged::Damaged, problem.to_string());
        Err(problem)
    }

    /// Every record by name, and what was wrong with any that cannot be read.
    pub fn records(&self) -> (Vec<Record>, Vec<RecordError>) {
        let files = fs::read_dir(self.sessions_dir()).into_iter().flatten().flatten();
        let names: BTreeSet<Name> =
            files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()).collect();
        let mut problems = Vec::new();
        let records = names.iter().filter_map(|name| self.record(name).map_err(|error| problems.push(error)).ok()?);
        (records.collect(), problems)
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    id(one).is_some_and(|one| id(other) == Some(one))
}
