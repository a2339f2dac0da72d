//! The agent with a bridge in `docs/agents.md`, run as it stands there.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use crate::support::*;

fn example(language: &str) -> &'static str {
    let (_, section) = include_str!("../../docs/agents.md").split_once("## An agent with a bridge").unwrap();
    let (_, block) = section.split_once(&format!("```{language}\n")).unwrap();
    block.split_once("```").unwrap().0
}

/// Refuses the first prompt for an hour and answers the next three. Gives its address, and each prompt.
fn provider() -> (String, mpsc::Receiver<String>) {
    let (listener, (heard, prompts)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (index, stream) in listener.incoming().take(4).flatten().enumerate() {
            let mut request = BufReader::new(&stream);
            let head: Vec<_> = request.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap().parse().unwrap();
            let prompt = std::io::read_to_string(request.take(length)).unwrap();
            let status = if index == 0 { "429 Too Many Requests\r\nRetry-After: 3600" } else { "200 OK" };
            write!(&stream, "HTTP/1.0 {status}\r\n\r\nabout {prompt}").unwrap();
            heard.send(prompt).unwrap();
        }
    });
    (address, prompts)
}

#[test]
fn the_example_is_parked_reopened_resumed_and_prompted() {
    needs!("python3");
    assert!(example("python").lines().count() <= 30);
    let (machine, (address, prompts)) = (Machine::new(), provider());
    machine.write("home/.scribe", address).unwrap();
    machine.configure(&format!("keep_awake = false\nnotify = []\n{}", example("toml"))).unwrap();
    machine.write("project/scribe.py", example("python")).unwrap();
    machine.script("bin/scribe", r#"exec python3 scribe.py "$@""#);

    let window = machine.terminal("unpark", &["run", "--name", "api", "--allow-prompts", "--", "scribe"]).unwrap();
    machine.session_in("idle", PATIENCE).unwrap();
    window.press(format!("chapter two{ENTER}")).unwrap();
    let parked = machine.session_in("parked", PATIENCE).unwrap();
    assert!(parked.resets_at > Some(in_seconds(3500)), "{parked:?}");

    unpark_drill::send_signal(parked.pid.unwrap(), rustix::process::Signal::KILL).unwrap();
    machine.sees_the_end_of(parked.supervisor_pid.unwrap());
    mentions(&machine.succeeds(&["reconcile"]), "brought back");
    machine.succeeds(&["resume", "api"]);
    machine.journal_mentions("the agent is working again");
    assert_eq!(machine.succeeds(&["prompt", "api", "the index"]), "about the index\n");
    assert_eq!(machine.sessions().unwrap()[0].session_id, parked.session_id);
    assert_eq!(prompts.iter().take(3).collect::<Vec<_>>(), ["chapter two", RESUME, "the index"]);
}

#[test]
fn a_bridge_finds_its_session_after_a_rename_though_another_has_the_old_name() {
    needs!("python3");
    let machine = Machine::new();
    machine.write("home/.scribe", "").unwrap();
    machine.configure(example("toml")).unwrap();
    machine.write("project/scribe.py", example("python")).unwrap();
    machine.script("bin/scribe", "echo waiting; read go; exec python3 scribe.py");
    let window = machine.terminal("unpark", &["run", "--name", "old", "--", "scribe"]).unwrap();
    shows(&window, "waiting");
    machine.succeeds(&["rename", "old", "new"]);
    machine.succeeds(&["run", "--detach", "--name", "old", "--", "sleep", "60"]);
    window.press(ENTER).unwrap();
    assert_eq!(machine.session_in("idle", PATIENCE).unwrap().name, "new");
}

#[test]
fn a_mistake_in_its_entry_is_named() {
    for (entry, named) in [
        ("bridge = true\nlog = '~/log'", "takes only program, reopen and wordings"),
        ("bridge = true\nreopen = ['scribe']", "needs {conversation}"),
        ("bridge = true\nreopen = ['scribe', '{conversation}', '{pid}']", "no other placeholder"),
        ("reopen = ['scribe', '{conversation}']", "only with `bridge = true`"),
    ] {
        let machine = Machine::bare();
        machine.configure(&format!("[agents.scribe]\n{entry}")).unwrap();
        mentions(&said(&machine.unpark(&["config"]).unwrap()), named);
    }
}
