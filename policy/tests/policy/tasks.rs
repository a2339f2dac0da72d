//! The queue, in the cases that the simulation's nights do not hold.

use jiff::SignedDuration;
use unpark_policy::{
    Abilities, Activity, Author, CallerId, CheckEnd, CheckResult, Effect, Event, Input, Keypress, Method, Notice,
    Order, Origin, ProcessEffect, Reading, Reason, Report, Request, Response, Role, Saved, Seen, Session, State,
    StepEnd, Task, TaskId, TaskState, Verb,
};

use crate::bench::*;
use crate::host::*;
use crate::usage::five_hour;

/// It gives no answer to a ping, and so is asked for none.
const SUBMITS: Abilities =
    Abilities { submit: true, silence: true, show: false, report: false, hold: false, turns: false };

fn bridged() -> Session {
    let mut session = session(Method::Keys);
    feed(&mut session, Input::Linked(SUBMITS), at("0s"));
    session
}

fn queue(session: &mut Session, ids: &[u64], time: &str) -> Vec<Effect> {
    ids.iter().flat_map(|&id| request(session, Request::Queue(task(id)), time)).collect()
}

/// At the first of them, since 1m.
fn at_work(ids: &[u64]) -> Session {
    let mut session = bridged();
    assert_eq!(sent(&queue(&mut session, ids, "1m")).len(), 1);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::Caller, "1m")], "1m");
    session
}

fn answer(session: &mut Session, time: &str) -> Vec<Effect> {
    see(session, [Seen::Text("done".into()), answered(time), Seen::TurnEnded, Seen::Activity(Activity::Idle)], time)
}

fn sent(effects: &[Effect]) -> Vec<&str> {
    let texts = effects.iter().filter_map(|effect| match effect {
        Effect::Order(Order::Submit { text, .. }) | Effect::Run { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

fn ends(effects: &[Effect]) -> Vec<(u64, TaskState, Option<Reason>)> {
    let ends = effects.iter().filter_map(|effect| if let Effect::EndTask(end, _) = effect { Some(end) } else { None });
    ends.map(|end| (end.id.0, end.state, end.reason.clone())).collect()
}

fn refusal(effects: &[Effect]) -> Option<(u8, String)> {
    effects.iter().find_map(|effect| match effect {
        Effect::Respond(_, Response::Refused(refusal)) => Some((refusal.exit_code(), refusal.to_string())),
        _ => None,
    })
}

fn summaries(effects: &[Effect]) -> usize {
    effects.iter().filter(|it| matches!(it, Effect::ClaimSummary)).count()
}

/// Holds its work until 5h.
fn keep_from_credits(session: &mut Session, time: &str) {
    let mut rules = session.rules().clone();
    rules.settings.quota.use_credits = false;
    feed(session, Input::Rules(rules.into()), at(time));
    let reading = Reading { windows: vec![five_hour(99.0, "5h")], at: at(time), asked: Some(at(time)) };
    see(session, [Seen::Usage(reading)], time);
}

fn check_ends(session: &mut Session, started: &[Effect], code: i32, output: &str, time: &str) -> Vec<Effect> {
    let run = started.iter().find_map(|effect| if let Effect::Check { run, .. } = effect { Some(*run) } else { None });
    let result = CheckResult::new(CheckEnd::Exited(code), output.as_bytes(), Some((0, 0)));
    feed(session, Input::Checked { run: run.unwrap(), result }, at(time))
}

#[test]
fn a_task_is_saved_as_sent_before_it_goes_and_the_next_follows_its_answer_at_once() {
    let mut session = bridged();
    let effects = queue(&mut session, &[1, 2], "1m");
    let claimed = effects.iter().position(|it| matches!(it, Effect::Save(saved) if saved.queue.running().is_some()));
    let gone = effects.iter().position(|it| matches!(it, Effect::Order(Order::Submit { .. })));
    assert!(claimed.is_some() && claimed < gone, "{effects:?}");
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::Caller, "1m")], "1m");
    let effects = answer(&mut session, "5m");
    assert_eq!((ends(&effects), sent(&effects)), (vec![(1, TaskState::Done, None)], vec!["task 2"]));
    assert!(
        effects.iter().all(|it| !matches!(it, Effect::Save(saved) if saved.state != State::Working)),
        "{effects:?}"
    );
}

#[test]
fn a_check_that_fails_is_quoted_and_the_last_round_fails_the_task() {
    let mut session = at_work(&[CHECKED, 2]);
    for round in 1..4 {
        let time = format!("{}m", round + 1);
        let started = answer(&mut session, &time);
        let effects = check_ends(&mut session, &started, 2, &format!("{round} failed"), &time);
        let [prompt] = sent(&effects)[..] else { panic!("{effects:?}") };
        assert!(prompt.contains(&format!("round {} of at most 4", round + 1)), "{prompt}");
        assert!(prompt.contains("task 5000") && prompt.ends_with(&format!("```\n{round} failed\n```")), "{prompt}");
        see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::Caller, &time)], &time);
    }
    let started = answer(&mut session, "9m");
    let effects = check_ends(&mut session, &started, 2, "4 failed", "9m");
    assert_eq!(notices(&effects), [&Notice::TaskFailed(TaskId(CHECKED), Reason::OutOfRounds(CheckEnd::Exited(2), 4))]);
    assert_eq!(sent(&effects), ["task 2"]);
}

