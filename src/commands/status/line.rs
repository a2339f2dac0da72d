//! One short line for a status bar or a prompt.
//!
//! tmux and shells give meaning to characters such as `#`, `%`, `$` and `\`. So the line is made only of fixed words,
//! numbers and [`Name`]s, which hold none of them. It never has a reason or a folder. It
//! gives clock times and no countdown, since a prompt is not redrawn.

use jiff::Timestamp;
use unpark_actuator::adopt;
use unpark_policy::{HoldCause, Name, State};
use unpark_protocol::{Pane, SessionStatus};
use unpark_store::{Record, Store};
use unpark_watcher::when;

use super::usage;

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
    /// Held while one of a higher priority works.
    Behind,
}

impl Mention {
    fn of(status: &SessionStatus) -> Option<Self> {
        Some(match status.state {
            State::Parked if status.supervisor_pid.is_none() => Self::Stranded,
            State::Parked if status.delayed => Self::Waiting,
            State::Parked if matches!(status.hold, Some(HoldCause::Priority { .. })) => Self::Behind,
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
            Self::Behind => "parked, others go first".into(),
            Self::Parked(at) if at == Timestamp::MAX => "parked, on hold".into(),
            Self::Parked(at) if several => format!("parked, next at {}", when::clock(at, now)),
            Self::Parked(at) => format!("parked until {}", when::clock(at, now)),
        }
    }
}

/// For the session that is named, or is in `pane`, or that this process runs in. Where there is none, for all.
///
/// A prompt counts on no line while all is well, so the windows come unasked only for work that they hold.
pub fn compose(
    store: &Store,
    name: Option<&Name>,
    pane: Option<&Pane>,
    with_usage: bool,
    now: Timestamp,
) -> Option<String> {
    if pane.is_some_and(|pane| !pane.socket.exists()) {
        return None;
    }
    // A damaged record is in the journal, and a prompt is no place for an error.
    let (records, _) = store.records();
    let mut sessions: Vec<_> = records.iter().map(|record| (record, record.status())).collect();
    if !with_usage && sessions.iter().all(|(_, status)| Mention::of(status).is_none()) {
        return None;
    }
    // A pane has two where an agent runs inside a shell's session.
    let own: Vec<&Name> = match (name, pane) {
        (Some(name), _) => vec![name],
        (_, Some(pane)) => sessions.iter().filter(|(_, it)| is_in(it, pane)).map(|(record, _)| record.name()).collect(),
        _ => adopt::covering(&records, std::process::id()).map(Record::name).into_iter().collect(),
    };
    sessions.retain(|(record, _)| own.is_empty() || own.contains(&record.name()));
    let mut parts = mentions(sessions.iter().map(|(_, status)| status), now);

    let is_for_all = with_usage && own.is_empty();
    sessions.retain(|(_, status)| {
        with_usage || matches!(status.hold, Some(HoldCause::Credits { .. } | HoldCause::Reserve { .. }))
    });
    if is_for_all || !sessions.is_empty() {
        let mut accounts = store.usages();
        accounts.retain(|(account, usage)| {
            usage.as_of().is_some() && (is_for_all || sessions.iter().any(|(record, _)| store.is_on(record, account)))
        });
        parts.extend(usage::parts(&accounts, now));
    }
    parts.into_iter().reduce(|line, part| format!("{line}; {part}"))
}

fn mentions<'a>(sessions: impl Iterator<Item = &'a SessionStatus>, now: Timestamp) -> Vec<String> {
    let mut mentions: Vec<_> = sessions.filter_map(|status| Some((Mention::of(status)?, status))).collect();
    mentions.sort_by_key(|&(mention, _)| mention);
    let alike = mentions.chunk_by(|(one, _), (other, _)| std::mem::discriminant(one) == std::mem::discriminant(other));
    let parts = alike.map(|group| match group {
        [(mention, only)] => format!("{} {}", only.name, mention.words(false, now)),
        _ => format!("{} {}", group.len(), group[0].0.words(true, now)),
    });
    parts.collect()
}

fn is_in(status: &SessionStatus, pane: &Pane) -> bool {
    let same_server = |own: &Pane| {
        own.socket == pane.socket
            || own.socket.canonicalize().is_ok_and(|own| pane.socket.canonicalize().ok() == Some(own))
    };
    status.pane.as_ref().is_some_and(|own| own.id == pane.id && same_server(own))
}
