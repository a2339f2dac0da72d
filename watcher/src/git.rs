//! Which worktree and branch a folder is on.

use std::fs;
use std::path::Path;
use std::process::Command;

use unpark_policy::Place;

pub fn place_of(folder: &Path) -> Place {
    let worktree = worktree_of(folder);
    Place { folder: folder.into(), branch: worktree.and_then(branch), worktree: worktree.map(Path::to_owned) }
}

pub fn worktree_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// Read from git's files, since a stop should not wait for a process to start.
fn branch(worktree: &Path) -> Option<String> {
    let dot_git = worktree.join(".git");
    let git_dir = match fs::read_to_string(&dot_git) {
        Ok(link) => worktree.join(link.strip_prefix("gitdir:")?.trim()),
        Err(_) => dot_git,
    };
    let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
    match head.trim().trim_start_matches("ref: refs/heads/") {
        // With reftable storage, only git knows.
        ".invalid" => {
            let shown = Command::new("git").arg("-C").arg(worktree).args(["branch", "--show-current"]).output().ok()?;
            Some(String::from_utf8_lossy(&shown.stdout).trim().to_owned())
        }
        name => Some(name.to_owned()),
    }
}
