//! What is selected and open, and what each key does. It has no I/O.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;
use unpark_policy::{Name, Request, Task, after, counted};

use super::scene::{Row, Scene};

const PAGE: isize = 10;
const NEWS_LASTS: SignedDuration = SignedDuration::from_secs(8);

pub const KEYS: [(&str, &str); 11] = [
    ("↑ ↓, k j", "select a session"),
    ("PgUp PgDn, g G", "ten up or down, the first, the last"),
    ("Enter", "attach to it; detaching comes back here"),
    ("r", "resume it now"),
    ("c", "cancel its pending resume"),
    ("a", "add a task to its queue"),
    ("x", "end it, after a question"),
    ("Ctrl+L", "draw the screen again"),
    ("Ctrl+Z", "suspend the overview"),
    ("?", "show these keys"),
    ("q, Ctrl+C", "leave; the sessions go on"),
];

pub enum Action {
    Redraw,
    Suspend,
    Attach(Name),
    Ask(Asked),
    Leave,
}

#[derive(Clone, PartialEq)]
pub struct Asked {
    pub name: Name,
    pub request: Request,
}

impl Asked {
    /// What to say if no answer comes.
    pub fn doubt(&self) -> String {
        match (&self.name, &self.request) {
            (name, Request::Queue(_)) => {
                format!("{name} gave no answer; `unpark queue` shows whether it took the task")
            }
            (name, _) => format!("{name} gave no answer; `unpark log {name}` shows whether it did as it was asked"),
        }
    }
}

pub enum Outcome {
    Done(String),
    Refused(String),
    /// No answer came, so it may have been done, or may yet be.
    Unknown,
}

/// Each dialog holds its session's name, since the rows may move under it.
#[derive(Default)]
pub enum Dialog {
    #[default]
    None,
    Keys,
    Confirm {
        question: String,
        asked: Asked,
    },
    Task(Name),
}

pub struct Model {
    pub scene: Scene,
    pub table: TableState,
    pub dialog: Dialog,
    /// The text of a task. It outlasts its dialog until a session has taken it.
    pub draft: Input,
    /// What came of the last action, until the next key. An error is a refusal.
    pub message: Option<Result<String, String>>,
    /// Good news goes then by itself, since it may no longer be true.
    message_ends: Option<Timestamp>,
    awaited: Vec<Asked>,
    /// Those whose outcome is unknown.
    in_doubt: Vec<Asked>,
}

impl Model {
    pub fn new(scene: Scene) -> Self {
        let table = TableState::new().with_selected(0);
        Self {
            scene,
            table,
            dialog: Dialog::None,
            draft: Input::default(),
            message: None,
            message_ends: None,
            awaited: Vec::new(),
            in_doubt: Vec::new(),
        }
    }

