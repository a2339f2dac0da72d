//! Replaces a text file atomically, keeping its mode, its owner and any symlinks to it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Problem};

const MAX_BYTES: u64 = 16 << 20;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// What `inspect` makes of the text at `path`, or of `None` if there is no file.
pub fn read<T>(path: &Path, inspect: impl FnOnce(Option<&str>) -> Result<T, Problem>) -> Result<T, Error> {
    load(path).and_then(|text| inspect(text.as_deref())).map_err(|problem| Error { path: path.to_owned(), problem })
}

/// Puts what `change` makes of the text at `path` in its place, and says whether that differs.
///
/// `None` stands for no file, both ways. A new file is private to the user, and missing folders are made.
pub fn edit(path: &Path, change: impl FnOnce(Option<&str>) -> Result<Option<String>, Problem>) -> Result<bool, Error> {
    read(path, |old| {
        let new = change(old)?;
        if new.as_deref() == old {
            return Ok(false);
        }
        if new.as_ref().is_some_and(|text| text.len() as u64 > MAX_BYTES) {
            return Err(Problem::TooLarge);
        }
        let target = follow_links(path);
        let staged = new.as_deref().map(|text| stage(&target, text)).transpose().map_err(Problem::Write)?;

        // The file's other writers share no lock with us, so the best defence is a look at the last moment.
        let current = load(path)?;
        if current == new {
            return Ok(false);
        } else if current.as_deref() != old {
            return Err(Problem::Changed);
        }
        match staged {
            Some(staged) => drop(staged.persist(&target).map_err(|failed| Problem::Write(failed.error))?),
            None => fs::remove_file(&target).map_err(Problem::Write)?,
        }
        Ok(true)
    })
}

fn load(path: &Path) -> Result<Option<String>, Problem> {
    // Opening a pipe would block, so look first.
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Problem::Read(error)),
        Ok(metadata) if !metadata.is_file() => return Err(Problem::NotAFile),
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(Problem::Read)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Problem::TooLarge);
    }
    String::from_utf8(bytes).map(Some).map_err(|_| Problem::NotUtf8)
}

/// Unlike `canonicalize`, this also finds where a dangling link points.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

/// A finished copy beside `target`, ready to be renamed over it.
fn stage(target: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::Builder::new().prefix(".unpark-").tempfile_in(folder)?;
    staged.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(target) {
        // Only root can give a file away, and under sudo it must. For anyone else a refusal is harmless.
        let _ = fchown(&staged, Some(old.uid()), Some(old.gid()));
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn write(path: &Path, text: &str) -> Result<bool, Error> {
        edit(path, |_| Ok(Some(text.to_owned())))
    }

    #[test]
    fn links_and_mode_survive_and_nothing_is_left_behind() {
        let dir = tempfile::tempdir().unwrap();
        let [outer, inner, real] = ["outer", "inner", "real"].map(|name| dir.path().join(name));
        symlink("inner", &outer).unwrap();
        symlink(&real, &inner).unwrap();

        assert!(write(&outer, "one").unwrap());
        fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
        assert!(write(&outer, "two").unwrap());
        assert!(!write(&outer, "two").unwrap());
        assert_eq!(fs::read_to_string(&real).unwrap(), "two");
        assert_eq!(fs::metadata(&real).unwrap().mode() & 0o777, 0o440);

        assert!(edit(&outer, |_| Ok(None)).unwrap());
        assert!(outer.is_symlink() && inner.is_symlink());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }

    #[test]
    fn another_writers_change_is_not_overwritten() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        let raced = edit(&path, |_| {
            fs::write(&path, "theirs").unwrap();
            Ok(Some("ours".to_owned()))
        });
        assert!(matches!(raced.unwrap_err().problem, Problem::Changed));
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    }

    #[test]
    fn what_is_not_a_small_text_file_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        let problem = |path, text| write(path, text).unwrap_err().problem;
        let too_much = " ".repeat(MAX_BYTES as usize + 1);

        assert!(matches!(problem(dir.path(), ""), Problem::NotAFile));
        assert!(matches!(problem(&path, &too_much), Problem::TooLarge));
        fs::write(&path, &too_much).unwrap();
        assert!(matches!(problem(&path, ""), Problem::TooLarge));
        fs::write(&path, b"\xff\xfe{\0}\0").unwrap();
        assert!(matches!(problem(&path, ""), Problem::NotUtf8));
    }
}
