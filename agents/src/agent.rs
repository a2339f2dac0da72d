//! What an agent is to the rest of unpark: a name, and the capabilities that it has.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use thiserror::Error;
use unpark_hook::Object;
use unpark_policy::{
    Activity, AgentSettings, Conversation, Fault, HoldPoint, Method, Reason, Stop, Template, Wordings,
};
use unpark_store::Store;
use unpark_watcher::classify::{Failure, classify};
use unpark_watcher::{Body, Dialect, Follower, Target, zone};

use crate::finding::Finding;
use crate::source::Source;

#[derive(Clone)]
pub struct Agent {
    pub name: Cow<'static, str>,
    /// What its users call it.
    pub title: &'static str,
    /// The entry of an agent from the settings.
    pub(crate) description: Option<Box<AgentSettings>>,
    /// A released unpark did not know it, so a description of it in the settings still comes first.
    pub yields_to_settings: bool,
    pub(crate) account: Option<AccountFolder>,
    pub launch: Launch,
    pub reading: Reading,
    pub delivery: Delivery,
    pub revival: Option<Revival>,
    pub headless: Option<PlanRun>,
    pub adoption: Option<Adoption>,
    pub quota: Option<Quota>,
    /// What `doctor` should say of a client that gave this answer to `--version`, and of these accounts.
    pub checkup: fn(&Agent, Option<&str>, &BTreeSet<PathBuf>) -> Vec<Finding>,
    /// The kinds of transcript that `audit` can read, most particular first.
    pub transcripts: &'static [Source],
}

/// Where an agent keeps an account's login and conversations.
#[derive(Clone, Copy)]
pub(crate) struct AccountFolder {
    pub variable: &'static str,
    /// What that variable names by default, in the home folder.
    pub default: &'static str,
    /// The folder in that one, where other programs share it.
    pub inner: Option<&'static str>,
}

/// A command, with the variables that it needs.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub words: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
}

impl From<Argv> for Invocation {
    fn from(words: Argv) -> Self {
        Self { words, variables: Vec::new() }
    }
}

impl From<&[OsString]> for Invocation {
    fn from(words: &[OsString]) -> Self {
        words.to_vec().into()
    }
}

/// A program and its arguments.
pub(crate) type Argv = Vec<OsString>;
/// How a headless command is continued, or why it could not be.
type PlanRun = fn(&[OsString]) -> Result<Plan, Reason>;

#[derive(Clone)]
pub struct Launch {
    pub mode: fn(&[OsString]) -> Mode,
    pub workplace: fn(&[OsString]) -> Workplace,
    /// The conversation that the command would go on with, given the account's folder and the current one.
    pub reopens: fn(&[OsString], &Path, &Path) -> Option<Reopening>,
    /// The user's command, with whatever lets unpark follow it.
    pub followable: fn(&[OsString], &Store) -> io::Result<Invocation>,
    /// A headless command, with whatever lets unpark hold its steps.
    pub bridged: fn(&[OsString], &Store) -> io::Result<Invocation>,
    /// Why the client that this command starts cannot be resumed at all.
    pub defect: fn(&[OsString], &Store) -> Option<Reason>,
    /// Why the client will not start with those additions. It may be run to find out.
    pub refusal: fn(&[OsString], &Store) -> Option<Reason>,
    pub(crate) environment: Environment,
}

/// What an agent leaves in the environment of the programs that it starts. Each list is separated by spaces, and a `*`
/// stands for the rest of a name.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    /// These belong to one process, so no other agent of its kind may inherit them.
    pub of_process: &'static str,
    /// It sets these too, but so may the user. They are dropped only where the whole environment is an agent's.
    pub added: &'static str,
    /// These may be the user's settings for it, which are of use only to another of its kind.
    pub settings: &'static str,
    /// The folders that it adds to `PATH`, by name.
    pub folders: &'static str,
}

#[derive(Clone)]
pub struct Reading {
    pub follow: fn(&Agent, Target) -> Box<dyn Follower>,
    pub explain: Explain,
}

/// The stop that an error message said just now would be, or that a whole record is. `None` for any other record.
type Explain = fn(&Agent, &str, &Wordings, Timestamp) -> Explained;
pub(crate) type Explained = Result<Option<(Stop, Failure)>, UnreadableStop>;

