//! What each key does to real sessions.

use std::os::unix::net::UnixListener;

use rustix::process::Signal;
use unpark_drill::send_signal;

use super::*;

#[test]
fn it_follows_a_session_from_its_start_and_resumes_it() {
    let machine = Machine::new();
    let overview = Overview::open(&machine);
    overview.shows("No sessions");
    let mut agent = machine.claude();
    overview.shows("> project claude idle");
    overview.after("r", "has not stopped");
    agent.park();
    overview.shows("resumes in 59m");
    overview.shows("parked until");
    machine.recover();
    overview.window.press("r").unwrap();
    agent.resumes(Via::Keys);
    overview.shows("finished at");
}

#[test]
fn a_resume_is_cancelled_with_one_key_and_ending_asks_first() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    let overview = Overview::open(&machine);
    overview.after("c", "resume is cancelled");
    assert_eq!(agent.session().unwrap().resumes_at, None);

    for no in ["n", "\r", "q", "x"] {
        overview.after("x", "End project?");
        overview.after(no, "q quit");
    }
    overview.window.paste("xy").unwrap();
    overview.after("?", "select a session");
    assert!(agent.session().is_some());
    overview.after(" xy", "project has been stopped");
    machine.sees_the_end_of(agent.pid);
}

#[test]
fn going_on_from_a_hold_asks_first() {
    let machine = Machine::new();
    let _held = machine.holds("api", half_is_kept(), Some(in_minutes(90)));
    Overview::open(&machine).after("r", "may use the reserve or credits?");
}

#[test]
fn a_task_needs_no_opt_in_and_its_text_outlasts_esc_and_a_refusal() {
    let machine = Machine::new().with_mods(Mods::On);
    machine.succeeds(&["run", "--detach", "--name", "other", "--", "sleep", "60"]);
    let _agent = machine.claude();
    let overview = Overview::open(&machine);
    overview.after("aport 解析", "Task for other: port 解析");
    overview.after(ESC, "q quit");
    overview.after("a\r", "it holds no agent");
    overview.after("ja", "Task for project: port 解析");
    overview.window.paste("器\rq, then test").unwrap();
    overview.after("\r", "task 1 is queued");
    assert_eq!(machine.tasks_become(&["done"])[0]["text"], "port 解析器\nq, then test");
}

#[test]
fn a_failed_task_needs_the_user_until_they_have_looked() {
    let machine = Machine::new().with_mods(Mods::On);
    let _agent = machine.worker();
    machine.queue(&["work", "--until", "false", "--rounds", "1"]);
    let overview = Overview::open(&machine);
    overview.shows("1 needs you");
    overview.shows("task 1 failed: ");
    mentions(&machine.succeeds(&["status"]), "task 1 failed");
    assert_eq!(machine.json(&["status"])["sessions"][0]["failed_task"], 1);
    overview.after("\r", "stand-in for Claude Code");
    overview.after("\x1c", "unpark 1 idle");
}

#[test]
fn enter_attaches_every_key_is_the_sessions_and_detaching_comes_back() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "sh", "--", "env", "PS1=ready$ ", "sh"]);
    let overview = Overview::open(&machine);
    for sum in ["2", "3"] {
        overview.after("\r", "ready$");
        overview.after(&format!("echo q$((40 + {sum}))\r"), &format!("q4{sum}"));
        overview.after("\x1c", "> sh");
    }
    overview.after("\r", "ready$");
    overview.after("exit 3\r", "Press any key");
    overview.after("x", "No sessions");
}

#[test]
fn the_selection_stays_with_its_session_when_the_rows_move() {
    let machine = Machine::new();
    let [_api, mut web] = ["api", "web"].map(|name| machine.start("unpark", &["run", "--name", name, "--", "claude"]));
    let overview = Overview::open(&machine);
    web.stop_on(Conditions::failing(Fault::Billing));
    overview.shows("NEXT web claude needs_human");
    overview.after("x", "End api?");
}

