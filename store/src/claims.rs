//! Claims on resumes and on places in the queue for a reset, made atomically among all of the user's processes.

use std::fs::{self, OpenOptions};
use std::io;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unpark_hook::sweep;
use unpark_policy::Resume;
use unpark_watcher::process::Identity;

use crate::folder::{Store, create, digest};
use crate::record::Record;

const KEEP_DAYS: u32 = 30;

#[derive(Serialize, Deserialize)]
struct Claim {
    #[serde(flatten)]
    recipient: Identity,
    /// The host that delivers. Older claims name none.
    sender: Option<Identity>,
}

impl Claim {
    /// A claim passes on once its process is gone: whatever reached that process is in the transcript by then, and a
    /// caller that sees it there never asks.
    fn shuts_out(&self, other: &Self) -> bool {
        if self.recipient == other.recipient {
            self.sender != other.sender && self.sender.as_ref().is_some_and(Identity::is_alive)
        } else {
            self.recipient.is_alive()
        }
    }
}

impl Store {
    /// Claims a resume that this process will deliver to `recipient`. False if another agent process that is still
    /// alive gets it, or another host that is still alive sends it.
    pub fn claim(&self, conversation: &str, resume: &Resume, recipient: &Identity) -> io::Result<bool> {
        let ours = Claim { recipient: recipient.clone(), sender: Identity::of(std::process::id()) };
        let dir = self.root.join("claims");
        let name = format!("{conversation}.{}.{}", resume.stop, resume.attempt);
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
        let path = dir.join(name.chars().map(plain).take(200).collect::<String>() + ".json");
        let _lock = self.exclusively("claims")?;
        let earlier = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Claim>(&bytes).ok());
        if earlier.is_some_and(|earlier| earlier.shuts_out(&ours)) {
            return Ok(false);
        }
        self.write(&path, &serde_json::to_vec(&ours)?, false)?;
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_claim_holds_against_another_live_agent_or_host() {
        let this = json!(Identity::of(std::process::id()));
        let other = json!(Identity::of(std::os::unix::process::parent_id()));
        let gone = json!({"pid": std::process::id(), "start": "before this process"});
        let sent_by =
            |sender: &serde_json::Value| json!({"pid": this["pid"], "start": this["start"], "sender": sender});
        for (earlier, passes) in [
            (this.clone(), true),
            (other.clone(), false),
            (gone.clone(), true),
            (sent_by(&this), true),
            (sent_by(&other), false),
            (sent_by(&gone), true),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let (store, path) = (Store::at(dir.path().into()), dir.path().join("claims/talk.stop.1.json"));
            store.provide(&path, &earlier.to_string()).unwrap();
            let resume = Resume { stop: "stop".into(), attempt: 1, urgent: false };
            let claimed = store.claim("talk", &resume, &Identity::of(std::process::id()).unwrap()).unwrap();
            let stored: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
            assert_eq!((claimed, stored), (passes, if passes { sent_by(&this) } else { earlier }));
        }
    }
}
