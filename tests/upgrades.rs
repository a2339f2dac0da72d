//! Sessions and stored files outlive the build that made them.
//!
//! The files in `format-1/` are frozen. A change that makes one of these tests fail would strand a user's parked
//! session, so it is the code that has to give way.

use std::fs;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::{io, thread};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use unpark_hook::Marker;
use unpark_policy::Usage;
use unpark_protocol::{self as wire, Frame, Frames};
use unpark_store::{Account, HistoryEntry, JournalEntry, Record, Store, TaskFile};

use crate::support::*;

const RECORD: &str = include_str!("format-1/session.json");
const TRANSCRIPT: &str = include_str!("format-1/transcript.jsonl");
const MARKER: &str = include_str!("format-1/marker.json");
const JOURNAL: &str = include_str!("format-1/journal.jsonl");
const HELD_RECORD: &str = include_str!("format-1/session-held.json");
const HELD_TRANSCRIPT: &str = include_str!("format-1/transcript-held.jsonl");
const HELD_JOURNAL: &str = include_str!("format-1/journal-held.jsonl");
const TASKS_RECORD: &str = include_str!("format-1/session-tasks.json");
const TASK: &str = include_str!("format-1/task.json");
const FAILED_TASK: &str = include_str!("format-1/task-failed.json");
const LAST_SUMMARY: &str = include_str!("format-1/last-summary.json");
const HISTORY: &str = include_str!("format-1/history.jsonl");
const USAGE: &str = include_str!("format-1/usage.json");
const SETTINGS: &str = include_str!("format-1/config.toml");
const INSTALLED_HOOK: &str = include_str!("format-1/settings.json");
const BRIDGE_MANIFEST: &str = include_str!("format-1/bridge-manifest.json");
const BRIDGE_SAYS: &str = include_str!("format-1/bridge-link.jsonl");

/// Stands between the next caller and the only session, and rewrites the caller's first message as another build might.
fn as_another_build(machine: &Machine, command: &[&str], rewrite: fn(&mut Value)) -> (Option<i32>, String) {
    let socket = machine.state_dir().join(format!("sockets/{}.sock", machine.only_session().supervisor_pid.unwrap()));
    let moved = machine.path("run/session.sock");
    fs::rename(&socket, &moved).unwrap();
    let (listener, mut session) = (UnixListener::bind(&socket).unwrap(), UnixStream::connect(&moved).unwrap());
    thread::spawn(move || {
        let (mut caller, mut frames) = (listener.accept().unwrap().0, Frames::default());
        let Ok(Some(Frame::Message(hello))) = frames.read_from(&caller, &mut [0; 4096]) else { return };
        let mut hello = wire::decode(hello).unwrap();
        rewrite(&mut hello);
        session.write_all(&wire::encode(&hello)).unwrap();
        io::copy(&mut session, &mut caller).unwrap();
    });
    let mut window = machine.terminal("unpark", command).unwrap();
    let status = window.wait(PATIENCE).unwrap();
    fs::rename(moved, socket).unwrap();
    (status.code(), window.text())
}

#[test]
fn another_protocol_or_an_unknown_request_is_refused_and_the_session_lives_on() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    let rewrites: [fn(&mut Value); 3] = [
        |hello| hello["protocol"] = json!(wire::PROTOCOL + 1),
        |hello| hello["protocol"] = json!(wire::PROTOCOL - 1),
        |hello| hello["request"] = json!({"teleport": {"to": "tomorrow"}}),
    ];
    for rewrite in rewrites {
        for command in ["attach", "stop", "cancel"] {
            let (code, refusal) = as_another_build(&machine, &[command, "project"], rewrite);
            assert_eq!(code, Some(1), "{command}: {refusal}");
            mentions(&refusal, &format!("runs under unpark {} (protocol {})", wire::VERSION, wire::PROTOCOL));
            mentions(&refusal, "quit its program and start it again");
        }
    }
    assert!(agent.becomes("parked").attached);
    agent.release();
    agent.resumes(Via::Keys);
}

