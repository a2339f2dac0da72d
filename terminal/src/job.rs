//! This process, as a job of the user's shell.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, kill_current_process_group};

/// How long a signal that has been sent may take to be heard of.
const SIGNAL_COMES_IN: Duration = Duration::from_secs(1);
/// A job whose shell has gone cannot be stopped, and would go round for ever.
const MOST_WAKES: usize = 5;

/// Whether the shell has taken the terminal back. The settings are then the shell's, and a job that changes them is
/// stopped, for good if that shell is on its way out.
pub fn is_in_background() -> bool {
    rustix::termios::tcgetpgrp(std::io::stdin()).is_ok_and(|front| front != rustix::process::getpgrp())
}

/// Stops this job until the user's shell continues it.
pub fn suspend() -> std::io::Result<()> {
    Ok(kill_current_process_group(Signal::TSTP)?)
}

/// Stays stopped until this job is in front again, or gives the signal that is to end it.
///
/// One that is woken in the background may have been woken to end, as by `kill %1`. Touching the terminal would stop it
/// again before it has heard so.
pub fn await_front(mut signal_within: impl FnMut(Duration) -> Option<i32>) -> Option<i32> {
    (0..MOST_WAKES).take_while(|_| is_in_background()).find_map(|_| {
        let signal = signal_within(SIGNAL_COMES_IN);
        if signal.is_none() && is_in_background() {
            // It can always signal its own group.
            let _ = kill_current_process_group(Signal::TTOU);
        }
        signal
    })
}

/// Waits until there is a key to read. A job that waits in the read itself is stopped again as soon as it is woken in the
/// background, even to be ended.
pub fn await_input() {
    let keyboard = std::io::stdin();
    // The read that follows reports any failure.
    let wait = || _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&keyboard, PollFlags::IN)], None));
    wait();
    // That key was the shell's, and may have been the end of `kill %1`.
    if is_in_background() {
        std::thread::sleep(SIGNAL_COMES_IN);
        wait();
    }
}
