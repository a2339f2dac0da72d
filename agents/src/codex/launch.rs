//! Codex's command line: what it asks for, and how it is followed, prompted, reopened and continued.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use unpark_hook::Object;
use unpark_policy::Reason;
use unpark_store::Store;
use unpark_watcher::programs::on_path;

use super::threads;
use crate::agent::{Environment, Invocation, Launch, Mode, Plan, Recipient, Reopening, Revival, Workplace, plain};
use crate::answers;
use crate::command_line::{CommandLine, Flag, Grammar, listed, with_options};

const GRAMMAR: Grammar = Grammar {
    program: "codex",
    switches: "--strict-config --cloud --oss --approve-for-me --dangerously-bypass-approvals-and-sandbox --yolo --full-auto \
        --dangerously-bypass-hook-trust --worktree --search --no-alt-screen --no-daemon -h --help -V --version --last --all \
        --include-non-interactive --skip-git-repo-check --trust --ephemeral --ignore-user-config --ignore-rules --json",
    one_value: "-c --config --enable --disable --remote --remote-auth-token-env --env -m --model --local-provider -p --profile \
        -s --sandbox -C --cd --add-dir -a --ask-for-approval --thread-source --cyber-access-program --output-schema --color \
        -o --output-last-message",
    optional_value: "",
    many_values: "-i --image",
};

const SUBCOMMANDS: &str = "a agents app app-server apply archive cloud completion debug delete doctor exec-server features help \
    login logout mcp mcp-server migrate-nfs-db migrate-rollouts plugin queue remote-control review sandbox unarchive update";
/// With these, the thread runs somewhere else or not at all.
const ONE_SHOT_FLAGS: &str = "-h --help -V --version --cloud --remote";
/// These belong to the first prompt, or choose the thread.
const FIRST_TURN_FLAGS: &str = "-i --image --last --all --include-non-interactive";
const RESTRICTING_FLAGS: &str = "-s --sandbox -a --ask-for-approval";
const HEADLESS_FLAGS: &str = "--skip-git-repo-check --trust --ignore-user-config --ignore-rules --json --thread-source \
    --output-schema --color -o --output-last-message";
pub const NO_QUEUE: &str = "this Codex has no `queue` command, so it cannot be resumed";
pub const UPGRADE: &str = "upgrade it to 0.149.0 or later (before 0.145.0, its stops cannot even be seen)";

pub const LAUNCH: Launch = Launch {
    mode,
    workplace,
    reopens,
    followable,
    bridged: |command, _| Ok(command.into()),
    defect,
    refusal: |_, _| None,
    environment: Environment {
        of_process: "",
        added: "CODEX_SANDBOX* CODEX_THREAD_ID CODEX_MANAGED_*",
        settings: "CODEX_*",
        folders: "codex-arg0* codex-path",
    },
};

pub const REVIVAL: Revival = Revival {
    lasting: |command| lasting_flags(&CommandLine::read(command, &GRAMMAR), HEADLESS_FLAGS),
    reopening: |lasting, conversation| {
        let at = CommandLine::read(&lasting, &GRAMMAR).launcher.len();
        with_options(&lasting, at, ["resume", conversation].map(OsString::from))
    },
    given: Vec::new(),
    variables: "CODEX_HOME CODEX_SQLITE_HOME CODEX_CA_CERTIFICATE OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT",
    credentials: "OPENAI_API_KEY CODEX_API_KEY CODEX_ACCESS_TOKEN AZURE_OPENAI_API_KEY",
};

fn mode(command: &[OsString]) -> Mode {
    match CommandLine::read(command, &GRAMMAR) {
        line if line.has(ONE_SHOT_FLAGS) || line.subcommand_is(SUBCOMMANDS) => Mode::OneShot,
        line if line.subcommand_is("exec e") => Mode::Headless,
        _ => Mode::Interactive,
    }
}

fn workplace(command: &[OsString]) -> Workplace {
    match CommandLine::read(command, &GRAMMAR) {
        line if line.has("--worktree") => Workplace::Worktree(None),
        line => line.value("-C --cd").map_or(Workplace::Here, |folder| Workplace::Folder(folder.into())),
    }
}

