//! The real clients that can be rehearsed with, and how they differ.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::SignedDuration;

use crate::config_dir::Record;
use crate::real_client::RealClient;
use crate::scratch::Scratch;
use crate::{codex, opencode, pi, requests};

pub(crate) struct Rehearsed {
    pub name: &'static str,
    pub title: &'static str,
    /// Makes the given program, or else the one on the caller's `PATH`, the scratch home's.
    pub install: fn(&mut Scratch, Option<&Path>) -> Result<RealClient>,
    /// Whether it has its input box, given its screen.
    pub is_ready: fn(&Scratch, &str) -> bool,
    /// Its prompts, stops and answers, oldest first, by a source other than unpark.
    pub records: fn(&Scratch) -> Vec<Record>,
    pub way: Way,
    /// How long it may take to notice a resume.
    pub delay: SignedDuration,
    /// The client has to meet the limit and give up within this time, also on a busy machine.
    pub limit_lasts: SignedDuration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// An Esc for its menu, and then any of several.
    PastMenu,
    Command,
    Bridge,
}

pub(crate) static CLIENTS: [Rehearsed; 4] = [
    CLAUDE,
    Rehearsed {
        name: "codex",
        title: "Codex",
        install: codex::install,
        is_ready: |scratch, screen| {
            screen.contains('›') && scratch.sessions().is_ok_and(|all| all.iter().any(|it| it.session_id.is_some()))
        },
        records: codex::records,
        way: Way::Command,
        delay: SignedDuration::from_secs(10),
        ..CLAUDE
    },
    Rehearsed {
        name: "opencode",
        title: "OpenCode",
        install: opencode::install,
        limit_lasts: SignedDuration::from_secs(15),
        ..BRIDGED
    },
    Rehearsed { name: "pi", title: "pi", install: pi::install, ..BRIDGED },
];

pub(crate) fn named(name: &str) -> Result<&'static Rehearsed> {
    CLIENTS.iter().find(|client| client.name == name).with_context(|| format!("{name} has no drill"))
}

/// Sets a real client up as its drill does.
pub fn install_client(name: &str, scratch: &mut Scratch, program: &Path) -> Result<RealClient> {
    (named(name)?.install)(scratch, Some(program))
}

pub(crate) const CLAUDE: Rehearsed = Rehearsed {
    name: "claude",
    title: "Claude Code",
    install: RealClient::install,
    is_ready: |scratch, screen| !scratch.claude_config().clients().is_empty() && screen.contains('❯'),
    records: |scratch| scratch.claude_config().records(),
    way: Way::PastMenu,
    delay: SignedDuration::ZERO,
    limit_lasts: SignedDuration::from_secs(6),
};

const BRIDGED: Rehearsed = Rehearsed {
    is_ready: |scratch, screen| {
        screen.to_lowercase().contains(requests::MODEL)
            && scratch.sessions().is_ok_and(|all| all.iter().any(|session| session.state != "starting"))
    },
    records: requests::records,
    way: Way::Bridge,
    ..CLAUDE
};
