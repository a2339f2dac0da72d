//! One file for each account, with what its sessions share of its usage.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use unpark_policy::Usage;
use xxhash_rust::xxh3::xxh3_64;

use crate::folder::{Store, create};

/// A session has the file for well under a millisecond, unless it is flushing it to the disk or has been stopped.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Account {
    pub agent: String,
    pub config_dir: PathBuf,
    /// For an agent that can use several, each with a plan of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct UsageFile {
    #[serde(flatten)]
    account: Account,
    #[serde(flatten)]
    usage: Usage,
}

/// The sole right to change one account's usage.
#[derive(Debug)]
pub struct UsageLock {
    _lock: File,
}

impl Store {
    pub fn usage_dir(&self) -> PathBuf {
        self.root.join("usage")
    }

    /// Its name must be the same in every build, and for every path to the account's folder.
    pub fn usage_file(&self, Account { agent, config_dir, provider }: &Account) -> PathBuf {
        let folder = config_dir.canonicalize().unwrap_or_else(|_| config_dir.components().collect());
        let key = [folder.as_os_str().as_bytes(), provider.as_deref().unwrap_or_default().as_bytes()].concat();
        self.usage_dir().join(format!("{agent}-{:016x}.json", xxh3_64(&key)))
    }

    /// It is kept out of the folder that held sessions watch, or each would wake the others for ever.
    pub fn lock_usage(&self) -> io::Result<UsageLock> {
        let (file, asked) = (create(&self.root.join("usage.lock"), OpenOptions::new().write(true))?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(UsageLock { _lock: file }),
                Err(TryLockError::WouldBlock) if asked.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_micros(200));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// `None` where there is no file, or a damaged one. The next reading brings back all that it held.
    pub fn usage(&self, account: &Account) -> Option<Usage> {
        read(&self.usage_file(account)).map(|file| file.usage)
    }

    /// Every account that a session has run on.
    pub fn usages(&self) -> Vec<(Account, Usage)> {
        let paths = fs::read_dir(self.usage_dir()).into_iter().flatten().flatten().map(|file| file.path());
        let files = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut all: Vec<_> = files.filter_map(|path| read(&path)).map(|file| (file.account, file.usage)).collect();
        all.sort_by(|(one, _), (other, _)| one.cmp(other));
        all
    }

    pub fn save_usage(&self, account: Account, usage: Usage, durable: bool) -> io::Result<()> {
        self.write(&self.usage_file(&account), &serde_json::to_vec(&UsageFile { account, usage })?, durable)
    }
}

fn read(path: &Path) -> Option<UsageFile> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
