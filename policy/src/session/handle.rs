//! The one way into a session: take an input, do whatever is due, and say what the host must do.

use jiff::{SignedDuration, Timestamp};

use super::{Closing, Session};
use crate::delivery::step::Purpose;
use crate::effect::{Effect, Effects, Probe, Timer};
use crate::event::Event;
use crate::input::{Facts, Input};
use crate::notice::Notice;
use crate::parking::park::Phase;
use crate::request::Origin;
use crate::state::State;
use crate::time::after;

/// How soon a record that could not be saved is tried again. Nothing reports that a disk has room.
const SAVE_AGAIN: SignedDuration = SignedDuration::from_secs(5);
/// The machine is kept awake for a resume that is no further off.
const NEAR: SignedDuration = SignedDuration::from_hours(6);

impl Session {
    pub fn handle(&mut self, input: Input, now: Timestamp) -> Effects {
        let (mut probed, was_opened) = (None, matches!(input, Input::UsageOpened { .. }));
        if self.process.is_none() {
            self.lose_steps(now);
        }
        match input {
            Input::Ready(agent) => self.ready(*agent, now),
            Input::Started { program, history } => self.started(program, history, now),
            Input::Seen(seen) => self.see(seen, now),
            Input::Typed(keys, at) => self.typed(&keys, at),
            Input::UserActive(at) => self.user_was_active(at, now),
            Input::Output(output) => {
                let Some(shell) = &mut self.calls.shell else { return Vec::new() };
                // Most output changes nothing, and a flood of it must stay cheap.
                if output.into_iter().filter_map(|piece| shell.output(piece, now).then_some(())).count() == 0 {
                    return Vec::new();
                }
            }
            Input::Attached(attached) => {
                self.saved.attached = attached;
                if attached {
                    self.saved.failed_task = None;
                    (self.quota.user_arrived, self.quota.user_left) = (now, None)
                } else {
                    self.user_leaves(now)
                }
            }
            Input::Renamed(name) => self.renamed(name),
            Input::Rules(rules) => self.change_rules(*rules, now),
            Input::BadSettings(fault) => self.warn_of(fault),
            Input::Storage(failure) => {
                self.storage_failing = failure.is_some();
                self.notices.extend(failure.map(Notice::Warning));
            }
            Input::Request(caller, origin, request) => self.request(caller, origin, request, now),
            Input::Wake(caller) => self.hold_wake(Some((caller, now))),
            Input::Question(hook, question) => self.take_question(hook, question, now),
            Input::CallerGone(caller) => {
                self.questions.open.retain(|asked| asked.hook != caller);
                self.delivering.wake.take_if(|&mut (wake, _)| wake == caller);
                self.drop_calls_of(caller);
            }
            Input::Linked(abilities) => self.linked(abilities, now),
            Input::Unlinked(why) => self.unlinked(why, now),
            Input::Reported(report) => self.reported(report, now),
            Input::NotPosted(reason) => self.tell_park(Event::Obstacle(reason), now),
            Input::LaunchRefused(reason) => self.launch_refused(reason, now),
            Input::Signalled(signal) => self.close(Closing::Signalled(signal), now),
            Input::Exited { code, seen } => self.exited(code, seen, now),
            Input::Reconcile => self.reconcile(now),
            Input::Probed { facts, seen } => {
                self.see(seen, now);
                probed = Some(facts);
            }
            Input::Claimed { ours } => self.claimed(ours, now),
            Input::Slot(slot) => self.tell_park(Event::Slot(slot), now),
            Input::UsageOpened { usage, gone, place } => {
                self.usage_opened(usage.map(|it| *it), &gone, place.as_ref(), now)
            }
            Input::Located(place) => self.saved.place = Some(place),
            Input::TaskStored(stored) => self.task_stored(stored, now),
            Input::TaskRead(id, task) => self.task_read(id, task, now),
            Input::Checked { run, result } => self.checked(run, result, now),
            Input::Summary(tally) => {
                self.notices.extend((tally.done + tally.failed > 0).then_some(Notice::Finished(tally)))
            }
            Input::Ran { run, fault } => self.delivering.by_command.ran(run, fault),
            Input::Prepared(fault) => {
                self.delivering.by_command.prepared();
                fault.into_iter().for_each(|fault| self.warn_of(fault));
            }
            Input::Examined { seen, open_elsewhere } => self.examined(seen, open_elsewhere, now),
            Input::RevivalChecked { place, obstacle } => self.revival_checked(place.as_ref(), obstacle, now),
            Input::RevivalFailed(fault) => self.not_revived(fault, now),
        }
        self.advance(probed.as_ref(), now);
        self.effects(probed.is_some(), was_opened, now)
    }

    /// Whether the machine should be kept from sleeping, power allowing.
    pub fn wants_to_stay_awake(&self, now: Timestamp) -> bool {
        self.stay_awake_from().is_some_and(|from| from <= now)
    }

    fn stay_awake_from(&self) -> Option<Timestamp> {
        let has_task = matches!(self.saved.state, State::Working | State::Resuming) && !self.saved.queue.is_empty();
        let is_brief = self.saved.queue.is_empty() && self.saved.park().is_some_and(|park| park.brief);
        let resumes_at = self.saved.resumes_at.filter(|_| !is_brief);
        let from = resumes_at.map(|at| after(at, -NEAR)).or(has_task.then_some(Timestamp::MIN));
        from.filter(|_| self.rules.settings.keep_awake)
    }

