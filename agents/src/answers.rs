//! What a client says of itself, remembered for each build so that a launch does not wait for it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use unpark_store::{Store, digest};

/// What `program` prints for `flag`. It is kept if `lasts` says that it holds for as long as that file does.
pub fn ask(program: &Path, flag: &str, store: &Store, lasts: impl Fn(&str) -> bool) -> Option<String> {
    let path = program.canonicalize().ok()?;
    let build = path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))?;
    let remembered = store.root().join("clients").join(digest((&path, build, flag)));
    std::fs::read_to_string(&remembered).ok().or_else(|| {
        let output = Command::new(program).arg(flag).stdin(Stdio::null()).output().ok();
        let answer = String::from_utf8(output.filter(|output| output.status.success())?.stdout).ok()?;
        if lasts(&answer) {
            // If it cannot be kept, it is asked for again.
            let _ = store.write(&remembered, answer.as_bytes(), false);
        }
        Some(answer)
    })
}
