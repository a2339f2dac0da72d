//! A session outlives its windows.

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

const DETACH: &str = "\x1c";

fn output(window: &Terminal) -> String {
    String::from_utf8_lossy(&window.output()).into_owned()
}

fn detach(window: &mut Terminal, key: &str) {
    window.press(key).unwrap();
    assert!(window.wait(PATIENCE).unwrap().success());
    mentions(&window.text(), "`unpark attach project` joins it again");
}

fn attach(machine: &Machine) -> Terminal {
    let window = machine.terminal("unpark", &["attach"]).unwrap();
    shows(&window, "stand-in for Claude Code");
    window
}

#[test]
fn the_detach_key_works_in_every_encoding_and_never_reaches_the_agent() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    // Plain, kitty, kitty with Caps Lock, kitty with an event type, and modifyOtherKeys.
    for key in [DETACH, "\x1b[92;5u", "\x1b[92;69u", "\x1b[92;5:1u", "\x1b[27;5;92~"] {
        detach(&mut agent.window, key);
        assert!(!agent.session().unwrap().attached);
        agent.window = attach(&machine);
    }
    assert!(!agent.ask("hello"));
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn the_detach_key_is_the_users_choice_and_is_only_text_in_a_paste() {
    let machine = Machine::new();
    machine.settings("detach_key = 'ctrl-]'");
    let mut window =
        machine.terminal("unpark", &["run", "--", "sh", "-c", "stty raw -echo; echo ready; cat -v"]).unwrap();
    shows(&window, "ready");
    window.press(DETACH).unwrap();
    window.paste("a\x1db").unwrap();
    shows(&window, r"^\^[[200~a^]b^[[201~");
    detach(&mut window, "\x1d");
}

#[test]
fn a_draft_outlives_a_dropped_link() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.press("half a thought");
    agent.window.hang_up();
    wait_for("the session to be detached", || !agent.session().unwrap().attached);
    agent.window = attach(&machine);
    shows(&agent.window, "half a thought");
    agent.has_in_its_box("half a thought");
}

#[test]
fn attach_repaints_the_scrollback_and_the_modes_at_the_new_size() {
    let machine = Machine::new();
    let script = r"printf '\033[?2004h\033[?1000h\033[>1u\033[>4;2m'; seq -f 'line-%g' 100; read _; stty size; read _";
    let mut first = machine.terminal("unpark", &["run", "--", "sh", "-c", script]).unwrap();
    shows(&first, "line-100");
    first.hang_up();

    let mut second = machine.terminal("sh", &["-c", "stty rows 10 columns 40; exec unpark attach"]).unwrap();
    shows(&second, &(1..=100).map(|number| format!("line-{number}")).collect::<Vec<_>>().join(" "));
    for mode in ["\x1b[?2004h", "\x1b[?1000h", "\x1b[>1u", "\x1b[>4;2m"] {
        mentions(&output(&second), mode);
    }
    second.press(ENTER).unwrap();
    shows(&second, "10 40");
    detach(&mut second, DETACH);
    for undone in ["\x1b[?2004l", "\x1b[?1000l", "\x1b[<1u", "\x1b[>4;0m"] {
        mentions(&output(&second), undone);
    }
}

#[test]
fn a_paste_that_its_window_left_open_is_ended() {
    // The second is cut inside the paste's own end.
    for (pasted, arrived) in [("half", "half"), ("half\x1b[20", "half^[[20")] {
        let machine = Machine::new();
        let script = "stty raw -echo; echo ready; cat -v";
        let mut first = machine.terminal("unpark", &["run", "--", "sh", "-c", script]).unwrap();
        shows(&first, "ready");
        first.press(format!("\x1b[200~{pasted}")).unwrap();
        shows(&first, arrived);
        first.hang_up();
        let mut second = machine.terminal("unpark", &["attach"]).unwrap();
        shows(&second, "^[[200~half^[[201~");
        detach(&mut second, DETACH);
    }
}