/// Puts copies of both programs in `home/tools` as an installer does, so that the earlier files are unlinked.
fn install(machine: &Machine) -> String {
    let tools = machine.path("home/tools");
    let script = r#"mkdir -p "$0" && cp "$@" . && mv unpark unpark-hook "$0""#;
    let programs = [env!("CARGO_BIN_EXE_unpark"), env!("CARGO_BIN_EXE_unpark-hook")];
    let copied = machine.run("sh", &["-c", script, tools.to_str().unwrap(), programs[0], programs[1]], b"").unwrap();
    assert!(copied.status.success(), "{}", said(&copied));
    tools.join("unpark").display().to_string()
}

#[test]
fn a_session_is_attached_to_and_resumed_after_its_program_file_is_replaced() {
    let machine = Machine::new();
    machine.settings(ON_EVENT);
    let unpark = install(&machine);
    let mut agent = machine.start(&unpark, &["claude"]);
    agent.ask("before the upgrade");
    let supervisor = agent.supervisor();
    install(&machine);

    agent.park();
    machine.notice("parked");
    agent.window.hang_up();
    wait_for("the window to be gone", || !machine.only_session().attached);
    agent.window = machine.terminal(&unpark, &["attach"]).unwrap();
    shows(&agent.window, "Done: before the upgrade");
    agent.release();
    agent.resumes(Via::Keys);
    assert!(!agent.ask("after the upgrade"));
    assert_eq!(agent.supervisor(), supervisor);
}

#[test]
fn an_observer_still_sends_notices_after_its_program_file_is_replaced() {
    let machine = Machine::new();
    machine.settings(ON_EVENT);
    let unpark = install(&machine);
    let mut agent = machine.start("claude", &[]);
    agent.ask("hello");
    mentions(&said(&machine.run(&unpark, &["reconcile"], b"").unwrap()), "adopted");
    install(&machine);
    agent.stop_on(Conditions::failing(Fault::Billing));
    machine.notice("needs_human");
}

/// Whether `new` has all that `old` has. It may have gained fields.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

/// Reads `text` as it is, and then with a later build's field in each of `objects`.
#[track_caller]
fn opens_whole<T: Serialize + DeserializeOwned>(text: &str, objects: &[&str]) {
    let frozen: Value = text.parse().unwrap();
    let mut later = frozen.clone();
    for pointer in objects {
        later.pointer_mut(pointer).unwrap()["added_later"] = json!([1]);
    }
    for stored in [frozen.clone(), later] {
        let read = json!(serde_json::from_value::<T>(stored).unwrap());
        assert!(keeps(&read, &frozen), "{read:#}");
    }
}

#[test]
fn stored_files_of_format_1_open_whole_and_may_gain_fields() {
    let within_record = "/process /pane /conversation /exit /recipe /place /policy /policy/spent /policy/park \
        /policy/park/stop /policy/park/stop/cause /policy/park/stop/cause/reset";
    opens_whole::<Record>(RECORD, &within_record.split(' ').chain([""]).collect::<Vec<_>>());
    opens_whole::<Marker>(MARKER, &[""]);
    opens_whole::<JournalEntry>(JOURNAL, &[""]);
    opens_whole::<Record>(HELD_RECORD, &["/hold", "/hold/cause"]);
    opens_whole::<JournalEntry>(HELD_JOURNAL, &["", "/hold", "/hold/cause"]);
    opens_whole::<Record>(TASKS_RECORD, &["/queue", "/queue/first", "/queue/first/stage/working", "/stretch"]);
    opens_whole::<TaskFile>(TASK, &["", "/until"]);
    opens_whole::<TaskFile>(FAILED_TASK, &["/end"]);
    opens_whole::<Timestamp>(LAST_SUMMARY, &[]);
    HISTORY.lines().for_each(|line| opens_whole::<HistoryEntry>(line, &[""]));
    let mut usage: Value = USAGE.parse().unwrap();
    usage.as_object_mut().unwrap().retain(|key, _| key != "agent" && key != "config_dir");
    opens_whole::<Usage>(&usage.to_string(), &["", "/windows/0", "/windows/0/base", "/steps/0", "/demands/api"]);
}

