//! Hands a session its account's usage, with the other sessions shut out until it is handed back.

use unpark_policy::{Input, Logged, Place, Usage};
use unpark_store::{Record, Store, UsageLock};

#[derive(Default)]
pub struct SharedUsage {
    lock: Option<UsageLock>,
    /// The file is behind the session's own copy.
    failing: bool,
}

impl SharedUsage {
    /// Without the lock a change may be lost, which is better than a session that hangs with whoever has it.
    pub fn open(&mut self, store: &Store, record: &Record, place: Option<Place>) -> Input {
        self.lock = store.lock_usage().ok();
        let usage = record.account().filter(|_| !self.failing).and_then(|account| store.usage(&account));
        let others = usage.iter().flat_map(Usage::sessions).filter(|&name| name != record.name());
        let gone = others.filter(|name| !store.is_live(name)).cloned().collect();
        Input::UsageOpened { usage: usage.map(Box::new), gone, place }
    }

    pub fn close(&mut self, store: &Store, record: &Record, changed: Option<Box<Usage>>, durable: bool) {
        if let Some((account, usage)) = record.account().zip(changed) {
            let error = store.save_usage(account, *usage, durable).err();
            if let Some(error) = error.as_ref().filter(|_| !self.failing) {
                store.log(record.name(), Logged::WARNING, format!("other sessions cannot see what it uses: {error}"));
            }
            self.failing = error.is_some();
        }
        self.lock = None;
    }
}
