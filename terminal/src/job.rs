//! This process, as a job of the user's shell.

/// Whether the shell has taken the terminal back. The settings are then the shell's, and a job that changes them is
/// stopped, for good if that shell is on its way out.
pub fn is_in_background() -> bool {
    rustix::termios::tcgetpgrp(std::io::stdin()).is_ok_and(|front| front != rustix::process::getpgrp())
}