#[test]
fn a_prompt_of_the_users_in_a_park_leaves_it_to_the_check_or_else_unknown() {
    for (id, expected) in [(1, vec![(1, TaskState::Failed, Some(Reason::TaskTakenOver))]), (CHECKED, vec![])] {
        let mut session = at_work(&[id]);
        see(&mut session, [Seen::Event(Event::Stopped(record(limit(at("5h")), at("2m"))))], "2m");
        see(&mut session, [prompted(Author::User, "3m")], "3m");
        let effects = answer(&mut session, "4m");
        assert_eq!(ends(&effects), expected);
        assert_eq!(effects.iter().any(|it| matches!(it, Effect::Check { .. })), id == CHECKED);
    }
}

#[test]
fn after_an_esc_the_next_task_waits_until_the_user_is_away() {
    let mut session = at_work(&[1, 2]);
    feed(&mut session, Input::Typed(vec![Keypress::Escape], at("2m")), at("2m"));
    let effects =
        see(&mut session, [Seen::Event(Event::Interrupted { at: at("2m") }), Seen::Activity(Activity::Idle)], "2m");
    assert_eq!(ends(&effects), [(1, TaskState::Failed, Some(Reason::TaskInterrupted))]);
    assert!(sent(&run_until(&mut session, "11m 59s")).is_empty());
    assert!(session.saved().reason.as_ref().unwrap().contains("`unpark resume api`"));
    assert_eq!(sent(&run_until(&mut session, "12m")), ["task 2"]);
}

#[test]
fn a_prompt_that_never_shows_is_not_sent_again_and_the_rest_wait_for_the_user() {
    let mut session = bridged();
    queue(&mut session, &[1, 2], "1m");
    let effects = run_until(&mut session, "9h");
    assert_eq!((ends(&effects), sent(&effects)), (vec![(1, TaskState::Failed, Some(Reason::TaskLost))], vec![]));
    assert_eq!(session.saved().state, State::NeedsHuman);
    assert_eq!(sent(&request(&mut session, Request::Resume, "9h")), ["task 2"]);
}

