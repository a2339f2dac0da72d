//! Which worktree and branch a folder is on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use unpark_policy::Place;

pub fn place_of(folder: &Path) -> Place {
    let worktree = worktree_of(folder);
    Place { folder: folder.into(), branch: worktree.and_then(branch), worktree: worktree.map(Path::to_owned) }
}

pub fn worktree_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// What git prints there, if it succeeds. It takes no lock that an agent's own git could meet.
pub fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-C"]).arg(folder).args(arguments);
    git.env("LC_ALL", "C").output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

/// The same folder in each of its repository's worktrees, the main one first. Outside a repository, it stands alone.
pub fn in_every_worktree(folder: &Path) -> Vec<PathBuf> {
    let everywhere = worktree_of(folder).and_then(|worktree| {
        let within = folder.strip_prefix(worktree).ok()?;
        Some(worktrees(&git_dir(worktree)?)?.iter().map(|worktree| worktree.join(within)).collect())
    });
    everywhere.unwrap_or(vec![folder.into()])
}

/// Also those that have been deleted, until git prunes them. `None` if there is only the main one.
fn worktrees(git_dir: &Path) -> Option<Vec<PathBuf>> {
    let common = path_in(git_dir, "commondir").unwrap_or(git_dir.into());
    let linked = fs::read_dir(common.join("worktrees")).ok()?.flatten();
    let links = linked.filter_map(|entry| path_in(&entry.path(), "gitdir"));
    // A bare repository has no folder of its own around it.
    let without_git = |path: PathBuf| path.parent().filter(|_| path.ends_with(".git")).unwrap_or(&path).to_owned();
    Some([common].into_iter().chain(links).map(without_git).collect())
}

/// The path that one of git's files holds, which may be relative to the file.
fn path_in(folder: &Path, file: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(folder.join(file)).ok()?;
    let path = folder.join(text.trim_start_matches("gitdir:").trim());
    Some(path.canonicalize().unwrap_or(path))
}

fn git_dir(worktree: &Path) -> Option<PathBuf> {
    Some(worktree.join(".git")).filter(|dot_git| dot_git.is_dir()).or_else(|| path_in(worktree, ".git"))
}

/// Read from git's files, since a stop should not wait for a process to start.
fn branch(worktree: &Path) -> Option<String> {
    let head = fs::read_to_string(git_dir(worktree)?.join("HEAD")).ok()?;
    match head.trim().trim_start_matches("ref: refs/heads/") {
        // With reftable storage, only git knows.
        ".invalid" => Some(String::from_utf8_lossy(&ask(worktree, &["branch", "--show-current"])?).trim().to_owned()),
        name => Some(name.to_owned()),
    }
}
