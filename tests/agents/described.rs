//! `[agents.NAME]`.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use unpark_drill::jsonl;

use crate::support::*;

const LOG: &str = "home/.scribe/logs/draft-7.jsonl";

/// The first block in that language under the docs' complete example.
fn example(language: &str) -> &'static str {
    let (_, section) = include_str!("../../docs/agents.md").split_once("### A complete example").unwrap();
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

/// The example's agent. It holds its log open and notes each key, and `send` notes its arguments. The test writes the log.
struct Scribe {
    machine: Machine,
    log: PathBuf,
}

impl Scribe {
    fn new(entry: &str) -> Self {
        let machine = Machine::new();
        machine
            .configure(&format!(
                "margin = '0s'\nbackoff = ['200ms']\nkeep_awake = false\nnotify = ['terminal']\n{entry}"
            ))
            .unwrap();
        let program = format!(
            r#"if [ "$1" = send ]; then printf '%s\0' "$@" >> ~/sent; exit; fi
            exec 3>> ~/../{LOG}
            stty raw; echo scribe is ready; exec cat > ~/keys"#
        );
        machine.script("bin/scribe", &program);
        Self { log: machine.write(LOG, example("json")).unwrap(), machine }
    }

    fn start(&self) -> Terminal {
        let window = self.machine.terminal("unpark", &["run", "--", "scribe"]).unwrap();
        shows(&window, "scribe is ready");
        wait_for("the session to be followed", || self.machine.sessions().unwrap().iter().any(|it| it.pid.is_some()));
        window
    }

    /// Appends that line of the example's log, as of now and with `changes`.
    fn logs(&self, line: usize, changes: Value) {
        let mut record: Value = serde_json::from_str(example("json").lines().nth(line).unwrap()).unwrap();
        record["at"] = json!(Timestamp::now());
        record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        jsonl::append(&self.log, format!("{record}\n").as_bytes()).unwrap();
    }

    fn sent(&self) -> Vec<String> {
        let sent = fs::read_to_string(self.machine.path("home/sent")).unwrap_or_default();
        sent.split_terminator('\0').map(str::to_owned).collect()
    }

    fn is_sent(&self) -> Vec<String> {
        find("the resume", || Some(self.sent()).filter(|sent| sent.last().is_some_and(|last| last == RESUME)))
    }
}

const PROMPT: usize = 0;
const ANSWER: usize = 1;
const STOP: usize = 2;

#[test]
fn the_example_in_the_docs_is_explained_and_resumed_once_with_no_keys() {
    let scribe = Scribe::new(example("toml"));
    let machine = &scribe.machine;
    let (explain, run) = example("sh").split_once('\n').unwrap();
    mentions(&said(&machine.run("sh", &["-c", explain], b"").unwrap()), "2026-03-02 22:15:43 (exact)");
    assert_eq!(run, "unpark run -- scribe\n");
    mentions(&said(&machine.unpark(&["doctor"]).unwrap()), "scribe is described in the settings");

    let window = scribe.start();
    scribe.logs(STOP, json!({}));
    let reset = machine.session_in("parked", PATIENCE).unwrap().resets_at.unwrap();
    mentions(&machine.succeeds(&["status"]), "scribe");
    scribe.is_sent();
    assert!(Timestamp::now() >= reset);
    scribe.logs(PROMPT, json!({"text": RESUME}));
    scribe.logs(ANSWER, json!({}));
    wait_for("the title to say so", || window.titles().iter().any(|title| title.contains("resumed")));
    machine.session_in("idle", PATIENCE).unwrap();
    assert_eq!(scribe.sent(), ["send", "--chat=draft-7", RESUME]);
    assert_eq!(fs::read(machine.path("home/keys")).unwrap(), b"");
}

