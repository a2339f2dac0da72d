//! What is drawn, from records as sessions leave them.

use regex_lite::Regex;
use unpark_policy::WindowKind::{FiveHour, SevenDay};
use unpark_policy::{Logged, Role, State, Task, Topic, TurnEnd};
use unpark_store::{Record, SessionLock};

use super::*;

/// A session that lives as long as its lock.
fn session(machine: &Machine, name: &str, state: State, change: impl FnOnce(&mut Record)) -> SessionLock {
    let mut record = Record::new(name.parse().unwrap(), Role::Supervised, machine.path("home/src").join(name));
    (record.agent, record.process) = (Some("claude".into()), unpark_watcher::process::Identity::of(std::process::id()));
    (record.session.state, record.session.since) = (state, Some(in_minutes(-40)));
    change(&mut record);
    let lock = machine.store().lock_session(record.name()).unwrap().unwrap();
    machine.store().save(&record).unwrap();
    lock
}

fn queue(machine: &Machine, record: &mut Record, texts: &[&str]) {
    let add =
        |text: &&str| machine.store().add_task(record.name(), Task { text: (*text).into(), until: None }).unwrap();
    let ids = Vec::from_iter(texts.iter().map(add));
    record.session.queue = serde_json::from_value(serde_json::json!({"ids": ids})).unwrap();
}

fn night(machine: &Machine) -> Vec<SessionLock> {
    machine.settings("quota = { keep = { five_hour = 30 } }");
    machine.reports(
        "claude",
        ".claude",
        in_minutes(-1),
        &[(FiveHour, 70.0, in_minutes(130)), (SevenDay, 85.0, in_minutes(4000))],
    );
    machine.reports("codex", ".codex", in_minutes(-90), &[(FiveHour, 12.0, in_minutes(200))]);
    machine.write("home/src/web/.git/HEAD", "ref: refs/heads/fix/login\n").unwrap();
    let locks = vec![
        session(machine, "api", State::Parked, |record| {
            (record.session.resumes_at, record.session.reason) = (Some(in_minutes(130)), Some("usage limit".into()));
            queue(machine, record, &["Port the parser to the new grammar", "Update the changelog"]);
        }),
        session(machine, "docs", State::Idle, |record| {
            record.session.last_turn = Some(TurnEnd { at: in_minutes(-40), interrupted: false, superseded: false });
        }),
        session(machine, "fresh", State::Idle, |record| record.agent = Some("opencode".into())),
        session(machine, "web", State::NeedsHuman, |record| {
            record.session.reason = Some("login needed; waiting will not help".into());
        }),
        session(machine, "日本語のとても長いセッションの名前", State::Working, |record| {
            queue(machine, record, &["構文解析器を移植する \x1b[2J\n🎉 そしてテストする"]);
        }),
    ];
    for (event, detail) in [(Logged::Started, "claude (pid 7)"), (Logged::Notice(Topic::NeedsHuman), "login needed")] {
        machine.store().log(&"web".parse().unwrap(), event, detail);
    }
    locks
}

/// With every time the same, and as wide as it was.
fn timeless(overview: &Overview) -> String {
    let text = Regex::new(r"\d\d:\d\d").unwrap().replace_all(&overview.text(), "00:00").into_owned();
    let text = Regex::new(r"2h \d\dm").unwrap().replace_all(&text, "2h 00m").into_owned();
    Regex::new(r"[A-Z][a-z]{2} 00:00").unwrap().replace_all(&text, "Day 00:00").into_owned()
}

#[test]
fn with_no_sessions() {
    insta::assert_snapshot!(timeless(&Overview::open(&Machine::bare())));
}

#[test]
fn a_night_at_three_sizes() {
    let machine = Machine::new();
    let _locks = night(&machine);
    for (rows, columns) in [(24, 80), (20, 130), (14, 50)] {
        insta::assert_snapshot!(format!("{columns}_columns"), timeless(&Overview::sized(&machine, rows, columns)));
    }
}

#[test]
fn its_keys() {
    let overview = Overview::open(&Machine::bare());
    overview.after("?", "detaches. │ └");
    overview.shows("─┘");
    insta::assert_snapshot!(timeless(&overview));
}

#[test]
fn no_color_leaves_the_same_words_and_no_colour() {
    let mut machine = Machine::new();
    let _locks = night(&machine);
    let has_colour = |overview: &Overview| {
        let screen = overview.screen();
        (0..24 * 80).any(|at| screen.cell(at / 80, at % 80).unwrap().fgcolor() != vt100::Color::Default)
    };
    let coloured = Overview::open(&machine);
    machine.set_env("NO_COLOR", "1");
    let plain = Overview::open(&machine);
    assert_eq!([has_colour(&coloured), has_colour(&plain)], [true, false]);
    assert_eq!(timeless(&plain), timeless(&coloured));
}

#[test]
fn a_hundred_sessions_scroll_and_the_one_in_need_is_on_top() {
    let machine = Machine::new();
    let state = |number| if number == 77 { State::Blocked } else { State::Working };
    let _locks =
        Vec::from_iter((0..100).map(|number| session(&machine, &format!("job-{number:02}"), state(number), |_| {})));
    let overview = Overview::open(&machine);
    overview.shows("1 needs you 99 working ─ 1 of 100");
    overview.shows("> job-77");
    overview.after("G", "> job-99");
    overview.after("\x1b[5~k", "89 of 100");
    overview.after("g", "> job-77");
}

#[test]
fn a_pause_and_bad_settings_are_told_as_they_come() {
    let machine = Machine::new();
    let overview = Overview::open(&machine);
    machine.succeeds(&["pause"]);
    overview.shows("Resumes are paused");
    machine.configure("margin = = 1").unwrap();
    overview.shows("line 1");
    machine.reports("claude", ".claude", in_minutes(-1), &[(FiveHour, 41.0, in_minutes(90))]);
    overview.shows("41%");
}
