//! `claude -p`, which is unattended from the start.

use std::thread;

use super::*;

/// `away_after` is left at its ten minutes.
fn without_credits(profile: Profile) -> Machine {
    let machine = Machine::new().with_profile(profile);
    machine.settings(NO_CREDITS);
    machine
}

fn bridged() -> Profile {
    Profile { mods: Mods::On, ..Profile::default() }
}

#[test]
fn a_run_is_held_between_two_requests_and_its_output_is_unchanged() {
    let machine = without_credits(bridged());
    let plan = Plan::on(&machine, &[five_hour(70, SOON)]);
    let output = machine.unpark(&["claude", "-p", LONG_TURN]).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), format!("Done: {LONG_TURN}\n").as_bytes()));
    mentions(&said(&output), "held until");
    assert_eq!((plan.requests().len(), plan.billed(), machine.launches().len()), (12, 0, 1));
}

#[test]
fn a_run_does_not_start_into_a_full_window_and_keeps_its_piped_input() {
    let machine = without_credits(bridged());
    let plan = Plan::on(&machine, &[five_hour(70, SOON)]);
    // Its last request leaves no room for another, and its session is gone before the next begins.
    machine.succeeds(&["claude", "-p", "work in 6 steps"]);
    let output = machine.run("unpark", &["claude", "-p", "summarise"], b"the piped input").unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "Done: summarise\nthe piped input\n");
    let starts = machine.stand_in.log().0.into_iter().filter(|entry| matches!(entry.deed, Deed::Started(_)));
    assert_eq!(starts.map(|entry| entry.at >= plan.reset()).collect::<Vec<_>>(), [false, true]);
    assert_eq!(plan.billed(), 0);
}

#[test]
fn the_last_request_of_a_run_counts_against_the_next_run() {
    let machine = without_credits(bridged());
    let plan = Plan::on(&machine, &[five_hour(94, SOON)]);
    for _ in 0..3 {
        machine.succeeds(&["claude", "-p", "work"]);
    }
    assert_eq!((plan.billed(), plan.since_reset().len()), (0, 2));
}

#[test]
fn cancel_ends_a_run_that_is_held_with_a_failure() {
    let machine = without_credits(bridged());
    let plan = Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    // The first is held between two requests, and the second before it starts.
    for _ in 0..2 {
        let output = thread::scope(|scope| {
            let run = scope.spawn(|| machine.unpark(&["claude", "-p", LONG_TURN]).unwrap());
            mentions(&machine.reason_for("parked"), "use_credits is false");
            machine.succeeds(&["cancel"]);
            run.join().unwrap()
        });
        assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
        assert_eq!((plan.billed(), machine.launches().len()), (0, 1));
    }
}

#[test]
fn a_run_whose_client_refuses_the_bridge_is_run_again_without_it() {
    let machine = without_credits(Profile { refuses_plugins: true, ..bridged() });
    let output = machine.run("unpark", &["claude", "-p", "summarise"], b"the piped input").unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"Done: summarise\nthe piped input\n"[..]));
    let has = |launch: &Vec<String>, flag| launch.iter().any(|word| word == flag);
    let runs = machine.launches().into_iter().filter(|launch| has(launch, "-p"));
    assert_eq!(runs.map(|run| has(&run, "--plugin-dir")).collect::<Vec<_>>(), [true, false]);
}
