//! A stand-in for Claude Code. It writes the same files in the same order, runs the same hooks and obeys the same
//! keys, the dangerous ones included. It needs no network, and it logs all that it gets.

mod arguments;
mod client;
mod editor;
mod failure;
mod hooks;
pub(crate) mod keys;
mod log;
mod print;
pub(crate) mod remote;
mod screen;
pub(crate) mod setup;
mod status;
mod transcript;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use self::setup::Setup;
pub use self::{
    keys::Key,
    log::{Deed, Entry, Harm, Log, Via},
    remote::{Cue, Profile, Release, Remote},
};

/// Runs the stand-in. `args` leaves out the program's name.
pub fn main(args: &[OsString]) -> ExitCode {
    let args: Vec<String> = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    run(args).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(args: Vec<String>) -> Result<ExitCode> {
    let setup = Setup::new(&args)?;
    setup.log(Deed::Started(args))?;
    if setup.arguments.version {
        println!("{} (Claude Code)", setup.profile.release.version());
    } else if setup.arguments.words == ["mcp", "list"] {
        println!("No MCP servers configured. Use `claude mcp add` to add a server.");
    } else if setup.arguments.print {
        return print::run(&setup);
    } else {
        return client::run(&setup);
    }
    Ok(ExitCode::SUCCESS)
}
