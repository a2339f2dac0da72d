//! Reads the journal in order and each line once, while other processes add to it and rotate it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use unpark_store::{JournalEntry, Store};
use unpark_watcher::records::{self, Rest};

pub struct Reader {
    paths: Vec<PathBuf>,
    /// Oldest first. A file is known by its inode, since rotation changes its name.
    files: Vec<OpenFile>,
    /// A line without this text is not parsed.
    needle: &'static str,
}

#[derive(Default)]
pub struct Batch {
    pub entries: Vec<JournalEntry>,
    pub damaged_lines: usize,
}

struct OpenFile {
    inode: u64,
    reader: BufReader<File>,
    /// What has been read of a line whose end has not been written yet.
    line: Vec<u8>,
}

impl Reader {
    pub fn new(store: &Store) -> Self {
        Self { paths: store.journal_files(), files: Vec::new(), needle: "" }
    }

    pub fn only_lines_with(self, needle: &'static str) -> Self {
        Self { needle, ..self }
    }

    /// Whatever has been written since the last call.
    pub fn read(&mut self) -> Result<Batch> {
        let (known, mut present) = (self.files.len(), Vec::new());
        // Newest first: a rotation moves files the same way, so it can show one twice but cannot hide one.
        for path in self.paths.iter().rev() {
            let file = match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.with_context(|| format!("cannot read {}", path.display()))?,
            };
            let inode = file.metadata()?.ino();
            present.push(inode);
            if self.files.iter().all(|open| open.inode != inode) {
                self.files.insert(known, OpenFile { inode, reader: BufReader::new(file), line: Vec::new() });
            }
        }
        let mut batch = Batch::default();
        self.files
            .iter_mut()
            .try_for_each(|file| file.drain(self.needle, &mut batch))
            .context("cannot read the journal")?;
        self.files.retain(|file| present.contains(&file.inode));
        Ok(batch)
    }
}

impl Batch {
    fn add(&mut self, line: &str) {
        let mut is_damaged = false;
        let rest = records::recover(line, |json| match serde_json::from_str(json) {
            Ok(entry) => self.entries.push(entry),
            Err(_) => is_damaged = true,
        });
        self.damaged_lines += usize::from(is_damaged || rest == Rest::Damage);
    }
}

impl OpenFile {
    fn drain(&mut self, needle: &str, batch: &mut Batch) -> io::Result<()> {
        let was_emptied = self.reader.get_ref().metadata()?.len() < self.reader.stream_position()?;
        if was_emptied {
            self.reader.rewind()?;
            self.line.clear();
        }
        while self.reader.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            let line = String::from_utf8_lossy(&self.line);
            if line.contains(needle) {
                batch.add(&line);
            }
            self.line.clear();
        }
        Ok(())
    }
}
