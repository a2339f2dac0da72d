//! Follows one Codex process, by the files that it holds open: a lock for each thread, and the rollout of each thread
//! that has had a turn. It keeps earlier threads open too, so the current one is the newest, or the one last prompted.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Activity, Author, Conversation, Ending, Event, Seen, Wordings, after, within};
use unpark_watcher::process::{family_files, open_files};
use unpark_watcher::{Follower, Log, Target, zone};

use super::rollout::Rollout;
use super::threads::{self, LOCKS, Opening, began, is_lock, rewind_of, thread_of};

/// A subagent's rollout follows its lock at once. A lock that stays alone for this long is the user's new thread.
const LOCK_ALONE: SignedDuration = SignedDuration::from_secs(2);
/// Opening a file that exists makes no event, so the first thread is looked for this often.
const LOOK_FOR_THREAD: SignedDuration = SignedDuration::from_secs(2);

pub struct CodexFollower {
    target: Target,
    /// `None` for a rollout that is a subagent's.
    threads: BTreeMap<String, Option<Log>>,
    /// The threads whose locks the process has been seen to hold.
    locks: BTreeSet<String>,
    new_lock: Option<(String, Timestamp)>,
    current: Option<String>,
    activity: Activity,
    /// The locks and today's rollouts, of any process, when this one's open files were last asked for.
    listing: BTreeSet<(PathBuf, u64)>,
    polled: Timestamp,
}

impl CodexFollower {
    pub fn new(target: Target) -> Self {
        Self {
            polled: target.started,
            target,
            threads: BTreeMap::new(),
            locks: BTreeSet::new(),
            new_lock: None,
            current: None,
            activity: Activity::Unreported,
            listing: BTreeSet::new(),
        }
    }

    fn turn_to(&mut self, id: &str, seen: &mut Vec<Seen>) {
        if self.current.replace(id.into()).is_some_and(|before| before != id) {
            seen.push(Seen::Event(Event::NewConversation));
        }
        let transcript = self.threads.get(id).and_then(Option::as_ref).map(|log| log.path().to_owned());
        seen.push(Seen::Conversation(Conversation { id: id.into(), transcript, cwd: None }));
        self.report(Activity::Idle, seen);
    }

    fn report(&mut self, activity: Activity, seen: &mut Vec<Seen>) {
        if std::mem::replace(&mut self.activity, activity) != activity {
            seen.push(Seen::Activity(activity));
        }
    }

    fn open(&mut self, path: PathBuf, seen: &mut Vec<Seen>) {
        let Some(id) = thread_of(&path, "jsonl") else { return };
        let is_rewind = match self.threads.get(&id) {
            Some(Some(log)) if rewind_of(&path) > rewind_of(log.path()) => true,
            Some(_) => return,
            None => false,
        };
        // A thread gets its rollout for its first turn. With the opening alone, it would pass for idle.
        let is_begun =
            |opening: &Opening| opening.is_subagent || rewind_of(&path).is_some() || threads::has_second_record(&path);
        let Some(Opening { is_subagent, .. }) = Opening::of(&path).filter(is_begun) else {
            // The record is on its way, and that changes no listing.
            return self.listing.clear();
        };
        let log =
            (!is_subagent).then(|| Log::new(path, Box::<Rollout>::default(), self.target.since, self.target.catch_up));
        self.threads.insert(id.clone(), log);
        if !is_subagent {
            self.turn_to(&id, seen);
            // The turn that stopped is no longer a part of the thread.
            seen.extend(is_rewind.then_some(Seen::Event(Event::End(Ending::Rewound))));
        }
    }

    fn day(&self, began: Timestamp) -> PathBuf {
        threads::day(&self.target.config_dir, began)
    }

    /// The threads that have a lock and no rollout yet, each with the folder that it will be in.
    fn unwritten(&self) -> impl Iterator<Item = (&String, PathBuf)> {
        let ids = self.locks.iter().filter(|id| !self.threads.contains_key(*id));
        ids.filter_map(|id| Some((id, self.day(began(id)?))))
    }

    /// The files that the process holds, oldest first. Asking takes a call for each, so it takes a reason.
    fn held_files(&mut self, now: Timestamp) -> Option<Vec<PathBuf>> {
        let folders = [self.target.config_dir.join(LOCKS), self.day(now)];
        let listing: BTreeSet<_> = folders.iter().flat_map(|folder| entries(folder)).collect();
        let settled = self.new_lock.is_none() && self.current.as_ref().is_some_and(|id| self.threads.contains_key(id));
        if settled && listing == self.listing {
            return None;
        }
        self.listing = listing;
        let mut files = family_files(self.target.pid);
        files.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
        Some(files)
    }

