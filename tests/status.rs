//! `status`: the table, `--watch` and `--line`.

use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};
use unpark_drill::send_signal;

use crate::support::*;

fn line(machine: &Machine) -> String {
    machine.succeeds(&["status", "--line"])
}

fn report(machine: &Machine) -> Value {
    machine.succeeds(&["status", "--json"]).parse().unwrap()
}

fn named<'a>(machine: &'a Machine, name: &str) -> Agent<'a> {
    machine.start("unpark", &["run", "--name", name, "--", "claude"])
}

fn clock(agent: &Agent) -> String {
    agent.session().unwrap().resumes_at.unwrap().strftime("%H:%M").to_string()
}

#[test]
fn the_table_has_the_folder_a_countdown_the_pause_and_bad_settings() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    let table = machine.succeeds(&["status"]);
    let countdown = |left| table.contains(&format!("resumes at {}, in {left}", clock(&agent)));
    assert!(countdown("59m") || countdown("1h 00m"), "{table}");
    assert!(table.contains(machine.path("project").to_str().unwrap()), "{table}");

    machine.succeeds(&["pause"]);
    machine.configure("\nmargin = 3\n").unwrap();
    let table = machine.succeeds(&["status"]);
    assert!(table.contains("paused until `unpark pause --off`") && table.contains("config.toml line 2"), "{table}");
}

#[test]
fn an_agent_that_nothing_covers_is_listed_until_it_is_adopted() {
    let machine = Machine::new();
    let (covered, plain) = (machine.claude(), machine.start("claude", &[]));
    covered.becomes("idle");
    assert!(plain.becomes("idle").reason.unwrap().contains("unpark install-hook"));
    let listed = || {
        let sessions = report(&machine)["sessions"].as_array().unwrap().clone();
        Vec::from_iter(sessions.iter().map(|it| json!([it["name"], it["pid"], it["supervised"]])))
    };
    let both = [json!(["project", covered.pid, true]), json!(["project-2", plain.pid, false])];
    assert_eq!(listed(), both);
    machine.succeeds(&["install-hook"]);
    assert!(machine.succeeds(&["status"]).contains("`unpark reconcile` adopts it"));

    machine.succeeds(&["reconcile"]);
    let watcher = find("the adoption", || plain.session()?.supervisor_pid);
    assert_eq!(listed(), both);

    send_signal(watcher, Signal::KILL).unwrap();
    wait_for("the watcher to be missed", || plain.session().is_some_and(|it| it.supervisor_pid.is_none()));
    assert_eq!(listed(), both);
}

