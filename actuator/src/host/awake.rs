//! Keeps the machine from going to sleep for idleness, while a resume is near or a task runs, and power is no concern.

use std::process::{Child, Command, Stdio};

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{after, within};

const CHECK_POWER: SignedDuration = SignedDuration::from_mins(5);

#[derive(Default)]
pub struct Awake {
    inhibitor: Option<Child>,
    checked: Option<Timestamp>,
    /// The journal has been told of this wait's lock.
    is_logged: bool,
}

impl Awake {
    /// Gives what to journal, if anything. What `found` is given goes to [`Self::power_is`].
    pub fn update(
        &mut self,
        wanted: bool,
        now: Timestamp,
        found: impl FnOnce(bool) + Send + 'static,
    ) -> Option<String> {
        if !wanted {
            (self.checked, self.is_logged) = (None, false);
            return self.release();
        }
        if !self.checked.is_some_and(|at| within(at, CHECK_POWER, now)) {
            self.checked = Some(now);
            // Asking takes a program or the battery's controller, and the user's keys must wait for neither.
            std::thread::spawn(move || found(on_mains()));
        }
        None
    }

    /// Gives what to journal, if anything.
    pub fn power_is(&mut self, on_mains: bool) -> Option<String> {
        if !on_mains || self.checked.is_none() {
            return self.release();
        }
        if self.inhibitor.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None))) {
            return None;
        }
        let (program, options): (_, &[&str]) = if cfg!(target_os = "macos") {
            ("caffeinate", &["-i"])
        } else {
            ("systemd-inhibit", &["--what=idle", "--who=unpark", "--why=An agent has work left"])
        };
        // `cat` ends when its pipe closes, so the lock cannot outlive this process.
        let spawned = Command::new(program)
            .args(options)
            .arg("cat")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let note = match &spawned {
            Ok(_) => format!("asked {program} to keep the machine awake"),
            Err(error) => format!("cannot keep the machine awake: {program}: {error}"),
        };
        self.inhibitor = spawned.ok();
        (!std::mem::replace(&mut self.is_logged, true)).then_some(note)
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.checked.map(|at| after(at, CHECK_POWER))
    }

    fn release(&mut self) -> Option<String> {
        let mut child = self.inhibitor.take()?;
        // Waiting closes its pipe first.
        std::thread::spawn(move || child.wait());
        Some("the machine may sleep again".into())
    }
}

/// A machine with no battery counts as on mains.
fn on_mains() -> bool {
    if cfg!(target_os = "macos") {
        let report = Command::new("pmset").args(["-g", "batt"]).output();
        return !report.is_ok_and(|report| String::from_utf8_lossy(&report.stdout).contains("Battery Power"));
    }
    // The tests name a folder of their own, so that they also pass on a battery.
    let folder = std::env::var_os("UNPARK_POWER_SUPPLIES").unwrap_or("/sys/class/power_supply".into());
    let supplies = std::fs::read_dir(folder).into_iter().flatten().flatten();
    !supplies.map(|supply| supply.path()).any(|supply| {
        let says =
            |file: &str, word: &str| std::fs::read_to_string(supply.join(file)).is_ok_and(|text| text.trim() == word);
        // A wireless mouse has a battery too.
        says("status", "Discharging") && !says("scope", "Device")
    })
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn power_is_asked_for_on_another_thread_and_a_late_answer_takes_no_lock() {
        let (mut awake, now, (sender, answers)) = (Awake::default(), Timestamp::UNIX_EPOCH, mpsc::channel());
        awake.update(true, now, move |_| sender.send(std::thread::current().id()).unwrap());
        assert_ne!(answers.recv().unwrap(), std::thread::current().id());
        awake.update(false, now, drop);
        assert_eq!(awake.power_is(true), None);
        assert!(awake.inhibitor.is_none());
    }
}
