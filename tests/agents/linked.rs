//! Agents that are followed by their bridge alone. The bridges themselves are tested in `agents/tests/bridges/`.

use std::fs;

use serde_json::{Value, json};

use super::bridged::{WithBridge, limit, prompt, state};
use crate::support::*;

fn linked(command: &[&str]) -> WithBridge {
    let machine = WithBridge::new();
    machine.run(command);
    machine.links("anthropic");
    machine.session_in("idle", PATIENCE).unwrap();
    machine
}

fn json_of(machine: &Machine, command: &str) -> Value {
    serde_json::from_str(&machine.succeeds(&[command, "--json"])).unwrap()
}

/// Its words, with the folder of the bridge left out.
fn words(launch: &Value) -> String {
    let words = launch["words"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    words.map(|word| if word.ends_with("pi/bridge/index.ts") { "BRIDGE" } else { word }).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_limit_is_resumed_once_at_its_reset_and_audited() {
    needs!("python3");
    let (machine, reset) = (linked(&["pi"]), in_seconds(6));
    machine.says([prompt("private words", "user"), state("busy"), limit(reset), state("idle")]);
    assert_eq!(machine.session_in("parked", PATIENCE).unwrap().resets_at, Some(reset));
    let order = machine.answers(1, "a private answer");
    assert!(Timestamp::now() >= reset);
    assert_eq!((&order["text"], &order["conversation"]), (&json!(RESUME), &json!("one")));
    machine.journal_mentions("the agent is working again");
    machine.session_in("idle", PATIENCE).unwrap();
    assert_eq!(machine.orders("submit").len(), 1);

    let stops = json_of(&machine, "audit")["stops"].clone();
    let found = [&stops[0]["agent"], &stops[0]["resets_at"], &stops[0]["resumed_by"], &stops[1]];
    assert_eq!(found, [&json!("pi"), &json!(reset), &json!("unpark"), &Value::Null]);
    let notes = fs::read_to_string(machine.state_dir().join("conversations/pi/one.jsonl")).unwrap();
    assert!(!notes.contains("private") && !notes.contains("secret"), "{notes}");
}

#[test]
fn a_turn_that_the_user_takes_back_is_not_resumed() {
    needs!("python3");
    let machine = linked(&["opencode"]);
    machine.parks();
    machine.says([json!({"type": "rewound"})]);
    machine.notice("cancelled");
    assert_eq!(machine.session_in("idle", PATIENCE).unwrap().resumes_at, None);
}

#[test]
fn a_prompt_gets_an_answer_that_came_in_pieces() {
    needs!("python3");
    let machine = linked(&["opencode"]);
    std::thread::scope(|scope| {
        let asked = scope.spawn(|| machine.succeeds(&["prompt", "api", "look at @README.md"]));
        let order = find("the text", || machine.orders("submit").pop());
        machine.says([prompt(order["text"].as_str().unwrap(), "unpark"), state("busy")]);
        machine.says([json!({"type": "text", "text": "one wo"}), json!({"type": "answer", "text": "rd"})]);
        machine.says([json!({"type": "turn_end"}), state("idle")]);
        assert_eq!(asked.join().unwrap(), "one word\n");
    });
}

#[test]
fn after_a_power_cut_it_is_reopened_resumed_and_given_its_task() {
    needs!("python3");
    let cases: [(&[&str], &str); 2] = [
        (&["pi", "--model", "x/y", "-nt", "first prompt"], "-nt --session one --extension BRIDGE"),
        (&["opencode", "/tmp", "--prompt", "first prompt", "--auto"], "/tmp --auto --session one"),
    ];
    for (command, reopened) in cases {
        let machine = linked(command);
        machine.parks();
        machine.succeeds(&["queue", "add", "api", "the task"]);
        machine.loses_power();
        mentions(&machine.succeeds(&["reconcile"]), "brought back");
        assert_eq!(words(&machine.launch(1)), reopened);
        machine.links("anthropic");
        machine.succeeds(&["resume", "api"]);
        assert_eq!(machine.answers(1, "back")["text"], RESUME);
        assert_eq!(machine.answers(2, "done")["text"], "the task");
        wait_for("the task to be done", || json_of(&machine, "queue")["tasks"][0]["state"] == "done");
    }
}

#[test]
fn an_earlier_conversation_is_reopened_for_its_task_though_unpark_has_seen_no_turn_of_it() {
    needs!("python3");
    let machine = linked(&["pi", "-c"]);
    machine.says([json!({"type": "conversation", "id": "one", "prompted_at": in_seconds(-3600)}), state("busy")]);
    machine.session_in("working", PATIENCE).unwrap();
    machine.succeeds(&["queue", "add", "api", "the task"]);
    machine.loses_power();
    machine.succeeds(&["reconcile"]);
    assert_eq!(words(&machine.launch(1)), "--session one --extension BRIDGE");
}

#[test]
fn it_is_not_resumed_on_another_model_or_after_a_prompt_elsewhere() {
    needs!("python3");
    let cases = [
        (json!({"type": "model", "provider": "openai", "name": "big"}), "openai/big in place of anthropic/big"),
        (json!({"type": "conversation", "id": "one", "prompted_at": in_seconds(3600)}), "you sent a prompt"),
    ];
    for (line, told) in cases {
        let machine = linked(&["pi"]);
        machine.parks();
        machine.loses_power();
        let notes = fs::File::open(machine.state_dir().join("conversations/pi/one.jsonl")).unwrap();
        notes.set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(60)).unwrap();
        machine.succeeds(&["reconcile"]);
        machine.launch(1);
        machine.greets();
        machine.says([line, state("idle")]);
        machine.journal_mentions(told);
        assert_eq!(machine.sessions().unwrap()[0].resumes_at, None);
    }
}

#[test]
fn only_the_login_of_its_own_provider_is_needed_to_bring_it_back() {
    needs!("python3");
    for (provider, outcome) in [("anthropic", "brought back, detached"), ("openai-codex", "OPENAI_API_KEY")] {
        let machine = WithBridge::new();
        let command = "OPENAI_API_KEY=made-up unpark run --detach --name api -- pi";
        machine.0.run("sh", &["-c", command], b"").unwrap();
        machine.launch(0);
        machine.links(provider);
        machine.parks();
        machine.loses_power();
        mentions(&said(&machine.unpark(&["reconcile"]).unwrap()), outcome);
    }
}

#[test]
fn a_headless_run_is_continued_on_its_conversation() {
    needs!("python3");
    let cases: [(&[&str], &str, &str); 2] = [
        (
            &["pi", "-p", "--model", "x/y", "work"],
            &format!("--model x/y --print --session one --extension BRIDGE -- {RESUME}"),
            "",
        ),
        (&["opencode", "run", "-m", "x/y", "work"], "run -m x/y --session one", RESUME),
    ];
    for (command, continued, input) in cases {
        let machine = WithBridge::new();
        std::thread::scope(|scope| {
            let run = scope.spawn(|| machine.unpark(command).unwrap());
            machine.launch(0);
            machine.links("anthropic");
            machine.says([prompt("work", "user"), limit(in_seconds(1))]);
            machine.journal_mentions("parked until");
            // As `pi --mode json` does.
            machine.writes(if command[0] == "pi" { "exit 0" } else { "exit 1" });
            let launch = machine.launch(1);
            assert_eq!((&*words(&launch), &launch["input"]), (continued, &json!(input)));
            machine.writes("exit 0");
            assert_eq!(run.join().unwrap().status.code(), Some(0));
        });
    }
}

#[test]
fn a_bad_bridge_is_cut_off_with_one_notice_and_the_agent_runs_on() {
    needs!("python3");
    let flood = vec![state("idle").to_string(); 6000].join("\n");
    let cases = [
        ("{\"type\": \"stop\", \"status\": \"high\"}", "cannot be read"),
        ("{\"type\": \"conversation\", \"id\": \"../../x\"}", "cannot be read"),
        ("not JSON", "cannot be read"),
        (&*flood, "sent too much"),
        (&"x".repeat(70_000), "sent too much"),
        ("link\n{\"type\": \"hello\", \"version\": 2}", "another version"),
    ];
    for (lines, why) in cases {
        let machine = WithBridge::new();
        machine.run(&["pi"]);
        for round in 1..=2 {
            if !lines.starts_with("link") {
                machine.greets();
            }
            machine.writes(lines);
            wait_for("the link to be cut", || machine.orders("bye").len() == round);
        }
        let session = machine.session_in("needs_human", PATIENCE).unwrap();
        mentions(&session.reason.unwrap(), "not watched");
        assert!(matches!(&machine.warnings()[..], [only] if only.contains(why)), "{:?}", machine.warnings());
        machine.links("anthropic");
        machine.parks();
    }
}

#[test]
fn a_launch_that_can_have_no_bridge_starts_and_says_so_at_once() {
    needs!("python3");
    for (command, why) in [
        ("unpark run --detach -- opencode --pure", "--pure keeps"),
        ("OPENCODE_PURE=1 unpark run --detach -- opencode", "OPENCODE_PURE keeps"),
        ("OPENCODE_CONFIG_CONTENT='{,}' unpark run --detach -- opencode", "not a plain JSON object"),
        (
            "mkdir -p ~/.local/state/unpark; touch ~/.local/state/unpark/plugins; unpark run --detach -- pi",
            "be written",
        ),
    ] {
        let machine = WithBridge::new();
        let said = said(&machine.0.run("sh", &["-c", command], b"").unwrap());
        assert!(said.contains("not watched") && said.contains(why), "{said}");
        machine.launch(0);
        mentions(&machine.session_in("needs_human", PATIENCE).unwrap().reason.unwrap(), why);
    }
}

#[test]
fn each_line_of_opencode_is_started_in_its_own_way() {
    needs!("python3");
    for (version, flags, key) in [("1.19.5", "-c", "plugin"), ("opencode v2.2.5", "-c --standalone", "plugins")] {
        let machine = WithBridge::new();
        machine.write("run/version", version).unwrap();
        machine.run(&["opencode", "-c"]);
        let launch = machine.launch(0);
        let settings: Value = serde_json::from_str(launch["settings"].as_str().unwrap()).unwrap();
        let folder = settings[key][0][0].as_str().or(settings[key][0]["package"].as_str()).unwrap();
        assert!(words(&launch) == flags && fs::exists(format!("{folder}/index.ts")).unwrap(), "{launch}");
        assert!(!machine.path("home/.config/opencode").exists());
    }
}

#[test]
fn each_provider_has_windows_of_its_own() {
    needs!("python3");
    let machine = WithBridge::new();
    machine.settings("away_after = '0s'\nquota.use_credits = false");
    machine.run(&["pi"]);
    machine.links("anthropic");
    let full = json!([{"kind": "five_hour", "used_percent": 100, "resets_at": in_seconds(3600)}]);
    machine.says([json!({"type": "windows", "windows": full}), json!({"type": "ask", "id": 1})]);
    wait_for("the request to be held", || machine.orders("wait").len() == 1);
    machine.says([json!({"type": "stepped", "id": 1, "aborted": true})]);
    machine.says([json!({"type": "model", "provider": "openai", "name": "big"}), json!({"type": "ask", "id": 2})]);
    assert_eq!(find("the other provider's request to go", || machine.orders("go").pop())["id"], 2);
    let accounts = json_of(&machine, "usage")["accounts"].clone();
    assert_eq!((&accounts[0]["provider"], &accounts[1]), (&json!("anthropic"), &Value::Null));
}

#[test]
fn a_description_from_before_an_agent_was_built_in_still_counts() {
    needs!("python3");
    let machine = WithBridge::new();
    machine.configure("[agents.pi]\nlog = '~/log'\nstop = ['failed']\nanswer = ['said']\nmessage_field = 'failed'\nresume = ['true']").unwrap();
    machine.succeeds(&["config"]);
    machine.run(&["pi"]);
    assert_eq!(words(&machine.launch(0)), "");
    wait_for("its way to be known", || machine.sessions().unwrap()[0].delivery.as_deref() == Some("command"));
}

#[test]
fn a_session_that_was_parked_in_format_1_is_brought_back_resumed_and_audited() {
    needs!("python3");
    let (machine, id) = (WithBridge::new(), "01a2cb0e-5a83-7062-b308-78c8410cee33");
    for (path, frozen) in [
        ("sessions/api.json".into(), include_str!("../format-1/session-bridged.json")),
        (format!("conversations/pi/{id}.jsonl"), include_str!("../format-1/conversation.jsonl")),
    ] {
        let text = frozen.replace("/scratch/", machine.path("").to_str().unwrap());
        machine.write(machine.state_dir().join(path), text).unwrap();
    }
    mentions(&machine.succeeds(&["reconcile"]), "api: brought back");
    assert_eq!(words(&machine.launch(0)), format!("--session {id} --extension BRIDGE"));
    machine.writes("link");
    machine.writes(include_str!("../format-1/turns-link.jsonl").lines().next().unwrap());
    machine.says([json!({"type": "conversation", "id": id}), state("idle")]);
    assert_eq!(machine.answers(1, "back")["text"], RESUME);
    assert_eq!(json_of(&machine, "audit")["stops"][0]["resets_at"], "2026-03-02T07:44:17Z");
}

#[test]
fn every_line_of_version_1_of_the_link_is_understood() {
    for line in include_str!("../format-1/turns-link.jsonl").lines().skip(1) {
        let report = unpark_protocol::read_turn_report(line.as_bytes());
        assert!(report.is_ok_and(|report| report != unpark_protocol::TurnReport::Unknown), "{line}");
    }
}