#[test]
fn a_window_that_stalled_ends_in_the_programs_modes() {
    let machine = Machine::new();
    let script = r"printf '\033[>1u\033[?1049h\033[?1000hready'; until [ -e go ]; do sleep 0.05; done
        seq 500000; printf '\033[?1000l\033[?1049lall done'; touch done; read _";
    let window = machine.terminal("unpark", &["run", "--", "sh", "-c", script]).unwrap();
    shows(&window, "ready");
    send_signal(window.pid(), Signal::STOP).unwrap();
    machine.write("project/go", "").unwrap();
    wait_long_for("the program to go on without its window", || machine.path("project/done").exists());
    send_signal(window.pid(), Signal::CONT).unwrap();
    wait_for("the repaint", || output(&window).contains("all done"));
    let shown = output(&window);
    let depth = |on: &str, off: &str| shown.matches(on).count() - shown.matches(off).count();
    let modes = [("\x1b[?1049h", "\x1b[?1049l"), ("\x1b[?1000h", "\x1b[?1000l"), ("\x1b[>1u", "\x1b[<1u")];
    assert_eq!(modes.map(|(on, off)| depth(on, off)), [0, 0, 1]);
}

#[test]
fn a_program_is_sent_no_signal_at_a_detach_unless_it_is_suspended() {
    let machine = Machine::new();
    let script = "trap 'touch continued' CONT; echo ready; for _ in 1 2 3 4; do read word && echo got $word; done";
    let mut first = machine.terminal("unpark", &["run", "--", "sh", "-c", script]).unwrap();
    shows(&first, "ready");
    detach(&mut first, DETACH);
    let mut bash = machine.bash();
    bash.press("unpark attach\r").unwrap();
    shows(&bash, "ready");
    bash.press("this\r").unwrap();
    shows(&bash, "got this");
    assert!(!machine.path("project/continued").exists());

    bash.press(CTRL_Z).unwrap();
    shows(&bash, "Stopped");
    bash.hang_up();
    wait_for("the program to be continued", || machine.path("project/continued").exists());
}

#[test]
fn a_second_attach_takes_over_and_the_first_window_is_told() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let mut first = std::mem::replace(&mut agent.window, attach(&machine));
    assert!(first.wait(PATIENCE).unwrap().success());
    mentions(&first.text(), "another window attached");
    assert!(!agent.ask("hello"));
    assert!(agent.session().unwrap().attached);
}

#[test]
fn a_new_launch_mentions_the_detached_sessions_only() {
    let machine = Machine::new();
    machine.succeeds(&["run", "--detach", "--name", "forgotten", "--", "claude"]);
    machine.session_in("idle", PATIENCE).unwrap();
    let _in_use = machine.claude();
    mentions(&machine.claude().window.text(), "detached: forgotten (idle);");
}

#[test]
fn linger_closes_an_idle_agent_and_attach_reopens_its_conversation() {
    let machine = Machine::new();
    machine.settings("linger = \"300ms\"");
    let mut agent = machine.claude();
    agent.ask("remember this");
    let supervisor = agent.supervisor();
    agent.window.hang_up();
    machine.sees_the_end_of(supervisor);
    machine.sees_the_end_of(agent.pid);
    assert_eq!(machine.reconcile(), "");
    shows(&attach(&machine), "Done: remember this");
}

#[test]
fn linger_spares_what_is_attached_parked_at_work_or_no_agent() {
    let machine = Machine::new();
    machine.settings("linger = \"300ms\"");
    machine.succeeds(&["run", "--detach", "--", "cat"]);
    let [attached, mut parked, mut background, mut working] = [(); 4].map(|()| machine.claude());
    parked.park();
    background.cue(Cue::ShellStarts);
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    working.enter("a long task");
    working.becomes("working");
    for agent in [&mut parked, &mut background, &mut working] {
        agent.window.hang_up();
        wait_for("the window to be missed", || !agent.session().unwrap().attached);
    }
    attached.is_left_alone();
    assert_eq!(machine.sessions().unwrap().iter().filter(|session| session.pid.is_some()).count(), 5);
}
