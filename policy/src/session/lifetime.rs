//! The program's start and end: when it is closed or started again, and what its exit means.

use jiff::{SignedDuration, Timestamp};

use super::{Closing, Delivering, News, Process, Session};
use crate::calls::shell::Shell;
use crate::delivery::by_command::ByCommand;
use crate::delivery::by_keys::ByKeys;
use crate::effect::{Effect, ProcessEffect, Timer};
use crate::event::Event;
use crate::input::{AgentProfile, Method, Program, Signal};
use crate::journal::Note;
use crate::notice::{Ending, Notice};
use crate::parking::park::Phase;
use crate::quota::hold::Held;
use crate::reason::Reason;
use crate::request::Done;
use crate::saved::{Exit, Role};
use crate::seen::{Activity, Seen};
use crate::state::State;
use crate::time::{after, within};
use crate::view::{AgentView, Turn};

/// A clean exit this soon after a keypress is the user's own doing.
const QUIT_FOLLOWS_KEY: SignedDuration = SignedDuration::from_secs(10);
/// How long a program has to end by itself once its terminal has hung up.
const EXIT_GRACE: SignedDuration = SignedDuration::from_secs(5);
/// An agent that refuses its command line has exited within this long.
const REFUSES: SignedDuration = SignedDuration::from_secs(10);
/// An answer that is in the transcript already has been seen to be one after this long.
const CAUGHT_UP: SignedDuration = SignedDuration::from_secs(1);

impl Session {
    pub(super) fn ready(&mut self, agent: AgentProfile, now: Timestamp) {
        self.quota.has_account = agent.has_account;
        self.process = Some(Process { agent: Some(agent), since: now, unstarted: true, ..Process::default() });
    }

    pub(super) fn started(&mut self, program: Program, history: Vec<Seen>, now: Timestamp) {
        self.lose_steps(now);
        let reopened = self.saved.role == Role::Supervised && self.saved.conversation.is_some();
        let is_new_host = self.process.is_none();
        let (process, started) = (self.process.get_or_insert_default(), self.saved.started);
        (process.since, process.reopened, process.closing, self.last_saved) = (now, reopened, None, None);
        let agent = match program {
            Program::Agent(agent) => process.agent.insert(*agent),
            Program::Other { marks } => return self.calls.shell = Some(Shell::new(marks, now)),
        };
        let warm_up = if let Method::Command { warm_up, .. } = agent.method { Some(warm_up) } else { None };
        let title = agent.title;
        self.quota.has_account = agent.has_account;
        self.quota.news.push(News::Changed);
        self.quota.has_had_prompt = reopened;
        if !reopened && (self.saved.attached || self.saved.role == Role::Adopted && !self.saved.background) {
            self.quota.user_arrived = started;
        }
        self.delivering = Delivering {
            by_keys: ByKeys::new(title, started, reopened),
            by_command: ByCommand::new(after(started, warm_up.filter(|_| reopened).unwrap_or_default())),
            cancelling: std::mem::take(&mut self.delivering.cancelling),
            ..Delivering::default()
        };
        self.settle_cancels(None);
        (self.view, self.shown) = (AgentView::default(), None);
        // A headless run's next process is its resume.
        if self.saved.role != Role::Headless {
            self.tell_park(Event::Restarted, now);
        }
        self.see(history, now);
        if reopened {
            self.tasks_are_reopened(now);
            // That history is the last process's, and whatever turn it left open died with it.
            (self.view.turn, self.delivering.has_resumed) = (Turn::Closed, false);
            self.delivering.by_keys = ByKeys::new(title, started, reopened);
            self.view.tools_running = 0;
        }
        if is_new_host {
            self.close_lost_stretch(now);
        }
    }

    pub(super) fn close(&mut self, why: Closing, now: Timestamp) {
        let Some(process) = &mut self.process else { return };
        let before = process.closing.map(|(before, _)| before);
        let signal = match (self.saved.role, why) {
            // Asked twice, it insists.
            (Role::Headless, _) if before.is_some() => Signal::Kill,
            (Role::Headless, Closing::Signalled(signal)) => signal,
            (Role::Headless, _) => Signal::Terminate,
            _ if why == Closing::Stop || before.is_none_or(|before| before == Closing::Restart) => Signal::HangUp,
            _ => return,
        };
        process.closing = Some((why, now));
        // At a shutdown the check is signalled too, which is no result.
        self.stop_check();
        self.out.push(Effect::Process(ProcessEffect::Signal(signal)));
    }

