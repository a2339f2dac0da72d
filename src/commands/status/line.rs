//! One short line for a status bar or a prompt.
//!
//! tmux and shells give meaning to characters such as `#`, `%`, `$` and `\`. So the line is made only of fixed words,
//! numbers and [`Name`](unpark_policy::Name)s, which hold none of them. It never has a reason or a folder. It
//! gives clock times and no countdown, since a prompt is not redrawn.

use jiff::Timestamp;
use unpark_actuator::adopt;
use unpark_policy::State;
use unpark_protocol::{Pane, SessionStatus};
use unpark_store::Record;
use unpark_store::Store;
use unpark_watcher::when;

/// What is worth a place in the line, most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mention {
    NeedsUser,
    GaveUp,
    /// Parked, with no process to resume it.
    Stranded,
    Waiting,
    Resuming,
    /// `Timestamp::MAX` under a pause with no end.
    Parked(Timestamp),
}

impl Mention {
    fn of(status: &SessionStatus) -> Option<Self> {
        Some(match status.state {
            State::Parked if status.supervisor_pid.is_none() => Self::Stranded,
            State::Parked if status.delayed => Self::Waiting,
            State::Parked => Self::Parked(status.resumes_at.unwrap_or(Timestamp::MAX)),
            State::Resuming => Self::Resuming,
            State::Blocked => Self::Waiting,
            State::NeedsHuman => Self::NeedsUser,
            State::GaveUp => Self::GaveUp,
            State::Starting | State::Working | State::Idle | State::Exited => return None,
        })
    }

    fn words(self, several: bool, now: Timestamp) -> String {
        match self {
            Self::NeedsUser if several => "need you".into(),
            Self::NeedsUser => "needs you".into(),
            Self::GaveUp => "gave up".into(),
            Self::Stranded => "parked, not running".into(),
            Self::Waiting => "waiting for you".into(),
            Self::Resuming => "resuming".into(),
            Self::Parked(at) if at == Timestamp::MAX => "parked, on hold".into(),
            Self::Parked(at) if several => format!("parked, next at {}", when::clock(at, now)),
            Self::Parked(at) => format!("parked until {}", when::clock(at, now)),
        }
    }
}

/// For the session in `pane`, else for the one that this process runs in, else for all.
pub fn compose(store: &Store, pane: Option<&Pane>, now: Timestamp) -> Option<String> {
    // A damaged record is in the journal, and a prompt is no place for an error.
    let (records, _) = store.records();
    let all = records.iter().map(Record::status);
    let mut mentions: Vec<_> = all.filter_map(|status| Some((Mention::of(&status)?, status))).collect();
    if mentions.is_empty() {
        return None;
    }
    if let Some(pane) = pane {
        mentions.retain(|(_, status)| is_in(status, pane));
    } else if let Some(own) = adopt::covering(&records, std::process::id()) {
        mentions.retain(|(_, status)| status.name == *own.name());
    }
    mentions.sort_by_key(|&(mention, _)| mention);
    let alike = mentions.chunk_by(|(one, _), (other, _)| std::mem::discriminant(one) == std::mem::discriminant(other));
    let parts = alike.map(|group| match group {
        [(mention, only)] => format!("{} {}", only.name, mention.words(false, now)),
        _ => format!("{} {}", group.len(), group[0].0.words(true, now)),
    });
    parts.reduce(|line, part| format!("{line}; {part}"))
}

fn is_in(status: &SessionStatus, pane: &Pane) -> bool {
    let same_server = |own: &Pane| {
        own.socket == pane.socket
            || own.socket.canonicalize().is_ok_and(|own| pane.socket.canonicalize().ok() == Some(own))
    };
    status.pane.as_ref().is_some_and(|own| own.id == pane.id && same_server(own))
}