    pub fn awaits_answer(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn selected(&self) -> Option<&Row> {
        self.scene.rows.get(self.table.selected()?)
    }

    /// The selection and a dialog stay with their sessions, also through a rename.
    pub fn show(&mut self, scene: Scene) {
        let find = |old: &Row| {
            let is_renamed = |row: &Row| old.status.created.is_some() && row.status.created == old.status.created;
            scene
                .rows
                .iter()
                .position(is_renamed)
                .or_else(|| scene.rows.iter().position(|row| row.status.name == old.status.name))
        };
        if let Dialog::Confirm { asked: Asked { name, .. }, .. } | Dialog::Task(name) = &mut self.dialog
            && let Some(at) = self.scene.rows.iter().find(|row| row.status.name == *name).and_then(find)
        {
            name.clone_from(&scene.rows[at].status.name);
        }
        let moved = self.selected().and_then(find);
        self.table.select(moved.or(self.table.selected()));
        self.scene = scene;
        self.step(0);
    }

    /// Gives how much longer it has, if it goes by itself.
    pub fn age_message(&mut self, now: Timestamp) -> Option<Duration> {
        if self.message_ends.take_if(|&mut end| end <= now).is_some() {
            self.message = None;
        }
        self.message_ends.map(|end| end.duration_since(now).unsigned_abs())
    }

    pub fn report(&mut self, asked: Asked, outcome: Outcome, now: Timestamp) {
        if let Some(at) = self.awaited.iter().position(|open| *open == asked) {
            self.awaited.remove(at);
        }
        let message = match (outcome, &asked.request) {
            (Outcome::Done(sentence), _) => Ok(sentence),
            (Outcome::Refused(why), Request::Queue(task)) => {
                self.draft = Input::new([&task.text, self.draft.value()].join("\n").trim_end().into());
                Err(why)
            }
            (Outcome::Refused(why), _) => Err(why),
            (Outcome::Unknown, _) => {
                let why = asked.doubt();
                self.in_doubt.push(asked);
                Err(why)
            }
        };
        (self.message_ends, self.message) = (message.is_ok().then(|| after(now, NEWS_LASTS)), Some(message));
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &Asked> {
        self.in_doubt.iter().chain(&self.awaited)
    }

    pub fn press(&mut self, event: &Event) -> Option<Action> {
        if let (Event::Paste(text), Dialog::Task(_)) = (event, &self.dialog) {
            self.paste(text);
        }
        let key = event.as_key_press_event()?;
        (self.message, self.message_ends) = (None, None);
        let action = match (std::mem::take(&mut self.dialog), key.code) {
            (Dialog::None, _) => self.command(key),
            (Dialog::Confirm { asked, .. }, KeyCode::Char('y' | 'Y')) => Some(Action::Ask(asked)),
            (Dialog::Task(name), _) => self.edit(name, key),
            (Dialog::Keys | Dialog::Confirm { .. }, _) => None,
        };
        if let Some(Action::Ask(asked)) = &action {
            self.message = Some(Ok(format!("Waiting for {} to answer…", asked.name)));
            self.awaited.push(asked.clone());
        }
        action
    }

    fn command(&mut self, key: KeyEvent) -> Option<Action> {
        match (key.modifiers - KeyModifiers::SHIFT, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => return Some(Action::Leave),
            (KeyModifiers::CONTROL, KeyCode::Char('l')) => return Some(Action::Redraw),
            (KeyModifiers::CONTROL, KeyCode::Char('z')) => return Some(Action::Suspend),
            (modifiers, _) if !modifiers.is_empty() => {}
            (_, KeyCode::Char('q')) => return Some(Action::Leave),
            (_, KeyCode::Char('?')) => self.dialog = Dialog::Keys,
            (_, KeyCode::Up | KeyCode::Char('k')) => self.step(-1),
            (_, KeyCode::Down | KeyCode::Char('j')) => self.step(1),
            (_, KeyCode::PageUp) => self.step(-PAGE),
            (_, KeyCode::PageDown) => self.step(PAGE),
            (_, KeyCode::Home | KeyCode::Char('g')) => self.step(isize::MIN),
            (_, KeyCode::End | KeyCode::Char('G')) => self.step(isize::MAX),
            (_, code) => return self.act_on_selected(code),
        }
        None
    }

    fn act_on_selected(&mut self, code: KeyCode) -> Option<Action> {
        let status = &self.selected()?.status;
        let name = status.name.clone();
        let asked = |request| Asked { name: name.clone(), request };
        let confirm = |question, request| Dialog::Confirm { question, asked: asked(request) };
        self.dialog = match code {
            KeyCode::Enter => return Some(Action::Attach(name)),
            KeyCode::Char('c') => return Some(Action::Ask(asked(Request::Cancel))),
            KeyCode::Char('r') if status.hold.is_none() => return Some(Action::Ask(asked(Request::Resume))),
            KeyCode::Char('r') => {
                confirm(format!("{name} is held. Go on now, which may use the reserve or credits?"), Request::Resume)
            }
            KeyCode::Char('x') => match status.tasks_waiting + usize::from(status.task.is_some()) {
                0 => confirm(format!("End {name}?"), Request::Stop),
                tasks => confirm(format!("End {name}, and drop its {}?", counted(tasks, "task")), Request::Stop),
            },
            KeyCode::Char('a') => Dialog::Task(name),
            _ => Dialog::None,
        };
        None
    }

    fn edit(&mut self, name: Name, key: KeyEvent) -> Option<Action> {
        match (key.modifiers, key.code) {
            (_, KeyCode::Esc) | (KeyModifiers::CONTROL, KeyCode::Char('c')) => {}
            (_, KeyCode::Enter) if self.draft.value().trim().is_empty() => {}
            (_, KeyCode::Enter) => {
                let request = Request::Queue(Task { text: self.draft.value_and_reset(), until: None });
                return Some(Action::Ask(Asked { name, request }));
            }
            _ => {
                self.draft.handle_event(&Event::Key(key));
                self.dialog = Dialog::Task(name);
            }
        }
        None
    }

    fn paste(&mut self, text: &str) {
        // A terminal pastes each line end as a carriage return.
        let (text, (before, after)) = (text.replace("\r\n", "\n").replace('\r', "\n"), self.around_cursor());
        let cursor = self.draft.cursor() + text.chars().count();
        self.draft = Input::new([before, &text, after].concat()).with_cursor(cursor);
    }

    pub fn around_cursor(&self) -> (&str, &str) {
        let text = self.draft.value();
        text.split_at(text.char_indices().nth(self.draft.cursor()).map_or(text.len(), |(at, _)| at))
    }

    fn step(&mut self, by: isize) {
        let at = self.table.selected().unwrap_or_default().saturating_add_signed(by);
        self.table.select(Some(at.min(self.scene.rows.len().saturating_sub(1))));
    }
}