#[test]
fn watch_follows_a_change_in_a_window_and_as_json() {
    let machine = Machine::new();
    let table = machine.terminal("unpark", &["status", "--watch"]).unwrap();
    let json = machine.terminal("unpark", &["status", "--watch", "--json"]).unwrap();
    shows(&table, "No sessions");
    shows(&json, r#"{"sessions":[],"#);
    let mut agent = machine.claude();
    agent.park();
    shows(&table, "project claude parked");
    shows(&json, r#""state":"parked""#);
    assert_eq!(json.text().matches(r#""sessions":[]"#).count(), 1);
}

#[test]
fn in_a_narrow_terminal_other_columns_give_way_to_what_happens_next() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    let mut window = machine.terminal("sh", &["-c", "stty cols 80; unpark status"]).unwrap();
    window.wait(PATIENCE).unwrap();
    let text = String::from_utf8(window.output()).unwrap();
    assert!(text.contains("usage limit") && text.lines().all(|line| line.trim_end().len() <= 80), "{text}");
    mentions(&machine.succeeds(&["status"]), "DELIVERY");
}

#[test]
fn watch_marks_a_row_that_the_window_cuts() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    let table = machine.terminal("unpark", &["status", "--watch"]).unwrap();
    table.resize(10, 40).unwrap();
    shows(&table, "…");
}

#[test]
fn a_subscriber_hears_of_a_supervisor_that_dies_without_a_word() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    machine.comes_to_rest();
    let json = machine.terminal("unpark", &["status", "--watch", "--json"]).unwrap();
    shows(&json, r#""state":"parked""#);
    send_signal(supervisor, Signal::KILL).unwrap();
    shows(&json, "`unpark reconcile` brings it back");
}

#[test]
fn the_line_sums_up_what_is_not_simply_working() {
    let machine = Machine::new();
    assert_eq!(line(&machine), "");
    let [mut api, mut web, mut docs] = ["api", "web", "docs"].map(|name| named(&machine, name));
    docs.becomes("idle");
    assert_eq!(line(&machine), "");
    api.park();
    assert_eq!(line(&machine), format!("api parked until {}\n", clock(&api)));
    web.park();
    docs.stop_on(Conditions::failing(Fault::Billing));
    docs.becomes("needs_human");
    assert_eq!(line(&machine), format!("docs needs you; 2 parked, next at {}\n", clock(&api)));
}

#[test]
fn inside_a_session_the_line_is_that_sessions_alone() {
    let machine = Machine::new();
    let mut other = named(&machine, "other");
    let ask = "(until [ -e go ]; do sleep 0.1; done; unpark status --line > partial; mv partial line) &";
    let wrapper = machine.script("bin/wrapper", &format!("{ask}\nexec claude \"$@\""));
    let mut own = machine.start("unpark", &["run", "--name", "own", "--agent", "claude", wrapper.to_str().unwrap()]);
    other.park();
    own.park();
    machine.write("project/go", "").unwrap();
    let line = find("the line", || std::fs::read_to_string(machine.path("project/line")).ok());
    assert_eq!(line, format!("own parked until {}\n", clock(&own)));
}

#[test]
fn a_stopped_supervisor_holds_up_neither_the_line_nor_doctor() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let supervisor = agent.park().supervisor_pid.unwrap();
    send_signal(supervisor, Signal::STOP).unwrap();
    let (line, doctor) = (line(&machine), said(&machine.unpark(&["doctor"]).unwrap()));
    send_signal(supervisor, Signal::CONT).unwrap();
    assert!(line.starts_with("project parked until "), "{line}");
    assert!(doctor.contains(&format!("kill -CONT {supervisor}")), "{doctor}");
}

#[test]
fn a_folders_name_cannot_put_a_format_or_an_escape_into_the_line() {
    let machine = Machine::new();
    let folder = "a#(id)#[x]%F$(id)`id`\\w!\x1b[1m";
    machine.write(format!("project/{folder}/file"), "").unwrap();
    let mut agent = machine.start("sh", &["-c", r#"cd "$0" && exec unpark claude"#, folder]);
    agent.park();
    assert_eq!(line(&machine), format!("a--id---x--F--id--id--w---1m parked until {}\n", clock(&agent)));
    assert!(!machine.succeeds(&["status"]).contains('\x1b'));
}

/// A tmux server of the test's own, whose only pane runs an agent.
struct Server<'a> {
    socket: PathBuf,
    agent: Agent<'a>,
}

impl<'a> Server<'a> {
    /// The status bar is the docs' one for a pane.
    const SETTINGS: &'static str = "set -g status-interval 1\nset -g status-right-length 60\nset -g escape-time 0\n\
        set -g status-right '<#(unpark status --line --pane #{pane_id} --socket #{q:socket_path})>'\n";

    fn start(machine: &'a Machine, name: &str) -> Self {
        let (settings, socket) =
            (machine.write("tmux.conf", Self::SETTINGS).unwrap(), machine.path(format!("{name} socket")));
        let command = format!("exec unpark run --name {name} -- claude");
        let agent =
            machine.start("tmux", &["-f", settings.to_str().unwrap(), "-S", socket.to_str().unwrap(), "new", &command]);
        Self { socket, agent }
    }

    fn tmux(&self, args: &[&str]) -> String {
        said(&self.agent.machine.run("tmux", &[&["-S", self.socket.to_str().unwrap()], args].concat(), b"").unwrap())
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn two_tmux_servers_each_show_their_own_pane() {
    needs!("tmux");
    let machine = Machine::new();
    let [mut api, mut web] = ["api", "web"].map(|name| Server::start(&machine, name));
    assert_eq!([&api, &web].map(|server| server.tmux(&["list-panes", "-F", "#{pane_id}"])), ["%0\n", "%0\n"]);
    api.agent.park();
    shows(&api.agent.window, &format!("<api parked until {}>", clock(&api.agent)));
    assert_eq!(machine.succeeds(&["status", "--line", "--pane", "%0", "--socket", web.socket.to_str().unwrap()]), "");

    web.agent.stop_on(Conditions::failing(Fault::Billing));
    shows(&web.agent.window, "<web needs you>");
    assert!(!web.agent.window.text().contains("api parked"));
    assert!(!api.agent.window.text().contains("web needs"));
}

#[test]
fn a_pane_with_no_session_speaks_of_all() {
    needs!("tmux");
    let machine = Machine::new();
    let mut api = Server::start(&machine, "api");
    api.agent.park();
    let shell = api.tmux(&["new-window", "-P", "-F", "#{pane_id}", "sh"]);
    let line =
        machine.succeeds(&["status", "--line", "--pane", shell.trim(), "--socket", api.socket.to_str().unwrap()]);
    assert_eq!(line, format!("api parked until {}\n", clock(&api.agent)));
}

#[test]
fn a_pane_speaks_of_an_agent_inside_a_shells_session() {
    needs!("tmux");
    let machine = Machine::new();
    let (server, since) = (Server::start(&machine, "api"), Timestamp::now());
    let nested = "unpark run --name around -- unpark run --name inner -- claude";
    let pane = server.tmux(&["new-window", "-P", "-F", "#{pane_id}", nested]);
    wait_for("the inner agent", || {
        machine.stand_in.log().0.iter().any(|it| it.at > since && it.deed == Deed::Listening)
    });
    machine.api(Conditions::limit(in_minutes(60)));
    server.tmux(&["send-keys", "work"]);
    wait_for("the text", || server.tmux(&["capture-pane", "-p"]).contains("work"));
    server.tmux(&["send-keys", "Enter"]);
    machine.session_in("parked", PATIENCE).unwrap();
    let line =
        machine.succeeds(&["status", "--line", "--pane", pane.trim(), "--socket", server.socket.to_str().unwrap()]);
    assert!(line.starts_with("inner parked until"), "{line}");
}

#[test]
fn tmux_names_a_window_after_its_session_until_that_is_left() {
    needs!("tmux");
    let machine = Machine::new();
    let server = Server::start(&machine, "api");
    let are_named = |names: &str| wait_for(names, || server.tmux(&["list-windows", "-F", "#W"]) == names);
    are_named("api\n");
    server.tmux(&["new-window", "sh"]);
    server.tmux(&["send-keys", "unpark run --name web -- cat", "Enter"]);
    are_named("api\nweb\n");
    machine.succeeds(&["rename", "web", "docs"]);
    are_named("api\ndocs\n");
    machine.succeeds(&["detach", "docs"]);
    are_named("api\nsh\n");
    assert_eq!(server.tmux(&["show", "-w", ";", "show", "-p"]), "");

    server.tmux(&["rename-window", "mine", ";", "send-keys", "unpark attach docs", "Enter"]);
    wait_for("the window to attach", || server.tmux(&["show", "-pv", "@unpark"]) == "docs\n");
    are_named("api\nmine\n");
}
