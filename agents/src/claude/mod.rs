//! Claude Code. It is resumed through the bridge. Without one, it gets keys where they are safe, and else the wake or
//! a message in its inbox.

mod background;
pub mod bridge;
mod checkup;
mod failure;
pub mod follower;
pub mod hooks;
mod inbox;
mod keybindings;
mod launch;
mod neighbours;
pub mod permission;
mod plugins;
mod projects;
pub mod record;
pub mod status;

use std::borrow::Cow;
use std::path::Path;

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_policy::{Conversation, HoldPoint, Method, Reason, Wordings};

use self::follower::ClaudeFollower;
use self::record::Records;
use self::status::Status;
use crate::agent::{
    AccountFolder, Adoption, Agent, Delivery, Explained, Quota, Reading, Running, UnreadableStop, stop_in, stop_saying,
};
use crate::source::{Source, Subject};

pub const AGENT: Agent = Agent {
    name: Cow::Borrowed("claude"),
    title: "Claude Code",
    description: None,
    yields_to_settings: false,
    account: Some(AccountFolder { variable: "CLAUDE_CONFIG_DIR", default: ".claude", inner: None }),
    launch: launch::LAUNCH,
    reading: Reading { follow: |_, target| Box::new(ClaudeFollower::new(target)), explain },
    delivery: Delivery { method: Method::Keys, command: None, preparation: None, post: Some(inbox::post) },
    revival: Some(launch::REVIVAL),
    headless: Some(launch::headless),
    adoption: Some(Adoption {
        registry: Status::dir,
        running,
        caveat,
        respawn: Some(launch::respawn),
        uninstall: Some(|dir| (hooks::settings_path(dir), uninstall(dir))),
    }),
    quota: Some(Quota {
        reports: "reports them through the bridge. Send a prompt in `unpark claude`,\n  \
                  or in any `claude` after `unpark install-hook`. If none show then, see\n  \
                  `unpark doctor`.",
        best_hold_point: HoldPoint::Steps,
        checkup: checkup::holds,
        recorded: None,
    }),
    checkup: |_, version, config_dirs| checkup::run(version, config_dirs),
    transcripts: &[TRANSCRIPT],
};

const TRANSCRIPT: Source = Source {
    folders: &["projects"],
    recognises: |record| {
        let marks = ["sessionId", "parentUuid", "uuid", "leafUuid", "messageId", "isApiErrorMessage"];
        record.raw("type").is_some() && marks.iter().any(|key| record.raw(key).is_some())
    },
    // Where a conversation quotes the field, a backslash comes before the quotation mark.
    needle: "isApiErrorMessage\"",
    may_be_stop: |_, rest| {
        rest.trim_ascii_start().strip_prefix(b":").is_some_and(|value| value.trim_ascii_start().starts_with(b"true"))
    },
    dialect: || Box::new(Records),
    is_preferred: false,
    subject: |record| Subject { session_id: record.text("sessionId"), cwd: record.text("cwd") },
    parent: |path| {
        let subagents = path.ancestors().find(|folder| folder.ends_with("subagents"))?;
        Some(subagents.parent()?.with_added_extension("jsonl"))
    },
    blind_spot: |_| None,
};

fn explain(_: &Agent, text: &str, wordings: &Wordings, now: Timestamp) -> Explained {
    // A message may be JSON too: the body of a server's error.
    let is_record =
        |json: &Object| ["uuid", "sessionId", "isApiErrorMessage"].iter().any(|key| json.raw(key).is_some());
    let Some(record) = Object::parse(text).filter(is_record) else { return stop_saying(text, wordings, now) };
    match stop_in(&mut Records, &record, wordings) {
        None if record.flag("isApiErrorMessage") => Err(UnreadableStop::Incomplete),
        stop => Ok(stop),
    }
}

fn running(config_dir: &Path, known: &[u32]) -> Vec<Running> {
    let running = |status: Status| Running {
        agent: AGENT.name.into(),
        pid: status.pid,
        started: status.started,
        cwd: status.cwd.clone().unwrap_or_default(),
        config_dir: config_dir.into(),
        conversation: Conversation { id: status.conversation, transcript: None, cwd: status.cwd },
        background: status.background,
        shared: false,
        activity: status.activity,
        has_inbox: status.inbox.is_some() && inbox::is_wanted(config_dir),
    };
    Status::live_except(config_dir, known).into_iter().filter(|status| status.serves_user).map(running).collect()
}

/// The two are independent, so a file that cannot be edited keeps no bridge installed.
fn uninstall(config_dir: &Path) -> Result<bool, unpark_installer::Error> {
    let (bridge, hook) = (bridge::uninstall(config_dir), hooks::uninstall(config_dir));
    Ok(hook? | bridge?)
}

fn caveat(config_dir: &Path) -> Option<Reason> {
    let words =
        "it has no wake hook, so it cannot be resumed; use `unpark claude`, or `unpark install-hook` and restart it";
    let wakes = hooks::inspect(config_dir).is_ok_and(|hooks| hooks.wake.is_some() && !hooks.all_disabled);
    (!wakes).then(|| words.into())
}
