//! `queue`, and what `/later` runs.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::*;

#[test]
fn tasks_follow_the_resume_in_order_and_the_draft_stays() {
    for mods in [Mods::On, Mods::Off] {
        let machine = bridged().with_mods(mods);
        let mut agent = machine.worker();
        agent.park();
        agent.close_menu();
        agent.press("half a thought");
        mentions(&machine.queue(&["first"]), "a: task 1 is queued");
        mentions(&machine.queue(&["second"]), "behind 1 other");
        mentions(&machine.succeeds(&["status"]), "2 tasks waiting");
        agent.release();
        machine.succeeds(&["wait", "a", "--timeout", "20s"]);
        machine.tasks_become(&["done", "done"]);
        assert_eq!([(); 3].map(|()| agent.next_turn().0), [RESUME, "first", "second"]);
        mentions(machine.notice("finished")["text"].as_str().unwrap(), "2 done, 0 failed");
        agent.has_in_its_box("half a thought");
    }
}

#[test]
fn a_limit_in_a_task_is_resumed_and_the_task_is_neither_done_nor_sent_again() {
    let machine = bridged();
    let agent = machine.worker();
    machine.api(Conditions::limit(in_seconds(3600)));
    machine.queue(&["first"]);
    agent.becomes("parked");
    machine.tasks_become(&["running"]);
    agent.release();
    assert_eq!(machine.tasks_become(&["done"])[0]["rounds"], 1);
    assert_eq!(machine.prompts(), ["first", RESUME]);
}

#[test]
fn the_summary_waits_for_the_last_queue() {
    let machine = bridged();
    let _agents =
        (machine.worker(), machine.start("unpark", &["run", "--name", "b", "--allow-prompts", "--", "claude"]));
    machine.succeeds(&[
        "queue",
        "add",
        "b",
        "slow",
        "--until",
        "while [ ! -e go ]; do sleep 0.05; done",
        "--check-timeout",
        "1m",
    ]);
    machine.queue(&["quick"]);
    machine.tasks_become(&["running", "done"]);
    machine.write("project/go", "").unwrap();
    let summary = machine.notice("finished");
    assert!(summary["session"] == "b" && summary["reason"].as_str().unwrap().starts_with("2 done"), "{summary}");
}

#[test]
fn a_quit_keeps_the_tasks_and_says_how_to_reopen_and_a_stop_drops_them() {
    let machine = bridged();
    let mut agent = machine.worker();
    agent.ask("hello");
    machine.succeeds(&["pause"]);
    machine.queue(&["first"]);
    agent.enter("/exit");
    mentions(&machine.reason_for("exited"), "1 task left; `unpark attach a`");
    machine.refuses(&["queue", "add", "a", "second"], 1, "`unpark attach a` reopens it");
    machine.refuses(&["run", "--detach", "--name", "a", "--", "claude"], 1, "there is a session named a");
    assert_eq!(machine.reconcile(), "");
    machine.succeeds(&["pause", "--off"]);
    let _window = machine.terminal("unpark", &["attach", "a"]).unwrap();
    machine.tasks_become(&["done"]);

    machine.succeeds(&["pause"]);
    mentions(&machine.queue(&["second"]), "and waits: resumes are paused");
    machine.refuses(&["wait", "a"], 1, "0 done, 0 failed, 1 left");
    mentions(&machine.succeeds(&["stop", "a"]), "1 task dropped");
    assert_eq!(machine.tasks_become(&["done", "removed"])[1]["text"], "second");
    mentions(machine.notice("cancelled")["text"].as_str().unwrap(), "1 task dropped");
    machine.refuses(&["queue", "add", "a", "third"], 1, "unpark run --name a --allow-prompts -- claude --resume ");
}

