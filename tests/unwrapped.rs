//! A supervised program feels as if unpark were not there.

use std::fs;

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

fn supervised(machine: &Machine, script: &str) -> Terminal {
    machine.terminal("unpark", &["run", "--", "sh", "-c", script]).unwrap()
}

fn holds(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.windows(needle.len()).any(|window| window == needle)
}

#[test]
fn output_arrives_byte_for_byte_and_in_the_normal_scrollback() {
    let machine = Machine::bare();
    let mut bytes: Vec<u8> = (0..=255).collect();
    bytes
        .extend(b"\x1b[38;2;1;2;3mcolour\x1b[0m\x1b[?1000h\x1b[?1000l\x1b[>1u\x1b[<u\x1b]8;;https://example.com\x1b\\");
    bytes.extend((0..50_000).flat_map(|line| format!("line {line}\r\n").into_bytes()));
    machine.write("project/bytes", &bytes).unwrap();
    let mut window = supervised(&machine, "stty raw; cat bytes");
    assert!(window.wait(PATIENCE).unwrap().success());
    assert!(holds(&window.output(), &bytes), "{} of {} bytes arrived", window.output().len(), bytes.len());
    assert!(!holds(&window.output(), b"\x1b[?1049h"), "the alternate screen has no scrollback");
}

#[test]
fn input_arrives_byte_for_byte() {
    let machine = Machine::bare();
    let detach_key = 0x1c;
    let mut bytes: Vec<u8> = (0..=255).filter(|&byte| byte != detach_key).collect();
    // Shift+Enter in three encodings, a click, and a long paste in which the detach key is only text.
    bytes.extend(b"\x1b[13;2u\x1b[27;2;13~\x1b\r\x1b[<0;5;5M\x1b[200~\x1c");
    bytes.extend("pâte ".repeat(20_000).bytes().chain(*b"\x1b[201~"));
    let mut window =
        supervised(&machine, &format!("stty raw -echo -iexten; echo ready; head -c {} > got", bytes.len()));
    shows(&window, "ready");
    window.press(&bytes).unwrap();
    window.wait(PATIENCE).unwrap();
    assert!(fs::read(machine.path("project/got")).unwrap() == bytes);
}

#[test]
fn the_size_is_the_windows_from_the_start_and_after_a_resize() {
    let machine = Machine::bare();
    let window = supervised(&machine, "trap 'stty size' WINCH; stty size; for _ in $(seq 200); do sleep 0.1; done");
    shows(&window, &format!("{} {}", Terminal::ROWS, Terminal::COLUMNS));
    window.resize(50, 77).unwrap();
    shows(&window, "50 77");
}

#[test]
fn the_exit_status_is_the_programs() {
    let machine = Machine::bare();
    for (script, code) in [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 143), ("kill -KILL $$", 137)] {
        assert_eq!(supervised(&machine, script).wait(PATIENCE).unwrap().code(), Some(code), "{script}");
    }
}

#[test]
fn ctrl_c_interrupts_the_program_and_not_unpark() {
    let machine = Machine::bare();
    let mut window = supervised(&machine, "trap 'echo caught; exit 7' INT; echo ready; read _");
    shows(&window, "ready");
    window.press(CTRL_C).unwrap();
    assert_eq!(window.wait(PATIENCE).unwrap().code(), Some(7));
    assert!(window.text().contains("caught"));
}

#[test]
fn the_folder_the_arguments_and_the_environment_are_the_callers() {
    let mut machine = Machine::bare();
    machine.set_env("MINE", "kept");
    let script = r#"printf '<%s>' "$PWD" "$MINE" "$TERM" "$@""#;
    let window = machine.terminal("unpark", &["run", "--", "sh", "-c", script, "sh", "a b", "", "--name"]).unwrap();
    shows(&window, &format!("<{}><kept><xterm-256color><a b><><--name>", machine.path("project").display()));
}

#[test]
fn a_program_that_does_not_exist_is_named() {
    let machine = Machine::bare();
    let mut window = machine.terminal("unpark", &["run", "--", "nonesuch"]).unwrap();
    assert!(!window.wait(PATIENCE).unwrap().success());
    assert!(window.text().contains("nonesuch"), "{}", window.text());
}

