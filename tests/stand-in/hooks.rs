//! StopFailure hooks, from the user's settings and from plugins.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::json;

use crate::failure::Failure;
use crate::remote::Release;
use crate::setup::{Setup, read_json};
use crate::transcript::Transcript;

const DEFAULT_TIMEOUT_SECONDS: u64 = 600;

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    matcher: String,
    hooks: Vec<Hook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hook {
    command: String,
    args: Option<Vec<String>>,
    timeout: Option<u64>,
    #[serde(default)]
    async_rewake: bool,
}

/// The hooks that are running. Dropping this ends the wakes and waits for the rest.
pub struct Hooks<'a> {
    setup: &'a Setup,
    running: Vec<JoinHandle<()>>,
    leaving: Arc<AtomicBool>,
}

impl<'a> Hooks<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self { setup, running: Vec::new(), leaving: Arc::default() }
    }

    /// Starts every hook that matches. One that wakes the agent has `wake` called with the prompt.
    pub fn stop_failure(
        &mut self,
        failure: &Failure,
        main: &Transcript,
        agent_id: Option<&str>,
        wake: impl Fn(String) + Clone + Send + 'static,
    ) -> Result<()> {
        let mut payload = json!({
            "session_id": main.id, "transcript_path": main.path.to_string_lossy(), "cwd": self.setup.cwd.to_string_lossy(),
            "hook_event_name": "StopFailure", "error": failure.error, "last_assistant_message": failure.text,
        });
        if let Some(agent_id) = agent_id {
            payload["agent_id"] = json!(agent_id);
        }
        for (hook, plugin) in self.matching(failure.error) {
            let mut child = self.command(&hook, plugin.as_deref()).spawn()?;
            if let Some(mut stdin) = child.stdin.take() {
                // A hook need not read its input.
                let _ = writeln!(stdin, "{payload}");
            }
            let (error, wake, leaving) = (failure.error, wake.clone(), Arc::clone(&self.leaving));
            let heading = match self.setup.profile.release {
                Release::NoStatus => "",
                _ => "<task-notification>\n<summary>Stop hook feedback</summary>\n</task-notification>\n",
            };
            self.running.push(thread::spawn(move || {
                if let Some(said) = wake_message(child, &hook, &leaving) {
                    wake(format!(
                        "{heading}<system-reminder>\nStop hook blocking error from command \"StopFailure:{error}\": \
                         {said}\n</system-reminder>"
                    ));
                }
            }));
        }
        Ok(())
    }

    fn matching(&self, error: &str) -> Vec<(Hook, Option<PathBuf>)> {
        let settings = self.setup.settings();
        if self.setup.arguments.no_hooks || settings["disableAllHooks"] == true {
            return Vec::new();
        }
        let plugins = self.setup.arguments.plugins.iter();
        let plugins = plugins.map(|plugin| (read_json(&plugin.join("hooks/hooks.json")), Some(plugin.clone())));
        let mut found = Vec::new();
        for (file, plugin) in plugins.chain([(settings, None)]) {
            for group in Vec::<Group>::deserialize(&file["hooks"]["StopFailure"]).unwrap_or_default() {
                if group.matcher.split('|').any(|wanted| ["", "*", error].contains(&wanted)) {
                    found.extend(group.hooks.into_iter().map(|hook| (hook, plugin.clone())));
                }
            }
        }
        found
    }

    fn command(&self, hook: &Hook, plugin: Option<&Path>) -> Command {
        let mut command = Command::new(if hook.args.is_some() { &hook.command } else { "/bin/sh" });
        command.args(hook.args.clone().unwrap_or_else(|| vec!["-c".to_owned(), hook.command.clone()]));
        command.env("CLAUDE_CODE_ENTRYPOINT", self.setup.entrypoint()).env("CLAUDE_PROJECT_DIR", &self.setup.cwd);
        command.envs(plugin.map(|plugin| ("CLAUDE_PLUGIN_ROOT", plugin)));
        if self.setup.profile.release != Release::NoStatus {
            command.env("CLAUDE_PID", process::id().to_string()).env("CLAUDECODE", "1");
        }
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        command
    }
}

impl Drop for Hooks<'_> {
    fn drop(&mut self) {
        self.leaving.store(true, Ordering::Relaxed);
        for hook in self.running.drain(..) {
            let _ = hook.join();
        }
    }
}

/// Sees a hook to its end, and returns its standard error if it asked for a wake.
fn wake_message(mut child: Child, hook: &Hook, leaving: &AtomicBool) -> Option<String> {
    let (began, timeout) = (Instant::now(), Duration::from_secs(hook.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS)));
    while child.try_wait().ok()?.is_none() {
        if began.elapsed() > timeout || (hook.async_rewake && leaving.load(Ordering::Relaxed)) {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        thread::sleep(Duration::from_millis(20));
    }
    let mut said = String::new();
    let wakes = hook.async_rewake && child.wait().ok()?.code() == Some(2);
    (wakes && child.stderr?.read_to_string(&mut said).is_ok()).then_some(said)
}
