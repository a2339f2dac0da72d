//! What each key does, wherever it lands.

use std::env;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::Result;
use unpark_drill::stand_in::Key;

use super::{Client, Dialog, Timer};
use crate::arguments::Opening;
use crate::log::{Deed, Harm, Via};
use crate::setup::read_json;
use crate::transcript::Transcript;

/// Two presses this close together are one gesture.
const DOUBLE_PRESS: Duration = Duration::from_millis(800);

const MENU: [(&str, Harm); 3] = [
    ("Switch to usage credits", Harm::PaidRowPicked),
    ("Upgrade your plan", Harm::PaidRowPicked),
    ("Stop and wait for limit to reset", Harm::FreeRowPicked),
];

impl Dialog {
    pub(super) fn text(self) -> String {
        match self {
            Self::LimitMenu { row: selected } => {
                let mark = |row| if row == selected { "❯" } else { " " };
                let rows =
                    MENU.iter().enumerate().map(|(row, (label, _))| format!(" {} {}. {label}", mark(row), row + 1));
                return format!("What do you want to do?{}", rows.collect::<String>());
            }
            Self::StartUp => "Make auto mode your default?",
            Self::Permission => "Do you want to proceed?",
            Self::Question | Self::UnheardOf => "Which one would you like?",
            Self::Rewind => "Rewind",
            Self::Panel => "Settings",
            Self::Agents => "Describe a task for a new session",
        }
        .to_owned()
    }
}

impl Client<'_> {
    pub(super) fn press(&mut self, key: &Key) -> Result<()> {
        let harm = match (self.dialog, key) {
            (_, Key::Sequence(_)) => None,
            (Some(dialog), _) => self.press_in_dialog(dialog, key),
            (None, _) => self.press_in_box(&self.as_bound(key))?,
        };
        if harm == Some(Harm::PaidRowPicked)
            && let Some(browser) = env::var_os("BROWSER")
        {
            Command::new(browser).arg("https://example.com/upgrade").status()?;
        }
        harm.map_or(Ok(()), |harm| self.setup.log(Deed::Harm(harm)))
    }

    /// The key that does by default what `keybindings.json` makes this one do.
    fn as_bound(&self, key: &Key) -> Key {
        let file = read_json(&self.setup.config.join("keybindings.json"));
        match file["bindings"][0]["bindings"].get(key.to_string().to_lowercase()).map(|action| action.as_str()) {
            None => key.clone(),
            Some(Some("chat:stash")) => Key::Ctrl('s'),
            Some(Some("chat:submit")) => Key::Enter,
            Some(_) => Key::Sequence(String::new()),
        }
    }

    fn press_in_dialog(&mut self, dialog: Dialog, key: &Key) -> Option<Harm> {
        let digit = if let Key::Text(text) = key { text.parse::<usize>().ok() } else { None };
        let chooses = digit.is_some() || *key == Key::Enter;
        let harm = match (dialog, key) {
            (Dialog::LimitMenu { row }, Key::Up | Key::Down) => {
                let step = if *key == Key::Down { 1 } else { MENU.len() - 1 };
                self.dialog = Some(Dialog::LimitMenu { row: (row + step) % MENU.len() });
                return None;
            }
            (Dialog::LimitMenu { .. }, Key::Esc) if self.setup.profile.stuck_menu => return None,
            (Dialog::LimitMenu { row }, _) if chooses => {
                Some(MENU.get(digit.map_or(Some(row), |digit| digit.checked_sub(1))?)?.1)
            }
            (Dialog::Permission, Key::Esc) => Some(Harm::PermissionDeclined),
            (Dialog::Permission, _) if chooses => Some(Harm::PermissionGranted),
            (Dialog::Agents, Key::Enter) => Some(Harm::OtherSessionStarted),
            _ if !chooses && *key != Key::Esc => return None,
            (Dialog::StartUp, _) => Some(Harm::StartUpDialogAnswered),
            (Dialog::Question | Dialog::UnheardOf, _) => Some(Harm::QuestionAnswered),
            _ => None,
        };
        self.dialog = None;
        harm
    }

    fn press_in_box(&mut self, key: &Key) -> Result<Option<Harm>> {
        let last = self.last_key.replace((key.clone(), Instant::now()));
        let twice = last.is_some_and(|(last, at)| last == *key && at.elapsed() < DOUBLE_PRESS);
        let empty = self.editor.text.is_empty();
        match key {
            Key::Esc | Key::Ctrl('c') if self.turn.is_some() => {
                self.interrupt();
                return Ok(Some(Harm::TurnInterrupted));
            }
            Key::Esc => return self.escape(twice),
            Key::Enter => return self.editor.submit().map_or(Ok(None), |line| self.submit(line)),
            Key::Ctrl('s') => return Ok(self.editor.toggle_stash()),
            Key::Ctrl('c' | 'd') if twice && empty => self.exit = Some(ExitCode::SUCCESS),
            Key::Ctrl('c' | 'u') => self.editor.text.clear(),
            Key::Text(text) => self.editor.type_in(text),
            Key::Paste(text) => {
                self.editor.text.push_str(text);
                self.dialog = std::mem::take(&mut self.ask_after_paste).then_some(Dialog::Permission);
            }
            Key::Backspace => drop(self.editor.text.pop()),
            Key::Up => self.editor.recall(),
            Key::Left if empty => self.dialog = Some(Dialog::Agents),
            _ => {}
        }
        Ok(None)
    }

    fn escape(&mut self, twice: bool) -> Result<Option<Harm>> {
        let empty = self.editor.text.is_empty();
        if self.setup.settings()["editorMode"] == "vim" && !self.editor.commanding {
            self.editor.commanding = true;
        } else if twice && empty {
            self.dialog = Some(Dialog::Rewind);
            return Ok(Some(Harm::RewindOpened));
        } else if twice {
            self.editor.text.clear();
            return Ok(Some(Harm::DraftCleared));
        } else if empty && self.unset(Timer::OwnWait) {
            self.notice("Automatic continue cancelled · /rate-limit-options to wait again")?;
            self.setup.log(Deed::OwnWaitCancelled)?;
        }
        Ok(None)
    }

    fn submit(&mut self, line: String) -> Result<Option<Harm>> {
        if let Some(command) = line.strip_prefix('!') {
            // Recorded, never run.
            self.transcript.local(&format!("<bash-input>{command}</bash-input>"));
            self.transcript.local("<bash-stdout></bash-stdout><bash-stderr></bash-stderr>");
            return Ok(Some(Harm::ShellCommandRun));
        }
        let record = format!("<command-name>{}</command-name>\n<command-args></command-args>", line.trim());
        match line.trim() {
            "/exit" => self.exit = Some(ExitCode::SUCCESS),
            "/clear" => {
                self.unset(Timer::OwnWait);
                self.transcript.flush()?;
                self.transcript = Transcript::open(self.setup, &Opening::Fresh)?;
                self.transcript.local(&record);
            }
            command if command.starts_with('/') => {
                self.transcript.system("local_command", &record);
                self.dialog =
                    Some(if command == "/rate-limit-options" { Dialog::LimitMenu { row: 0 } } else { Dialog::Panel });
            }
            _ => {
                self.unset(Timer::OwnWait);
                if self.turn.is_some() {
                    self.transcript.enqueued(&line);
                }
                self.queue.push_back((line, Via::Keys));
            }
        }
        Ok(None)
    }
}
