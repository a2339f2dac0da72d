//! Rehearsals of a usage limit and of a hold, with a stand-in agent and API. Internal to unpark, with no stable API.
//!
//! The pieces are public because the end-to-end tests are built from them too.

mod api;
mod clients;
mod codex;
mod conditions;
mod config_dir;
pub mod jsonl;
pub mod meter;
mod narration;
mod opencode;
mod pi;
mod quota;
mod real_client;
pub mod requests;
mod scratch;
mod script;
pub mod stand_in;
mod terminal;
mod wait;

pub use self::{
    clients::install_client,
    conditions::{Conditions, Fault},
    config_dir::{Client, ConfigDir, Record, entries},
    real_client::RealClient,
    scratch::{Scratch, Session, send_signal},
    script::Target,
    terminal::{ENTER, ESC, Terminal},
    wait::until,
};
use std::path::Path;

/// The names of the real clients that it can be run with.
pub fn clients() -> impl Iterator<Item = &'static str> {
    clients::CLIENTS.iter().map(|client| client.name)
}

/// Runs the drill through the program `unpark`, and says whether every check passed.
///
/// An error means that the drill could not be set up.
pub fn run(unpark: &Path, target: Target) -> anyhow::Result<bool> {
    wait::fail_on_interrupt()?;
    script::run(unpark, target)
}

/// The same for the drill of a hold, which has only a stand-in.
pub fn run_quota(unpark: &Path) -> anyhow::Result<bool> {
    wait::fail_on_interrupt()?;
    quota::run(unpark)
}
