//! Codex is held between turns, by the usage in its rollout.

use serde_json::json;
use unpark_policy::WindowKind;
use unpark_store::Store;

use super::stand_in::WithCodex;
use crate::support::*;

const AWAY: &str = "away_after = \"0s\"";

fn without_credits() -> WithCodex {
    let codex = WithCodex::new();
    codex.settings(&format!("{AWAY}\nquota.use_credits = false"));
    codex
}

/// Each answer from now on leaves no room for another. Gives the reset.
fn all_but_full(codex: &WithCodex, seconds_left: i64) -> Timestamp {
    let reset = in_seconds(seconds_left);
    codex.steer(json!({"window": {"used_percent": 98, "resets_at": reset.as_second()}}));
    reset
}

fn after_one_turn(codex: &WithCodex, seconds_left: i64) -> (Terminal, Timestamp) {
    let window = codex.open(&["run", "--allow-prompts", "--", "codex"]);
    let reset = all_but_full(codex, seconds_left);
    codex.enter(&window, "hello");
    wait_for("the usage", || Store::at(codex.state_dir()).usages().iter().any(|(_, usage)| usage.as_of().is_some()));
    codex.steer(json!({}));
    (window, reset)
}

#[test]
fn its_usage_is_read_from_its_rollout() {
    needs!("python3");
    let codex = WithCodex::new();
    let (_window, reset) = after_one_turn(&codex, 3600);
    let [(account, usage)] = Store::at(codex.state_dir()).usages().try_into().unwrap();
    assert_eq!((&*account.agent, account.config_dir), ("codex", codex.path("home/.codex")));
    let [short, weekly] = usage.windows(Timestamp::now()).try_into().unwrap();
    assert_eq!((short.kind, short.used_percent, short.resets_at), (WindowKind::FiveHour, 98.0, Some(reset)));
    assert_eq!(weekly.kind, WindowKind::SevenDay);
}

#[test]
fn status_says_that_it_is_held_only_between_turns_where_the_settings_ask_for_holds() {
    needs!("python3");
    let codex = WithCodex::new();
    let _turn = after_one_turn(&codex, 3600);
    codex.session_in("idle", PATIENCE).unwrap();
    let admits = || codex.succeeds(&["status"]).contains("only between turns");
    assert!(!admits());
    codex.settings("quota.use_credits = false");
    wait_for("status to say so", admits);
    mentions(&codex.succeeds(&["status", "--json"]), r#""hold_point": "turns""#);
}

#[test]
fn an_outside_prompt_waits_for_the_reset() {
    needs!("python3");
    let codex = without_credits();
    let (_window, reset) = after_one_turn(&codex, 4);
    let machine: &Machine = &codex;
    std::thread::scope(|scope| {
        let answer = scope.spawn(|| machine.unpark(&["prompt", "project", "more"]).unwrap());
        mentions(&codex.reason_for("parked"), "use_credits is false");
        wait_for("the prompt to be queued", || !codex.queued_for().is_empty());
        assert!(Timestamp::now() >= reset);
        assert_eq!(answer.join().unwrap().stdout, b"Done: more\n");
    });
}

#[test]
fn a_resume_after_a_passing_error_waits_for_room() {
    needs!("python3");
    let codex = without_credits();
    let (window, reset) = after_one_turn(&codex, 3600);
    codex.fail("cut", 3600);
    codex.enter(&window, "work");
    codex.steer(json!({}));
    let is_held = |reason: &String| reason.contains("use_credits is false");
    let parked = find("the hold", || Some(codex.only_session()).filter(|it| it.reason.as_ref().is_some_and(is_held)));
    codex.comes_to_rest();
    assert_eq!((parked.resets_at, codex.queued_for()), (Some(reset), vec![]));
    codex.settings(AWAY);
    codex.has_resumed_once(&parked);
}

#[test]
fn exec_does_not_start_into_a_full_window() {
    needs!("python3");
    let codex = without_credits();
    let reset = all_but_full(&codex, 5);
    assert_eq!(codex.succeeds(&["codex", "exec", "first"]), "Done: first\n");
    codex.steer(json!({}));
    let machine: &Machine = &codex;
    std::thread::scope(|scope| {
        let output = scope.spawn(|| machine.unpark(&["codex", "exec", "second"]).unwrap());
        mentions(&codex.reason_for("parked"), "use_credits is false");
        wait_for("the second run", || codex.launches().len() == 2);
        assert!(Timestamp::now() >= reset);
        assert_eq!(output.join().unwrap().stdout, b"Done: second\n");
    });
}

#[test]
fn exec_goes_by_the_figures_that_a_plain_codex_has_left() {
    needs!("python3");
    let codex = without_credits();
    let reset = all_but_full(&codex, 5);
    assert!(codex.run("codex", &["exec", "plain"], b"").unwrap().status.success());
    codex.steer(json!({}));
    assert_eq!(codex.succeeds(&["codex", "exec", "second"]).lines().next(), Some("Done: second"));
    assert!(Timestamp::now() >= reset);
}
