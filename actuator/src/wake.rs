//! The hook wake: a StopFailure hook that waits, and then starts a turn by exiting with code 2.
//!
//! It decides nothing. It calls the session that covers its agent, adopting the agent first if there is none.

use std::time::SystemTime;

use unpark_hook::Marker;
use unpark_policy::Conversation;
use unpark_protocol::{Opening, Reply};
use unpark_store::Store;

use crate::client::Connection;
use crate::{adopt, footprint};

/// The hook's parent is the agent, unless the user's settings put a prefix between.
const GENERATIONS: usize = 3;

/// Waits, and gives the text of a resume that is due. `None` means stand down.
pub fn wait() -> Option<String> {
    let marker = Marker::from_payload(std::io::stdin().lock(), SystemTime::now())?;
    let conversation = Conversation { id: marker.session_id, transcript: marker.transcript_path, cwd: None };
    let reply = adopt::call_for_parent(&Store::locate().ok()?, GENERATIONS, |record, pid| {
        let mut connection = Connection::open(record, &Opening::Wake { pid, conversation: conversation.clone() })?;
        footprint::release_code();
        connection.reply(None)
    });
    if let Reply::Fire(text) = reply? { Some(text) } else { None }
}
