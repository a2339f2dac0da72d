//! `--until`, with checks that behave badly.

use super::*;

/// Gives the task, once one round has failed it.
#[track_caller]
fn fails(machine: &Machine, check: &[&str]) -> Value {
    let _agent = machine.worker();
    machine.queue(&[&["work", "--rounds", "1", "--until"], check].concat());
    machine.tasks_become(&["failed"]).remove(0)
}

#[test]
fn the_agent_gets_a_plain_tail_until_the_check_passes() {
    let machine = bridged();
    let _agent = machine.worker();
    let check = r"[ -e ran ] && exit; touch ran; seq 50000; printf '\033[31mred\033[0m\n' >&2; exit 3";
    machine.queue(&["mend it", "--until", check]);
    assert_eq!(machine.tasks_become(&["done"])[0]["rounds"], 2);
    let second = machine.prompts().remove(1);
    mentions(&second, "exited with code 3");
    assert!(second.ends_with("50000\nred\n```") && (8192..9000).contains(&second.len()), "{second}");
}

#[test]
fn one_that_goes_in_circles_fails_early_and_no_notice_holds_its_words() {
    let machine = bridged();
    let _agent = machine.worker();
    machine.queue(&["private task", "--until", "date +%N >> own.log; echo private output; false", "--rounds", "20"]);
    machine.queue(&["next"]);
    let failed = machine.tasks_become(&["failed", "done"]).remove(0);
    assert!(failed["rounds"] == 3 && failed["output"] == "private output", "{failed}");
    let listed = machine.succeeds(&["queue"]);
    assert!(
        listed.lines().all(|line| line.chars().count() <= 80) && listed.contains("task 1 failed: it went"),
        "{listed}"
    );
    mentions(machine.notice("task_failed")["text"].as_str().unwrap(), "task 1 failed: it went in circles");
    machine.notice("finished");
    assert!(!format!("{:?} {:?}", machine.notices(), machine.journal()).contains("private"));
}

#[test]
fn a_flood_is_ended() {
    let task = fails(&bridged(), &["head -c 300000000 /dev/zero | tr '\\0' y"]);
    mentions(task["reason"].as_str().unwrap(), "printed over 256 MiB");
    assert_eq!(task["output"].as_str().unwrap().len(), 8192);
}

#[test]
fn a_hang_is_ended_with_its_children() {
    let machine = bridged();
    let task =
        fails(&machine, &["trap '' TERM; sleep 60 & echo $! > child; echo so far; wait", "--check-timeout", "2s"]);
    mentions(task["reason"].as_str().unwrap(), "took over 2s");
    assert_eq!(task["output"], "so far");
    machine.sees_the_end_of(machine.written("child").trim().parse().unwrap());
}

#[test]
fn a_child_that_holds_its_output_open_is_not_waited_for_and_is_ended() {
    let machine = bridged();
    let _agent = machine.worker();
    machine.queue(&["work", "--until", "sleep 100 & echo $! > child"]);
    machine.tasks_become(&["done"]);
    machine.sees_the_end_of(machine.written("child").trim().parse().unwrap());
}

#[test]
fn it_has_no_input_and_no_terminal_and_a_missing_command_is_named() {
    let task = fails(&bridged(), &["cat; (: > /dev/tty) 2> /dev/null && exit; no-such-command"]);
    mentions(task["reason"].as_str().unwrap(), "a command was not found");
    mentions(task["output"].as_str().unwrap(), "no-such-command");
}

#[test]
fn a_folder_that_is_gone_fails_the_task_in_one_round() {
    let machine = bridged();
    std::fs::create_dir(machine.path("project/gone")).unwrap();
    let _agent = machine.start("sh", &["-c", "cd gone && exec unpark run --name a --allow-prompts -- claude"]);
    std::fs::remove_dir(machine.path("project/gone")).unwrap();
    machine.queue(&["work", "--until", "true"]);
    let task = machine.tasks_become(&["failed"]).remove(0);
    mentions(task["reason"].as_str().unwrap(), "cannot be started");
    assert_eq!(task["rounds"], 1);
}

#[test]
fn removing_its_task_ends_it() {
    let machine = bridged();
    let _agent = machine.worker();
    machine.queue(&["work", "--until", "echo $$ > check; sleep 60"]);
    machine.queue(&["next"]);
    let check = machine.written("check").trim().parse().unwrap();
    mentions(&machine.reason_for("working"), "the check of task 1 is running");
    machine.succeeds(&["queue", "remove", "1"]);
    machine.sees_the_end_of(check);
    machine.tasks_become(&["removed", "done"]);
}

#[test]
fn an_agent_can_add_a_task_but_no_check() {
    let machine = bridged();
    let agent = machine.worker();
    machine.script("bin/add", r#"unpark queue add a x --until true; echo $? > "$1""#);
    // The second has been left by its parent.
    agent.cue(Cue::Run("env -u UNPARK_SESSION add direct; (add orphan &); unpark queue add a plain".into()));
    assert_eq!([machine.written("direct"), machine.written("orphan")], ["77\n", "77\n"]);
    assert_eq!(machine.tasks_become(&["done"])[0]["text"], "plain");
}
