//! Codex. It is resumed with `codex queue` and never sent a key: its limit dialogs open on "Add credits", and nothing
//! says whether one is open.

mod follower;
mod launch;
pub mod rollout;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use unpark_hook::Object;
use unpark_policy::{Method, Stop, Wordings};
use unpark_store::Store;

use self::follower::CodexFollower;
use self::rollout::{Rollout, classify_message, opens_subagent};
use crate::agent::{Agent, Delivery, Reading, UnreadableStop, stop_in};
use crate::finding::Finding;
use crate::source::{Source, Subject};

/// A message that was queued for a process that died is taken up within this long by the next.
const QUEUE_DRAINS: SignedDuration = SignedDuration::from_secs(12);

pub const AGENT: Agent = Agent {
    name: Cow::Borrowed("codex"),
    title: "Codex",
    description: None,
    account: Some(("CODEX_HOME", ".codex")),
    launch: launch::LAUNCH,
    reading: Reading { follow: |_, target| Box::new(CodexFollower::new(target)), explain },
    delivery: Delivery {
        post: None,
        method: Method::Command { warm_up: QUEUE_DRAINS, prompts: true },
        command: Some(|_, to, text| Ok(launch::queue(to, text))),
    },
    revival: Some(launch::REVIVAL),
    headless: Some(launch::headless),
    adoption: None,
    checkup,
    transcripts: &[SUBAGENT_ROLLOUT, ROLLOUT],
};

const ROLLOUT: Source = Source {
    folder: "sessions",
    recognises: |record| {
        let types = ["session_meta", "event_msg", "response_item", "turn_context"];
        record.raw("payload").is_some() && types.iter().any(|kind| record.is("type", kind))
    },
    // The end of `task_complete`, and of `turn_complete`.
    needle: "_complete\"",
    may_be_stop: |rest| memchr::memmem::find(rest, b"\"error\"").is_some(),
    // The reset is in the `token_count` that comes just before.
    records_before: 2,
    dialect: || Box::<Rollout>::default(),
    subject: |record| {
        let meta = record.object("payload").filter(|_| record.is("type", "session_meta")).unwrap_or_default();
        Subject { session_id: meta.text("id"), cwd: meta.text("cwd") }
    },
    parent: |_| None,
};

/// Its errors go to the thread that started it, whose own stop is the one that counts.
const SUBAGENT_ROLLOUT: Source = Source { recognises: opens_subagent, may_be_stop: |_| false, ..ROLLOUT };

fn explain(_: &Agent, text: &str, wordings: &Wordings, now: Timestamp) -> Result<Option<Stop>, UnreadableStop> {
    Ok(match Object::parse(text).filter(|record| record.raw("payload").is_some()) {
        Some(record) => stop_in(&mut Rollout::default(), &record, wordings),
        None => Some(Stop { id: None, at: now, cause: classify_message(text, now, wordings), subagent: false }),
    })
}

fn checkup(agent: &Agent, version: Option<&str>, _: &BTreeSet<PathBuf>) -> Vec<Finding> {
    let Some(store) = version.and_then(|_| Store::locate().ok()) else { return Vec::new() };
    vec![match (agent.launch.defect)(&[agent.program().into()], &store) {
        Some(_) => Finding::serious(launch::NO_QUEUE, "upgrade Codex"),
        None => Finding::fine("Codex can be resumed with `codex queue`"),
    }]
}
