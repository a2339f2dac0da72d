//! `setup`, and `uninstall` after it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::support::*;

const CONFIG: &str = "home/.config/unpark/config.toml";

/// It has bash, two accounts and a backup of one, and a systemd that answers.
fn machine() -> Machine {
    let mut machine = Machine::new();
    machine.set_env("SHELL", "/bin/bash");
    machine.script("bin/systemctl", "");
    machine.script("bin/loginctl", "echo Linger=yes");
    for (file, text) in [
        ("home/.bashrc", "alias ll='ls -l'"),
        ("home/.claude-work/.claude.json", "{}"),
        ("home/.claude-work/settings.json", "\u{feff}{\r\n  \"model\": \"opus\"\r\n}\r\n"),
        ("home/.claude.bak/settings.json", "{}"),
        ("home/.claude-work.bak/.claude.json", "{}"),
    ] {
        machine.write(file, text).unwrap();
    }
    machine
}

fn files(machine: &Machine) -> BTreeMap<PathBuf, String> {
    let paths = walkdir::WalkDir::new(machine.path("home")).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter_map(|path| Some((path.clone(), fs::read_to_string(path).ok()?))).collect()
}

fn words(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn it_installs_all_that_it_showed_once_and_uninstall_restores_every_byte() {
    let machine = machine();
    let before = files(&machine);
    let told = words(&machine.succeeds(&["setup", "--yes", "--use-credits", "no"]));
    for part in [
        "Agents claude (not on PATH: codex, opencode, pi)",
        "add the hook in ~/.claude/settings.json",
        "add the bridge in ~/.claude-work/skills/unpark",
        "add a block in ~/.bashrc",
        "add the timer",
        "add `use_credits = false`",
        "`unpark doctor` says:",
        "add `. ~/.bashrc` to ~/.bash_profile",
    ] {
        mentions(&told, part);
    }
    let installed = files(&machine);
    let backup = machine.path("home/.claude.bak/settings.json");
    assert_eq!(installed[&backup], before[&backup]);
    let doctor = said(&machine.unpark(&["doctor"]).unwrap());
    assert_eq!(doctor.matches("the hook and the wake are in").count(), 2, "{doctor}");
    assert_eq!(doctor.matches("the bridge is in").count(), 2, "{doctor}");
    mentions(&doctor, "unpark's block is in");
    mentions(&words(&doctor), "ok timer running");
    mentions(&machine.succeeds(&["config"]), "use_credits = false");

    mentions(&machine.succeeds(&["setup"]), "nothing to change");
    assert_eq!(files(&machine), installed);
    machine.succeeds(&["uninstall"]);
    assert_eq!(files(&machine), before);

    machine.write("home/.profile", ". ~/.bashrc").unwrap();
    assert!(!machine.succeeds(&["setup", "--yes"]).contains("login shell"));
}

#[test]
fn with_no_terminal_and_no_yes_it_changes_nothing() {
    let machine = machine();
    let before = files(&machine);
    let output = machine.run("unpark", &["setup", "--use-credits", "no"], b"y\ny\n").unwrap();
    assert_eq!(output.status.code(), Some(1));
    mentions(&said(&output), "`unpark setup --yes`");
    mentions(&said(&output), "~/.bashrc");
    assert_eq!(files(&machine), before);
}

#[test]
fn in_a_terminal_it_asks_about_credits_and_then_once() {
    for (credits, consent, in_force) in
        [("\r", "\r", Some(false)), ("YES\r", "y\r", Some(true)), ("n\r", "n\r", None), ("y\r", "\x04", None)]
    {
        let machine = machine();
        fs::remove_dir_all(machine.path("home/.config")).unwrap();
        let before = files(&machine);
        let mut window = machine.terminal("unpark", &["setup"]).unwrap();
        shows(&window, "May unattended work spend credits? [y/N]");
        window.press("perhaps\r").unwrap();
        shows(&window, "Type y or n");
        window.press(credits).unwrap();
        shows(&window, "Make these changes?");
        assert_eq!(files(&machine), before);
        window.press(consent).unwrap();
        assert_eq!(window.wait(PATIENCE).unwrap().success(), in_force.is_some(), "{}", window.text());
        if let Some(may) = in_force {
            mentions(&files(&machine)[&machine.path(CONFIG)], &format!("use_credits = {may}"));
            let mut again = machine.terminal("unpark", &["setup"]).unwrap();
            assert!(again.wait(PATIENCE).unwrap().success() && !again.text().contains('?'), "{}", again.text());
            machine.succeeds(&["uninstall"]);
        }
        assert_eq!(files(&machine), before);
    }
}

#[test]
fn the_answer_on_credits_goes_into_settings_as_people_save_them() {
    for (text, is_added) in [
        ("\u{feff}margin = '1s'\r\n\r\n[Quota] # mine\r\nback_at = '09:00'", true),
        ("# use_credits = true\n[agents.claude]\n", true),
        ("quota.back_at = '09:00'\n", true),
        ("quota = { back_at = '09:00' }\n", false),
        ("[quota]\nUse-Credits = true\n", false),
        ("margin = = 1\n", false),
    ] {
        let machine = machine();
        machine.configure(text).unwrap();
        let output = machine.unpark(&["setup", "--yes", "--use-credits", "No"]).unwrap();
        assert_eq!([output.status.success(), !said(&output).contains("CANNOT")], [is_added; 2], "{}", said(&output));
        assert_eq!(said(&machine.unpark(&["config"]).unwrap()).contains("use_credits = false"), is_added, "{text}");
        machine.succeeds(&["uninstall"]);
        assert_eq!(fs::read_to_string(machine.path(CONFIG)).unwrap(), text);
    }
}

#[test]
fn it_skips_what_the_machine_cannot_have_and_says_why() {
    let mut machine = Machine::bare();
    fs::remove_file(machine.path("bin/claude")).unwrap();
    let only_its_own = machine.path("bin");
    machine.set_env("PATH", only_its_own);
    let told = words(&machine.succeeds(&["setup", "--yes"]));
    for part in
        ["Claude Code is not here", "$SHELL is none of those", "neither systemd nor launchd", "Install an agent"]
    {
        mentions(&told, part);
    }
    assert!(!machine.path("home/.claude").exists());
}

#[test]
fn a_file_that_cannot_be_changed_fails_it_and_keeps_no_other_from_its_change() {
    let machine = machine();
    machine.run("chmod", &["400", "../home/.bashrc"], b"").unwrap();
    machine.write("home/.claude-work/settings.json", "{ // mine\n}").unwrap();
    let output = machine.unpark(&["setup", "--yes"]).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for part in ["read-only", "# >>> unpark >>>", "not valid JSON"] {
        mentions(&words(&said(&output)), part);
    }
    mentions(&files(&machine)[&machine.path("home/.claude/settings.json")], "StopFailure");
}
