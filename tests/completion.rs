//! Tab, in the real shells.

use std::fs;

use crate::support::*;

/// Completes `typed` with a Tab, and waits for the shell to have run `expected`.
#[track_caller]
fn completes(machine: &Machine, window: &Terminal, typed: &str, expected: &str) {
    window.press(format!("{typed}\t\r")).unwrap();
    wait_for(expected, || fs::read_to_string(machine.path("home/ran")).is_ok_and(|ran| ran.trim() == expected));
}

fn completes_in(shell: &str, start_up: Option<(&str, &str)>) {
    let machine = Machine::bare();
    fs::create_dir_all(machine.path("home/.local/share/fish/generated_completions")).unwrap();
    machine.write("project/night-transcripts.jsonl", "").unwrap();
    machine.succeeds(&["run", "--detach", "--name", "api-gateway", "--", "sleep", "60"]);
    match start_up {
        Some((file, text)) => drop(machine.write(file, text).unwrap()),
        None => drop(machine.write("home/.zshenv", "unsetopt global_rcs").unwrap()),
    }
    match start_up.filter(|(_, text)| text.contains("fpath")) {
        Some(_) => drop(machine.write("home/functions/_unpark", machine.succeeds(&["completions", shell])).unwrap()),
        None => drop(machine.succeeds(&["install-shell", shell])),
    }
    let real = env!("CARGO_BIN_EXE_unpark");
    machine.script("bin/unpark", &format!(r#"[ "$1" = complete-word ] && exec '{real}' "$@"; echo "$@" > ~/ran"#));

    let window = machine.terminal(shell, &["-i"]).unwrap();
    window.press("unpark ready\r").unwrap();
    wait_for("the shell", || machine.path("home/ran").exists());
    completes(&machine, &window, "unpark attach ap", "attach api-gateway");
    completes(&machine, &window, "unpark queue add ", "queue add api-gateway");
    completes(&machine, &window, "unpark allow-p", "allow-prompts");
    completes(&machine, &window, "unpark log api --fol", "log api --follow");
    completes(&machine, &window, "unpark audit nig", "audit night-transcripts.jsonl");
}

#[test]
fn bash() {
    completes_in("bash", None);
}

#[test]
fn zsh_with_and_without_its_completion_system_and_from_a_file() {
    needs!("zsh");
    completes_in("zsh", None);
    completes_in("zsh", Some(("home/.zshrc", "autoload -U compinit; compinit -u\n")));
    completes_in("zsh", Some(("home/.zshrc", "fpath+=~/functions; autoload -U compinit; compinit -u -D\n")));
}

#[test]
fn fish() {
    needs!("fish");
    completes_in("fish", None);
}

#[test]
fn only_a_place_for_a_name_is_offered_one() {
    let machine = Machine::bare();
    machine.succeeds(&["run", "--detach", "--name", "api", "--", "sleep", "60"]);
    let offered = |words: &[&str]| {
        let lines = machine.succeeds(&[&["complete-word"], words].concat());
        Vec::from_iter(lines.lines().map(|line| line.split('\t').next().unwrap().to_owned())).join(" ")
    };
    assert_eq!(offered(&["stop", ""]), "api");
    assert_eq!(offered(&["wait", "--timeout", "5m", "a"]), "api");
    assert_eq!(offered(&["priority", "api", ""]), "high normal low");
    assert_eq!(offered(&["wait", "--for", "pa"]), "parked");
    assert_eq!(offered(&["setup", "--use-credits", ""]), "yes no");
    for words in [&["prompt", "api", ""][..], &["rename", "api", ""], &["run", "--name", ""], &["claude", ""], &[]] {
        assert_eq!(offered(words), "", "{words:?}");
    }
}
