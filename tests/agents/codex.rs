//! Codex, from its launch to the audit.

use rustix::process::Signal;
use serde_json::{Value, json};
use unpark_drill::{Session, jsonl, send_signal};

use super::stand_in::WithCodex;
use crate::support::*;

fn thread(codex: &WithCodex, other_than: Option<&String>) -> String {
    find("a thread", || codex.only_session().session_id.filter(|id| Some(id) != other_than))
}

fn crash(codex: &WithCodex, session: &Session) {
    for pid in [session.supervisor_pid, session.pid].map(Option::unwrap) {
        // The agent may have followed its supervisor out already.
        let _ = send_signal(pid, Signal::KILL);
        codex.sees_the_end_of(pid);
    }
}

fn audit(codex: &WithCodex) -> Value {
    let report: Value = serde_json::from_slice(&codex.unpark(&["audit", "--json"]).unwrap().stdout).unwrap();
    let stops = report["stops"].as_array().unwrap().iter();
    stops.map(|stop| json!([stop["agent"], stop["kind"], stop["resumed_by"], stop["outcome"]])).collect()
}

#[test]
fn a_limit_is_resumed_once_after_its_reset_and_the_user_is_told() {
    needs!("python3");
    let codex = WithCodex::new();
    codex.settings(r#"on_event = ["sh", "-c", 'cat >> "$HOME/events"']"#);
    let window = codex.open(&["codex", "-m", "usual"]);
    let reset = codex.fail("limit", 3);
    codex.enter(&window, "work");
    let parked = codex.session_in("parked", PATIENCE).unwrap();
    assert_eq!(parked.resets_at, Some(reset));
    mentions(&codex.succeeds(&["status"]), "codex");

    codex.has_resumed_once(&parked);
    assert_eq!(codex.launches()[0], ["-m", "usual", "--no-daemon"]);
    assert_eq!(codex.launches()[1][3], format!("--message={RESUME}"));
    let events = find("two notices", || <[Value; 2]>::try_from(jsonl::read(&codex.path("home/events"))).ok());
    assert_eq!(
        events.map(|it| json!([it["agent"], it["event"]])),
        ["parked", "resumed"].map(|it| json!(["codex", it]))
    );
    assert_eq!(audit(&codex), json!([["codex", "usage_limit", "unpark", "resumed"]]));
}

#[test]
fn a_passing_error_is_retried_until_it_passes() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    codex.fail("cut", 3600);
    codex.enter(&window, "work");
    wait_for("a second try", || codex.queued_for().len() >= 2);
    codex.steer(json!({}));
    codex.journal_mentions("the agent is working again");
    assert_eq!(audit(&codex)[0], json!(["codex", "transient", "unpark", "stopped_again"]));
}

#[test]
fn an_empty_quota_waits_for_the_user() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    codex.fail("no-quota", 3600);
    codex.enter(&window, "work");
    mentions(&codex.reason_for("needs_human"), "spend limit");
    codex.steer(json!({}));
    codex.enter(&window, "I raised it");
    codex.session_in("idle", PATIENCE).unwrap();
    assert!(codex.queued_for().is_empty());
    assert_eq!(audit(&codex), json!([["codex", "needs_human", "human", "resumed"]]));
}

#[test]
fn a_new_thread_ends_the_park_and_an_earlier_one_is_followed_again_once_prompted() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    let first = codex.park(&window).session_id;
    codex.enter(&window, "/new");
    codex.journal_mentions("another conversation was opened");
    let second = thread(&codex, first.as_ref());
    assert_eq!(codex.park(&window).session_id, Some(second.clone()));

    codex.enter(&window, "/back");
    codex.enter(&window, "work");
    assert_eq!(Some(thread(&codex, Some(&second))), first);
    let parked = codex.session_in("parked", PATIENCE).unwrap();
    codex.release();
    codex.has_resumed_once(&parked);
}

#[test]
fn a_rewind_ends_the_park_and_the_thread_is_followed_in_its_new_file() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    let first = codex.park(&window).session_id;
    codex.enter(&window, "/rewind");
    codex.journal_mentions("you rewound the conversation");
    codex.enter(&window, "/rewind");
    let parked = codex.park(&window);
    assert_eq!(parked.session_id, first);
    codex.release();
    codex.has_resumed_once(&parked);
}

