//! `report`, from a history that the test has written, and from a real session.

use serde_json::json;
use unpark_drill::meter::{Meter, Window, WindowKind};

use super::*;

const HOSTILE: &str = "</div><img src=x><script>alert(1)</script>\x1b]0;title\x07";

fn git(machine: &Machine, script: &str) {
    let script =
        format!("git() {{ command git -c user.name=u -c user.email=u@example.com \"$@\"; }}; set -e; {script}");
    let output = machine.run("sh", &["-c", &script, "sh", HOSTILE], b"").unwrap();
    assert!(output.status.success(), "{}", said(&output));
}

/// Four sessions over the last 100 minutes, of which one has failed a task and one has made a commit.
fn write_night(machine: &Machine) {
    let now = Timestamp::now();
    let minute = |minutes: i64| now + SignedDuration::from_mins(minutes - 100);
    let mut lines = Vec::new();
    for (index, name) in (0..).zip(["api", "cli", "docs", "web"]) {
        let cwd = machine.path(if name == "api" { "project" } else { "home" });
        let about = json!({"agent": "claude", "config_dir": machine.claude_config().0, "cwd": cwd, "session_id": name});
        let window = json!({"kind": "five_hour", "percent": 20 * index + 20, "resets_at": minute(80), "rise": 20});
        let spent = |doing, from, to| json!({"spent": {"doing": doing, "from": minute(from), "to": minute(to)}});
        let events = [
            spent("working", 10 * index, 50),
            json!({"used": [window]}),
            json!({"stopped": {"label": "usage limit"}}),
            spent("parked", 50, 80),
            spent("working", 80, 100),
        ];
        lines.extend(events.map(|event| json!({"at": minute(50), "session": name, "about": about, "event": event})));
        let (state, reason) =
            if name == "web" { ("failed", Some("the check still exited with code 1")) } else { ("done", None) };
        let end = json!({"id": index + 1, "state": state, "began": minute(0), "at": minute(90), "rounds": 2, "reason": reason});
        let task = json!({"id": index + 1, "session": name, "added": minute(0), "text": HOSTILE, "until": null, "end": end, "output": HOSTILE});
        machine.write(machine.state_dir().join(format!("tasks/{}.json", index + 1)), task.to_string()).unwrap();
    }
    let day = machine.state_dir().join(format!("history/{}.jsonl", now.strftime("%F")));
    machine.write(day, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    let at = |minutes| format!("export GIT_COMMITTER_DATE='{} +0000'", minute(minutes).as_second());
    git(machine, &format!("git init -q; {}; seq 9 > a; git add a; git commit -qm 'while it was parked'", at(60)));
    git(
        machine,
        &format!(
            "{}; seq 2 11 > a; git commit -qam first; seq 3 12 > a; git commit -qa --amend -m \"$1\"; \
            seq 500 > c; git add c; git commit -qm undone; git reset -q --hard HEAD~; touch b",
            at(90)
        ),
    );
}

#[test]
fn four_sessions_fit_one_screen_with_what_needs_the_user_on_top() {
    needs!("git");
    let machine = Machine::new();
    write_night(&machine);
    let text = machine.succeeds(&["report"]);
    let lines: Vec<_> = text.lines().collect();
    assert!(lines.len() <= 22 && !text.contains(['\x1b', '\x07']), "{text}");
    assert!(lines.iter().all(|line| line.chars().count() <= 80 || line.contains("unpark run")), "{text}");
    mentions(lines[0], "1 session needs you. 3 tasks done, 1 failed.");
    assert!(
        lines[2].starts_with("web needs you: cd ")
            && lines[2].ends_with("unpark run --name web -- claude --resume web"),
        "{text}"
    );
    let row = lines.iter().find(|line| line.starts_with("api  ")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()).join(" "), "api 1 0 1 +3 -2 5h 20% 1h 10m 30m 00s 1");
    mentions(&text, "api: 1 file uncommitted");
}

