//! Commands that are over at once are not wrapped.

use crate::support::*;

/// The arguments of the stand-in that started last.
fn last_arguments(machine: &Machine) -> Vec<String> {
    let started = |deed: &Deed| if let Deed::Started(args) = deed { Some(args.clone()) } else { None };
    machine.stand_in.log().deeds().filter_map(started).last().unwrap()
}

#[test]
fn one_shot_commands_run_as_typed_with_no_session() {
    let machine = Machine::new();
    for args in [&["--version"][..], &["mcp", "list"]] {
        let through_unpark = [&["claude"], args].concat();
        assert_eq!(machine.unpark(&through_unpark).unwrap(), machine.run("claude", args, b"").unwrap());

        let mut window = machine.terminal("unpark", &through_unpark).unwrap();
        assert!(window.wait(PATIENCE).unwrap().success());
        assert_eq!(last_arguments(&machine), args);
    }
    assert!(machine.sessions().unwrap().is_empty() && machine.journal().is_empty());
}

#[test]
fn print_mode_keeps_its_piped_input_and_its_output() {
    let machine = Machine::new();
    let output = machine.run("unpark", &["claude", "-p", "summarise"], b"piped text").unwrap();
    assert_eq!((output.status.code(), said(&output).as_str()), (Some(0), "Done: summarise\npiped text\n"));
}

#[test]
fn a_command_in_a_pipe_keeps_its_streams_apart_and_its_status() {
    let machine = Machine::bare();
    let output = machine.run("unpark", &["run", "--", "sh", "-c", "cat; echo oops >&2; exit 3"], b"in\n\xff").unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"in\n\xff"[..], &b"oops\n"[..]));
}

#[test]
fn every_argument_of_an_interactive_run_reaches_the_agent() {
    let machine = Machine::new();
    let args = ["--model", "opus", "--plugin-dir", "mine", "--", "--help me"];
    let mut agent = machine.start("unpark", &[&["claude"], &args[..]].concat());
    assert_eq!(agent.next_turn().0, "--help me");
    let mut got = last_arguments(&machine).into_iter();
    assert!(args.iter().all(|arg| got.any(|given| given == *arg)), "{:?}", last_arguments(&machine));
}

#[test]
fn a_program_that_is_no_agent_is_never_typed_into() {
    let machine = Machine::new();
    let mut agent = machine.start("unpark", &["run", "--", STAND_IN]);
    agent.stop_on(Conditions::failing(Fault::Overloaded));
    agent.is_left_alone();
}
