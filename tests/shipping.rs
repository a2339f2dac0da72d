//! What comes with the programs: help, completions, man pages, and the way out again.

use std::fs;

use crate::support::*;

fn commands(machine: &Machine) -> Vec<String> {
    let help = machine.succeeds(&["--help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|name| !name.is_empty());
    names
        .filter(|name| *name != "help" && unpark_agents::AGENTS.iter().all(|agent| agent.name != *name))
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let machine = Machine::new();
    machine.succeeds(&["man", "pages"]);
    let scripts = ["bash", "zsh", "fish"].map(|shell| (shell, machine.succeeds(&["completions", shell])));
    let commands = commands(&machine);
    assert!(commands.len() > 20, "{commands:?}");
    for command in commands {
        mentions(&machine.succeeds(&[&command, "--help"]), "Example");
        assert!(machine.path(format!("project/pages/unpark-{command}.1")).exists(), "no page for {command}");
        scripts.iter().for_each(|(_, script)| mentions(script, &command));
    }
    for (shell, script) in scripts.into_iter().filter(|(shell, _)| has(shell)) {
        let checked = machine.run(shell, &["-n"], script.as_bytes()).unwrap();
        assert!(checked.status.success(), "{shell}: {}", said(&checked));
    }
}

#[test]
fn no_color_means_no_escape_codes_on_a_terminal() {
    let mut machine = Machine::new();
    machine.set_env("NO_COLOR", "1");
    for (arguments, last_words) in
        [(&["--help"][..], "Examples"), (&["nonsense"], "--help"), (&["status"], "No sessions"), (&["doctor"], "timer")]
    {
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
