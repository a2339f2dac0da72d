//! The agents that are never sent a key: Codex, those with a bridge, and those that the settings describe.

mod bridged;
mod codex;
mod codex_quota;
mod described;
mod example;
mod linked;
mod stand_in;
