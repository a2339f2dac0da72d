use std::{path::PathBuf, thread};

use unpark_drill::Session;

use super::log::Log;
use super::*;

const WORK: &str = "do the work";

/// A stand-in in a window, with the test as its user.
///
/// Dropping it fails the test if any key did harm that the user did not choose.
pub struct Agent<'a> {
    pub machine: &'a Machine,
    pub window: Terminal,
    pub pid: u32,
    /// Behind a wrapper, this is the process that unpark lists.
    parent: u32,
    /// Which of the logged keys the user pressed.
    user_keys: Vec<usize>,
    /// How many of the logged turns the test has accounted for.
    known_turns: usize,
    chosen_harms: Vec<Harm>,
}

impl<'a> Agent<'a> {
    /// Waits for a stand-in that starts in `window` after `since`.
    pub fn in_window(machine: &'a Machine, window: Terminal, since: Timestamp) -> Self {
        let pid = unpark_drill::until("the agent to start", PATIENCE, || {
            let log = machine.stand_in.log();
            log.0.iter().find(|entry| entry.at > since && entry.deed == Deed::Listening).map(|entry| entry.pid)
        });
        let pid = pid.unwrap_or_else(|error| panic!("{error}; the window shows: {}", window.text()));
        shows(&window, "stand-in for Claude Code");
        let parent = machine.process(pid).unwrap().parent;
        Self { machine, window, pid, parent, user_keys: Vec::new(), known_turns: 0, chosen_harms: Vec::new() }
    }

    pub fn log(&self) -> Log {
        self.machine.stand_in.log().of(self.pid)
    }

    pub fn count(&self, deed: &Deed) -> usize {
        self.log().deeds().filter(|logged| *logged == deed).count()
    }

    /// Presses one key, or types one run of text, and waits for it to take effect.
    #[track_caller]
    pub fn press(&mut self, key: &str) {
        let index = self.all_keys().len();
        self.window.press(key).unwrap();
        wait_for(&format!("the agent to get {key:?}"), || self.all_keys().len() > index);
        self.user_keys.push(index);
    }

    /// At a person's pace. Any key that comes before unpark has seen the menu open, or close, makes it doubt the box.
    #[track_caller]
    pub fn close_menu(&mut self) {
        self.machine.catch_up();
        self.press(ESC);
        self.machine.catch_up();
    }

    /// Presses a key whose drastic effect the user wants.
    pub fn choose(&mut self, key: &str, harm: Harm) {
        self.chosen_harms.push(harm);
        self.press(key);
    }

