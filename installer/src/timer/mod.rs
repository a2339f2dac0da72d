//! Has the system's service manager run `unpark reconcile` at login and every five minutes.

mod backend;
mod launchd;
mod systemd;

use std::path::PathBuf;

use self::backend::Backend;
pub use self::backend::{Error, Job};
use crate::common::{Homes, Installed, Presence};
use crate::file;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    const ALL: [Self; 2] = [Self::Systemd, Self::Launchd];

    /// The one that answers for this user. Containers often have `systemctl` and no systemd.
    pub fn find() -> Option<Self> {
        Self::ALL.into_iter().find(|manager| manager.backend().answers())
    }

    pub fn paths(self, homes: &Homes) -> Vec<PathBuf> {
        self.backend().paths(homes)
    }

    fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Systemd => &systemd::Systemd,
            Self::Launchd => &launchd::Launchd,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inspection {
    pub presence: Presence,
    pub active: bool,
    pub stops_at_logout: bool,
}

pub fn install(manager: Manager, homes: &Homes, job: &Job) -> Result<Installed, Error> {
    let backend = manager.backend();
    let before = presence(backend, homes, job)?;
    for (path, text) in backend.paths(homes).iter().zip(backend.texts(job)) {
        file::edit(path, |_| Ok(Some(text)))?;
    }
    backend.start(homes)?;
    Ok(before.into())
}

/// Stops the timer and gives the files that were removed. Sessions that it revived go on.
pub fn uninstall(homes: &Homes) -> Result<Vec<PathBuf>, Error> {
    let mut removed = Vec::new();
    for backend in Manager::ALL.map(Manager::backend) {
        let paths: Vec<_> = backend.paths(homes).into_iter().filter(|path| path.exists()).collect();
        if paths.is_empty() {
            continue;
        }
        if backend.is_active() {
            backend.stop()?;
        }
        for path in &paths {
            file::edit(path, |_| Ok(None))?;
        }
        backend.forget(homes);
        removed.extend(paths);
    }
    Ok(removed)
}

pub fn inspect(manager: Manager, homes: &Homes, job: &Job) -> Result<Inspection, Error> {
    let backend = manager.backend();
    Ok(Inspection {
        presence: presence(backend, homes, job)?,
        active: backend.is_active(),
        stops_at_logout: backend.stops_at_logout(),
    })
}

fn presence(backend: &dyn Backend, homes: &Homes, job: &Job) -> Result<Presence, Error> {
    let (mut any, mut all_current) = (false, true);
    for (path, wanted) in backend.paths(homes).iter().zip(backend.texts(job)) {
        let current = file::read(path, |text| Ok(text.map(|text| text == wanted)))?;
        any |= current.is_some();
        all_current &= current == Some(true);
    }
    Ok(match (any, all_current) {
        (false, _) => Presence::Absent,
        (true, false) => Presence::Outdated,
        (true, true) => Presence::Current,
    })
}
