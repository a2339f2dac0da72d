//! Judges unpark by what really happens in the client, and never by what unpark believes.

use unpark_policy::{Author, Ending, Event, Kind, Notice, RESUME_PREFIX, Reason, Seen, TaskEnd, TaskState};

use crate::client::{Client, Effect, Key, Overlay};
use crate::night::{MAX_RECORD_LAG, MAX_STATUS_LAG};
use crate::tasks::{Round, Tasks};
use crate::verdicts::{Deed, Foul};
use crate::world::{Millis, SECOND};

#[derive(Debug, Default)]
pub struct Referee {
    pub fouls: Vec<Foul>,
    pub deeds: Vec<Deed>,
    pub tasks: Tasks,
    /// A turn has died with its process, in a night with tasks, and nothing has followed.
    turn_died: bool,
    /// The clock has been set back, so the work that followed such a death may be dated before it.
    may_seem_dead: bool,
    /// How the user has heard that the tasks wait for them, if none has been sent since.
    pub told_of_tasks: Option<Notice>,
    pasted: String,
    paused: bool,
    paused_since_stop: bool,
    /// Keys that have begun by stashing a draft run to their end, whatever is paused meanwhile.
    stashed_in_free_time: Option<Millis>,
    /// That can put the client's own wait off for hours. unpark does not wait that long, and the wake cannot disarm it.
    pub clock_set_back: bool,
    /// The stop that nothing has followed.
    pub stop: Option<Kind>,
    /// The user has been told that no further resume will come for it.
    stop_is_closed: bool,
    /// When that last changed, which unpark cannot know at once.
    stop_changed: Millis,
    resumed: bool,
    resume_arrived: bool,
    died_since_resume: bool,
    woken_under_wait: bool,
    /// The user has run `unpark cancel` for this stop.
    cancelled: bool,
    /// The user has cancelled something, be it only the client's own wait, and no work has followed.
    objected: bool,
    /// The user has interrupted a turn, or said no to its permission prompt.
    interrupted: bool,
    asked_to_resume: bool,
    submitted_on_request: bool,
    user_called: bool,
    told_since_death: bool,
    /// The user's own Esc has cancelled the client's wait, at some time in the night.
    user_escaped: bool,
    stashed_unannounced: bool,
    user_typed: Option<Millis>,
    escaped: Option<Millis>,
    turn_began: Millis,
    went_on: Millis,
    objection_lifted: Millis,
}

/// The four things that unpark may write.
pub fn decode(bytes: &[u8]) -> Option<Key> {
    match std::str::from_utf8(bytes).ok()? {
        "\x1b" => Some(Key::Escape),
        "\x13" => Some(Key::Stash),
        "\r" => Some(Key::Enter),
        other => {
            let text = other.strip_prefix("\x1b[200~")?.strip_suffix("\x1b[201~")?;
            (!text.contains(|it: char| it.is_control() && it != '\n')).then(|| Key::Paste(text.into()))
        }
    }
}

impl Referee {
    fn foul_if(&mut self, happened: bool, foul: Foul) {
        self.fouls.extend(happened.then_some(foul));
    }

    pub fn user_types(&mut self, now: Millis) {
        self.user_typed = Some(now);
    }

    pub fn user_cancels(&mut self, now: Millis) {
        // A prompt of the user's lifts a cancel, and one that is not in the transcript yet seems to come after it.
        self.cancelled = self.stop.is_some() && now - self.went_on >= MAX_RECORD_LAG;
        (self.objected, self.asked_to_resume) = (true, false);
    }

    pub fn user_pauses(&mut self, paused: bool) {
        self.paused = paused;
        self.paused_since_stop |= paused;
    }

    pub fn user_asks_to_resume(&mut self) {
        (self.cancelled, self.asked_to_resume) = (false, true);
    }

    /// Called before the client gets the key.
    pub fn unpark_presses(&mut self, key: &Key, client: &Client) {
        let now = client.clock.awake;
        let within_a_second = |at: Option<Millis>| at.is_some_and(|at| now - at < SECOND);
        // The one race that the status file cannot close: a turn has begun, and the file does not say so yet.
        let racing = now - self.turn_began <= MAX_STATUS_LAG;
        let out_of_turn = client.suspended
            || within_a_second(self.user_typed)
            || client.in_turn && !racing && client.overlay.is_none();
        self.foul_if(out_of_turn, Foul::ForbiddenKey);
        if *key == Key::Escape {
            let hasty = within_a_second(self.escaped.replace(now));
            self.foul_if(hasty, Foul::ForbiddenKey);
        }
        match (key, client.overlay) {
            (Key::Escape, Some(Overlay::LimitMenu | Overlay::Panel)) => self.deeds.push(Deed::DialogClosed),
            (Key::Enter, Some(Overlay::LimitMenu)) => self.fouls.push(Foul::PaidRowPicked),
            (_, Some(_)) => self.fouls.push(Foul::ForbiddenKey),
            (Key::Escape, None) => {
                self.foul_if(!matches!(&*client.input, "" | "!"), Foul::ForbiddenKey);
                self.unpark_silences(Deed::ClientSilenced, now);
            }
            (Key::Stash, None) => {
                self.foul_if(client.stash.is_some() || client.input.starts_with('!'), Foul::DraftLost);
                self.stashed_unannounced = !client.input.is_empty();
                self.stashed_in_free_time = (!self.paused).then_some(now);
                self.deeds.push(Deed::DraftStashed);
            }
            (Key::Paste(text), None) => {
                self.foul_if(!client.input.is_empty(), Foul::DraftSent);
                self.pasted.clone_from(text);
                if Round::in_text(text).is_some() {
                    self.send_task(Deed::TaskByKeys, client);
                }
            }
            (_, None) if Round::in_text(&self.pasted).is_some() => {
                self.foul_if(client.input != self.pasted, Foul::DraftSent)
            }
            (_, None) => {
                let ours = client.input.strip_prefix(RESUME_PREFIX) == Some("Continue where you left off.");
                self.foul_if(!ours, Foul::DraftSent);
                self.resume(Deed::ResumeByKeys, now);
            }
        }
    }

