//! What the benchmarks share: a scratch home, a terminal with a stopwatch, and percentiles.

use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use unpark_drill::Scratch;

pub const PATIENCE: Duration = Duration::from_secs(20);

pub fn scratch() -> Result<Scratch> {
    Scratch::new(Path::new(env!("CARGO_BIN_EXE_unpark")))
}

#[derive(Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn time<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        work().inspect(|_| self.0.push(start.elapsed()))
    }

    pub fn add(&mut self, time: Duration) {
        self.0.push(time);
    }

    /// In milliseconds.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted
            .get((sorted.len() * percent).div_ceil(100).saturating_sub(1))
            .map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "median {:.3} ms, p99 {:.3} ms (n = {})", self.median(), self.percentile(99), self.0.len())
    }
}

/// A terminal that is read on the caller's own thread, so that nothing comes between a byte and the stopwatch.
pub struct Window {
    pty: pty_process::blocking::Pty,
    pub child: Child,
    buffer: Vec<u8>,
}

impl Window {
    pub fn open(command: &Command) -> Result<Self> {
        let (pty, pts) = pty_process::blocking::open()?;
        pty.resize(pty_process::Size::new(40, 120))?;
        let child = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(command.get_current_dir().unwrap_or(Path::new(".")))
            .spawn(pts)?;
        Ok(Self { pty, child, buffer: vec![0; 64 << 10] })
    }

    pub fn press(&mut self, keys: &[u8]) -> Result<()> {
        Ok(self.pty.write_all(keys)?)
    }

    /// Reads whatever has been written so far.
    pub fn drain(&mut self) -> Result<()> {
        while poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], Some(&Timespec::default()))? > 0 {
            ensure!(self.pty.read(&mut self.buffer)? > 0, "the program has exited");
        }
        Ok(())
    }

    /// Reads until this byte shows. It must be one that no escape sequence holds.
    pub fn wait_for(&mut self, byte: u8) -> Result<()> {
        let start = Instant::now();
        loop {
            let ready = poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], Some(&Timespec::try_from(PATIENCE)?))?;
            ensure!(ready > 0 && start.elapsed() < PATIENCE, "{:?} did not show", char::from(byte));
            let length = self.pty.read(&mut self.buffer)?;
            if self.buffer[..length].contains(&byte) {
                return Ok(());
            }
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
