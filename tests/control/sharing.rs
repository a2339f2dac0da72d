//! One shell, shared by its user and by several callers.

use std::thread;

use super::*;

in_every_shell![
    a_half_typed_line_is_neither_run_nor_lost,
    vi_mode_keeps_the_line_too,
    calls_take_turns,
    an_unfinished_command_of_the_users_is_not_joined
];

fn a_half_typed_line_is_neither_run_nor_lost(shell: &str) {
    let machine = Machine::new();
    let (sh, window) = machine.watched_shell(shell);
    window.press("touch mine").unwrap();
    sh.shows("touch mine");
    sh.succeeds("send", &["--interrupt"]);
    assert_eq!(sh.prompt("ls"), "");
    assert_ne!(sh.call("prompt", &["echo 'open"]).0, 0);
    assert_eq!(sh.prompt("ls"), "");
    window.press("-too\r").unwrap();
    wait_for("the user's command to run", || machine.path("project/mine-too").exists());
}

fn vi_mode_keeps_the_line_too(shell: &str) {
    let machine = Machine::new();
    machine.write("home/.bashrc", "set -o vi").unwrap();
    machine.write("home/.zshrc", "bindkey -v").unwrap();
    machine.write("home/.config/fish/config.fish", "fish_vi_key_bindings").unwrap();
    let (sh, window) = machine.watched_shell(shell);
    assert_eq!(sh.prompt("echo inserting"), "inserting\n");
    window.press("touch mine\x1b").unwrap();
    sh.shows("touch mine");
    assert_eq!(sh.prompt("ls; echo commanding"), "commanding\n");
    window.press(ENTER).unwrap();
    wait_for("the user's command to run", || machine.path("project/mine").exists());
}

fn an_unfinished_command_of_the_users_is_not_joined(shell: &str) {
    let machine = Machine::new();
    let (sh, window) = machine.watched_shell(shell);
    window.press("echo 'first\r").unwrap();
    sh.shows("first");
    // fish holds both lines in its editor, from where they can be set aside. The others must wait.
    let (code, _) = sh.call("prompt", &["true", "--timeout", if shell == "fish" { "20s" } else { "1500ms" }]);
    assert_eq!(code, if shell == "fish" { 0 } else { 124 });
    window.press("second' > mine\r").unwrap();
    let written = || fs::read_to_string(machine.path("project/mine")).ok().filter(|text| !text.is_empty());
    assert_eq!(find("the user's command to run", written), "first\nsecond\n");
}

fn calls_take_turns(shell: &str) {
    let machine = Machine::new();
    let sh = machine.session("sh", &[shell]);
    thread::scope(|scope| {
        for caller in 0..4 {
            scope.spawn(move || {
                for call in 0..5 {
                    assert_eq!(sh.prompt(&format!("echo {caller}-{call}")), format!("{caller}-{call}\n"));
                }
            });
        }
    });
}

#[test]
fn an_unfinished_paste_of_the_users_is_not_cancelled() {
    let machine = Machine::new();
    let (sh, window) = machine.watched_shell("bash");
    window.paste("true\ntouch \\").unwrap();
    window.press(ENTER).unwrap();
    sh.shows("\n>");
    window.press("mine\r").unwrap();
    wait_for("the user's command to run", || machine.path("project/mine").exists());
}

#[test]
fn history_expansion_is_for_the_user_alone() {
    for shell in ["bash", "zsh"].into_iter().filter(|shell| has(shell)) {
        let machine = Machine::new();
        let (sh, window) = machine.watched_shell(shell);
        assert_eq!(sh.prompt("echo no!ne again"), "no!ne again\n");
        window.press("touch again-and-!$\r").unwrap();
        wait_for("the user's command to run", || machine.path("project/again-and-again").exists());
    }
}

#[test]
fn the_text_of_a_caller_that_has_gone_is_dropped() {
    let machine = Machine::new().with_hold();
    let sh = machine.session("sh", &["bash"]);
    sh.succeeds("send", &["hold"]);
    let caller = machine.terminal("unpark", &["prompt", "sh", "touch abandoned"]).unwrap();
    sh.has_taken(2);
    drop(caller);
    machine.let_go();
    assert_eq!(sh.prompt("ls"), "");
}

#[test]
fn a_program_can_be_answered_while_prompts_wait_for_it() {
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    sh.succeeds("send", &["read reply"]);
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(sh.prompt("echo $reply"), "yes\n"));
        sh.has_taken(2);
        sh.succeeds("send", &["yes"]);
    });
}

#[test]
fn what_the_user_typed_ahead_does_not_go_in_with_an_answer() {
    let machine = Machine::new();
    let (sh, window) = machine.watched_shell("bash");
    sh.succeeds("send", &["cat"]);
    window.press("half").unwrap();
    sh.shows("half");
    sh.refuses("send", &["text"], 1, "part of a line");
}
