//! The windows that Codex has written in its rollouts, as it does whether or not unpark is watching.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use unpark_policy::{Reading, Wordings};
use unpark_watcher::{Body, Dialect, records};

use super::rollout::Rollout;
use super::threads::thread_of;

/// A thread that is resumed goes on in the folder of the day that it began, so names alone do not give the newest.
const FILES_DATED: usize = 5_000;
const FILES_READ: usize = 8;
const TAIL_BYTES: u64 = 1 << 20;

/// From the ends of the rollouts that were last written to, oldest first.
pub fn recorded(config_dir: &Path) -> Vec<Reading> {
    let in_file = |path: PathBuf| readings_in(&path).unwrap_or_default();
    let mut readings: Vec<_> = last_written(config_dir).flat_map(in_file).collect();
    readings.sort_by_key(|reading| reading.at);
    readings
}

fn last_written(config_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let days = latest_first(config_dir.join("sessions")).flat_map(latest_first).flat_map(latest_first);
    let rollouts = days.flat_map(latest_first).take(FILES_DATED).filter(|path| thread_of(path, "jsonl").is_some());
    let dated = |path: PathBuf| Some((path.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?, path));
    let mut dated: Vec<_> = rollouts.filter_map(dated).collect();
    dated.sort();
    dated.into_iter().rev().take(FILES_READ).map(|(_, path)| path)
}

/// Folders and rollouts are named by date.
fn latest_first(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter().rev()
}

fn readings_in(path: &Path) -> io::Result<Vec<Reading>> {
    let (mut file, mut tail) = (File::open(path)?, Vec::new());
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;

    let (mut rollout, wordings, mut readings) = (Rollout::default(), Wordings::default(), Vec::new());
    let is_cut = start > 0;
    for line in String::from_utf8_lossy(&tail).lines().skip(is_cut.into()).filter(|it| it.contains("\"token_count\"")) {
        records::each(line, |record| {
            if let Some(Body::Usage(reading)) = rollout.read(record, &wordings).map(|entry| entry.body) {
                readings.push(reading);
            }
        });
    }
    // Only the count before it would show that it came with an answer.
    if let Some(first) = readings.first_mut().filter(|_| is_cut) {
        first.asked = None;
    }
    Ok(readings)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use serde_json::json;

    use super::*;

    fn count(minute: u32, used: f64) -> String {
        let limits = json!({"primary": {"used_percent": used, "window_minutes": 300, "resets_at": 1_900_000_000}});
        let info = json!({"total_token_usage": {"total_tokens": minute}});
        let payload = json!({"type": "token_count", "info": info, "rate_limits": limits});
        format!(
            "{}\n",
            json!({"timestamp": format!("2027-01-04T09:{minute:02}:00Z"), "type": "event_msg", "payload": payload})
        )
    }

    fn write(account: &Path, day: usize, text: &str, written: u64) {
        let folder = account.join(format!("sessions/2027/01/{day:02}"));
        let path = folder.join("rollout-2027-01-01T00-00-00-019b0000-0000-7000-8000-000000000000.jsonl");
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).unwrap();
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(written)).unwrap();
    }

    fn used(account: &Path) -> Vec<f64> {
        recorded(account).iter().map(|reading| reading.windows[0].used_percent).collect()
    }

    #[test]
    fn an_old_thread_that_was_resumed_is_read_and_a_forgotten_one_is_not() {
        let account = tempfile::tempdir().unwrap();
        write(account.path(), 1, &count(30, 70.0), 900);
        write(account.path(), 2, &count(1, 5.0), 100);
        (3..3 + FILES_READ - 2).for_each(|day| write(account.path(), day, "", 500));
        write(account.path(), 20, &count(20, 60.0), 800);
        assert_eq!(used(account.path()), [60.0, 70.0]);
    }

    #[test]
    fn only_the_end_of_a_long_rollout_is_read_and_damage_is_skipped() {
        let account = tempfile::tempdir().unwrap();
        let long = "é".repeat(TAIL_BYTES as usize) + "\n";
        let half = &count(9, 90.0)[..80];
        write(account.path(), 1, &[&count(1, 10.0), &long, &count(2, 20.0), &count(3, 30.0), half].concat(), 1);
        assert_eq!(used(account.path()), [20.0, 30.0]);
        assert_eq!(Vec::from_iter(recorded(account.path()).iter().map(|it| it.asked.is_some())), [false, true]);
    }
}
