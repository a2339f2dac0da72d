//! Has tmux name a window after the session in it, where it would say `unpark`.
//!
//! `rename-window` would switch tmux's own naming off, and outlast a crash. This only adds a case to that naming, so a
//! name that the user gives still wins.

use std::io;

use unpark_policy::Name;
use unpark_protocol::Pane;

use crate::tmux::tmux;

const FORMAT: &str = "automatic-rename-format";
/// Of a pane.
const SESSION: &str = "@unpark";
/// Of a window: the format that was in force.
const USUAL: &str = "@unpark-usual-name";
const OURS: &str = "#{?#{&&:#{@unpark},#{m:unpark*,#{pane_current_command}}},#{@unpark},#{E:@unpark-usual-name}}";

/// Takes its options back when dropped.
pub struct WindowName(Pane);

impl WindowName {
    /// `None` outside tmux, and where the user has given this window a format of its own.
    pub fn set(name: &Name) -> Option<Self> {
        let pane = Pane::current()?;
        let facts = tmux(&pane, &["display-message", "-p", "-t", &pane.id, &format!("#{{pane_tty}} #{{{FORMAT}}}")])?;
        let (tty, format) = facts.trim_end_matches('\n').split_once(' ')?;
        // A terminal that was opened from inside tmux has its variables too.
        (rustix::termios::ttyname(io::stdin(), Vec::new()).ok()?.to_str() == Ok(tty)).then_some(())?;
        if format != OURS {
            let id = &pane.id;
            tmux(&pane, &["set", "-wo", "-t", id, FORMAT, OURS, ";", "set", "-w", "-t", id, USUAL, format])?;
        }
        let window = Self(pane);
        window.change(name);
        Some(window)
    }

    pub fn change(&self, name: &Name) {
        tmux(&self.0, &["set", "-p", "-t", &self.0.id, SESSION, name.as_str()]);
    }
}

impl Drop for WindowName {
    fn drop(&mut self) {
        let id = &self.0.id;
        // Another pane of the window may still hold a session.
        let (is_unused, unset) =
            ("#{==:#{P:#{@unpark}},}", format!("set -wu -t {id} {FORMAT} ; set -wu -t {id} {USUAL}"));
        tmux(&self.0, &["set", "-pu", "-t", id, SESSION, ";", "if-shell", "-F", "-t", id, is_unused, &unset]);
    }
}
