//! The terminal is left as it was found, and nothing is read while nothing changes.

use rustix::process::Signal;
use unpark_drill::send_signal;

use super::*;

/// It runs between two looks at the terminal's settings. Gives its pid too.
pub(super) fn watched(machine: &Machine) -> (Overview, u32) {
    let script = r#"stty -g > before; sh -c 'echo $$ > pid; exec unpark'; echo "left with $?"; stty -g > after"#;
    let window = machine.terminal("sh", &["-c", script]).unwrap();
    let overview = Overview { window, size: (Terminal::ROWS, Terminal::COLUMNS) };
    overview.shows("q quit");
    (overview, machine.written("pid").trim().parse().unwrap())
}

#[track_caller]
fn is_restored(machine: &Machine, overview: &Overview, code: i32) {
    overview.shows(&format!("left with {code}"));
    let screen = overview.screen();
    assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
    assert_eq!(machine.written("after"), machine.written("before"));
}

#[test]
fn a_key_or_a_signal_restores_the_terminal() {
    for key in ["q", CTRL_C] {
        let machine = Machine::bare();
        let (overview, _) = watched(&machine);
        overview.window.press(key).unwrap();
        is_restored(&machine, &overview, 0);
    }
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let machine = Machine::bare();
        let (overview, pid) = watched(&machine);
        send_signal(pid, signal).unwrap();
        is_restored(&machine, &overview, 128 + signal.as_raw());
    }
}

#[test]
fn a_signal_while_it_is_attached_restores_it_too_and_the_session_goes_on() {
    let machine = Machine::new();
    let agent = machine.claude();
    let (overview, pid) = watched(&machine);
    overview.after("\r", "stand-in for Claude Code");
    send_signal(pid, Signal::TERM).unwrap();
    is_restored(&machine, &overview, 143);
    wait_for("the session to be detached", || agent.session().is_some_and(|session| !session.attached));
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_and_fg_takes_it_back() {
    let machine = Machine::bare();
    let overview = Overview { window: machine.bash(), size: (Terminal::ROWS, Terminal::COLUMNS) };
    overview.after("unpark\r", "No sessions");
    overview.after(CTRL_Z, "Stopped");
    assert!(!overview.screen().alternate_screen());
    overview.after("fg\r", "No sessions");
    overview.after("?", "select a session");
}

#[test]
fn it_ends_with_its_terminal_also_if_no_signal_says_so() {
    let machine = Machine::bare();
    let script = "trap '' HUP; sh -c 'echo $$ > pid; exec unpark'; echo $? > code";
    let mut window = machine.terminal("sh", &["-c", script]).unwrap();
    shows(&window, "No sessions");
    window.hang_up();
    assert_eq!(machine.written("code"), "129\n");
}

#[test]
fn a_window_that_is_stopped_does_not_keep_it_from_ending() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "inner", "--", "env", "PS1=inner$ ", "sh"]);
    let window =
        machine.terminal("unpark", &["run", "--name", "outer", "--", "env", "PS1=outer$ ", "bash", "--norc"]).unwrap();
    let overview = Overview { window, size: (Terminal::ROWS, Terminal::COLUMNS) };
    overview.shows("outer$");
    overview.after("sh -c 'echo $$ > pid; exec unpark'\r", "> inner");
    overview.after("\r", "inner$");
    machine.succeeds(&["stop", "outer"]);
    machine.sees_the_end_of(machine.written("pid").trim().parse().unwrap());
    wait_for("the window to go", || machine.sessions().unwrap().iter().all(|session| !session.attached));
}

#[test]
fn any_size_is_drawn() {
    let machine = Machine::new();
    let _held = machine.holds("api", half_is_kept(), Some(in_minutes(90)));
    machine.reports(
        "claude",
        ".claude",
        in_minutes(-1),
        &[(unpark_policy::WindowKind::FiveHour, 50.0, in_minutes(90))],
    );
    for (rows, columns) in [(1, 1), (2, 9), (5, 20), (3, 200), (60, 3)] {
        let mut window =
            machine.terminal("sh", &["-c", &format!("stty rows {rows} cols {columns}; exec unpark")]).unwrap();
        wait_for("the overview", || window.output().windows(6).any(|bytes| bytes == b"?2004h"));
        window.press(format!("? x aa long task{CTRL_C}q")).unwrap();
        assert!(window.wait(PATIENCE).unwrap().success(), "{rows} by {columns}: {}", window.text());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_countdown_reads_no_file() {
    let machine = Machine::new();
    let _held = machine.holds("api", half_is_kept(), Some(in_minutes(30)));
    let overview = Overview::open(&machine);
    let bytes_read = || std::fs::read_to_string(format!("/proc/{}/io", overview.window.pid())).unwrap();
    let after_a_tick = || {
        let before = overview.text();
        wait_for("the countdown", || overview.text() != before);
        bytes_read().lines().next().unwrap().to_owned()
    };
    // The first readings find their watches new.
    after_a_tick();
    assert_eq!(after_a_tick(), [after_a_tick(), after_a_tick()][1]);
}

#[test]
fn kill_ends_it_also_once_the_shell_has_taken_the_terminal() {
    for signal in [None, Some(Signal::STOP)] {
        let machine = Machine::bare();
        let overview = Overview { window: machine.bash(), size: (Terminal::ROWS, Terminal::COLUMNS) };
        overview.after("sh -c 'echo $$ > pid; exec unpark'\r", "No sessions");
        let pid = machine.written("pid").trim().parse().unwrap();
        signal.map_or_else(|| overview.window.press(CTRL_Z), |signal| send_signal(pid, signal)).unwrap();
        shows(&overview.window, "Stopped");
        overview.window.press("kill %1\r").unwrap();
        machine.sees_the_end_of(pid);
    }
}

#[test]
fn kill_ends_it_also_after_bg_and_while_its_window_is_suspended() {
    for (attaches, goes_to_background) in [(false, true), (true, false), (true, true)] {
        let machine = Machine::bare();
        machine.succeeds(&["run", "--detach", "--", "sh", "-c", "echo $((6 * 7)) is up; cat"]);
        let overview = Overview { window: machine.bash(), size: (Terminal::ROWS, Terminal::COLUMNS) };
        overview.after("set -b; sh -c 'echo $$ > pid; exec unpark'\r", "q quit");
        if attaches {
            overview.after("\r", "42 is up");
        }
        overview.after(CTRL_Z, "Stopped");
        if goes_to_background {
            overview.window.press("bg\r").unwrap();
            wait_for("it to stop again", || overview.window.text().matches("Stopped").count() > 1);
        }
        overview.window.press("kill %1\r").unwrap();
        machine.sees_the_end_of(machine.written("pid").trim().parse().unwrap());
    }
}