    /// Types a line and presses Enter.
    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        self.type_line(line);
        self.press(ENTER);
    }

    #[track_caller]
    fn type_line(&mut self, line: &str) {
        self.press(line);
        // A bridge's word on this draft would make unpark doubt the box, if it came after the prompt's record.
        self.machine.catch_up();
    }

    /// Sends a prompt and waits for its turn to end. Says whether it failed.
    #[track_caller]
    pub fn ask(&mut self, prompt: &str) -> bool {
        self.type_line(prompt);
        self.send()
    }

    #[track_caller]
    fn send(&mut self) -> bool {
        let before = self.outcomes().len();
        self.press(ENTER);
        assert_eq!(self.next_turn().1, Via::Keys);
        find("the turn to end", || self.outcomes().get(before).copied())
    }

    #[track_caller]
    pub fn stop_on(&mut self, conditions: Conditions) {
        self.machine.api(conditions);
        assert!(self.ask(WORK), "the turn should have failed");
    }

    /// Meets a limit that lifts in a moment, and returns its reset.
    #[track_caller]
    pub fn hit_limit(&mut self) -> Timestamp {
        self.hit_limit_of(2)
    }

    /// The same, with time for the test to act before the reset, also on a busy machine.
    #[track_caller]
    pub fn hit_longer_limit(&mut self) -> Timestamp {
        self.hit_limit_of(6)
    }

    /// The seconds count from the Enter, and the limit does not lift before the turn has met it.
    #[track_caller]
    fn hit_limit_of(&mut self, seconds: i64) -> Timestamp {
        self.type_line(WORK);
        let resets_at = in_seconds(seconds);
        self.machine.api(Conditions::failing(Fault::Limit { resets_at }));
        assert!(self.send(), "the turn should have failed");
        self.machine.api(Conditions::limit(resets_at));
        resets_at
    }

    /// Parks on a limit that lasts an hour, which leaves the test all the time it needs. [`Self::release`] ends it.
    #[track_caller]
    pub fn park(&mut self) -> Session {
        self.stop_on(Conditions::limit(in_seconds(3600)));
        // The marker parks it first, with a reset to the minute and no transcript.
        self.machine.catch_up();
        find("a park with a reset", || self.session().filter(|it| it.state == "parked" && it.resets_at.is_some()))
    }

    /// Lifts the limit and makes the resume due.
    #[track_caller]
    pub fn release(&self) {
        self.machine.recover();
        self.machine.succeeds(&["resume", &self.name()]);
    }

    pub fn cue(&self, cue: Cue) {
        let before = self.count(&Deed::Cued);
        self.machine.stand_in.cue(self.pid, &cue).unwrap();
        wait_for("the cue to be followed", || self.count(&Deed::Cued) > before);
    }

    pub fn session(&self) -> Option<Session> {
        let ours = |session: &Session| session.pid.is_some_and(|pid| [self.pid, self.parent].contains(&pid));
        self.machine.sessions().unwrap().into_iter().find(ours)
    }

    pub fn name(&self) -> String {
        find("the session to be listed", || self.session()).name
    }

    #[track_caller]
    pub fn becomes(&self, state: &str) -> Session {
        let mut last = None;
        let found = unpark_drill::until(state, PATIENCE, || {
            last = self.session();
            last.clone().filter(|session| session.state == state)
        });
        found.unwrap_or_else(|error| panic!("{error}; the session is {last:?}"))
    }

    #[track_caller]
    pub fn is_delivered_to_by(&self, way: &str) -> Session {
        find(&format!("delivery by {way}"), || {
            self.session().filter(|session| session.delivery.as_deref() == Some(way))
        })
    }

    /// What the bridge has on the screen.
    pub fn line(&self) -> Option<String> {
        self.log()
            .deeds()
            .filter_map(|deed| if let Deed::Shown(line) = deed { Some(line.clone()) } else { None })
            .last()?
    }

    pub fn bridge_says(&self, report: serde_json::Value) {
        self.cue(Cue::BridgeSays(report.to_string(), 1));
    }

    pub fn conversation(&self) -> String {
        let clients = || self.machine.claude_config().clients();
        find("the status file", || clients().into_iter().find(|client| client.pid == self.pid)).session_id
    }

    pub fn transcript(&self) -> PathBuf {
        let name = format!("{}.jsonl", self.conversation());
        find("the transcript", || self.machine.claude_config().transcripts().into_iter().find(|it| it.ends_with(&name)))
    }

    /// The keys that reached the agent and that the user did not press.
    pub fn keys_from_unpark(&self) -> Vec<Key> {
        let keys = self.all_keys().into_iter().enumerate();
        keys.filter(|(index, _)| !self.user_keys.contains(index)).map(|(_, key)| key).collect()
    }

    /// Waits for a turn that the test has not seen yet: its prompt, what started it, and when.
    #[track_caller]
    pub fn next_turn(&mut self) -> (String, Via, Timestamp) {
        let turn = find("another turn", || self.turns().into_iter().nth(self.known_turns));
        self.known_turns += 1;
        turn
    }

    /// Waits for one resume that gets its answer, and returns when it was sent.
    #[track_caller]
    pub fn resumes(&mut self, expected: Via) -> Timestamp {
        let (prompt, via, at) = self.next_turn();
        assert_eq!(via, expected, "the resume was {prompt:?}");
        assert!(
            if matches!(via, Via::Wake | Via::Inbox) { prompt.contains(RESUME) } else { prompt == RESUME },
            "it sent {prompt:?}"
        );
        wait_for("the answer", || self.outcomes().len() == self.known_turns);
        assert_eq!(self.outcomes().last(), Some(&false), "the resume met another stop");
        self.becomes("idle");
        at
    }

    /// No key arrives and no turn starts before unpark has read all that the agent has done, and has nothing left to do.
    #[track_caller]
    pub fn is_left_alone(&self) {
        self.is_left_alone_past(Timestamp::now());
    }

    #[track_caller]
    pub fn is_left_alone_past(&self, moment: Timestamp) {
        // A wake takes a moment to show as a turn, but it is in the journal at once.
        let wakes = || self.machine.journal().iter().filter(|line| line["event"] == "wake").count();
        let before = (self.keys_from_unpark(), wakes());
        wait_for("the moment to pass", || Timestamp::now() >= moment);
        self.flush();
        self.machine.comes_to_rest();
        self.flush();
        assert_eq!((self.keys_from_unpark(), wakes()), before, "unpark pressed a key, or fired a wake");
        assert_eq!(self.turns()[self.known_turns..], [], "a turn was started");
    }

    /// Has the stand-in write what it is holding back, unless it is stopped or gone.
    fn flush(&self) {
        if self.machine.process(self.pid).is_some_and(|it| "RSDI".contains(it.state)) {
            self.cue(Cue::Flush);
        }
    }

    /// Presses Enter and checks what that sends.
    #[track_caller]
    pub fn has_in_its_box(&mut self, draft: &str) {
        self.press(ENTER);
        assert_eq!(self.next_turn().0, draft);
    }

    /// Waits for the window's current title to hold `words`.
    #[track_caller]
    pub fn is_titled(&self, words: &str) -> String {
        let title = || self.window.titles().pop().filter(|title| title.contains(words));
        unpark_drill::until(words, PATIENCE, title)
            .unwrap_or_else(|error| panic!("{error} in {:?}", self.window.titles()))
    }

    fn all_keys(&self) -> Vec<Key> {
        self.log().keys_since(Timestamp::MIN)
    }

    fn turns(&self) -> Vec<(String, Via, Timestamp)> {
        let turns = self.log().0.into_iter().filter_map(|entry| match entry.deed {
            Deed::Turn { prompt, via } => Some((prompt, via, entry.at)),
            _ => None,
        });
        turns.collect()
    }

    /// For each turn that has ended, whether it failed.
    fn outcomes(&self) -> Vec<bool> {
        let failed = |deed: &Deed| if let Deed::Settled { failed } = deed { Some(*failed) } else { None };
        self.log().deeds().filter_map(failed).collect()
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(self.log().harms(), self.chosen_harms, "a key did harm");
        }
    }
}
