//! A conversation in the background, which Claude Code's own service starts, closes and starts again.

use std::path::{Path, PathBuf};

use unpark_hook::Object;
use unpark_policy::Seen;

use super::status::Status;

pub struct Background {
    conversation: String,
    pub job: Option<String>,
    /// The process that the session was last told of.
    pid: Option<u32>,
    dismissed: bool,
}

impl Background {
    pub fn new(conversation: String, pid: Option<u32>) -> Self {
        Self { conversation, job: None, pid, dismissed: false }
    }

    pub fn find(&self, config_dir: &Path) -> Option<Status> {
        Status::live(config_dir)
            .into_iter()
            .find(|status| status.background && status.conversation == self.conversation)
    }

    pub fn job_file(&self, config_dir: &Path) -> Option<PathBuf> {
        Some(config_dir.join("jobs").join(self.job.as_ref()?).join("state.json"))
    }

    /// What has changed, now that `pid` has the conversation.
    pub fn update(&mut self, config_dir: &Path, pid: Option<u32>, status: Option<&Status>) -> Vec<Seen> {
        if let Some(status) = status {
            self.conversation.clone_from(&status.conversation);
            self.job.clone_from(&status.job);
        }
        let runs_in = (std::mem::replace(&mut self.pid, pid) != pid).then_some(Seen::RunsIn(pid));
        let dismissed = pid.is_none() && self.job_file(config_dir).is_some_and(|file| was_ended_by_user(&file));
        let is_news = !std::mem::replace(&mut self.dismissed, dismissed) && dismissed;
        runs_in.into_iter().chain(is_news.then_some(Seen::Dismissed)).collect()
    }
}

/// By `claude stop` or `claude rm`. A job whose process the service has closed keeps some other state.
fn was_ended_by_user(job_file: &Path) -> bool {
    let text = std::fs::read_to_string(job_file).unwrap_or_default();
    job_file.parent().is_some_and(|job| !job.exists())
        || Object::parse(&text).is_some_and(|job| job.is("state", "stopped"))
}