#[test]
fn since_cuts_the_night_and_a_torn_line_costs_only_itself() {
    needs!("git");
    let machine = Machine::new();
    mentions(&machine.succeeds(&["report"]), "No agent has worked");
    write_night(&machine);
    let day = machine.state_dir().join("history").read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read_to_string(&day).unwrap();
    machine.write(&day, format!("{}{whole}", &whole[..40])).unwrap();
    let output = machine.unpark(&["report", "--json", "--since", "1h"]).unwrap();
    mentions(&String::from_utf8_lossy(&output.stderr), "skipped 1 unreadable line");
    let api = serde_json::from_slice::<Value>(&output.stdout).unwrap()["sessions"][1].take();
    assert!(api["name"] == "api" && (1790..=1800).contains(&api["worked_seconds"].as_i64().unwrap()), "{api}");
    machine.refuses(&["report", "--since", "2999-01-01"], 1, "in the future");
}

#[test]
fn a_real_session_gets_its_commit_its_quota_and_its_stop() {
    needs!("git");
    let machine = bridged();
    git(&machine, "git init -q; git config user.name u; git config user.email u@example.com");
    let window = Window {
        kind: WindowKind::FiveHour,
        used_percent: 10,
        percent_per_request: 4,
        time_left: SignedDuration::from_hours(1),
    };
    Meter::of(&machine.claude_config().0).start(&[window]).unwrap();
    let mut agent = machine.worker();
    agent.ask("hello");
    agent.park();
    machine.queue(&["work in 3 steps", "--until", "seq 5 > a; git add a; git commit -qm 'Add a'"]);
    agent.release();
    machine.tasks_become(&["done"]);
    agent.becomes("idle");
    let night = machine.json(&["report"])["sessions"][0].take();
    assert_eq!([&night["stops"], &night["tasks_done"], &night["needs_you"]], [&json!(1), &json!(1), &json!([])]);
    assert_eq!(night["changes"]["commits"][0]["subject"], "Add a");
    assert_eq!(night["quota_used"], json!([{"kind": "five_hour", "percent": 16}]));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs chromium in /usr/bin")]
fn the_page_has_one_axis_fits_a_phone_follows_the_theme_and_keeps_text_as_text() {
    needs!("git", "chromium");
    let machine = Machine::new();
    write_night(&machine);
    machine.succeeds(&["report", "--html", "page.html"]);
    let facts = r#"{
        axes: page.querySelectorAll(".axis").length,
        work: [...page.querySelectorAll(".strip")].map(strip => percent(strip.querySelector(".working"), strip)),
        window: percent(page.querySelector("path"), page.querySelector("svg")),
        text: page.querySelector("pre").textContent.slice(0, 42),
    }"#;
    // `web` needs the user, and so comes first.
    let expected = json!({"axes": 1, "work": [[30, 50], [0, 50], [10, 50], [20, 50]], "window": [50, 100], "text": &HOSTILE[..42]});
    assert_eq!(machine.on_a_phone("page.html", facts), expected);
}

#[test]
fn a_commit_that_is_amended_on_another_branch_or_in_a_rebase_counts_once_and_keeps_the_others() {
    needs!("git");
    let machine = Machine::new();
    write_night(&machine);
    let date = (Timestamp::now() - SignedDuration::from_mins(8)).as_second();
    git(
        &machine,
        &format!(
            "export GIT_COMMITTER_DATE='{date} +0000'; \
            for it in one two three; do echo > $it; git add $it; git commit -qm $it; done; \
            git checkout -qb other; git commit -q --amend -m 'three again'; \
            GIT_SEQUENCE_EDITOR='sed -i.old 1,2s/pick/edit/' git rebase -qi HEAD~3; \
            for it in one two; do git commit -q --amend -m \"$it again\"; git rebase --continue; done"
        ),
    );
    let report: Value = serde_json::from_str(&machine.succeeds(&["report", "--json"])).unwrap();
    let api = report["sessions"].as_array().unwrap().iter().find(|it| it["name"] == "api").unwrap();
    let subjects = Vec::from_iter(api["changes"]["commits"].as_array().unwrap().iter().map(|it| &it["subject"]));
    assert_eq!(subjects[1..], ["one again", "two again", "three again"]);
}
