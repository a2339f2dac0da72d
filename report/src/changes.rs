//! What was committed in a worktree, and what is still to be, by git's own account.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Range};
use std::path::Path;

use derive_more::Display;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use unpark_policy::Name;
use unpark_watcher::git;

use crate::past::SessionPast;

/// Each takes git a diff.
const MAX_COMMITS: &str = "--max-count=2000";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display)]
#[display("+{added} -{removed}")]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Commit {
    pub id: String,
    pub at: Timestamp,
    pub subject: String,
    pub lines: Lines,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Changes {
    pub commits: Vec<Commit>,
    /// In those commits.
    pub lines: Lines,
    /// As the worktree is now. The lines are those of tracked files.
    pub uncommitted_files: usize,
    pub uncommitted_lines: Lines,
    /// These sessions were at work in the same worktree when one of its commits was made, and have it too.
    pub shared_with: BTreeSet<Name>,
}

impl Add for Lines {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { added: self.added + other.added, removed: self.removed + other.removed }
    }
}

/// A commit is put down to the sessions that were at work in its worktree then. One outside a repository is left out.
pub fn by_session(sessions: &BTreeMap<Name, SessionPast>, since: Timestamp) -> BTreeMap<Name, Changes> {
    let mut worktrees = BTreeMap::<&Path, Vec<(&Name, &[Range<Timestamp>])>>::new();
    for (name, (folder, turns)) in sessions.iter().flat_map(|(name, past)| past.turns.iter().map(move |it| (name, it)))
    {
        if let Some(worktree) = git::worktree_of(folder).filter(|_| folder.exists()) {
            worktrees.entry(worktree).or_default().push((name, turns));
        }
    }
    let asked: Vec<_> =
        worktrees.par_iter().filter_map(|(worktree, workers)| Some((read(worktree, since)?, workers))).collect();
    let mut all = BTreeMap::<Name, Changes>::new();
    for (found, workers) in asked {
        for name in BTreeSet::from_iter(workers.iter().map(|(name, _)| *name)) {
            let changes = all.entry(name.clone()).or_default();
            changes.uncommitted_files += found.uncommitted_files;
            changes.uncommitted_lines = changes.uncommitted_lines + found.uncommitted_lines;
        }
        for commit in found.commits {
            // git keeps whole seconds.
            let holds = |turn: &Range<Timestamp>| {
                (turn.start.as_second()..=turn.end.as_second()).contains(&commit.at.as_second())
            };
            let authors =
                BTreeSet::from_iter(workers.iter().filter(|(_, turns)| turns.iter().any(holds)).map(|it| it.0));
            for &name in &authors {
                let changes = all.entry(name.clone()).or_default();
                changes.lines = changes.lines + commit.lines;
                changes.commits.push(commit.clone());
                changes.shared_with.extend(authors.iter().filter(|&&other| other != name).map(|&other| other.clone()));
            }
        }
    }
    all
}

/// The reflog is the worktree's own, and keeps a commit whose branch has been left.
fn read(worktree: &Path, since: Timestamp) -> Option<Changes> {
    let ask = |arguments: &[&str]| Some(String::from_utf8_lossy(&git::ask(worktree, arguments)?).into_owned());
    let since = format!("--since=@{}", since.as_second().max(1 << 30));
    let log = [
        "log",
        "--walk-reflogs",
        "--date=unix",
        "--format=%x00%gd%n%gs%n%p%n%h%n%s",
        "--no-show-signature",
        MAX_COMMITS,
    ];
    let counts = ["--shortstat", "--no-ext-diff", "--no-textconv", "--no-color"];
    let status = ask(&["status", "--porcelain", "--untracked-files=all"])?;
    let uncommitted = (!status.is_empty()).then(|| ask(&[&["diff"], &counts[..], &["HEAD", "--"]].concat())).flatten();
    Some(Changes {
        // Before its first commit, a repository has no reflog to ask for.
        commits: commits_in(&ask(&[&log[..], &counts, &[&since, "HEAD", "--"]].concat()).unwrap_or_default()),
        uncommitted_files: status.lines().count(),
        uncommitted_lines: lines_in(&uncommitted.unwrap_or_default()),
        ..Changes::default()
    })
}

/// Oldest first, without those that an amendment or a reset has undone.
fn commits_in(reflog: &str) -> Vec<Commit> {
    // Each with its parents. Those before `kept` were made before the last checkout, on some other branch.
    let (mut commits, mut kept) = (Vec::<(&str, Commit)>::new(), 0);
    // A rebase gives a commit another id, so the one that is amended is known by its subject.
    let mut head = None;
    for (action, parents, commit) in reflog.rsplit('\0').filter_map(entry_in) {
        let before = head.replace(commit.subject.clone());
        let amended = commits.iter().rposition(|(_, other)| Some(&other.subject) == before.as_ref());
        match (action, amended) {
            ("checkout", _) => kept = commits.len(),
            ("reset", _) => {
                let undone = commits[kept..].iter().position(|&(parents, _)| parents == commit.id);
                commits.truncate(undone.map_or(commits.len(), |undone| kept + undone));
            }
            ("commit (amend)", Some(amended)) => commits[amended] = (parents, commit),
            // A merge, a pull or a rebase brings in older work.
            ("commit" | "commit (initial)" | "commit (amend)" | "cherry-pick" | "revert", _) => {
                commits.push((parents, commit))
            }
            _ => {}
        }
    }
    commits.into_iter().map(|(_, commit)| commit).collect()
}

/// What was done, and the commit that this led to, with its parents.
fn entry_in(text: &str) -> Option<(&str, &str, Commit)> {
    let [selector, action, parents, id, subject, counts] = Vec::from_iter(text.splitn(6, '\n')).try_into().ok()?;
    let at = Timestamp::from_second(selector.rsplit_once('{')?.1.strip_suffix('}')?.parse().ok()?).ok()?;
    Some((
        action.split(':').next()?,
        parents,
        Commit { id: id.into(), at, subject: subject.into(), lines: lines_in(counts) },
    ))
}

/// From a line such as "2 files changed, 3 insertions(+), 1 deletion(-)".
fn lines_in(counts: &str) -> Lines {
    let count = |sign| counts.split(',').find(|part| part.contains(sign))?.split_whitespace().next()?.parse().ok();
    Lines { added: count("(+)").unwrap_or(0), removed: count("(-)").unwrap_or(0) }
}