#[test]
fn a_goal_that_the_limit_halted_is_restarted_before_the_resume_or_the_user_is_told() {
    needs!("python3");
    for (status, no_goals, then) in
        [("usageLimited", false, "active"), ("paused", false, "paused"), ("usageLimited", true, "usageLimited")]
    {
        let codex = WithCodex::new();
        codex.settings(ON_EVENT);
        let window = codex.open(&["codex", "-c", "key=1", "-p", "work"]);
        codex.enter(&window, "hello");
        codex.enter(&window, "/goal");
        let parked = codex.park(&window);
        codex.write("run/goal", json!({"status": status, "updatedAt": in_seconds(0).as_second()}).to_string()).unwrap();
        codex.steer(json!({"no_goals": no_goals}));
        codex.succeeds(&["resume"]);
        codex.journal_mentions("the agent is working again");
        let [_, asked, queued] = codex.launches().try_into().unwrap();
        assert_eq!(
            (&asked[..], &queued[6]),
            (&["app-server", "-c", "key=1"].map(String::from)[..], &parked.session_id.unwrap())
        );
        mentions(&std::fs::read_to_string(codex.path("run/goal")).unwrap(), &format!("\"{then}\""));
        if no_goals {
            mentions(&codex.notice("warning").to_string(), "`/goal resume` in Codex restarts it");
            codex.journal_mentions("no goals here");
        }
    }
}

fn daemon(codex: &WithCodex) -> Terminal {
    let window = codex.terminal("codex", &["app-server", "--managed-daemon"]).unwrap();
    shows(&window, "stand-in for Codex");
    window
}

#[test]
fn each_thread_of_a_plain_codex_is_adopted_and_only_the_one_that_stopped_is_resumed() {
    needs!("python3");
    let codex = WithCodex::new();
    let windows = daemon(&codex);
    codex.fail("limit", 3600);
    codex.enter(&windows, "work");
    codex.steer(json!({}));
    ["/subagent", "/new", "other work"].iter().for_each(|line| codex.enter(&windows, line));
    assert_eq!(codex.succeeds(&["status"]).matches("not watched").count(), 2);
    assert_eq!(codex.reconcile().matches("adopted codex").count(), 2);
    assert!(!codex.reconcile().contains("adopted"));

    let parked = codex.session_in("parked", PATIENCE).unwrap();
    assert_eq!((codex.sessions().unwrap().len(), parked.reason.as_deref()), (2, Some("usage limit")));
    codex.succeeds(&["resume", &parked.name]);
    codex.has_resumed_once(&parked);
}

#[test]
fn a_thread_that_a_plain_codex_has_let_go_of_is_not_resumed() {
    needs!("python3");
    let codex = WithCodex::new();
    let windows = daemon(&codex);
    codex.fail("limit", 3600);
    codex.enter(&windows, "work");
    codex.reconcile();
    codex.session_in("parked", PATIENCE).unwrap();
    codex.enter(&windows, "/unload");
    codex.journal_mentions("resume cancelled: the agent was closed");
    wait_for("the session to end", || codex.sessions().unwrap().is_empty());
    assert!(codex.queued_for().is_empty());
}

#[test]
fn resume_joins_the_session_that_has_the_thread() {
    needs!("python3");
    let codex = WithCodex::new();
    let id = codex.park(&codex.open(&["codex"])).session_id.unwrap();
    let names = ["old name", "payments"].map(|name| json!({"id": id, "thread_name": name}).to_string());
    codex.write("home/.codex/session_index.jsonl", names.join("\n")).unwrap();
    for wanted in ["--last", &id, "payments"] {
        shows(&codex.terminal("unpark", &["codex", "resume", wanted]).unwrap(), "took <work>");
    }
    shows(&codex.terminal("unpark", &["codex", "resume", "--last", "go on"]).unwrap(), "cannot be given the prompt");
    assert_eq!(codex.launches().len(), 1);
    codex.open(&["codex", "resume", "old name"]);
    assert_eq!(codex.launches().len(), 2);
}

#[test]
fn a_session_has_the_name_and_the_folder_that_codex_was_sent_to() {
    needs!("python3");
    let codex = WithCodex::new();
    codex.write("web/index.html", "").unwrap();
    let parked = codex.park(&codex.open(&["codex", "-C", "../web"]));
    assert_eq!((&*parked.name, parked.cwd), ("web", codex.path("web")));
}

#[test]
fn the_audit_reads_archived_threads_and_names_those_too_old_to_show_a_stop() {
    let machine = Machine::bare();
    let limit = include_str!("../../agents/tests/agents/fixtures/codex/limit.jsonl");
    machine.write("home/.codex/archived_sessions/rollout.jsonl", limit).unwrap();
    let opening = limit.lines().next().unwrap();
    for version in ["0.98.0", "0.144.6", "0.145.0"] {
        machine.write(format!("home/.codex/sessions/{version}.jsonl"), opening.replace("0.177.3", version)).unwrap();
    }
    let told = machine.succeeds(&["audit"]);
    mentions(&told, "usage limit");
    mentions(&told, "stops may be missing from 2 transcripts begun by a Codex older than 0.145.0");
}