#[test]
fn a_text_that_is_refused_is_told_once_and_fails_at_the_third_try() {
    let mut session = bridged();
    let mut effects = queue(&mut session, &[1], "1m");
    for id in 1..=3 {
        effects.extend(feed(&mut session, Input::Reported(Report::Refused { id }), at(&format!("{id}m"))));
        effects.extend(run_until(&mut session, &format!("{}m", id + 1)));
    }
    let blocked = Notice::TasksWait(Reason::TaskCannotStart(TaskId(1), Reason::BridgeRefused.into()));
    assert_eq!(notices(&effects), [&blocked, &Notice::TaskFailed(TaskId(1), Reason::BridgeRefused)]);
    assert_eq!(sent(&effects).len(), 3);
}

#[test]
fn a_task_is_held_before_it_is_sent_and_a_cancel_keeps_it() {
    let mut session = session(BY_COMMAND);
    keep_from_credits(&mut session, "1s");
    assert!(sent(&queue(&mut session, &[1], "1m")).is_empty());
    assert_eq!((session.saved().state, session.saved().queue.running()), (State::Parked, None));
    request(&mut session, Request::Cancel, "2m");
    assert!(sent(&run_until(&mut session, "6h")).is_empty());
    assert_eq!(sent(&request(&mut session, Request::Resume, "6h")), ["task 1"]);
}

#[test]
fn a_turn_of_the_users_that_got_ahead_of_the_command_does_not_end_the_task() {
    let mut session =
        session(Method::Command { warm_up: SignedDuration::from_secs(12), prompts: true, prepares: false });
    queue(&mut session, &[1], "1m");
    feed(&mut session, Input::Ran { run: 1, fault: None }, at("1m"));
    feed(&mut session, Input::Typed(vec![Keypress::Enter], at("1m 2s")), at("1m 2s"));
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "1m 2s")], "1m 2s");
    assert_eq!(ends(&answer(&mut session, "2m")), []);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "2m 8s")], "2m 8s");
    let effects = [answer(&mut session, "3m"), run_until(&mut session, "4m")];
    assert_eq!(effects.each_ref().map(|it| ends(it)), [vec![], vec![(1, TaskState::Done, None)]]);
}

#[test]
fn an_outside_prompt_gets_its_own_answer_between_two_tasks() {
    let mut session = at_work(&[1, 2]);
    call(&mut session, Verb::Prompt("outside".into()), "2m");
    assert_eq!(sent(&answer(&mut session, "3m")), ["outside"]);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::Caller, "3m")], "3m");
    let effects = answer(&mut session, "4m");
    assert!(effects.iter().any(|it| matches!(it, Effect::Respond(_, Response::Answer(it)) if it.text == "done")));
    assert_eq!((ends(&effects), sent(&effects)), (vec![], vec!["task 2"]));
}

#[test]
fn an_agent_with_tasks_is_not_closed_as_idle() {
    let mut session = bridged();
    let rules = unpark_policy::Rules { paused_until: Some(at("3d")), ..session.rules().clone() };
    feed(&mut session, Input::Rules(rules.into()), at("0s"));
    queue(&mut session, &[1], "1m");
    let effects = run_until(&mut session, "3d");
    assert!(effects.iter().all(|it| !matches!(it, Effect::Process(ProcessEffect::Signal(_)))));
    assert_eq!(sent(&effects), ["task 1"]);
}

#[test]
fn a_task_that_keeps_killing_its_agent_is_left_to_the_user() {
    let mut session = at_work(&[1]);
    for death in 1..=4 {
        let (died, back) = (format!("{death}h"), format!("{death}h 1m"));
        feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at(&died));
        assert_eq!(session.saved().awaits_revival(), death < 4);
        if death < 4 {
            session = start(session.saved().clone().reopened(Role::Supervised, at(&died)), Method::Keys);
            feed(&mut session, Input::Linked(SUBMITS), at(&died));
            assert_eq!(
                sent(&run_until(&mut session, &format!("{died} 5s"))),
                ["[unpark] Continue where you left off."]
            );
            let busy = Seen::Activity(Activity::Busy);
            see(&mut session, [busy, prompted(Author::Unpark, &back), Seen::ToolCalled, answered(&back)], &back);
        }
    }
    assert_eq!((session.saved().state, session.saved().queue.running()), (State::NeedsHuman, Some(TaskId(1))));
}