#[derive(Clone)]
pub struct Delivery {
    pub method: Method,
    /// For [`Method::Command`], the command that delivers a text. Values go to it as arguments, never through a shell.
    pub command: Option<Compose>,
    pub preparation: Option<Preparation>,
    /// Leaves a text in the inbox that its follower has named.
    pub post: Option<Post>,
}

/// What has to be done before a resume is delivered by a command. The resume goes out even if it fails.
#[derive(Clone, Copy)]
pub struct Preparation {
    pub command: fn(&Recipient) -> Command,
    /// Runs that command if there is a need, which may take seconds, and says what it has done.
    pub run: fn(Command, &Conversation) -> Result<Option<&'static str>, Fault>,
}

type Post = fn(&Path, &str) -> io::Result<()>;
type Compose = fn(&Agent, &Recipient, &str) -> Result<Command, Reason>;

#[derive(Clone)]
pub struct Revival {
    /// The part of a command that holds for the whole conversation: no prompt, and no choice of conversation.
    pub(crate) lasting: fn(&[OsString]) -> Result<Argv, Reason>,
    /// From that, the command that opens a conversation again.
    pub(crate) reopening: fn(Argv, &str) -> Argv,
    /// The whole of that command, where the settings give it. `lasting` is then handed this.
    pub(crate) given: Vec<Template>,
    /// The variables that decide which account it uses, and how. A `*` stands for the rest of a name.
    pub(crate) variables: &'static str,
    /// Of these only the names are stored. Both lists are separated by spaces.
    pub(crate) credentials: &'static str,
}

#[derive(Clone)]
pub struct Adoption {
    /// The folder, under an account's, that changes as its processes come and go.
    pub registry: fn(&Path) -> PathBuf,
    /// An account's live processes. Those with the given ids are left out, and cost nothing.
    pub running: fn(&Path, &[u32]) -> Vec<Running>,
    /// Why a process of this account could not be resumed, and what to do about that.
    pub caveat: fn(&Path) -> Option<Reason>,
    /// From the command that started the agent, the one that starts this job's process in the background again.
    pub respawn: Option<Respawn>,
    pub uninstall: Option<Uninstall>,
}

type Respawn = fn(&[OsString], &str) -> Argv;
/// Takes the hook and the bridge out of an account. Gives its settings file, and whether there was anything.
type Uninstall = fn(&Path) -> (PathBuf, Result<bool, unpark_installer::Error>);

/// It reports a plan's windows.
#[derive(Clone)]
pub struct Quota {
    /// When it does, and what a user can do to get them. Its lines fit 80 columns after the agent's title.
    pub reports: &'static str,
    pub best_hold_point: HoldPoint,
    /// What `doctor` should say of where work can be held, given the answer to `--version` and the accounts.
    pub checkup: fn(Option<&str>, &BTreeSet<PathBuf>) -> Vec<Finding>,
    pub recorded: Option<Recorded>,
}

/// The latest readings in an account's own files, oldest first. It reads a bounded part of them.
type Recorded = fn(&Path) -> Vec<unpark_policy::Reading>;

/// What a command line asks of an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Interactive,
    /// One task, with its result on standard output.
    Headless,
    /// It starts a conversation in a process of the agent's own, and exits.
    Background,
    /// No conversation, as for `--version`.
    OneShot,
}

/// Where a command has its agent work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Workplace {
    #[default]
    Here,
    Folder(PathBuf),
    /// One that the agent makes, and names itself if the command does not.
    Worktree(Option<String>),
}

/// A command that opens an earlier conversation.
#[derive(Debug, PartialEq, Eq)]
pub struct Reopening {
    pub conversation: String,
    pub has_prompt: bool,
    /// Its further options, each with its values.
    pub options: Vec<Argv>,
    /// The flags that can restrict what the agent may do, separated by spaces.
    pub restricting: &'static str,
}

/// Given the conversation and the text, the command that continues it.
type Continuation = Box<dyn Fn(&str, &str) -> Argv>;

/// How one headless command is run and continued.
pub struct Plan {
    pub first: Argv,
    pub conversation: Option<String>,
    pub next: Continuation,
    /// That command reads the text from its standard input.
    pub text_is_input: bool,
    /// Whether a line of output is held back until it is known that this run is the last.
    pub holds: fn(&[u8]) -> bool,
}

