//! Words each notice, and sends it to the desktop, a webhook and the user's own command.
//!
//! A short-lived process does the sending, so a slow or failing one delays nothing, and finishes after its session has.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use unpark_policy::{Channel, Logged, Name, Notice, Reason, Settings, Tally, Topic, counted};
use unpark_store::{Record, Store};
use unpark_terminal::printable;
use unpark_watcher::programs::{is_runnable, own_path};
use unpark_watcher::when;

use crate::webhook::{self, Refusal};

/// The hidden command that does the sending.
pub const NOTIFY: &str = "notify";
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// A few words, which fit in a window's title.
pub fn headline(notice: &Notice) -> String {
    let now = Timestamp::now();
    match (notice, notice.topic()) {
        (Notice::Parked { resumes_at, .. }, _) => format!("parked {}", when::until(*resumes_at, now)),
        (Notice::Held { hold, .. }, _) => held(hold.until),
        (Notice::Billing { .. }, _) => "spending credits".into(),
        (Notice::Declined(..), _) => "request declined".into(),
        (Notice::TaskFailed(id, _), _) => format!("task {id} failed"),
        (Notice::TasksDropped(count, _), _) => format!("{} dropped", counted(*count, "task")),
        (Notice::Finished(Tally { left: 0, .. }), _) => "all tasks have ended".into(),
        (Notice::Finished(_), _) => "no task can go on".into(),
        (Notice::Warning(Reason::BadSettings(..)), _) => "bad settings".into(),
        (Notice::Warning(Reason::CannotSave(..)), _) => "cannot save".into(),
        (Notice::Warning(Reason::ClientStillWaits(..)), _) => "client still waits".into(),
        (Notice::Warning(Reason::AlsoOpen(_)), _) => "open twice".into(),
        (_, Topic::Resumed) => format!("resumed at {}", when::clock(now, now)),
        (_, Topic::Cancelled) => "resume cancelled".into(),
        (_, Topic::GaveUp) => "gave up".into(),
        (_, Topic::NeedsHuman) => "needs you".into(),
        (_, Topic::Blocked) => "waiting for you".into(),
        (_, topic) => topic.to_string(),
    }
}

pub(crate) fn held(until: Option<Timestamp>) -> String {
    until.map_or("held".into(), |at| format!("held {}", when::until(at, Timestamp::now())))
}

fn reason(notice: &Notice) -> String {
    match notice {
        Notice::Parked { label, .. } => label.to_string(),
        Notice::Held { hold, .. } => hold.cause.to_string(),
        Notice::Billing { window, until } => {
            let until = until.map(|at| format!(" {}", when::until(at, Timestamp::now()))).unwrap_or_default();
            format!("the {window} window is full{until}, and requests are still answered")
        }
        Notice::Delayed(reason) => format!("the resume is due, but {reason}"),
        Notice::Ended(ending) => ending.words().into(),
        Notice::GaveUp(reason)
        | Notice::NeedsHuman(reason)
        | Notice::Warning(reason)
        | Notice::Stalled(reason)
        | Notice::TaskFailed(_, reason)
        | Notice::TasksWait(reason)
        | Notice::TasksDropped(_, reason) => reason.to_string(),
        Notice::Declined(tool, waited) => format!("the agent asked to use {tool}, and nobody answered for {waited}"),
        Notice::Finished(Tally { done, failed, left }) => {
            let left = if *left == 0 { String::new() } else { format!(", {left} waiting for you") };
            format!("{done} done, {failed} failed{left}; `unpark report` has the night")
        }
        Notice::Unanswered => "the agent has been waiting for your answer for two minutes".into(),
        Notice::Test => "notices from unpark reach you here".into(),
    }
}

pub fn sentence(notice: &Notice) -> String {
    format!("{}: {}", headline(notice), reason(notice))
}

/// The JSON that a webhook and `on_event` get.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payload {
    pub event: Topic,
    pub at: Timestamp,
    pub session: Name,
    pub agent: Option<String>,
    pub cwd: PathBuf,
    pub reason: String,
    pub resets_at: Option<Timestamp>,
    pub resumes_at: Option<Timestamp>,
    pub title: String,
    /// Title and reason as one line, under the name that Slack and Mattermost show.
    pub text: String,
}

impl Payload {
    pub fn new(record: &Record, notice: &Notice) -> Self {
        Self {
            event: notice.topic(),
            at: Timestamp::now(),
            session: record.name().clone(),
            agent: record.agent.clone(),
            cwd: record.workplace().into(),
            reason: reason(notice),
            resets_at: if let Notice::Billing { until, .. } = notice { *until } else { record.session.resets_at() },
            resumes_at: record.session.resumes_at,
            title: format!("{}: {}", record.name(), headline(notice)),
            text: format!("{}: {}", record.name(), sentence(notice)),
        }
    }

