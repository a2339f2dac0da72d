//! `claude -p` waits, and goes on with the same conversation.

use std::{fs, process::Output, thread};

use rustix::process::Signal;
use serde_json::Value;
use unpark_drill::{Session, send_signal};

use crate::support::*;

/// Runs `unpark claude -p` with piped input, and calls `meanwhile` once its session is in `state`.
fn run(machine: &Machine, flags: &[&str], state: &str, meanwhile: impl FnOnce(Session)) -> Output {
    let args = [&["claude", "-p", "summarise"], flags].concat();
    thread::scope(|scope| {
        let run = scope.spawn(|| machine.run("unpark", &args, b"the piped input").unwrap());
        let session = machine.session_in(state, PATIENCE).unwrap();
        meanwhile(session);
        run.join().unwrap()
    })
}

fn limited() -> Machine {
    let machine = Machine::new();
    machine.api(Conditions::limit(in_seconds(3600)));
    machine
}

/// Takes a run through a limit, and gives its standard output.
fn through_a_limit(flags: &[&str]) -> String {
    let machine = limited();
    let output = run(&machine, flags, "parked", |_| {
        machine.journal_mentions("parked");
        machine.recover();
        machine.succeeds(&["resume"]);
    });
    assert!(output.status.success(), "{output:?}");
    let progress = String::from_utf8(output.stderr).unwrap();
    mentions(&progress, "parked until");
    mentions(&progress, "resumed at");

    let config = machine.claude_config();
    let records = config.records();
    let prompts: Vec<&str> = records.iter().filter(|record| record.is_prompt()).map(|record| record.text()).collect();
    assert_eq!(prompts, ["summarise\nthe piped input", RESUME]);
    assert_eq!(config.transcripts().len(), 1);
    assert!(machine.sessions().unwrap().is_empty());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn text_output_is_the_final_answer_alone() {
    assert_eq!(through_a_limit(&[]), format!("Done: {RESUME}\n"));
}

#[test]
fn json_output_is_one_object() {
    let result: Value = serde_json::from_str(&through_a_limit(&["--output-format", "json"])).unwrap();
    assert!(result["is_error"] == false && result["result"] == format!("Done: {RESUME}"), "{result}");
}

#[test]
fn a_stream_has_one_result_at_its_end_and_no_error() {
    let output = through_a_limit(&["--output-format=stream-json", "--verbose"]);
    let events: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<&str> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["system", "rate_limit_event", "system", "assistant", "result"]);
    assert!(events[3]["error"].is_null() && events[4]["is_error"] == false, "{output}");
}

#[test]
fn a_run_in_a_worktree_goes_on_there() {
    assert_eq!(through_a_limit(&["-w", "fix"]), format!("Done: {RESUME}\n"));
}

#[test]
fn it_waits_for_the_reset_by_itself_and_keeps_its_flags() {
    let machine = Machine::new();
    let reset = in_seconds(6);
    machine.api(Conditions::limit(reset));
    assert!(machine.unpark(&["claude", "--model", "opus", "-p", "work"]).unwrap().status.success());
    let conversation = machine.claude_config().records()[0].session_id.clone();
    let [first, second] = &machine.launches()[..] else { panic!("{:?}", machine.launches()) };
    let bridge = first.last().unwrap();
    assert_eq!(second[..], ["--model", "opus", "-p", "--resume", &conversation, RESUME, "--plugin-dir", bridge]);
}

#[test]
fn an_error_that_waiting_cannot_cure_ends_the_run_as_it_is() {
    let machine = Machine::new();
    machine.api(Conditions::failing(Fault::Billing));
    let output = machine.unpark(&["claude", "-p", "work"]).unwrap();
    assert_eq!(machine.launches().len(), 1);
    let unwrapped = machine.run("claude", &["-p", "work"], b"").unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(1), unwrapped.stdout));
}

#[test]
fn giving_up_leaves_the_last_runs_result_and_code() {
    let machine = Machine::new();
    machine.settings("max_attempts = 2");
    machine.api(Conditions::failing(Fault::Limit { resets_at: in_seconds(-10) }));
    let output = machine.unpark(&["claude", "-p", "work", "--output-format", "json"]).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["is_error"], true);
    mentions(&said(&output), "gave up");
    assert_eq!((output.status.code(), machine.launches().len()), (Some(1), 3));
}

#[test]
fn cancel_ends_the_wait_with_the_failed_runs_code() {
    let machine = limited();
    let output = run(&machine, &[], "parked", |_| drop(machine.succeeds(&["cancel"])));
    assert_eq!((output.status.code(), machine.launches().len()), (Some(1), 1));
}

#[test]
fn a_signal_ends_the_wait_and_only_ctrl_c_counts_as_a_quit() {
    for (signal, code, left) in [(Signal::INT, 130, 0), (Signal::TERM, 143, 1), (Signal::HUP, 129, 1)] {
        let machine = limited();
        let output =
            run(&machine, &[], "parked", |session| send_signal(session.supervisor_pid.unwrap(), signal).unwrap());
        assert_eq!(output.status.code(), Some(code));
        machine.reconcile();
        let states: Vec<String> = machine.sessions().unwrap().into_iter().map(|session| session.state).collect();
        assert_eq!(states, vec!["needs_human"; left]);
        assert_eq!(machine.launches().len(), 1);
    }
}

#[test]
fn a_signal_is_passed_on_to_a_run_in_progress() {
    let machine = Machine::new();
    machine.api(Conditions { delay: 2 * PATIENCE, ..Conditions::default() });
    let output =
        run(&machine, &[], "working", |session| send_signal(session.supervisor_pid.unwrap(), Signal::TERM).unwrap());
    assert_eq!(output.status.code(), Some(143));
    machine.sees_the_end_of(machine.stand_in.log().0[0].pid);
}

#[test]
fn one_that_was_killed_is_reported_and_attach_reopens_its_conversation() {
    let machine = limited();
    run(&machine, &["--output-format", "json"], "parked", |session| {
        wait_for("the run to end", || fs::read_dir(machine.path("home/.claude/sessions")).unwrap().next().is_none());
        find("a park with a reset", || machine.only_session().resets_at);
        send_signal(session.supervisor_pid.unwrap(), Signal::KILL).unwrap();
    });
    mentions(&machine.reconcile(), "it was a headless run");
    shows(&machine.start("unpark", &["attach"]).window, "the piped input");
}

#[test]
fn a_run_that_cannot_be_continued_says_so_and_runs() {
    let machine = Machine::new();
    machine.script("bin/claude", "echo ran; exit 3");
    for flags in [&["--no-session-persistence"][..], &["--input-format", "stream-json"], &["--unheard-of", "word"]] {
        let output = machine.unpark(&[&["claude", "-p"], flags].concat()).unwrap();
        mentions(&said(&output), "will not be resumed");
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"ran\n"[..]));
    }
}

#[test]
fn a_run_that_cannot_start_is_not_logged_as_a_success() {
    let machine = Machine::bare();
    let missing = machine.path("nowhere/claude");
    let output = machine.unpark(&["run", "--", missing.to_str().unwrap(), "-p", "hello"]).unwrap();
    assert_eq!(output.status.code(), Some(127));
    mentions(&machine.succeeds(&["log"]), "exited with code 127");
}
