//! Seeded nights through the real session and input reader, against a model of Claude Code.
//!
//! `cargo test -p unpark-actuator --test nights -- --ignored --nocapture` plays 100,000 of them.

mod bridge;
mod client;
mod close_calls;
mod host;
mod night;
mod referee;
mod tasks;
mod user;
mod verdicts;
mod world;

use std::collections::BTreeMap;

use client::Overlay;
use host::Sabotage;
use night::Night;
use rayon::prelude::*;
use referee::Referee;
use unpark_policy::{Kind, Notice, Reason};
use verdicts::{Deed, Foul};

/// How much of a fouled night is shown.
const TRACE_LINES: usize = 28;

/// Fails with the end of the first night that has a foul.
fn play_clean(nights: u64) -> BTreeMap<Deed, u64> {
    let mut deeds = BTreeMap::new();
    let mut fouled: BTreeMap<Foul, Vec<u64>> = BTreeMap::new();
    let play = |seed| {
        let Referee { deeds, fouls, .. } = Night::wild(seed, None).play().referee;
        (seed, deeds, fouls)
    };
    for (seed, its_deeds, fouls) in (0..nights).into_par_iter().map(play).collect::<Vec<_>>() {
        its_deeds.into_iter().for_each(|deed| *deeds.entry(deed).or_default() += 1);
        fouls.into_iter().for_each(|foul| fouled.entry(foul).or_default().push(seed));
    }
    let report = |(foul, seeds): (&Foul, &Vec<u64>)| {
        format!(
            "{foul:?} in {} of {nights} nights, first in {:?}. Seed {} ends:\n{}\n",
            seeds.len(),
            &seeds[..seeds.len().min(8)],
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
    trace[trace.len().saturating_sub(TRACE_LINES)..].join("\n")
}

fn is_caught(sabotage: Sabotage, foul: Foul) -> bool {
    (0..3000).any(|seed| Night::wild(seed, Some(sabotage)).play().referee.fouls.contains(&foul))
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

/// Only a start-up dialog, or a box that keys cannot be sure of, is an excuse for leaving a task to the user.
fn needs_user(night: &Night) -> bool {
    !night.has_bridge()
        && match &night.referee.told_of_tasks {
            Some(Notice::NeedsHuman(Reason::StartUpDialog)) => night.client.overlay == Some(Overlay::StartUp),
            Some(Notice::TasksWait(Reason::TaskCannotStart(_, why))) => **why == Reason::Draft,
            _ => false,
        }
}

/// Gives how many deaths were tried, and how many of them left tasks to the user.
fn kill_at_steps(nights: u32, stride: usize) -> (u32, u32) {
    let (mut deaths, mut left) = (0, 0);
    for night in 0..nights {
        for step in (night % stride as u32..5000).step_by(stride) {
            let seed = night.into();
            let night = Night::with_tasks(seed, Some(step)).play();
            let Referee { fouls, tasks, .. } = &night.referee;
            let is_finished = tasks.open().count() == 0 && tasks.ends.len() >= 2;
            let is_clean = fouls.is_empty() && (is_finished || needs_user(&night));
            assert!(
                is_clean,
                "seed {seed}, step {step}: {:?}\n{}",
                night.referee,
                ending(Night::with_tasks(seed, Some(step)))
            );
            if night.has_yet_to_crash() {
                break;
            }
            (deaths, left) = (deaths + 1, left + u32::from(!is_finished));
        }
    }
    (deaths, left)
}

#[test]
fn killed_after_any_effect_it_loses_no_task_and_runs_none_twice() {
    assert!(kill_at_steps(12, 23).0 > 200);
}

#[test]
#[ignore = "takes a minute"]
fn killed_after_each_effect_of_a_hundred_nights_it_loses_no_task_and_runs_none_twice() {
    let (deaths, left) = kill_at_steps(100, 1);
    println!("{deaths} deaths, of which {left} left tasks to the user");
}

#[test]
fn a_host_that_passes_every_check_or_forgets_what_it_has_sent_is_caught() {
    assert!(is_caught(Sabotage::PassesChecks, Foul::TaskNotDone));
    assert!(is_caught(Sabotage::ForgetsSending, Foul::TaskRanTwice));
}

#[test]
fn a_plain_paste_and_enter_is_caught_paying_and_sending_drafts() {
    for foul in [Foul::PaidRowPicked, Foul::DraftSent, Foul::ForbiddenKey] {
        assert!(is_caught(Sabotage::PasteAndEnter, foul), "{foul:?}");
    }
}

#[test]
fn a_host_that_drops_typing_is_caught_sending_drafts() {
    assert!(is_caught(Sabotage::DropsTyping, Foul::DraftSent));
}

#[test]
fn a_host_that_repeats_a_resume_is_caught() {
    assert!(is_caught(Sabotage::RepeatsResume, Foul::DoubleResume));
}

#[test]
fn a_host_that_makes_up_a_refusal_or_keeps_a_line_is_caught() {
    assert!(is_caught(Sabotage::RefusesTaken, Foul::DoubleResume));
    assert!(is_caught(Sabotage::KeepsLine, Foul::StaleLine));
}

#[test]
fn a_host_that_forgets_a_park_is_caught() {
    assert!(is_caught(Sabotage::ForgetsPark, Foul::LostPark));
}

#[test]
fn a_host_that_restarts_without_the_transcript_is_caught() {
    assert!(is_caught(Sabotage::SkipsHistory, Foul::SilentDeath));
}