    pub(super) fn apply_lifetime(&mut self, now: Timestamp) {
        let Some(Process { closing, between_runs, reopened, since, unstarted, .. }) = self.process else { return };
        let waits_to_resume = matches!(self.phase(), Some(Phase::Waiting | Phase::Delivering));
        match (self.saved.role, closing) {
            (_, Some(_)) if unstarted => self.finish(None, now),
            _ if between_runs.is_some_and(|code| self.has_succeeded(code) || closing.is_some() || !waits_to_resume) => {
                self.finish(between_runs, now);
            }
            (Role::Supervised, Some((_, since))) if !self.out.wait_for(Timer::Kill, since, EXIT_GRACE, now) => {
                self.out.push(Effect::Process(ProcessEffect::Signal(Signal::Kill)));
            }
            (Role::Supervised, None) => {
                let died_unanswered = reopened && !self.delivering.has_resumed && self.phase() == Some(&Phase::Arrived);
                if died_unanswered && !self.out.wait_for(Timer::Transcript, since, CAUGHT_UP, now) {
                    self.tell_park(Event::End(Ending::DiedUnanswered), now);
                }
                if reopened {
                    self.restart_if_stuck(now);
                }
                self.linger(now);
            }
            _ => {}
        }
    }

    /// A client that is reopened before the reset opens its limit menu again. Only the process that met the stop may be
    /// sent an Esc, since any other dialog looks the same, so this one is started once more when the reset has passed.
    fn restart_if_stuck(&mut self, now: Timestamp) {
        let is_untouched = self.view.typed < self.saved.started;
        match self.saved.resets_at().filter(|_| is_untouched && self.saved.parking.is_pending() && !self.holds_step()) {
            Some(reset) if reset > now => self.out.set(Timer::Restart, reset),
            Some(reset) if self.saved.started < reset && self.view.activity.is_dialog() => {
                self.out.log(Note::Restarting);
                self.close(Closing::Restart, now);
                self.out.set(Timer::Kill, after(now, EXIT_GRACE));
            }
            _ => {}
        }
    }

    /// Closes an agent that nobody has used for `linger`.
    fn linger(&mut self, now: Timestamp) {
        let is_unused = !self.saved.attached
            && self.is_watching()
            && !matches!(self.view.activity, Activity::Background | Activity::Asking)
            && self.saved.queue.is_empty()
            && !self.may_have_draft()
            && self.unwatched().is_none()
            && matches!(self.state(now).0, State::Idle | State::NeedsHuman | State::GaveUp);
        let Some(process) = self.process.as_mut().filter(|process| process.agent.is_some()) else { return };
        process.unused_since = is_unused.then(|| process.unused_since.unwrap_or(now));
        let linger = self.rules.settings.linger;
        match process.unused_since.map(|since| after(since, linger.0)) {
            Some(end) if end <= now => {
                self.out.log(Note::Lingered(linger));
                self.close(Closing::Lingered, now);
                self.out.set(Timer::Kill, after(now, EXIT_GRACE));
            }
            end => self.out.set(Timer::Linger, end),
        }
    }

    /// Where the bridge cannot see the box, any key since the user's last prompt may have left something there.
    fn may_have_draft(&self) -> bool {
        self.view.has_draft.unwrap_or(self.needs_bridge() && self.view.typed > self.view.user_prompted)
    }

    pub(super) fn exited(&mut self, code: Option<u8>, seen: Vec<Seen>, now: Timestamp) {
        self.see(seen, now);
        self.note_answer(now);
        self.lose_steps(now);
        // In the background, the follower says which process has the conversation, if any.
        let is_followed = self.saved.background && self.saved.role == Role::Adopted && self.is_watching();
        if self.leave_terminal(code, now) || is_followed {
            return;
        }
        if self.client_retries().is_some() {
            self.tell_park(Event::Restarted, now);
        }
        // A headless run that fails is common, and one that has reported anything has taken its command line.
        let has_run = self.saved.park().is_some() || self.delivering.by_bridge.since >= self.saved.started;
        let may_be_refused = self.rules.settings.enabled && !(self.saved.role == Role::Headless && has_run);
        let Some(process) = &mut self.process else { return };
        let has_just_begun =
            process.agent.is_some() && process.closing.is_none() && within(process.since, REFUSES, now);
        // A restart that fails comes back here. `reopened` is taken so that it then ends the session.
        if matches!(process.closing, Some((Closing::Restart, _))) && std::mem::take(&mut process.reopened) {
            (process.closing, self.saved.started) = (Some((Closing::Restart, now)), now);
            self.out.push(Effect::Process(ProcessEffect::Restart));
        } else if code == Some(1) && has_just_begun && may_be_refused && !process.without_plugins {
            self.out.push(Effect::Process(ProcessEffect::CheckLaunch));
        } else {
            self.run_is_over(code, now);
        }
    }

    fn run_is_over(&mut self, code: Option<u8>, now: Timestamp) {
        self.tell_of_unwatched_run(code);
        match &mut self.process {
            // To the client, a turn that was cut has ended well.
            Some(process) if self.saved.role == Role::Headless => {
                process.between_runs = code.max(std::mem::take(&mut self.quota.turn_was_cut).then_some(1));
            }
            _ => self.finish(code, now),
        }
    }

