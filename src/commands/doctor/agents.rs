//! The clients, and the sessions that are running.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use unpark_actuator::{adopt, settings};
use unpark_agents::Agent;
use unpark_agents::finding::Finding;
use unpark_store::{Record, Store};
use unpark_watcher::process::Process;
use unpark_watcher::programs::on_path;

const VERSION_PATIENCE: Duration = Duration::from_secs(10);
const VERSION_BYTES: u64 = 1024;

/// What was learnt of an agent, so that it is asked only once.
pub struct Client {
    pub agent: Agent,
    pub is_installed: bool,
    pub version: Option<String>,
    pub config_dirs: BTreeSet<PathBuf>,
}

pub fn clients(store: &Store) -> (Vec<Client>, Vec<Finding>) {
    let (agents, mut clients, mut findings) = (Vec::from_iter(settings::agents()), Vec::new(), Vec::new());
    if agents.iter().all(|agent| on_path(agent.program()).is_none()) {
        let names = agents.iter().map(|agent| agent.program()).collect::<Vec<_>>().join(" or ");
        let fix = "install it, or add its folder to PATH";
        findings.push(Finding::serious(format!("there is no {names} on PATH"), fix));
    }
    for agent in agents {
        let program = on_path(agent.program());
        // Nothing says what `--version` would make an agent from the settings do.
        let asked = program.as_deref().filter(|_| agent.default_config_dir().is_some());
        let version = asked.map(version_of).transpose().unwrap_or_else(|error| {
            let text = format!("`{} --version` fails: {error:#}", agent.name);
            findings.push(Finding::serious(text, "run it yourself to see why, or install it again"));
            None
        });
        // The default folder is of no interest where the user has chosen another and never made it.
        let mut dirs = agent.config_dirs(store);
        dirs.retain(|dir| dir.exists() || program.is_some() && agent.config_dir().as_ref() == Some(dir));
        findings.extend((agent.checkup)(&agent, version.as_deref(), &dirs));
        clients.push(Client { agent, is_installed: program.is_some(), version, config_dirs: dirs });
    }
    (clients, findings)
}

fn version_of(program: &Path) -> Result<String> {
    let mut child = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let stdout = child.stdout.take().context("no pipe")?;
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stdout.take(VERSION_BYTES).read_to_end(&mut bytes).map(|_| bytes))
    });
    let answer = answer.recv_timeout(VERSION_PATIENCE);
    child.kill().and_then(|()| child.wait())?;
    let bytes = answer.ok().with_context(|| format!("it gave no answer in {} s", VERSION_PATIENCE.as_secs()))??;
    ensure!(!bytes.trim_ascii().is_empty(), "it printed nothing");
    Ok(String::from_utf8_lossy(bytes.trim_ascii()).into_owned())
}

pub fn sessions(store: &Store) -> Vec<Finding> {
    let (sessions, problems) = store.records();
    let unreadable =
        problems.into_iter().map(|problem| Finding::warning(problem.to_string(), "reopen that conversation yourself"));
    let uncovered = adopt::uncovered(store, &sessions).into_iter().map(|running| {
        let text = format!("nothing watches {} (pid {}) in {}", running.agent, running.pid, running.cwd.display());
        match adopt::caveat(&running) {
            Some(caveat) => Finding::serious(text, caveat),
            None => Finding::warning(text, "run `unpark reconcile`"),
        }
    });
    let mut findings: Vec<Finding> = unreadable.chain(sessions.iter().filter_map(trouble)).chain(uncovered).collect();
    if findings.is_empty() {
        let live = sessions.iter().filter(|record| record.live).count();
        findings.push(Finding::fine(format!("{live} running, and none uncovered")));
    }
    findings.extend(sessions.iter().map(Record::status).filter_map(|status| {
        Some(Finding::fine(format!("{} has its resumes delivered by {}", status.name, status.delivery?)))
    }));
    findings
}

fn trouble(record: &Record) -> Option<Finding> {
    let (name, pid) = (record.name(), record.supervisor_pid);
    if !record.live {
        let text = format!("{name} is parked, and no process is there to resume it");
        return record.session.awaits_revival().then(|| Finding::serious(text, "run `unpark reconcile`"));
    }
    let text = format!("the supervisor of {name} is stopped, so it resumes nothing");
    Process::find(pid)?.stopped.then(|| Finding::serious(text, format!("run `kill -CONT {pid}`")))
}