    /// The warning that the webhook has not taken this notice.
    fn refused(&self, status: u16) -> Self {
        let title = format!("{}: webhook refused", self.session);
        let reason = format!("its server answered {status}; `unpark log` says why");
        Self {
            event: Topic::Warning,
            at: Timestamp::now(),
            text: format!("{title}: {reason}"),
            title,
            reason,
            ..self.clone()
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Route {
    Desktop,
    Webhook(String),
    OnEvent(Vec<String>),
}

pub const DESKTOP_PROGRAM: &str = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };

impl Route {
    /// The desktop is left out where there is no program to reach it.
    pub fn all(settings: &Settings) -> Vec<Self> {
        let desktop =
            (settings.notify.contains(&Channel::Desktop) && is_runnable(DESKTOP_PROGRAM)).then_some(Self::Desktop);
        let on_event = Some(settings.on_event.clone()).filter(|command| !command.is_empty()).map(Self::OnEvent);
        [desktop, settings.webhook.clone().map(Self::Webhook), on_event].into_iter().flatten().collect()
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Webhook(_) => "webhook",
            Self::OnEvent(_) => "on_event",
        }
    }

    pub fn send(&self, payload: &Payload) -> Result<()> {
        let mut json = serde_json::to_value(payload)?;
        match self {
            Self::Desktop if cfg!(target_os = "macos") => {
                let script = [
                    "-e",
                    "on run a",
                    "-e",
                    "display notification (item 2 of a) with title (item 1 of a)",
                    "-e",
                    "end run",
                ];
                finish(Command::new(DESKTOP_PROGRAM).args(script).args([&payload.title, &payload.reason]), "")
            }
            Self::Desktop => {
                // The body is markup.
                let body = payload
                    .reason
                    .replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;")
                    .replace('\\', "\\\\");
                finish(Command::new(DESKTOP_PROGRAM).args(["--app-name=unpark", "--", &payload.title, &body]), "")
            }
            Self::Webhook(address) => webhook::post(address, json),
            Self::OnEvent(command) => {
                let (program, arguments) = command.split_first().context("the command is empty")?;
                webhook::add_content(&mut json);
                finish(Command::new(event_program(program)).args(arguments), &format!("{json}\n"))
            }
        }
    }
}

/// The first item of `on_event`, which may start at `~`.
pub fn event_program(program: &str) -> PathBuf {
    program.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(program.into())
}

/// Terminals drop a notification that they do not know. Those may still mark the bell.
pub fn terminal_alert(session: &Name, notice: &Notice) -> String {
    format!("\x1b]9;unpark: {session} {}\x07\x07", printable(&sentence(notice)))
}

/// Runs a command to its end, or to the time limit.
fn finish(command: &mut Command, input: &str) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    // It need not read its input.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let (sender, complaint) = std::sync::mpsc::channel();
    if let Some(mut stderr) = child.stderr.take() {
        std::thread::spawn(move || {
            let mut start = Vec::new();
            let _ = (&mut stderr).take(300).read_to_end(&mut start);
            let _ = sender.send(String::from_utf8_lossy(&start).into_owned());
            std::io::copy(&mut stderr, &mut std::io::sink())
        });
    }
    let started = Instant::now();
    while started.elapsed() < TIME_LIMIT {
        if let Some(status) = child.try_wait()? {
            ensure!(
                status.success(),
                "{program} failed ({status}) {}",
                complaint.recv_timeout(Duration::from_millis(200)).unwrap_or_default().trim()
            );
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    // The whole group, since what hangs is usually something that a script has started.
    kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    child.wait()?;
    bail!("{program} took over {} s, and was ended", TIME_LIMIT.as_secs())
}

/// Journals the notice, and starts sending it.
pub fn publish(store: &Store, settings: &Settings, record: &Record, notice: &Notice) {
    store.log(record.name(), Logged::Notice(notice.topic()), sentence(notice));
    let routes = if notice.is_repeat() { Vec::new() } else { Route::all(settings) };
    if let Some(Err(error)) = (!routes.is_empty()).then(|| start_sender(&routes, &Payload::new(record, notice))) {
        store.log(record.name(), Logged::NoticeFailed, format!("{error:#}"));
    }
}

fn start_sender(routes: &[Route], payload: &Payload) -> Result<()> {
    let order = serde_json::to_vec(&(routes, payload))?;
    let mut sender = Command::new(own_path()?)
        .arg(NOTIFY)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    // It fits in the pipe's buffer, so this does not wait.
    sender.stdin.take().context("no pipe")?.write_all(&order)?;
    std::thread::spawn(move || sender.wait());
    Ok(())
}

/// The sending process.
pub fn main() -> Result<()> {
    // Out of the session's terminal, whose hang-up would end it. This fails only if it leads a group already.
    let _ = rustix::process::setsid();
    let (routes, payload): (Vec<Route>, Payload) = serde_json::from_reader(std::io::stdin())?;
    let store = Store::locate()?;
    let send = |route: &Route, payload: &Payload| {
        route.send(payload).inspect_err(|error| {
            store.log(&payload.session, Logged::NoticeFailed, format!("{}: {error:#}", route.name()))
        })
    };
    std::thread::scope(|scope| {
        for route in &routes {
            scope.spawn(|| {
                let refusal = send(route, &payload).err().and_then(|error| error.downcast::<Refusal>().ok());
                if let Some(refusal) = refusal.filter(Refusal::is_lasting) {
                    for other in routes.iter().filter(|other| !matches!(other, Route::Webhook(_))) {
                        // A failure is in the journal.
                        let _ = send(other, &payload.refused(refusal.status));
                    }
                }
            });
        }
    });
    Ok(())
}
