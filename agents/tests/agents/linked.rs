//! Providers' refusals, as OpenCode 1.19.5 and 2.2.5 and pi 1.10.0 passed them on from a stand-in API. Each fixture has
//! the same eight, in unpark's notes or in pi's own file. Paths are replaced, and the system prompt is left out.

use std::ffi::OsString;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use unpark_agents::{AGENTS, Agent, Mode};
use unpark_hook::Object;
use unpark_policy::{Cause, Wordings};
use unpark_watcher::Body;

const NOW: Timestamp = Timestamp::constant(1_798_416_000, 0);
const LIMIT: &str = "usage limit";
const MONEY: &str = "spend limit or no credit";
const THROTTLED: &str = "too many requests";
const LABELS: [&str; 8] =
    [LIMIT, LIMIT, "not allowed for this account", MONEY, THROTTLED, "server error", "login needed", "prompt too long"];

fn agent(name: &str) -> &'static Agent {
    AGENTS.iter().find(|agent| agent.name == name).expect("a built-in agent")
}

fn causes(name: &str, fixture: &str) -> Vec<Cause> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/agents/fixtures/linked/{fixture}.jsonl"));
    let text = std::fs::read_to_string(path).expect("the fixture is of this agent, and whole");
    let records: Vec<_> =
        text.lines().map(|line| Object::parse(line).expect("the fixture is of this agent, and whole")).collect();
    let mut dialect = (agent(name)
        .transcripts
        .iter()
        .find(|source| (source.recognises)(&records[0]))
        .expect("the fixture is of this agent, and whole")
        .dialect)();
    let bodies = records.iter().filter_map(|record| Some(dialect.read(record, &Wordings::default())?.body));
    bodies.filter_map(|body| if let Body::Stop { stop, .. } = body { Some(stop.cause) } else { None }).collect()
}

fn labels(causes: &[Cause]) -> Vec<String> {
    causes.iter().map(|cause| cause.label.to_string()).collect()
}

#[test]
fn each_refusal_has_its_cause_and_a_limit_its_exact_reset() {
    for (name, fixture) in [("opencode", "opencode-1"), ("opencode", "opencode-2"), ("pi", "pi"), ("pi", "pi-session")]
    {
        let causes = causes(name, fixture);
        assert_eq!(labels(&causes), LABELS, "{fixture}");
        assert!(causes[0].reset.is_some_and(|reset| reset.exact) && causes[0].reset == causes[1].reset, "{fixture}");
    }
}

/// There pi drops the body, and calls every 429 a usage limit.
#[test]
fn on_pis_chatgpt_login_the_headers_have_the_reset_or_else_its_words() {
    let causes = causes("pi", "pi-chatgpt");
    assert_eq!(labels(&causes), [&[LIMIT; 5], &LABELS[5..]].concat());
    let (by_headers, by_words) = (causes[0].reset.unwrap(), causes[1].reset.unwrap());
    assert!(by_headers.exact && !by_words.exact && by_words.at.duration_since(by_headers.at).abs().as_secs() <= 30);
}

