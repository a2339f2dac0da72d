//! Each size and time limit, at it and past it, with every process capped in memory and processor time.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use unpark_drill::jsonl;

use crate::support::*;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// Runs its arguments with 200 MiB of data and 20 s of processor time. Supervisors inherit both. On macOS the limit on
/// data does not measure what a program has allocated, so only time is capped.
const CAP: &str = if cfg!(target_os = "linux") {
    r#"ulimit -d 204800 && ulimit -t 20 && exec "$0" "$@""#
} else {
    r#"ulimit -t 20 && exec "$0" "$@""#
};
/// Whatever reads all of this breaks the cap.
const HUGE: usize = 220 * MIB;
const HOOK: &str = env!("CARGO_BIN_EXE_unpark-hook");

fn under_cap<'a>(command: &[&'a str]) -> Vec<&'a str> {
    [&["-c", CAP], command].concat()
}

fn capped(machine: &Machine, command: &[&str], input: &[u8]) -> Output {
    machine.run_within(LONG_PATIENCE, "sh", &under_cap(command), input).unwrap()
}

/// Runs a shell command line, and gives its exit code and all that it printed.
fn capped_line(machine: &Machine, line: &str) -> (Option<i32>, String) {
    let output = capped(machine, &["sh", "-c", line], b"");
    (output.status.code(), said(&output))
}

#[track_caller]
fn json_of(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}: {}", output.status, said(output)))
}

/// `template`, with its `PAD` stretched until the whole is `length` bytes long.
fn padded(template: impl ToString, length: usize) -> String {
    let template = template.to_string();
    template.replacen("PAD", &"x".repeat(length + "PAD".len() - template.len()), 1)
}

/// Adds [`HUGE`] zeros, which take no room on the disk.
fn add_huge_hole(path: &Path) {
    let file = OpenOptions::new().create(true).append(true).open(path).unwrap();
    file.set_len(file.metadata().unwrap().len() + HUGE as u64).unwrap();
}

fn capped_session(machine: &Machine, program: &[&str]) {
    let output = capped(machine, &[&["unpark", "run", "--detach", "--name", "it", "--"], program].concat(), b"");
    assert!(output.status.success(), "{}", said(&output));
}

fn stop_record(id: &str) -> Value {
    json!({
        "type": "assistant", "uuid": id, "sessionId": id, "timestamp": Timestamp::now(), "padding": "PAD",
        "isApiErrorMessage": true, "error": "server_error", "apiErrorStatus": 529,
        "message": {"content": [{"type": "text", "text": "API Error: 529 Overloaded"}]},
    })
}

#[test]
#[cfg(target_os = "linux")]
fn the_cap_stops_a_program_that_reads_a_huge_file_whole() {
    let machine = Machine::bare();
    add_huge_hole(&machine.path("project/huge"));
    let read = |length: usize| capped_line(&machine, &format!("dd if=huge of=/dev/null count=1 bs={length}")).0;
    assert_eq!((read(64 * MIB), read(HUGE)), (Some(0), Some(1)));
}

#[test]
fn the_audit_reads_a_line_of_64_mib_and_counts_longer_ones() {
    let machine = Machine::bare();
    let lines = [padded(stop_record("at"), 64 * MIB), padded(stop_record("past"), 64 * MIB + 1), String::new()];
    let transcript = machine.write("project/long.jsonl", lines.join("\n")).unwrap();
    add_huge_hole(&transcript);
    jsonl::append(&transcript, format!("\n{}\n", stop_record("after")).as_bytes()).unwrap();
    let report = json_of(&capped(&machine, &["unpark", "audit", "--json", "long.jsonl"], b""));
    let mut found: Vec<_> =
        report["stops"].as_array().unwrap().iter().map(|stop| stop["session_id"].as_str()).collect();
    found.sort();
    assert_eq!((found, &report["skipped_lines"]), (vec![Some("after"), Some("at")], &json!(2)));
}

#[test]
fn a_session_reads_a_line_of_64_mib_and_logs_a_longer_one() {
    let machine = Machine::new().without_hooks();
    machine.settings("backoff = [\"1h\"]");
    let mut agent = machine.start("sh", &under_cap(&["unpark", "claude"]));
    agent.ask("hello");
    let transcript = agent.transcript();
    let append_stop = |length| {
        let mut record = stop_record(&agent.conversation());
        record["uuid"] = json!(format!("stop-{length}"));
        jsonl::append(&transcript, (padded(record, length) + "\n").as_bytes()).unwrap();
    };
    let skips = || machine.journal().iter().filter(|line| line["detail"].to_string().contains("skipped 1 ")).count();

    append_stop(64 * MIB + 1);
    wait_long_for("one skip", || skips() == 1);
    add_huge_hole(&transcript);
    jsonl::append(&transcript, b"\n").unwrap();
    wait_long_for("another", || skips() == 2);
    agent.becomes("idle");
    append_stop(64 * MIB);
    machine.session_in("parked", LONG_PATIENCE).unwrap();
}

