//! Puts figures and held sessions in a machine's store, as its sessions would have.

use unpark_policy::{Held, Hold, HoldCause, Reading, Reason, Role, Share, State, Window, WindowKind};
use unpark_store::{Account, Record, SessionLock, Store};

use super::*;

pub fn in_minutes(minutes: i64) -> Timestamp {
    in_seconds(minutes * 60)
}

pub fn half_is_kept() -> HoldCause {
    HoldCause::Reserve { window: WindowKind::FiveHour, kept: Share(50.0) }
}

impl Machine {
    pub fn store(&self) -> Store {
        let store = Store::at(self.state_dir());
        store.prepare().unwrap();
        store
    }

    /// One reply's figures, for the account of `agent` in that folder of the home.
    pub fn reports(&self, agent: &str, folder: &str, at: Timestamp, windows: &[(WindowKind, f64, Timestamp)]) {
        let account = Account { agent: agent.into(), config_dir: self.path("home").join(folder), provider: None };
        let mut usage = self.store().usage(&account).unwrap_or_default();
        let windows = windows.iter().cloned();
        let windows = windows.map(|(kind, used_percent, reset)| Window { kind, used_percent, resets_at: Some(reset) });
        usage.read(&Reading { windows: windows.collect(), at, asked: Some(at) });
        self.store().save_usage(account, usage, false).unwrap();
    }

    /// A session of Claude Code's default account that has been held for ten minutes. It lives as long as its lock.
    pub fn holds(&self, name: &str, cause: HoldCause, until: Option<Timestamp>) -> (Record, SessionLock) {
        let mut record = Record::new(name.parse().unwrap(), Role::Supervised, self.path(name));
        (record.agent, record.config_dir) = (Some("claude".into()), Some(self.path("home/.claude")));
        record.session.reason = Some(Reason::Held(cause.clone(), record.name().clone()).to_string());
        (record.session.state, record.session.resumes_at) = (State::Parked, until);
        record.session.hold = Some(Hold { what: Held::Step, cause, since: in_minutes(-10), until });
        let lock = self.store().lock_session(record.name()).unwrap().unwrap();
        self.store().save(&record).unwrap();
        (record, lock)
    }
}
