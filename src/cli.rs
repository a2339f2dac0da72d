//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, FromArgMatches, Parser, Subcommand};
use jiff::Timestamp;
use unpark_agents::AGENTS;
use unpark_policy::{Name, Priority, State};

use crate::commands::control::{self, Calling};
use crate::commands::run::Run;
use crate::commands::steer::Which;
use crate::commands::{audit, doctor, explain, log, pause, queue, report, setup, shell, status, usage};
use crate::help;

#[derive(Parser)]
#[command(name = "unpark", version, about = help::ABOUT, override_help = help::page(), after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

pub const QUOTA_DRILL: &str = "quota";

/// For the man page.
const EXAMPLES: &str = "\
Examples:
  unpark setup              install the hook, the bridge, the shell functions and the timer
  unpark drill              watch a rehearsal, with no account needed
  unpark claude             run Claude Code, and resume it whenever it stops
  unpark                    the live overview";

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Agent(AgentCommand),
    /// Run any command in a session
    #[command(
        after_help = "Examples:\n  unpark run --name api -- claude --model opus\n  unpark run --agent claude -- ./my-wrapper\n  unpark run --detach --name sh -- bash"
    )]
    Run(Run),
    /// Join a session in this window, or reopen its conversation
    #[command(after_help = "Examples:\n  unpark attach\n  unpark attach api\n\nCtrl+\\ detaches again.")]
    Attach {
        /// May be left out if only one session fits
        name: Option<String>,
    },
    /// Let go of a session's window; the session goes on
    #[command(after_help = "Examples:\n  unpark detach api\n  unpark detach       from inside a session, that one")]
    Detach(Which),
    /// Show every session, and what happens next
    #[command(alias = "ls")]
    Status(status::Options),
    /// Give an agent tasks for the night, each with a check if you like, and list them
    Queue(queue::Options),
    /// Show the night: what needs you, what was done, and what time was lost
    Report(report::Options),
    /// Show how much of each account's windows is used, and when they reset
    Usage(usage::Options),
    /// Show what unpark did, and why
    Log(log::Options),
    /// Show how an error message would be read, and what would follow
    Explain(explain::Options),
    /// Check the set-up, and say how to fix what is wrong
    Doctor(doctor::Options),
    /// Show where the settings are, and those in force
    #[command(after_help = "Examples:\n  unpark config   exits with 1, and names the line, if the file has a mistake")]
    Config,
    /// Resume now, without waiting; on a hold, that may use the reserve or credits
    #[command(after_help = "Examples:\n  unpark resume api\n  unpark resume --all")]
    Resume(Which),
    /// Drop the pending resume, or the work that is held
    #[command(after_help = "Examples:\n  unpark cancel api\n  unpark cancel --all")]
    Cancel(Which),
    /// End a session
    #[command(after_help = "Examples:\n  unpark stop api\n  unpark stop --all")]
    Stop(Which),
    /// Give a session another name
    #[command(after_help = "Example:\n  unpark rename api-2 billing")]
    Rename {
        /// The name that it has
        name: String,
        /// Letters, digits, dots, dashes and underscores
        new: Name,
    },
    /// Say who goes first after a reset
    #[command(after_help = "Examples:\n  unpark priority api high\n  unpark priority docs low")]
    Priority {
        name: String,
        /// high, normal or low
        level: Priority,
    },
    /// Resume nothing for a while, to keep the quota for yourself
    #[command(after_help = "Examples:\n  unpark pause --until 17:00\n  unpark pause --until 2h\n  unpark pause --off")]
    Pause {
        /// When the pause ends [default: never]
        #[arg(long, value_name = "TIME", value_parser = pause::future_time)]
        until: Option<Timestamp>,
        /// End the pause
        #[arg(long, conflicts_with = "until")]
        off: bool,
    },
    /// Bring back parked sessions after a crash or reboot, and adopt agents started without unpark
    #[command(after_help = "Examples:\n  unpark reconcile --dry-run\n  unpark reconcile")]
    Reconcile {
        /// Only say what would be done
        #[arg(long)]
        dry_run: bool,
    },
    /// From inside an agent: leave this one alone for as long as it runs
    #[command(after_help = "Example, typed into Claude Code:\n  ! unpark exclude-self")]
    ExcludeSelf {
        /// Look after it again
        #[arg(long)]
        undo: bool,
    },
    /// Show what stopped, who resumed it and how much time was lost, from transcripts
    Audit(audit::Options),
    /// Give a session text, wait for the work to end, and print the result
    #[command(
        after_help = "Examples:\n  unpark prompt sh 'cargo test' --timeout 10m\n  unpark prompt api 'Summarise the diff' --timeout 6h --json"
    )]
    Prompt {
        name: String,
        /// A shell's command or an agent's prompt; - reads it from standard input
        text: String,
        #[command(flatten)]
        calling: Calling,
    },
    /// Give a session text, and do not wait for the work
    #[command(after_help = "Examples:\n  unpark send sh 'make'\n  unpark send sh y\n  unpark send sh --interrupt")]
    Send {
        name: String,
        /// A command, a prompt, or an answer for a running program; - reads it from standard input
        #[arg(required_unless_present = "interrupt")]
        text: Option<String>,
        /// Stop the running command, as Ctrl+C does
        #[arg(long, conflicts_with = "text")]
        interrupt: bool,
        #[command(flatten)]
        calling: Calling,
    },
    /// Wait for a session's work or its tasks to end, and print the result
    #[command(after_help = "Examples:\n  unpark wait sh --timeout 10m\n  unpark wait api --for parked,idle")]
    Wait {
        /// May be left out if only one session fits
        name: Option<String>,
        /// Wait for one of these states instead
        #[arg(long = "for", value_name = "STATE", value_delimiter = ',', value_parser = control::state)]
        states: Vec<State>,
        #[command(flatten)]
        calling: Calling,
    },
    /// Print a session's screen and recent scrollback
    #[command(after_help = "Examples:\n  unpark read sh\n  unpark read api --json")]
    Read {
        /// May be left out if only one session fits
        name: Option<String>,
        #[command(flatten)]
        calling: Calling,
    },
    /// Let scripts and other agents prompt a running agent
    #[command(after_help = "Examples:\n  unpark allow-prompts api\n  unpark allow-prompts api --off")]
    AllowPrompts {
        /// May be left out if only one session fits
        name: Option<String>,
        /// Take the permission back
        #[arg(long)]
        off: bool,
    },
    /// Serve sessions, their tasks and the usage to an MCP client, on standard input and output
    #[command(
        after_help = "Example, to register it with Claude Code:\n  claude mcp add --scope user unpark -- unpark mcp"
    )]
    Mcp,
    /// Rehearse a usage limit or a hold, at no cost
    #[command(
        after_help = "Examples:\n  unpark drill          with a built-in stand-in agent\n  unpark drill claude   with your own Claude Code, a made-up login and a local API\n  unpark drill codex    the same with your own Codex, and so for `opencode` and `pi`\n  unpark drill quota    a turn that is held short of the limit, so that nothing is billed"
    )]
    Drill {
        /// A real client to use in place of the stand-in, or `quota` for a hold
        #[arg(value_parser = PossibleValuesParser::new(unpark_drill::clients().chain([QUOTA_DRILL])))]
        subject: Option<String>,
        /// The client's program, if it is not the one on PATH
        #[arg(long, value_name = "PATH", requires = "subject")]
        client: Option<PathBuf>,
    },
    /// Install all that this machine can use, after showing it and asking
    Setup(setup::Options),
    /// Install the hook and the bridge in Claude Code, for sessions started without unpark
    #[command(after_help = "Examples:\n  unpark install-hook\n  unpark install-hook ~/.claude-work --no-wake")]
    InstallHook {
        /// The config folder [default: $CLAUDE_CONFIG_DIR, else ~/.claude]
        dir: Option<PathBuf>,
        /// Only record stops: install no wake hook and no bridge
        #[arg(long)]
        no_wake: bool,
    },
    /// Take the hook and the bridge out of Claude Code
    #[command(after_help = "Examples:\n  unpark uninstall-hook\n  unpark uninstall-hook ~/.claude-work")]
    UninstallHook {
        /// The config folder [default: $CLAUDE_CONFIG_DIR, else ~/.claude]
        dir: Option<PathBuf>,
    },
    /// Make a plain `claude`, or any other agent, run under unpark, with shell functions
    InstallShell(shell::Install),
    /// Take the function out of the shell's start-up file
    UninstallShell(shell::Uninstall),
    /// Run `reconcile` at login and every 5 minutes, with systemd or launchd
    #[command(after_help = "Examples:\n  unpark install-timer   bring parked sessions back after a crash or a reboot")]
    InstallTimer,
    /// Stop the timer and remove its files
    #[command(after_help = "Examples:\n  unpark uninstall-timer   sessions that it revived go on running")]
    UninstallTimer,
    /// Undo `setup` and the other installers, and remove all that unpark has stored
    #[command(after_help = "Examples:\n  unpark uninstall\n  unpark uninstall --purge")]
    Uninstall {
        /// Remove your config.toml too
        #[arg(long)]
        purge: bool,
    },
    /// Print a shell's completions; `setup` installs them
    #[command(
        after_help = "Examples:\n  unpark completions bash > ~/.local/share/bash-completion/completions/unpark\n  unpark completions fish > ~/.config/fish/completions/unpark.fish"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write the man pages to a folder
    #[command(after_help = "Example:\n  unpark man ~/.local/share/man/man1")]
    Man { dir: PathBuf },
}

/// A command for each agent that is built in. It holds the agent's name and its arguments.
pub struct AgentCommand(pub Vec<OsString>);

impl FromArgMatches for AgentCommand {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, passed) = matches.subcommand().ok_or(clap::Error::new(ErrorKind::MissingSubcommand))?;
        Ok(Self([name.into()].into_iter().chain(Passed::from_arg_matches(passed)?.arguments).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|command| *self = command)
    }
}

impl Subcommand for AgentCommand {
    fn augment_subcommands(unpark: clap::Command) -> clap::Command {
        unpark.subcommands(AGENTS.iter().map(|agent| {
            let about = format!("Run {} under unpark; every argument goes to it", agent.title);
            Passed::augment_args(clap::Command::new(&*agent.name)).about(about).disable_help_flag(true)
        }))
    }

    fn augment_subcommands_for_update(unpark: clap::Command) -> clap::Command {
        Self::augment_subcommands(unpark)
    }

    fn has_subcommand(name: &str) -> bool {
        AGENTS.iter().any(|agent| agent.name == name)
    }
}

#[derive(Args)]
struct Passed {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}
