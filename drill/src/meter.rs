//! The provider's count of an account that has usage credits: past a full window a request is answered, and billed.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WindowKind {
    FiveHour,
    SevenDay,
}

impl WindowKind {
    fn length(self) -> SignedDuration {
        SignedDuration::from_hours(if self == Self::FiveHour { 5 } else { 7 * 24 })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub kind: WindowKind,
    pub used_percent: u32,
    pub percent_per_request: u32,
    /// It counts from the first request, so that a slow start does not use it up.
    pub time_left: SignedDuration,
}

/// A window as an answer reports it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub kind: WindowKind,
    pub used_percent: u32,
    pub resets_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub at: Timestamp,
    /// The stand-in that sent it.
    pub pid: u32,
    /// Some of it did not fit in a window.
    pub billed: bool,
    /// With this request counted.
    pub windows: Vec<Reading>,
}

#[derive(Serialize, Deserialize)]
struct Account {
    windows: Vec<Window>,
    requests: Vec<Request>,
}

impl Account {
    fn count(&mut self, at: Timestamp) -> Request {
        let read = |(index, window): (usize, &Window)| {
            let (used, resets_at) = match self.requests.last().and_then(|last| last.windows.get(index)) {
                None => (window.used_percent, at + window.time_left),
                Some(last) if last.resets_at <= at => (0, at + window.kind.length()),
                Some(last) => (last.used_percent, last.resets_at),
            };
            Reading { kind: window.kind, used_percent: used + window.percent_per_request, resets_at }
        };
        let mut windows: Vec<Reading> = self.windows.iter().enumerate().map(read).collect();
        let billed = windows.iter().any(|window| window.used_percent > 100);
        windows.iter_mut().for_each(|window| window.used_percent = window.used_percent.min(100));
        let request = Request { at, pid: std::process::id(), billed, windows };
        self.requests.push(request.clone());
        request
    }
}

/// Every stand-in with the same config folder shares one.
#[derive(Clone, Debug)]
pub struct Meter(PathBuf);

impl Meter {
    pub fn of(config: &Path) -> Self {
        Self(config.join("stand-in-meter.json"))
    }

    /// Gives the account a plan. Without one it counts nothing and reports no windows, as for an API key.
    pub fn start(&self, windows: &[Window]) -> io::Result<()> {
        self.0.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&self.0, serde_json::to_vec(&Account { windows: windows.to_vec(), requests: Vec::new() })?)
    }

    pub fn has_plan(&self) -> bool {
        self.0.exists()
    }

    /// Counts one request, and gives the windows that come with its answer.
    pub fn count(&self) -> io::Result<Vec<Reading>> {
        if !self.has_plan() {
            return Ok(Vec::new());
        }
        let (mut file, mut account) = self.lock()?;
        let request = account.count(Timestamp::now());
        // The account only grows, so nothing of the old text is left.
        file.rewind()?;
        file.write_all(&serde_json::to_vec(&account)?)?;
        Ok(request.windows)
    }

    /// Oldest first.
    pub fn requests(&self) -> io::Result<Vec<Request>> {
        Ok(self.lock()?.1.requests)
    }

    fn lock(&self) -> io::Result<(File, Account)> {
        let (mut file, mut text) = (File::options().read(true).write(true).open(&self.0)?, Vec::new());
        file.lock()?;
        file.read_to_end(&mut text)?;
        Ok((file, serde_json::from_slice(&text)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_is_billed_until_the_reset() {
        let time_left = SignedDuration::from_secs(10);
        let window = Window { kind: WindowKind::FiveHour, used_percent: 92, percent_per_request: 4, time_left };
        let mut account = Account { windows: vec![window], requests: Vec::new() };
        let counted = [0, 1, 2, 9, 10].map(|second| {
            let request = account.count(Timestamp::from_second(second).unwrap());
            (request.windows[0].used_percent, request.billed)
        });
        assert_eq!(counted, [(96, false), (100, false), (100, true), (100, true), (4, false)]);
    }
}