#[test]
fn bad_tasks_are_refused_at_once_and_nothing_is_queued() {
    let machine = bridged();
    let _agents = (machine.worker(), machine.start("unpark", &["run", "--name", "closed", "--", "claude"]));
    machine.succeeds(&["run", "--detach", "--name", "sh", "--", "bash"]);
    for (words, code, said) in [
        (&["closed", "x"][..], 77, "unpark allow-prompts closed"),
        (&["sh", "x"], 1, "it holds no agent"),
        (&["nobody", "x"], 1, "the sessions are: a, closed, sh"),
        (&["a", " \n"], 1, "empty"),
        (&["a", "/clear"], 1, "start it with a word"),
        (&["a", "x", "--until", " "], 1, "would always pass"),
        (&["a", "x", "--until", "echo 'open"], 1, "sh cannot read the check"),
        (&["a", "x", "--until", "08:00"], 1, "and not a time"),
        (&["a", "x", "--until", "true", "--rounds", "101"], 1, "from 1 to 100"),
        (&["a", "x", "--rounds", "3"], 2, "--until"),
    ] {
        machine.refuses(&[&["queue", "add"], words].concat(), code, said);
    }
    let long = machine.run("unpark", &["queue", "add", "a", "-"], &vec![b'x'; (1 << 20) + 1]).unwrap();
    mentions(&said(&long), "over the limit of 1 MiB");
    machine.refuses(&["queue", "remove", "7"], 1, "there is no task 7");
    machine.tasks_become(&[]);
}

#[test]
fn text_from_a_file_is_sent_clean_and_listed_as_text() {
    let machine = bridged();
    let _agent = machine.worker();
    machine.run("unpark", &["queue", "add", "A", "-"], "\u{feff}\r\none\r\n\x1b[2Jtwo\r\n".as_bytes()).unwrap();
    machine.tasks_become(&["done"]);
    assert_eq!(machine.prompts(), ["one\n\u{fffd}[2Jtwo"]);
    mentions(&machine.succeeds(&["queue", "a"]), "one \u{fffd}[2Jtwo");
    machine.refuses(&["queue", "remove", "1"], 1, "it is done");
}

#[test]
fn later_needs_no_opt_in_but_only_from_the_agent_itself() {
    let machine = bridged();
    let mut agent = machine.claude();
    agent.park();
    machine.write("project/text", "write the tests").unwrap();
    agent.cue(Cue::Run("unpark later < text 2> nested; true".into()));
    mentions(&machine.written("nested"), "not an agent that this session follows");
    agent.cue(Cue::Run("exec unpark later < text".into()));
    agent.cue(Cue::Run("exec unpark later < /dev/null > listed".into()));
    mentions(&machine.written("listed"), "task 1 (waiting): write the tests");
    agent.becomes("parked");
    agent.release();
    machine.tasks_become(&["done"]);
}

#[test]
fn a_text_goes_a_week_after_its_end_and_stays_for_as_long_as_it_waits() {
    let machine = bridged();
    let _agent = machine.worker();
    machine.queue(&["ended"]);
    machine.tasks_become(&["done"]);
    machine.succeeds(&["pause"]);
    machine.queue(&["waits"]);
    let files = [1, 2].map(|id| machine.state_dir().join(format!("tasks/{id}.json")));
    for file in &files {
        File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_hours(8 * 24)).unwrap();
    }
    machine.reconcile();
    assert_eq!(files.map(|file| file.exists()), [false, true]);
    let night = &machine.json(&["report"])["sessions"][0];
    assert!(night["tasks_done"] == 1 && night["tasks"][0]["title"].is_null(), "{night}");
}

#[test]
fn a_task_whose_file_is_lost_fails_the_wait_for_it() {
    let machine = bridged();
    let agent = machine.worker();
    machine.api(Conditions::limit(in_seconds(3600)));
    machine.queue(&["first"]);
    agent.becomes("parked");
    machine.queue(&["second"]);
    std::fs::remove_file(machine.state_dir().join("tasks/2.json")).unwrap();
    machine.refuses(&["wait", "a", "--timeout", "1s"], 124, "0 done, 1 failed, 1 left");
}
