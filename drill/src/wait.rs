//! Waiting for something that another process does.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(150);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes Ctrl+C fail the wait in progress, so that destructors still end the detached processes.
pub(crate) fn fail_on_interrupt() -> Result<()> {
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

/// Returns the first value that `look` finds, or an error that names `what` once `patience` has run out.
pub fn until<T>(what: &str, patience: Duration, mut look: impl FnMut() -> Option<T>) -> Result<T> {
    whatever_happens(what, patience, || {
        if INTERRUPTED.load(Ordering::Relaxed) { Some(Err(anyhow!("interrupted"))) } else { look().map(Ok) }
    })?
}

/// Like [`until`], but deaf to Ctrl+C: cleaning up has to wait for things too.
pub(crate) fn whatever_happens<T>(what: &str, patience: Duration, mut look: impl FnMut() -> Option<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        let looked = Instant::now();
        if let Some(found) = look() {
            return Ok(found);
        }
        ensure!(began.elapsed() < patience, "after {patience:.0?}, still waiting for {what}");
        // Most waits are short. A long one must not spend the processor on looks that each start a program.
        let pause = (looked.elapsed() * 8).clamp(PAUSE, LONGEST_PAUSE);
        thread::sleep(pause.min(began.elapsed() / 3).max(SHORTEST_PAUSE));
    }
}
