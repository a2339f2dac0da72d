//! One session, and every decision about it. [`Session::handle`] is in `handle.rs`, and each further file here holds the
//! rules for one concern.

mod background;
mod bridge;
mod calls;
mod delivering;
mod duplicates;
mod handle;
mod history;
mod hold_endings;
mod holding;
mod lifetime;
mod metering;
mod missing_bridge;
mod orphan;
mod questions;
mod queueing;
mod requests;
mod stalls;
mod state;
mod task_recovery;
mod task_starts;
mod task_turns;
mod turn_ends;
mod watching;

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;

use crate::bridge::ParkLine;
use crate::calls::last_turn::LastTurn;
use crate::calls::pending::Pending;
use crate::calls::shell::Shell;
use crate::delivery::by_bridge::ByBridge;
use crate::delivery::by_command::ByCommand;
use crate::delivery::by_keys::ByKeys;
use crate::delivery::step::Purpose;
use crate::duplicate::Duplicate;
use crate::effect::{Effect, Outbox, Timer};
use crate::input::{AgentProfile, Signal};
use crate::journal::Note;
use crate::name::Name;
use crate::notice::Notice;
use crate::parking::park::Phase;
use crate::parking::schedule::Rules;
use crate::quota::hold::HoldCause;
use crate::quota::priority::Demand;
use crate::quota::usage::Usage;
use crate::quota::window::Reading;
use crate::reason::{Fault, Reason};
use crate::request::{CallerId, Origin, Question};
use crate::saved::Saved;
use crate::tasks::task::Task;
use crate::text::Text;
use crate::view::AgentView;
use crate::words::OutsideText;

pub struct Session {
    saved: Saved,
    /// What the host was last told to save.
    last_saved: Option<Saved>,
    storage_failing: bool,
    rules: Rules,
    /// `None` until a process has started, once it has exited, and for an orphan.
    process: Option<Process>,
    view: AgentView,
    /// When the prompt came whose turn has yet to be noted as ended.
    turn_began: Option<Timestamp>,
    /// When the agent began to ask something that the user has not been told of, or when they last typed.
    asking_since: Option<Timestamp>,
    delivering: Delivering,
    duplicates: Vec<Duplicate>,
    /// What the bridge was last told to show.
    shown: Option<ParkLine>,
    /// The latest thing that went wrong outside, for `status` to quote.
    fault: Option<Fault>,
    calls: Calls,
    quota: Quota,
    tasks: Tasks,
    /// It has had tasks ahead of it since a summary was last claimed.
    owes_summary: bool,
    questions: Questions,
    /// A hold or a question before that was no silence.
    can_stall_since: Option<Timestamp>,
    /// A silence that the user has been told of, and when it began.
    stall: Option<(Reason, Timestamp)>,
    last_input: Timestamp,
    out: Outbox,
    /// These wait until what they tell of can be saved.
    notices: Vec<Notice>,
    slot_wanted: Option<Timestamp>,
}

