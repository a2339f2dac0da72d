//! `doctor`. Its `claude` is the stand-in, and its `PATH` holds only what a test puts there.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;
use unpark_drill::send_signal;

use crate::support::*;

fn doctor(machine: &Machine, args: &[&str]) -> (Option<i32>, String) {
    let path = format!("PATH={}", machine.path("bin").display());
    let output = machine.run("env", &[&[&path, "unpark", "doctor"], args].concat(), b"").unwrap();
    (output.status.code(), said(&output))
}

/// Checks for a finding with its fix, and that the exit code follows from its level.
#[track_caller]
fn assert_finds(machine: &Machine, level: &str, words: &str, fix: &str) {
    let (code, text) = doctor(machine, &[]);
    let lines: Vec<&str> = text.lines().collect();
    let is_it = |pair: &[&str]| pair[0].starts_with(level) && pair[0].contains(words) && pair[1].contains(fix);
    assert!(lines.windows(2).any(is_it), "no {level} {words:?} with {fix:?} in:\n{text}");
    assert_eq!(code, Some((level == "SERIOUS").into()), "{text}");
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_full_set_up_is_all_well() {
    let machine = Machine::new();
    machine.script("bin/systemctl", "case \"$*\" in *is-active*) [ ! -e \"$HOME/stopped\" ];; esac");
    machine.script("bin/loginctl", "echo Linger=yes");
    machine.script("bin/tell-me", "");
    machine.settings("on_event = [\"tell-me\"]");
    assert_finds(&machine, "warning", "not installed", "unpark install-timer");
    assert_finds(&machine, "warning", "has no hook", "unpark install-hook");
    for args in [&["install-hook"][..], &["install-timer"], &["install-shell", "bash"]] {
        machine.succeeds(args);
    }
    let agent = machine.claude();
    agent.becomes("idle");
    let (code, text) = doctor(&machine, &[]);
    assert!(code == Some(0) && text.contains("Claude Code 2.1.358") && text.ends_with("All is well.\n"), "{text}");

    let bashrc = fs::read_to_string(machine.path("home/.bashrc")).unwrap();
    machine.write("home/.bashrc", bashrc + "alias claude=/opt/claude\n").unwrap();
    assert_finds(&machine, "warning", "bypasses unpark", "`unpark claude`");
    machine.write("home/stopped", "").unwrap();
    assert_finds(&machine, "SERIOUS", "not running", "unpark install-timer");
}

#[test]
fn the_hook_is_looked_for_beside_the_program_and_not_beside_a_link_to_it() {
    let hook = Path::new(env!("CARGO_BIN_EXE_unpark-hook")).canonicalize().unwrap();
    mentions(&doctor(&Machine::new(), &[]).1, &format!("with {}", hook.display()));
}

#[test]
fn a_client_that_is_old_broken_or_missing() {
    let machine = Machine::new().with_release(Release::NoStatus);
    assert_finds(&machine, "warning", "2.1.89", "claude update");
    let machine = machine.without_hooks();
    assert_finds(&machine, "SERIOUS", "disableAllHooks", "remove");
    machine.script("bin/claude", "exit 1");
    assert_finds(&machine, "SERIOUS", "`claude --version` fails", "run it yourself");
    fs::remove_file(machine.path("bin/claude")).unwrap();
    assert_finds(&machine, "SERIOUS", "on PATH", "install it");
}

#[test]
fn hooks_that_are_off_or_lead_nowhere() {
    let machine = Machine::new();
    machine.write("project/.claude/settings.local.json", "\u{feff}{\"disableAllHooks\": true}\r\n").unwrap();
    assert_finds(&machine, "warning", "settings.local.json sets", "remove");
    let hook = |command| json!({"hooks": {"StopFailure": [{"hooks": [{"type": "command", "command": command}]}]}});
    machine.script("home/bin/unpark-hook", "");
    machine.claude_settings(hook("~/bin/unpark-hook"));
    assert_finds(&machine, "warning", "only observes", "unpark install-hook");
    machine.claude_settings(hook("/gone/unpark-hook"));
    assert_finds(&machine, "SERIOUS", "cannot run /gone/unpark-hook", "unpark install-hook");
    machine.write("home/.claude/settings.json", "{").unwrap();
    assert_finds(&machine, "SERIOUS", "settings.json", "correct");
}

#[test]
fn settings_that_are_wrong_or_stop_every_resume() {
    let machine = Machine::new();
    for (toml, level, words, fix) in [
        ("enabled = false", "warning", "switched off", "enabled = true"),
        ("[agents.cluade]", "SERIOUS", "cluade", "correct the file"),
        ("hold = [\"00:00-12:00\", \"12:00-00:00\"]", "SERIOUS", "whole day", "free"),
        ("\n\nenbled = true", "SERIOUS", "line 3", "unpark config"),
    ] {
        machine.configure(toml).unwrap();
        assert_finds(&machine, level, words, fix);
    }
    machine.settings("");
    machine.succeeds(&["pause"]);
    assert_finds(&machine, "warning", "paused", "unpark pause --off");
}

#[test]
fn files_that_are_open_to_others_or_in_the_way() {
    let machine = Machine::new();
    machine.succeeds(&["config"]);
    chmod(&machine.state_dir(), 0o755);
    assert_finds(&machine, "SERIOUS", "mode 755", "chmod 700");
    fs::remove_dir_all(machine.state_dir()).unwrap();
    fs::write(machine.state_dir(), "").unwrap();
    assert_finds(&machine, "SERIOUS", "not a folder", "move");
    chmod(&machine.configure("").unwrap(), 0o666);
    assert_finds(&machine, "SERIOUS", "may change the file", "chmod 600");
}

#[test]
fn sessions_that_nothing_will_resume() {
    let machine = Machine::new();
    let plain = machine.start("claude", &[]);
    plain.becomes("idle");
    assert_finds(&machine, "SERIOUS", &format!("pid {}", plain.pid), "unpark install-hook");
    machine.succeeds(&["install-hook"]);
    assert_finds(&machine, "warning", &format!("pid {}", plain.pid), "unpark reconcile");

    let supervisor = machine.claude().park().supervisor_pid.unwrap();
    send_signal(supervisor, Signal::KILL).unwrap();
    machine.sees_the_end_of(supervisor);
    assert_finds(&machine, "SERIOUS", "project is parked", "unpark reconcile");
}

#[test]
fn a_session_in_a_folder_that_launchd_is_denied() {
    let machine = Machine::new();
    machine.write("home/Documents/api/file", "").unwrap();
    std::os::unix::fs::symlink(machine.path("home/Documents/api"), machine.path("project/api")).unwrap();
    let agent = machine.start("sh", &["-c", "cd api && exec unpark claude"]);
    agent.becomes("idle");
    assert!(!doctor(&machine, &[]).1.contains("macOS denies"));
    machine.write("home/Library/LaunchAgents/unpark.reconcile.plist", "").unwrap();
    assert_finds(&machine, "warning", "Documents, where the folder of api is", "Full Disk Access");
    machine.succeeds(&["stop", "api"]);
    assert!(!doctor(&machine, &[]).1.contains("the folder of api"));
}

#[test]
fn notices_that_cannot_arrive() {
    let mut machine = Machine::new();
    for (toml, level, words, fix) in [
        ("webhook = \"http://127.0.0.1/\"", "SERIOUS", "curl", "install curl"),
        ("on_event = [\"echo hello\"]", "SERIOUS", "cannot run echo hello", "each argument"),
        ("notify = [\"terminal\", \"desktop\"]", "warning", "desktop: there is no", "install it"),
    ] {
        machine.settings(toml);
        assert_finds(&machine, level, words, fix);
    }
    machine.script(&format!("bin/{}", unpark_actuator::notices::DESKTOP_PROGRAM), "");
    machine.set_env("DISPLAY", ":99");
    assert!(doctor(&machine, &[]).1.contains("desktop: through"));
    machine.set_env("SSH_TTY", "/dev/pts/9");
    assert_finds(&machine, "warning", "over SSH, a notice reaches you only while", "webhook");
    machine.settings("notify = [\"desktop\"]");
    assert_finds(&machine, "SERIOUS", "over SSH, no notice can reach you", "webhook");
}

#[test]
fn a_test_notice_is_sent_and_its_failure_is_serious() {
    let machine = Machine::new();
    machine.settings("on_event = [\"~/tell-me\"]");
    machine.script("home/tell-me", "read -r event; echo \"$event\" >> \"$HOME/told\"");
    assert_eq!(doctor(&machine, &[]).0, Some(0));
    assert_eq!(doctor(&machine, &["--notify"]).0, Some(0));
    assert_eq!(fs::read_to_string(machine.path("home/told")).unwrap().matches(r#""event":"test""#).count(), 1);

    machine.script("home/tell-me", "echo no token >&2; exit 3");
    let (code, text) = doctor(&machine, &["--notify"]);
    assert!(code == Some(1) && text.contains("no token"), "{text}");
}

#[test]
fn a_rebound_key_is_named_with_what_it_costs() {
    let machine = Machine::new();
    machine.bind_keys("Chat", serde_json::json!({"ctrl+s": null}));
    assert_finds(&machine, "warning", "changes Ctrl+S, so only the bridge or the wake", "correct that file");
    machine.write("home/.claude/keybindings.json", "{").unwrap();
    assert_finds(&machine, "warning", "keybindings.json cannot be read", "correct that file");
}

#[test]
fn it_says_where_work_can_be_held_once_the_settings_hold_any() {
    let machine = Machine::new();
    machine.script("bin/tell-me", "");
    assert!(!doctor(&machine, &[]).1.contains(" held"));
    machine.settings("on_event = [\"tell-me\"]\nquota = { use_credits = false }");
    let text = doctor(&machine, &[]).1;
    assert!(text.contains("Claude Code can be held before each request") && !text.contains("Codex"), "{text}");
    assert_finds(&machine, "warning", "started without unpark is held", "unpark install-hook");

    machine.script("bin/codex", "echo codex-cli 0.150.0 queue");
    mentions(&doctor(&machine, &[]).1, "warning  quota     Codex can be held only between turns");
    fs::remove_file(machine.path("bin/codex")).unwrap();

    let machine = machine.without_hooks();
    assert_finds(&machine, "warning", "switches the bridge off", "disableAllHooks");
    assert!(!doctor(&machine, &[]).1.contains("Claude Code can be held before each request"));
}

#[test]
fn a_session_whose_bridge_cannot_ask_is_not_said_to_be_held_at_each_request() {
    let machine = Machine::new().with_mods(Mods::OneWay);
    machine.script("bin/tell-me", "");
    machine.settings("on_event = [\"tell-me\"]\nquota = { keep = { seven_day = 20 } }");
    let agent = machine.claude();
    agent.becomes("idle");
    assert_finds(&machine, "warning", "project: it is held only between turns", "short tasks");
}
