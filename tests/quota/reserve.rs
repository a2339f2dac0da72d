//! `keep`.

use super::*;

#[test]
fn resume_goes_on_into_the_reserve_but_not_into_credits() {
    let machine = governed(&format!("{NO_CREDITS}\nquota.keep.five_hour = 50"));
    let plan = Plan::on(&machine, &[five_hour(30, NOT_IN_THIS_TEST)]);
    let mut agent = linked(&machine, "api", &[]);
    begin(&mut agent, "work in 20 steps");
    is_held(&agent, "50% of the five-hour window is kept for you");
    assert!((42..=54).contains(&plan.used()), "held at {}%", plan.used());

    mentions(&machine.succeeds(&["resume", "api"]), "goes on into the reserve");
    is_held(&agent, "use_credits is false");
    assert!((90..100).contains(&plan.used()), "held at {}%", plan.used());

    mentions(&machine.succeeds(&["resume", "api"]), "may spend credits");
    finishes(&agent);
    assert_eq!(plan.billed(), 3);
}

#[test]
fn the_next_turn_after_a_resume_is_held_again() {
    let machine = governed("quota.keep.five_hour = 50");
    let plan = Plan::on(&machine, &[five_hour(30, NOT_IN_THIS_TEST)]);
    let mut agent = held(&machine);
    machine.succeeds(&["resume", "api"]);
    finishes(&agent);
    agent.becomes("idle");
    begin(&mut agent, "more");
    is_held(&agent, "kept for you");
    assert_eq!(plan.requests().len(), 12);
}

#[test]
fn the_weekly_reserve_outlasts_the_reset_of_the_short_window() {
    let machine = governed("quota.keep = { five_hour = 10, seven_day = 20 }");
    // Both reserves are reached by the same request.
    let weekly = Window { kind: WindowKind::SevenDay, percent_per_request: 2, ..five_hour(70, 3 * 24 * 3600) };
    let plan = Plan::on(&machine, &[five_hour(70, 2), weekly]);
    let agent = held(&machine);
    let before = plan.requests();
    agent.is_left_alone_past(plan.reset());
    let session = is_held(&agent, "20% of the weekly window is kept for you");
    assert_eq!((session.resets_at, plan.requests().len()), (Some(before[0].windows[1].resets_at), before.len()));
}
