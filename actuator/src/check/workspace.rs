//! Tells whether anything in a folder has changed.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use unpark_watcher::git;
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

const MAX_FILES: usize = 200_000;
/// Larger files, and all further ones, go by their size and time.
const MAX_FILE_READ: u64 = 4 << 20;
const MAX_READ: u64 = 256 << 20;

/// A file that has been written since `since` goes by what it holds, so that an edit which is undone is no change.
pub fn digest(folder: &Path, since: Timestamp) -> Option<u64> {
    let root = git::worktree_of(folder).unwrap_or(folder);
    let mut files = not_ignored(root).unwrap_or_else(|| all_in(root));
    (files.len() <= MAX_FILES).then(|| files.sort_unstable())?;
    let (mut digest, mut read) = (Xxh3::new(), 0);
    for (path, file) in files.iter().filter_map(|path| Some((path, path.symlink_metadata().ok()?))) {
        digest.update(path.as_os_str().as_bytes());
        let is_read =
            file.is_file() && file.mtime() >= since.as_second() && file.len() <= MAX_FILE_READ && read < MAX_READ;
        match is_read.then(|| fs::read(path).ok()).flatten() {
            Some(bytes) => {
                read += file.len();
                digest.update(&bytes);
            }
            None => digest.update(format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec()).as_bytes()),
        }
        digest.update(&file.mode().to_le_bytes());
    }
    // A check may ask for a commit.
    digest.update(&git::ask(root, &["rev-parse", "HEAD"]).unwrap_or_default());
    Some(digest.digest())
}

fn not_ignored(worktree: &Path) -> Option<Vec<PathBuf>> {
    let listed = git::ask(worktree, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
    let paths = listed
        .split(|&byte| byte == 0)
        .filter(|path| !path.is_empty())
        .map(|path| worktree.join(OsStr::from_bytes(path)));
    // A submodule is listed as its folder.
    Some(paths.flat_map(|path| if path.is_dir() && !path.is_symlink() { all_in(&path) } else { vec![path] }).collect())
}

fn all_in(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).same_file_system(true).into_iter().filter_entry(|it| it.file_name() != ".git");
    entries.flatten().filter(|entry| !entry.file_type().is_dir()).take(MAX_FILES + 1).map(|it| it.into_path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_changes_it_and_undoing_that_changes_it_back() {
        let (folder, since) = (tempfile::tempdir().unwrap(), Timestamp::UNIX_EPOCH);
        let after_writing = |name: &str, text: &str| {
            fs::write(folder.path().join(name), text).unwrap();
            digest(folder.path(), since).unwrap()
        };
        let first = after_writing("a", "one");
        assert_ne!(after_writing("a", "two"), first);
        assert_eq!(after_writing("a", "one"), first);
        assert_ne!(after_writing("b", ""), first);
    }
}