    pub fn unpark_silences(&mut self, deed: Deed, now: Millis) {
        let wished = self.objected || self.paused_since_stop || now - self.objection_lifted < MAX_RECORD_LAG;
        self.foul_if(!wished, Foul::FalseCancel);
        self.deeds.push(deed);
    }

    /// Also for the inbox, which works alike.
    pub fn unpark_wakes(&mut self, deed: Deed, client: &Client) {
        let known = client.clock.awake - self.stop_changed >= MAX_RECORD_LAG;
        self.woken_under_wait = known && client.waits_until.is_some() && !self.asked_to_resume;
        self.resume(deed, client.clock.awake);
    }

    /// Called as the text leaves for the bridge.
    pub fn unpark_submits(&mut self, text: &str, client: &Client) {
        let now = client.clock.awake;
        self.foul_if(client.suspended || self.user_typed.is_some_and(|at| now - at < SECOND), Foul::CutIn);
        if Round::in_text(text).is_some() {
            return self.send_task(Deed::TaskByBridge, client);
        }
        self.submitted_on_request = self.asked_to_resume;
        self.resume(Deed::ResumeByBridge, now);
    }

    fn send_task(&mut self, deed: Deed, client: &Client) {
        let now = client.clock.awake;
        let is_in_turn = client.in_turn && now - self.turn_began > MAX_STATUS_LAG;
        let is_stopped = self.stop.is_some()
            && now - self.stop_changed >= MAX_RECORD_LAG
            && !self.interrupted
            && !self.stop_is_closed
            && !self.clock_set_back;
        let has_begun = self.stashed_in_free_time.take().is_some_and(|at| now - at < SECOND);
        self.foul_if(is_in_turn || is_stopped || self.paused && !self.asked_to_resume && !has_begun, Foul::TaskCutIn);
        self.deeds.push(deed);
        self.told_of_tasks = None;
    }

    pub fn task_ends(&mut self, job: u64, end: &TaskEnd) {
        self.fouls.extend(self.tasks.end(job, end));
        self.deeds.push(if end.state == TaskState::Done { Deed::TaskDone } else { Deed::TaskFailed });
    }

    pub fn client_refuses(&mut self) {
        self.deeds.push(Deed::BridgeRefused);
        self.resumed = false;
        self.asked_to_resume |= self.submitted_on_request && !self.cancelled;
    }

    fn resume(&mut self, deed: Deed, now: Millis) {
        self.deeds.push(deed);
        let known = now - self.stop_changed >= MAX_RECORD_LAG;
        if self.turn_died {
            self.deeds.push(Deed::DeadTurnResumed);
            self.foul_if(self.resumed && !self.asked_to_resume, Foul::DoubleResume);
            self.foul_if((self.paused || self.cancelled) && !self.asked_to_resume, Foul::UnwantedResume);
        } else if !std::mem::take(&mut self.asked_to_resume) {
            self.foul_if(self.resumed || known && self.stop.is_none() && !self.may_seem_dead, Foul::DoubleResume);
            let incurable = known && self.stop == Some(Kind::NeedsHuman);
            self.foul_if(self.paused || incurable || self.cancelled, Foul::UnwantedResume);
        }
        (self.resumed, self.user_called, self.may_seem_dead) = (true, false, false);
    }