#[test]
fn a_reopened_thread_is_followed_and_its_old_stop_is_history() {
    needs!("python3");
    let codex = WithCodex::new();
    let id = codex.park(&codex.open(&["codex"])).session_id.unwrap();
    codex.succeeds(&["stop"]);
    let window = codex.open(&["codex", "resume", &id]);
    assert_eq!((thread(&codex, None), &*codex.only_session().state), (id, "idle"));
    let parked = codex.park(&window);
    codex.release();
    codex.has_resumed_once(&parked);
}

#[test]
fn of_two_in_one_folder_only_the_one_that_stopped_is_resumed() {
    needs!("python3");
    let codex = WithCodex::new();
    let [stopping, working] = ["stopping", "working"].map(|name| codex.open(&["run", "--name", name, "--", "codex"]));
    let parked = codex.park(&stopping);
    codex.steer(json!({}));
    codex.enter(&working, "other work");
    assert_eq!(codex.session_in("parked", PATIENCE).unwrap().name, "stopping");
    codex.release();
    codex.has_resumed_once(&parked);
}

#[test]
fn a_subagents_rollout_is_no_new_thread_and_its_stop_is_not_the_sessions() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    let parked = codex.park(&window);
    codex.enter(&window, "/subagent");
    codex.release();
    codex.has_resumed_once(&parked);
    assert_eq!(codex.only_session().session_id, parked.session_id);
    assert_eq!(audit(&codex), json!([["codex", "usage_limit", "unpark", "resumed"]]));
}

#[test]
fn reconcile_reopens_the_thread_with_its_flags_and_without_its_prompt() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex", "-s", "read-only", "a first prompt"]);
    let parked = codex.park(&window);
    crash(&codex, &parked);
    mentions(&codex.reconcile(), "brought back");
    codex.release();
    codex.has_resumed_once(&parked);
    assert_eq!(codex.launches()[1], ["resume", &parked.session_id.unwrap(), "-s", "read-only", "--no-daemon"]);
}

#[test]
fn a_resume_that_was_queued_just_before_a_crash_is_not_queued_again() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    let parked = codex.park(&window);
    codex.steer(json!({"deaf": true}));
    codex.succeeds(&["resume"]);
    wait_for("the message to be stored", || {
        let mut files = std::fs::read_dir(codex.path("run")).unwrap().flatten();
        files.any(|file| file.file_name().to_string_lossy().starts_with("queued-"))
    });
    crash(&codex, &parked);
    mentions(&codex.reconcile(), "brought back");
    // Before Codex hears again, since the stored message then ends the park.
    codex.succeeds(&["resume"]);
    codex.steer(json!({}));
    codex.has_resumed_once(&parked);
}

#[test]
fn a_queue_that_fails_says_why() {
    needs!("python3");
    let codex = WithCodex::new();
    codex
        .script("project/wrapper", "[ \"$1\" = queue ] && { echo database is locked >&2; exit 3; }\nexec codex \"$@\"");
    let window = codex.open(&["run", "--agent", "codex", "--", "./wrapper"]);
    codex.park(&window);
    codex.release();
    mentions(&codex.reason_for("needs_human"), "(exit status: 3): database is locked");
}

#[test]
fn exec_is_continued_on_its_thread_and_prints_no_failure_that_was_resumed() {
    needs!("python3");
    let events = ["thread.started", "thread.started", "turn.completed"].map(|it| format!("{{\"type\": \"{it}\"}}\n"));
    for (flags, printed) in [(&[][..], format!("Done: {RESUME}\n")), (&["--json"], events.concat())] {
        let codex = WithCodex::new();
        codex.fail("limit", 4);
        let output = codex.unpark(&[&["codex", "exec"], flags, &["work"]].concat()).unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stdout)), (Some(0), &*printed));
        let [_, again] = codex.launches().try_into().unwrap();
        assert_eq!(again, [&["exec"], flags, &["resume", &again[again.len() - 2], RESUME]].concat());
        assert_eq!(audit(&codex), json!([["codex", "usage_limit", "unpark", "resumed"]]));
    }
}

#[test]
fn exec_that_waiting_cannot_help_ends_with_its_own_failure() {
    needs!("python3");
    let codex = WithCodex::new();
    codex.fail("no-quota", 3600);
    let output = codex.unpark(&["codex", "exec", "--json", "work"]).unwrap();
    assert_eq!((output.status.code(), codex.launches().len()), (Some(1), 1));
    mentions(&said(&output), "turn.failed");
    mentions(&said(&output), "spend limit or no credit");
}

#[test]
fn exec_in_a_worktree_of_codexs_own_is_not_continued_elsewhere() {
    needs!("python3");
    let codex = WithCodex::new();
    codex.fail("limit", 4);
    let output = codex.unpark(&["codex", "exec", "--worktree", "work"]).unwrap();
    assert_eq!((output.status.code(), codex.launches().len()), (Some(1), 1));
    mentions(&said(&output), "will not be resumed");
}

