//! `usage`, and the same figures in `status`.

use std::fs;

use serde_json::{Value, json};
use unpark_policy::WindowKind::{FiveHour, Other, SevenDay};
use unpark_policy::{HoldCause, Priority};

use crate::support::*;

fn accounts(machine: &Machine) -> Value {
    machine.succeeds(&["usage", "--json"]).parse::<Value>().unwrap()["accounts"].take()
}

#[track_caller]
fn text(machine: &Machine) -> String {
    let text = machine.succeeds(&["usage"]);
    assert!(text.lines().all(|line| line.is_ascii() && line.len() <= 80), "{text}");
    text
}

fn line(machine: &Machine, options: &[&str]) -> String {
    machine.succeeds(&[&["status", "--line"], options].concat())
}

fn clock(at: Timestamp) -> String {
    at.strftime("%H:%M").to_string()
}

/// A rollout with a reply for each of these, in a window that resets in an hour.
fn codex_records(machine: &Machine, replies: &[(Timestamp, f64)], has_credits: bool) {
    let reset = in_minutes(60).as_second();
    let record = |&(at, used): &(Timestamp, f64)| {
        let window = json!({"used_percent": used, "window_minutes": 300, "resets_at": reset});
        let limits = json!({"primary": window, "credits": {"has_credits": has_credits}});
        let info = json!({"total_token_usage": {"total_tokens": at.as_second()}});
        let payload = json!({"type": "token_count", "info": info, "rate_limits": limits});
        format!("{}\n", json!({"timestamp": at, "type": "event_msg", "payload": payload}))
    };
    let path = "home/.codex/sessions/2027/01/04/rollout-2027-01-04T09-00-00-019b0000-0000-7000-8000-000000000000.jsonl";
    machine.write(path, replies.iter().map(record).collect::<String>()).unwrap();
}

#[test]
fn with_nothing_known_it_says_where_figures_come_from() {
    let machine = Machine::new();
    machine.reports("claude", ".claude", in_minutes(0), &[]);
    machine.write(machine.store().usage_dir().join("damaged.json"), "{").unwrap();
    assert_eq!(accounts(&machine), json!([]));
    for words in ["No usage is known", "through the bridge", "Codex records them"] {
        mentions(&text(&machine), words);
    }
    assert_eq!(line(&machine, &["--usage"]), "");
}

#[test]
fn each_window_has_its_bar_its_reset_and_its_pace() {
    let (machine, soon, late, now) = (Machine::new(), in_minutes(185), in_minutes(9000), in_minutes(-1));
    machine.reports("claude", ".claude", in_minutes(-30), &[(FiveHour, 10.0, soon), (SevenDay, 65.0, late)]);
    machine.reports("claude", ".claude", now, &[(FiveHour, 40.0, soon), (SevenDay, 65.0, late)]);
    let mut accounts = accounts(&machine);
    let full: Timestamp = accounts[0]["windows"][0]["full_at"].take().as_str().unwrap().parse().unwrap();
    assert!((in_minutes(59)..in_minutes(62)).contains(&full), "{full}");
    let windows = json!([
        {"kind": "five_hour", "used_percent": 40.0, "resets_at": soon, "full_at": null, "kept_percent": 0.0},
        {"kind": "seven_day", "used_percent": 65.0, "resets_at": late, "full_at": null, "kept_percent": 0.0},
    ]);
    let folder = machine.path("home/.claude");
    assert_eq!(
        accounts,
        json!([{"agent": "claude", "config_dir": folder, "as_of": now, "credits_in_use": false, "windows": windows}])
    );

    let text = text(&machine);
    let first =
        format!("Claude Code  ~/.claude\n  five-hour [########............]  40%  resets at {}, in 3h 0", clock(soon));
    assert!(text.starts_with(&first), "{text}");
    assert_eq!(text.matches("at this pace it is full at").count(), 1, "{text}");

    assert_eq!(line(&machine, &[]), "");
    let line = line(&machine, &["--usage"]);
    assert!(line.starts_with("5h 40/100 full at ") && line.ends_with(", 7d 65/100\n"), "{line}");
}

#[test]
fn old_figures_say_their_age_and_a_window_that_has_reset_says_so() {
    let (machine, then, reset) = (Machine::new(), in_minutes(-190), in_minutes(-60));
    machine.reports("claude", ".claude", then, &[(FiveHour, 100.0, reset), (SevenDay, 65.0, in_minutes(3000))]);
    let text = text(&machine);
    mentions(&text, &format!("as of {}, 3h ", clock(then)));
    mentions(&text, &format!("[....................]    -  was reset at {}\n", clock(reset)));
    assert!(!text.contains("Credits"), "{text}");
    let window =
        json!({"kind": "five_hour", "used_percent": 0.0, "resets_at": null, "full_at": null, "kept_percent": 0.0});
    assert_eq!(accounts(&machine)[0]["windows"][0], window);
    assert_eq!(line(&machine, &["--usage"]), format!("5h reset, 7d 65/100, as of {}\n", clock(then)));
}

