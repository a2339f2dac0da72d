//! `send`, `wait`, `read` and `prompt`, from the command line and over MCP.

/// Makes a test for each shell out of each function that takes a shell's name.
macro_rules! in_every_shell {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn bash() {
                super::$test("bash");
            }

            #[test]
            fn zsh() {
                crate::support::needs!("zsh");
                super::$test("zsh");
            }

            #[test]
            fn fish() {
                crate::support::needs!("fish");
                super::$test("fish");
            }
        }
    )*};
}

mod agents;
mod bad_input;
mod commands;
mod guards;
mod mcp;
mod sharing;
mod start_up;

use std::fs;

use serde_json::Value;
use unpark_policy::{Answer, Basis, State};

use crate::support::*;

/// A session, as a script sees it.
#[derive(Clone, Copy)]
struct Callee<'a> {
    machine: &'a Machine,
    name: &'a str,
}

impl Machine {
    /// Starts `command` in a detached session.
    fn session<'a>(&'a self, name: &'a str, command: &[&str]) -> Callee<'a> {
        self.spare_fish_its_first_run();
        self.succeeds(&[&["run", "--detach", "--name", name, "--"], command].concat());
        Callee { machine: self, name }
    }

    /// Starts a shell in a window, and waits for its prompt.
    fn watched_shell(&self, shell: &str) -> (Callee<'_>, Terminal) {
        self.spare_fish_its_first_run();
        let window = self.terminal("unpark", &["run", "--name", "sh", "--", shell]).unwrap();
        self.session_in("idle", PATIENCE).unwrap();
        (Callee { machine: self, name: "sh" }, window)
    }

    /// Starts a stand-in that takes outside prompts.
    fn willing_agent(&self) -> (Callee<'_>, Agent<'_>) {
        let agent = self.start("unpark", &["run", "--name", "a", "--allow-prompts", "--", "claude"]);
        (Callee { machine: self, name: "a" }, agent)
    }

    /// Without this folder, fish sets about reading every manual page.
    fn spare_fish_its_first_run(&self) {
        fs::create_dir_all(self.path("home/.local/share/fish/generated_completions")).unwrap();
    }

    /// Puts `hold` on the `PATH`: a command that runs until [`Self::let_go`], or for a minute.
    fn with_hold(self) -> Self {
        self.script("bin/hold", "echo holding; for _ in $(seq 1200); do [ -e ~/go ] && exit; sleep 0.05; done");
        self
    }

    fn let_go(&self) {
        self.write("home/go", "").unwrap();
    }
}

impl Callee<'_> {
    /// The exit code and the answer.
    #[track_caller]
    fn call(self, verb: &str, rest: &[&str]) -> (i32, Answer) {
        let patience: &[&str] = if rest.contains(&"--timeout") { &[] } else { &["--timeout", "20s"] };
        let output = self.machine.unpark(&[&[verb, self.name, "--json"], patience, rest].concat()).unwrap();
        let Ok(answer) = serde_json::from_slice(&output.stdout) else { panic!("{verb} {rest:?}: {}", said(&output)) };
        (output.status.code().unwrap(), answer)
    }

    #[track_caller]
    fn succeeds(self, verb: &str, rest: &[&str]) -> Answer {
        let (code, answer) = self.call(verb, rest);
        assert_eq!(code, 0, "{verb} {rest:?}: {answer:?}\n{}", self.call("read", &[]).1.text);
        answer
    }

    /// The result of a prompt that must succeed.
    #[track_caller]
    fn prompt(self, text: &str) -> String {
        self.succeeds("prompt", &[text]).text
    }

    #[track_caller]
    fn refuses(self, verb: &str, rest: &[&str], code: i32, words: &str) {
        let output = self.machine.unpark(&[&[verb, self.name], rest].concat()).unwrap();
        let message = said(&output);
        assert!(output.status.code() == Some(code) && message.contains(words), "{verb}: {}: {message}", output.status);
    }

    #[track_caller]
    fn shows(self, words: &str) {
        wait_for(&format!("{} to show {words:?}", self.name), || self.call("read", &[]).1.text.contains(words));
    }

    /// Waits until the session has taken this many calls with text.
    #[track_caller]
    fn has_taken(self, calls: usize) {
        wait_for("the call to arrive", || {
            self.machine.journal().iter().filter(|line| line["event"] == "call").count() >= calls
        });
    }

    /// The sessions that are waiting for this one.
    fn callers(self) -> Vec<String> {
        let record = fs::read(self.machine.state_dir().join(format!("sessions/{}.json", self.name))).unwrap();
        serde_json::from_value(serde_json::from_slice::<Value>(&record).unwrap()["callers"].take()).unwrap()
    }
}

#[track_caller]
fn gives_as_reason(answer: &Answer, words: &str) {
    assert!(answer.reason.as_ref().is_some_and(|reason| reason.contains(words)), "{answer:?}");
}
