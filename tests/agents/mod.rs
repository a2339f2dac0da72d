//! The agents that are resumed by a command: Codex, and those that the settings describe.

mod codex;
mod codex_quota;
mod described;
mod stand_in;
