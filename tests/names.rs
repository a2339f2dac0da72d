//! Prefixes of names, `rename`, `detach`, and one session's status.

use serde_json::json;

use crate::support::*;

fn sleeper(machine: &Machine, name: &str) {
    machine.succeeds(&["run", "--detach", "--name", name, "--", "sleep", "60"]);
}

#[track_caller]
fn refusal(machine: &Machine, args: &[&str]) -> String {
    let output = machine.unpark(args).unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", said(&output));
    said(&output)
}

#[test]
fn a_prefix_stands_for_the_one_name_that_has_it() {
    let machine = Machine::new();
    ["api", "api-2", "apps", "docs"].into_iter().for_each(|name| sleeper(&machine, name));
    assert_eq!(machine.json(&["status", "D"])["sessions"][0]["name"], "docs");
    assert_eq!(machine.json(&["ls", "api"])["sessions"].as_array().unwrap().len(), 1);
    mentions(&machine.succeeds(&["log", "do"]), "docs");
    mentions(&machine.succeeds(&["queue", "do"]), "`unpark queue add docs TEXT`");
    mentions(&refusal(&machine, &["stop", "ap"]), "api, api-2, apps");
    mentions(&refusal(&machine, &["status", "web"]), "no session named web");
    mentions(&refusal(&machine, &["stop", ""]), "no session named");
    mentions(&machine.succeeds(&["stop", "app"]), "apps has been stopped");
}

#[test]
fn the_name_of_a_session_that_has_ended_is_no_prefix() {
    let machine = Machine::new();
    ["api", "api-2"].into_iter().for_each(|name| sleeper(&machine, name));
    machine.succeeds(&["stop", "api"]);
    wait_for("its record to go", || machine.sessions().unwrap().len() == 1);
    mentions(&refusal(&machine, &["stop", "api"]), "no session named api");
    assert_eq!(machine.only_session().name, "api-2");
}

#[test]
fn a_renamed_session_keeps_its_park_its_tasks_its_log_and_its_night() {
    let machine = Machine::new().with_mods(Mods::On);
    let mut agent = machine.worker();
    machine.queue(&["first"]);
    machine.tasks_become(&["done"]);
    machine.api(Conditions::limit(in_minutes(60)));
    machine.queue(&["second"]);
    agent.becomes("parked");

    assert_eq!(machine.succeeds(&["rename", "a", "billing"]), "a is now billing\n");
    assert_eq!(machine.only_session().name, "billing");
    agent.release();
    assert!(machine.tasks_become(&["done", "done"]).iter().all(|task| task["session"] == "billing"));
    mentions(&machine.succeeds(&["log", "billing"]), "1 is done");
    let nights = machine.json(&["report"])["sessions"].take();
    assert_eq!(nights.as_array().unwrap().len(), 1, "{nights}");
    assert_eq!(
        [&nights[0]["name"], &nights[0]["stops"], &nights[0]["tasks_done"]],
        [&json!("billing"), &json!(1), &json!(2)]
    );

    agent.window.press("\x1c").unwrap();
    shows(&agent.window, "`unpark attach billing` joins it");
    agent.window.wait(PATIENCE).unwrap();
    machine.succeeds(&["stop", "billing"]);
    assert_eq!(machine.json(&["audit"])["stops"][0]["name"], "billing");
    mentions(&Vec::from_iter(machine.succeeds(&["audit"]).split_whitespace()).join(" "), "project billing claude");
}

#[test]
fn a_rename_takes_no_name_that_is_in_use_and_needs_no_process() {
    let machine = Machine::new();
    sleeper(&machine, "other");
    let mut agent = machine.claude();
    agent.park();
    agent.crash();
    mentions(&refusal(&machine, &["rename", "project", "other"]), "named other already");
    mentions(&refusal(&machine, &["rename", "other", "project"]), "named project already");
    assert_eq!(machine.unpark(&["rename", "other", "../x"]).unwrap().status.code(), Some(2));

    machine.succeeds(&["rename", "project", "api"]);
    mentions(&machine.reconcile(), "api: brought back");
    assert_eq!(Vec::from_iter(machine.sessions().unwrap().into_iter().map(|session| session.name)), ["api", "other"]);
}

