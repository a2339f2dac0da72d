//! `audit`.

mod holds;
mod input;
mod page;
mod transcript;
mod wordings;

use serde_json::{Value, json};

use self::transcript::Transcript;
use crate::support::*;

const PROJECTS: &str = "home/.claude/projects";

/// A session that has worked for 40 minutes by midnight, which is more records than are read around a stop.
fn session(id: &str) -> Transcript {
    Transcript::new(id, "api", "2025-03-03T23:20:00Z").by_human().work(40)
}

fn save(machine: &Machine, name: &str, transcript: &Transcript) {
    machine.write(format!("{PROJECTS}/p/{name}.jsonl"), transcript.text()).unwrap();
}

fn audit(machine: &Machine, args: &[&str]) -> Value {
    let output = machine.unpark(&[&["audit", "--json"], args].concat()).unwrap();
    assert!(output.status.success(), "{}", said(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn fields(report: &Value, names: &[&str]) -> Value {
    let stops = report["stops"].as_array().unwrap();
    stops.iter().map(|stop| names.iter().map(|&name| stop[name].clone()).collect::<Value>()).collect()
}

fn outcomes(report: &Value) -> Value {
    fields(report, &["resumed_by", "outcome", "lost_seconds"])
}

#[test]
fn each_stop_has_its_resumer_outcome_and_loss() {
    let limited = || session("s").limit(60);
    let cut = json!({"error": "server_error", "truncatedAfterOutput": true});
    let cases = [
        (limited().wait(61).by_unpark().work(1), json!([["unpark", "resumed", 60]])),
        (limited().wait(62).by_client().work(1), json!([["agent", "resumed", 120]])),
        (limited().wait(10).by_human().work(1), json!([["human", "resumed", 0]])),
        (limited().wait(70).prompt("task-notification", "done").work(1), json!([[null, "resumed", 600]])),
        (limited().wait(70).prompt("human", "<command-name>/exit"), json!([[null, "abandoned", null]])),
        (limited().wait(-30).by_human().work(1), json!([[null, "abandoned", null]])),
        (session("s").limit(100 * 365 * 24 * 60), json!([[null, "waiting", null]])),
        (
            limited().wait(10).by_human().limit(50).wait(55).by_unpark().work(50).overloaded().wait(2).by_human(),
            json!([["human", "stopped_again", 0], ["unpark", "resumed", 300], ["human", "resumed", 120]]),
        ),
        (
            limited().wait(61).by_unpark().answer("The fr").error("API Error: Connection lost", cut),
            json!([["unpark", "stopped_again", 60], [null, "abandoned", null]]),
        ),
        (
            session("s").error("Please run /login", json!({"error": "authentication_failed"})).wait(9).by_human(),
            json!([["human", "resumed", null]]),
        ),
    ];
    let machine = Machine::bare();
    for (number, (transcript, expected)) in cases.into_iter().enumerate() {
        save(&machine, "s", &transcript);
        assert_eq!(outcomes(&audit(&machine, &[])), expected, "case {number}");
    }
}

#[test]
fn a_resume_is_found_behind_any_amount_of_bookkeeping() {
    let machine = Machine::bare();
    let idle = (0..500).fold(session("s").limit(60), |transcript, _| transcript.record("attachment", json!({})));
    save(&machine, "s", &idle.wait(61).by_unpark());
    assert_eq!(outcomes(&audit(&machine, &[])), json!([["unpark", "resumed", 60]]));
}

#[test]
fn a_long_tool_result_shows_that_an_answer_was_no_cut_stream() {
    let machine = Machine::bare();
    let resumed = session("s").limit(60).wait(61).by_unpark().answer("Looking.").tool_result(&"x".repeat(100_000));
    let cut = json!({"error": "server_error", "truncatedAfterOutput": true});
    save(&machine, "s", &resumed.answer("The fr").error("API Error: Connection lost", cut));
    assert_eq!(fields(&audit(&machine, &[]), &["outcome"]), json!([["resumed"], ["abandoned"]]));
}

#[test]
fn a_repeated_stop_counts_once_with_the_copy_that_went_on() {
    let machine = Machine::bare();
    let mut twice = session("s").limit(60);
    twice.lines.extend(twice.lines.clone());
    save(&machine, "a", &twice);
    assert_eq!(outcomes(&audit(&machine, &[])), json!([[null, "abandoned", null]]));
    save(&machine, "fork", &session("s").limit(60).wait(90).by_human().work(1));
    save(&machine, "z", &session("s").limit(60));
    assert_eq!(outcomes(&audit(&machine, &[])), json!([["human", "resumed", 1800]]));
}

#[test]
fn a_subagents_stop_is_resumed_in_the_main_thread_and_its_time_is_lost_once() {
    let machine = Machine::bare();
    save(
        &machine,
        "s/subagents/agent-1",
        &Transcript::new("s", "api", "2025-03-04T00:00:00Z").of_a_subagent().limit(60),
    );
    let told = || session("s").wait(1).prompt("task-notification", "It failed.");
    save(&machine, "s", &told().answer("Noted.").wait(60).by_unpark().work(1));
    assert_eq!(outcomes(&audit(&machine, &[])), json!([["unpark", "resumed", 60]]));

    save(&machine, "s", &told().limit(59).wait(119).by_human().work(1));
    let report = audit(&machine, &[]);
    assert_eq!(fields(&report, &["subagent", "lost_seconds"]), json!([[true, 3600], [false, 3600]]));
    assert_eq!((&report["summary"]["lost_seconds"], &report["summary"]["human"]["resumes"]), (&json!(3600), &json!(1)));
}

#[test]
fn the_saving_follows_the_users_settings_and_the_table_is_in_local_time() {
    let mut machine = Machine::bare();
    machine.set_env("TZ", "Asia/Kolkata");
    machine.settings("margin = \"10m\"");
    save(&machine, "a", &session("a").limit(60).wait(180).by_human().work(1));
    save(&machine, "b", &session("b").wait(1).limit(60).wait(72).by_unpark().work(1));
    let summary = &audit(&machine, &[])["summary"];
    assert_eq!((&summary["lost_seconds"], &summary["would_have_saved_seconds"]), (&json!(132 * 60), &json!(110 * 60)));

    let table = machine.succeeds(&["audit"]).split_whitespace().collect::<Vec<_>>().join(" ");
    for words in
        ["2025 Mar 04 05:30 api a claude usage limit 06:30 08:30 you 2h 00m resumed", "would have saved 1h 50m"]
    {
        assert!(table.contains(words), "{table}");
    }
}

#[test]
fn the_users_wordings_decide_the_kind() {
    let machine = Machine::bare();
    save(&machine, "s", &session("s").error("Gateway says no", json!({})));
    assert_eq!(fields(&audit(&machine, &[]), &["kind"]), json!([["needs_human"]]));
    machine.configure("[agents.claude]\ntransient = [\"gateway says\"]").unwrap();
    assert_eq!(fields(&audit(&machine, &[]), &["kind"]), json!([["transient"]]));
}

#[test]
fn stops_are_filtered_by_time_and_project() {
    let machine = Machine::bare();
    save(&machine, "a", &session("a").limit(60));
    save(&machine, "b", &Transcript::new("b", "web", "2025-03-05T12:00:00Z").limit(60));
    let sessions = |args| fields(&audit(&machine, args), &["session_id"]);
    assert_eq!(sessions(&["--since", "2025-03-05"]), json!([["b"]]));
    assert_eq!(sessions(&["--project", "API"]), json!([["a"]]));
    assert_eq!(sessions(&["--since", "1d"]), json!([]));
    assert_eq!(machine.unpark(&["audit", "--since", "03/05"]).unwrap().status.code(), Some(2));
}

#[test]
fn a_live_resume_under_another_account_is_on_the_record() {
    let mut machine = Machine::bare();
    let (work, default) = (machine.path("home/work"), machine.path("home/.claude"));
    machine.write("home/work/settings.json", r#"{"autoContinueAtUsageLimit": false}"#).unwrap();
    machine.set_env("CLAUDE_CONFIG_DIR", work);
    let mut agent = machine.claude();
    agent.hit_limit();
    agent.resumes(Via::Keys);
    drop(agent);
    machine.set_env("CLAUDE_CONFIG_DIR", default);
    let expected = json!([["usage_limit", "unpark", "resumed"]]);
    wait_for("the resume", || fields(&audit(&machine, &[]), &["kind", "resumed_by", "outcome"]) == expected);
}
