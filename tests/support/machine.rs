use std::{
    fs,
    ops::{Deref, DerefMut},
    path::{Path, PathBuf},
    thread,
};

use serde_json::{Value, json};
use unpark_actuator::client::Connection;
use unpark_drill::{Scratch, jsonl};
use unpark_protocol::{Opening, Reply};
use unpark_store::{Record, Store};

use super::programs::{BREWED, installed};
use super::remote::Remote;
use super::*;

const QUICK: &str = r#"
margin = "0s"
backoff = ["200ms"]
quiet_after_typing = "200ms"
keep_awake = false
notify = ["terminal"]
"#;

/// Every step of a delivery, and each of the quick settings, is shorter than this.
const NEAR: SignedDuration = SignedDuration::from_secs(4);

/// A scratch home with short waits, in which `claude` is the stand-in and opens its menu at a limit.
pub struct Machine {
    scratch: Scratch,
    pub stand_in: Remote,
}

impl Machine {
    pub fn new() -> Self {
        let machine = Self::bare();
        machine.claude_settings(json!({}));
        machine
    }

    /// Claude Code has never run here. It has its defaults, and so waits out a limit by itself.
    pub fn bare() -> Self {
        let scratch = Scratch::new(Path::new(env!("CARGO_BIN_EXE_unpark"))).unwrap();
        scratch.link("claude", STAND_IN.as_ref()).unwrap();
        if cfg!(target_os = "macos") {
            for (name, program) in BREWED.into_iter().filter_map(|name| Some((name, installed(name)?))) {
                scratch.link(name, &program).unwrap();
            }
            // These would reach the login session of whoever runs the tests.
            scratch.script("bin/launchctl", "exit 1").unwrap();
            scratch.script("bin/pmset", "echo AC Power").unwrap();
        }
        let machine = Self { stand_in: Remote::new(scratch.path("run")), scratch };
        machine.settings("");
        machine
    }

    pub fn with_profile(self, profile: Profile) -> Self {
        self.stand_in.set_profile(&profile).unwrap();
        self
    }

    pub fn with_release(self, release: Release) -> Self {
        self.with_profile(Profile { release, ..Profile::default() })
    }

    pub fn with_mods(self, mods: Mods) -> Self {
        self.with_profile(Profile { mods, ..Profile::default() })
    }

    /// Leaves keys as the only way to resume, and the transcript as the only report of a stop.
    pub fn without_hooks(self) -> Self {
        self.claude_settings(json!({"disableAllHooks": true}));
        self
    }

    /// Writes unpark's settings: `lines`, and then the quick ones that they do not replace.
    pub fn settings(&self, lines: &str) {
        let name = |line: &str| line.split(' ').next().map(str::to_owned);
        let kept = QUICK.lines().filter(|quick| !lines.lines().any(|line| name(line) == name(quick)));
        self.configure(&lines.lines().chain(kept).map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }

    pub fn claude_settings(&self, mut settings: Value) {
        settings["autoContinueAtUsageLimit"] = json!(false);
        self.write("home/.claude/settings.json", format!("{settings:#}\n")).unwrap();
    }

    pub fn bind_keys(&self, context: &str, bindings: Value) {
        let file = json!({"bindings": [{"context": context, "bindings": bindings}]});
        self.write("home/.claude/keybindings.json", file.to_string()).unwrap();
    }

    /// Puts a shell script in the place of whatever is at `relative`.
    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        self.scratch.script(relative, body).unwrap()
    }

    pub fn api(&self, conditions: Conditions) {
        self.set_conditions(&conditions).unwrap();
    }

    pub fn recover(&self) {
        self.api(Conditions::default());
    }

    /// Starts `unpark claude`.
    pub fn claude(&self) -> Agent<'_> {
        self.start("unpark", &["claude"])
    }

    /// Opens a window on a command that starts a stand-in.
    pub fn start(&self, program: &str, args: &[&str]) -> Agent<'_> {
        let since = Timestamp::now();
        Agent::in_window(self, self.terminal(program, args).unwrap(), since)
    }

    /// Opens a window on an interactive bash, and waits for its prompt.
    pub fn bash(&self) -> Terminal {
        let window = self.terminal("env", &["PS1=ready$ ", "bash", "--norc", "--noprofile"]).unwrap();
        shows(&window, "ready$");
        window
    }

    /// Runs a command of unpark's that must succeed, and returns what it printed.
    #[track_caller]
    pub fn succeeds(&self, args: &[&str]) -> String {
        let output = self.unpark(args).unwrap();
        assert!(output.status.success(), "unpark {args:?}: {}: {}", output.status, said(&output));
        said(&output)
    }

    #[track_caller]
    pub fn sees_the_end_of(&self, pid: u32) {
        // An orphan stays a zombie where nothing reaps it, as in many containers.
        wait_for(&format!("process {pid} to end"), || self.process(pid).is_none_or(|it| it.state == 'Z'));
    }

    /// Has every session read all that is new, and gives its answer on when it will next act.
    pub fn catch_up(&self) -> Vec<Option<Reply>> {
        let ask = |record: &Record| Connection::open(record, &Opening::NextTimer).ok()?.reply(Some(PATIENCE)).ok();
        Store::at(self.state_dir()).records().0.iter().filter(|it| it.live).map(ask).collect()
    }

    /// Waits until every session has read all that is new, and has no timer that is near.
    #[track_caller]
    pub fn comes_to_rest(&self) {
        let is_far = |at| at > Timestamp::now() + NEAR;
        let is_at_rest = |reply| matches!(reply, Some(Reply::NextTimer(next)) if next.is_none_or(is_far));
        wait_for("the sessions to come to rest", || self.catch_up().into_iter().all(is_at_rest));
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path("home/.local/state/unpark")
    }

    pub fn journal(&self) -> Vec<Value> {
        jsonl::read(&self.state_dir().join("journal.jsonl"))
    }

    pub fn notices(&self) -> Vec<Value> {
        jsonl::read(&self.path("home/events"))
    }

    /// Waits for a notice of this kind to leave unpark.
    #[track_caller]
    pub fn notice(&self, event: &str) -> Value {
        find(&format!("the notice {event:?}"), || self.notices().into_iter().find(|notice| notice["event"] == event))
    }

    #[track_caller]
    pub fn journal_mentions(&self, words: &str) {
        let mentions = |line: &Value| format!("{} {}", line["event"], line["detail"]).contains(words);
        wait_for(&format!("the journal to mention {words:?}"), || self.journal().iter().any(mentions));
    }
}

impl Deref for Machine {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl DerefMut for Machine {
    fn deref_mut(&mut self) -> &mut Scratch {
        &mut self.scratch
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if thread::panicking() {
            for entry in self.stand_in.log().0 {
                eprintln!("{:.3} {} {:?}", entry.at, entry.pid, entry.deed);
            }
            eprintln!("{}", fs::read_to_string(self.state_dir().join("journal.jsonl")).unwrap_or_default());
        }
    }
}