    /// Every rule looks at how things are now, and sets its timer anew. So none depends on being called on time.
    fn advance(&mut self, facts: Option<&Facts>, now: Timestamp) {
        self.out.timers.clear();
        if self.process.is_some() {
            self.tell_park(Event::Tick, now);
            self.close_answered_turn(now);
            self.note_closed_turn(now);
            self.await_bridge(now);
            self.follow_retry(now);
            self.await_process(now);
            self.apply_lifetime(now);
        }
        if self.process.is_some() {
            self.follow_task(now);
            self.start_task(now);
            self.deliver(facts, now);
            self.serve_calls(facts, now);
            // A call that has just ended leaves room for one.
            self.start_task(now);
            self.report_unanswered(now);
        }
        self.decline_unanswered(now);
        self.report_stall(now);
        self.follow_hold(now);
        self.update_state(now);
        self.owes_summary |= self.saved.has_tasks_ahead();
        self.keep_history(now);
        self.end_waiver();
        self.update_demand(now);
        self.show_park();
        self.out.set(Timer::Park, self.saved.parking.deadline(&self.rules, now));
        self.out.set(Timer::StayAwake, self.stay_awake_from().filter(|&from| from > now));
        self.out.set(Timer::Save, self.storage_failing.then(|| after(now, SAVE_AGAIN)));
    }

    /// A key goes first, since it is safe only as of the probe, and so does the usage, which other sessions wait for.
    /// A task's end is stored before the record lets go of it. All else waits until what it rests on is saved.
    fn effects(&mut self, was_probed: bool, was_opened: bool, now: Timestamp) -> Effects {
        let cannot_wait =
            |effect: &mut Effect| matches!(effect, Effect::Press(_) | Effect::CloseUsage { .. } | Effect::EndTask(..));
        let mut effects: Effects = self.out.effects.extract_if(.., cannot_wait).collect();
        if let Some(lookup) = self.lookup_for_park().or_else(|| self.lookup_for_tasks()) {
            effects.push(lookup);
            return effects;
        }
        if self.storage_failing || self.last_saved.as_ref() != Some(&self.saved) {
            effects.push(Effect::Save(self.last_saved.insert(self.saved.clone()).clone().into()));
        }
        effects.extend(self.out.effects.extract_if(.., |effect| matches!(effect, Effect::Log(_) | Effect::History(_))));
        for mut notice in std::mem::take(&mut self.notices) {
            if let Notice::Parked { resumes_at, .. } = &mut notice {
                // The slot has been claimed since.
                *resumes_at = self.saved.parking.resumes_at(&self.rules, now).unwrap_or(*resumes_at);
            }
            effects.push(Effect::Notify(notice));
        }
        let claim = self.out.effects.extract_if(.., |effect| matches!(effect, Effect::Claim(_))).next();
        effects.append(&mut self.out.effects);
        let usage = self.needs_usage(was_probed, was_opened).then_some(Effect::OpenUsage);
        let question = claim.or(usage).or_else(|| self.probe(was_probed).map(Effect::Probe));
        effects.extend(question.or_else(|| self.claim_summary()));
        effects
    }

    /// A probe comes after the usage, so that its facts are the last thing to be learnt before a key.
    fn needs_usage(&self, was_probed: bool, was_opened: bool) -> bool {
        let is_unchecked = self.delivering.current.as_ref().is_some_and(|delivery| !delivery.governed);
        let is_due = !was_opened && (!was_probed || is_unchecked) && self.waiting_work().is_some();
        self.quota.has_account && (is_due || !self.quota.news.is_empty())
    }

    /// What a new park or hold needs before it is saved and announced.
    fn lookup_for_park(&mut self) -> Option<Effect> {
        let is_unplaced = self.saved.place.is_none()
            && (self.holds_step() || self.phase().is_some_and(|phase| *phase != Phase::Arrived));
        let folder = || self.saved.folder().map(Into::into);
        self.slot_wanted.take().map(Effect::ClaimSlot).or_else(|| is_unplaced.then(|| Effect::Locate(folder())))
    }

    fn claim_summary(&mut self) -> Option<Effect> {
        let has_tasks = self.saved.has_tasks_ahead();
        (std::mem::replace(&mut self.owes_summary, has_tasks) && !has_tasks).then_some(Effect::ClaimSummary)
    }

    fn lookup_for_tasks(&mut self) -> Option<Effect> {
        let new = self.tasks.adding.as_mut().and_then(|(_, _, task)| task.take());
        let unread = self.saved.queue.ids().next().filter(|_| self.tasks.first.is_none());
        new.map(Effect::StoreTask).or(unread.map(Effect::ReadTask))
    }

    fn probe(&mut self, was_probed: bool) -> Option<Probe> {
        let delivery = self.delivering.current.as_mut();
        let workspace = delivery.as_ref().is_some_and(|delivery| matches!(delivery.purpose, Purpose::Resume(..)));
        let duplicates = workspace && delivery.as_ref().is_some_and(|delivery| !delivery.claimed);
        let for_delivery =
            delivery.is_some_and(|delivery| !std::mem::replace(&mut delivery.probed, true) || !was_probed);
        let has_text = self.calls.queue.iter().any(|call| call.unsent_text().is_some());
        let for_calls = !self.calls.arriving.is_empty() || has_text && self.calls.shell.is_some() && !was_probed;
        (for_delivery || for_calls).then(|| Probe {
            workspace,
            duplicates,
            foreground: self.calls.shell.as_ref().is_some_and(|shell| !shell.at_prompt()),
            callers: self.calls.arriving.iter().any(|call| matches!(call.origin, Origin::Session(_))),
        })
    }
}
