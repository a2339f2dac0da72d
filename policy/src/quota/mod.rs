//! What an account has used, and whether unattended work may use more. `docs/quota.md` has the rules in words.

pub(crate) mod hold;
mod meter;
pub(crate) mod priority;
pub(crate) mod settings;
mod steps;
pub(crate) mod usage;
pub(crate) mod verdict;
pub(crate) mod window;
