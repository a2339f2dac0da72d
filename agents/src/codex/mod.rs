//! Codex. It is resumed with `codex queue` and never sent a key: its limit dialogs open on "Add credits", and nothing
//! says whether one is open.

mod app_server;
mod daemon;
mod failure;
mod follower;
mod goal;
mod launch;
mod limits;
pub mod rollout;
mod threads;
mod usage;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use unpark_hook::Object;
use unpark_policy::{HoldPoint, Method, Wordings};
use unpark_store::Store;

use self::follower::CodexFollower;
use self::rollout::{Rollout, opens_subagent};
use crate::agent::{
    AccountFolder, Adoption, Agent, Delivery, Explained, Preparation, Quota, Reading, stop_in, stop_saying,
};
use crate::finding::Finding;
use crate::source::{Source, Subject};

const NAME: &str = "codex";
/// A message that was queued for a process that died is taken up within this long by the next.
const QUEUE_DRAINS: SignedDuration = SignedDuration::from_secs(12);

pub const AGENT: Agent = Agent {
    name: Cow::Borrowed(NAME),
    title: "Codex",
    description: None,
    yields_to_settings: false,
    account: Some(AccountFolder { variable: "CODEX_HOME", default: ".codex", inner: None }),
    launch: launch::LAUNCH,
    reading: Reading { follow: |_, target| Box::new(CodexFollower::new(target)), explain },
    delivery: Delivery {
        post: None,
        preparation: Some(Preparation { command: |to| launch::beside(to, "app-server"), run: goal::restart }),
        method: Method::Command { warm_up: QUEUE_DRAINS, prompts: true, prepares: true },
        command: Some(|_, to, text| Ok(launch::queue(to, text))),
    },
    revival: Some(launch::REVIVAL),
    headless: Some(launch::headless),
    adoption: Some(Adoption {
        registry: |config_dir| config_dir.join(threads::LOCKS),
        running: |config_dir, _| daemon::threads(NAME, config_dir),
        caveat: |_| None,
        respawn: None,
        uninstall: None,
    }),
    quota: Some(Quota {
        reports: "records them in its rollouts. Send a prompt in `codex`.",
        best_hold_point: HoldPoint::Turns,
        checkup: |_, _| {
            vec![Finding::warning(
                "Codex can be held only between turns, so a turn that has begun may use the reserve, or credits",
                "give it short tasks, and keep a larger share than you need",
            )]
        },
        recorded: Some(usage::recorded),
    }),
    checkup,
    transcripts: &[SUBAGENT_ROLLOUT, ROLLOUT],
};

const ROLLOUT: Source = Source {
    folders: &["sessions", "archived_sessions"],
    recognises: |record| {
        let types = ["session_meta", "event_msg", "response_item", "turn_context"];
        record.raw("payload").is_some() && types.iter().any(|kind| record.is("type", kind))
    },
    // The end of `task_complete`, and of `turn_complete`.
    needle: "_complete\"",
    may_be_stop: |line, _| memchr::memmem::find(line, b"\"error\"").is_some(),
    dialect: || Box::<Rollout>::default(),
    is_preferred: false,
    subject: |record| {
        let meta = record.object("payload").filter(|_| record.is("type", "session_meta")).unwrap_or_default();
        Subject { session_id: meta.text("id"), cwd: meta.text("cwd") }
    },
    parent: |_| None,
    blind_spot,
};

/// Its errors go to the thread that started it, whose own stop is the one that counts.
const SUBAGENT_ROLLOUT: Source =
    Source { recognises: opens_subagent, may_be_stop: |_, _| false, blind_spot: |_| None, ..ROLLOUT };

fn blind_spot(first: &Object) -> Option<&'static str> {
    let version = first.object("payload")?.text("cli_version")?;
    // A build from source calls itself 0.0.0.
    let minor = version.strip_prefix("0.")?.split('.').next()?.parse::<u32>().ok()?;
    (1..145).contains(&minor).then_some("begun by a Codex older than 0.145.0, which records no stops")
}

fn explain(_: &Agent, text: &str, wordings: &Wordings, now: Timestamp) -> Explained {
    match Object::parse(text).filter(|record| record.raw("payload").is_some()) {
        Some(record) => Ok(stop_in(&mut Rollout::default(), &record, wordings)),
        None => stop_saying(text, wordings, now),
    }
}

fn checkup(agent: &Agent, version: Option<&str>, _: &BTreeSet<PathBuf>) -> Vec<Finding> {
    let Some(store) = version.and_then(|_| Store::locate().ok()) else { return Vec::new() };
    vec![match (agent.launch.defect)(&[agent.program().into()], &store) {
        Some(_) => Finding::serious(launch::NO_QUEUE, launch::UPGRADE),
        None => Finding::fine("Codex can be resumed with `codex queue`"),
    }]
}
