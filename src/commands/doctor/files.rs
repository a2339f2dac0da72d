//! unpark's settings, and the folder that holds its state.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use rustix::fs::{Access, access};
use unpark_actuator::settings::{self, Loaded};
use unpark_agents::finding::{Finding, quoted};
use unpark_policy::Rules;
use unpark_store::Store;
use unpark_watcher::{when, zone};

const OTHERS_MAY_WRITE: u32 = 0o002;
const OTHERS_MAY_READ: u32 = 0o004;
const NOT_PRIVATE: u32 = 0o077;

pub fn settings(store: &Store, Loaded { settings, problem }: &Loaded) -> Vec<Finding> {
    let (path, now) = (settings::path(), Timestamp::now());
    let mut findings = vec![match problem {
        Some(problem) => {
            Finding::serious(problem.to_string(), "correct the file; `unpark config` shows what is in force")
        }
        None if path.exists() => Finding::fine(format!("{} is in force", path.display())),
        None => Finding::fine(format!("the defaults are in force; {} can change them", path.display())),
    }];

    let mode = path.metadata().map_or(0, |metadata| metadata.mode());
    let make_private = format!("run `chmod 600 {}`", quoted(&path));
    if mode & OTHERS_MAY_WRITE != 0 {
        findings.push(Finding::serious("other users may change the file, and so run commands as you", make_private));
    } else if mode & OTHERS_MAY_READ != 0 && settings.webhook.is_some() {
        findings.push(Finding::warning("other users may read the webhook's address in the file", make_private));
    }

    if !settings.enabled {
        findings.push(Finding::warning("unpark is switched off, and resumes nothing", "set `enabled = true`"));
    }
    if (Rules { settings: settings.clone(), zone: zone::local(), paused_until: None }).free_from(now) == Timestamp::MAX
    {
        findings.push(Finding::serious("`hold` covers the whole day, so nothing is resumed", "leave some hours free"));
    }
    if let Some(until) = store.paused_until() {
        let end = if until == Timestamp::MAX { "with no end".into() } else { when::until(until, now) };
        findings.push(Finding::warning(format!("resumes are paused {end}"), "run `unpark pause --off`"));
    }
    findings
}

pub fn state(store: &Store) -> Vec<Finding> {
    let root = store.root();
    let Ok(metadata) = root.metadata() else {
        return vec![match root.ancestors().find(|folder| folder.exists()).and_then(unusable) {
            Some(finding) => finding,
            None => Finding::fine(format!("{} will be made when it is needed", root.display())),
        }];
    };
    let folders = [root.to_owned(), store.sessions_dir(), store.markers_dir()];
    let mut findings = Vec::from_iter(folders.iter().filter(|folder| folder.exists()).find_map(|it| unusable(it)));
    if metadata.is_dir() && metadata.mode() & NOT_PRIVATE != 0 {
        let text = format!("{} is open to other users (mode {:o})", root.display(), metadata.mode() & 0o777);
        findings.push(Finding::serious(text, format!("run `chmod 700 {}`", quoted(root))));
    }
    if findings.is_empty() {
        findings.push(match store.socket_path() {
            Ok(_) => Finding::fine(format!("{} is private and writable", root.display())),
            Err(error) => Finding::serious(format!("no session can open its socket: {error}"), "remove that folder"),
        });
    }
    findings
}

/// Why unpark could not keep its files in or under a path that exists.
fn unusable(folder: &Path) -> Option<Finding> {
    if !folder.is_dir() {
        return Some(Finding::serious(format!("{} is not a folder", folder.display()), "move that file away"));
    }
    let error = access(folder, Access::WRITE_OK | Access::EXEC_OK).err()?;
    let fix = format!("run `chmod u+rwx {}` as its owner, or set XDG_STATE_HOME to another folder", quoted(folder));
    Some(Finding::serious(format!("cannot write to {}: {error}", folder.display()), fix))
}
