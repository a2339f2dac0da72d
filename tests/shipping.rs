//! What comes with the programs: help, completions, man pages, and the way out again.

use std::fs;

use crate::support::*;

/// Every command but the agents', by the man pages.
fn commands(machine: &Machine) -> Vec<String> {
    machine.succeeds(&["man", "pages"]);
    let pages = fs::read_dir(machine.path("project/pages")).unwrap().map(|page| page.unwrap().file_name());
    let names = pages.filter_map(|page| Some(page.to_str()?.strip_prefix("unpark-")?.strip_suffix(".1")?.to_owned()));
    let is_own = |name: &String| !name.starts_with("queue-") && unpark_agents::AGENTS.iter().all(|it| it.name != *name);
    names.filter(is_own).collect()
}

#[test]
fn every_command_is_in_the_help_and_has_an_example_and_completions() {
    let machine = Machine::new();
    let (help, completed) = (machine.succeeds(&["--help"]), machine.succeeds(&["complete-word", ""]));
    let listed = Vec::from_iter(help.split([' ', ',', '\n']));
    let commands = commands(&machine);
    assert!(commands.len() > 30, "{commands:?}");
    for command in commands {
        assert!(listed.contains(&command.as_str()), "{command} is in no group");
        mentions(&machine.succeeds(&[&command, "--help"]), "Example");
        mentions(&completed, &format!("{command}\t"));
    }
}

#[test]
fn the_help_fits_one_screen_and_its_examples_are_good_usage() {
    let machine = Machine::new();
    let help = machine.succeeds(&["--help"]);
    insta::assert_snapshot!(help);
    assert!(help.lines().count() < 24 && help.lines().all(|line| line.chars().count() <= 80));

    machine.script("bin/claude", "");
    let examples = help.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
    for example in examples.filter(|example| example.starts_with("unpark ")) {
        let output = machine.run("sh", &["-c", &example.replace(['[', ']'], "")], b"").unwrap();
        assert_ne!(output.status.code(), Some(2), "{example}: {}", said(&output));
    }
}

#[test]
fn with_no_terminal_a_bare_unpark_is_bad_usage() {
    let output = Machine::bare().unpark(&[]).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]));
    mentions(&said(&output), "Every day:");
}

#[test]
fn another_tools_word_leads_to_the_command_that_was_meant() {
    let machine = Machine::bare();
    for (typed, meant) in [("kill", "'stop'"), ("PS", "'status'"), ("statsu", "'status'")] {
        let output = machine.unpark(&[typed]).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(said(&output).contains(meant) && !said(&output).contains("drill"), "{}", said(&output));
    }
}

#[test]
fn no_color_means_no_escape_codes_on_a_terminal() {
    let mut machine = Machine::new();
    machine.set_env("NO_COLOR", "1");
    for (arguments, last_words) in [
        (&["--help"][..], "Diagnosis"),
        (&["nonsense"], "--help"),
        (&["status"], "No sessions"),
        (&["doctor"], "timer"),
    ] {
        let mut window = machine.terminal("unpark", arguments).unwrap();
        shows(&window, last_words);
        window.wait(PATIENCE).unwrap();
        assert!(!window.output().contains(&0x1b), "{arguments:?}: {}", window.text());
    }
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let machine = Machine::new();
    let commands = [
        "--help",
        "status",
        "status --json",
        "usage",
        "config",
        "doctor",
        "audit --csv",
        "log",
        "explain x",
        "completions zsh",
        "install-hook",
        "uninstall",
    ];
    for arguments in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            machine.command("unpark", &arguments.split(' ').collect::<Vec<_>>()).stdout(writer).output().unwrap();
        let complaint = said(&output).to_lowercase();
        assert!(
            output.status.code().is_some() && !complaint.contains("panic") && !complaint.contains("pipe"),
            "{arguments}: {complaint}"
        );
    }
}

#[test]
fn uninstall_takes_everything_out_once_no_session_needs_it() {
    let machine = Machine::new();
    let (rc, settings) = ("alias ll='ls -l'\n", "{\"model\": \"opus\"}\n");
    let files = [
        (machine.write("home/.bashrc", rc).unwrap(), rc),
        (machine.write("home/work/settings.json", settings).unwrap(), settings),
    ];
    machine.succeeds(&["install-shell", "bash"]);
    machine.succeeds(&["install-hook", machine.path("home/work").to_str().unwrap()]);
    machine.succeeds(&["run", "--detach", "--name", "busy", "--", "sleep", "60"]);

    let refused = machine.unpark(&["uninstall"]).unwrap();
    assert_eq!(refused.status.code(), Some(1));
    mentions(&said(&refused), "busy");
    assert!(files.iter().all(|(path, before)| fs::read_to_string(path).unwrap() != *before));

    machine.succeeds(&["stop", "busy"]);
    mentions(&machine.succeeds(&["uninstall"]), "is kept");
    assert!(files.iter().all(|(path, before)| fs::read_to_string(path).unwrap() == *before));
    assert!(!machine.state_dir().exists());
    machine.succeeds(&["uninstall", "--purge"]);
    assert!(!machine.path("home/.config/unpark").exists());
}

#[test]
fn uninstall_lets_an_adopted_agent_run_on() {
    let machine = Machine::new();
    let mut agent = machine.start("claude", &[]);
    machine.reconcile();
    let observer = machine.only_session().supervisor_pid.unwrap();
    machine.succeeds(&["uninstall"]);
    machine.sees_the_end_of(observer);
    assert!(!machine.state_dir().exists());
    assert!(!agent.ask("still there?"), "its turn failed");
}