#[test]
fn what_a_rename_stores_in_format_1_opens_whole() {
    opens_whole::<Record>(include_str!("format-1/session-renamed.json"), &["", "/last_turn"]);
    opens_whole::<JournalEntry>(include_str!("format-1/journal-renamed.jsonl"), &[""]);
    opens_whole::<JournalEntry>(include_str!("format-1/journal-renamed-with-start.jsonl"), &[""]);
    opens_whole::<HistoryEntry>(include_str!("format-1/history-renamed.jsonl"), &["", "/event/renamed"]);
}

#[test]
fn what_setup_wrote_in_format_1_still_works_and_is_taken_out() {
    let machine = Machine::bare();
    restore(&machine, "home/.bashrc", include_str!("format-1/bashrc"));
    let settings = machine.configure(include_str!("format-1/config-by-setup.toml")).unwrap();
    mentions(&machine.succeeds(&["config"]), "use_credits = false");
    let tab = r#". ~/.bashrc; COMP_WORDS=(unpark repo) COMP_CWORD=1; _unpark unpark repo; echo "${COMPREPLY[@]}""#;
    assert_eq!(said(&machine.run("bash", &["-c", tab], b"").unwrap()), "report\n");
    machine.succeeds(&["uninstall"]);
    assert!(!settings.exists() && !machine.path("home/.bashrc").exists());
}

#[test]
fn every_state_and_phase_of_format_1_still_reads() {
    let (at, reason) = (json!({"at": "2026-03-03T03:00:05Z"}), json!({"reason": "why"}));
    let phases = json!(["waiting", "delivering", {"sent": at}, "arrived", "cancelled", {"needs_human": reason}, {"gave_up": reason}]);
    let states =
        json!(["starting", "working", "idle", "blocked", "parked", "resuming", "needs_human", "gave_up", "exited"]);
    for (pointer, values) in [
        ("/policy/park/phase", phases),
        ("/state", states),
        ("/role", json!(["supervised", "headless", "adopted"])),
        ("/policy/park/stop/cause/kind", json!(["usage_limit", "transient", "needs_human"])),
        ("/recipe/command", json!([{"Err": "why"}])),
    ] {
        for value in values.as_array().unwrap() {
            let mut record: Value = RECORD.parse().unwrap();
            *record.pointer_mut(pointer).unwrap() = value.clone();
            opens_whole::<Record>(&record.to_string(), &[]);
        }
    }
}

/// Writes a frozen file, whose paths start at `/scratch`, into this machine.
fn restore(machine: &Machine, path: impl AsRef<Path>, frozen: &str) {
    machine.write(path, frozen.replace("/scratch/", machine.path("").to_str().unwrap())).unwrap();
}

/// Gives its conversation's id, and the name of its project's folder.
fn restore_session(machine: &Machine, record: &str, transcript: &str) -> (String, String) {
    let id = record.parse::<Value>().unwrap()["conversation"]["id"].as_str().unwrap().to_owned();
    let slug = machine.path("project").to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    restore(machine, machine.state_dir().join("sessions/api.json"), &record.replace("-scratch-project", &slug));
    restore(machine, format!("home/.claude/projects/{slug}/{id}.jsonl"), transcript);
    (id, slug)
}

#[test]
fn a_session_that_was_parked_in_format_1_is_brought_back_and_resumed() {
    let machine = Machine::new();
    let (state, (id, slug)) = (machine.state_dir(), restore_session(&machine, RECORD, TRANSCRIPT));
    restore(&machine, state.join(format!("markers/{id}.json")), &MARKER.replace("-scratch-project", &slug));
    restore(&machine, state.join("journal.jsonl"), JOURNAL);

    mentions(&machine.succeeds(&["log", "api"]), "usage limit");
    assert_eq!(machine.only_session().state, "parked");
    mentions(&machine.reconcile(), "api: brought back");
    machine.is_resumed_once();
    mentions(&machine.launches().last().unwrap().join(" "), &format!("--model opus --resume {id}"));
}

fn restore_usage(machine: &Machine, frozen: &str) {
    let account = Account { agent: "claude".into(), config_dir: machine.claude_config().0, provider: None };
    restore(machine, Store::at(machine.state_dir()).usage_file(&account), frozen);
}