fn reopens(command: &[OsString], config_dir: &Path, cwd: &Path) -> Option<Reopening> {
    let line = Some(CommandLine::read(command, &GRAMMAR)).filter(|line| line.subcommand_is("resume"))?;
    let mut words = line.positional.iter().skip(1);
    let conversation = if line.has("--last") {
        let folder = cwd.join(line.value("-C --cd").unwrap_or_default()).canonicalize().ok();
        threads::latest(config_dir, |thread| {
            (line.has("--all") || thread.cwd == folder)
                && (thread.is_interactive || line.has("--include-non-interactive"))
        })?
    } else {
        threads::called(words.next()?.to_str()?, config_dir)?
    };
    let options = line.options_except("--last --all --include-non-interactive --no-daemon");
    Some(Reopening {
        conversation,
        has_prompt: words.next().is_some() || line.has("-i --image"),
        options,
        restricting: RESTRICTING_FLAGS,
    })
}

fn followable(command: &[OsString], store: &Store) -> io::Result<Invocation> {
    let line = CommandLine::read(command, &GRAMMAR);
    // Otherwise a process that all windows share holds the rollout.
    let add = !line.has("--no-daemon") && help(&line, store).is_none_or(|help| help.contains("--no-daemon"));
    Ok(with_options(command, line.options_end, add.then(|| "--no-daemon".into())).into())
}

fn defect(command: &[OsString], store: &Store) -> Option<Reason> {
    let help = help(&CommandLine::read(command, &GRAMMAR), store)?;
    (!has_queue(&help)).then(|| Reason::from(NO_QUEUE).and(UPGRADE.into()))
}

pub fn headless(command: &[OsString]) -> Result<Plan, Reason> {
    let line = CommandLine::read(command, &GRAMMAR);
    if !line.subcommand_is("exec e") || line.has("--ephemeral") {
        return Err("only a `codex exec` that keeps its thread can be continued".into());
    }
    let flags = lasting_flags(&line, "")?;
    // `exec` itself takes these two only before its own name.
    let (outer, inner): (Vec<_>, Vec<_>) = line
        .flags
        .iter()
        .filter(|flag| flags.contains(&flag.words[0]))
        .partition(|flag| matches!(&*flag.name, "-a" | "--ask-for-approval" | "--search"));
    let words = |flags: Vec<&Flag>| flags.into_iter().flat_map(|flag| flag.words.clone()).collect::<Vec<_>>();
    let exec = [line.launcher.clone(), words(outer), vec!["exec".into()], words(inner)].concat();
    Ok(Plan {
        first: command.to_vec(),
        conversation: None,
        next: Box::new(move |id, text| exec.iter().cloned().chain(["resume", id, text].map(OsString::from)).collect()),
        text_is_input: false,
        holds: if line.has("--json") { is_failure_event } else { |_| true },
    })
}

pub fn queue(to: &Recipient, text: &str) -> Command {
    let mut command = beside(to, "queue");
    command.args(["--thread", &to.conversation.id, &format!("--message={text}")]);
    command
}

/// A subcommand that uses the same databases as the recipient.
pub fn beside(to: &Recipient, subcommand: &str) -> Command {
    let line = CommandLine::read(to.command, &GRAMMAR);
    let flags = |names| line.flags.iter().filter(move |flag| listed(names, &flag.name)).flat_map(|flag| &flag.words);
    let mut command = plain(&line.launcher);
    // The app server takes no profile.
    command.arg(subcommand).args(flags(if subcommand == "queue" { "-c --config -p --profile" } else { "-c --config" }));
    command
}

/// What the client prints for `--help`, which is remembered for each build. `None` where it cannot be asked: a wrapper
/// might not pass the question on.
fn help(line: &CommandLine, store: &Store) -> Option<String> {
    let [program] = line.launcher.as_slice() else { return None };
    let path = on_path(program).filter(|_| line.names_agent)?;
    // A version manager's shim stays the same through an upgrade, so an old client is asked each time.
    answers::ask(&path, "--help", store, has_queue)
}

fn has_queue(help: &str) -> bool {
    help.lines().any(|line| line.split_whitespace().next() == Some("queue"))
}

/// The launcher and the flags that hold for a whole thread, less `dropped`.
fn lasting_flags(line: &CommandLine, dropped: &str) -> Result<Vec<OsString>, Reason> {
    if line.has("--worktree") {
        return Err("unpark cannot tell which worktree Codex made; start Codex inside a worktree instead".into());
    }
    line.without(&format!("{FIRST_TURN_FLAGS} {dropped}"))
}

fn is_failure_event(line: &[u8]) -> bool {
    Object::parse(&String::from_utf8_lossy(line))
        .is_some_and(|event| event.is("type", "error") || event.is("type", "turn.failed"))
}
