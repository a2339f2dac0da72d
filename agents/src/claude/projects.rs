//! Where Claude Code files its transcripts.

use std::path::{Path, PathBuf};

use unpark_hook::Object;
use unpark_watcher::tail::Tail;

/// A conversation's transcript, in whichever project folder holds it.
pub fn find_transcript(config_dir: &Path, conversation: &str) -> Option<PathBuf> {
    let projects = std::fs::read_dir(config_dir.join("projects")).ok()?;
    let candidates = projects.flatten().map(|project| project.path().join(format!("{conversation}.jsonl")));
    // A conversation that has moved to a worktree may have left a copy behind.
    candidates.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).max().map(|(_, path)| path)
}

/// The name under `projects` for conversations that are held in `cwd`.
pub fn project_name(cwd: &Path) -> String {
    cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// The folder that a transcript is filed under. Its records say where the agent's shell is, which may be further down.
pub fn project_of(transcript: &Path) -> Option<PathBuf> {
    // Every message names it, so it is near the end or nowhere, and a long transcript is not read through for it.
    const LAST_LINES: usize = 40;
    let (mut latest, mut lines) = (None, 0);
    Tail::open(transcript, |line| {
        latest = line.and_then(|line| Object::parse(&String::from_utf8_lossy(line))?.text("cwd"));
        lines += 1;
        latest.is_some() || lines == LAST_LINES
    })
    .ok()?;
    let name = transcript.parent()?.file_name()?;
    Path::new(&latest?).ancestors().find(|folder| *name == *project_name(folder)).map(Path::to_owned)
}
