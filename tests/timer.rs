//! `install-timer` and `uninstall-timer`. The service managers are scripts that note their calls.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const UNITS: &str = "home/.config/systemd/user";
const PLIST: &str = "home/Library/LaunchAgents/unpark.reconcile.plist";
const AWKWARD: &str = "home/100% <it's> \"$A\" & \\b";

const USUAL: &str = "/opt/homebrew/bin:/home/linuxbrew/.linuxbrew/bin:/opt/local/bin:/usr/local/bin:/usr/bin:/bin:\
    /usr/sbin:/sbin";

/// Nothing of the real system is on this machine's `PATH`. unpark is in `folder`, and its state under an awkward name.
fn machine(folder: &str) -> Machine {
    let mut machine = Machine::bare();
    let (folder, state) = (machine.path(folder), machine.path(AWKWARD).join("state"));
    fs::create_dir_all(&folder).unwrap();
    symlink(env!("CARGO_BIN_EXE_unpark"), folder.join("unpark")).unwrap();
    let path = format!("{0}:.::{1}:{0}:/tmp/codex-arg0x", folder.display(), machine.path("bin").display());
    machine.set_env("PATH", path);
    machine.set_env("XDG_STATE_HOME", state);
    machine
}

/// The job's `PATH` on that machine.
fn lasting_path(machine: &Machine, folder: &str) -> String {
    format!("{}:{}:{USUAL}", machine.path(folder).display(), machine.path("bin").display())
}

fn fake(machine: &Machine, program: &str, behaviour: &str) {
    machine.script(&format!("bin/{program}"), &format!("echo \"$*\" >> \"$HOME/{program}.log\"\n{behaviour}"));
}