#[test]
fn ctrl_z_gives_the_shell_back_and_a_resume_waits_for_fg() {
    let machine = Machine::new();
    let (bash, since) = (machine.bash(), Timestamp::now());
    bash.press("unpark claude\r").unwrap();
    let mut agent = Agent::in_window(&machine, bash, since);
    agent.park();
    agent.close_menu();
    agent.press(CTRL_Z);
    shows(&agent.window, "Stopped");
    agent.window.press("echo $((6 * 7)) from the shell\r").unwrap();
    shows(&agent.window, "42 from the shell");

    agent.release();
    agent.is_left_alone();
    agent.window.press("fg\r").unwrap();
    assert!(agent.next_turn().0.contains(RESUME));
    agent.becomes("idle");
    assert_eq!(agent.count(&Deed::Listening), 2);
    assert!(!agent.ask("hello again"));
}

#[test]
fn ctrl_z_stops_a_plain_program_too() {
    let machine = Machine::bare();
    let bash = machine.bash();
    bash.press("unpark run -- sh -c 'echo $((6 * 7)); read word; echo got $word'\r").unwrap();
    shows(&bash, "42");
    bash.press(CTRL_Z).unwrap();
    shows(&bash, "Stopped");
    bash.press("fg\r").unwrap();
    wait_for("bash to name the job", || bash.text().matches("echo got $word").count() == 3);
    bash.press("this\r").unwrap();
    shows(&bash, "got this");
}

#[test]
fn kill_ends_a_suspended_window_and_its_program_goes_on() {
    let machine = Machine::bare();
    machine.succeeds(&["run", "--detach", "--", "sh", "-c", "echo $((6 * 7)) is up; read word; echo got $word; cat"]);
    let bash = machine.bash();
    bash.press("sh -c 'echo $$ > pid; exec unpark attach'\r").unwrap();
    shows(&bash, "42 is up");
    bash.press(CTRL_Z).unwrap();
    shows(&bash, "Stopped");
    bash.press("kill %1\r").unwrap();
    machine.sees_the_end_of(machine.written("pid").trim().parse().unwrap());

    let again = machine.terminal("unpark", &["attach"]).unwrap();
    shows(&again, "42 is up");
    again.press("this\r").unwrap();
    shows(&again, "got this");
}

/// Runs the stand-in under a shell that compares the terminal's settings before and after `end`.
fn restores_the_terminal(end: impl FnOnce(&mut Agent)) {
    let machine = Machine::new();
    // macOS itself sets `pendin` whenever a terminal leaves raw mode.
    let script = r#"settings() { stty -a | tr -s '[:space:]' '\n' | grep -v pendin; }
        before=$(settings); sh -c 'echo $$ > pid; exec unpark claude'
        [ "$before" = "$(settings)" ] && echo settings: same || echo settings: changed"#;
    let mut agent = machine.start("sh", &["-c", script]);
    end(&mut agent);
    shows(&agent.window, "settings: ");
    assert!(agent.window.text().contains("settings: same"));
    let output = String::from_utf8_lossy(&agent.window.output()).into_owned();
    for mode in ["2004", "1004"] {
        assert!(output.rfind(&format!("\x1b[?{mode}l")) > output.rfind(&format!("\x1b[?{mode}h")), "mode {mode} is on");
    }
}

#[test]
fn the_terminal_is_restored_after_a_quit() {
    restores_the_terminal(|agent| agent.enter("/exit"));
}

#[test]
fn the_terminal_is_restored_after_a_detach() {
    restores_the_terminal(|agent| agent.window.press("\x1c").unwrap());
}

#[test]
fn the_terminal_is_restored_after_the_agent_is_killed() {
    restores_the_terminal(|agent| send_signal(agent.pid, Signal::KILL).unwrap());
}

#[test]
fn the_terminal_is_restored_after_the_supervisor_is_killed() {
    restores_the_terminal(|agent| send_signal(agent.becomes("idle").supervisor_pid.unwrap(), Signal::KILL).unwrap());
}

#[test]
fn the_terminal_is_restored_after_unpark_is_told_to_end() {
    restores_the_terminal(|agent| {
        let pid = fs::read_to_string(agent.machine.path("project/pid")).unwrap();
        send_signal(pid.trim().parse().unwrap(), Signal::TERM).unwrap();
    });
}

#[test]
fn a_stalled_window_does_not_block_the_program() {
    let machine = Machine::bare();
    let window = supervised(&machine, "echo ready; until [ -e go ]; do sleep 0.1; done; seq 2000000; touch done");
    shows(&window, "ready");
    send_signal(window.pid(), Signal::STOP).unwrap();
    machine.write("project/go", "").unwrap();
    wait_long_for("the program to finish", || machine.path("project/done").exists());
    send_signal(window.pid(), Signal::CONT).unwrap();
}