    /// In a process that many windows share, only the adopted thread counts. It is asked for at every look, since a
    /// message for a thread that is no longer loaded would start a turn whenever that is next opened.
    fn find_adopted_thread(&mut self, seen: &mut Vec<Seen>) {
        let Some(id) = self.target.conversation.as_ref().map(|conversation| conversation.id.clone()) else { return };
        let (files, is_its) =
            (open_files(self.target.pid), |path: &Path, ending| thread_of(path, ending).as_ref() == Some(&id));
        // A process with no files at all could not be asked.
        if !files.is_empty() && !files.iter().any(|path| is_its(path, "lock")) {
            return seen.push(Seen::Closed);
        }
        files.into_iter().filter(|path| is_its(path, "jsonl")).for_each(|path| self.open(path, seen));
    }

    fn discover(&mut self, now: Timestamp, seen: &mut Vec<Seen>) {
        let known = self.target.conversation.take().and_then(|conversation| conversation.transcript);
        let (locks, others): (Vec<_>, Vec<_>) =
            (self.held_files(now).into_iter().flatten()).partition(|path| is_lock(path));
        let held: Vec<String> = locks.iter().filter_map(|lock| thread_of(lock, "lock")).collect();
        for id in &held {
            if self.locks.insert(id.clone()) {
                self.new_lock = Some((id.clone(), now));
            }
        }
        // By name too, since a short run may be over before it is seen with its rollout open.
        let named: Vec<PathBuf> = (self.unwritten())
            .filter_map(|(id, day)| {
                entries(&day).map(|(path, _)| path).find(|path| thread_of(path, "jsonl").as_ref() == Some(id))
            })
            .collect();
        // A rewind's file may be there before it is held open, and nothing changes in the listing then.
        let is_current = |path: &PathBuf| self.current.is_some() && thread_of(path, "jsonl") == self.current;
        let rewound: Vec<PathBuf> = entries(&self.day(now)).map(|(path, _)| path).filter(is_current).collect();
        for path in known.into_iter().chain(others).chain(named).chain(rewound) {
            self.open(path, seen);
        }
        self.new_lock.take_if(|(id, _)| self.threads.contains_key(id) || !held.contains(id));
        let alone = self.new_lock.take_if(|(_, at)| self.current.is_none() || !within(*at, LOCK_ALONE, now));
        if let Some((id, _)) = alone.filter(|_| self.activity != Activity::Busy) {
            self.turn_to(&id, seen);
        }
    }
}

impl Follower for CodexFollower {
    fn poll(&mut self, wordings: &Wordings, now: Timestamp) -> Vec<Seen> {
        let mut seen = Vec::new();
        self.polled = now;
        if self.target.shared {
            self.find_adopted_thread(&mut seen);
        } else {
            self.discover(now, &mut seen);
        }
        for id in self.threads.keys().cloned().collect::<Vec<_>>() {
            let mut new = Vec::new();
            if let Some(Some(log)) = self.threads.get_mut(&id) {
                log.poll(wordings, now, &mut new);
            }
            if self.current.as_ref() != Some(&id) {
                if !new.iter().any(|seen| matches!(seen, Seen::Event(Event::Prompted { by: Author::User, .. }))) {
                    continue;
                }
                self.turn_to(&id, &mut seen);
            }
            for item in new {
                match item {
                    // A turn that an earlier process left open is not under way.
                    Seen::Event(Event::Prompted { at, .. }) if at >= self.target.started => {
                        self.report(Activity::Busy, &mut seen)
                    }
                    Seen::TurnEnded | Seen::Event(Event::Stopped(_) | Event::Interrupted { .. }) => {
                        self.report(Activity::Idle, &mut seen)
                    }
                    _ => {}
                }
                seen.push(item);
            }
        }
        seen
    }

    fn watched(&self) -> Vec<PathBuf> {
        let rollouts = self.threads.values().flatten().map(|log| log.path().to_owned());
        // A rewind shows only by its new rollout, and so does a new thread of a client without locks.
        let days = self.unwritten().map(|(_, day)| day).chain([self.day(self.polled)]);
        days.chain([self.target.config_dir.join(LOCKS)]).chain(rollouts).collect()
    }

    fn deadline(&self) -> Option<Timestamp> {
        let searching = self.current.is_none().then(|| after(self.polled, LOOK_FOR_THREAD));
        self.new_lock.as_ref().map(|(_, at)| after(*at, LOCK_ALONE)).or(searching).or_else(|| next_day(self.polled))
    }
}

/// When another folder becomes today's.
fn next_day(now: Timestamp) -> Option<Timestamp> {
    let zone = zone::local();
    zone.to_timestamp(zone.to_datetime(now).date().tomorrow().ok()?.into()).ok()
}

/// Each with its inode. A folder that is not there has none.
fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, u64)> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| (entry.path(), entry.ino()))
}
