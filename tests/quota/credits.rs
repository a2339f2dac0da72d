//! `use_credits`, in interactive sessions.

use rustix::process::Signal;
use unpark_drill::send_signal;

use super::*;

#[test]
fn a_turn_waits_short_of_the_limit_and_goes_on_at_the_reset_with_no_prompt() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, SOON)]);
    let agent = held(&machine);
    assert!((90..100).contains(&plan.used()), "held at {}%", plan.used());
    finishes(&agent);
    assert_eq!((plan.requests().len(), plan.billed()), (12, 0));
    assert!(!plan.since_reset().is_empty(), "no request waited for the reset");
    agent.becomes("idle");
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn a_hold_is_announced_once_shown_while_it_lasts_and_logged() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, SOON)]);
    let agent = held(&machine);
    let session = is_held(&agent, "use_credits is false");
    assert_eq!(session.resets_at, Some(plan.reset()));
    let late = plan.reset().duration_until(session.resumes_at.unwrap());
    assert!(!late.is_negative() && late < SignedDuration::from_secs(2), "it is to go on {late:#} after the reset");
    mentions(&find("the line", || agent.line()), "to spend no credits · a prompt or `unpark resume api` goes on");
    mentions(&machine.notice("parked")["reason"].to_string(), "the five-hour window is full or nearly so");
    finishes(&agent);
    machine.notice("resumed");
    assert_eq!((notified(&machine, "parked"), agent.line()), (1, None));

    let [entry] = logged(&machine, "held").try_into().unwrap();
    assert_eq!(entry["hold"]["cause"], serde_json::json!({"kind": "credits", "window": "five_hour"}));
    assert_eq!(entry["hold"]["session_id"], agent.conversation());
    mentions(&machine.succeeds(&["log", "api"]), "use_credits is false");
}

#[test]
fn sessions_on_one_account_are_billed_nothing_between_them() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(60, SOON + 2)]);
    // Their requests overlap.
    machine.api(Conditions { delay: std::time::Duration::from_millis(200), ..Conditions::default() });
    let mut agents = ["one", "two", "three"].map(|name| linked(&machine, name, &[]));
    agents.iter_mut().for_each(|agent| begin(agent, "work in 8 steps"));
    agents.iter().for_each(finishes);
    assert_eq!((plan.requests().len(), plan.billed()), (24, 0));
    let before_reset = 24 - plan.since_reset().len();
    assert!(before_reset >= 7, "only {before_reset} of the 10 requests that fit were used");
}

/// As a power cut does.
fn kill_everything(agent: &Agent) {
    agent.cue(Cue::Flush);
    let supervisor = agent.supervisor();
    // Stopped first, so that it cannot react to the end of its agent.
    for (pid, signal) in [(supervisor, Signal::STOP), (agent.pid, Signal::KILL), (supervisor, Signal::KILL)] {
        send_signal(pid, signal).unwrap();
    }
    [supervisor, agent.pid].into_iter().for_each(|pid| agent.machine.sees_the_end_of(pid));
}

#[test]
fn a_changed_branch_keeps_down_a_session_that_was_killed_in_a_hold() {
    let machine = governed(NO_CREDITS);
    Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    let check_out = |branch| machine.write("project/.git/HEAD", format!("ref: refs/heads/{branch}\n")).unwrap();
    check_out("feature");
    kill_everything(&held(&machine));
    check_out("main");
    mentions(&machine.reconcile(), "from feature to main");
    assert_eq!(machine.launches().len(), 1);
}

#[test]
fn a_held_turn_does_not_go_on_on_another_branch() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, SOON + 2)]);
    let check_out = |branch| machine.write("project/.git/HEAD", format!("ref: refs/heads/{branch}\n")).unwrap();
    check_out("feature");
    let _agent = held(&machine);
    check_out("main");
    mentions(&machine.reason_for("needs_human"), "from feature to main");
    assert!(plan.since_reset().is_empty());
}

#[test]
fn a_hold_outlasts_a_kill_of_everything() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, SOON + 2)]);
    let agent = held(&machine);
    let before = plan.requests().len();
    kill_everything(&agent);
    mentions(&machine.reconcile(), "api: brought back");
    assert!(Timestamp::now() < plan.reset(), "the machine is too slow for this test");
    machine.is_resumed_once();
    assert_eq!((plan.requests().len(), plan.since_reset().len(), plan.billed()), (before + 1, 1, 0));
}

#[test]
fn a_full_account_does_not_hold_another() {
    let machine = governed(NO_CREDITS);
    let full = Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    let other = Plan::in_folder(&machine.path("home/work"), &[five_hour(0, NOT_IN_THIS_TEST)]);
    let first = held(&machine);
    let before = full.requests().len();
    let folder = format!("CLAUDE_CONFIG_DIR={}", machine.path("home/work").display());
    let mut second = machine.start("env", &[&folder, "unpark", "run", "--name", "work", "--", "claude"]);
    second.is_delivered_to_by("bridge");
    assert!(!second.ask(LONG_TURN));
    machine.comes_to_rest();
    is_held(&first, "use_credits");
    assert_eq!((full.requests().len(), other.requests().len()), (before, 12));
}

#[test]
fn by_default_nothing_is_held_and_one_notice_tells_the_account_of_its_bill() {
    let machine = governed("");
    let plan = Plan::on(&machine, &[five_hour(80, NOT_IN_THIS_TEST)]);
    let mut agents = ["one", "two"].map(|name| linked(&machine, name, &[]));
    assert!(!agents[0].ask("work in 5 steps"));
    machine.comes_to_rest();
    assert_eq!((plan.used(), plan.billed(), logged(&machine, "billing").len()), (100, 0, 0));

    assert!(!agents[0].ask("one more"));
    mentions(&machine.notice("billing")["reason"].to_string(), "the five-hour window is full");
    assert!(!agents[1].ask("work in 3 steps"));
    machine.comes_to_rest();
    assert_eq!((plan.billed(), logged(&machine, "billing").len(), notified(&machine, "billing")), (4, 1, 1));
}

#[test]
fn a_user_who_is_present_is_never_held() {
    let machine = Machine::new().with_mods(Mods::On);
    machine.settings(&format!("{NO_CREDITS}\nquota.keep.five_hour = 50"));
    let plan = Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    assert!(!linked(&machine, "api", &[]).ask(LONG_TURN));
    assert_eq!((plan.billed(), logged(&machine, "parked").len()), (5, 0));
}