    /// An agent that will not start with unpark's additions is started without them.
    pub(super) fn launch_refused(&mut self, reason: Option<Reason>, now: Timestamp) {
        let Some((reason, process)) = reason.zip(self.process.as_mut()) else { return self.run_is_over(Some(1), now) };
        (process.without_plugins, self.saved.started) = (true, now);
        self.notices.push(Notice::Warning(reason));
        self.out.push(Effect::Process(ProcessEffect::Restart));
    }

    /// Whether the agent, now that it is gone, has left work half done that no park accounts for.
    pub(super) fn died_mid_turn(&self) -> bool {
        let is_unaccounted = matches!(self.phase(), None | Some(Phase::Arrived | Phase::Cancelled));
        is_unaccounted && self.saved.conversation.is_some() && self.is_watching() && self.view.in_turn()
    }

    /// The record stays if it is parked, needs the user, or tells of an end that nobody saw.
    pub(super) fn finish(&mut self, mut code: Option<u8>, now: Timestamp) {
        self.lose_steps(now);
        let Some(Process { closing, stopping, unstarted, .. }) = self.process.take() else { return };
        if unstarted || self.saved.hold.as_ref().is_some_and(|hold| hold.what == Held::Prompt) {
            self.end_hold(Ending::Quit, now);
        }
        let closing = closing.map(|(why, _)| why);
        let quit = match (self.saved.role, closing) {
            (Role::Headless, Some(Closing::Signalled(signal))) => signal == Signal::Interrupt || !stopping.is_empty(),
            (Role::Supervised, None) => code == Some(0) && within(self.view.typed, QUIT_FOLLOWS_KEY, now),
            (_, Some(Closing::Signalled(_) | Closing::Restart)) => false,
            // An adopted agent's crash cannot be told from a quit, and one that the user closed must stay closed.
            _ => true,
        };
        if self.saved.role == Role::Headless {
            code = self.finish_run(code, closing, quit, now);
        }
        let exit = Reason::Exited(code);
        self.out.log(Note::Exited(exit.clone()));
        self.stop_check();
        let stopped = self.stopped();
        if quit {
            self.tasks_are_quit(closing, now)
        } else {
            self.tasks_lose_process(now)
        }
        let has_tasks = !self.saved.queue.is_empty();
        let mid_turn = !quit && self.died_mid_turn();
        if quit {
            self.tell_park(Event::End(Ending::Quit), now);
        } else if has_tasks && self.saved.awaits_revival() {
            self.notices.push(Notice::Warning(Reason::ExitedWithTasks(exit.into())));
        } else if self.saved.is_parked() {
            self.notices.push(Notice::Warning(Reason::ExitedWhileParked(exit.into())));
        } else if mid_turn {
            self.notices.push(Notice::NeedsHuman(Reason::DiedMidTurn(self.name())));
        }
        self.tell_park(Event::ProcessGone, now);
        let was_seen = self.saved.attached && !matches!(closing, Some(Closing::Signalled(_)));
        (self.saved.exit, self.saved.attached) = (Some(Exit { at: now, code, quit, mid_turn }), false);
        let is_over = !has_tasks && self.saved.without_process().0 == State::Exited;
        if (was_seen || quit) && closing != Some(Closing::Lingered) && is_over {
            self.out.push(Effect::RemoveRecord);
        }
        self.delivering.current = None;
        self.settle_cancels(None);
        self.hold_wake(None);
        self.end_calls(code);
        stopping.into_iter().for_each(|caller| self.out.done(caller, stopped.clone()));
        self.out.push(Effect::Process(ProcessEffect::End { code, stopped: closing == Some(Closing::Stop) }));
    }

    pub(super) fn stopped(&self) -> Done {
        if self.saved.queue.is_empty() { Done::Stopped } else { Done::StoppedWithTasks(self.saved.queue.ids().len()) }
    }

    /// Some clients exit with 0 after an error, which only their bridge tells of.
    fn has_succeeded(&self, code: u8) -> bool {
        let has_stopped = self
            .saved
            .park()
            .is_some_and(|park| park.stop.id.is_some() && !park.stop.subagent && !park.resume_went_out());
        code == 0 && !(self.needs_bridge() && has_stopped)
    }

    /// Gives the exit code for the whole of a headless run.
    fn finish_run(&mut self, code: Option<u8>, closing: Option<Closing>, quit: bool, now: Timestamp) -> Option<u8> {
        // A client may exit with 0 on a signal too.
        if code.is_some_and(|code| self.has_succeeded(code)) && closing.is_none() {
            self.see(vec![Seen::Event(Event::Answered { at: now }), Seen::TurnEnded], now);
        }
        if !quit {
            self.tell_park(Event::Obstacle(Reason::RunSignalled(self.name())), now);
        }
        match closing {
            Some(Closing::Signalled(signal)) => Some(128 + signal as u8),
            Some(_) => Some(128 + Signal::Terminate as u8),
            None => code,
        }
    }
}