fn calls(machine: &Machine, program: &str) -> String {
    fs::read_to_string(machine.path(format!("home/{program}.log"))).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn systemd_reads_the_units_as_they_were_meant() {
    needs!("systemd-analyze");
    for folder in ["home/my 100% tools", AWKWARD] {
        let mut machine = machine(folder);
        fake(&machine, "systemctl", "");
        machine.succeeds(&["install-timer"]);

        let units = ["service", "timer"].map(|kind| machine.path(format!("{UNITS}/unpark-reconcile.{kind}")));
        let verify = ["verify", "--user", "--man=no", units[0].to_str().unwrap(), units[1].to_str().unwrap()];
        let checked = machine.run("/usr/bin/systemd-analyze", &verify, b"").unwrap();
        assert!(checked.status.success() && !said(&checked).contains("unpark-reconcile"), "{}", said(&checked));

        // At this level it prints every setting as it understood it.
        machine.set_env("SYSTEMD_LOG_LEVEL", "debug");
        let understood = said(&machine.run("/usr/bin/systemd-analyze", &verify, b"").unwrap());
        let state = format!("Environment: XDG_STATE_HOME={}/state\n", machine.path(AWKWARD).display());
        let path = format!("Environment: PATH={}\n", lasting_path(&machine, folder));
        for setting in ["KillMode: process", "OnCalendar: *-*-* *:00/5:00", "OnStartupSec: 10s", &state, &path] {
            assert!(understood.contains(setting), "{setting} is not in {understood}");
        }
    }
}

#[test]
fn a_systemd_timer_is_started_and_removed_without_stopping_its_service() {
    let machine = machine("home/tools");
    fake(&machine, "systemctl", "");
    fake(&machine, "loginctl", "echo Linger=no");
    assert!(machine.succeeds(&["install-timer"]).contains("loginctl enable-linger"));
    let timer = machine.path(format!("{UNITS}/unpark-reconcile.timer"));
    let started =
        format!("--user enable {}\n--user daemon-reload\n--user restart unpark-reconcile.timer", timer.display());
    assert!(calls(&machine, "systemctl").contains(&started));

    fake(&machine, "loginctl", "echo Linger=yes");
    let again = machine.succeeds(&["install-timer"]);
    assert!(again.contains("already") && !again.contains("linger"), "{again}");

    let wants = machine.path(format!("{UNITS}/timers.target.wants"));
    fs::create_dir(&wants).unwrap();
    symlink(&timer, wants.join("unpark-reconcile.timer")).unwrap();
    machine.succeeds(&["uninstall-timer"]);
    assert!(calls(&machine, "systemctl").ends_with("--user stop unpark-reconcile.timer\n--user daemon-reload\n"));
    fs::remove_dir(wants).unwrap();
    assert_eq!(fs::read_dir(machine.path(UNITS)).unwrap().count(), 0);
    assert!(machine.succeeds(&["uninstall-timer"]).contains("not installed"));
}

#[test]
fn a_managers_refusal_is_passed_on() {
    let machine = machine("home/tools");
    fake(&machine, "systemctl", "if [ $2 = enable ]; then echo Unit is masked >&2; exit 1; fi");
    let refused = machine.unpark(&["install-timer"]).unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert!(said(&refused).contains("not running") && said(&refused).contains("Unit is masked"), "{}", said(&refused));
}

#[test]
fn a_launchd_agent_is_loaded_reloaded_and_removed() {
    let machine = machine(AWKWARD);
    let like_launchd = r#"case $1:$2 in
        print:*/*/*) [ -s "$HOME/loaded" ] ;;
        bootstrap:*) [ ! -s "$HOME/loaded" ] && echo yes > "$HOME/loaded" ;;
        bootout:*) [ -s "$HOME/loaded" ] && : > "$HOME/loaded" ;;
    esac"#;
    fake(&machine, "launchctl", like_launchd);
    let is_loaded = || !fs::read(machine.path("home/loaded")).unwrap().is_empty();
    for _ in 0..2 {
        machine.succeeds(&["install-timer"]);
        assert!(is_loaded());
    }

    let agent: serde_json::Value = plist::from_file(machine.path(PLIST)).unwrap();
    let expected = serde_json::json!({
        "Label": "unpark.reconcile",
        "ProgramArguments": [machine.path(AWKWARD).join("unpark"), "reconcile"],
        "EnvironmentVariables": {
            "PATH": lasting_path(&machine, AWKWARD),
            "XDG_STATE_HOME": machine.path(AWKWARD).join("state"),
        },
        "RunAtLoad": true,
        "StartInterval": 300,
        "AbandonProcessGroup": true,
        "ProcessType": "Interactive",
    });
    assert_eq!(agent, expected);

    machine.succeeds(&["uninstall-timer"]);
    assert!(!is_loaded() && !machine.path(PLIST).exists());
}

#[test]
fn a_launchd_label_that_is_disabled_or_still_unloading_is_loaded_in_the_end() {
    let machine = machine("home/tools");
    let reluctant = r#"case $1:$2 in
        print:*/*/*) [ -e "$HOME/loaded" ] ;;
        enable:*) : > "$HOME/enabled" ;;
        bootstrap:*) [ -e "$HOME/enabled" ] || exit 5
            [ -e "$HOME/unloaded" ] || { : > "$HOME/unloaded"; exit 5; }
            : > "$HOME/loaded" ;;
    esac"#;
    fake(&machine, "launchctl", reluctant);
    machine.succeeds(&["install-timer"]);
    assert!(machine.path("home/loaded").exists());
}

#[test]
fn without_a_manager_there_is_a_cron_line_that_runs() {
    let machine = machine(AWKWARD);
    fake(&machine, "systemctl", "echo Failed to connect to bus >&2; exit 1");
    machine.script(&format!("{AWKWARD}/tmux"), "echo found >&2");
    let told = machine.succeeds(&["install-timer"]);
    assert!(!machine.path(UNITS).exists());

    let command = told.lines().find_map(|line| line.strip_prefix("*/5 * * * * ")).unwrap();
    assert_eq!(command.matches('%').count(), command.matches(r"\%").count());
    machine.script(&format!("{AWKWARD}/unpark"), "tmux; printf '%s %s' \"$1\" \"$XDG_STATE_HOME\" >&2");
    let ran = machine.run("/bin/sh", &["-c", &format!("unset XDG_STATE_HOME PATH; {command}")], b"").unwrap();
    assert_eq!(said(&ran), format!("found\nreconcile {}/state", machine.path(AWKWARD).display()));
}

#[test]
fn doctor_names_what_the_timer_cannot_find_and_one_with_no_path_is_upgraded() {
    let service = format!("{UNITS}/unpark-reconcile.service");
    for (manager, file) in [("systemctl", service.as_str()), ("launchctl", PLIST)] {
        let mut machine = machine(AWKWARD);
        fake(&machine, manager, "");
        fake(&machine, "loginctl", "echo Linger=yes");
        machine.script(&format!("{AWKWARD}/tell-me"), "");
        machine.settings("on_event = [\"tell-me\"]");
        let findings = |machine: &Machine| {
            let text = said(&machine.unpark(&["doctor"]).unwrap());
            text.lines()
                .filter(|line| line.get(9..14) == Some("timer") && !line.contains("macOS denies"))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let well = "ok       timer     running";
        machine.succeeds(&["install-timer"]);
        assert_eq!(findings(&machine), well);

        // As the first release wrote it.
        let current = fs::read_to_string(machine.path(file)).unwrap();
        let released: String = current.split_inclusive('\n').filter(|line| !line.contains("PATH")).collect();
        machine.write(file, &released).unwrap();
        assert!(findings(&machine).lines().any(|line| line.contains("does not lead to") && line.ends_with("tell-me")));
        mentions(&machine.succeeds(&["install-timer"]), "Updated");
        assert_eq!(fs::read_to_string(machine.path(file)).unwrap(), current);

        let folders = [AWKWARD, "bin", "home/later"].map(|folder| machine.path(folder));
        machine.set_env("PATH", std::env::join_paths(&folders).unwrap());
        assert_eq!(findings(&machine), well, "another PATH is no fault in itself");
        fs::create_dir(&folders[2])
            .and_then(|()| fs::rename(folders[0].join("tell-me"), folders[2].join("tell-me")))
            .unwrap();
        assert_eq!(findings(&machine), format!("{well}\nwarning  timer     its PATH does not lead to tell-me"));

        machine.write(file, released).unwrap();
        machine.succeeds(&["uninstall-timer"]);
        assert!(!machine.path(file).exists());
    }
}