/// The process that a text is for.
pub struct Recipient<'a> {
    pub command: &'a [OsString],
    pub pid: u32,
    pub cwd: &'a Path,
    pub conversation: &'a Conversation,
}

/// A live agent process that holds a conversation for a user, as its own files report it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    pub agent: String,
    pub pid: u32,
    pub started: Timestamp,
    pub cwd: PathBuf,
    pub config_dir: PathBuf,
    pub conversation: Conversation,
    #[serde(default)]
    pub background: bool,
    /// The process holds other windows' conversations too, so its id does not tell them apart.
    #[serde(default)]
    pub shared: bool,
    #[serde(skip)]
    pub activity: Activity,
    #[serde(skip)]
    pub has_inbox: bool,
}

#[derive(Debug, Error)]
pub enum UnreadableStop {
    #[error("this is not one whole record; give a single line")]
    NotWhole,
    #[error("this record lacks its `type` or its `timestamp`")]
    Incomplete,
}

impl Agent {
    pub fn program(&self) -> &str {
        self.description.as_ref().and_then(|entry| entry.program.as_deref()).unwrap_or(&self.name)
    }

    /// Whether a program is this agent, by its file name.
    pub fn is(&self, program: &OsStr) -> bool {
        Path::new(program).file_name().is_some_and(|name| Path::new(self.program()).file_name() == Some(name))
    }

    /// The account's folder, by this process's environment.
    pub fn config_dir(&self) -> Option<PathBuf> {
        let named = std::env::var_os(self.account?.variable).filter(|value| !value.is_empty());
        named.map_or_else(|| self.default_config_dir(), |named| self.account_in(std::path::absolute(named).ok()?))
    }

    /// The variable, and its value, that choose this account.
    pub fn account_variable<'a>(&self, config_dir: &'a Path) -> Option<(&'static str, &'a Path)> {
        let AccountFolder { variable, inner, .. } = self.account?;
        Some((variable, if inner.is_some() { config_dir.parent()? } else { config_dir }))
    }

    pub fn default_config_dir(&self) -> Option<PathBuf> {
        self.account_in(std::env::home_dir()?.join(self.account?.default))
    }

    fn account_in(&self, mut named: PathBuf) -> Option<PathBuf> {
        named.extend(self.account?.inner);
        Some(named)
    }

    /// Those two, and every other account's folder that has been seen.
    pub fn config_dirs(&self, store: &Store) -> BTreeSet<PathBuf> {
        store.config_dirs(&self.name).into_iter().chain(self.config_dir()).chain(self.default_config_dir()).collect()
    }

    /// The plainest command that opens a conversation again.
    pub fn reopening(&self, conversation: &str) -> Option<Argv> {
        Some((self.revival.as_ref()?.reopening)(vec![self.program().into()], conversation))
    }

    pub fn command(&self, command: &[OsString]) -> Command {
        let mut process = plain(command);
        for variable in self.launch.environment.of_process.split_whitespace() {
            process.env_remove(variable);
        }
        process
    }

    pub fn invoke(&self, Invocation { words, variables }: Invocation) -> Command {
        let mut process = self.command(&words);
        process.envs(variables);
        process
    }
}

/// The command as it was given.
pub fn plain(command: &[OsString]) -> Command {
    let mut plain = Command::new(command.first().map_or(OsStr::new(""), OsString::as_os_str));
    plain.args(command.iter().skip(1));
    plain
}

pub(crate) fn stop_in(dialect: &mut dyn Dialect, record: &Object, wordings: &Wordings) -> Option<(Stop, Failure)> {
    if let Body::Stop { stop, failure, .. } = dialect.read(record, wordings)?.body {
        Some((stop, failure))
    } else {
        None
    }
}

/// The stop that a bare error message would be.
pub(crate) fn stop_saying(text: &str, wordings: &Wordings, now: Timestamp) -> Explained {
    if text.starts_with("{\"") && Object::parse(text).is_none() {
        return Err(UnreadableStop::NotWhole);
    }
    let failure = Failure { text: text.into(), ..Failure::default() };
    let cause = classify(&failure, now, &zone::local(), wordings);
    Ok(Some((Stop { id: None, at: now, cause, subagent: false }, failure)))
}
