//! How far the `[quota]` settings can be kept to, by each agent and by each session that is running.

use unpark_agents::finding::Finding;
use unpark_policy::{HoldPoint, Reason, State};
use unpark_store::{Record, Store};

use super::agents::Client;

pub fn check(store: &Store, clients: &[Client]) -> Vec<Finding> {
    let installed = clients.iter().filter(|client| client.is_installed);
    installed.flat_map(client).chain(store.records().0.iter().filter_map(session)).collect()
}

fn client(Client { agent, version, config_dirs, .. }: &Client) -> Vec<Finding> {
    match &agent.quota {
        Some(quota) => (quota.checkup)(version.as_deref(), config_dirs),
        None => vec![Finding::warning(
            format!("{} reports no usage, so its work is never held", agent.name),
            "set a spending limit with its provider",
        )],
    }
}

/// One that is starting has yet to hear from its bridge.
fn session(record: &Record) -> Option<Finding> {
    let status = Some(record.status()).filter(|status| status.state != State::Starting)?;
    Some(match status.hold_point? {
        HoldPoint::Steps => Finding::fine(format!("{} can be held before each request", status.name)),
        HoldPoint::Turns => Finding::warning(
            format!("{}: {}", status.name, Reason::HeldBetweenTurns),
            "give it short tasks, or run it in a client that can be held before each request",
        ),
    })
}
