//! End-to-end tests: the built programs, on a real PTY, in a scratch home, with the stand-in agent.

#![expect(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod adoption;
mod aftermath;
mod agents;
mod architecture;
mod audit;
mod background;
mod bridge;
mod commands;
mod control;
mod conversations;
mod crashes;
mod detach;
mod detection;
mod diagnostics;
mod dialogs;
mod doctor;
mod drafts;
mod drill;
mod duplicates;
mod explain;
mod fallbacks;
mod headless;
mod hook;
mod install;
mod keybindings;
mod left_alone;
mod limits;
mod log;
mod notices;
mod passthrough;
mod quota;
mod reconcile;
mod settings;
mod several;
mod shell_function;
mod shipping;
mod sleep;
mod slow_hosts;
#[cfg(target_os = "linux")]
mod soak;
mod stand_in;
mod status;
mod storage;
mod support;
mod tasks;
mod timer;
mod timing;
mod title;
mod tool_calls;
mod unwrapped;
mod upgrades;
mod usage;
mod worktrees;
