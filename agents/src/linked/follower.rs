//! Follows an agent by what its bridge says, and takes notes of that for the next process.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use unpark_hook::sweep;
use unpark_policy::{
    Author, Conversation, Ending, Event, MAX_RETURNED, OutsideText, RESUME_PREFIX, Reason, Seen, Wordings, after,
};
use unpark_protocol::{ConversationId, Prompter, TurnReport, read_turn_report};
use unpark_store::append_to;
use unpark_watcher::process::{Identity, lineage};
use unpark_watcher::{Follower, Log, Target};

use super::failure::stop_of;
use super::record::{Note, Record, Records, trimmed};

/// As long as the report's history.
const KEEP_DAYS: u32 = 400;
/// The agent may date a prompt a little later than its bridge has told of it.
const SAME_PROMPT: SignedDuration = SignedDuration::from_secs(2);

pub struct LinkedFollower {
    agent: String,
    target: Target,
    /// The process whose bridge has linked. An agent that it runs as a tool may load the same bridge.
    speaker: Option<Identity>,
    current: Option<(Conversation, Log)>,
    /// The notes of the conversation that the session already had are yet to be read.
    has_history: bool,
    /// The front of the answer that is being told.
    text: String,
    retried: bool,
    caught_up: Option<Timestamp>,
    cannot_write: bool,
}

impl LinkedFollower {
    pub fn new(agent: String, target: Target) -> Self {
        let current = target.conversation.clone().and_then(|conversation| {
            let log = Log::new(conversation.transcript.clone()?, Box::new(Records), target.since, target.catch_up);
            Some((conversation, log))
        });
        let (has_history, text) = (current.is_some(), String::new());
        Self {
            agent,
            target,
            speaker: None,
            current,
            has_history,
            text,
            retried: false,
            caught_up: None,
            cannot_write: false,
        }
    }

    fn turn_to(&mut self, id: String, folder: Option<PathBuf>, now: Timestamp, seen: &mut Vec<Seen>) {
        if self.current.as_ref().is_some_and(|(current, _)| current.id == id) {
            return;
        }
        let dir = self.target.conversations_dir.join(&self.agent);
        // Old notes do no harm.
        let _ = sweep(&dir, KEEP_DAYS, SystemTime::now());
        let path = dir.join(format!("{id}.jsonl"));
        let conversation =
            Conversation { id, transcript: Some(path.clone()), cwd: folder.map(|it| self.target.cwd.join(it)) };
        let log = Log::new(path, Box::new(Records), now, false);
        seen.extend(self.current.replace((conversation.clone(), log)).map(|_| Seen::Event(Event::NewConversation)));
        seen.push(Seen::Conversation(conversation));
    }

    /// The user may have gone on with it in an agent that ran without unpark, and then no resume is wanted. One that has
    /// had a prompt gets its notes now in any case, since only a conversation with notes is reopened.
    fn catch_up(&mut self, prompted_at: Timestamp, wordings: &Wordings, now: Timestamp, seen: &mut Vec<Seen>) {
        let noted = self.current.as_ref().and_then(|(_, log)| log.path().metadata().ok()?.modified().ok());
        match noted.and_then(|noted| Timestamp::try_from(noted).ok()) {
            None => self.write(None, now, seen),
            Some(noted) if prompted_at > after(noted, SAME_PROMPT) => {
                for note in [Note::prompt(Author::User), Note::TurnEnd { interrupted: false }] {
                    self.note(&Record { at: prompted_at, note }, wordings, now, seen);
                }
            }
            Some(_) => {}
        }
    }

    /// It counts whether or not it can be written down. `None` if there is no conversation that it could be of.
    fn note(&mut self, record: &Record, wordings: &Wordings, now: Timestamp, seen: &mut Vec<Seen>) -> Option<()> {
        self.write(Some(record), now, seen);
        self.current.as_mut()?.1.take(&serde_json::to_string(record).ok()?, wordings, now, seen);
        Some(())
    }

    fn write(&mut self, record: Option<&Record>, now: Timestamp, seen: &mut Vec<Seen>) {
        let Some((Conversation { id, cwd, .. }, log)) = &self.current else { return };
        let (agent, folder) = (self.agent.clone(), cwd.clone().unwrap_or(self.target.cwd.clone()));
        let header = Record { at: now, note: Note::UnparkNotes { agent, conversation: id.clone(), folder } };
        let error = append(log.path(), &header, record).err();
        if let Some(error) = error.as_ref().filter(|_| !self.cannot_write) {
            seen.push(Seen::Remark(OutsideText(format!("cannot write {}: {error}", log.path().display()))));
        }
        self.cannot_write = error.is_some();
    }

