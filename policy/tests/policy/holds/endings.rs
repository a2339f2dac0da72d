//! What ends a hold, and what keeps it past the reset.

use super::*;

#[test]
fn resume_on_one_reserve_leaves_the_other() {
    let mut session = working(keeps_of_both_windows, vec![five_hour(60.0, "5h"), weekly(70.0, "3d")]);
    ask(&mut session, 1, "20m");
    assert!(goes(&request(&mut session, Request::Resume, "21m")));
    answer(&mut session, 1, vec![five_hour(61.0, "5h"), weekly(80.0, "3d")], "22m");
    assert!(!goes(&ask(&mut session, 2, "23m")));
    assert_eq!(session.saved().resets_at(), Some(at("3d")));
}

#[test]
fn resume_lifts_the_reserve_for_one_turn_and_never_the_guard_on_credits_with_it() {
    let both = |quota: &mut QuotaSettings| [keeps_half, no_credits].iter().for_each(|set| set(quota));
    let mut session = working(both, vec![five_hour(60.0, "5h")]);
    ask(&mut session, 1, "20m");
    assert!(goes(&request(&mut session, Request::Resume, "21m")));
    answer(&mut session, 1, vec![five_hour(61.0, "5h")], "22m");
    assert!(goes(&ask(&mut session, 2, "23m")));
    answer(&mut session, 2, vec![five_hour(98.0, "5h")], "24m");
    assert!(!goes(&ask(&mut session, 3, "25m")));
    assert_eq!(guard(&session), Some(Guard::Credits));

    assert!(goes(&request(&mut session, Request::Resume, "26m")));
    answer(&mut session, 3, vec![five_hour(99.0, "5h")], "27m");
    see(&mut session, [Seen::TurnEnded, Seen::Activity(Activity::Idle)], "28m");
    see(&mut session, [prompted(Author::Background, "29m"), Seen::Activity(Activity::Busy)], "29m");
    assert!(!goes(&ask(&mut session, 4, "29m")));
}

#[test]
fn cancel_ends_the_turn_and_whatever_it_would_start() {
    let ends = |effects: &[Effect]| effects.iter().any(|effect| matches!(effect, Effect::Order(Order::End { .. })));
    let mut session = held();
    let effects = request(&mut session, Request::Cancel, "30m");
    assert!(ends(&effects) && !goes(&effects));
    assert_eq!(notices(&effects), [&Notice::Ended(Ending::Cancelled)]);
    assert!(ends(&ask(&mut session, 2, "30m 1s")));
    assert!(!session.saved().is_parked());
    assert!(!ends(&ask(&mut session, 3, "2h")));
    assert_eq!(guard(&session), Some(Guard::Credits));

    // A look at the window just before does not make that the user's own work, and a prompt just after does.
    let mut session = held();
    press_key(&mut session, "30m");
    request(&mut session, Request::Cancel, "30m 1s");
    assert!(ends(&ask(&mut session, 2, "30m 2s")));
    press_key(&mut session, "30m 3s");
    assert!(goes(&ask(&mut session, 3, "30m 4s")));
}

#[test]
fn new_settings_or_switching_off_end_a_hold() {
    let changes: [fn(&mut Rules); 2] =
        [|rules| rules.settings.quota.use_credits = true, |rules| rules.settings.enabled = false];
    for change in changes {
        let mut session = held();
        let effects = change_rules(&mut session, change, "30m");
        assert!(goes(&effects) && notices(&effects).len() == 1 && !session.saved().is_parked(), "{effects:?}");
    }
}

#[test]
fn a_pause_outlasts_the_reset() {
    let mut session = held();
    change_rules(&mut session, |rules| rules.paused_until = Some(Timestamp::MAX), "30m");
    assert!(!goes(&run_until(&mut session, "9h")));
    assert_eq!(
        (session.saved().hold.as_ref().map(|hold| &hold.cause), session.deadline()),
        (Some(&HoldCause::Pause), None)
    );
    assert!(goes(&change_rules(&mut session, |rules| rules.paused_until = None, "9h")));
}

#[test]
fn resume_on_one_hold_does_not_overrule_a_pause_at_the_end_of_the_next() {
    let both = |quota: &mut QuotaSettings| {
        no_credits(quota);
        keeps_a_fifth_of_the_week(quota);
    };
    let mut session = working(both, vec![five_hour(60.0, "5h"), weekly(85.0, "3d")]);
    ask(&mut session, 1, "20m");
    assert!(goes(&request(&mut session, Request::Resume, "21m")));
    answer(&mut session, 1, vec![five_hour(98.0, "5h"), weekly(86.0, "3d")], "22m");
    assert!(!goes(&ask(&mut session, 2, "23m")));
    change_rules(&mut session, |rules| rules.paused_until = Some(Timestamp::MAX), "30m");
    assert!(!goes(&run_until(&mut session, "9h")));
}

#[test]
fn a_step_that_joins_a_hold_does_not_hide_a_change_of_branch() {
    let goes_on = |branch| {
        let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
        feed_on_branch(&mut session, Input::Reported(Report::Ask { id: 1, missed: false }), "20m", "main");
        feed_on_branch(&mut session, Input::Reported(Report::Ask { id: 2, missed: false }), "2h", branch);
        goes(&feed_on_branch(&mut session, Input::Seen(vec![]), "5h 1s", branch))
    };
    assert_eq!(["main", "other"].map(goes_on), [true, false]);
}

#[test]
fn a_step_that_asks_again_over_a_new_link_does_not_hide_a_change_of_branch() {
    let goes_on = |branch, time| {
        let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
        let ask = || Input::Reported(Report::Ask { id: 1, missed: false });
        feed_on_branch(&mut session, ask(), "20m", "main");
        feed_on_branch(&mut session, Input::Unlinked(None), "2h", branch);
        feed_on_branch(&mut session, Input::Linked(HOLDS), "2h", branch);
        goes(&feed_on_branch(&mut session, ask(), time, branch))
            || goes(&feed_on_branch(&mut session, Input::Seen(vec![]), "5h 1s", branch))
    };
    for time in ["2h", "5h 1s"] {
        assert_eq!(["main", "other"].map(|branch| goes_on(branch, time)), [true, false], "{time}");
    }
}
