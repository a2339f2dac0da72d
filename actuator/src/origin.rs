//! Where a request comes from.

use unpark_policy::{Origin, Request, Verb};
use unpark_store::{Record, Store};
use unpark_watcher::process::{environment, lineage};

use crate::adopt;
use crate::launch::{self, SESSION_VARIABLE};

/// It looks only as far as the request calls for, since that takes every session's record.
pub(crate) fn of(store: &Store, pid: Option<u32>, request: &Request) -> Origin {
    let process = pid.unwrap_or(0);
    match request {
        Request::Call(call) if call.verb != Verb::Read => {
            pid.and_then(|pid| launch::session_around(store, pid)).map_or(Origin::Process(process), Origin::Session)
        }
        Request::Queue(_) | Request::Unqueue(_) if pid.is_none_or(|pid| is_inside_agent(store, pid)) => {
            Origin::Agent(process)
        }
        _ => Origin::Process(process),
    }
}

/// A shell that a model has opened counts as that model's. A process that has left its parent still has the variable.
pub fn is_inside_agent(store: &Store, pid: u32) -> bool {
    let above: Vec<u32> = lineage(pid).collect();
    let named = environment(pid).into_iter().find(|(name, _)| name == SESSION_VARIABLE).map(|(_, value)| value);
    let holds_it = |record: &Record| {
        let is_around =
            above.contains(&record.supervisor_pid) || named.as_ref().is_some_and(|name| record.has_had_name(name));
        record.live && (record.agent.is_some() || record.opened_over_mcp) && is_around
    };
    store.records().0.iter().any(holds_it) || adopt::running(store).iter().any(|agent| above.contains(&agent.pid))
}
