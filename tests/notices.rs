//! Notices: in the terminal, on the desktop, to a webhook and to the user's command.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

/// A server on loopback, which answers only when the test says so.
struct Webhook(TcpListener);

struct Request {
    head: String,
    event: Value,
    stream: TcpStream,
}

impl Webhook {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn setting(&self) -> String {
        format!("webhook = \"http://{}/hush-topic\"", self.0.local_addr().unwrap())
    }

    #[track_caller]
    fn next(&self) -> Request {
        let (stream, _) = find("a request", || self.0.accept().ok());
        stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).unwrap();
        let mut reader = BufReader::new(&stream);
        let head: Vec<String> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap().parse().unwrap();
        let event = serde_json::from_reader(reader.take(length)).unwrap();
        Request { head: head.join("\n"), event, stream }
    }
}

impl Request {
    fn answer(self, status: &str) -> Value {
        self.answer_with(status, "")
    }

    fn answer_with(mut self, status: &str, body: &str) -> Value {
        let length = body.len();
        write!(self.stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
            .unwrap();
        self.event
    }
}

fn alerts(agent: &Agent) -> usize {
    String::from_utf8_lossy(&agent.window.output()).matches("\x1b]9;unpark: project ").count()
}

#[test]
fn each_event_is_told_once_by_each_route_with_no_conversation_text() {
    needs!("curl");
    let (machine, webhook) = (Machine::new(), Webhook::new());
    machine.settings(&format!("{}\n{ON_EVENT}\nretry_for = \"1s\"", webhook.setting()));
    let mut agent = machine.claude();
    let mut told = Vec::new();
    let mut expect = |topic: &str| {
        told.push(webhook.next().answer("200 OK"));
        assert_eq!(told.last().unwrap()["event"], topic, "{told:#?}");
        wait_for("the same from on_event", || machine.notices() == told);
    };

    agent.stop_on(Conditions::failing(Fault::Billing));
    expect("needs_human");
    let parked = agent.park();
    expect("parked");
    machine.succeeds(&["cancel"]);
    expect("cancelled");
    agent.release();
    agent.resumes(Via::Keys);
    expect("resumed");
    // The retries in between are not announced.
    agent.stop_on(Conditions::failing(Fault::Worded("rate limit, in private words of the server".into())));
    expect("parked");
    expect("gave_up");

    wait_for("as many alerts in the terminal", || alerts(&agent) == told.len());
    assert_eq!(told[1]["resets_at"], parked.resets_at.unwrap().to_string());
    assert_eq!((&told[1]["session"], &told[1]["reason"]), (&"project".into(), &"usage limit".into()));
    let everything = format!("{told:?} {:?}", machine.journal());
    for words in ["do the work", "private words", "hit your", "hush-topic"] {
        assert!(!everything.contains(words), "{words:?} is in {everything}");
    }
}

#[test]
fn the_webhook_gets_json_that_fills_ntfys_templates() {
    needs!("curl");
    let (machine, webhook) = (Machine::new(), Webhook::new());
    machine.settings(&webhook.setting());
    let folder = "a \"b\" \\n\né";
    machine.write(format!("project/{folder}/file"), "").unwrap();
    machine.start("sh", &["-c", r#"cd "$0" && exec unpark run --name api claude"#, folder]).park();
    let Request { head, event, .. } = webhook.next();
    for line in ["POST /hush-topic ", "Content-Type: application/json", "X-Template: yes", "X-Title: {{.title}}"] {
        assert!(head.contains(line), "{head}");
    }
    assert!(event["title"].as_str().unwrap().starts_with("api: parked until "), "{event}");
    assert_eq!(event["cwd"].as_str(), machine.path("project").join(folder).to_str());
}

#[test]
fn a_rate_limit_is_waited_out_and_a_refusal_is_told_by_the_other_routes() {
    needs!("curl");
    let (machine, webhook) = (Machine::new(), Webhook::new());
    machine.settings(&format!("{}\n{ON_EVENT}", webhook.setting()));
    let mut agent = machine.claude();
    agent.park();
    let first = webhook.next().answer("429 Slow Down\r\nRetry-After: 0");
    assert_eq!(first["content"], first["text"]);
    assert_eq!(webhook.next().answer_with("404 Not Found", "Unknown Webhook at /hush-topic"), first);

    machine.journal_mentions("error: 404 Unknown Webhook");
    mentions(machine.notice("warning")["text"].as_str().unwrap(), "webhook refused: its server answered 404");
    assert!(!format!("{:?}", machine.journal()).contains("hush"));
}

#[test]
fn slow_routes_delay_neither_the_resume_nor_each_other_and_their_failure_is_logged() {
    needs!("curl");
    let (machine, webhook) = (Machine::new(), Webhook::new());
    let wait = "for _ in $(seq 250); do [ -e \"$HOME/go\" ] && break; sleep 0.1; done";
    machine.script("bin/slow", &format!("cat >> \"$HOME/events\"; {wait}; echo no token >&2; exit 3"));
    machine.settings(&format!("{}\non_event = [\"slow\"]", webhook.setting()));
    let mut agent = machine.claude();
    agent.hit_limit();
    let unanswered = webhook.next();
    agent.resumes(Via::Keys);
    let also_unanswered = webhook.next();
    wait_for("on_event to have both", || machine.notices().len() == 2);
    assert!(machine.journal().iter().all(|entry| entry["event"] != "notice_failed"), "one has ended already");

    unanswered.answer("500 Broken");
    machine.journal_mentions("error: 500");
    machine.write("home/go", "").unwrap();
    machine.journal_mentions("on_event: slow failed (exit status: 3) no token");
    // A redirect means that the notice went nowhere.
    also_unanswered.answer("301 Moved\r\nLocation: /elsewhere");
    machine.journal_mentions("redirects");
    assert!(said(&machine.unpark(&["doctor"]).unwrap()).contains("one failed at"));
}

#[test]
fn a_complaint_is_logged_even_if_it_is_long_and_not_ascii() {
    let machine = Machine::new();
    machine.script("bin/fails", &format!("echo 'x{}' >&2; exit 1", "é".repeat(400)));
    machine.settings("on_event = [\"fails\"]");
    machine.claude().park();
    machine.journal_mentions("xééé");
}

#[test]
fn the_desktop_gets_a_title_and_a_reason_and_the_terminal_can_be_left_out() {
    let machine = Machine::new();
    let program = unpark_actuator::notices::DESKTOP_PROGRAM;
    machine.script(&format!("bin/{program}"), r#"printf '<%s>' "$@" >> "$HOME/desktop""#);
    machine.settings("notify = [\"desktop\"]");
    let mut agent = machine.claude();
    agent.park();
    let shown = find("a notification", || {
        fs::read_to_string(machine.path("home/desktop")).ok().filter(|shown| shown.ends_with("<usage limit>"))
    });
    assert_eq!(shown.matches("<project: parked until ").count(), 1, "{shown}");
    agent.is_titled("parked until");
    assert_eq!(alerts(&agent), 0);
}

#[test]
#[ignore = "takes over two minutes"]
fn a_question_is_told_once_two_minutes_after_the_last_keypress() {
    let machine = Machine::new();
    machine.settings(ON_EVENT);
    let mut agent = machine.claude();
    agent.becomes("idle");
    agent.cue(Cue::Question);
    agent.becomes("blocked");
    agent.is_left_alone_past(in_seconds(5));
    let pressed = Timestamp::now();
    agent.press("x");

    let event = unpark_drill::until("the notice", Duration::from_secs(140), || machine.notices().pop()).unwrap();
    assert_eq!(event["event"], "blocked");
    assert!(event["at"].as_str().unwrap().parse::<Timestamp>().unwrap() >= pressed + SignedDuration::from_mins(2));
    agent.is_left_alone();
    assert_eq!((machine.notices().len(), alerts(&agent)), (1, 1));
}

#[test]
#[ignore = "takes half a minute"]
fn a_command_that_hangs_is_ended_with_what_it_started() {
    let machine = Machine::new();
    machine.script("bin/hangs", "sleep 90 & echo $! > \"$HOME/pid\"; wait");
    machine.settings("on_event = [\"hangs\"]");
    let mut agent = machine.claude();
    agent.park();
    let is_logged = || machine.journal().into_iter().find(|entry| entry["event"] == "notice_failed");
    let entry = unpark_drill::until("the time limit", 2 * PATIENCE, is_logged).unwrap();
    assert_eq!(entry["detail"], "on_event: hangs took over 30 s, and was ended");
    machine.sees_the_end_of(fs::read_to_string(machine.path("home/pid")).unwrap().trim().parse().unwrap());
}

#[test]
fn a_mistake_in_the_settings_is_told_by_its_line_and_not_quoted() {
    let machine = Machine::new();
    machine.settings(ON_EVENT);
    let agent = machine.claude();
    agent.becomes("idle");
    machine.configure("\non_event = \"tell-me --token hush-1234\"").unwrap();
    let notice = machine.notice("warning").to_string();
    assert!(notice.contains("line 2") && !notice.contains("hush-1234"), "{notice}");
}
