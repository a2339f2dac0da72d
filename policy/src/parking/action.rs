//! What a park asks of its session.

use jiff::Timestamp;

use crate::notice::Notice;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Claim this resume, deliver it, and answer with [`Event::Delivery`](crate::Event::Delivery).
    Resume(Resume),
    /// Drop the delivery under way.
    Withdraw,
    /// Cancel the client's own wait, which would resume against the user's wish.
    SilenceClient,
    /// Take a place among the sessions that wait for this reset, and answer with [`Event::Slot`](crate::Event::Slot).
    ClaimSlot(Timestamp),
    /// Tell the user, once the park is on disk.
    Announce(Notice),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resume {
    /// Names the stop, in the same way in every process that sees it.
    pub stop: String,
    /// Counts the resumes of this one stop. Only the user can ask for a second.
    pub attempt: u32,
    /// The user asked for it, so nothing but safety should hold it up.
    pub urgent: bool,
}