#[test]
fn hostile_values_stay_arguments() {
    let scribe = Scribe::new(&example("toml").replace(r#""--chat={conversation}""#, r#""{conversation}""#));
    let _window = scribe.start();
    let hostile = "a b'; touch owned; $(touch owned) `touch owned` \"{message}\" ../*\n\x1b[2J";
    scribe.logs(STOP, json!({"chat": hostile, "error": {"text": "Overloaded $(touch owned)"}}));
    assert_eq!(scribe.is_sent(), ["send", hostile, RESUME]);
    assert!(!scribe.machine.path("project/owned").exists());
    assert!(!scribe.machine.succeeds(&["status"]).contains("\x1b[2J"));

    scribe.logs(STOP, json!({"chat": "--delete-all", "error": {"text": "Overloaded"}}));
    mentions(&scribe.machine.reason_for("needs_human"), "begins with a dash");
    assert_eq!(scribe.sent().len(), 3);
}

#[test]
fn only_a_prompt_or_an_answer_ends_a_park() {
    let scribe = Scribe::new(example("toml"));
    let _window = scribe.start();
    let park = || {
        scribe.logs(STOP, json!({"error": {"text": "Out of ink", "retry_in": 3600}}));
        scribe.machine.session_in("parked", PATIENCE).unwrap();
    };
    park();
    scribe.logs(PROMPT, json!({}));
    scribe.machine.session_in("working", PATIENCE).unwrap();

    park();
    scribe.logs(ANSWER, json!({"kind": "heartbeat", "chat": "another"}));
    scribe.machine.succeeds(&["resume"]);
    assert_eq!(scribe.is_sent(), ["send", "--chat=draft-7", RESUME]);
}

#[test]
fn a_log_that_another_process_writes_is_not_followed() {
    let scribe = Scribe::new(example("toml"));
    let _window = scribe.start();
    let stop = json!({"at": Timestamp::now(), "chat": "other", "kind": "failure", "error": {"text": "Overloaded"}});
    scribe.machine.write("home/.scribe/logs/other.jsonl", format!("{stop}\n")).unwrap();
    scribe.logs(STOP, json!({}));
    assert_eq!(scribe.is_sent(), ["send", "--chat=draft-7", RESUME]);
}

#[test]
fn a_fixed_log_needs_no_times_and_what_it_held_before_is_history() {
    let entry = example("toml").replace("~/.scribe/logs/*.jsonl", "logs [1]?/all.jsonl");
    let entry = entry.replace("time_field = \"at\"\n", "");
    let mut scribe = Scribe::new(&entry);
    let earlier = example("json").replace("Out of ink\", \"retry_in\": 3", "Please log in with an API key\"");
    scribe.log = scribe.machine.write("project/logs [1]?/all.jsonl", earlier).unwrap();
    let _window = scribe.start();
    scribe.logs(STOP, json!({}));
    scribe.is_sent();
    assert!(scribe.machine.journal().iter().all(|entry| entry["event"] != "needs_human"));
}

#[test]
fn a_resume_command_that_is_missing_is_named_by_doctor_and_at_the_stop() {
    let scribe = Scribe::new(&example("toml").replace(r#"["scribe", "send""#, r#"["nonesuch", "send""#));
    mentions(&said(&scribe.machine.unpark(&["doctor"]).unwrap()), "there is no program nonesuch");
    let _window = scribe.start();
    scribe.logs(STOP, json!({"error": {"text": "Overloaded"}}));
    mentions(&scribe.machine.reason_for("needs_human"), "cannot run nonesuch");
}

#[test]
fn what_a_failing_resume_command_prints_is_logged_and_stays_on_the_machine() {
    let entry = example("toml").replace(r#"["scribe", "send""#, r#"["leaky", "send""#);
    let scribe = Scribe::new(&format!("{ON_EVENT}\n{entry}"));
    scribe.machine.script("bin/leaky", "echo 'token hush-1234 was refused' >&2; exit 3");
    let _window = scribe.start();
    scribe.logs(STOP, json!({"error": {"text": "Overloaded"}}));
    let notice = scribe.machine.notice("needs_human").to_string();
    assert!(notice.contains("leaky failed") && !notice.contains("hush-1234"), "{notice}");
    scribe.machine.journal_mentions("token hush-1234 was refused");
}

#[test]
fn replace_drops_the_built_in_wordings() {
    let kind = |entry: &str, agent: &str, message: &str| {
        let explained = Scribe::new(entry).machine.succeeds(&["explain", "--agent", agent, message]);
        explained.split_whitespace().nth(1).unwrap().to_owned()
    };
    let own = "transient = ['hiccup']\n";
    for (entry, agent) in [(example("toml"), "scribe"), ("[agents.codex]\n", "codex"), ("[agents.claude]\n", "claude")]
    {
        let (adding, replacing) = (format!("{entry}{own}"), format!("{entry}{own}replace = true"));
        assert_eq!(kind(&adding, agent, "Overloaded"), "transient", "{agent}");
        assert_eq!(kind(&replacing, agent, "Overloaded"), "needs_human", "{agent}");
        assert_eq!(kind(&replacing, agent, "A Hiccup"), "transient", "{agent}");
    }
}

#[test]
fn each_mistake_is_reported_with_its_line() {
    let machine = Machine::bare();
    let report = |entry: &str| {
        machine.configure(entry).unwrap();
        let output = machine.unpark(&["config"]).unwrap();
        assert_eq!(output.status.code(), Some(1), "{entry}");
        said(&output)
    };
    for (right, wrong, words) in [
        ("out of ink", "out of (ink", "is not a regular expression"),
        ("error.text", "error..text", "is not a field"),
        ("error.retry_in", "errors[0].retry_in", "is not a field"),
        ("kind = failure", "kind != ok", "is not a field"),
        ("from = model", "from =", "has no value"),
        (r#"["kind = failure"]"#, r#""kind = failure""#, "expected a sequence"),
        ("time_field", "time_feild", "unknown field `time_feild`"),
        ("{message}", "{mesage}", "is no placeholder"),
        ("logs/*", "**/*", "cannot hold **"),
        ("*.jsonl", "", "names no file"),
        ("agents.scribe", "agents.codex", "is built in"),
        ("agents.scribe", "agents.'a b'", "letters, digits and dashes"),
    ] {
        let line = 1 + example("toml").lines().position(|line| line.contains(right)).unwrap();
        let report = report(&example("toml").replace(right, wrong));
        mentions(&report, &format!("line {line}: "));
        mentions(&report, words);
    }
    mentions(
        &report("\n[agents.scribe]\nlog = 'a'"),
        "line 2: scribe is not built in, so its description also needs: stop, answer, message_field, resume",
    );
}