/// The program that is running for the session.
#[derive(Default)]
struct Process {
    /// `None` for a program that is no agent.
    agent: Option<AgentProfile>,
    /// When this host took it on.
    since: Timestamp,
    /// It has opened a conversation that an earlier process had.
    reopened: bool,
    /// Why it is being ended, and since when.
    closing: Option<(Closing, Timestamp)>,
    /// Those who wait for that.
    stopping: Vec<CallerId>,
    unused_since: Option<Timestamp>,
    /// A headless run has yet to be let go.
    unstarted: bool,
    /// The exit code of a headless run, until the next begins.
    between_runs: Option<u8>,
    /// Set while no process has its conversation in the background.
    absence: Option<Absence>,
    /// The program will not start with unpark's plugins.
    without_plugins: bool,
    bridge_was_cut: bool,
    /// Why nothing is known of an agent that needs its bridge.
    unwatched: Option<Reason>,
    has_named_model: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Absence {
    /// One has been on its way since then.
    Starting(Timestamp),
    /// None comes unless it is asked for.
    Closed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Closing {
    Stop,
    Signalled(Signal),
    /// It has been detached and idle for `linger`.
    Lingered,
    Restart,
}

#[derive(Default)]
struct Delivering {
    current: Option<Delivery>,
    by_bridge: ByBridge,
    by_keys: ByKeys,
    by_command: ByCommand,
    /// A resume has been sent to this very process, or has begun a turn in it.
    has_resumed: bool,
    /// A task's prompt has been sent to this very process.
    has_sent_task: bool,
    /// The latest stop's resume is this session's to deliver.
    has_claim: bool,
    /// The wake hook that waits, and since when.
    wake: Option<(CallerId, Timestamp)>,
    /// Those who wait to hear that the client's own wait is cancelled too.
    cancelling: Vec<CallerId>,
}

struct Delivery {
    purpose: Purpose,
    /// A probe has been asked for since it began, and so after a save. Older facts allow no step.
    probed: bool,
    claimed: bool,
    /// The account's usage has been looked at since it began.
    governed: bool,
    /// Since when it has let another process go first.
    due_since: Option<Timestamp>,
}

#[derive(Default)]
struct Calls {
    /// Calls that have yet to be let in.
    arriving: Vec<Pending>,
    /// Calls with text, which take turns.
    queue: VecDeque<Pending>,
    waits: Vec<Pending>,
    /// For a program that is no agent.
    shell: Option<Shell>,
    last_turn: LastTurn,
}

/// What is not saved of the queue.
#[derive(Default)]
struct Tasks {
    /// The first one, once it has been read.
    first: Option<Task>,
    /// The prompt that its check has called for.
    next_round: Option<Text>,
    /// How many checks have been started, and the one that is running.
    checks: u32,
    checking: Option<u32>,
    /// Why its prompt could not be sent, and when.
    obstacle: Option<(Reason, Timestamp)>,
    refusals: u32,
    /// The turn that was taken for its own may be the user's, with its prompt still behind that.
    is_in_doubt: bool,
    /// What runs in the background is not this round's, or has been waited for.
    skips_background: bool,
    /// Since when a failed check waits for that work to end.
    awaits_background: Option<Timestamp>,
    /// A caller is waiting, and goes first.
    gives_way: bool,
    /// The user has asked for it to go now.
    is_urgent: bool,
    /// Who waits for a task to be stored, and the task until the host has it.
    adding: Option<(CallerId, Origin, Option<Task>)>,
}

#[derive(Default)]
struct Questions {
    /// Oldest first.
    open: Vec<Asked>,
    /// The digests of those that have been declined.
    declined: Vec<u64>,
    /// Why the one on the screen is left to the user.
    repeated: Option<Reason>,
}

struct Asked {
    hook: CallerId,
    question: Question,
    since: Timestamp,
    was_shown: bool,
}

#[derive(Default)]
struct Quota {
    /// The account's usage, as this session last had it.
    usage: Usage,
    has_account: bool,
    news: Vec<News>,
    demand: Option<Demand>,
    /// The steps that have yet to be let go, oldest first, and those of them that have been told nothing.
    waiting: Vec<u32>,
    unanswered: Vec<u32>,
    /// The steps that are out, and since when.
    sent: BTreeMap<u32, Timestamp>,
    /// When a step last began or ended.
    stepped: Timestamp,
    /// The client dropped that step by itself.
    aborted: bool,
    /// The bridge has ended the turn at a held step.
    turn_was_cut: bool,
    at_work_since: Option<Timestamp>,
    /// An answer has come with no windows.
    had_bare_answer: bool,
    /// When the user opened a window onto it, and when they last sent it a prompt.
    user_arrived: Timestamp,
    user_prompted: Timestamp,
    /// When they last closed its window, or sent it to the background.
    user_left: Option<Timestamp>,
    /// The first prompt of a process may be from its command line, with nobody there.
    has_had_prompt: bool,
    /// What `unpark resume` has set aside, and until when.
    waivers: Vec<(HoldCause, Timestamp)>,
    /// `unpark resume` also overrules a pause, the order of sessions and a changed branch, until work is held again.
    told_to_go: bool,
    /// When the bridge was last told to end a turn, unless someone has asked for work since.
    turn_ended: Option<Timestamp>,
}

/// What the account has yet to hear.
enum News {
    Reading(Reading),
    StepEnded(u32, Option<Reading>),
    Changed,
}

impl Session {
    pub fn new(saved: Saved, rules: Rules) -> Self {
        Self {
            last_saved: Some(saved.clone()),
            owes_summary: saved.has_tasks_ahead(),
            saved,
            storage_failing: false,
            rules,
            process: None,
            view: AgentView::default(),
            turn_began: None,
            asking_since: None,
            delivering: Delivering::default(),
            duplicates: Vec::new(),
            shown: None,
            fault: None,
            calls: Calls::default(),
            quota: Quota::default(),
            tasks: Tasks::default(),
            questions: Questions::default(),
            can_stall_since: None,
            stall: None,
            last_input: Timestamp::MAX,
            out: Outbox::default(),
            notices: Vec::new(),
            slot_wanted: None,
        }
    }

    pub fn saved(&self) -> &Saved {
        &self.saved
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn timers(&self) -> &BTreeMap<Timer, Timestamp> {
        &self.out.timers
    }

    /// When to hand in [`Input::Seen`](crate::Input::Seen), even if nothing is new.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.timers().values().copied().min()
    }

    /// Whether the agent's files are to be read at all.
    pub fn is_watching(&self) -> bool {
        self.rules.settings.enabled && !self.saved.excluded
    }

    /// Whether the user's keys must wait, so that they do not land inside a sequence.
    pub fn holds_keyboard(&self) -> bool {
        self.delivering.by_keys.holds_keyboard() || self.calls.shell.as_ref().is_some_and(Shell::holds_keyboard)
    }

    /// Whether a change in the account's usage may let something go on.
    pub fn awaits_usage(&self) -> bool {
        self.saved.hold.is_some() || !self.quota.waiting.is_empty()
    }

    pub fn runs_without_plugins(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.without_plugins)
    }

    fn agent(&self) -> Option<&AgentProfile> {
        self.process.as_ref()?.agent.as_ref()
    }

    fn name(&self) -> Name {
        self.saved.name.clone()
    }

    fn phase(&self) -> Option<&Phase> {
        Some(&self.saved.park()?.phase)
    }

    fn warn_of(&mut self, fault: Fault) {
        let reason = self.log_fault(fault);
        self.notices.push(Notice::Warning(reason));
    }

    /// Logs what was said outside, and gives what a notice may hold.
    fn log_fault(&mut self, fault: Fault) -> Reason {
        self.out
            .effects
            .extend(fault.said.as_ref().map(|_| Effect::Log(Note::Trouble(OutsideText(fault.to_string())))));
        self.fault.insert(fault).reason.clone()
    }
}
