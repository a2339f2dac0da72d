//! `unpark mcp`, spoken to in raw JSON-RPC.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::json;
use unpark_policy::WindowKind;

use super::*;

struct Client {
    server: Child,
    messages: Receiver<Value>,
    last_id: u64,
}

impl Client {
    fn new(machine: &Machine) -> Self {
        let mut server =
            machine.command("unpark", &["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()).lines(), mpsc::channel());
        thread::spawn(move || {
            lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).try_for_each(|it| sender.send(it))
        });
        let mut client = Self { server, messages, last_id: 0 };
        let about = json!({"name": "test", "version": "1"});
        client.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}));
        let server = client.result()["serverInfo"].take();
        assert_eq!([&server["name"], &server["version"]], ["unpark", env!("CARGO_PKG_VERSION")]);
        client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn write(&mut self, line: impl ToString) {
        self.server.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    #[track_caller]
    fn next(&self, fits: impl Fn(&Value) -> bool) -> Value {
        find("a message", || self.messages.try_iter().find(&fits))
    }

    #[track_caller]
    fn result(&self) -> Value {
        let mut reply = self.next(|message| message["id"] == self.last_id);
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": tool}}))
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin(tool, arguments);
        let mut result = self.result();
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, words: &str) {
        self.begin(tool, arguments);
        let result = self.result();
        assert!(result["isError"] == true && result["content"][0]["text"].to_string().contains(words), "{result}");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn every_tool_is_described_and_none_grants_the_opt_in() {
    let machine = Machine::new();
    let mut client = Client::new(&machine);
    client.request("tools/list", json!({}));
    let tools = client.result()["tools"].as_array().unwrap().clone();
    let named = |read_only: bool| {
        let tools = tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == read_only);
        tools.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(named(true), ["list_sessions", "list_tasks", "read_terminal", "usage", "wait_for_status"]);
    assert_eq!(
        named(false),
        ["close_session", "open_session", "prompt_in_session", "queue_task", "remove_task", "run_in_session"]
    );
    for tool in &tools {
        assert!(tool["description"].is_string() && tool["outputSchema"]["type"] == "object", "{tool}");
        let parameters = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
        parameters.for_each(|(name, it)| assert!(it["description"].is_string() && !name.contains("allow"), "{name}"));
    }
}

#[test]
fn results_are_those_of_the_command_line() {
    let machine = Machine::new();
    machine.session("sh", &["bash"]);
    let printed = |args: &[&str]| serde_json::from_str::<Value>(&machine.succeeds(args)).unwrap();
    let mut client = Client::new(&machine);
    let mut result = client.call("prompt_in_session", json!({"session": "sh", "text": "echo hello"}));
    assert_eq!(result.as_object_mut().unwrap().remove("next"), Some(Value::Null));
    assert_eq!(result, printed(&["prompt", "sh", "echo hello", "--json"]));
    machine.session_in("idle", PATIENCE).unwrap();
    assert_eq!(client.call("list_sessions", json!({}))["sessions"], printed(&["status", "--json"])["sessions"]);
}

#[test]
fn it_opens_the_users_shell_or_else_bash() {
    let shells = [("/bin/sh", "echo ${BASH_VERSION:+yes}"), ("zsh", "echo ${ZSH_VERSION:+yes}")];
    for (shell, text) in shells.into_iter().filter(|(shell, _)| has(shell)) {
        let mut machine = Machine::new();
        machine.set_env("SHELL", shell);
        let mut client = Client::new(&machine);
        let opened = client.call("open_session", json!({"cwd": machine.path("home")}));
        assert_eq!([&opened["name"], &opened["cwd"]], [&json!("home"), &json!(machine.path("home"))]);
        assert_eq!(client.call("prompt_in_session", json!({"session": "home", "text": text}))["text"], "yes\n");
    }
}

#[test]
fn it_closes_only_what_it_opened_even_after_a_restart() {
    let machine = Machine::new();
    let pid = Client::new(&machine).call("open_session", json!({"name": "sh"}))["pid"].as_u64().unwrap();
    let mut client = Client::new(&machine);
    assert_eq!(client.call("close_session", json!({"session": "sh"})), json!({"closed": "sh"}));
    machine.sees_the_end_of(pid.try_into().unwrap());

    let users = machine.session("sh", &["bash"]);
    client.fails("close_session", json!({"session": "sh"}), "only what open_session opened");
    assert_eq!(users.prompt("echo alive"), "alive\n");
}

#[test]
fn agents_need_the_users_leave() {
    let machine = Machine::new();
    let agent = machine.start("unpark", &["run", "--name", "a", "--", "claude"]);
    let mut client = Client::new(&machine);
    for tool in ["prompt_in_session", "run_in_session"] {
        client.fails(tool, json!({"session": "a", "text": "hello"}), "ask them");
    }
    for tool in ["wait_for_status", "read_terminal"] {
        client.fails(tool, json!({"session": "a"}), "unpark allow-prompts a");
    }
    client.fails("open_session", json!({"agent": "claude"}), "allow_prompts = true");
    assert_eq!(agent.keys_from_unpark(), []);

    machine.settings("allow_prompts = true");
    assert_eq!(client.call("open_session", json!({"agent": "claude", "name": "b"}))["agent"], "claude");
    assert_eq!(client.call("prompt_in_session", json!({"session": "b", "text": "work"}))["text"], "Done: work");
}

#[test]
fn mistakes_say_what_to_do_and_the_server_goes_on() {
    let machine = Machine::new().with_hold();
    machine.session("sh", &["bash"]).succeeds("send", &["hold"]);
    let mut client = Client::new(&machine);
    client.write("not JSON");
    client.fails("read_terminal", json!({"session": "other"}), "the sessions are: sh. Call list_sessions");
    client.fails("open_session", json!({"cwd": "/no/such/folder"}), "is not a folder");
    client.fails("open_session", json!({"name": "a b"}), "give another");
    client.fails("open_session", json!({"name": "sh"}), "give another");
    client.fails("open_session", json!({"agent": "nobody"}), "the agents are");
    client.fails("run_in_session", json!({"session": "sh"}), "either `text` or `interrupt: true`");
    client.fails("wait_for_status", json!({"session": "sh", "states": ["done"]}), "needs_human");
    client.fails("wait_for_status", json!({"session": "sh", "timeout": 1}), "timeout_ms");
    client.fails("prompt_in_session", json!({"session": "sh", "text": "x".repeat(2 << 20)}), "limit of 1 MiB");
    client.fails("prompt_in_session", json!({"session": "sh", "text": "ls", "timeout_ms": 1}), "send the text again");
    let late = client.call("wait_for_status", json!({"session": "sh", "timeout_ms": 1}));
    assert!(late["timed_out"] == true && late["next"].as_str().unwrap().contains("goes on"), "{late}");
}

#[test]
fn a_long_wait_reports_progress_and_a_cancelled_one_is_freed() {
    let machine = Machine::new().with_hold();
    let sh = machine.session("sh", &["bash"]);
    sh.succeeds("send", &["hold"]);
    let mut client = Client::new(&machine);
    let id = client.begin("prompt_in_session", json!({"session": "sh", "text": "touch no", "timeout_ms": 86_400_000}));
    let report = client.next(|message| message["method"] == "notifications/progress")["params"].take();
    assert_eq!([&report["progressToken"], &report["message"]], ["prompt_in_session", "sh is working"]);
    assert_eq!(report["total"], 300.0, "five minutes is the most");

    client.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    client.call("read_terminal", json!({"session": "sh"}));
    machine.let_go();
    assert_eq!(sh.prompt("ls"), "");
}

#[test]
fn the_server_ends_with_its_input_even_in_a_wait() {
    let machine = Machine::new().with_hold();
    let sh = machine.session("sh", &["bash"]);
    let mut client = Client::new(&machine);
    client.begin("prompt_in_session", json!({"session": "sh", "text": "hold", "timeout_ms": 300_000}));
    sh.shows("holding");
    drop(client.server.stdin.take());
    assert!(find("the server to end", || client.server.try_wait().unwrap()).success());
    assert_eq!(sh.succeeds("read", &[]).state, State::Working);
    assert_eq!(machine.succeeds(&["mcp"]), "");
}

/// A token is at least a byte, so this fits in 25,000 even for a client that reads both forms.
#[track_caller]
fn fitting(client: &mut Client, tool: &str, arguments: Value) -> Value {
    client.begin(tool, arguments);
    let mut result = client.result();
    let bytes = result["content"][0]["text"].as_str().unwrap().len() + result["structuredContent"].to_string().len();
    assert!(bytes < 25_000, "{tool} gave {bytes} bytes");
    result["structuredContent"].take()
}

#[test]
fn a_long_text_comes_in_parts_that_fit_and_add_up() {
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    let mut client = Client::new(&machine);
    client.fails("read_terminal", json!({"session": "sh", "before": 1}), "no text is kept");
    for line in ["plain", "漢字😀é", "\"\\\"\\"] {
        let whole: String = (0..2000).map(|number| format!("{number} {}\n", line.repeat(4))).collect();
        machine.write("project/long", &whole).unwrap();
        let mut part = fitting(&mut client, "prompt_in_session", json!({"session": "sh", "text": "cat long"}));
        assert_eq!(fitting(&mut client, "wait_for_status", json!({"session": "sh"}))["truncated"], true);
        mentions(fitting(&mut client, "read_terminal", json!({"session": "sh"}))["text"].as_str().unwrap(), "1999");
        sh.prompt("echo later work");
        let mut text = part["text"].as_str().unwrap().to_owned();
        while let Some(before) = part["bytes_before"].as_u64() {
            assert_eq!(before as usize + text.len(), whole.len());
            mentions(part["next"].as_str().unwrap(), &format!("read_terminal with before: {before}"));
            part = fitting(&mut client, "read_terminal", json!({"session": "sh", "before": before}));
            text.insert_str(0, part["text"].as_str().unwrap());
        }
        assert!(text == whole && part["truncated"] == false);
    }
    client.fails("read_terminal", json!({"session": "sh", "before": u64::MAX}), "no text is kept");
    let flood = fitting(&mut client, "prompt_in_session", json!({"session": "sh", "text": "seq 100000"}));
    assert!(flood["text"].as_str().unwrap().ends_with("\n100000\n"));
    mentions(flood["next"].as_str().unwrap(), "written to a file");
}

#[test]
fn a_long_list_comes_in_parts_and_an_error_does_not_repeat_a_long_argument() {
    let machine = Machine::new();
    let cwd = machine.path("home").join(vec!["\u{1}".repeat(200); 4].join("/"));
    std::fs::create_dir_all(&cwd).unwrap();
    let mut client = Client::new(&machine);
    let names: Vec<String> = (0..7).map(|number| format!("sh{number}")).collect();
    for name in &names {
        fitting(&mut client, "open_session", json!({"name": name, "cwd": cwd}));
    }
    let first = fitting(&mut client, "list_sessions", json!({}));
    let skip = first["sessions"].as_array().unwrap().len();
    mentions(first["next"].as_str().unwrap(), &format!("skip: {skip}"));
    let rest = fitting(&mut client, "list_sessions", json!({"skip": skip}));
    let listed = [&first, &rest].into_iter().flat_map(|part| part["sessions"].as_array().unwrap());
    assert_eq!(listed.map(|session| session["name"].as_str().unwrap()).collect::<Vec<_>>(), names);
    assert!(rest["next"].is_null());

    let long = "漢".repeat(100_000);
    for (tool, arguments, remedy) in [
        ("close_session", json!({"session": long}), "Call list_sessions"),
        ("open_session", json!({"cwd": long}), "leave `cwd` out"),
        ("open_session", json!({"agent": long}), "the agents are"),
        ("wait_for_status", json!({"session": "sh0", "states": [long]}), "needs_human"),
        ("read_terminal", json!({&long: 1}), "session"),
    ] {
        fitting(&mut client, tool, arguments.clone());
        client.fails(tool, arguments, remedy);
    }
}

#[test]
fn a_session_has_the_users_environment_and_not_the_clients() {
    let clients = "CLAUDECODE CLAUDE_CODE_SESSION_ID CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_MESSAGING_TOKEN \
        CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_CHILD_NOTES_DIR CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS \
        CLAUDE_BRIDGE_OAUTH_TOKEN OPENAI_API_KEY CLAUDE_PROJECT_DIR CLAUDE_PLUGIN_ROOT AI_AGENT COREPACK_ENABLE_AUTO_PIN \
        CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED CODEX_THREAD_ID CODEX_API_KEY UNPARK_SESSION TMUX TMUX_PANE";
    let users = "CLAUDE_CODE_USE_BEDROCK CODEX_HOME ANTHROPIC_BASE_URL SSH_AUTH_SOCK TMUX_TMPDIR AWS_ACCESS_KEY_ID";
    let for_claude = ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_CLIENT_CERT"];
    let mut machine = Machine::new();
    machine.settings("allow_prompts = true");
    clients.split(' ').for_each(|name| machine.set_env(name, "the-clients"));
    users.split(' ').chain(for_claude).for_each(|name| machine.set_env(name, "mine"));
    let path = format!("{}:/usr/bin:/bin", machine.path("bin").display());
    machine.set_env("PATH", format!("/the-clients/codex-arg0cK3sEI:/the-clients/codex-path:{path}"));
    machine.script("bin/claude", "env > \"$HOME/draft\"; mv \"$HOME/draft\" \"$HOME/agents\"; exec cat");

    let mut client = Client::new(&machine);
    client.call("open_session", json!({"name": "sh"}));
    client.call("open_session", json!({"name": "agent", "agent": "claude"}));
    let shells = client.call("prompt_in_session", json!({"session": "sh", "text": "env"}))["text"].take();
    let agents = find("the agent's environment", || std::fs::read_to_string(machine.path("home/agents")).ok());
    for (environment, is_claudes) in [(shells.as_str().unwrap(), false), (&agents, true)] {
        assert!(!environment.contains("the-clients") && environment.contains(&path), "{environment}");
        users.split(' ').for_each(|name| mentions(environment, &format!("{name}=mine")));
        assert_eq!(for_claude.map(|name| environment.contains(name)), [is_claudes; 3]);
    }
}

#[test]
fn usage_is_that_of_the_command_line_and_fits_in_a_result() {
    let (machine, reset) = (Machine::new(), in_minutes(60));
    machine.reports("claude", ".claude", in_minutes(-1), &[(WindowKind::FiveHour, 40.0, reset)]);
    let mut client = Client::new(&machine);
    let result = client.call("usage", json!({}));
    assert_eq!(result["accounts"][0]["windows"][0]["used_percent"], 40.0);
    assert_eq!(result, machine.succeeds(&["usage", "--json"]).parse::<Value>().unwrap());

    let long = ('a'..='h').map(|letter| (WindowKind::Other(letter.to_string().repeat(5000)), 1.0, reset));
    let long = Vec::from_iter(long);
    (0..10).for_each(|number| machine.reports("claude", &format!("account-{number}"), in_minutes(-1), &long));
    let result = client.call("usage", json!({}));
    let shown = result["accounts"].as_array().unwrap().len();
    assert!(shown > 1 && result.to_string().len() <= 12_000, "{result}");
    mentions(result["next"].as_str().unwrap(), &format!("{} more are left out", 11 - shown));
}

#[test]
fn the_queue_needs_the_opt_in_takes_no_check_and_comes_in_parts() {
    let machine = Machine::new();
    let (_agent, mut client) = (machine.worker(), Client::new(&machine));
    machine.succeeds(&["pause"]);
    client.fails("queue_task", json!({"session": "a", "text": "x", "until": "true"}), "unknown field `until`");
    for id in 1..=8 {
        assert_eq!(client.call("queue_task", json!({"session": "a", "text": "é".repeat(50_000)}))["id"], id);
    }
    assert_eq!(client.call("remove_task", json!({"id": 1}))["state"], "removed");
    let first = client.call("list_tasks", json!({"session": "a"}));
    assert!(first["truncated"] == true && first.to_string().len() <= 12_000, "{first}");
    let shown = first["tasks"].as_array().unwrap().len();
    assert_eq!(client.call("list_tasks", json!({"session": "a", "skip": shown}))["tasks"][0]["id"], shown + 1);

    machine.succeeds(&["allow-prompts", "a", "--off"]);
    client.fails("queue_task", json!({"session": "a", "text": "x"}), "the user's decision");
    client.fails("list_tasks", json!({"session": "a"}), "the user's decision");
    client.fails("remove_task", json!({"id": 2}), "the user's decision");
}