#[test]
fn keys_that_died_with_their_process_are_not_mistaken_for_a_prompt_in_the_next() {
    let mut session = session(Method::Keys);
    queue(&mut session, &[1], "1m");
    assert_eq!(session.saved().queue.running(), Some(TaskId(1)));
    feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at("1m"));
    session = start(session.saved().clone().reopened(Role::Supervised, at("2m")), Method::Keys);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::User, "2m")], "2m");
    assert_eq!((session.saved().queue.running(), session.saved().queue.ids().count()), (None, 1));
}

#[test]
fn who_may_add_what() {
    let (plain, checked) = (task(1), task(CHECKED));
    for (origin, task, allows, code) in [
        (Origin::Process(1), &plain, false, Some(77)),
        (Origin::Agent(1), &plain, false, Some(77)),
        (Origin::User, &plain, false, None),
        (Origin::Agent(1), &plain, true, None),
        (Origin::Process(1), &checked, true, None),
        (Origin::Agent(1), &checked, true, Some(77)),
        (Origin::User, &checked, true, Some(77)),
    ] {
        let mut session = bridged();
        request(&mut session, Request::AllowPrompts(allows), "1s");
        let effects =
            feed(&mut session, Input::Request(CallerId(1), origin.clone(), Request::Queue(task.clone())), at("2s"));
        assert_eq!(refusal(&effects).map(|(code, _)| code), code, "{origin} {allows}");
        assert_eq!(session.saved().queue.is_empty(), code.is_some());
    }
}

#[test]
fn past_a_limit_a_task_is_refused_with_the_way_out() {
    let mut session = at_work(&[1]);
    assert_eq!(refusal(&queue(&mut session, &Vec::from_iter(2..=1001), "2m")), None);
    assert!(refusal(&queue(&mut session, &[1002], "2m")).unwrap().1.contains("1000 tasks waiting"));
    let long = Task { text: "x".repeat(121 << 10), until: None };
    let effects = request(&mut crate::host::session(BY_COMMAND), Request::Queue(long), "1m");
    assert!(refusal(&effects).unwrap().1.contains("120 KiB"));
}

#[test]
fn an_esc_in_a_turn_that_may_be_the_users_is_not_taken_for_the_tasks() {
    let mut session =
        session(Method::Command { warm_up: SignedDuration::from_secs(12), prompts: true, prepares: false });
    queue(&mut session, &[1], "1m");
    feed(&mut session, Input::Ran { run: 1, fault: None }, at("1m"));
    feed(&mut session, Input::Typed(vec![Keypress::Enter], at("1m 2s")), at("1m 2s"));
    let interrupted = Seen::Event(Event::Interrupted { at: at("1m 3s") });
    see(&mut session, [prompted(Author::User, "1m 2s"), interrupted], "1m 3s");
    assert_eq!(ends(&run_until(&mut session, "2m")), [(1, TaskState::Failed, Some(Reason::TaskInDoubt))]);
}

#[test]
fn a_failed_check_waits_for_the_rounds_own_background_work_but_not_for_ever() {
    let mut session = at_work(&[CHECKED]);
    let ends_turn =
        [Seen::Text("waiting".into()), answered("2m"), Seen::TurnEnded, Seen::Activity(Activity::Background)];
    let started = see(&mut session, ends_turn, "2m");
    let mut effects = check_ends(&mut session, &started, 1, "not yet", "2m");
    effects.extend(run_until(&mut session, "11m 59s"));
    assert!(sent(&effects).is_empty() && effects.iter().all(|it| !matches!(it, Effect::Check { .. })));
    let started = run_until(&mut session, "12m");
    assert_eq!(sent(&check_ends(&mut session, &started, 1, "not yet", "12m")).len(), 1);
}

