//! The marker that the StopFailure hook leaves, and where it goes. Internal to unpark.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

mod json;
pub use json::Object;

/// The most that is read of a hook payload, a socket message or a settings file.
pub const MAX_INPUT: usize = 16 << 20;

/// The hook's own program, which is installed beside `unpark`.
pub const HOOK_PROGRAM: &str = "unpark-hook";
const FORMAT: u32 = 1;
const MAX_MESSAGE_CHARS: usize = 1000;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The folder for everything that unpark stores. It is not the runtime folder, which vanishes at logout.
pub fn state_dir() -> Option<PathBuf> {
    xdg_dir("XDG_STATE_HOME", ".local/state").map(|base| base.join("unpark"))
}

/// The base folder that `variable` names, or its default under the home folder.
pub fn xdg_dir(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(default)))
}

pub fn markers_dir(state_dir: &Path) -> PathBuf {
    state_dir.join("markers")
}

/// A report that a turn has failed. Each thread of a conversation has one file, which its next failure replaces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    pub format: u32,
    pub at_ms: i64,
    pub session_id: String,
    pub agent_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub error: Option<String>,
    /// The client's own wording of the error.
    pub message: String,
}

impl Marker {
    /// Reads a StopFailure payload. Anything else gives `None`.
    pub fn from_payload(input: impl Read, now: SystemTime) -> Option<Self> {
        let mut bytes = Vec::with_capacity(4096);
        input.take(MAX_INPUT as u64).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let payload = Object::parse(&text)?;
        if payload.text("hook_event_name").is_some_and(|name| name != "StopFailure") {
            return None;
        }
        let message = payload.text("last_assistant_message").unwrap_or_default();
        Some(Self {
            format: FORMAT,
            at_ms: now.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis().try_into().ok()?,
            session_id: payload.text("session_id").filter(|id| is_id(id))?,
            agent_id: payload.text("agent_id"),
            transcript_path: payload.text("transcript_path").map(PathBuf::from),
            error: payload.text("error"),
            message: message.chars().take(MAX_MESSAGE_CHARS).collect(),
        })
    }

    /// The file for a conversation's main thread, or the one that its subagents share.
    pub fn path(dir: &Path, session_id: &str, subagent: bool) -> PathBuf {
        dir.join(format!("{session_id}{}.json", if subagent { ".subagent" } else { "" }))
    }

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn write(&self, dir: &Path) -> io::Result<()> {
        let bytes = serde_json::to_vec(self)?;
        let partial = dir.join(format!(".{}.tmp", std::process::id()));
        let create = || OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&partial);
        let mut file =
            create().or_else(|_| DirBuilder::new().recursive(true).mode(0o700).create(dir).and_then(|()| create()))?;
        let path = Self::path(dir, &self.session_id, self.agent_id.is_some());
        // Renaming over a file makes ext4 start writing to the disk, which costs more than all the rest.
        let _ = fs::remove_file(&path);
        file.write_all(&bytes)
            .and_then(|()| fs::rename(&partial, &path))
            .inspect_err(|_| drop(fs::remove_file(&partial)))
    }
}

/// Whether a conversation's id is safe as part of a file name and as a command's argument.
pub fn is_id(id: &str) -> bool {
    (1..=128).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

/// Removes the files in `dir` that are older than `days`. It looks once a day; in between it costs one `stat`.
pub fn sweep(dir: &Path, days: u32, now: SystemTime) -> io::Result<()> {
    let age = |metadata: fs::Metadata| now.duration_since(metadata.modified().ok()?).ok();
    let stamp = dir.join(".swept");
    if fs::metadata(&stamp).is_ok_and(|metadata| age(metadata).is_none_or(|age| age < DAY)) {
        return Ok(());
    }
    fs::File::create(&stamp)?.set_modified(now)?;
    for entry in fs::read_dir(dir)?.flatten() {
        if entry.metadata().ok().and_then(age).is_some_and(|age| age > DAY * days) {
            // Another process may be sweeping too.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marker(payload: &str) -> Option<Marker> {
        Marker::from_payload(payload.as_bytes(), SystemTime::now())
    }

    #[test]
    fn a_marker_reads_back_as_it_was_written() {
        let dir = tempfile::tempdir().unwrap();
        let dir = dir.path().join("not/there/yet");
        let written =
            marker(r#"{"session_id":"s-1","error":"rate_limit","last_assistant_message":"cut \ud83d"}"#).unwrap();
        written.write(&dir).unwrap();
        assert_eq!(written.message, "cut \u{fffd}");
        assert_eq!(Marker::read(&Marker::path(&dir, "s-1", false)), Some(written));
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[test]
    fn other_events_and_unsafe_ids_leave_no_marker() {
        for payload in ["", "[]", r#"{"session_id":"../x"}"#, r#"{"session_id":"s","hook_event_name":"Stop"}"#] {
            assert_eq!(marker(payload), None, "{payload}");
        }
    }

    #[test]
    fn sweeping_removes_only_old_files() {
        let dir = tempfile::tempdir().unwrap();
        let now = SystemTime::now();
        for (name, days) in [("old", 8), ("new", 6)] {
            fs::File::create(dir.path().join(name)).unwrap().set_modified(now - DAY * days).unwrap();
        }
        sweep(dir.path(), 7, now).unwrap();
        assert!(!dir.path().join("old").exists());
        assert!(dir.path().join("new").exists());
    }
}
