//! The order in which sessions go on after a reset.

use super::*;

#[test]
fn after_a_reset_a_session_goes_once_the_higher_one_is_idle_blocked_stalled_or_gone() {
    let rests = |activity| Some(Input::Seen(vec![Seen::TurnEnded, Seen::Activity(activity)]));
    let exits = Some(Input::Exited { code: Some(1), seen: vec![] });
    let demoted = Some(Input::Request(CallerId(1), Origin::Process(1), Request::Priority(Priority::Normal)));
    for (change, time) in [
        (rests(Activity::Idle), "5h 2m"),
        (rests(Activity::Asking), "5h 2m"),
        (exits, "5h 2m"),
        (demoted, "5h 2m"),
        (None, "5h 40m"),
    ] {
        let mut usage = Usage::default();
        let [mut low, mut high] = [("low", Priority::Normal), ("high", Priority::High)].map(|(name, priority)| {
            let mut session = working(no_credits, vec![]);
            let full = Input::Seen(vec![reading(vec![five_hour(98.0, "5h")], "1m")]);
            let inputs = [
                Input::Renamed(name.parse().unwrap()),
                Input::Request(CallerId(1), Origin::Process(1), Request::Priority(priority)),
                full,
                Input::Reported(Report::Ask { id: 1, missed: false }),
            ];
            inputs.into_iter().for_each(|input| _ = share(&mut usage, &mut session, input, "20m"));
            session
        });
        let effects = share(&mut usage, &mut low, Input::Seen(vec![]), "5h 1s");
        assert!(!goes(&effects) && notices(&effects).iter().all(|notice| notice.is_repeat()));
        assert!(goes(&share(&mut usage, &mut high, Input::Seen(vec![]), "5h 1s")));
        assert!(!goes(&share(&mut usage, &mut low, Input::Seen(vec![]), "5h 1m")));
        change.into_iter().for_each(|input| _ = share(&mut usage, &mut high, input, "5h 1m"));
        assert!(goes(&share(&mut usage, &mut low, Input::Seen(vec![]), time)), "{time}");
    }
}

#[test]
fn a_session_may_count_as_stalled_at_once() {
    let mut session = held();
    change_rules(&mut session, |rules| rules.settings.stalled_after.0 = span("0s"), "30m");
    assert!(goes(&run_until(&mut session, "5h 1s")));
}
