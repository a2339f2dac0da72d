//! Who may call whom.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use super::*;

const VERBS: [(&str, &[&str]); 3] = [("send", &["hello"]), ("send", &["--interrupt"]), ("prompt", &["hello"])];

#[track_caller]
fn refuses_all_typing(callee: Callee, way: &str) {
    VERBS.into_iter().for_each(|(verb, rest)| callee.refuses(verb, rest, 77, way));
}

#[test]
fn an_agent_takes_calls_only_while_it_is_allowed_to() {
    let machine = Machine::new();
    let agent = machine.start("unpark", &["run", "--name", "a", "--", "claude"]);
    let a = Callee { machine: &machine, name: "a" };
    refuses_all_typing(a, "`unpark allow-prompts a`");
    assert_eq!(agent.keys_from_unpark(), []);

    machine.succeeds(&["allow-prompts", "a"]);
    assert_eq!(a.prompt("by command"), "Done: by command");
    machine.succeeds(&["allow-prompts", "a", "--off"]);
    refuses_all_typing(a, "--allow-prompts");

    machine.settings("allow_prompts = true");
    wait_for("the setting to hold", || {
        machine.unpark(&["send", "a", "--interrupt"]).unwrap().status.code() != Some(77)
    });
    assert_eq!(a.prompt("by setting"), "Done: by setting");
}

#[test]
fn taking_the_permission_back_ends_a_wait() {
    let machine = Machine::new();
    let (a, _agent) = machine.willing_agent();
    let other = machine.start("unpark", &["run", "--name", "other", "--", "claude"]);
    machine.stand_in.cue(other.pid, &Cue::Run("unpark wait a --for parked; echo $? > waited".into())).unwrap();
    wait_for("the wait to begin", || a.callers() == ["other"]);
    machine.succeeds(&["allow-prompts", "a", "--off"]);
    assert_eq!(machine.written("waited"), "77\n");
}

