//! A module for each command.

pub mod attach;
pub mod audit;
pub mod completion;
pub mod config;
pub mod control;
pub mod doctor;
pub mod explain;
pub mod hook;
pub mod log;
pub mod manual;
pub mod mcp;
pub mod overview;
pub mod pause;
pub mod queue;
pub mod reconcile;
pub mod report;
pub mod run;
pub mod setup;
pub mod shell;
pub mod status;
pub mod steer;
pub mod timer;
pub mod uninstall;
pub mod usage;
