//! A call that waits for its turn, or for its result.

use derive_more::Display;
use jiff::Timestamp;

use super::call::{Answer, Verb};
use crate::name::Name;
use crate::request::{CallerId, MAX_CHAIN, Origin, Refusal};

#[derive(Debug)]
pub(crate) struct Pending {
    pub caller: CallerId,
    pub origin: Origin,
    pub verb: Verb,
    pub by_user: bool,
    pub deadline: Timestamp,
    /// Its first key has gone, so it cannot be taken back.
    pub underway: bool,
    pub sent: bool,
    /// For the caller, should its time run out.
    pub held_up_by: HeldUp,
    /// How its delivery has ended.
    pub outcome: Option<Offer>,
}

/// What came of offering a call's text to the program.
#[derive(Debug)]
pub(crate) enum Offer {
    Sent,
    Underway,
    NotYet(HeldUp),
    /// The session's state is the answer, and this is why.
    Declined(HeldUp),
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, Display)]
pub(crate) enum HeldUp {
    #[display("an earlier call still had its turn")]
    EarlierCall,
    #[display("it was still being typed, and may yet go in; read the terminal")]
    BeingTyped,
    #[display("the agent is parked, and takes text after its resume")]
    Parked,
    #[display("the agent's work is held for quota; `unpark status` says why, and until when")]
    Held,
    #[display("the agent is still at work on an earlier turn")]
    EarlierTurn,
    #[display("the agent has a menu or a question open, which only the user may answer")]
    Question,
    #[display("the agent has a menu or a question open; the text may be left in the input box")]
    BrokenOff,
    #[display("the agent had not settled, or the user was typing")]
    Unsettled,
    #[display("the shell has not answered")]
    Handshake,
    #[display("the user is typing there")]
    UserTyping,
    #[display("the shell has not shown its first prompt")]
    NoPromptYet,
    #[display("the user is in the middle of a command")]
    UsersCommand,
    #[display("the program is starting")]
    Starting,
    #[display("an earlier command is still running; wait for it, answer it with send, or interrupt it")]
    EarlierCommand,
}

impl Pending {
    pub fn unsent_text(&self) -> Option<&str> {
        self.verb.text().filter(|_| !self.sent)
    }

    /// A call whose text did not go in gets nothing of `result`, which is someone else's.
    pub fn report(&self, result: Answer) -> Answer {
        let bare = Answer::new(result.state);
        match self.verb {
            _ if self.unsent_text().is_some() => Answer {
                sent: Some(false),
                reason: Some(format!("the text was not sent: {}", self.held_up_by)),
                ..bare
            },
            Verb::Send(_) => Answer { sent: Some(true), ..bare },
            Verb::Prompt(_) => Answer { sent: Some(true), ..result },
            Verb::Wait(_) => result,
            Verb::Read | Verb::Interrupt => bare,
        }
    }
}

/// Why `origin` may not wait for `target`, given who waits for whom.
pub(crate) fn deadlock(waited_for: &[(Name, Vec<Name>)], origin: &Name, target: &Name) -> Option<Refusal> {
    if origin == target {
        return Some(Refusal::CallsItself(target.clone()));
    }
    let mut level = vec![origin];
    for _ in 1..MAX_CHAIN {
        level = waited_for.iter().filter(|(name, _)| level.contains(&name)).flat_map(|(_, callers)| callers).collect();
        if level.contains(&target) {
            return Some(Refusal::Circle { origin: origin.clone(), target: target.clone() });
        }
    }
    (!level.is_empty()).then(|| Refusal::ChainTooLong(origin.clone()))
}
