//! All that is particular to each agent, in a folder of its own. Internal to unpark.

mod agent;
mod answers;
pub mod claude;
pub mod codex;
mod command_line;
mod described;
pub mod finding;
pub mod inherited;
mod linked;
mod opencode;
mod pi;
pub mod recipe;
pub mod source;
mod table;

pub use agent::{
    Adoption, Agent, Invocation, Mode, Plan, Recipient, Reopening, Running, UnreadableStop, Workplace, plain,
};
pub use table::{AGENTS, all};