#[test]
fn detach_lets_go_of_a_window_from_outside_and_from_inside() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    assert_eq!(machine.succeeds(&["detach"]), "project is detached, and goes on\n");
    assert!(agent.window.wait(PATIENCE).unwrap().success());
    assert!(!agent.session().unwrap().attached);
    mentions(&machine.succeeds(&["detach", "project"]), "has no window");

    let mut windows =
        ["one", "two"].map(|name| machine.terminal("unpark", &["run", "--name", name, "--", "sh"]).unwrap());
    wait_for("both shells", || machine.sessions().unwrap().iter().filter(|it| it.attached).count() == 2);
    windows[1].press("unpark detach\r").unwrap();
    assert!(windows[1].wait(PATIENCE).unwrap().success());
    assert_eq!(machine.json(&["status", "one"])["sessions"][0]["attached"], true);
}

#[test]
fn a_session_that_has_finished_looks_unlike_one_that_never_began() {
    let machine = Machine::new();
    machine.write("project/.git/HEAD", "ref: refs/heads/fix/parser\n").unwrap();
    let mut agent = machine.claude();
    agent.becomes("idle");
    mentions(&machine.succeeds(&["status"]), "no answer yet");

    let before = Timestamp::now();
    agent.ask("hello");
    let session = find("the answer", || {
        Some(machine.json(&["status"])["sessions"][0].take())
            .filter(|it| it["state"] == "idle" && it["answered_at"].is_string())
    });
    let time = |field: &str| session[field].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert!(time("answered_at") >= before && time("since") <= Timestamp::now(), "{session}");
    assert_eq!(session["branch"], "fix/parser");
    let (since, finished) = (time("since").strftime("%H:%M"), time("answered_at").strftime("%H:%M"));
    let words = |args| Vec::from_iter(machine.succeeds(args).split_whitespace()).join(" ");
    for part in [format!("idle {since} attached"), "fix/parser".into(), format!("finished at {finished}")] {
        mentions(&words(&["status"]), &part);
    }
    for part in [format!("State idle since {since}"), "Branch fix/parser".into(), agent.conversation()] {
        mentions(&words(&["status", "project"]), &part);
    }
}

#[test]
fn work_that_stops_after_an_earlier_answer_has_not_finished() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.ask("hello");
    agent.park();
    agent.close_menu();
    machine.succeeds(&["cancel"]);
    agent.becomes("idle");
    assert_eq!(machine.json(&["status"])["sessions"][0]["answered_at"], json!(null));
    assert!(!machine.succeeds(&["status"]).contains("finished"));
}

#[test]
fn a_rename_takes_nothing_from_an_earlier_session_of_that_name() {
    let machine = Machine::new().with_mods(Mods::On);
    let earlier = machine.worker();
    machine.queue(&["first"]);
    machine.tasks_become(&["done"]);
    let supervisor = earlier.session().unwrap().supervisor_pid.unwrap();
    machine.succeeds(&["stop", "a"]);
    machine.sees_the_end_of(supervisor);
    let _later = machine.worker();
    machine.queue(&["second"]);
    machine.tasks_become(&["done", "done"]);
    machine.succeeds(&["rename", "a", "b"]);

    let nights = machine.json(&["report"])["sessions"].take();
    let done =
        Vec::from_iter(nights.as_array().unwrap().iter().map(|night| json!([night["name"], night["tasks_done"]])));
    assert_eq!(done, [json!(["a", 1]), json!(["b", 1])]);
    let log = machine.succeeds(&["log", "b"]);
    assert!(log.contains("2 is done") && !log.contains("1 is done"), "{log}");
}

#[test]
fn a_renamed_headless_run_keeps_the_log_of_its_first_process() {
    let machine = Machine::new();
    machine.api(Conditions::limit(in_minutes(60)));
    let _window = machine.terminal("unpark", &["claude", "-p", "work"]).unwrap();
    machine.session_in("parked", PATIENCE).unwrap();
    machine.succeeds(&["resume"]);
    let starts = |name| machine.succeeds(&["log", name]).matches(" started ").count();
    wait_for("the second process", || starts("project") == 2);
    machine.succeeds(&["rename", "project", "batch"]);
    assert_eq!(starts("batch"), 2);
}
