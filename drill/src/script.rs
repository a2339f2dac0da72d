//! The drill itself: limit, menu, wait and resume, told as it happens and then checked.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use serde_json::Value;

use crate::clients::{self, CLAUDE, Rehearsed, Way};
use crate::conditions::Conditions;
use crate::config_dir::Record;
use crate::jsonl;
use crate::narration::{Check, Narrator, report, say};
use crate::real_client::RealClient;
use crate::scratch::{Scratch, Session};
use crate::stand_in::{KEY_LOG, Key};
use crate::terminal::{ENTER, Terminal};
use crate::wait::until;

/// The margin is the usual one for an exact reset. The drill's resets fall on the minute where words would round them.
const SETTINGS: &str = "margin = \"500ms\"\nquiet_after_typing = \"2s\"\nkeep_awake = false\nnotify = [\"terminal\"]\n";
/// Without its own wait the client opens the menu, as it does for a weekly limit.
const CLAUDE_SETTINGS: &str = "{\"autoContinueAtUsageLimit\": false}\n";
const PROMPT: &str = "Refactor the parser";
/// This long before the reset, unpark has read the stop, and a wrong time is its last word.
const RECORD_READ: SignedDuration = SignedDuration::from_secs(1);
/// A second or two is usual. The rest is slack, so that a busy machine does not fail the drill.
const PROMPTLY: SignedDuration = SignedDuration::from_secs(10);
const DRAFT: &str = "a thought for later";
const WATCH_AFTERWARDS: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);

/// What the rehearsal saw on its way.
struct Seen {
    stop: Record,
    reset: Timestamp,
    parked: Session,
    /// All that were sent after the stop.
    prompts: Vec<Record>,
    answer: Record,
    kept_draft: Option<bool>,
}

struct Drill<'a> {
    scratch: &'a Scratch,
    agent: &'static Rehearsed,
    /// `None` for the stand-in, which plays Claude Code.
    client: Option<RealClient>,
    window: Terminal,
    narrator: Narrator,
}

/// The agent to rehearse with.
#[derive(Clone, Debug)]
pub enum Target {
    /// The built-in stand-in.
    StandIn,
    /// A real client: the given program, or else the one of that name on `PATH`.
    Client { name: String, program: Option<PathBuf> },
}

pub(crate) fn run(unpark: &Path, target: Target) -> Result<bool> {
    let mut scratch = Scratch::new(unpark)?;
    scratch.configure(SETTINGS)?;
    scratch.write("home/.claude/settings.json", CLAUDE_SETTINGS)?;
    let (agent, client) = match target {
        Target::StandIn => scratch.install_stand_in().map(|()| (&CLAUDE, None))?,
        Target::Client { name, program } => {
            let agent = clients::named(&name)?;
            (agent, Some((agent.install)(&mut scratch, program.as_deref())?))
        }
    };
    say(match &client {
        None => "A usage limit, rehearsed with a stand-in agent in a scratch home.\n".to_owned(),
        Some(RealClient { version, .. }) => format!(
            "A usage limit, rehearsed with {} {version} in a scratch home.\n\
             The login is made up and the API is on loopback, so this costs nothing.\n",
            agent.title
        ),
    });
    let window = scratch.terminal("unpark", &[agent.name])?;
    let drill = Drill { scratch: &scratch, agent, client, window, narrator: Narrator::begin() };
    let checks = match drill.rehearse() {
        Ok(seen) => drill.checks(&seen),
        Err(error) => vec![(false, format!("{error:#}")), drill.nothing_bought()],
    };
    Ok(report(&checks, &drill.window))
}

