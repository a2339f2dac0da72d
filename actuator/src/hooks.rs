//! The hooks that wait for their session: the wake, and the permission hook.
//!
//! They decide nothing. Each calls the session that covers its agent, adopting the agent first if there is none.

use std::time::SystemTime;

use unpark_hook::Marker;
use unpark_policy::{Conversation, Question};
use unpark_protocol::{Opening, Reply};
use unpark_store::Store;

use crate::client::Connection;
use crate::{adopt, footprint, settings};

/// A hook's parent is the agent, unless the user's settings put a prefix between.
const GENERATIONS: usize = 3;

/// Waits, and gives the text of a resume that is due. `None` means stand down.
pub fn wake() -> Option<String> {
    let marker = Marker::from_payload(std::io::stdin().lock(), SystemTime::now())?;
    let conversation = Conversation { id: marker.session_id, transcript: marker.transcript_path, cwd: None };
    wait(&Store::locate().ok()?, |pid| Opening::Wake { pid, conversation: conversation.clone() })
}

/// Waits, and gives the message to decline with. `None` leaves the request to the user.
pub fn question(conversation: &Conversation, question: &Question) -> Option<String> {
    let store = Store::locate().ok()?;
    // Without the setting, not even a session that is stuck can hold a request up.
    settings::load(&store).settings.decline_after?;
    wait(&store, |pid| Opening::Question { pid, conversation: conversation.clone(), question: question.clone() })
}

fn wait(store: &Store, opening: impl Fn(u32) -> Opening) -> Option<String> {
    let reply = adopt::call_for_parent(store, GENERATIONS, |record, pid| {
        let mut connection = Connection::open(record, &opening(pid))?;
        footprint::release_code();
        connection.reply(None)
    });
    if let Reply::Fire(text) = reply? { Some(text) } else { None }
}
