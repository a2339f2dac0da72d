//! The file in which a client says what it is doing.

use std::path::PathBuf;
use std::{fs, io, process};

use jiff::Timestamp;
use serde_json::json;

use crate::remote::Release;
use crate::setup::Setup;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// For a moment the file has no status.
    Starting,
    Idle,
    Busy,
    /// Idle, with a shell running in the background.
    Shell,
    Waiting(&'static str),
}

pub struct StatusFile<'a> {
    setup: &'a Setup,
    path: PathBuf,
    started: Timestamp,
    /// Its conversation has left for the background.
    pub parked: bool,
    written: Option<(String, Status, bool)>,
}

impl<'a> StatusFile<'a> {
    pub fn create(setup: &'a Setup, session_id: &str) -> io::Result<Self> {
        let folder = setup.config.join("sessions");
        fs::create_dir_all(&folder)?;
        let path = folder.join(format!("{}.json", process::id()));
        let mut file = Self { setup, path, started: Timestamp::now(), parked: false, written: None };
        file.set(session_id, Status::Starting)?;
        Ok(file)
    }

    pub fn set(&mut self, session_id: &str, status: Status) -> io::Result<()> {
        let release = self.setup.profile.release;
        let status = if release == Release::NoStatus { Status::Starting } else { status };
        let state = Some((session_id.to_owned(), status, self.parked));
        if self.written == state {
            return Ok(());
        }
        self.written = state;
        let mut file = json!({
            "pid": process::id(), "sessionId": session_id, "cwd": self.setup.cwd.to_string_lossy(),
            "startedAt": self.started.as_millisecond(), "entrypoint": self.setup.entrypoint(),
            "kind": if self.setup.arguments.in_background { "bg" } else { "interactive" }, "messagingSocketPath": self.setup.inbox(),
        });
        if release != Release::NoStatus {
            file["version"] = json!(release.version());
        }
        if self.setup.arguments.in_background {
            file["jobId"] = json!("job");
        }
        if self.parked {
            file["parkedJobId"] = json!("job");
        }
        let name = match status {
            Status::Starting => None,
            Status::Idle => Some("idle"),
            Status::Busy => Some("busy"),
            Status::Shell => Some("shell"),
            Status::Waiting(reason) => {
                file["waitingFor"] = json!(reason);
                Some("waiting")
            }
        };
        if let Some(name) = name {
            file["status"] = json!(name);
            file["statusUpdatedAt"] = json!(Timestamp::now().as_millisecond());
        }
        // In place, so a reader may catch it empty.
        fs::write(&self.path, file.to_string())
    }
}

impl Drop for StatusFile<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