#[test]
fn a_prompt_takes_the_opt_in_and_a_thread_that_reads_its_queue() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    thread(&codex, None);
    let prompt = || codex.unpark(&["prompt", "project", "--", "--help $(me)"]).unwrap();
    assert_eq!(prompt().status.code(), Some(77));
    codex.succeeds(&["allow-prompts"]);
    mentions(&said(&prompt()), "until its first prompt");
    codex.enter(&window, "hello");
    codex.enter(&window, "/interrupt");
    mentions(&said(&prompt()), "its last turn was interrupted");
    codex.enter(&window, "hello");
    assert_eq!(said(&prompt()), "Done: --help $(me)\n");
}

#[test]
fn a_switch_of_model_at_a_limit_is_reported() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["codex"]);
    let parked = codex.park(&window);
    codex.steer(json!({"model": "reserve"}));
    codex.succeeds(&["resume"]);
    codex.has_resumed_once(&parked);
    codex.journal_mentions("with reserve in place of usual");
}

#[test]
fn a_client_without_queue_is_reported_until_it_is_upgraded() {
    needs!("python3");
    let codex = WithCodex::new();
    codex.steer(json!({"old": true}));
    mentions(&said(&codex.unpark(&["doctor"]).unwrap()), "no `queue` command");
    let window = codex.open(&["codex"]);
    shows(&window, "no `queue` command");
    codex.steer(json!({"old": true, "failure": "limit", "until": in_seconds(3600).as_second()}));
    codex.enter(&window, "work");
    mentions(&codex.reason_for("needs_human"), "usage limit; this Codex has no `queue` command");
    assert_eq!(codex.launches(), [[""; 0]]);

    codex.steer(json!({}));
    mentions(&said(&codex.unpark(&["doctor"]).unwrap()), "can be resumed with `codex queue`");
}

#[test]
fn the_shell_function_runs_codex_under_unpark() {
    needs!("python3");
    let codex = WithCodex::new();
    codex.succeeds(&["install-shell", "bash"]);
    let window = codex.terminal("bash", &["-c", ". ~/.bashrc; codex"]).unwrap();
    shows(&window, "stand-in for Codex");
    codex.park(&window);
}

#[test]
fn explain_reads_a_record_and_a_message() {
    let machine = Machine::bare();
    let record = include_str!("../../agents/tests/agents/fixtures/codex/spend-cap.jsonl").lines().last().unwrap();
    mentions(&machine.succeeds(&["explain", "--agent", "codex", record]), "spend limit or no credit");
    let message = "You’ve hit your usage limit. Try again at Jan 2nd, 2100 9:05 PM.";
    mentions(&machine.succeeds(&["explain", "--agent", "codex", message]), "2100-01-02 21:05:00");
}

#[test]
fn the_drill_refuses_a_client_that_is_not_codex() {
    let output = Machine::bare().unpark(&["drill", "codex", "--client", "/usr/bin/true"]).unwrap();
    assert_eq!(output.status.code(), Some(1));
    mentions(&said(&output), "as Codex does; give --client the path of `codex`");
}

#[test]
fn a_prompt_that_is_answered_before_queue_has_exited_is_not_lost() {
    needs!("python3");
    let codex = WithCodex::new();
    let answered = "for _ in $(seq 100); do grep -rq 'Done: quick' ~/.codex && break; sleep 0.1; done";
    codex.script("project/wrapper", &format!("[ \"$1\" = queue ] || exec codex \"$@\"\ncodex \"$@\"; {answered}"));
    let window = codex.open(&["run", "--allow-prompts", "--agent", "codex", "--", "./wrapper"]);
    codex.enter(&window, "hello");
    assert_eq!(codex.succeeds(&["prompt", "project", "quick", "--timeout", "10s"]), "Done: quick\n");
}

#[test]
fn tasks_wait_for_a_first_prompt_and_then_run_through_a_limit_with_no_key() {
    needs!("python3");
    let codex = WithCodex::new();
    let window = codex.open(&["run", "--name", "a", "--allow-prompts", "--", "codex"]);
    mentions(&codex.queue(&["first", "--until", "true"]), "no conversation until its first prompt");
    codex.queue(&["second"]);
    mentions(&codex.reason_for("blocked"), "task 1 cannot start");
    // A first turn begins with its rollout, and says so only in the second record.
    codex.enter(&window, "/open");
    codex.comes_to_rest();
    assert_eq!(codex.queued_for(), [""; 0]);
    codex.park(&window);
    codex.release();
    codex.tasks_become(&["done", "done"]);
    let messages = codex.launches().into_iter().filter(|words| words[0] == "queue").map(|words| words[3].clone());
    assert_eq!(Vec::from_iter(messages), [RESUME, "first", "second"].map(|text| format!("--message={text}")));
}