#[test]
fn the_selection_and_a_question_follow_a_rename() {
    let machine = Machine::new();
    for name in ["b", "c"] {
        machine.succeeds(&["run", "--detach", "--name", name, "--", "sleep", "60"]);
    }
    let overview = Overview::open(&machine);
    overview.after("jx", "End c?");
    machine.succeeds(&["rename", "c", "a"]);
    overview.shows("unpark 2 working");
    overview.shows("> a");
    overview.after("y", "a has been stopped");
}

#[test]
fn keys_that_came_with_enter_are_no_commands_afterwards() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "sh", "--", "env", "PS1=ready$ ", "sh"]);
    let overview = Overview::open(&machine);
    overview.after("\rexit; echo xy", "ready$");
    overview.after("\x1c", "q quit");
    overview.after("?", "select a session");
    assert!(machine.journal().iter().all(|entry| entry["event"] != "asked"));
}

#[test]
fn leaving_waits_for_what_was_asked_and_prints_a_refusal() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "sh", "--", "sleep", "60"]);
    let supervisor = machine.only_session().supervisor_pid.unwrap();
    let left_while_it_is_stopped = |keys| {
        let mut overview = Overview::open(&machine);
        send_signal(supervisor, Signal::STOP).unwrap();
        overview.window.press(keys).unwrap();
        wait_for("the terminal to be given back", || !overview.screen().alternate_screen());
        send_signal(supervisor, Signal::CONT).unwrap();
        assert!(overview.window.wait(PATIENCE).unwrap().success());
        overview
    };
    let overview = left_while_it_is_stopped("awork\rq");
    overview.shows("it holds no agent");
    overview.shows("not queued: work");
    left_while_it_is_stopped("xyq");
    machine.sees_the_end_of(supervisor);
}

#[test]
fn a_task_with_no_answer_is_printed_on_every_way_out() {
    for signal in [None, Some(Signal::TERM)] {
        let machine = Machine::new();
        machine.succeeds(&["run", "--detach", "--name", "sh", "--", "sleep", "60"]);
        let supervisor = machine.only_session().supervisor_pid.unwrap();
        let (overview, pid) = super::ways_out::watched(&machine);
        overview.shows("> sh");
        send_signal(supervisor, Signal::STOP).unwrap();
        overview.after("amend the parser\r", "Waiting for sh");
        signal.map_or_else(|| overview.window.press("q"), |signal| send_signal(pid, signal)).unwrap();
        overview.shows("left with");
        send_signal(supervisor, Signal::CONT).unwrap();
        overview.shows("sh gave no answer");
        overview.shows("mend the parser");
    }
}

#[test]
fn a_task_whose_session_dies_before_it_answers_is_not_said_to_be_refused() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "sh", "--", "sleep", "60"]);
    // In the session's place is one that takes the request, and ends.
    let socket = machine.socket();
    std::fs::remove_file(&socket).unwrap();
    let listener = UnixListener::bind(socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let overview = Overview::open(&machine);
    overview.after("amend the parser\r", "Waiting for sh");
    drop(find("the request", || listener.accept().ok()));
    overview.shows("sh gave no answer");
    overview.after("q", "whether it took the task: mend the parser");
    assert!(!overview.window.text().contains("not queued"));
    send_signal(machine.only_session().supervisor_pid.unwrap(), Signal::TERM).unwrap();
}

#[test]
fn what_is_typed_after_q_goes_to_the_shell_also_while_an_answer_is_awaited() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "sh", "--", "sleep", "60"]);
    let supervisor = machine.only_session().supervisor_pid.unwrap();
    let overview = Overview { window: machine.bash(), size: (Terminal::ROWS, Terminal::COLUMNS) };
    overview.after("unpark\r", "> sh");
    send_signal(supervisor, Signal::STOP).unwrap();
    overview.window.press("rq").unwrap();
    wait_for("the terminal to be given back", || !overview.screen().alternate_screen());
    overview.window.press("echo exactly > typed\r").unwrap();
    send_signal(supervisor, Signal::CONT).unwrap();
    assert_eq!(machine.written("typed"), "exactly\n");
}