    fn add_text(&mut self, text: &str) {
        self.text += text;
        self.text.drain(..self.text.ceil_char_boundary(self.text.len().saturating_sub(2 * MAX_RETURNED)));
    }
}

fn append(path: &Path, header: &Record, record: Option<&Record>) -> io::Result<()> {
    let (mut file, mut lines) = (append_to(path)?, Vec::new());
    for record in (file.metadata()?.len() == 0).then_some(header).into_iter().chain(record) {
        serde_json::to_writer(&mut lines, record)?;
        lines.push(b'\n');
    }
    file.write_all(&lines)?;
    // A park must outlive a power cut, and so must its stop. So must the prompt that shows that a task has begun.
    let is_routine = record.is_some_and(|record| matches!(record.note, Note::Answer { .. } | Note::ToolResult));
    if is_routine { Ok(()) } else { file.sync_data() }
}

impl Follower for LinkedFollower {
    fn poll(&mut self, wordings: &Wordings, now: Timestamp) -> Vec<Seen> {
        let mut seen = Vec::new();
        match &mut self.current {
            Some((_, log)) if std::mem::take(&mut self.has_history) => log.poll(wordings, now, &mut seen),
            Some((_, log)) => log.settle(now, &mut seen),
            None => {}
        }
        seen
    }

    fn hear(&mut self, line: &[u8], wordings: &Wordings, now: Timestamp) -> Option<Vec<Seen>> {
        let mut seen = Vec::new();
        let note = match read_turn_report(line).ok()? {
            TurnReport::Conversation { id: ConversationId(id), folder, prompted_at } => {
                self.turn_to(id, folder, now, &mut seen);
                // A bridge repeats this line.
                if let Some(at) = prompted_at.filter(|&at| self.caught_up.replace(at) != Some(at)) {
                    self.catch_up(at.min(now), wordings, now, &mut seen);
                }
                return Some(seen);
            }
            TurnReport::Model(model) => return Some(vec![Seen::Model(model)]),
            TurnReport::StopElsewhere => return Some(vec![Seen::Notice(Reason::StoppedElsewhere)]),
            TurnReport::Rewound => return Some(vec![Seen::Event(Event::End(Ending::Rewound))]),
            TurnReport::Unknown => return Some(seen),
            TurnReport::Text { text } => {
                self.add_text(&text);
                return Some(seen);
            }
            TurnReport::Retry { error, next_at } => {
                self.retried = true;
                let (stop, _) = stop_of(&trimmed(error), None, false, now, wordings);
                // An answer from just before must not pass for the end of this wait.
                self.current.as_mut()?.1.prove(&mut seen);
                seen.push(Seen::Retrying(stop.cause, next_at));
                return Some(seen);
            }
            TurnReport::Prompt { text, .. } if text.starts_with(RESUME_PREFIX) => Note::prompt(Author::Unpark),
            TurnReport::Prompt { by: Prompter::User, .. } => Note::prompt(Author::User),
            TurnReport::Prompt { by: Prompter::Unpark, .. } => Note::prompt(Author::Caller),
            TurnReport::Prompt { by: Prompter::Agent, .. } => Note::prompt(Author::Background),
            TurnReport::Answer { text, calls_tool } => {
                self.add_text(&text);
                seen.push(Seen::Text(std::mem::take(&mut self.text)));
                Note::Answer { calls_tool }
            }
            TurnReport::ToolResult => Note::ToolResult,
            TurnReport::Stop { error, id, subagent } => {
                Note::Stop { id, retried: self.retried, subagent, error: trimmed(error) }
            }
            TurnReport::TurnEnd { interrupted } => Note::TurnEnd { interrupted },
        };
        if matches!(note, Note::Stop { subagent: true, .. }) {
            // The call that has started the subagent is an answer.
            self.current.as_mut()?.1.prove(&mut seen);
        }
        self.retried = false;
        self.note(&Record { at: now, note }, wordings, now, &mut seen).map(|()| seen)
    }

    fn watched(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn deadline(&self) -> Option<Timestamp> {
        self.current.as_ref()?.1.deadline()
    }

    fn is_agent(&mut self, pid: u32) -> bool {
        if !self.speaker.as_ref().is_some_and(Identity::is_alive) {
            self.speaker = Identity::of(pid).filter(|_| lineage(pid).any(|above| above == self.target.pid));
        }
        self.speaker.as_ref().is_some_and(|speaker| speaker.pid == pid)
    }
}
