//! Seeded weeks of one to eight real sessions on one metered account.
//!
//! `cargo test --release -p unpark-actuator --test weeks -- --ignored --nocapture` plays 10,000 of them.

mod host;
mod plan;
mod tally;
mod week;

use tally::Tally;
use unpark_policy::Period;
use week::{Setup, Week};

/// Steps up to the size that the manual states.
const PROMISED: Setup = Setup { largest_step: 2.0, use_credits: false, shares_usage: true, margin: None };

fn play(weeks: u64, setup: Setup) -> Tally {
    let mut sum = Tally::default();
    (0..weeks).for_each(|seed| sum.add(Week::new(seed, setup).play()));
    sum
}

fn keeps_its_promises(weeks: u64) {
    let tally = play(weeks, PROMISED);
    let shares = tally.waited_for.map(|waited| waited.percent_used());
    println!("{tally:#?}\nused of what was allowed, short and weekly: {shares:.1?}");
    assert_eq!((tally.billed, tally.announced_twice, tally.late_starts), (0, 0, 0));
    assert!(shares.iter().all(|&share| share >= 95.0) && tally.worst_overrun <= 1.0);
    assert!(tally.restarts_in_a_hold > 0 && tally.resumes > 0, "some path was never taken");
}

#[test]
fn nothing_is_billed_and_little_is_wasted_in_twenty_four_weeks() {
    keeps_its_promises(24);
}

#[test]
#[ignore = "takes minutes"]
fn nothing_is_billed_and_little_is_wasted_in_ten_thousand_weeks() {
    keeps_its_promises(10_000);
}

/// Past the stated size, the margin rests on what has been learnt.
#[test]
#[ignore = "takes a minute"]
fn larger_steps_are_seldom_billed() {
    for largest_step in [5.0, 10.0] {
        let Tally { billed, requests, waited_for, .. } = play(1000, Setup { largest_step, ..PROMISED });
        let shares = waited_for.map(|waited| waited.percent_used());
        println!("steps up to {largest_step}%: {billed} of {requests} requests billed; {shares:.1?} used");
        assert!(billed * 100 < requests);
    }
}

#[test]
fn the_default_is_caught_spending_credits() {
    assert!(play(4, Setup { use_credits: true, ..PROMISED }).billed > 0);
}

#[test]
fn sessions_that_share_nothing_are_caught_spending_credits_and_the_reserve() {
    let tally = play(8, Setup { shares_usage: false, ..PROMISED });
    assert!(tally.billed > 0 && tally.worst_overrun > 0.0, "{tally:?}");
}

#[test]
fn holds_that_end_late_are_caught() {
    assert!(play(4, Setup { margin: Some(Period::mins(5)), ..PROMISED }).late_starts > 0);
}
