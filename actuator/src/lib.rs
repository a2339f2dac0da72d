//! The hosts, which feed a [`Session`](unpark_policy::Session) and carry out its effects, and the ways to reach one.
//! Internal to unpark.

pub mod adopt;
pub mod attach;
pub mod bridge;
pub mod check;
pub mod client;
pub mod daemon;
pub mod diagnostics;
mod driver;
mod footprint;
pub mod headless;
pub mod hooks;
mod host;
pub mod keypress;
pub mod launch;
mod link;
mod listener;
mod naming;
pub mod notices;
mod observer;
pub mod origin;
pub mod orphan;
pub mod reconcile;
mod revive;
pub mod settings;
mod shared_usage;
pub mod shell;
pub mod status;
mod supervisor;
mod tmux;
mod webhook;
mod window_name;
