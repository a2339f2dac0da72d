//! Turns, how they fail, and the client's own wait for a reset.

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use unpark_drill::stand_in::{StepEnd, in_words, steps_for};
use unpark_drill::{Conditions, Fault};

use super::{Client, Dialog, Input, Timer, Turn};
use crate::failure::Failure;
use crate::log::{Deed, Via};
use crate::remote::Cue;
use crate::setup::answer_to;

/// The status is idle for this long between a failure and its menu.
const MENU_LAG: Duration = Duration::from_millis(150);
const LONGEST_OWN_WAIT: SignedDuration = SignedDuration::from_hours(24);

impl Client<'_> {
    pub(super) fn begin_turn(&mut self, prompt: String, via: Via) -> Result<()> {
        self.screen.say(&format!("> {prompt}"))?;
        self.transcript.prompt(&prompt, via);
        self.setup.log(Deed::Turn { prompt: prompt.clone(), via })?;
        self.turn =
            Some(Turn { steps_left: steps_for(&prompt) - 1, prompt, began: Instant::now(), called_tool: false });
        self.begin_step();
        Ok(())
    }

    pub(super) fn interrupt(&mut self) {
        self.turn = None;
        self.unset(Timer::Reply);
        self.unset(Timer::ToolEnds);
        self.end_step(StepEnd::Aborted);
        self.transcript.interruption();
    }

    pub(super) fn reply(&mut self) -> Result<()> {
        let Some(turn) = self.turn.take() else { return Ok(()) };
        // Records of this turn that are still in memory wait for the hooks to get ahead of them.
        self.unset(Timer::Flush);
        let conditions = Conditions::load(&self.setup.folder);
        let Some(fault) = conditions.fault_now() else { return self.go_on(turn, conditions.tool) };
        self.end_step(StepEnd::Failed);
        if *fault == Fault::Cut {
            self.transcript.answer("The first half of an answer");
        }
        let failure = Failure::of(fault, self.setup.profile.release);
        self.run_hooks(&failure, None)?;
        self.transcript.failure(&failure);
        self.screen.say(&format!("  ⎿ {}", failure.text))?;
        let menu = match *fault {
            Fault::Limit { resets_at } => !self.begin_own_wait(resets_at)?,
            _ => false,
        };
        self.transcript.end_turn(None);
        self.set(Timer::Settle { failed: true, menu }, MENU_LAG);
        Ok(())
    }

    /// After a request that is answered, with a call of a tool or with the end of the turn.
    fn go_on(&mut self, mut turn: Turn, tool: Option<Duration>) -> Result<()> {
        self.end_step(StepEnd::Answered(self.setup.meter().count()?));
        match tool.filter(|_| !turn.called_tool) {
            Some(runs_for) => {
                turn.called_tool = true;
                self.set(Timer::ToolEnds, runs_for);
            }
            None if turn.steps_left > 0 => {
                turn.steps_left -= 1;
                self.set(Timer::ToolEnds, Duration::ZERO);
            }
            None => return self.answer(&turn),
        }
        self.transcript.tool_call();
        self.turn = Some(turn);
        Ok(())
    }

    pub(super) fn end_tool(&mut self) {
        self.transcript.tool_result();
        self.begin_step();
    }

    fn answer(&mut self, turn: &Turn) -> Result<()> {
        let answer = answer_to(&turn.prompt);
        self.screen.say(&format!("● {answer}"))?;
        self.transcript.answer(&answer);
        self.transcript.end_turn(Some(turn.began.elapsed()));
        self.set(Timer::Settle { failed: false, menu: false }, super::FLUSH_LAG);
        Ok(())
    }

    fn run_hooks(&mut self, failure: &Failure, agent_id: Option<&str>) -> Result<()> {
        let inbox = self.inbox.clone();
        self.hooks.stop_failure(failure, &self.transcript, agent_id, move |prompt| {
            drop(inbox.send(Input::Prompt(prompt, Via::Wake)))
        })
    }

    /// Says whether the client waits for this reset by itself.
    fn begin_own_wait(&mut self, reset: Timestamp) -> Result<bool> {
        self.drops_continuation = false;
        let left = Timestamp::now().duration_until(reset);
        let enabled = self.setup.is_current() && self.setup.settings()["autoContinueAtUsageLimit"] != false;
        if !enabled || left > LONGEST_OWN_WAIT {
            return Ok(false);
        }
        self.unset(Timer::OwnWait);
        self.set(Timer::OwnWait, Duration::try_from(left).unwrap_or_default() + self.setup.profile.own_wait_lag);
        let words = in_words(reset);
        let clock = words.split(" (").next().unwrap_or_default();
        self.notice(&format!("Usage limit reached · set to continue automatically at {clock}"))?;
        Ok(true)
    }

    pub(super) fn end_own_wait(&mut self) -> Result<()> {
        self.transcript.system("informational", "Usage limit reset · Continuing automatically");
        if std::mem::take(&mut self.drops_continuation) {
            return self.setup.log(Deed::ContinuationDropped);
        }
        let prompt = "Your claude.ai usage limit has reset. Continue the task you were working on.";
        self.queue.push_back((prompt.to_owned(), Via::OwnWait));
        Ok(())
    }

    pub(super) fn notice(&mut self, text: &str) -> Result<()> {
        self.transcript.system("informational", text);
        Ok(self.screen.say(text)?)
    }

    pub(super) fn follow(&mut self, cue: &Cue) -> Result<()> {
        match cue {
            Cue::Permission => self.dialog = Some(Dialog::Permission),
            Cue::PermissionAfterPaste => self.ask_after_paste = true,
            Cue::Question => self.dialog = Some(Dialog::Question),
            Cue::UnheardOfDialog => self.dialog = Some(Dialog::UnheardOf),
            Cue::ShellStarts => self.background_shell = true,
            Cue::ShellEnds => {
                self.background_shell = false;
                self.queue.push_back((notification("completed", "Background command completed"), Via::Notification));
            }
            Cue::Run(command) => drop(Command::new("/bin/sh").args(["-c", command]).output()?),
            Cue::BridgeSays(line, times) => (0..*times).for_each(|_| self.report(line)),
            Cue::BridgeReconnects => self.open_link()?,
            Cue::MovesTo { id, exits } => {
                self.transcript.continued_in(id);
                self.status.parked = true;
                self.dialog = Some(Dialog::Agents);
                self.exit = exits.then_some(ExitCode::SUCCESS);
            }
            Cue::Flush => self.transcript.flush()?,
            Cue::SubagentTurn => self.subagent_turn()?,
            Cue::Warning => self.notice("You've used 95% of your session limit · resets 3pm (UTC)")?,
        }
        Ok(())
    }

    fn subagent_turn(&mut self) -> Result<()> {
        let mut subagent = self.transcript.subagent();
        subagent.local("Survey the code");
        let prompt = if let Some(fault) = Conditions::load(&self.setup.folder).fault_now() {
            let failure = Failure::of(fault, self.setup.profile.release);
            self.run_hooks(&failure, subagent.agent_id.as_deref())?;
            subagent.failure(&failure);
            let summary =
                format!("Agent \"survey\" failed: Agent terminated early due to an API error: {}", failure.text);
            notification("failed", &summary)
        } else {
            subagent.answer("Surveyed.");
            notification("completed", "Agent \"survey\" finished")
        };
        std::thread::sleep(super::FLUSH_LAG);
        subagent.flush()?;
        self.transcript.prompt(&prompt, Via::Notification);
        self.setup.log(Deed::Turn { prompt: prompt.clone(), via: Via::Notification })?;
        self.answer(&Turn { prompt, began: Instant::now(), called_tool: false, steps_left: 0 })
    }
}

fn notification(status: &str, summary: &str) -> String {
    format!("<task-notification>\n<status>{status}</status>\n<summary>{summary}</summary>\n</task-notification>")
}