#[test]
fn spent_credits_are_told() {
    let (machine, reset) = (Machine::new(), in_minutes(60));
    for minutes in [-2, -1] {
        machine.reports("claude", ".claude", in_minutes(minutes), &[(FiveHour, 100.0, reset)]);
    }
    assert_eq!(accounts(&machine)[0]["credits_in_use"], true);
    mentions(&text(&machine), "Credits are being spent");
    assert_eq!(line(&machine, &["--usage"]), format!("5h full until {}, on credits\n", clock(reset)));
}

#[test]
fn a_hold_shows_under_its_own_account_and_in_status() {
    let (machine, reset) = (Machine::new(), in_minutes(90));
    machine.settings("quota = { keep = { five_hour = 50 } }");
    machine.reports("claude", ".claude", in_minutes(-1), &[(FiveHour, 50.0, reset)]);
    machine.reports("claude", ".claude-work", in_minutes(-1), &[(FiveHour, 10.0, reset)]);
    let (_api, until) = (machine.holds("api", half_is_kept(), Some(reset)), clock(reset));

    let text = text(&machine);
    let (own, other) = text.split_once("\n\n").unwrap();
    mentions(own, &format!("api is held until {until}, to keep the five-hour reserve."));
    assert_eq!(accounts(&machine)[0]["windows"][0]["kept_percent"], 50.0);
    mentions(other, "[##........==========]  10%");
    assert!(other.contains("the last 50% (=) is kept for you") && !other.contains("api"), "{other}");

    assert_eq!(line(&machine, &[]), format!("api parked until {until}; 5h 50/100\n"));
    assert_eq!(
        line(&machine, &["--usage"]),
        format!("api parked until {until}; claude 5h 50/100; claude-work 5h 10/100\n")
    );
    assert_eq!(line(&machine, &["--usage", "--pane", "%1", "--socket", "elsewhere"]), "");
    let table = machine.succeeds(&["status"]);
    mentions(&table, &format!("held until {until}, 1h "));
    mentions(&table, " from now: 50% of the five-hour window is kept for you; `unpark resume api`");
    assert!(!table.contains("PRIORITY"), "{table}");
}

#[test]
fn a_session_that_waits_its_turn_is_not_called_paused() {
    let machine = Machine::new();
    let (mut docs, _lock) = machine.holds("docs", HoldCause::Priority { session: "api".parse().unwrap() }, None);
    docs.session.priority = Priority::Low;
    machine.store().save(&docs).unwrap();
    assert_eq!(line(&machine, &[]), "docs parked, others go first\n");
    let table = machine.succeeds(&["status"]);
    mentions(&table, "PRIORITY  NEXT");
    mentions(&table, "low       held: api has a higher priority");
}

#[test]
fn codex_is_read_from_its_rollouts_and_nothing_is_stored() {
    let (machine, last) = (Machine::new(), in_minutes(-1));
    machine.settings("quota = { use_credits = false }");
    codex_records(&machine, &[(in_minutes(-11), 30.0), (last, 60.0), (in_minutes(600), 5.0)], false);
    let account = accounts(&machine)[0].take();
    assert_eq!([&account["agent"], &account["as_of"]], [&json!("codex"), &json!(last)]);
    assert!(account["windows"][0]["used_percent"] == 60.0 && account["windows"][0]["full_at"].is_string(), "{account}");
    mentions(&text(&machine), "Codex can be held only between turns");
    assert!(machine.store().usages().is_empty());

    for has_credits in [false, true] {
        codex_records(&machine, &[(in_minutes(-3), 99.0), (in_minutes(-2), 100.0), (last, 100.0)], has_credits);
        assert_eq!(accounts(&machine)[0]["credits_in_use"], has_credits);
    }
}

#[test]
fn the_later_of_the_store_and_the_rollouts_counts_by_any_path_to_the_account() {
    let machine = Machine::new();
    codex_records(&machine, &[(in_minutes(-20), 30.0)], false);
    std::os::unix::fs::symlink(machine.path("home/.codex"), machine.path("home/link")).unwrap();
    machine.reports("codex", "link", in_minutes(-10), &[(FiveHour, 20.0, in_minutes(60))]);
    let used = || {
        Vec::from_iter(accounts(&machine).as_array().unwrap().iter().map(|it| it["windows"][0]["used_percent"].clone()))
    };
    assert_eq!(used(), [20.0]);
    codex_records(&machine, &[(in_minutes(-5), 45.0)], false);
    assert_eq!(used(), [45.0]);
    fs::remove_dir_all(machine.path("home/.codex/sessions")).unwrap();
    assert_eq!(used(), [20.0]);
}

#[test]
fn text_from_outside_stays_text() {
    let machine = Machine::new();
    let kind = Other("\x1b[2J#(date)%n".to_owned() + &"x".repeat(500));
    machine.reports("claude", "a\x1b[31m\n$(b)", in_minutes(-1), &[(kind, 10.0, in_minutes(10_000))]);
    machine.reports("claude", "z", in_minutes(-1), &[(FiveHour, 20.0, in_minutes(60))]);
    let text = machine.succeeds(&["usage"]);
    assert!(!text.contains('\x1b') && text.lines().all(|line| line.chars().count() <= 80), "{text}");
    assert_eq!(text.lines().count(), 5, "{text}");
    assert_eq!(line(&machine, &["--usage"]), "claude other 10/100; z 5h 20/100\n");
}