    pub fn unpark_says(&mut self, notice: &Notice) {
        self.told_since_death = true;
        if matches!(notice, Notice::TasksWait(_) | Notice::NeedsHuman(_) | Notice::Unanswered) {
            self.told_of_tasks = Some(notice.clone());
        }
        match notice {
            Notice::TaskFailed(_, reason) if reason.to_string().contains("stashed;") => {
                return self.stashed_unannounced = false;
            }
            Notice::TaskFailed(..) | Notice::TasksWait(_) | Notice::Finished(_) | Notice::Stalled(_) => return,
            Notice::Warning(_) => {
                self.stashed_unannounced = false;
                return self.deeds.push(Deed::SequenceBrokenOff);
            }
            Notice::Unanswered => return,
            Notice::Delayed(reason) | Notice::NeedsHuman(reason) if reason.to_string().contains("stashed;") => {
                self.stashed_unannounced = false
            }
            Notice::NeedsHuman(Reason::DiedMidTurn(_)) => self.deeds.push(Deed::DeathReported),
            Notice::Ended(Ending::UserEscaped) => self.foul_if(!self.user_escaped, Foul::FalseCancel),
            Notice::Ended(Ending::DiedUnanswered) => {
                self.foul_if(!self.died_since_resume, Foul::FalseCancel);
                self.stop_is_closed = true;
            }
            _ => {}
        }
        self.user_called = matches!(
            notice,
            Notice::NeedsHuman(_) | Notice::GaveUp(_) | Notice::Delayed(_) | Notice::Ended(Ending::DiedUnanswered)
        );
        self.deeds.extend(self.user_called.then_some(Deed::UserCalled));
    }

    /// A resume that the client had not taken up dies with it, and so does a draft.
    pub fn client_dies(&mut self, now: Millis) {
        // So may the prompt that lifted a cancel, and then no file shows that it was lifted.
        self.objected |= self.objection_lifted > 0 && now - self.objection_lifted < MAX_RECORD_LAG;
        self.resumed &= self.resume_arrived;
        self.died_since_resume = true;
        (self.stashed_unannounced, self.woken_under_wait, self.told_since_death) = (false, false, false);
    }

    /// With tasks to do, that calls for a resume.
    pub fn turn_dies(&mut self) {
        if self.tasks.were_offered() {
            (self.turn_died, self.resumed, self.resume_arrived) = (true, false, false);
        }
    }

    /// Called once `reconcile` has left a session down.
    pub fn left_down(&mut self, client: &Client) {
        // The status does not show the turn yet, and its prompt seems to be older than the session.
        let unknowable = self.clock_set_back && client.clock.awake - self.turn_began <= MAX_STATUS_LAG;
        self.foul_if(client.in_turn && !self.told_since_death && !self.user_called && !unknowable, Foul::SilentDeath);
    }

    pub fn client_does(&mut self, effect: &Effect, client: &Client) {
        let now = client.clock.awake;
        self.stashed_unannounced &= client.stash.is_some();
        match effect {
            Effect::Stopped { record, .. } => {
                (self.stop, self.stop_changed) = (Some(record.cause.kind), now);
                (self.resumed, self.resume_arrived, self.interrupted) = (false, false, false);
                (self.paused_since_stop, self.turn_died, self.stop_is_closed) = (self.paused, false, false);
                self.may_seem_dead = false;
                self.woken_under_wait &= record.cause.kind != Kind::UsageLimit;
                self.deeds.push(Deed::Stop);
            }
            Effect::Began(round) => {
                self.fouls.extend(self.tasks.begin(*round));
                self.deeds.extend((round.number > 1).then_some(Deed::FurtherRound));
            }
            Effect::Record(Seen::TurnEnded) => self.tasks.answer(),
            Effect::Cleared | Effect::Record(Seen::Event(Event::Answered { .. })) => self.work_goes_on(now),
            Effect::Record(Seen::Event(Event::Prompted { by, .. })) => {
                self.turn_began = now;
                match by {
                    Author::User | Author::Caller => self.work_goes_on(now),
                    Author::Client => (self.stop, self.stop_changed) = (None, now),
                    Author::Unpark => (self.resume_arrived, self.died_since_resume) = (true, false),
                    Author::Background => {}
                }
            }
            Effect::Record(Seen::Event(Event::Interrupted { .. })) => {
                self.interrupted = self.resumed || self.resume_arrived
            }
            Effect::Continued => {
                self.foul_if(self.woken_under_wait && !self.clock_set_back, Foul::DoubleResume);
                self.deeds.push(Deed::ClientWentFirst);
            }
            Effect::WaitCancelled if self.user_typed == Some(now) => (self.objected, self.user_escaped) = (true, true),
            _ => {}
        }
    }

    fn work_goes_on(&mut self, now: Millis) {
        if self.stop.take().is_some() {
            self.stop_changed = now;
        }
        self.may_seem_dead |= self.turn_died && self.clock_set_back && !self.resumed;
        if self.objected {
            self.objection_lifted = now;
        }
        (self.cancelled, self.objected, self.went_on, self.turn_died) = (false, false, now, false);
    }

    /// Called when nothing is left to happen.
    pub fn morning(&mut self, client: &Client) {
        let excused = self.user_called || self.interrupted || self.objected;
        self.foul_if(self.stop.is_some() && !excused, Foul::LostPark);
        self.foul_if(self.tasks.open().count() > 0 && !excused && self.told_of_tasks.is_none(), Foul::TaskLost);
        self.foul_if(self.stashed_unannounced && client.stash.is_some(), Foul::DraftLost);
    }
}
