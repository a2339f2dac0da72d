//! Claims on resumes and on places in the queue for a reset, made atomically among all of the user's processes.

use std::fs::{self, OpenOptions};
use std::io;
use std::time::SystemTime;

use jiff::Timestamp;
use unpark_hook::sweep;
use unpark_policy::Resume;
use unpark_watcher::process::Identity;

use crate::folder::{Store, create, digest};
use crate::record::Record;

const KEEP_DAYS: u32 = 30;

impl Store {
    /// Claims a resume for the agent process that will get it. False if another process that is still alive has it.
    ///
    /// A claim passes on once its process is gone: whatever reached that process is in the transcript by then, and
    /// a caller that sees it there never asks.
    pub fn claim(&self, conversation: &str, resume: &Resume, recipient: &Identity) -> io::Result<bool> {
        let dir = self.root.join("claims");
        let name = format!("{conversation}.{}.{}", resume.stop, resume.attempt);
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
        let path = dir.join(name.chars().map(plain).take(200).collect::<String>() + ".json");
        let _lock = self.exclusively("claims")?;
        match fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Identity>(&bytes).ok()) {
            Some(holder) if holder == *recipient => return Ok(true),
            Some(holder) if holder.is_alive() => return Ok(false),
            _ => self.write(&path, &serde_json::to_vec(recipient)?, false)?,
        }
        sweep(&dir, KEEP_DAYS, SystemTime::now()).map(|()| true)
    }

    /// The first free place among the sessions of this record's account that wait for this reset.
    pub fn claim_slot(&self, record: &Record, reset: Timestamp) -> io::Result<u32> {
        let (dir, account) = (self.root.join("slots"), digest((&record.agent, &record.config_dir)));
        for slot in 0..1000 {
            let path = dir.join(format!("{account}-{}-{slot}", reset.as_second()));
            match create(&path, OpenOptions::new().write(true).create_new(true)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                taken => {
                    return taken.and_then(|_| sweep(&dir, KEEP_DAYS, SystemTime::now())).map(|()| slot);
                }
            }
        }
        Ok(0)
    }
}