#[test]
fn a_queue_that_comes_to_wait_for_the_user_says_so_and_claims_the_summary() {
    let stop = Seen::Event(Event::Stopped(record(incurable(), at("2m"))));
    for effects in [see(&mut at_work(&[1]), [stop], "2m"), request(&mut at_work(&[1]), Request::Exclude(true), "2m")] {
        assert_eq!((summaries(&effects), notices(&effects).len()), (1, 1), "{effects:?}");
    }
}

#[test]
fn a_cancel_lets_the_turn_end_and_starts_no_further_task() {
    let mut session = at_work(&[1, 2]);
    request(&mut session, Request::Cancel, "2m");
    let effects = answer(&mut session, "3m");
    assert_eq!((ends(&effects), sent(&effects)), (vec![(1, TaskState::Done, None)], vec![]));
    assert_eq!(sent(&request(&mut session, Request::Resume, "4m")), ["task 2"]);
}

#[test]
fn a_dead_turn_that_could_not_be_revived_is_resumed_when_the_user_reopens_it() {
    let mut session = at_work(&[1]);
    feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at("2m"));
    feed(&mut session, Input::RevivalChecked { place: None, obstacle: Some(Reason::WasAdopted) }, at("3m"));
    assert_eq!(session.saved().state, State::NeedsHuman);
    let mut session = start(session.saved().clone().reopened(Role::Supervised, at("1h")), Method::Keys);
    feed(&mut session, Input::Linked(SUBMITS), at("1h"));
    assert_eq!(sent(&run_until(&mut session, "1h 5s")), ["[unpark] Continue where you left off."]);
}

#[test]
fn a_dead_turn_whose_task_was_removed_is_not_resumed_when_the_user_reopens_it() {
    let mut session = at_work(&[1]);
    feed(&mut session, Input::Exited { code: Some(137), seen: vec![] }, at("2m"));
    feed(&mut session, Input::RevivalChecked { place: None, obstacle: Some(Reason::WasAdopted) }, at("3m"));
    request(&mut session, Request::Unqueue(TaskId(1)), "4m");
    let mut session = start(session.saved().clone().reopened(Role::Supervised, at("1h")), Method::Keys);
    let mut effects = feed(&mut session, Input::Linked(SUBMITS), at("1h"));
    effects.extend(run_until(&mut session, "2h"));
    assert_eq!(sent(&effects), [""; 0]);
}

#[test]
fn a_cancel_that_comes_after_the_resume_still_starts_no_further_task() {
    let mut session = at_work(&[1, 2]);
    let stop = Seen::Event(Event::Stopped(record(limit(at("1h")), at("2m"))));
    see(&mut session, [stop, Seen::TurnEnded, Seen::Activity(Activity::Idle)], "2m");
    assert_eq!(sent(&request(&mut session, Request::Resume, "3m")), ["[unpark] Continue where you left off."]);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::Unpark, "3m")], "3m");
    let effects = request(&mut session, Request::Cancel, "4m");
    assert!(notices(&effects).iter().any(|it| matches!(it, Notice::TasksWait(_))), "{effects:?}");
    let effects = answer(&mut session, "5m");
    assert_eq!((ends(&effects), sent(&effects)), (vec![(1, TaskState::Done, None)], vec![]));
    assert_eq!(sent(&request(&mut session, Request::Resume, "6m")), ["task 2"]);
}

#[test]
fn a_prompt_lifts_a_cancel_after_the_clock_has_been_set_back_but_an_old_one_does_not() {
    let mut session = start(at_work(&[1, 2]).saved().clone().reopened(Role::Supervised, at("5h")), Method::Keys);
    request(&mut session, Request::Cancel, "5h");
    see(&mut session, [prompted(Author::User, "1h")], "2h");
    assert!(session.saved().queue.is_halted());
    see(&mut session, [prompted(Author::User, "3h")], "3h");
    assert!(!session.saved().queue.is_halted());
}

