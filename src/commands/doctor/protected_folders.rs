//! The folders that macOS denies to a launchd job, and so to the sessions that the timer brings back.

use std::path::{Path, PathBuf};

use unpark_actuator::settings;
use unpark_agents::finding::Finding;
use unpark_installer::timer::Manager;
use unpark_store::Store;
use unpark_watcher::programs::own_path;

use crate::installation::homes;

/// Each is in the home folder, unless its path is absolute.
const PROTECTED: [(&str, &str); 6] = [
    ("Desktop", "Desktop"),
    ("Documents", "Documents"),
    ("Downloads", "Downloads"),
    ("Library/Mobile Documents", "iCloud Drive"),
    ("Library/CloudStorage", "cloud storage"),
    ("/Volumes", "removable and network disks"),
];

/// This reads only paths. What `doctor` itself may open is what its terminal may, and says nothing of the timer.
pub fn check(store: &Store) -> Vec<Finding> {
    let (Ok(homes), Ok(unpark)) = (homes(), own_path()) else { return Vec::new() };
    if !Manager::Launchd.paths(&homes).iter().any(|path| path.exists()) {
        return Vec::new();
    }
    let mut needed = vec![
        ("unpark itself".to_owned(), unpark.clone()),
        ("unpark's state".to_owned(), store.root().to_owned()),
        ("unpark's settings file".to_owned(), settings::path()),
    ];
    for record in store.records().0.iter().filter(|it| it.agent.is_some() && (it.live || it.session.awaits_revival())) {
        needed.push((format!("the folder of {}", record.name()), record.folder().to_owned()));
        needed.extend(record.config_dir.clone().map(|dir| (format!("the config folder of {}", record.name()), dir)));
    }
    let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
    judge(&real(homes.home), &unpark, needed.into_iter().map(|(what, path)| (what, real(path))))
}

fn judge(home: &Path, unpark: &Path, needed: impl IntoIterator<Item = (String, PathBuf)>) -> Vec<Finding> {
    let fix = format!(
        "move it, or give {} Full Disk Access under System Settings > Privacy & Security (unpark cannot see if you have)",
        unpark.display()
    );
    let denied = needed.into_iter().filter_map(|(what, path)| {
        let place = protected_place(home, &path)?;
        let text = format!("macOS denies the timer {place}, where {what} is, so a revival may fail");
        Some(Finding::warning(text, &fix))
    });
    let mut findings: Vec<Finding> = denied.collect();
    if findings.is_empty() {
        findings.push(Finding::fine("macOS denies it Desktop, Documents and Downloads; no session needs them now"));
    }
    findings
}

fn protected_place(home: &Path, path: &Path) -> Option<&'static str> {
    // A Mac's disk takes no notice of case.
    let lower = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
    PROTECTED.iter().find(|(folder, _)| lower(path).starts_with(lower(&home.join(folder)))).map(|(_, place)| *place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_right_under_the_home_folder_and_other_disks_are_protected() {
        for (path, place) in [
            ("/Users/me/Desktop", Some("Desktop")),
            ("/Users/me/Documents/api", Some("Documents")),
            ("/users/me/documents/api", Some("Documents")),
            ("/Users/me/Downloads/unpark/bin/unpark", Some("Downloads")),
            ("/Users/me/Library/Mobile Documents/com~apple~CloudDocs/api", Some("iCloud Drive")),
            ("/Users/me/Library/CloudStorage/Dropbox/api", Some("cloud storage")),
            ("/Volumes/Work/api", Some("removable and network disks")),
            ("/Users/me", None),
            ("/Users/me/Documents-old/api", None),
            ("/Users/me/src/Documents", None),
            ("/Users/me/Volumes/api", None),
        ] {
            assert_eq!(protected_place("/Users/me".as_ref(), path.as_ref()), place, "{path}");
        }
    }
}