#[test]
fn explain_takes_a_record_of_64_mib() {
    let machine = Machine::bare();
    let explain =
        |length| said(&capped(&machine, &["unpark", "explain", "-"], padded(stop_record("s"), length).as_bytes()));
    mentions(&explain(64 * MIB), "transient");
    mentions(&explain(64 * MIB + 1), "over 64 MiB");
}

#[test]
fn a_hook_payload_of_16_mib_leaves_a_marker_and_a_longer_one_leaves_none() {
    let machine = Machine::bare();
    for (id, length, marked) in [("at", 16 * MIB, true), ("past", 16 * MIB + 1, false)] {
        let payload = padded(json!({"session_id": id, "last_assistant_message": "PAD"}), length);
        let output = capped(&machine, &[HOOK], payload.as_bytes());
        assert_eq!((output.status.code(), said(&output).as_str()), (Some(0), ""));
        assert_eq!(machine.state_dir().join(format!("markers/{id}.json")).exists(), marked, "{id}");
    }
    add_huge_hole(&machine.path("project/huge"));
    for program in [&format!("'{HOOK}'"), "unpark wake"] {
        assert_eq!(capped_line(&machine, &format!("{program} < huge")), (Some(0), String::new()));
    }
}

#[test]
fn a_socket_message_of_16_mib_is_served_and_a_longer_one_is_refused() {
    let machine = Machine::bare();
    capped_session(&machine, &["cat"]);
    let socket = machine.state_dir().join(format!("sockets/{}.sock", machine.only_session().supervisor_pid.unwrap()));
    let ask = |length: usize, body: &str| {
        let (mut stream, mut reply) = (UnixStream::connect(&socket).unwrap(), Vec::new());
        stream.set_read_timeout(Some(LONG_PATIENCE)).unwrap();
        stream.write_all(&[&[0], &u32::try_from(length).unwrap().to_be_bytes()[..], body.as_bytes()].concat()).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        String::from_utf8_lossy(&reply).into_owned()
    };
    let call = |verb| json!({"protocol": 1, "version": "PAD", "request": {"call": {"verb": verb, "timeout": "1s"}}});
    mentions(&ask(16 * MIB + 1, ""), "over the limit of 16 MiB");
    // The session checks the text itself, whatever its caller has done.
    let long_text = call(json!({"send": "x".repeat(MIB + 1)})).to_string();
    mentions(&ask(long_text.len(), &long_text), "over the limit of 1 MiB");
    mentions(&ask(16 * MIB, &padded(call(json!("read")), 16 * MIB)), r#"{"answer":"#);
}

#[test]
fn unparks_settings_may_fill_16_mib() {
    let machine = Machine::bare();
    let config = || said(&capped(&machine, &["unpark", "config"], b""));
    machine.configure(&padded("max_attempts = 3 # PAD", 16 * MIB)).unwrap();
    mentions(&config(), "max_attempts = 3");
    let file = machine.configure(&padded("max_attempts = 4 # PAD", 16 * MIB + 1)).unwrap();
    let refusal = config();
    assert!(refusal.contains("over 16 MiB") && refusal.contains("max_attempts = 3"), "{refusal}");
    add_huge_hole(&file);
    assert_eq!(config(), refusal);
}

#[test]
fn settings_that_would_take_too_much_memory_to_parse_are_refused() {
    let machine = Machine::bare();
    let config = |text: String| {
        machine.configure(&text).unwrap();
        said(&capped(&machine, &["unpark", "config"], b""))
    };
    mentions(&config(format!("max_attempts=3{}", "\n".repeat(999_990))), "max_attempts = 3");
    mentions(&config(format!("x=[{}]", "0,".repeat(499_990))), "unknown field");
    for text in ["\n".repeat(1_000_001), "\n".repeat(16 * MIB), format!("x=[{}]", "0,".repeat(7 * MIB))] {
        mentions(&config(text), "over a million");
    }
}

#[test]
fn claude_codes_settings_may_fill_16_mib_with_the_hook_in_them() {
    let machine = Machine::bare();
    let install = |length| {
        let file = machine.write("home/.claude/settings.json", padded(json!({"notes": "PAD"}), length)).unwrap();
        let output = capped(&machine, &["unpark", "install-hook"], b"");
        (output.status.code(), said(&output), file.metadata().unwrap().len() as usize)
    };
    let added = install(KIB).2 - KIB;
    assert!(matches!(install(16 * MIB - added), (Some(0), _, length) if length == 16 * MIB));
    for length in [16 * MIB - added + 1, 16 * MIB + 1] {
        let (code, refusal, length_after) = install(length);
        assert_eq!((code, length_after), (Some(1), length));
        mentions(&refusal, "larger than 16 MiB");
    }
    add_huge_hole(&machine.path("home/.claude/settings.json"));
    mentions(&capped_line(&machine, "unpark install-hook").1, "larger than 16 MiB");
}

#[test]
fn a_text_of_1_mib_goes_in_whole_and_of_a_longer_one_nothing_does() {
    let machine = Machine::bare();
    capped_session(&machine, &["sh", "-c", "stty raw -echo; cat > received"]);
    let received = machine.path("project/received");
    wait_for("the program to listen", || received.exists());
    let send = |text: &str| capped(&machine, &["unpark", "send", "it", "-"], text.as_bytes());

    mentions(&said(&send(&"n".repeat(MIB + 1))), "over the limit of 1 MiB");
    add_huge_hole(&machine.path("project/huge"));
    mentions(&capped_line(&machine, "unpark send it - < huge").1, "over the limit of 1 MiB");
    let text = "y".repeat(MIB);
    let sent = send(&text);
    assert!(sent.status.success(), "{}", said(&sent));
    wait_for("the text and its Enter", || fs::read_to_string(&received).unwrap().strip_suffix('\r') == Some(&text));
}

#[test]
fn a_result_of_256_kib_is_whole_and_a_longer_one_loses_its_start() {
    let machine = Machine::bare();
    capped_session(&machine, &["bash"]);
    for (length, start, truncated) in [(256 * KIB, "<x", false), (256 * KIB + 1, "xx", true)] {
        machine.write("project/text", padded("<PAD>\n", length)).unwrap();
        let answer = json_of(&capped(&machine, &["unpark", "prompt", "it", "cat text", "--json"], b""));
        let text = answer["text"].as_str().unwrap();
        assert_eq!((text.len(), &text[..2], &answer["truncated"]), (256 * KIB, start, &json!(truncated)));
        assert!(text.ends_with("x>\n"));
    }
}

#[test]
fn a_wait_lasts_30_s_unless_max_wait_is_shorter() {
    let machine = Machine::bare();
    capped_session(&machine, &["cat"]);
    let times_out_after = |seconds, options: &[&str]| {
        let (began, least) = (Instant::now(), Duration::from_secs(seconds));
        let command = [&["unpark", "wait", "it", "--for", "parked"], options].concat();
        let status = machine.terminal("sh", &under_cap(&command)).unwrap().wait(least + PATIENCE).unwrap();
        assert!(status.code() == Some(124) && began.elapsed() >= least, "{status} after {:?}", began.elapsed());
    };
    times_out_after(30, &[]);
    machine.settings("max_wait = \"1s\"");
    machine.journal_mentions("read again");
    times_out_after(1, &["--timeout", "1s"]);
    times_out_after(1, &["--timeout", "3650d"]);
}

#[test]
fn over_mcp_a_wait_is_30_s_by_default_and_5_minutes_at_most_and_a_huge_message_is_dropped() {
    let machine = Machine::bare();
    capped_session(&machine, &["cat"]);
    let replies = machine.path("replies");
    let mut command = machine.command("sh", &under_cap(&["unpark", "mcp"]));
    let mut server = command.stdin(Stdio::piped()).stdout(File::create(&replies).unwrap()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut write = |mut message: Value, length: Option<usize>| {
        message["jsonrpc"] = json!("2.0");
        writeln!(input, "{}", length.map_or_else(|| message.to_string(), |length| padded(&message, length))).unwrap();
    };
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    write(json!({"id": 0, "method": "initialize", "params": client}), None);
    write(json!({"method": "notifications/initialized"}), None);
    write(json!({"id": "past", "method": "ping", "params": {"_meta": {"padding": "PAD"}}}), Some(16 * MIB + 1));

    let waits = [(None, 30.0), (Some(300_000), 300.0), (Some(300_001), 300.0), (Some(u64::MAX), 300.0)];
    for (id, (milliseconds, _)) in (1..).zip(waits) {
        let mut arguments = json!({"session": "it", "states": ["parked"]});
        if let Some(milliseconds) = milliseconds {
            arguments["timeout_ms"] = json!(milliseconds);
        }
        let params = json!({"name": "wait_for_status", "arguments": arguments, "_meta": {"progressToken": id}});
        write(json!({"id": id, "method": "tools/call", "params": params}), None);
    }
    let reply = |fits: &dyn Fn(&Value) -> bool| jsonl::read(&replies).into_iter().find(fits);
    wait_long_for("the huge message to pass", || {
        reply(&|message| message["method"] == "notifications/progress").is_some()
    });
    for (id, (_, seconds)) in (1..).zip(waits) {
        let progress = find("a report of progress", || reply(&|message| message["params"]["progressToken"] == id));
        assert_eq!(progress["params"]["total"], seconds);
    }
    assert_eq!(reply(&|message| message["id"] == "past" && message["error"].is_null()), None);
    server.kill().unwrap();
    server.wait().unwrap();
}
