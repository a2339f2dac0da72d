//! Finds and follows the log of an agent that the settings describe.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use jiff::Timestamp;
use unpark_policy::{AgentSettings, Conversation, Event, Seen, Wordings};
use unpark_watcher::process::family_files;
use unpark_watcher::{Follower, Log, Target};

use super::record::Fields;

pub struct DescribedFollower {
    target: Target,
    settings: AgentSettings,
    pattern: PathBuf,
    /// How long each log was before this process could write to it. Records need not have a time.
    earlier: BTreeMap<PathBuf, u64>,
    log: Option<(Log, Arc<Mutex<Option<String>>>)>,
    reported: Option<Conversation>,
}

impl DescribedFollower {
    pub fn new(mut target: Target, settings: AgentSettings) -> Self {
        let fill = |placeholder: &str| match placeholder {
            "{pid}" => target.pid.to_string(),
            "{cwd}" => target.cwd.to_string_lossy().into_owned(),
            _ => "*".into(),
        };
        let path = settings.log.as_ref().map(|log| log.0.fill(fill)).unwrap_or_default();
        let pattern = match path.strip_prefix("~/") {
            Some(rest) => std::env::home_dir().unwrap_or_default().join(rest),
            None => target.cwd.join(path),
        };
        // One that is newer than the process is all its own.
        let started = UNIX_EPOCH + target.started.duration_since(Timestamp::UNIX_EPOCH).unsigned_abs();
        let is_earlier = |file: &Metadata| file.created().ok().is_none_or(|created| created < started);
        let length = |path: &Path| path.metadata().ok().filter(is_earlier).map(|file| file.len());
        let earlier = matches(&pattern).filter_map(|path| Some((path.clone(), length(&path)?))).collect();
        // A log may give its times in whole seconds.
        target.since = Timestamp::from_second(target.since.as_second()).unwrap_or(target.since);
        Self { target, settings, pattern, earlier, log: None, reported: None }
    }

    /// Of several possible logs, only one that the process holds open is known to be its own.
    fn find(&self) -> Option<PathBuf> {
        let open = has_wildcard(&self.pattern).then(|| family_files(self.target.pid));
        let is_own = |path: &PathBuf| {
            open.as_ref().is_none_or(|open| path.canonicalize().is_ok_and(|path| open.contains(&path)))
        };
        let modified = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
        matches(&self.pattern).filter(is_own).max_by_key(modified)
    }
}

fn has_wildcard(pattern: &Path) -> bool {
    pattern.to_string_lossy().contains('*')
}

/// The paths that fit, with no character but `*` taken for a wildcard.
fn matches(pattern: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut escaped = glob::Pattern::escape(&pattern.to_string_lossy());
    while escaped.contains("[*][*]") {
        escaped = escaped.replace("[*][*]", "[*]");
    }
    glob::glob(&escaped.replace("[*]", "*")).into_iter().flatten().flatten()
}

impl Follower for DescribedFollower {
    fn poll(&mut self, wordings: &Wordings, now: Timestamp) -> Vec<Seen> {
        let mut seen = Vec::new();
        if let Some(path) = self.find().filter(|path| self.log.as_ref().is_none_or(|(log, _)| log.path() != path)) {
            let fields = Fields::new(self.settings.clone());
            let id = Arc::clone(&fields.conversation);
            let start = self.earlier.get(&path).copied().filter(|_| !self.target.catch_up).unwrap_or(0);
            let log = Log::new(path, Box::new(fields), self.target.since, self.target.catch_up).not_before(start);
            if let Some((left, _)) = self.log.replace((log, id)) {
                // Should the agent come back to it, what it holds now is history.
                self.earlier.insert(left.path().to_owned(), left.path().metadata().map_or(0, |file| file.len()));
                seen.push(Seen::Event(Event::NewConversation));
            }
        }
        let Some((log, id)) = &mut self.log else { return seen };
        let mut new = Vec::new();
        log.poll(wordings, now, &mut new);
        let id = id.lock().ok().and_then(|id| id.clone());
        let id = id.unwrap_or_else(|| log.path().file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let conversation = Conversation { id, transcript: Some(log.path().to_owned()), cwd: None };
        if self.reported.replace(conversation.clone()).as_ref() != Some(&conversation) {
            seen.push(Seen::Conversation(conversation));
        }
        seen.extend(new);
        seen
    }

    fn watched(&self) -> Vec<PathBuf> {
        // Each folder on the way to a log, as far as it exists.
        let varying = self.pattern.ancestors().skip(1).take_while(|folder| has_wildcard(folder));
        let fixed = self.pattern.ancestors().find(|path| !has_wildcard(path));
        varying.flat_map(matches).chain(fixed.map(Path::to_owned)).collect()
    }

    fn deadline(&self) -> Option<Timestamp> {
        self.log.as_ref()?.0.deadline()
    }
}
