//! The permission hook, run as the client would run it, and turns that stall.

use serde_json::json;

use super::*;

/// Starts the hook that the launch has registered, as a child of the agent, which then shows its request.
fn ask(machine: &Machine, agent: &Agent, conversation: &str, answer_file: &str) {
    let plugins = machine.state_dir().join("plugins").read_dir().unwrap().flatten();
    let mut hooks = plugins
        .map(|it| std::fs::read_to_string(it.path().join("hooks/hooks.json")).unwrap().parse::<Value>().unwrap());
    let hook =
        hooks.find_map(|it| Some(it["hooks"]["PermissionRequest"][0]["hooks"][0]["command"].as_str()?.to_owned()));
    let payload = json!({"session_id": conversation, "tool_name": "Bash", "tool_input": {"command": "private"}});
    machine.write("project/payload", payload.to_string()).unwrap();
    machine.script("bin/hook", &hook.unwrap());
    agent.cue(Cue::Permission);
    agent.cue(Cue::Run(format!("hook < payload > {answer_file}; echo >> {answer_file}")));
}

#[test]
fn an_unanswered_request_is_declined_with_no_key_and_is_in_the_report() {
    let machine = bridged();
    machine.settings(&format!("{ON_EVENT}\naway_after = \"0s\"\ndecline_after = \"300ms\""));
    let agent = machine.worker();
    for file in ["first", "second"] {
        ask(&machine, &agent, &agent.conversation(), file);
        let decision = machine.written(file).parse::<Value>().unwrap()["hookSpecificOutput"]["decision"].take();
        assert_eq!(decision["behavior"], "deny");
        mentions(decision["message"].as_str().unwrap(), "The user is away");
    }
    ask(&machine, &agent, &agent.conversation(), "third");
    assert_eq!(machine.written("third"), "\n");
    mentions(&machine.reason_for("needs_human"), "keeps asking to use Bash");
    let report = machine.json(&["report"]);
    let needs = report["sessions"][0]["needs_you"].as_array().unwrap().iter().map(|need| &need["kind"]);
    assert_eq!(Vec::from_iter(needs), ["needs_human", "declined", "declined"]);
    assert!(!format!("{report} {}", machine.notice("declined")).contains("private"));
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn without_the_setting_or_for_another_conversation_the_hook_says_nothing() {
    let machine = bridged();
    let agent = machine.worker();
    ask(&machine, &agent, &agent.conversation(), "unset");
    machine.settings("away_after = \"0s\"\ndecline_after = \"0s\"");
    ask(&machine, &agent, "067b80f2-c276-4930-a6c5-f5c1bf5c801c", "other");
    assert_eq!([machine.written("unset"), machine.written("other")], ["\n", "\n"]);
    let rubbish = machine.run("unpark", &["permission"], b"\xff{").unwrap();
    assert_eq!((rubbish.status.code(), said(&rubbish)), (Some(0), String::new()));
}

#[test]
fn a_stalled_turn_is_told_of_and_left_alone() {
    let machine = bridged();
    machine.settings(&format!("{ON_EVENT}\naway_after = \"0s\"\nstalled_after = \"1s\""));
    machine.api(Conditions { delay: std::time::Duration::from_secs(60), ..Conditions::default() });
    let mut agent = machine.worker();
    machine.queue(&["work"]);
    agent.next_turn();
    mentions(machine.notice("stalled")["reason"].as_str().unwrap(), "no sign of life for 1s");
    agent.is_left_alone();
    assert_eq!(machine.json(&["report"])["sessions"][0]["needs_you"][0]["kind"], "stalled");
}
