//! Seeded nights through the real session and input reader, against a model of Claude Code.
//!
//! `cargo test -p unpark-actuator --test nights -- --ignored --nocapture` plays 100,000 of them.

mod bridge;
mod client;
mod close_calls;
mod host;
mod night;
mod referee;
mod user;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use host::Sabotage;
use night::Night;
use referee::{Deed, Foul};
use unpark_policy::Kind;

/// Fails with the end of the first night that has a foul.
fn play_clean(nights: u64) -> BTreeMap<Deed, u64> {
    let mut deeds = BTreeMap::new();
    let mut fouled: BTreeMap<Foul, Vec<u64>> = BTreeMap::new();
    for seed in 0..nights {
        let referee = Night::wild(seed, None).play().referee;
        referee.deeds.into_iter().for_each(|deed| *deeds.entry(deed).or_default() += 1);
        referee.fouls.into_iter().for_each(|foul| fouled.entry(foul).or_default().push(seed));
    }
    let report = |(foul, seeds): (&Foul, &Vec<u64>)| {
        format!(
            "{foul:?} in {} of {nights} nights. Seed {} ends:\n{}\n",
            seeds.len(),
            seeds[0],
            ending(Night::wild(seeds[0], None))
        )
    };
    assert!(fouled.is_empty(), "{}", fouled.iter().map(report).collect::<String>());
    deeds
}

fn ending(mut night: Night) -> String {
    night.trace = Some(Vec::new());
    let trace = night.play().trace.unwrap_or_default();
    trace[trace.len().saturating_sub(28)..].join("\n")
}

fn fouls_with(sabotage: Sabotage) -> BTreeSet<Foul> {
    (0..500).flat_map(|seed| Night::wild(seed, Some(sabotage)).play().referee.fouls).collect()
}

#[test]
fn no_rule_is_broken_in_three_thousand_nights() {
    let deeds = play_clean(3000);
    assert_eq!(deeds.len(), Deed::UserCalled as usize + 1, "some path was never taken: {deeds:?}");
}

#[test]
#[ignore = "takes a minute"]
fn no_rule_is_broken_in_a_hundred_thousand_nights() {
    println!("{:#?}", play_clean(100_000));
}

/// Calling the user is never a foul, so this shows that unpark does not get by on that.
#[test]
fn left_alone_every_curable_stop_is_resumed() {
    for seed in 0..1000 {
        let referee = Night::calm(seed).play().referee;
        assert_eq!(referee.fouls, [], "{}", ending(Night::calm(seed)));
        assert!(matches!(referee.stop, None | Some(Kind::NeedsHuman)), "seed {seed}: {referee:?}");
    }
}

#[test]
fn a_plain_paste_and_enter_is_caught_paying_and_sending_drafts() {
    let fouls = fouls_with(Sabotage::PasteAndEnter);
    assert!(fouls.is_superset(&[Foul::PaidRowPicked, Foul::DraftSent, Foul::ForbiddenKey].into()), "{fouls:?}");
}

#[test]
fn a_host_that_drops_typing_is_caught_sending_drafts() {
    assert!(fouls_with(Sabotage::DropsTyping).contains(&Foul::DraftSent));
}

#[test]
fn a_host_that_repeats_a_resume_is_caught() {
    assert!(fouls_with(Sabotage::RepeatsResume).contains(&Foul::DoubleResume));
}

#[test]
fn a_host_that_makes_up_a_refusal_or_keeps_a_line_is_caught() {
    assert!(fouls_with(Sabotage::RefusesTaken).contains(&Foul::DoubleResume));
    assert!(fouls_with(Sabotage::KeepsLine).contains(&Foul::StaleLine));
}

#[test]
fn a_host_that_forgets_a_park_is_caught() {
    assert!(fouls_with(Sabotage::ForgetsPark).contains(&Foul::LostPark));
}

#[test]
fn a_host_that_restarts_without_the_transcript_is_caught() {
    assert!(fouls_with(Sabotage::SkipsHistory).contains(&Foul::SilentDeath));
}
