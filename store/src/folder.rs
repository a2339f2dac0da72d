//! The state folder, which only the user can enter, and the small files in it.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use thiserror::Error;

/// A socket's address holds 104 bytes on macOS.
const MAX_SOCKET_PATH: usize = 100;

#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) root: PathBuf,
}

#[derive(Debug, Error)]
#[error("there is no home folder; set HOME")]
pub struct NoHome;

#[derive(Serialize, Deserialize)]
struct Pause {
    until: Option<Timestamp>,
}

impl Store {
    /// Touches nothing: folders are made when something is first written to them.
    pub fn locate() -> Result<Self, NoHome> {
        unpark_hook::state_dir().map(Self::at).ok_or(NoHome)
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn sessions_dir(&self) -> PathBuf {
        self.root.join("sessions")
    }

    pub fn markers_dir(&self) -> PathBuf {
        unpark_hook::markers_dir(&self.root)
    }

    pub fn conversations_dir(&self) -> PathBuf {
        self.root.join("conversations")
    }

    pub fn last_good_settings(&self) -> PathBuf {
        self.root.join("last-good-config.toml")
    }

    pub fn pause_file(&self) -> PathBuf {
        self.root.join("pause/pause.json")
    }

    /// Makes the folder, and closes it to others if it was open.
    pub fn prepare(&self) -> io::Result<()> {
        // Each is watched, and a watch would otherwise fall on this folder, where every session's journal is.
        [self.markers_dir(), self.root.join("pause")].iter().try_for_each(|dir| make_dir(dir))?;
        match self.root.metadata()?.mode() & 0o077 {
            0 => Ok(()),
            _ => fs::set_permissions(&self.root, fs::Permissions::from_mode(0o700)),
        }
    }

    /// Replaces a file atomically. `durable` also makes it outlive a power cut.
    pub fn write(&self, path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
        let partial = path.with_extension(format!("{}.tmp", std::process::id()));
        let mut file = create(&partial, OpenOptions::new().write(true).truncate(true))?;
        let sync = |file: &File| if durable { file.sync_all() } else { Ok(()) };
        file.write_all(bytes)
            .and_then(|()| sync(&file))
            .and_then(|()| fs::rename(&partial, path))
            .inspect_err(|_| drop(fs::remove_file(&partial)))?;
        path.parent().filter(|_| durable).map_or(Ok(()), |dir| sync(&File::open(dir)?))
    }

    /// Makes sure that a file holds `text`, without writing if it does.
    pub fn provide(&self, path: &Path, text: &str) -> io::Result<()> {
        if fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()) {
            Ok(())
        } else {
            self.write(path, text.as_bytes(), false)
        }
    }

    /// The folder of a plugin with these names and texts. Each build has its own, so none changes under a client.
    pub fn provide_plugin(&self, files: &[(&str, impl AsRef<str> + Hash)]) -> io::Result<PathBuf> {
        let dir = self.root.join("plugins").join(digest(files));
        files.iter().try_for_each(|(file, text)| self.provide(&dir.join(file), text.as_ref()))?;
        Ok(dir)
    }

    /// `Timestamp::MAX` for a pause with no end. One that cannot be read counts as that.
    pub fn paused_until(&self) -> Option<Timestamp> {
        let pause = serde_json::from_slice::<Pause>(&fs::read(self.pause_file()).ok()?).ok();
        Some(pause.and_then(|pause| pause.until).unwrap_or(Timestamp::MAX)).filter(|&until| until > Timestamp::now())
    }

    pub fn pause(&self, until: Option<Timestamp>) -> io::Result<()> {
        self.write(&self.pause_file(), &serde_json::to_vec(&Pause { until })?, true)
    }

    pub fn end_pause(&self) -> io::Result<()> {
        remove(&self.pause_file())
    }

    /// Every config folder that has been seen for this agent.
    pub fn config_dirs(&self, agent: &str) -> BTreeSet<PathBuf> {
        let links = fs::read_dir(self.root.join("accounts").join(agent)).into_iter().flatten().flatten();
        links.filter_map(|link| serde_json::from_slice(&fs::read(link.path()).ok()?).ok()).collect()
    }

    /// One file each, so that two processes never lose each other's.
    pub fn remember_config_dir(&self, agent: &str, dir: &Path) -> io::Result<()> {
        let path = self.root.join("accounts").join(agent).join(format!("{}.json", digest(dir)));
        if path.exists() { Ok(()) } else { self.write(&path, &serde_json::to_vec(dir)?, false) }
    }

    /// Where the process `pid` would listen. A home folder that is too deep for a socket's address gives way to `/tmp`.
    pub fn socket_of(&self, pid: u32) -> PathBuf {
        let name = format!("{pid}.sock");
        Some(self.root.join("sockets").join(&name))
            .filter(|path| path.as_os_str().len() <= MAX_SOCKET_PATH)
            .unwrap_or_else(|| format!("/tmp/unpark-{}/{name}", rustix::process::geteuid().as_raw()).into())
    }

    /// The processes that have a socket, which one that was killed leaves behind.
    pub fn hosts(&self) -> Vec<u32> {
        let files = self.socket_of(std::process::id()).parent().and_then(|dir| dir.read_dir().ok());
        files.into_iter().flatten().filter_map(|file| file.ok()?.path().file_stem()?.to_str()?.parse().ok()).collect()
    }

    /// Where this process may listen, in a folder that is closed to others.
    pub fn socket_path(&self) -> io::Result<PathBuf> {
        let path = self.socket_of(std::process::id());
        let dir = path.parent().unwrap_or(&path).to_owned();
        make_dir(&dir)?;
        let metadata = dir.symlink_metadata()?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!("{} is open to other users; remove it", dir.display())));
        }
        Ok(path)
    }
}

/// A short name for a value, for use in a file name.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn make_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a private file, making it and its folder if need be.
pub(crate) fn create(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.create(true).mode(0o600);
    options.open(path).or_else(|error| match path.parent() {
        Some(dir) if error.kind() == io::ErrorKind::NotFound => make_dir(dir).and_then(|()| options.open(path)),
        _ => Err(error),
    })
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Opens a private log. Each write to it is whole, so lines from several processes do not mix.
pub fn append_to(path: &Path) -> io::Result<File> {
    create(path, OpenOptions::new().append(true))
}
