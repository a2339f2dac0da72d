//! Claude Code's command line: what it asks for, and how it is followed, reopened and continued.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use unpark_hook::Object;
use unpark_policy::Reason;
use unpark_store::Store;
use unpark_watcher::git::{in_every_worktree, worktree_of};

use super::{plugins, projects};
use crate::agent::{Environment, Invocation, Launch, Mode, Plan, Reopening, Revival, Workplace};
use crate::command_line::{CommandLine, Grammar, listed, with_options};

const GRAMMAR: Grammar = Grammar {
    program: "claude",
    switches: "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bg --background --bare \
        --brief --chrome -c --continue --dangerously-skip-permissions --desktop --disable-slash-commands \
        --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text -h --help --ide \
        --include-hook-events --include-partial-messages --mcp-debug --no-chrome --no-session-persistence -p --print \
        --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose -v --version \
        --enable-auto-mode --init --init-only --maintenance",
    one_value: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file --effort \
        --environment --fallback-model --input-format --json-schema --max-budget-usd --max-thinking-tokens --max-turns \
        --model -n --name --output-format --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir \
        --plugin-url --remote-control-session-name-prefix --session-id --setting-sources --settings --system-prompt \
        --system-prompt-file --system-prompt-snapshot --teammate-mode --advisor --prefill --resume-drops-turn \
        --resume-session-at --rewind-files --thinking --thinking-display",
    optional_value: "--cloud -d --debug --from-pr --prompt-suggestions --rc --remote --remote-control -r --resume \
        --teleport -w --worktree",
    many_values: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config \
        --tools --channels --dangerously-load-development-channels",
};

const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode config doctor gateway import install kill logs mcp \
    migrate-installer plugin plugins purge remote-control respawn rm setup-token stop ultrareview update upgrade \
    daemon import-conversations project sandbox";
/// Other names for `remote-control`. After an option they are prompts.
const FIRST_WORD_ALIASES: &str = "bridge rc remote sync";
/// With these, the conversation runs somewhere else or not at all.
const ONE_SHOT_FLAGS: &str = "-h --help -v --version --cloud --desktop --init-only --remote --rewind-files --tmux";
/// Inherited, the first few stop a new Claude Code from starting or from saving its transcript. With the socket and its
/// token, a program can prompt the one further up.
const ENVIRONMENT: Environment = Environment {
    of_process: "CLAUDECODE CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CLAUDE_JOB_DIR \
        CLAUDE_PID CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN",
    added: "CLAUDE_PROJECT_DIR CLAUDE_EFFORT AI_AGENT COREPACK_ENABLE_AUTO_PIN NoDefaultCurrentDirectoryInExePath \
        CLAUDE_CODE_CHILD_* CLAUDE_CODE_LAUNCHED_BY_* CLAUDE_AGENT_SDK_* CLAUDE_BG_* CLAUDE_BRIDGE_* CLAUDE_ENV_* \
        CLAUDE_PLUGIN_* CLAUDE_SESSION_*",
    settings: "CLAUDE_CODE_* CLAUDE_TRUSTED_DEVICE_TOKEN",
    folders: "",
};

/// A conversation that is reopened is in its worktree already.
const CHOOSES_CONVERSATION: &str =
    "-c --continue -r --resume --session-id --fork-session --from-pr --teleport -w --worktree";
/// Given again, these would cut the conversation short, fill the input box, repeat the project's set-up, download files
/// over the agent's work, or start a new session in the cloud.
const FIRST_START_FLAGS: &str =
    "--resume-session-at --resume-drops-turn --prefill --init --maintenance --file --environment";
const RESTRICTING_FLAGS: &str =
    "--permission-mode --disallowedTools --disallowed-tools --tools --restricted --safe-mode --settings";
const HEADLESS_FLAGS: &str = "-p --print --output-format --input-format --json-schema --max-turns --max-budget-usd \
    --include-partial-messages --include-hook-events --replay-user-messages --forward-subagent-text \
    --permission-prompt-tool --permission-prompts --no-session-persistence";
pub const LAUNCH: Launch =
    Launch { mode, workplace, reopens, followable, bridged, defect: |_, _| None, refusal, environment: ENVIRONMENT };

pub const REVIVAL: Revival = Revival {
    lasting: |command| {
        CommandLine::read(command, &GRAMMAR)
            .without(&format!("{CHOOSES_CONVERSATION} {FIRST_START_FLAGS} {HEADLESS_FLAGS}"))
    },
    reopening: |lasting, conversation| [lasting, vec!["--resume".into(), conversation.into()]].concat(),
    given: Vec::new(),
    variables: "CLAUDE_CONFIG_DIR ANTHROPIC_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_* ANTHROPIC_FOUNDRY_BASE_URL \
        ANTHROPIC_FOUNDRY_RESOURCE ANTHROPIC_MODEL ANTHROPIC_DEFAULT_* ANTHROPIC_SMALL_FAST_MODEL CLAUDE_CODE_SUBAGENT_MODEL \
        CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_* CLAUDE_CODE_ENABLE_* CLAUDE_CODE_DISABLE_* CLAUDE_CODE_MAX_* DISABLE_* \
        API_TIMEOUT_MS MAX_THINKING_TOKENS IS_SANDBOX AWS_PROFILE AWS_REGION CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS",
    credentials: "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_FOUNDRY_API_KEY \
        CLAUDE_CODE_OAUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
};

