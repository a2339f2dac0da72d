//! The policy, played through on a virtual clock.

#![expect(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod attempts;
mod bench;
mod bridge;
mod endings;
mod hold_properties;
mod holds;
mod host;
mod linked;
mod properties;
mod questions;
mod reports;
mod session;
mod stalls;
mod tasks;
mod timing;
mod usage;
