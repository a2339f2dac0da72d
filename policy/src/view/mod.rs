//! The one picture of the agent that every rule goes by.

pub(crate) mod input_box;
pub(crate) mod keys;

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use self::input_box::{Content, InputBox};
use self::keys::Keypress;
use crate::event::{Author, Event, Stop};
use crate::quota::window::Window;
use crate::seen::{Activity, ClientWait, Seen};

/// A turn that has ended in an answer or an error shows that in the transcript within this long.
pub(crate) const RECORDED: SignedDuration = SignedDuration::from_secs(4);

/// The main thread's turn, by the transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Turn {
    #[default]
    Closed,
    Open,
    InTool,
    /// The model has had its last word. An old client writes no record for the end.
    Answered,
}

#[derive(Debug, Default)]
pub(crate) struct AgentView {
    /// The latest word, from the status file or the bridge, so that neither misleads by falling silent.
    pub activity: Activity,
    in_status_file: Activity,
    /// An agent that dies reports nothing more, and this is what it was doing.
    last_reported: Activity,
    /// When it last ceased to be busy.
    busy_until: Timestamp,
    pub turn: Turn,
    /// The time of the latest prompt or answer.
    pub went_on: Timestamp,
    /// The last turn has ended in a real answer.
    pub has_answered: bool,
    /// The main thread's calls that have no result yet.
    pub tools_running: u32,
    /// The last turn was interrupted.
    pub interrupted: bool,
    /// The client's own wait for the reset is armed.
    pub client_waits: bool,
    pub input: InputBox,
    /// By the bridge. An empty box may still be in a mode, so this never allows a paste.
    pub has_draft: Option<bool>,
    pub windows: Vec<Window>,
    pub inbox: Option<PathBuf>,
    /// When a stop was last seen, whose menu may open a moment later, or a remark such as that the clock has jumped.
    pub disturbed: Timestamp,
    /// When anything was last seen, and when the user last pressed a key.
    pub changed: Timestamp,
    pub typed: Timestamp,
    pub user_prompted: Timestamp,
    /// What the holder of its terminal last said of that.
    pub last_active: Timestamp,
}

impl AgentView {
    /// The status has the last word on a turn that is over, since not every way to end one leaves a record.
    pub fn in_turn(&self) -> bool {
        match self.last_reported {
            Activity::Idle | Activity::Background => false,
            Activity::Unreported | Activity::Dialog => matches!(self.turn, Turn::Open | Turn::InTool),
            _ => self.turn != Turn::Closed,
        }
    }

    /// Whether this very process had a part in the transcript's last turn.
    pub fn worked_on_last_turn(&self) -> bool {
        self.activity == Activity::Busy || self.busy_until > self.went_on
    }

