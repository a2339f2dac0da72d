//! What ends a park, and what does not.

use unpark_policy::{Action, Author, Cause, Ending, Event, Notice, Phase, Reset, Stop};

use crate::bench::*;

/// Parked at the start until "1h", and now at "10m".
fn parked(subagent: bool) -> Bench {
    let mut bench = Bench::new();
    bench.send(Event::Stopped(Stop { subagent, ..record(limit(at("1h")), START) }));
    bench.pass("10m");
    bench
}

#[test]
fn each_ending_is_announced_and_no_resume_follows() {
    let now = at("10m");
    for (event, ending) in [
        (Event::Prompted { at: now, by: Author::User }, Ending::UserPrompted),
        (Event::Prompted { at: now, by: Author::Client }, Ending::ClientContinued),
        (Event::Answered { at: now }, Ending::WorkWentOn),
        (Event::NewConversation, Ending::NewConversation),
        (Event::ClientWaitCancelled { at: now }, Ending::UserEscaped),
        (Event::Cancel, Ending::Cancelled),
        (Event::End(Ending::Quit), Ending::Quit),
    ] {
        let mut bench = parked(false);
        bench.send(event);
        assert_eq!(bench.notices()[1..], [&Notice::Ended(ending)]);
        assert_eq!(bench.await_resume(), None, "{ending:?}");
    }
}

#[test]
fn an_ending_withdraws_a_delivery_under_way() {
    let mut bench = parked(false);
    bench.await_resume();
    assert_eq!(
        bench.prompt(Author::Client),
        [Action::Withdraw, Action::Announce(Notice::Ended(Ending::ClientContinued))]
    );
}

#[test]
fn nothing_else_ends_a_park() {
    let now = at("10m");
    for event in [
        Event::Typed,
        Event::Prompted { at: now, by: Author::Background },
        Event::Interrupted { at: now },
        Event::Restarted,
        Event::Prompted { at: START - span("1s"), by: Author::User },
        Event::Answered { at: START - span("1s") },
        Event::ClientWaitCancelled { at: START - span("1s") },
    ] {
        let mut bench = parked(false);
        assert_eq!(bench.send(event.clone()), [], "{event:?}");
        assert_eq!(bench.await_resume(), Some(span("50m 500ms")), "{event:?}");
    }
}

#[test]
fn a_crash_keeps_the_park_and_its_delivery_starts_again() {
    let mut bench = parked(false);
    bench.await_resume();
    bench.reload();
    assert!(matches!(&bench.send(Event::Restarted)[..], [Action::Resume(resume)] if resume.attempt == 1));
}

#[test]
fn a_resumed_turn_ends_the_park_with_its_answer_or_its_interruption() {
    let now = at("2h");
    for (event, ending) in
        [(Event::Answered { at: now }, Ending::Resumed), (Event::Interrupted { at: now }, Ending::Interrupted)]
    {
        let mut bench = parked(false);
        bench.resume();
        bench.jump_to(now);
        assert_eq!(bench.send(event), [Action::Announce(Notice::Ended(ending))]);
    }
}

#[test]
fn the_main_threads_answer_does_not_end_a_subagents_park() {
    let mut bench = parked(true);
    bench.prompt(Author::Background);
    assert_eq!(bench.answer(), []);
    assert_eq!(bench.resume(), Some(span("50m 500ms")));
    assert_eq!(bench.answer(), [Action::Announce(Notice::Ended(Ending::Resumed))]);
}

#[test]
fn an_answer_ends_a_subagents_park_only_once_a_rounded_reset_has_surely_passed() {
    for (exact, passed, ends) in [(true, "11s", true), (false, "11s", false), (false, "1m 10s", true)] {
        let (mut bench, reset) = (Bench::new(), Some(Reset { at: at("10s"), exact }));
        let stop = Stop { subagent: true, ..record(Cause { reset, ..limit(START) }, START) };
        bench.send(Event::Stopped(stop));
        bench.pass(passed);
        let answer = Event::Answered { at: at(passed) };
        assert_eq!(bench.send(answer).contains(&Action::Announce(Notice::Ended(Ending::WorkWentOn))), ends, "{passed}");
    }
}

#[test]
fn a_cancel_silences_the_client_and_holds_for_stops_that_the_user_did_not_cause() {
    let mut bench = parked(false);
    assert!(bench.send(Event::Cancel).contains(&Action::SilenceClient));
    bench.prompt(Author::Background);
    bench.pass("1s");
    assert_eq!(bench.stop(limit(at("1h"))), [Action::Withdraw, Action::SilenceClient]);
    assert_eq!(bench.await_resume(), None);
    bench.send(Event::ResumeNow);
    assert_eq!(bench.phase(), Some(&Phase::Delivering));
}

#[test]
fn a_cancel_does_not_reach_the_users_next_turn_though_its_marker_comes_first() {
    let mut bench = parked(false);
    bench.send(Event::Cancel);
    bench.pass("10m");
    bench.send(Event::Stopped(marker(limit_in_words(at("1h")), bench.now)));
    bench.send(Event::Prompted { at: bench.now - span("200ms"), by: Author::User });
    bench.send(Event::Stopped(record(limit(at("1h")), bench.now - span("20ms"))));
    assert_eq!(bench.await_resume(), Some(span("40m 500ms")));
    assert_eq!(bench.silences(), [at("10m")], "a second Esc would be taken for the user's, and cancel this park");
}

#[test]
fn a_late_prompt_lifts_only_a_cancel_that_came_before_it() {
    for (prompted, resumed) in [("9m 59s", false), ("10m 1s", true)] {
        let mut bench = parked(false);
        bench.send(Event::Cancel);
        bench.pass("2s");
        bench.send(Event::Stopped(marker(transient(), bench.now)));
        bench.pass("3s");
        bench.send(Event::Prompted { at: at(prompted), by: Author::User });
        assert_eq!(bench.await_resume().is_some(), resumed);
    }
}

#[test]
fn an_esc_for_the_clients_wait_is_withdrawn_with_its_park() {
    let mut bench = parked(false);
    bench.send(Event::Cancel);
    assert_eq!(bench.prompt(Author::User), [Action::Withdraw]);
}
