//! The hook wake: a StopFailure hook that waits, and then starts a turn by exiting with code 2.
//!
//! It decides nothing. It calls the session that covers its agent, adopting the agent first if there is none.

use std::time::{Duration, SystemTime};

use unpark_hook::Marker;
use unpark_policy::Conversation;
use unpark_protocol::{Opening, Reply};
use unpark_store::{Record, Store};
use unpark_watcher::process::lineage;

use crate::client::{Connection, Failure};
use crate::launch::SESSION_VARIABLE;
use crate::{adopt, footprint, settings};

/// How often the wake finds a new session after one has died under it.
const MAX_CALLS: usize = 3;
/// A process that dies may close its socket before it lets go of its session.
const DYING: Duration = Duration::from_millis(200);

/// Waits, and gives the text of a resume that is due. `None` means stand down.
pub fn wait() -> Option<String> {
    let marker = Marker::from_payload(std::io::stdin().lock(), SystemTime::now())?;
    let store = Store::locate().ok()?;
    let conversation = Conversation { id: marker.session_id, transcript: marker.transcript_path, cwd: None };
    // The hook's command is `exec unpark wake`, so its parent is the client, unless the user's settings put a prefix between.
    let parent = std::os::unix::process::parent_id();
    let call = |record: &Record, pid| {
        let mut connection = Connection::open(record, &Opening::Wake { pid, conversation: conversation.clone() })?;
        footprint::release_code();
        connection.reply(None)
    };
    let fired = |reply| if let Reply::Fire(text) = reply { Some(text) } else { None };

    let inherited = std::env::var(SESSION_VARIABLE).ok().and_then(|name| store.record(&name.parse().ok()?).ok()?);
    if let Some(Ok(reply)) = inherited.map(|record| call(&record, parent)) {
        return fired(reply);
    }
    for _ in 0..MAX_CALLS {
        let running = settings::load(&store).settings.enabled.then(|| adopt::running(&store))?;
        let client = lineage(parent).take(3).find_map(|pid| running.iter().find(|running| running.pid == pid))?;
        match call(&adopt::cover(&store, client).ok()?, client.pid) {
            Ok(reply) => return fired(reply),
            Err(Failure::Refused { .. }) => return None,
            Err(_) => std::thread::sleep(DYING),
        }
    }
    None
}
