//! A throwaway home in which unpark and an agent can do no harm.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, Permissions};
use std::io::{Seek, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use tempfile::TempDir;

use crate::conditions::Conditions;
use crate::config_dir::ConfigDir;
use crate::stand_in::FOLDER;
use crate::terminal::{Terminal, spawning};
use crate::wait::until;

/// How long a command without a terminal may take, unless it is given longer.
const COMMAND_PATIENCE: Duration = Duration::from_secs(30);

/// One session, as `unpark status --json` gives it.
#[derive(Clone, Debug, Deserialize)]
pub struct Session {
    pub name: String,
    pub state: String,
    pub reason: Option<String>,
    pub cwd: PathBuf,
    pub pid: Option<u32>,
    pub supervisor_pid: Option<u32>,
    pub session_id: Option<String>,
    pub attached: bool,
    pub background: bool,
    pub delivery: Option<String>,
    pub config_dir: Option<PathBuf>,
    pub resets_at: Option<Timestamp>,
    pub resumes_at: Option<Timestamp>,
    pub attempt: Option<u32>,
}

/// A home, a project and a `PATH`, with nothing of the caller's environment.
///
/// Dropping it ends the sessions that were started in it, and removes every file.
pub struct Scratch {
    unpark: PathBuf,
    root: PathBuf,
    env: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl Scratch {
    pub fn new(unpark: &Path) -> Result<Self> {
        // Not `$TMPDIR`: a socket's path holds only about 100 bytes.
        let folder = tempfile::Builder::new()
            .prefix("unpark")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")
            .context("cannot make a scratch folder in /tmp")?;
        let root = folder.path().canonicalize()?;
        for name in ["bin", "home", "project", "run"] {
            DirBuilder::new().mode(0o700).create(root.join(name))?;
        }
        let unpark = std::path::absolute(unpark)?;
        let mut scratch = Self { unpark, root, env: BTreeMap::new(), _folder: folder };
        let path = std::env::join_paths([&scratch.path("bin"), Path::new("/usr/bin"), Path::new("/bin")])?;
        scratch.set_env("PATH", path);
        for (name, place) in [("HOME", "home"), ("TMPDIR", "run"), ("XDG_RUNTIME_DIR", "run"), (FOLDER, "run")] {
            scratch.set_env(name, scratch.path(place));
        }
        // Not every macOS has the plain one.
        let locale = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
        for (name, value) in [("TERM", "xterm-256color"), ("LANG", locale), ("SHELL", "/bin/sh"), ("TZ", "UTC")] {
            scratch.set_env(name, value);
        }
        scratch.link("unpark", &scratch.unpark)?;
        scratch.set_browser_tripwire()?;
        Ok(scratch)
    }

    /// Every paid row of the limit menu opens a browser. Here a browser only leaves a note.
    fn set_browser_tripwire(&mut self) -> Result<()> {
        for name in ["bin/browser", "bin/open", "bin/xdg-open"] {
            self.script(name, r#"echo "$@" >> "$HOME/browser.log""#)?;
        }
        self.set_env("BROWSER", self.path("bin/browser"));
        Ok(())
    }

    /// The addresses for which a browser was opened, if one was.
    pub fn browser_opened(&self) -> Option<String> {
        fs::read_to_string(self.path("home/browser.log")).ok()
    }

    /// A path under the root, which holds `bin`, `home`, `project` and `run`.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.to_owned(), value.into());
    }

    /// Puts `program` on the `PATH` as `name`.
    pub fn link(&self, name: &str, program: &Path) -> Result<()> {
        Ok(symlink(program, self.path("bin").join(name))?)
    }

    /// Replaces a file in one step, making its folders as needed.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let (path, draft) = (self.path(relative), self.path("draft"));
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::write(&draft, contents)?;
        fs::rename(draft, &path)?;
        Ok(path)
    }

    /// Puts a shell script in the place of whatever is at `relative`.
    pub fn script(&self, relative: &str, body: &str) -> Result<PathBuf> {
        // A child that another thread starts just now would hold the file open, and it could not be run.
        let _alone = spawning();
        let path = self.write(relative, format!("#!/bin/sh\n{body}\n"))?;
        Ok(fs::set_permissions(&path, Permissions::from_mode(0o700)).map(|()| path)?)
    }

    /// Makes `claude` the drill's stand-in.
    pub(crate) fn install_stand_in(&self) -> Result<()> {
        self.script("bin/claude", r#"exec unpark stand-in "$@""#).map(drop)
    }

    /// Writes unpark's settings file.
    pub fn configure(&self, toml: &str) -> Result<PathBuf> {
        self.write("home/.config/unpark/config.toml", toml)
    }

    /// Steers the stand-in agent and the loopback API from their next answer on.
    pub fn set_conditions(&self, conditions: &Conditions) -> Result<()> {
        conditions.save(&self.path("run"))
    }

    /// Where Claude Code keeps its files.
    pub fn claude_config(&self) -> ConfigDir {
        ConfigDir(self.env.get("CLAUDE_CONFIG_DIR").map_or_else(|| self.path("home/.claude"), PathBuf::from))
    }

    /// A command that runs in the project folder. `unpark` stands for the program under test.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let program = program.as_ref();
        let mut command = Command::new(if program == "unpark" { self.unpark.as_os_str() } else { program });
        command.args(args).env_clear().envs(&self.env).current_dir(self.path("project"));
        command
    }

    /// Opens a window on `program`.
    pub fn terminal(&self, program: &str, args: &[&str]) -> Result<Terminal> {
        Terminal::open(&self.command(program, args))
    }

    /// Runs `program` to its end without a terminal.
    pub fn run(&self, program: impl AsRef<OsStr>, args: &[&str], input: &[u8]) -> Result<Output> {
        self.run_within(COMMAND_PATIENCE, program, args, input)
    }

    pub fn run_within(
        &self,
        patience: Duration,
        program: impl AsRef<OsStr>,
        args: &[&str],
        input: &[u8],
    ) -> Result<Output> {
        // Files and not pipes: no size blocks them, and neither does a detached process that inherits one.
        let mut stdin = tempfile::tempfile_in(&self.root)?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let stdout = tempfile::NamedTempFile::new_in(&self.root)?;
        let stderr = tempfile::NamedTempFile::new_in(&self.root)?;
        let mut command = self.command(&program, args);
        command.stdin(stdin).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
        let name = program.as_ref().display().to_string();
        let mut child = {
            let _alone = spawning();
            command.spawn().with_context(|| format!("cannot start {name}"))?
        };
        let ended = crate::wait::whatever_happens(&format!("{name} to end"), patience, || child.try_wait().transpose());
        if ended.is_err() {
            child.kill()?;
            child.wait()?;
        }
        Ok(Output { status: ended??, stdout: fs::read(stdout)?, stderr: fs::read(stderr)? })
    }

    pub fn unpark(&self, args: &[&str]) -> Result<Output> {
        self.run("unpark", args, b"")
    }

    pub fn sessions(&self) -> Result<Vec<Session>> {
        #[derive(Deserialize)]
        struct Status {
            sessions: Vec<Session>,
        }
        let output = self.unpark(&["status", "--json"])?;
        ensure!(output.status.success(), "unpark status failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice::<Status>(&output.stdout).context("cannot read unpark's status")?.sessions)
    }

    /// Waits for a session to be in `state`.
    pub fn session_in(&self, state: &str, patience: Duration) -> Result<Session> {
        until(&format!("unpark to say {state}"), patience, || {
            self.sessions().map(|all| all.into_iter().find(|session| session.state == state)).transpose()
        })?
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Supervisors outlive their windows. This home's status names those started here, and no others.
        let _ = self.unpark(&["stop", "--all"]);
        let sessions = self.sessions().unwrap_or_default();
        let running = sessions.iter().filter(|session| session.state != "exited" && session.supervisor_pid.is_some());
        for pid in running.flat_map(|session| [session.pid, session.supervisor_pid]).flatten() {
            let _ = send_signal(pid, Signal::KILL);
        }
    }
}

pub fn send_signal(pid: u32, signal: Signal) -> Result<()> {
    Ok(kill_process(Pid::from_raw(pid.try_into()?).context("0 is no process")?, signal)?)
}
