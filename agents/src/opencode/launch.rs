//! OpenCode's command line: what it asks for, and how it is bridged, reopened and continued.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use serde_json::json;
use unpark_hook::Object;
use unpark_policy::Reason;
use unpark_store::Store;
use unpark_watcher::programs::on_path;

use super::config::{self, Line};
use crate::agent::{Environment, Invocation, Launch, Mode, Plan, Reopening, Revival, Workplace};
use crate::command_line::{CommandLine, Grammar, with_options};
use crate::{answers, linked};

/// Of both lines together.
const GRAMMAR: Grammar = Grammar {
    program: "opencode",
    switches: "-h --help -v --version --print-logs --pure --mdns -c --continue --fork --auto --mini --replay --no-replay \
        --thinking -i --interactive --standalone --wizard",
    one_value: "--log-level --port --hostname --mdns-domain --cors -m --model -s --session --prompt --agent --replay-limit \
        --command --format -f --file --title --attach -p --password -u --username --dir --variant --server --completions",
    optional_value: "",
    many_values: "",
};

const SUBCOMMANDS: &str = "acp agent api attach auth completion db debug export github import mcp models pair plug plugin \
    pr providers reload serve service session stats uninstall update upgrade web";
/// With the last two, the conversation is in a server that unpark has not started.
const ONE_SHOT_FLAGS: &str = "-h --help -v --version --wizard --completions --server --attach";
const CHOOSES_CONVERSATION: &str = "-c --continue -s --session --fork";
const FIRST_TURN_FLAGS: &str = "--prompt --command -f --file --title";
/// The window takes none of these, and its conversation remembers the model.
const RUN_FLAGS: &str = "--format --thinking -i --interactive --variant --dir -m --model --agent";

pub const LAUNCH: Launch = Launch {
    mode,
    workplace: |command| folder(&read(command)).map_or(Workplace::Here, |folder| Workplace::Folder(folder.into())),
    reopens,
    followable: bridged,
    bridged,
    defect,
    refusal: |_, _| None,
    environment: Environment {
        of_process: "",
        added: "OPENCODE OPENCODE_PID OPENCODE_SESSION_ID",
        settings: "",
        folders: "",
    },
};

pub const REVIVAL: Revival = Revival {
    lasting: |command| {
        let line = read(command);
        let mut lasting = lasting(&line, if line.subcommand_is("run") { RUN_FLAGS } else { "" })?;
        let mini = line.subcommand_is("mini").then(|| "mini".into());
        // It is reopened inside that folder.
        let folder = folder(&line).and_then(|folder| std::path::absolute(folder).ok()).map(OsString::from);
        lasting.splice(line.launcher.len()..line.launcher.len(), mini.or(folder));
        Ok(lasting)
    },
    reopening: |lasting, conversation| [lasting, vec!["--session".into(), conversation.into()]].concat(),
    given: Vec::new(),
    variables: "OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_TUI_CONFIG OPENCODE_DB OPENCODE_PERMISSION OPENCODE_MODELS_* \
        OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL* AWS_PROFILE AWS_REGION npm_config_offline",
    // The settings may hold a key.
    credentials: "ANTHROPIC_API_KEY OPENAI_API_KEY OPENCODE_API_KEY OPENCODE_AUTH_CONTENT OPENCODE_CONFIG_CONTENT",
};

fn read(command: &[OsString]) -> CommandLine {
    CommandLine::read(command, &GRAMMAR)
}

fn mode(command: &[OsString]) -> Mode {
    match read(command) {
        line if line.has(ONE_SHOT_FLAGS) || line.subcommand_is(SUBCOMMANDS) => Mode::OneShot,
        line if line.subcommand_is("run") && !line.has("-i --interactive") => Mode::Headless,
        _ => Mode::Interactive,
    }
}

fn folder(line: &CommandLine) -> Option<OsString> {
    let named = line.positional.first().filter(|_| line.names_agent && !line.subcommand_is("run mini"));
    named.cloned().or(line.value("--dir").map(Into::into))
}