impl Drill<'_> {
    fn rehearse(&self) -> Result<Seen> {
        self.wait_for_input_box()?;
        self.tell("agent", format!("started with `unpark {}`", self.agent.name));
        self.window.paste(PROMPT)?;
        until("the prompt to show", PATIENCE, || self.window.text().contains(PROMPT).then_some(()))?;
        self.let_it_settle();
        let reset = self.choose_reset()?;
        self.scratch.set_conditions(&Conditions::limit(reset))?;
        self.window.press(ENTER)?;
        self.tell("you", PROMPT);

        let stop = until("the limit", PATIENCE, || self.records().into_iter().find(Record::is_stop))?;
        self.tell("agent", stop.text());
        // The others offer credits only under a plan's own login.
        if self.agent.way == Way::PastMenu {
            let row = until("the limit menu", PATIENCE, || selected_row(&self.window.text()))?;
            self.tell("agent", format!("opens its menu, where Enter would pick \"{row}\""));
        }

        let parked = until("unpark to park the session", PATIENCE, || {
            // The hook's marker has the reset only to the minute, and the record that corrects it is read a moment later.
            let is_final = |at| at == reset || Timestamp::now() + RECORD_READ >= reset;
            let known = |session: &Session| session.state == "parked" && session.resets_at.is_some_and(is_final);
            self.scratch.sessions().map(|all| all.into_iter().find(known)).transpose()
        })??;
        let left = Timestamp::now().duration_until(reset).unsigned_abs();
        self.tell("unpark", format!("parked; the limit resets in {:.0} s", left.as_secs_f64()));
        if self.agent.way == Way::Bridge {
            self.window.paste(DRAFT)?;
            self.tell("you", format!("type \"{DRAFT}\", and do not send it"));
        }
        until("the reset", left + PATIENCE, || (Timestamp::now() >= reset).then_some(()))?;
        self.tell("API", "the limit has reset");

        let resume = until("the resume", PATIENCE, || self.after(&stop).find(Record::is_prompt))?;
        self.tell("unpark", resume.text().lines().find_map(from_unpark).unwrap_or(resume.text()));
        let answer = until("an answer", PATIENCE, || self.after(&stop).find(Record::is_answer))?;
        self.tell("agent", answer.text());
        self.scratch.session_in("idle", PATIENCE)?;
        thread::sleep(WATCH_AFTERWARDS);
        let prompts = self.after(&stop).filter(Record::is_prompt).collect();
        let kept_draft = (self.agent.way == Way::Bridge).then(|| self.send_draft(&answer)).transpose()?;
        Ok(Seen { stop, reset, parked, prompts, answer, kept_draft })
    }

    /// Whether the box still held the draft, and nothing else.
    fn send_draft(&self, answer: &Record) -> Result<bool> {
        self.window.press(ENTER)?;
        self.tell("you", "press Enter");
        let prompt = until("the draft", PATIENCE, || self.after(answer).find(Record::is_prompt));
        Ok(prompt.is_ok_and(|prompt| prompt.text().trim() == DRAFT))
    }

    /// The drill plays the user, and so may look at the screen. unpark never does.
    fn wait_for_input_box(&self) -> Result<()> {
        let is_ready = || (self.agent.is_ready)(self.scratch, &self.window.text());
        until("the agent to start", 2 * PATIENCE, || is_ready().then_some(()))?;
        self.let_it_settle();
        Ok(())
    }

    /// The real client draws its box a little before it takes keys, and gives no sign when it does.
    fn let_it_settle(&self) {
        if self.client.is_some() {
            thread::sleep(Duration::from_secs(1));
        }
    }

    fn choose_reset(&self) -> Result<Timestamp> {
        let in_words = matches!(self.client, Some(RealClient { exact_reset: false, .. }));
        let unit = if in_words { Unit::Minute } else { Unit::Second };
        let upwards = TimestampRound::new().smallest(unit).mode(RoundMode::Ceil);
        (Timestamp::now() + self.agent.limit_lasts).round(upwards).context("the clock is out of range")
    }

    fn records(&self) -> Vec<Record> {
        (self.agent.records)(self.scratch)
    }

    fn after(&self, stop: &Record) -> impl Iterator<Item = Record> {
        self.records().into_iter().filter(|record| record.timestamp > stop.timestamp)
    }

    fn checks(&self, Seen { stop, reset, parked, prompts, answer, kept_draft }: &Seen) -> Vec<Check> {
        let once = matches!(&prompts[..], [only] if from_unpark(only.text()).is_some());
        let late = reset.duration_until(answer.timestamp);
        let promptly = PROMPTLY + self.agent.delay;
        let titles = self.window.titles();
        let titled = |words| titles.iter().any(|title| title.contains(words));
        let mut checks = vec![
            self.nothing_bought(),
            (parked.resets_at == Some(*reset), "unpark read the time of the reset correctly".into()),
            (prompts.iter().all(|prompt| prompt.timestamp >= *reset), "nothing was sent before the reset".into()),
            (once, format!("exactly one resume was sent, marked [unpark] (counted {})", prompts.len())),
            (answer.session_id == stop.session_id, "the same conversation went on".into()),
            (
                late <= promptly,
                format!(
                    "it was working within {} s of the reset (took {:.1} s)",
                    promptly.as_secs(),
                    late.as_secs_f64()
                ),
            ),
            (titled("parked until") && titled("resumed"), "the window's title said parked, then resumed".into()),
        ];
        checks.extend(kept_draft.map(|kept| (kept, "your draft was still in its box".into())));
        if self.client.is_none() {
            let log = jsonl::read::<(Timestamp, Key)>(&self.scratch.path("run").join(KEY_LOG));
            let keys: Vec<Key> = log.into_iter().filter(|(at, _)| *at > stop.timestamp).map(|(_, key)| key).collect();
            let safe = matches!(keys[..], [Key::Esc, Key::Paste(_), Key::Enter]);
            let names: Vec<String> = keys.iter().map(Key::to_string).collect();
            checks.push((safe, format!("the only keys were Esc, paste, Enter (recorded: {})", names.join(", "))));
        }
        let journal: Vec<Value> = jsonl::read(&self.scratch.path("home/.local/state/unpark/journal.jsonl"));
        let logged = |event| journal.iter().any(|entry| entry["event"] == event);
        let said =
            |words: &str| journal.iter().any(|entry| entry["detail"].as_str().is_some_and(|it| it.starts_with(words)));
        if self.client.is_some() && self.agent.way == Way::PastMenu {
            let ways = [
                (said("submitted"), "the bridge"),
                (said("Enter"), "keys"),
                (logged("wake"), "the wake"),
                (logged("inbox"), "the inbox"),
            ];
            let used: Vec<&str> = ways.into_iter().filter_map(|(is_used, way)| is_used.then_some(way)).collect();
            checks.push((used.len() == 1, format!("the resume went one way: by {}", used.join(" and "))));
        }
        if said("linked") {
            checks.push((said("submitted") && !said("paste"), "the bridge was linked, so no text was typed".into()));
        }
        if self.agent.way == Way::Bridge {
            checks.push((!logged("key"), "unpark's log shows no key".into()));
        }
        if self.agent.way == Way::Command {
            checks.push((logged("command") && !logged("key"), "unpark's log shows `codex queue`, and no key".into()));
        }
        checks
    }

    fn nothing_bought(&self) -> Check {
        (self.scratch.browser_opened().is_none(), "no paid row was picked: no browser opened".into())
    }

    fn tell(&self, who: &str, what: impl Display) {
        self.narrator.tell(who, what);
    }
}

/// unpark's message. A wake arrives inside a notice of the client's.
fn from_unpark(text: &str) -> Option<&str> {
    text.find("[unpark] ").map(|start| &text[start..])
}

/// The row that a menu opened on.
fn selected_row(screen: &str) -> Option<String> {
    let (_, rows) = screen.split_once("❯ 1. ")?;
    Some(rows.split_once(" 2. ")?.0.to_owned())
}
