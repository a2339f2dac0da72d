//! The tests' stand-in for Claude Code. It writes the same files in the same order, runs the same hooks and obeys the
//! same keys, the dangerous ones included. It fails as it is told to, and it logs all that it gets.

mod arguments;
mod client;
mod editor;
mod failure;
mod hooks;
#[expect(dead_code, reason = "the tests hold the other end")]
mod log;
mod print;
#[expect(dead_code, reason = "the tests hold the other end")]
mod remote;
mod setup;
mod status;
mod transcript;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::log::Deed;
use crate::setup::Setup;

fn main() -> ExitCode {
    let args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    run(args).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(args: Vec<String>) -> Result<ExitCode> {
    let setup = Setup::new(&args)?;
    setup.log(Deed::Started(args))?;
    let is_refused = setup.profile.refuses_plugins && !setup.arguments.plugins.is_empty();
    ensure!(!is_refused, "--plugin-dir is disabled by your organization's managed settings (disableSideloadFlags)");
    if setup.arguments.version {
        println!("{} (Claude Code)", setup.profile.release.version());
    } else if setup.arguments.words == ["mcp", "list"] {
        println!("No MCP servers configured. Use `claude mcp add` to add a server.");
    } else if setup.arguments.words == ["plugin", "list"]
        || setup.arguments.words == ["respawn", "job"]
        || setup.arguments.starts_background
    {
        println!("Done.");
    } else if setup.arguments.print {
        return print::run(&setup);
    } else {
        return client::run(&setup);
    }
    Ok(ExitCode::SUCCESS)
}
