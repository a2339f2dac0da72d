//! The drill of a hold: a turn fills a window, waits short of the limit and goes on, told as it happens and then checked.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::config_dir::Record;
use crate::jsonl;
use crate::meter::{Meter, Request, Window, WindowKind};
use crate::narration::{Check, Narrator, report, say};
use crate::scratch::Scratch;
use crate::stand_in::{KEY_LOG, Key, LINE_MARKS};
use crate::terminal::{ENTER, Terminal};
use crate::wait::until;

/// The user counts as away after a second, and not after the usual ten minutes.
const SETTINGS: &str = r#"margin = "500ms"
away_after = "1s"
keep_awake = false
notify = ["terminal"]
on_event = ["sh", "-c", 'cat >> "$HOME/notices.jsonl"']

[quota]
use_credits = false
"#;
const WINDOW: Window = Window {
    kind: WindowKind::FiveHour,
    used_percent: 70,
    percent_per_request: 4,
    time_left: SignedDuration::from_secs(10),
};
const STEPS: usize = 12;
/// Half a second is usual. The rest is slack, so that a busy machine does not fail the drill.
const PROMPTLY: SignedDuration = SignedDuration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Notice {
    event: String,
    text: String,
}

/// What has been told so far.
#[derive(Default)]
struct Told {
    requests: usize,
    notices: usize,
    line: bool,
    reset: bool,
}

struct Drill<'a> {
    scratch: &'a Scratch,
    meter: Meter,
    window: Terminal,
    narrator: Narrator,
}

pub(crate) fn run(unpark: &Path) -> Result<bool> {
    let scratch = Scratch::new(unpark)?;
    scratch.install_stand_in()?;
    let (settings, meter) = (scratch.configure(SETTINGS)?, Meter::of(&scratch.claude_config().0));
    meter.start(&[WINDOW])?;
    say(format!(
        "A hold, rehearsed with a stand-in agent in a scratch home.\n\
         Its made-up account has usage credits: past 100% of a window, requests are answered and billed.\n\
         The five-hour window is {}% full, and a turn of {STEPS} requests will need {}% more.\n",
        WINDOW.used_percent,
        WINDOW.percent_per_request as usize * STEPS,
    ));
    let narrator = Narrator::begin();
    narrator.tell("you", format!("set `use_credits = false` in {}", settings.display()));
    let drill = Drill { scratch: &scratch, meter, window: scratch.terminal("unpark", &["claude"])?, narrator };
    let checks = drill.rehearse().and_then(|()| drill.checks());
    Ok(report(&checks.unwrap_or_else(|error| vec![(false, format!("{error:#}"))]), &drill.window))
}

impl Drill<'_> {
    fn rehearse(&self) -> Result<()> {
        until("the agent to start", PATIENCE, || self.window.text().contains('❯').then_some(()))?;
        self.narrator.tell("agent", "started with `unpark claude`");
        let prompt = format!("Refactor the parser in {STEPS} steps");
        self.window.paste(&prompt)?;
        until("the prompt to show", PATIENCE, || self.window.text().contains(&prompt).then_some(()))?;
        self.window.press(ENTER)?;
        self.narrator.tell("you", format!("ask \"{prompt}\", and walk away"));

        let mut told = Told::default();
        let answer = until("the turn to end", PATIENCE, || {
            let answer = self.scratch.claude_config().records().into_iter().find(Record::is_answer);
            self.tell_news(&mut told).map(|()| answer).transpose()
        })??;
        self.narrator.tell("agent", answer.text());
        self.scratch.session_in("idle", PATIENCE).map(drop)
    }

    fn tell_news(&self, told: &mut Told) -> Result<()> {
        let (requests, notices) = (self.meter.requests()?, self.notices());
        if !told.reset && reset_of(&requests).is_some_and(|reset| reset <= Timestamp::now()) {
            told.reset = true;
            self.narrator.tell("API", "the window has reset");
        }
        for (index, request) in requests.iter().enumerate().skip(told.requests) {
            let (used, billed) = (used_after(request), if request.billed { ", BILLED" } else { "" });
            let bar = "█".repeat(used as usize / 5);
            self.narrator.tell("agent", format!("request {:>2}  {bar:░<20} {used:>3}%{billed}", index + 1));
        }
        if let Some(line) = self.line().filter(|_| !told.line) {
            told.line = true;
            self.narrator.tell("agent", format!("shows \"{line}\""));
        }
        for notice in notices.iter().skip(told.notices) {
            self.narrator.tell("unpark", format!("notifies \"{}\"", notice.text));
        }
        (told.requests, told.notices) = (requests.len(), notices.len());
        Ok(())
    }

    /// The first line that the bridge has put on the agent's screen.
    fn line(&self) -> Option<String> {
        Some(self.window.text().split_once(LINE_MARKS.0)?.1.split_once(LINE_MARKS.1)?.0.to_owned())
    }

    fn notices(&self) -> Vec<Notice> {
        jsonl::read(&self.scratch.path("home/notices.jsonl"))
    }

    fn checks(&self) -> Result<Vec<Check>> {
        let requests = self.meter.requests()?;
        let reset = reset_of(&requests).context("the meter counted no request")?;
        let (before, after) = requests.split_at(requests.partition_point(|request| request.at < reset));
        let billed = requests.iter().filter(|request| request.billed).count();
        let fullest = before.last().map_or(WINDOW.used_percent, used_after);
        let late = after.first().map(|request| reset.duration_until(request.at));
        let took = late.map_or("nothing was left for then".into(), |late| format!("took {:.1} s", late.as_secs_f64()));
        let prompts = self.scratch.claude_config().records().iter().filter(|record| record.is_prompt()).count();
        let keys = jsonl::read::<(Timestamp, Key)>(&self.scratch.path("run").join(KEY_LOG));
        let keys = keys.iter().skip_while(|(_, key)| *key != Key::Enter).skip(1).count();
        let announced = self.notices().iter().filter(|notice| notice.event == "parked").count();
        Ok(vec![
            (billed == 0, format!("nothing was billed (the meter billed {billed} of {} requests)", requests.len())),
            (
                (90..100).contains(&fullest),
                format!("the turn was held just short of the limit (at {fullest}%, after {} requests)", before.len()),
            ),
            (
                self.line().is_some_and(|line| line.starts_with("held") && line.contains("unpark resume")),
                "the agent showed the hold, and the way out".into(),
            ),
            (announced == 1, format!("exactly one notice told of the hold (counted {announced})")),
            (
                late.is_some_and(|late| late <= PROMPTLY),
                format!("it was working within {} s of the reset ({took})", PROMPTLY.as_secs()),
            ),
            (
                (prompts, keys) == (1, 0),
                format!("the same turn went on (new prompts: {}, keys: {keys})", prompts.saturating_sub(1)),
            ),
        ])
    }
}

fn reset_of(requests: &[Request]) -> Option<Timestamp> {
    Some(requests.first()?.windows.first()?.resets_at)
}

fn used_after(request: &Request) -> u32 {
    request.windows.first().map_or(0, |window| window.used_percent)
}