#[test]
fn only_the_user_may_look_without_the_opt_in() {
    let machine = Machine::new();
    let mut agent = machine.start("unpark", &["run", "--name", "a", "--", "claude"]);
    let a = Callee { machine: &machine, name: "a" };
    agent.ask("hello");
    assert_eq!(a.succeeds("wait", &[]).text, "Done: hello");
    mentions(&a.succeeds("read", &[]).text, "Done: hello");
    assert_eq!(machine.session("sh", &["bash"]).succeeds("prompt", &["unpark read a"]).exit_code, Some(0));

    let other = machine.start("unpark", &["run", "--name", "other", "--", "claude"]);
    // A process that has left its parent is known by the name that the session had as it started.
    machine.succeeds(&["rename", "other", "renamed"]);
    machine.script("bin/look", r#"unpark "$1" a; echo $? > "$1""#);
    other.cue(Cue::Run("look read; (look wait &)".into()));
    assert_eq!([machine.written("read"), machine.written("wait")], ["77\n", "77\n"]);
}

#[test]
fn an_agent_inside_a_shell_is_an_agent() {
    for command in ["claude", "unpark claude", "./wrapper"] {
        let machine = Machine::new();
        machine.script("project/wrapper", "claude");
        let (sh, window) = machine.watched_shell("bash");
        let since = Timestamp::now();
        sh.succeeds("send", &[command]);
        let agent = Agent::in_window(&machine, window, since);
        refuses_all_typing(sh, "has an agent running in it");
        // Its menus cannot be seen from the shell's session, so not even this lets keys through.
        machine.succeeds(&["allow-prompts", "sh"]);
        sh.refuses("send", &["hello"], 1, "has an agent running in it");
        assert_eq!(agent.keys_from_unpark(), [], "{command}");
    }
}

#[test]
fn a_session_cannot_call_itself() {
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    for command in ["unpark prompt sh true", "env -u UNPARK_SESSION unpark send sh true", "unpark wait sh"] {
        let (code, answer) = sh.call("prompt", &[command]);
        assert!(code == 1 && answer.text.contains("itself"), "{answer:?}");
    }
}

#[test]
fn a_cycle_is_refused() {
    let machine = Machine::new();
    let [one, two] = ["one", "two"].map(|name| machine.session(name, &["bash"]));
    let (code, answer) = one.call("prompt", &["unpark prompt two 'unpark prompt one true'"]);
    assert!(code == 1 && answer.text.contains("one is waiting for two"), "{answer:?}");
    assert_eq!(two.prompt("unpark prompt one 'echo free'"), "free\n");
}

#[test]
fn a_cycle_is_refused_also_after_a_rename() {
    let machine = Machine::new();
    let [one, _two] = ["one", "two"].map(|name| machine.session(name, &["bash"]));
    let (code, answer) = one.call("prompt", &["unpark prompt two 'unpark rename one new; unpark prompt new true'"]);
    assert!(code == 1 && answer.text.contains("new is waiting for two"), "{answer:?}");
}

#[test]
fn a_chain_has_four_sessions_at_most() {
    let machine = Machine::new();
    let [first, second, ..] = ["s1", "s2", "s3", "s4", "s5"].map(|name| machine.session(name, &["bash"]));
    machine.script("bin/relay", "[ $1 = 5 ] && echo end || unpark prompt s$(($1 + 1)) \"relay $(($1 + 1))\"");
    assert_eq!(second.prompt("relay 2"), "end\n");
    let (code, answer) = first.call("prompt", &["relay 1"]);
    assert!(code == 1 && answer.text.contains("which is the limit"), "{answer:?}");
}

#[test]
fn a_caller_that_goes_away_frees_its_wait() {
    let machine = Machine::new();
    let [one, two] = ["one", "two"].map(|name| machine.session(name, &["bash"]));
    one.succeeds("send", &["unpark wait two --for parked --timeout 1h"]);
    wait_for("the wait to begin", || two.callers() == ["one"]);
    one.succeeds("send", &["--interrupt"]);
    wait_for("the wait to be freed", || two.callers().is_empty());
}

#[test]
fn no_wait_outlasts_max_wait() {
    let machine = Machine::new();
    machine.settings("max_wait = \"1s\"");
    assert_eq!(machine.session("sh", &["bash"]).call("wait", &["--for", "parked", "--timeout", "1h"]).0, 124);
}

#[test]
fn the_journal_has_every_prompt_and_none_of_the_text() {
    let machine = Machine::new();
    let (a, _agent) = machine.willing_agent();
    a.prompt("secret");
    machine.session("sh", &["bash"]).prompt("unpark send a secrets");
    machine.journal_mentions("prompt of 6 bytes from pid");
    machine.journal_mentions("send of 7 bytes from session sh");
    assert!(machine.journal().iter().all(|line| !line.to_string().contains("secret")));
}

#[test]
fn another_user_cannot_connect() {
    const NOBODY: u32 = 65534;
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    let set_mode = |path: &std::path::Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let socket = machine.socket();
    assert_eq!(socket.parent().unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    if !rustix::process::geteuid().is_root() {
        return skip("connecting as another user, which takes root");
    }
    // With every file opened up, the supervisor's own check is all that is left.
    let program = machine.path("bin/copy");
    assert!(machine.run("cp", &[env!("CARGO_BIN_EXE_unpark"), "../bin/copy"], b"").unwrap().status.success());
    sh.prompt("true");
    assert!(machine.run("chmod", &["-R", "a+rwX", "../bin/copy", "../home", "."], b"").unwrap().status.success());
    ["", "bin"].into_iter().for_each(|folder| set_mode(&machine.path(folder), 0o755));
    let output = machine.command(program, &["prompt", "sh", "touch theirs"]).uid(NOBODY).gid(NOBODY).output().unwrap();
    let message = said(&output);
    assert!(
        !output.status.success() && ["went away", "does not answer"].iter().any(|it| message.contains(it)),
        "{message}"
    );
    assert_eq!(sh.prompt("ls"), "");
}
