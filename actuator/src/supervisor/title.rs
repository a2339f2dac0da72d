//! Tells the user in the agent's own window without touching its screen: in the title, and as a terminal notification.

use jiff::Timestamp;
use unpark_policy::{Name, Notice, Park, State, Topic};
use unpark_store::Record;
use unpark_terminal::{Piece, printable};
use unpark_watcher::when;

use crate::notices;

#[derive(Default)]
pub struct Title {
    program_title: String,
    /// From the session's state, for as long as that lasts.
    from_state: Option<String>,
    shown: Option<(State, Option<Timestamp>, bool)>,
    /// From a notice, until the user has been back.
    from_notice: Option<String>,
    title_stale: bool,
    alerts: String,
}

impl Title {
    /// The program's own title replaces ours in the window, so ours is written again after it.
    pub fn note(&mut self, piece: &Piece) {
        if let Piece::Osc([b'0' | b'2', b';', title @ ..]) = piece {
            self.program_title = printable(&String::from_utf8_lossy(title));
            self.title_stale |= self.headline().is_some();
        }
    }

    pub fn tell(&mut self, session: &Name, notice: &Notice, alert: bool) {
        let lasts = matches!(notice.topic(), Topic::Resumed | Topic::Cancelled | Topic::Billing | Topic::Warning);
        self.change(|title| title.from_notice = lasts.then(|| notices::headline(notice)));
        if alert && !notice.is_repeat() {
            self.alerts += &notices::terminal_alert(session, notice);
        }
    }

    /// This follows every read of output, so it words a state only when that has changed.
    pub fn update(&mut self, record: &Record) {
        let session = &record.session;
        let shown = (session.state, session.resumes_at, session.park().is_some_and(|park| park.delay.is_some()));
        if self.shown.replace(shown) != Some(shown) {
            let words = match shown {
                (State::Parked, at, _) if session.hold.is_some() => Some(notices::held(at)),
                (State::Parked, _, true) => Some("parked, waiting for you".into()),
                (State::Parked, None, _) if session.park().is_some_and(Park::client_retries) => Some("retrying".into()),
                (State::Parked, at, _) => {
                    Some(format!("parked {}", when::until(at.unwrap_or(Timestamp::MAX), Timestamp::now())))
                }
                (State::Resuming, ..) => Some("resuming".into()),
                (State::NeedsHuman, ..) => Some("needs you".into()),
                (State::GaveUp, ..) => Some("gave up".into()),
                _ => None,
            };
            self.change(|title| title.from_state = words);
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.headline().map(str::to_owned);
        change(self);
        self.title_stale |= before.as_deref() != self.headline();
    }

    pub fn user_is_back(&mut self) {
        self.title_stale |= self.from_notice.take().is_some();
    }

    pub fn new_window(&mut self) {
        self.title_stale = self.headline().is_some() || !self.program_title.is_empty();
    }

    /// What gives the title back to the program.
    pub fn withdraw(&self) -> String {
        self.headline().map(|_| set_title(&self.program_title)).unwrap_or_default()
    }

    fn headline(&self) -> Option<&str> {
        self.from_state.as_deref().or(self.from_notice.as_deref())
    }

    /// What is waiting to be written, which must go between two of the program's sequences.
    pub fn take(&mut self) -> Option<String> {
        let mut out = String::new();
        if std::mem::take(&mut self.title_stale) {
            out = match self.headline() {
                Some(headline) => set_title(format!("{headline} (unpark) {}", self.program_title).trim_end()),
                None => set_title(&self.program_title),
            };
        }
        out += &std::mem::take(&mut self.alerts);
        (!out.is_empty()).then_some(out)
    }
}

fn set_title(title: &str) -> String {
    format!("\x1b]2;{title}\x07")
}