#[test]
fn a_session_that_was_held_in_format_1_is_brought_back_and_resumed_with_its_priority() {
    let machine = Machine::new().with_mods(Mods::On);
    machine.settings("quota.use_credits = false");
    let (id, _) = restore_session(&machine, HELD_RECORD, HELD_TRANSCRIPT);
    restore(&machine, machine.state_dir().join("journal.jsonl"), HELD_JOURNAL);
    restore_usage(&machine, USAGE);

    mentions(&machine.succeeds(&["log", "api"]), "50% of the five-hour window is kept for you");
    assert_eq!(machine.only_session().state, "parked");
    mentions(&machine.reconcile(), "api: brought back");
    machine.is_resumed_once();
    mentions(&machine.launches().last().unwrap().join(" "), &format!("--model opus --resume {id}"));
    let status: Value = machine.succeeds(&["status", "--json"]).parse().unwrap();
    assert_eq!(status["sessions"][0]["priority"], "high");
}

#[test]
fn a_session_that_was_at_a_task_in_format_1_is_brought_back_and_finishes_it() {
    let machine = Machine::new();
    let state = machine.state_dir();
    restore_session(&machine, TASKS_RECORD, HELD_TRANSCRIPT);
    restore(&machine, state.join("tasks/5.json"), TASK);
    restore(&machine, state.join("history/2026-03-02.jsonl"), HISTORY);

    mentions(&machine.reconcile(), "api: brought back");
    assert_eq!(machine.tasks_become(&["done"])[0]["rounds"], 1);
    machine.is_resumed_once();
    mentions(&machine.succeeds(&["report", "--since", "2026-03-01"]), "declined a request to use WebFetch");
}

#[test]
fn usage_of_format_1_is_found_by_its_name_and_holds_work() {
    let account = Account { agent: "claude".into(), config_dir: "/scratch/home/.claude".into(), provider: None };
    let file = Store::at("/state".into()).usage_file(&account);
    assert_eq!(file, Path::new("/state/usage/claude-00dc9ff67ed892de.json"));

    let machine = Machine::new();
    machine.settings("quota.use_credits = false");
    let (mut usage, reset) = (USAGE.parse::<Value>().unwrap(), in_seconds(6));
    usage["windows"][0]["resets_at"] = json!(reset);
    restore_usage(&machine, &usage.to_string());
    mentions(&machine.succeeds(&["claude", "-p", "work"]), "the five-hour window is full or nearly so");
    assert!(machine.stand_in.log().0[0].at >= reset);
}

#[test]
fn settings_of_format_1_are_all_taken() {
    let in_force = json!(unpark_actuator::settings::parse(SETTINGS).unwrap());
    assert!(keeps(&in_force, &json!(SETTINGS.parse::<toml::Table>().unwrap())), "{in_force:#}");
}

#[test]
fn a_hook_that_was_installed_in_format_1_is_updated_and_removed() {
    let machine = Machine::bare();
    let file = machine.path("home/.claude/settings.json");
    for steps in [&[("uninstall-hook", "Removed")][..], &[("install-hook", "Updated"), ("uninstall-hook", "Removed")]] {
        restore(&machine, &file, INSTALLED_HOOK);
        for (command, outcome) in steps {
            mentions(&machine.succeeds(&[command]), outcome);
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), "{\n  \"model\": \"opus\"\n}\n");
    }
}

#[test]
fn an_installed_bridge_of_format_1_is_understood_updated_and_removed() {
    use unpark_policy::{Abilities, Activity, Report};
    let mut lines = BRIDGE_SAYS.lines().map(str::as_bytes);
    let abilities = Abilities { submit: true, show: true, report: true, ..Abilities::default() };
    assert_eq!(wire::read_handshake(lines.next().unwrap()), Ok(abilities));
    for report in lines.map(|line| wire::read_report(line).unwrap()) {
        assert!(!matches!(report, Report::Unknown | Report::State { state: Activity::Unknown }));
    }

    let machine = Machine::bare();
    for (command, words) in [("install-hook", "Updated unpark's bridge"), ("uninstall-hook", "Removed")] {
        machine.write("home/.claude/skills/unpark/.claude-plugin/plugin.json", BRIDGE_MANIFEST).unwrap();
        mentions(&machine.succeeds(&[command]), words);
    }
    assert!(!machine.path("home/.claude/skills").exists());
}