#[test]
fn after_a_cancel_the_summary_waits_for_the_task_that_is_running() {
    let mut session = at_work(&[1]);
    assert_eq!(summaries(&request(&mut session, Request::Cancel, "2m")), 0);
    assert_eq!(summaries(&answer(&mut session, "3m")), 1);
}

#[test]
fn a_turn_that_a_hold_has_ended_is_not_taken_for_an_esc_when_it_is_read_again() {
    let mut session = at_work(&[CHECKED]);
    feed(&mut session, Input::Linked(Abilities { hold: true, ..SUBMITS }), at("2m"));
    keep_from_credits(&mut session, "2m");
    feed(&mut session, Input::Reported(Report::Ask { id: 1, missed: false }), at("3m"));
    let cut = [prompted(Author::Caller, "1m"), Seen::Event(Event::Interrupted { at: at("4m") })];
    let end = StepEnd { answered: false, aborted: false, windows: vec![] };
    feed(&mut session, Input::Reported(Report::Stepped { id: 1, end }), at("4m"));
    feed(&mut session, Input::Exited { code: Some(137), seen: vec![cut[1].clone()] }, at("4m"));
    feed(&mut session, Input::RevivalChecked { place: None, obstacle: Some(Reason::WasAdopted) }, at("5m"));
    assert_eq!(session.saved().state, State::NeedsHuman);

    let mut session = start(session.saved().clone().reopened(Role::Supervised, at("6h")), Method::Keys);
    feed(&mut session, Input::Linked(SUBMITS), at("6h"));
    see(&mut session, cut, "6h");
    assert_eq!(sent(&request(&mut session, Request::Resume, "6h 1m")), ["[unpark] Continue where you left off."]);
    see(&mut session, [Seen::Activity(Activity::Busy), prompted(Author::Unpark, "6h 1m")], "6h 1m");
    let started = answer(&mut session, "7h");
    assert_eq!(ends(&started), []);
    assert_eq!(ends(&check_ends(&mut session, &started, 0, "", "7h")), [(CHECKED, TaskState::Done, None)]);
}

fn in_background(role: Role) -> Session {
    let saved = Saved { allow_prompts: true, background: true, ..Saved::new("api".parse().unwrap(), role, START) };
    let mut session = start(saved, Method::Keys);
    feed(&mut session, Input::Linked(Abilities { hold: true, ..SUBMITS }), at("0s"));
    session
}

fn respawns(effects: &[Effect]) -> bool {
    effects.iter().any(|it| matches!(it, Effect::Respawn))
}

#[test]
fn a_background_process_that_is_closed_in_a_pause_is_started_again_for_its_task() {
    let mut session = in_background(Role::Adopted);
    let rules = unpark_policy::Rules { paused_until: Some(at("3h")), ..session.rules().clone() };
    feed(&mut session, Input::Rules(rules.into()), at("0s"));
    queue(&mut session, &[1], "1m");
    let mut effects = see(&mut session, [Seen::RunsIn(None)], "1h");
    effects.extend(run_until(&mut session, "2h 59m"));
    assert!(notices(&effects).is_empty() && !respawns(&effects), "{effects:?}");
    assert!(respawns(&run_until(&mut session, "3h")));
}

#[test]
fn a_background_conversation_that_the_user_stops_is_not_started_again_for_its_tasks() {
    for role in [Role::Adopted, Role::Supervised] {
        let mut session = in_background(role);
        keep_from_credits(&mut session, "1s");
        queue(&mut session, &[1], "1m");
        assert_eq!(session.saved().state, State::Parked);
        let mut effects = see(&mut session, [Seen::RunsIn(None), Seen::Dismissed], "2m");
        effects.extend(run_until(&mut session, "9h"));
        assert!(!respawns(&effects) && ends(&effects).is_empty(), "{effects:?}");
        assert_eq!(notices(&effects).iter().filter(|it| matches!(it, Notice::TasksWait(_))).count(), 1, "{effects:?}");
    }
}
