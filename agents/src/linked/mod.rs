//! What agents have in common whose bridge tells unpark everything. They are never sent a key, and none of their files
//! is followed. `docs/agents.md` has the protocol, and `bridge/` the part of it that unpark's own bridges share.

mod failure;
mod follower;
mod record;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_policy::{Method, OsError, Reason, Wordings};
use unpark_protocol::RequestError;
use unpark_store::Store;
use unpark_watcher::programs::own_path;

pub use self::failure::stop_of;
use self::follower::LinkedFollower;
use self::record::Records;
pub use self::record::is_header_of;
use crate::agent::{Agent, Delivery, Explained, Invocation, Reading, UnreadableStop, stop_in};
use crate::source::{Source, Subject};

/// Tells a bridge which program to start for its link.
pub const PROGRAM_VARIABLE: &str = "UNPARK_PROGRAM";

pub const READING: Reading =
    Reading { follow: |agent, target| Box::new(LinkedFollower::new(agent.name.to_string(), target)), explain };

pub const DELIVERY: Delivery = Delivery { method: Method::Bridge, command: None, preparation: None, post: None };

/// unpark's own notes of a conversation. Each agent says which of them are its own.
pub const NOTES: Source = Source {
    folders: &[],
    recognises: |_| false,
    needle: "\"stop\"",
    may_be_stop: |_, _| true,
    dialect: || Box::new(Records),
    is_preferred: true,
    subject: |record| Subject { session_id: record.text("conversation"), cwd: record.text("folder") },
    parent: |_| None,
    blind_spot: |_| None,
};

const SHARED_FILES: [(&str, &str); 3] = [
    ("linked/bridge/link.ts", include_str!("bridge/link.ts")),
    ("linked/bridge/replies.ts", include_str!("bridge/replies.ts")),
    ("linked/bridge/steps.ts", include_str!("bridge/steps.ts")),
];

/// Lays out a bridge's files beside the shared ones, as they lie in the source, and gives their folder.
pub fn provide(files: &[(&str, &str)], store: &Store) -> io::Result<PathBuf> {
    store.provide_plugin(&[files, &SHARED_FILES].concat())
}

pub fn invocation(words: Vec<OsString>) -> io::Result<Invocation> {
    Ok(Invocation { words, variables: vec![(PROGRAM_VARIABLE, own_path()?.into())] })
}

/// Why a launch has no bridge, if making its command has failed.
pub fn defect(invocation: io::Result<Invocation>, store: &Store) -> Option<Reason> {
    let cause = Reason::NoRoomForBridge(store.root().into(), OsError::from(&invocation.err()?));
    Some(Reason::Unwatched(cause.into()))
}

/// It takes a message, a `stop` as a bridge sends it, or one from the notes.
fn explain(_: &Agent, text: &str, wordings: &Wordings, now: Timestamp) -> Explained {
    let error = match Object::parse(text) {
        Some(record) if record.raw("at").is_some() => return Ok(stop_in(&mut Records, &record, wordings)),
        Some(record) if record.is("type", "stop") => {
            serde_json::from_str(text).map_err(|_| UnreadableStop::NotWhole)?
        }
        None if text.starts_with("{\"") => return Err(UnreadableStop::NotWhole),
        _ => RequestError { message: text.into(), ..RequestError::default() },
    };
    Ok(Some(stop_of(&error, None, false, now, wordings)))
}
