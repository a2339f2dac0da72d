//! `unpark drill`.

use crate::support::*;

/// The exit code, and all that it printed.
fn drill(machine: &Machine, args: &[&str]) -> (Option<i32>, String) {
    let output = machine.run_within(LONG_PATIENCE, "unpark", &[&["drill"], args].concat(), b"").unwrap();
    (output.status.code(), said(&output))
}

#[test]
fn the_drill_passes_and_leaves_the_users_home_alone() {
    let machine = Machine::bare();
    machine.configure("enabled = false").unwrap();
    let (code, report) = drill(&machine, &[]);
    assert_eq!(code, Some(0), "{report}");
    assert!(report.contains("Esc, paste, Enter") && report.ends_with("The drill passed.\n"), "{report}");
    assert!(!machine.state_dir().exists() && !machine.claude_config().0.exists());
}

#[test]
fn the_drill_fails_a_client_that_opens_a_browser() {
    let machine = Machine::bare();
    // It stands for a release in which even the safe keys buy something.
    let script = format!(r#"[ "$1" = --version ] || "$BROWSER" https://example.com/upgrade; exec {STAND_IN:?} "$@""#);
    machine.script("project/client", &script);
    let (code, report) = drill(&machine, &["claude", "--client", "./client"]);
    assert!(code == Some(1) && report.contains("FAILED no paid row"), "{report}");
}

#[test]
fn a_client_that_is_missing_or_is_something_else_is_refused_by_name() {
    let machine = Machine::bare();
    for client in ["/nonesuch/claude", "/usr/bin/true"] {
        let output = machine.unpark(&["drill", "claude", "--client", client]).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(said(&output).contains(client) && said(&output).contains("--client"), "{}", said(&output));
    }
}

#[test]
fn the_quota_drill_passes_and_leaves_the_users_home_alone() {
    let machine = Machine::bare();
    machine.configure("enabled = false").unwrap();
    let (code, report) = drill(&machine, &["quota"]);
    assert_eq!(code, Some(0), "{report}");
    for words in ["shows \"held until", "notifies \"project: held until", "billed 0 of 12", "The drill passed.\n"] {
        mentions(&report, words);
    }
    assert!(!machine.state_dir().exists() && !machine.claude_config().0.exists());
}

#[test]
fn the_quota_drill_fails_if_nothing_is_held() {
    let machine = Machine::bare();
    let mut window = machine.terminal("unpark", &["drill", "quota"]).unwrap();
    let settings = find("the drill's settings", || {
        window.text().split(' ').find(|word| word.ends_with("config.toml")).map(str::to_owned)
    });
    std::fs::write(settings, "keep_awake = false\nnotify = []\n").unwrap();
    assert_eq!(window.wait(2 * PATIENCE).unwrap().code(), Some(1));
    mentions(&window.text(), "FAILED nothing was billed");
}

#[test]
fn the_quota_drill_takes_no_client() {
    let output = Machine::bare().unpark(&["drill", "quota", "--client", STAND_IN]).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
    mentions(&said(&output), "leave out --client");
}