fn reopens(command: &[OsString], _: &Path, _: &Path) -> Option<Reopening> {
    let line = Some(read(command)).filter(|line| !line.has("--fork"))?;
    Some(Reopening {
        conversation: line.value("-s --session")?.into(),
        has_prompt: line.has("--prompt"),
        options: line.options_except("-s --session --prompt --standalone"),
        restricting: "--agent",
    })
}

/// Under a wrapper, the OpenCode on `PATH` is asked, since nothing says what the wrapper would do.
fn line_of(line: &CommandLine, store: &Store) -> Option<Line> {
    let is_opencode =
        |program: &Path| program.file_name().is_some_and(|it| it.to_string_lossy().starts_with("opencode"));
    let named = line.launcher.last().filter(|word| line.names_agent || Path::new(word).ends_with("opencode2"));
    let program = on_path(named.map_or(GRAMMAR.program.as_ref(), OsString::as_os_str))?;
    // A version manager's shim stays the same through an upgrade, and is a script or has another name.
    let is_build =
        program.canonicalize().is_ok_and(|it| is_opencode(&it) && it.metadata().is_ok_and(|it| it.len() > 1 << 20));
    Line::of(&answers::ask(&program, "--version", store, |_| is_build)?)
}

fn bridged(command: &[OsString], store: &Store) -> io::Result<Invocation> {
    let which = line_of(&read(command), store).filter(|&which| config::obstacle(which).is_none());
    which.map_or_else(|| Ok(command.into()), |which| with_bridge(command, which, store))
}

fn with_bridge(command: &[OsString], which: Line, store: &Store) -> io::Result<Invocation> {
    let line = read(command);
    // A plugin is not told what the window has opened.
    let goes_on = !line.has("--fork");
    let options = json!({
        "session": line.value("-s --session").filter(|_| goes_on), "latest": goes_on && line.has("-c --continue"),
        "model": line.value("-m --model"), "agent": line.value("--agent"),
    });
    // Otherwise a server that all windows share has the conversation, and the plugins that it was started with.
    let standalone = (which == Line::Two && !line.has("--standalone")).then(|| "--standalone".into());
    let mut invocation = linked::invocation(with_options(command, line.options_end, standalone))?;
    invocation.variables.push((config::VARIABLE, config::with_bridge(which, &options, store)?.into()));
    Ok(invocation)
}

fn defect(command: &[OsString], store: &Store) -> Option<Reason> {
    let line = read(command);
    let which = line_of(&line, store);
    let obstacle = match which {
        None => Some("`opencode --version` does not say which OpenCode this is"),
        Some(_) if line.has("--pure") => Some("--pure keeps every plugin from loading"),
        Some(which) => config::obstacle(which),
    };
    obstacle
        .map(|why| Reason::Unwatched(Reason::from(why).into()))
        .or_else(|| linked::defect(with_bridge(command, which?, store), store))
}

fn lasting(line: &CommandLine, dropped: &str) -> Result<Vec<OsString>, Reason> {
    line.without(&format!("{CHOOSES_CONVERSATION} {FIRST_TURN_FLAGS} {dropped}"))
}

pub fn headless(command: &[OsString]) -> Result<Plan, Reason> {
    let line = read(command);
    if !line.subcommand_is("run") {
        return Err("only `opencode run` can be continued with no terminal".into());
    }
    let run = with_options(&lasting(&line, "--dir")?, line.launcher.len(), ["run".into()]);
    Ok(Plan {
        first: command.to_vec(),
        conversation: None,
        next: Box::new(move |id, _| [&run[..], &["--session".into(), id.into()]].concat()),
        // It would put quotation marks around an argument.
        text_is_input: true,
        holds: |line| Object::parse(&String::from_utf8_lossy(line)).is_some_and(|event| event.is("type", "error")),
    })
}