    pub fn observe(&mut self, seen: &Seen, now: Timestamp) {
        self.changed = now;
        if matches!(seen, Seen::Event(Event::Stopped(_)) | Seen::Remark(_)) {
            self.disturbed = now;
        }
        self.follow_tools(seen);
        match *seen {
            Seen::Activity(activity) => {
                self.in_status_file = activity;
                self.set_activity(activity, now);
            }
            Seen::Inbox(ref inbox) => self.inbox.clone_from(inbox),
            Seen::Moved { .. } | Seen::RunsIn(None) => {
                (self.activity, self.in_status_file) = (Activity::Unreported, Activity::Unreported);
                (self.client_waits, self.inbox) = (false, None);
                self.input.mark_unknown();
            }
            Seen::Event(Event::Prompted { at, by }) => {
                (self.turn, self.went_on, self.interrupted) = (Turn::Open, at, false);
                if by == Author::User {
                    (self.client_waits, self.user_prompted) = (false, at);
                }
                if matches!(by, Author::User | Author::Unpark) {
                    self.input.recorded(at, by == Author::Unpark, false);
                }
            }
            Seen::Text(_) | Seen::ToolReturned => self.turn = Turn::Open,
            Seen::ToolCalled => self.turn = Turn::InTool,
            Seen::Event(Event::Answered { at }) => {
                (self.turn, self.went_on) = (if self.turn == Turn::Open { Turn::Answered } else { self.turn }, at)
            }
            Seen::Event(Event::Stopped(Stop { subagent: true, .. })) => {}
            // A marker is reported last, whenever it was written.
            Seen::Event(Event::Stopped(Stop { id: None, at, .. }))
                if at < self.went_on || self.turn == Turn::InTool => {}
            Seen::TurnEnded => self.turn = Turn::Closed,
            Seen::Event(Event::Stopped(_)) => (self.turn, self.interrupted) = (Turn::Closed, false),
            Seen::Event(Event::Interrupted { .. }) => (self.turn, self.interrupted) = (Turn::Closed, true),
            Seen::Event(Event::NewConversation) => {
                (self.turn, self.interrupted, self.client_waits) = (Turn::Closed, false, false)
            }
            Seen::Event(Event::ClientWaitCancelled { .. }) => self.client_waits = false,
            Seen::ClientWait(wait) => self.client_waits = wait == ClientWait::Armed,
            Seen::Queued { at } => self.input.recorded(at, false, true),
            Seen::Rebound(rebound) => self.input.rebind(rebound),
            _ => {}
        }
        self.has_answered = match seen {
            Seen::Event(Event::Answered { .. }) => self.turn == Turn::Answered,
            Seen::Event(Event::Stopped(Stop { subagent: false, at, .. })) if *at >= self.went_on => false,
            Seen::Event(Event::Interrupted { .. } | Event::NewConversation) => false,
            _ => self.has_answered && matches!(self.turn, Turn::Answered | Turn::Closed),
        };
    }

    fn follow_tools(&mut self, seen: &Seen) {
        self.tools_running = match seen {
            Seen::ToolCalled => self.tools_running.saturating_add(1),
            Seen::ToolReturned => self.tools_running.saturating_sub(1),
            // A call that is cut short may leave no result.
            Seen::Event(Event::Prompted { .. }) | Seen::TurnEnded => 0,
            _ => self.tools_running,
        };
    }

    /// True if that is news.
    pub fn bridge_says(&mut self, activity: Activity, now: Timestamp) -> bool {
        // Only the file tells of a shell in the background.
        let is_known = activity == self.activity || (activity, self.activity) == (Activity::Idle, Activity::Background);
        if !is_known {
            let has_shell = (activity, self.in_status_file) == (Activity::Idle, Activity::Background);
            self.changed = now;
            self.set_activity(if has_shell { Activity::Background } else { activity }, now);
        }
        !is_known
    }

    /// The box can be filled with no key, as by `--prefill`.
    pub fn draft_is(&mut self, present: bool) {
        self.has_draft = Some(present);
        if present && self.input.content == Content::Empty {
            self.input.edited();
        }
    }

    pub fn bridge_is_gone(&mut self, now: Timestamp) {
        self.has_draft = None;
        if self.activity != self.in_status_file {
            self.changed = now;
            self.set_activity(self.in_status_file, now);
        }
    }

    fn set_activity(&mut self, activity: Activity, now: Timestamp) {
        if activity != self.activity {
            self.input.status_changed(self.activity, activity, now);
        }
        if std::mem::replace(&mut self.activity, activity) == Activity::Busy {
            self.busy_until = now;
        }
        if activity != Activity::Unknown {
            self.last_reported = activity;
        }
    }

    /// When the last of the windows that are full at `at` resets.
    pub fn full_until(&self, at: Timestamp) -> Option<Timestamp> {
        let full = self.windows.iter().filter(|window| window.is_full());
        full.filter_map(|window| window.resets_at).max().filter(|&reset| reset > at)
    }

    /// The bridge's word that the box is empty does not outlast a key.
    pub fn box_may_have_filled(&mut self) {
        self.has_draft.take_if(|present| !*present);
    }

    pub fn user_typed(&mut self, key: Keypress, now: Timestamp) {
        self.typed = now;
        self.box_may_have_filled();
        self.input.typed(key, self.activity, now);
    }
}