#[test]
fn a_reset_or_a_wait_is_read_from_wherever_the_reply_has_it() {
    let (hour, second) = (NOW.as_second() + 3600, SignedDuration::from_secs(1));
    let unified = |status: &str, claim: &str| {
        json!({"anthropic-ratelimit-unified-status": status, "anthropic-ratelimit-unified-reset": hour.to_string(),
            "anthropic-ratelimit-unified-representative-claim": claim})
    };
    let body = |error: Value| json!({"error": error}).to_string();
    let window = |percent: u32, at: i64| json!({"kind": "five_hour", "used_percent": percent, "resets_at": Timestamp::from_second(at).unwrap()});
    let cases = [
        (json!({"headers": unified("rejected", "five_hour")}), LIMIT, Some(3600), None),
        (json!({"headers": unified("allowed", "five_hour")}), THROTTLED, None, None),
        (json!({"headers": unified("rejected", "overage")}), MONEY, None, None),
        (json!({"headers": {"retry-after": "3600"}}), LIMIT, Some(3600), None),
        (json!({"headers": {"retry-after": "Mon, 28 Dec 2026 01:00:00 GMT"}}), LIMIT, Some(3600), None),
        (json!({"headers": {"retry-after": "20"}}), THROTTLED, None, Some(20)),
        (json!({"headers": {"retry-after": "1e300"}}), THROTTLED, None, None),
        (json!({"headers": {"retry-after-ms": "3000", "retry-after": "20"}}), THROTTLED, None, Some(3)),
        (json!({"headers": {"retry-after": "9000"}, "status": 503}), "server error", None, Some(3600)),
        (
            json!({"headers": {"retry-after": "20"}, "body": body(json!({"type": "GoUsageLimitError"}))}),
            LIMIT,
            Some(20),
            None,
        ),
        (json!({"body": body(json!({"type": "usage_limit_reached", "resets_in_seconds": 90}))}), LIMIT, Some(90), None),
        (json!({"body": body(json!({"code": "subscription_sharing_usage_limit_exceeded"}))}), LIMIT, None, None),
        (
            json!({"windows": [window(100, hour), window(100, hour + 60), window(99, hour + 99)]}),
            LIMIT,
            Some(3660),
            None,
        ),
        (
            json!({"windows": [window(100, hour)], "body": body(json!({"code": "insufficient_quota"}))}),
            MONEY,
            None,
            None,
        ),
    ];
    for (fields, label, reset, wait) in cases {
        let mut line = json!({"type": "stop", "message": "No", "status": 429});
        line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let explained = (agent("pi").reading.explain)(agent("pi"), &line.to_string(), &Wordings::default(), NOW);
        let cause = explained.unwrap().unwrap().0.cause;
        let found = (cause.label.to_string(), cause.reset.map(|it| (it.at, it.exact)), cause.asked_wait);
        assert_eq!(
            found,
            (label.into(), reset.map(|it| (NOW + second * it, true)), wait.map(|it| second * it)),
            "{line}"
        );
    }
}

fn words(line: &str) -> Vec<OsString> {
    line.split(' ').map(Into::into).collect()
}

#[test]
fn a_command_line_says_what_is_asked_for() {
    for (mode, lines) in [
        (Mode::Interactive, "pi, pi -nt -ne list-all, pi --name list, opencode, opencode ../api, opencode mini -c"),
        (Mode::Headless, "pi -p go, pi --mode json go, opencode run go, opencode --log-level INFO run go"),
        (Mode::OneShot, "pi list, pi --mode rpc, pi -v, opencode auth login, opencode --server x, opencode attach x"),
    ] {
        for command in lines.split(", ").map(words) {
            assert_eq!((agent(command[0].to_str().unwrap()).launch.mode)(&command), mode, "{command:?}");
        }
    }
}

#[test]
fn what_is_stored_for_a_revival_has_no_prompt_and_no_key() {
    let stored = |line: &str| {
        let revival = agent(line.split(' ').next().unwrap()).revival.as_ref().unwrap();
        let command = revival.recipe(&words(line), Path::new("/"), []).command;
        command.map(|words| words.join(" ")).map_err(|reason| reason.to_string())
    };
    for (line, lasting) in [
        ("pi -xt bash @notes.md go -c -p", "pi -xt bash"),
        ("pi --session /logs/one.jsonl", "pi --session-dir /logs"),
        ("opencode run -m a/b --format json --auto go", "opencode --auto"),
        ("opencode mini -s one --prompt go -m a/b", "opencode mini -m a/b"),
    ] {
        assert_eq!(stored(line), Ok(lasting.into()));
    }
    for (line, why) in
        [("pi --api-key k", "--api-key"), ("pi --no-session", "not kept"), ("pi --plan go", "--plan=VALUE")]
    {
        assert!(stored(line).unwrap_err().contains(why), "{line}");
    }
}
