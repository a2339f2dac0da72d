//! Staying awake for a resume, and holding one back.

use crate::support::*;

/// Hours that begin well before now and end well after it.
fn hold_around_now() -> String {
    let clock = |hours| (Timestamp::now() + SignedDuration::from_hours(hours)).strftime("%H:%M").to_string();
    format!("hold = [\"{}-{}\"]", clock(-2), clock(2))
}

#[test]
fn hold_puts_a_resume_off_to_the_end_of_its_hours() {
    let machine = Machine::new();
    machine.settings(&hold_around_now());
    let mut agent = machine.claude();
    let reset = agent.hit_limit();
    agent.is_left_alone_past(reset);
    let wait = Timestamp::now().duration_until(agent.becomes("parked").resumes_at.unwrap());
    assert!((117..=120).contains(&wait.as_mins()), "it waits {wait:#}");
    machine.settings("");
    agent.resumes(Via::Keys);
}

#[test]
fn resume_overrides_a_hold() {
    let machine = Machine::new();
    machine.settings(&hold_around_now());
    let mut agent = machine.claude();
    agent.park();
    agent.release();
    agent.resumes(Via::Keys);
}

#[test]
fn pause_holds_the_resume_and_the_clients_own_wait_until_it_is_lifted() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    machine.succeeds(&["pause"]);
    agent.hit_limit();
    wait_for("the client's wait to be cancelled", || agent.count(&Deed::OwnWaitCancelled) == 1);
    agent.is_left_alone();
    mentions(&machine.succeeds(&["status"]), "paused");
    machine.succeeds(&["pause", "--off"]);
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [Key::Esc, paste(RESUME), Key::Enter]);
}

#[test]
fn a_pause_with_an_end_lifts_by_itself() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let end = in_seconds(3);
    machine.succeeds(&["pause", "--until", &end.to_string()]);
    agent.stop_on(Conditions::failing(Fault::Overloaded));
    machine.recover();
    assert!(agent.resumes(Via::Keys) >= end);
}

#[test]
fn a_reset_beyond_max_wait_is_not_brought_back_but_can_be_resumed_by_hand() {
    let machine = Machine::new();
    machine.settings("max_wait = \"1h\"");
    let mut agent = machine.claude();
    agent.stop_on(Conditions::limit(in_seconds(2 * 3600)));
    mentions(&machine.reason_for("needs_human"), "max_wait");
    agent.crash();
    machine.reconcile();
    assert_eq!(machine.only_session().pid, None);
    machine.recover();
    machine.succeeds(&["resume"]);
    machine.is_resumed_once();
}

#[test]
fn a_network_that_is_not_back_yet_costs_no_attempt() {
    let machine = Machine::new();
    machine.settings("max_attempts = 1");
    let mut agent = machine.claude();
    agent.park();
    machine.api(Conditions::failing(Fault::Offline));
    machine.succeeds(&["resume"]);
    wait_for("two resumes to fail", || agent.count(&Deed::Settled { failed: true }) >= 3);
    assert_eq!(agent.becomes("parked").attempt, Some(1));
    machine.recover();
    wait_for("the answer", || is_answered(&machine.claude_config()));
}

mod keep_awake {
    use std::fs;

    use super::*;

    fn machine(settings: &str) -> Machine {
        let mut machine = Machine::new();
        machine.settings(settings);
        let supplies = machine.path("power");
        machine.set_env("UNPARK_POWER_SUPPLIES", supplies);
        machine.write("power/BAT0/status", "Charging\n").unwrap();
        machine.write("power/mouse/status", "Discharging\n").unwrap();
        machine.write("power/mouse/scope", "Device\n").unwrap();
        for program in ["bin/systemd-inhibit", "bin/caffeinate"] {
            machine.script(program, "echo \"held $*\" >> ~/inhibitor; cat; echo released >> ~/inhibitor");
        }
        machine
    }

    fn inhibitor(machine: &Machine) -> String {
        fs::read_to_string(machine.path("home/inhibitor")).unwrap_or_default()
    }

    fn is_released_by(end: impl FnOnce(&Agent)) {
        let machine = machine("keep_awake = true");
        let mut agent = machine.claude();
        agent.park();
        let held = find("the lock", || Some(inhibitor(&machine)).filter(|log| log.ends_with('\n')));
        mentions(&held, if cfg!(target_os = "macos") { "-i cat\n" } else { "--what=idle " });
        assert_eq!(held.lines().count(), 1);
        end(&agent);
        wait_for("its release", || inhibitor(&machine) == format!("{held}released\n"));
    }

    #[test]
    fn lasts_until_the_resume() {
        is_released_by(|agent| agent.release());
    }

    #[test]
    fn does_not_outlive_a_crash() {
        is_released_by(|agent| agent.crash());
    }

    #[test]
    fn is_not_for_a_machine_on_its_battery() {
        let machine = machine("keep_awake = true");
        machine.write("power/BAT0/status", "Discharging\n").unwrap();
        machine.script("bin/pmset", "echo Battery Power");
        let mut agent = machine.claude();
        agent.park();
        agent.is_left_alone();
        assert_eq!(inhibitor(&machine), "");
    }

    #[test]
    fn is_not_for_a_distant_reset_or_when_switched_off() {
        for (settings, hours) in [("keep_awake = true", 7), ("keep_awake = false", 1)] {
            let machine = machine(settings);
            let mut agent = machine.claude();
            agent.stop_on(Conditions::limit(in_seconds(hours * 3600)));
            find("a park with a reset", || agent.session()?.resets_at);
            agent.is_left_alone();
            assert_eq!(inhibitor(&machine), "");
        }
    }
}

#[test]
fn ending_a_pause_says_whether_there_was_one() {
    let machine = Machine::bare();
    machine.succeeds(&["pause"]);
    mentions(&machine.succeeds(&["pause", "--off"]), "The pause is over");
    mentions(&machine.succeeds(&["pause", "--off"]), "There was no pause");
}
