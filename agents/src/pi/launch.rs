//! pi's command line: what it asks for, and how it is bridged, reopened and continued.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use unpark_policy::{Identifier, Reason};
use unpark_store::Store;

use super::session_file;
use crate::agent::{Environment, Invocation, Launch, Mode, Plan, Reopening, Revival, Workplace};
use crate::command_line::{CommandLine, Grammar, with_options};
use crate::linked;

const GRAMMAR: Grammar = Grammar {
    program: "pi",
    switches: "-p --print -c --continue -r --resume --no-session -nt --no-tools -nbt --no-builtin-tools -ne --no-extensions \
        --no-mcp -ns --no-skills -np --no-prompt-templates --no-themes -nc --no-context-files --verbose -a --approve -na \
        --no-approve --offline -h --help -v --version",
    one_value: "--provider --model --api-key --system-prompt --append-system-prompt --mode --session --session-id --fork \
        --session-dir --agent-dir -n --name --models -t --tools -xt --exclude-tools --thinking -e --extension --skill \
        --prompt-template --theme --use-theme --export --tui-mode",
    optional_value: "--list-models",
    many_values: "",
};

const SUBCOMMANDS: &str = "install remove uninstall update list config auth mcp";
const ONE_SHOT_FLAGS: &str = "-h --help -v --version --export --list-models";
const CHOOSES_CONVERSATION: &str = "-c --continue -r --resume --session --session-id --fork";
/// A conversation remembers these, with any change that the user has made since.
const REMEMBERED_FLAGS: &str = "--provider --model --thinking -n --name";
const RESTRICTING_FLAGS: &str = "-nt --no-tools -nbt --no-builtin-tools -t --tools -xt --exclude-tools";
const ENTRY: &str = "pi/bridge/index.ts";
const FILES: [(&str, &str); 2] =
    [(ENTRY, include_str!("bridge/index.ts")), ("pi/bridge/bridge.ts", include_str!("bridge/bridge.ts"))];

pub const LAUNCH: Launch = Launch {
    mode,
    workplace: |_| Workplace::Here,
    reopens,
    followable: bridged,
    bridged,
    defect: |command, store| linked::defect(bridged(command, store), store),
    refusal: |_, _| None,
    environment: Environment {
        of_process: "",
        added: "PI_CODING_AGENT PI_SESSION_ID PI_SESSION_FILE PI_PROVIDER PI_MODEL PI_REASONING_LEVEL",
        settings: "",
        folders: "",
    },
};

pub const REVIVAL: Revival = Revival {
    lasting: |command| lasting(&read(command), "-p --print --mode"),
    reopening: |lasting, conversation| {
        let line = read(&lasting);
        let options = line.options_except(REMEMBERED_FLAGS).concat();
        [line.launcher, options, vec!["--session".into(), conversation.into()]].concat()
    },
    given: Vec::new(),
    variables: "PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR PI_PACKAGE_DIR PI_OFFLINE PI_CACHE_RETENTION \
        PI_SKIP_VERSION_CHECK AWS_PROFILE AWS_REGION",
    // These providers also have plans, which pi would use without a word. With any other key missing, it changes the model.
    credentials: "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN OPENAI_API_KEY",
};

fn read(command: &[OsString]) -> CommandLine {
    CommandLine::read(command, &GRAMMAR)
}

fn mode(command: &[OsString]) -> Mode {
    match read(command) {
        line if line.has(ONE_SHOT_FLAGS) || line.subcommand_is(SUBCOMMANDS) => Mode::OneShot,
        // Another program drives it.
        line if line.value("--mode") == Some("rpc") => Mode::OneShot,
        line if line.has("-p --print") || line.value("--mode") == Some("json") => Mode::Headless,
        _ => Mode::Interactive,
    }
}

fn reopens(command: &[OsString], config_dir: &Path, cwd: &Path) -> Option<Reopening> {
    let line = read(command);
    let conversation = match line.value("--session --session-id") {
        Some(path) if is_path(path) => session_file::id_in(&cwd.join(path))?,
        Some(id) => id.into(),
        None => line.has("-c --continue").then(|| session_file::latest(config_dir, cwd))??,
    };
    let options = line.options_except(CHOOSES_CONVERSATION);
    Some(Reopening { conversation, has_prompt: !line.positional.is_empty(), options, restricting: RESTRICTING_FLAGS })
}

fn is_path(session: &str) -> bool {
    session.contains('/') || session.ends_with(".jsonl")
}

fn bridged(command: &[OsString], store: &Store) -> io::Result<Invocation> {
    let entry = linked::provide(&FILES, store)?.join(ENTRY);
    linked::invocation(with_options(command, read(command).options_end, ["--extension".into(), entry.into()]))
}

fn lasting(line: &CommandLine, dropped: &str) -> Result<Vec<OsString>, Reason> {
    if line.has("--no-session") {
        return Err("it was started with --no-session, so its conversation is not kept".into());
    }
    if line.has("--api-key") {
        return Err(Reason::CredentialInCommand(Identifier::new("--api-key")));
    }
    let mut lasting = line.without(&format!("{CHOOSES_CONVERSATION} {dropped}"))?;
    // An id is looked for only among the sessions of one folder.
    let file = line.value("--session").filter(|session| is_path(session) && !line.has("--session-dir"));
    if let Some(folder) = file.and_then(|file| Some(std::path::absolute(file).ok()?.parent()?.to_owned())) {
        lasting.extend(["--session-dir".into(), folder.into()]);
    }
    Ok(lasting)
}

pub fn headless(command: &[OsString]) -> Result<Plan, Reason> {
    let line = read(command);
    let lasting = lasting(&line, "-p --print")?;
    Ok(Plan {
        first: command.to_vec(),
        conversation: None,
        next: Box::new(move |id, text| {
            lasting.iter().cloned().chain(["--print", "--session", id, "--", text].map(OsString::from)).collect()
        }),
        text_is_input: false,
        holds: |_| false,
    })
}