fn mode(command: &[OsString]) -> Mode {
    let line = CommandLine::read(command, &GRAMMAR);
    let first_word = command.get(line.launcher.len()).and_then(|word| word.to_str());
    if line.has(ONE_SHOT_FLAGS) || first_word.is_some_and(|word| listed(FIRST_WORD_ALIASES, word)) {
        Mode::OneShot
    } else if line.has("--bg --background") {
        Mode::Background
    } else if line.has("-p --print") {
        Mode::Headless
    } else if line.subcommand_is(SUBCOMMANDS) {
        Mode::OneShot
    } else {
        Mode::Interactive
    }
}

fn workplace(command: &[OsString]) -> Workplace {
    let line = CommandLine::read(command, &GRAMMAR);
    let flag = line.find("-w --worktree").filter(|_| line.is_agents_own());
    flag.map_or(Workplace::Here, |flag| Workplace::Worktree(flag.value.as_deref().map(folder_name)))
}

/// What the client calls a worktree's folder.
fn folder_name(worktree: &str) -> String {
    worktree.replace('/', "+")
}

fn reopens(command: &[OsString], config_dir: &Path, cwd: &Path) -> Option<Reopening> {
    let line = CommandLine::read(command, &GRAMMAR);
    let folder = match workplace(command) {
        Workplace::Worktree(name) => {
            in_every_worktree(worktree_of(cwd)?).first()?.join(".claude/worktrees").join(name?)
        }
        _ => cwd.into(),
    };
    let conversation = match line.value("-r --resume") {
        _ if line.has("--fork-session") || !line.is_agents_own() => return None,
        _ if line.has("-c --continue") => projects::latest_conversation(config_dir, &folder)?,
        wanted => projects::conversation_called(wanted?, config_dir, &folder)?,
    };
    let options = line.options_except(CHOOSES_CONVERSATION);
    Some(Reopening { conversation, has_prompt: !line.positional.is_empty(), options, restricting: RESTRICTING_FLAGS })
}

fn followable(command: &[OsString], store: &Store) -> io::Result<Invocation> {
    Ok(with_options(command, CommandLine::read(command, &GRAMMAR).options_end, plugins::options(store)?).into())
}

fn bridged(command: &[OsString], store: &Store) -> io::Result<Invocation> {
    Ok(with_options(command, CommandLine::read(command, &GRAMMAR).options_end, plugins::bridge_option(store)?).into())
}

/// A wrapper is not asked, since nothing says what running it again would do.
fn refusal(command: &[OsString], store: &Store) -> Option<Reason> {
    let client = command.first().filter(|program| Path::new(program).ends_with(GRAMMAR.program))?;
    plugins::are_refused(client, store).then(|| plugins::REFUSED.into())
}

pub fn respawn(command: &[OsString], job: &str) -> Vec<OsString> {
    let launcher = &command[..CommandLine::read(command, &GRAMMAR).launcher.len()];
    [launcher, &["respawn".into(), job.into()]].concat()
}

pub fn headless(command: &[OsString]) -> Result<Plan, Reason> {
    let line = CommandLine::read(command, &GRAMMAR);
    let value = |names| line.value(names).map(str::to_owned);
    if line.has("--no-session-persistence") {
        return Err("with --no-session-persistence there is no conversation to continue".into());
    }
    if value("--input-format").is_some_and(|format| format == "stream-json") {
        return Err("with --input-format stream-json the turns are the calling program's to retry".into());
    }
    let flags = line.without(&format!("{CHOOSES_CONVERSATION} {FIRST_START_FLAGS} -p --print"))?;
    // A short run's status file may be gone before it is read, so the conversation is named beforehand.
    let fresh = (!line.has("-c --continue -r --resume --session-id --from-pr --teleport"))
        .then(|| uuid::Uuid::new_v4().to_string());
    let resumed = value("-r --resume").filter(|id| !line.has("--fork-session") && uuid::Uuid::try_parse(id).is_ok());
    let streams = value("--output-format").is_some_and(|format| format == "stream-json");
    Ok(Plan {
        first: with_options(command, line.options_end, fresh.iter().flat_map(|id| ["--session-id".into(), id.into()])),
        conversation: fresh.or(value("--session-id")).or(resumed),
        next: Box::new(move |id, text| {
            flags.iter().cloned().chain(["-p", "--resume", id, text].map(OsString::from)).collect()
        }),
        text_is_input: false,
        holds: if streams { is_failure_event } else { |_| true },
    })
}

/// The lines with which `stream-json` reports a failed run: its error message, and its result.
fn is_failure_event(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    Object::parse(&text).is_some_and(|event| {
        event.is("type", "result") && event.flag("is_error")
            || event.is("type", "assistant") && event.raw("error").is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn commands_that_the_help_leaves_out_are_not_wrapped() {
        for line in
            ["claude rc", "claude daemon status", "claude project purge", "claude --init-only", "claude --remote"]
        {
            assert!(matches!(mode(&words(line)), Mode::OneShot), "{line}");
        }
        for line in ["claude --rc", "claude --model opus sync", "claude --advisor update"] {
            assert!(matches!(mode(&words(line)), Mode::Interactive), "{line}");
        }
    }

    #[test]
    fn options_that_the_help_leaves_out_are_kept_unless_they_are_for_the_first_start() {
        let command = words(
            "claude --init --prefill=draft --resume-session-at=m1 --environment pool --file f1:a.txt f2:b.txt \
            --advisor opus --channels one two",
        );
        assert_eq!((REVIVAL.lasting)(&command), Ok(words("claude --advisor opus --channels one two")));
        let next = (headless(&command).unwrap().next)("id", "text");
        assert_eq!(next, words("claude --advisor opus --channels one two -p --resume id text"));
    }
}
