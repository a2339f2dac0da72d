//! What holds for any order of events, sensible or not.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use unpark_policy::{Action, Author, Cause, Ending, Event, Notice, Outcome, Park, Phase, Stop};

use crate::bench::*;

#[derive(Clone, Debug)]
enum Step {
    Stop {
        cause: Cause,
        marker: bool,
        subagent: bool,
        age: &'static str,
    },
    Prompt {
        by: Author,
        age: &'static str,
    },
    Answer {
        age: &'static str,
    },
    Plain(Event),
    /// The transcript is read again.
    Repeat(Index),
    Pass(&'static str),
    Jump {
        by: &'static str,
        back: bool,
    },
    Pause(&'static str),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let age = || select(&["0s", "0s", "0s", "100ms", "3s", "1m"][..]);
    let time = || select(&["50ms", "1s", "12s", "40s", "20m", "5h"][..]);
    let causes =
        vec![limit(at("1h")), limit_in_words(at("9h")), limit_without_reset(), transient(), offline(), incurable()];
    let authors = vec![Author::User, Author::Unpark, Author::Client, Author::Background];
    let rare = vec![
        Event::Typed,
        Event::ResumeNow,
        Event::Cancel,
        Event::End(Ending::Quit),
        Event::Slot(3),
        Event::NewConversation,
        Event::Obstacle("gone".into()),
        Event::Delivery(Outcome::NotYet("a question".into())),
        Event::Delivery(Outcome::Impossible("no way in".into())),
    ];
    let step = prop_oneof![
        5 => (select(causes), any::<bool>(), prop::bool::weighted(0.15), age())
            .prop_map(|(cause, marker, subagent, age)| Step::Stop { cause, marker, subagent, age }),
        2 => (select(authors), age()).prop_map(|(by, age)| Step::Prompt { by, age }),
        1 => age().prop_map(|age| Step::Answer { age }),
        2 => select(rare).prop_map(Step::Plain),
        4 => Just(Step::Plain(Event::Delivery(Outcome::Delivered))),
        2 => any::<Index>().prop_map(Step::Repeat),
        8 => time().prop_map(Step::Pass),
        1 => (time(), any::<bool>()).prop_map(|(by, back)| Step::Jump { by, back }),
        1 => time().prop_map(Step::Pause),
    ];
    prop::collection::vec(step, 1..80)
}

/// Takes one step, and gives what the policy asked for. `read` collects the events that came from files.
fn take(bench: &mut Bench, step: &Step, read: &mut Vec<Event>) -> Vec<Action> {
    let logged = bench.log.len();
    // No two records are written in the same instant.
    bench.now += span("1us");
    let now = bench.now;
    let event = match step.clone() {
        Step::Stop { cause, marker, subagent, age } => {
            let id = (!marker).then(|| read.len().to_string());
            Event::Stopped(Stop { id, at: now - span(age), cause, subagent })
        }
        Step::Prompt { by, age } => Event::Prompted { at: now - span(age), by },
        Step::Answer { age } => Event::Answered { at: now - span(age) },
        Step::Plain(event) => event,
        Step::Repeat(index) if !read.is_empty() => index.get(read).clone(),
        Step::Repeat(_) => Event::Tick,
        Step::Pass(time) => {
            bench.pass(time);
            Event::Tick
        }
        Step::Jump { by, back } => {
            bench.now += if back { -span(by) } else { span(by) };
            Event::Tick
        }
        Step::Pause(time) => {
            bench.rules.paused_until = Some(now + span(time));
            Event::Tick
        }
    };
    if matches!(step, Step::Stop { .. } | Step::Prompt { .. } | Step::Answer { .. }) {
        read.push(event.clone());
    }
    bench.send(event);
    bench.log[logged..].iter().map(|(_, action)| action.clone()).collect()
}

fn is_last_word(action: &Action) -> bool {
    matches!(action, Action::Announce(Notice::Ended(_) | Notice::GaveUp(_) | Notice::NeedsHuman(_)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_stop_is_resumed_twice_unless_the_user_asks(mut steps in steps()) {
        // These two make old records new again, if they are read again.
        steps.retain(|step| !matches!(step, Step::Jump { back: true, .. } | Step::Plain(Event::NewConversation)));
        let (mut bench, mut read) = (Bench::new(), Vec::new());
        let (mut under_way, mut delivered) = (None, BTreeSet::new());
        for step in &steps {
            if matches!(step, Step::Plain(Event::Delivery(Outcome::Delivered)))
                && under_way.take().is_some()
                && let Some(Park { stop, .. }) = bench.parking.park()
            {
                delivered.extend(stop.id.clone());
            }
            for action in take(&mut bench, step, &mut read) {
                match action {
                    Action::Resume(resume) => {
                        prop_assert!(resume.urgent || !delivered.contains(&resume.stop), "{resume:?} again");
                        prop_assert_eq!(under_way.replace(resume), None, "two deliveries at once");
                    }
                    Action::Withdraw => under_way = None,
                    _ => {}
                }
            }
            prop_assert_eq!(under_way.is_some(), bench.phase() == Some(&Phase::Delivering));
        }
    }

    #[test]
    fn no_park_ends_in_silence(steps in steps()) {
        let (mut bench, mut read) = (Bench::new(), Vec::new());
        for step in &steps {
            take(&mut bench, step, &mut read);
        }
        bench.pass("2s");
        let promise = |action: &Action| matches!(action, Action::Announce(Notice::Parked { .. }) | Action::Resume(_));
        let last = bench.log.iter().map(|(_, action)| action).rfind(|action| promise(action) || is_last_word(action));
        if last.is_some_and(promise) {
            prop_assert!(bench.phase() == Some(&Phase::Arrived) || bench.parking.park().is_some_and(Park::is_pending));
        }
        if bench.phase() == Some(&Phase::Waiting) {
            prop_assert!(bench.await_resume().is_some());
        }
    }

    #[test]
    fn nothing_is_resumed_in_a_pause_unless_the_user_asks(steps in steps()) {
        let (mut bench, mut read) = (Bench::new(), Vec::new());
        for step in &steps {
            for action in take(&mut bench, step, &mut read) {
                let unasked = matches!(action, Action::Resume(resume) if !resume.urgent);
                prop_assert!(!unasked || bench.rules.paused_until.is_none_or(|until| until <= bench.now));
            }
        }
    }

    #[test]
    fn attempts_are_bounded_whatever_came_before_and_whatever_they_meet(
        steps in steps(),
        causes in prop::collection::vec(select(vec![limit(START), limit_without_reset(), transient(), offline()]), 1..6),
    ) {
        let (mut bench, mut read) = (Bench::new(), Vec::new());
        for step in &steps {
            take(&mut bench, step, &mut read);
        }
        // Ten limits, and twelve hours of retries at 8.5 minutes or more after four shorter ones.
        let most = 1 + 10 + 4 + 85;
        let met = causes.iter().cycle().take(most + 1);
        let resumes = met.take_while(|&cause| bench.resume().inspect(|_| drop(bench.stop(cause.clone()))).is_some());
        prop_assert!(resumes.count() <= most);
    }

    #[test]
    fn a_state_that_is_stored_after_each_step_decides_the_same(mut steps in steps()) {
        // When the user last typed is not stored.
        steps.retain(|step| !matches!(step, Step::Plain(Event::Typed)));
        let [mut kept, mut stored] = [(); 2].map(|()| (Bench::new(), Vec::new()));
        for step in &steps {
            prop_assert_eq!(take(&mut kept.0, step, &mut kept.1), take(&mut stored.0, step, &mut stored.1));
            stored.0.reload();
            prop_assert_eq!(kept.0.parking.park(), stored.0.parking.park());
        }
    }
}
