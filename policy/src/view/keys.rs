//! The user's keys, and what their own key bindings leave in doubt.

use jiff::SignedDuration;

/// Someone whose last key is more recent than this is typing.
pub(crate) const TYPING: SignedDuration = SignedDuration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keypress {
    Text(char),
    /// A bracketed paste, with its first character.
    Paste(Option<char>),
    Enter,
    Escape,
    Stash,
    Interrupt,
    Arrow,
    /// A key that leaves the input box alone.
    Inert,
    Other,
}

/// Each field that is set marks keys that may not do what they do by default. Those are neither sent nor tracked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rebound {
    pub escape_in_dialog: bool,
    pub escape: bool,
    pub enter: bool,
    pub stash: bool,
    /// Some character does more than type itself.
    pub characters: bool,
    /// Some further key stashes a draft, or edits where it usually would not.
    pub others: bool,
}

impl Rebound {
    /// For bindings that cannot be read.
    pub const ALL: Self =
        Self { escape_in_dialog: true, escape: true, enter: true, stash: true, characters: true, others: true };
}
