//! Reads the files in parallel, and puts their stops together.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use unpark_agents::AGENTS;
use unpark_agents::source::Source;
use unpark_policy::Rules;
use unpark_watcher::git::in_every_worktree;

use crate::files::{Files, Trouble, Unread};
use crate::hold::HoldRow;
use crate::row::Row;
use crate::scan::{Depth, Known, Scan, scan};
use crate::summary::Summary;
use crate::timeline::Timeline;

/// More do not read any faster, and each may hold a long line.
const MAX_THREADS: usize = 8;

pub struct Survey {
    pub rules: Rules,
    pub now: Timestamp,
    pub since: Option<Timestamp>,
    pub project: Option<Project>,
    /// Also fills in [`Report::work`], which takes parsing all of each transcript that has a stop.
    pub with_work: bool,
}

/// The audit's findings. Serialised, they are the output of `--json`.
#[derive(Serialize)]
pub struct Report {
    /// Oldest first.
    pub stops: Vec<Row>,
    /// Oldest first.
    pub holds: Vec<HoldRow>,
    pub summary: Summary,
    pub skipped_lines: u64,
    pub unread: Vec<Unread>,
    /// How many transcripts may lack stops, by the reason.
    pub blind_spots: BTreeMap<&'static str, usize>,
    /// When the agent was at work, by transcript. Filled in only on request.
    #[serde(skip)]
    pub work: HashMap<PathBuf, Vec<Range<Timestamp>>>,
}

pub enum Project {
    /// Working folders, with all below them.
    Folders(Vec<PathBuf>),
    /// A part of the working folder's path, or of its path in the main worktree, in any letter case.
    Named(String),
}

impl Project {
    /// This folder, in every worktree of its repository.
    pub fn at(folder: PathBuf) -> Self {
        Self::Folders(in_every_worktree(&folder).into_iter().chain([folder]).collect())
    }

    fn holds(&self, cwd: &Path) -> bool {
        match self {
            Self::Folders(folders) => folders.iter().any(|folder| cwd.starts_with(folder)),
            Self::Named(name) => {
                let has_name = |path: &Path| path.to_string_lossy().to_lowercase().contains(&name.to_lowercase());
                has_name(cwd) || in_every_worktree(cwd).first().is_some_and(|main| has_name(main))
            }
        }
    }
}

impl Survey {
    /// `progress` is given the size of each file that has been read.
    pub fn run(&self, files: Files, holds: Vec<HoldRow>, progress: impl Fn(u64) + Sync) -> Report {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
            Ok(pool) => pool.install(|| self.report(files, holds, &progress)),
            Err(_) => self.report(files, holds, &progress),
        }
    }

    fn report(
        &self,
        Files { found, mut unread }: Files,
        mut holds: Vec<HoldRow>,
        progress: &(impl Fn(u64) + Sync),
    ) -> Report {
        let scans = found.into_par_iter().with_max_len(1).map(|(path, size)| {
            let scan = self.scan(&path, Depth::AroundStops);
            progress(size);
            (path, scan)
        });
        let (mut transcripts, mut skipped_lines, mut blind_spots) = (0, 0, BTreeMap::new());
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (path, scan) in scans.collect::<Vec<_>>() {
            match scan {
                Ok(mut scan) => {
                    unread.extend(scan.trouble.take().map(|trouble| Unread { path: path.clone(), trouble }));
                    scan.blind_spot.into_iter().for_each(|why| *blind_spots.entry(why).or_default() += 1);
                    transcripts += 1;
                    skipped_lines += scan.skipped_lines;
                    if !scan.stops.is_empty() {
                        families.entry(parent(scan.source, &path).ok_or(path.clone())).or_default().push((path, scan));
                    }
                }
                Err(trouble) => unread.push(Unread { path, trouble }),
            }
        }
        let rows = families.into_par_iter().flat_map(|(parent, members)| self.rows(parent.ok().as_deref(), members));
        let mut stops = without_repeats(rows.collect());
        stops.retain(|row| self.wants(row));
        holds.retain(|hold| self.wants_hold(hold));
        holds.sort_by_key(|hold| hold.at);

        let drawn: BTreeSet<_> = stops.iter().filter(|_| self.with_work).map(Row::main_transcript).collect();
        let work = drawn.into_par_iter().filter_map(|path| {
            let moments = self.scan(&path, Depth::Whole).ok()?.moments;
            Some((path, Timeline::new(moments).work()))
        });
        Report {
            summary: Summary::new(&stops, &holds, transcripts),
            work: work.collect(),
            stops,
            holds,
            skipped_lines,
            unread,
            blind_spots,
        }
    }

    fn scan(&self, path: &Path, depth: Depth) -> Result<Scan, Trouble> {
        scan(path, &known().collect::<Vec<_>>(), &self.rules.settings, depth)
    }

    /// What follows a subagent's stop is in its parent's transcript, which is read once for all of them.
    fn rows(&self, parent: Option<&Path>, members: Vec<(PathBuf, Scan)>) -> Vec<Row> {
        let parent = parent.and_then(|parent| self.scan(parent, Depth::Whole).ok());
        let mut rows = Vec::new();
        for (path, Scan { agent, source, stops, mut moments, .. }) in members {
            moments.extend(parent.iter().flat_map(|parent| &parent.moments));
            let timeline = Timeline::new(moments);
            rows.extend(stops.into_iter().map(|found| {
                let after_stop = timeline.after(&found.stop, found.moment);
                Row::new((agent, source), path.clone(), found, after_stop, &self.rules, self.now)
            }));
        }
        rows
    }

    /// A hold can last for days, so one that began earlier counts too.
    fn wants_hold(&self, hold: &HoldRow) -> bool {
        self.since.is_none_or(|since| hold.ended_at.unwrap_or(self.now) >= since)
            && self.project.as_ref().is_none_or(|project| project.holds(hold.cwd.as_ref()))
    }

    fn wants(&self, row: &Row) -> bool {
        self.since.is_none_or(|since| row.at >= since)
            && self
                .project
                .as_ref()
                .is_none_or(|project| row.cwd.as_ref().is_some_and(|cwd| project.holds(cwd.as_ref())))
    }
}

impl Row {
    /// The transcript of the session's main thread.
    pub(crate) fn main_transcript(&self) -> PathBuf {
        let mut sources = known().filter(|&(agent, _)| agent == self.agent);
        sources.find_map(|(_, source)| parent(source, &self.transcript)).unwrap_or_else(|| self.transcript.clone())
    }
}

fn known() -> impl Iterator<Item = Known> {
    AGENTS.iter().flat_map(|agent| agent.transcripts.iter().map(|source| (&*agent.name, source)))
}

fn parent(source: &Source, path: &Path) -> Option<PathBuf> {
    (source.parent)(&std::path::absolute(path).ok()?).filter(|parent| parent.is_file())
}

/// A fork repeats a stop, and so do unpark's notes, which alone may have its exact reset. The copy that counts is one
/// after which work went on: the one that knows more, or else the first to go on.
fn without_repeats(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_key(|row| (row.resumed_at.is_none(), !row.is_preferred, row.resumed_at, row.outcome));
    let mut seen = HashSet::new();
    rows.retain(|row| row.id.clone().is_none_or(|id| seen.insert((row.agent, id))));
    rows.sort_by_key(|row| row.at);
    rows
}
