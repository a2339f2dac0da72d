//! The interactive client: one loop over keys, cues, signals and timers.

mod bridge;
mod keyboard;
mod steps;
mod turns;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::net::UnixDatagram;
use std::process::{self, ExitCode};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use unpark_drill::stand_in::Screen;
use unpark_drill::stand_in::{Decoder, Key, Order};

use super::editor::Editor;
use super::hooks::Hooks;
use super::log::{Deed, Via};
use super::remote::{Cue, cue_socket};
use super::setup::Setup;
use super::status::{Status, StatusFile};
use super::transcript::Transcript;

/// How long records stay in memory.
const FLUSH_LAG: Duration = Duration::from_millis(100);

enum Input {
    Key(Key),
    Cue(Cue),
    Signal(i32),
    /// One that comes with no keys.
    Prompt(String, Via),
    /// A line for the bridge, and the number of the link that it came by.
    Order(u32, Order),
    Timer(Timer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timer {
    Reply,
    ToolEnds,
    StopWaiting,
    AskAgain,
    Flush,
    Settle { failed: bool, menu: bool },
    OwnWait,
}

/// Whatever has the keyboard in place of the input box.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialog {
    LimitMenu {
        row: usize,
    },
    StartUp,
    Permission,
    Question,
    UnheardOf,
    Rewind,
    /// What a slash command such as `/status` opens.
    Panel,
    /// The list of other sessions. It has an input box of its own, and the status stays idle.
    Agents,
}

struct Turn {
    prompt: String,
    began: Instant,
    called_tool: bool,
    /// After the present one.
    steps_left: u32,
}

struct Client<'a> {
    setup: &'a Setup,
    inbox: Sender<Input>,
    screen: Screen,
    transcript: Transcript<'a>,
    status: StatusFile<'a>,
    hooks: Hooks<'a>,
    bridge: Option<bridge::Bridge>,
    /// How many links and steps there have been.
    links: u32,
    steps: u32,
    step: Option<steps::Step>,
    drops_continuation: bool,
    editor: Editor,
    dialog: Option<Dialog>,
    turn: Option<Turn>,
    /// Prompts that wait behind a turn or a dialog.
    queue: VecDeque<(String, Via)>,
    timers: Vec<(Instant, Timer)>,
    background_shell: bool,
    ask_after_paste: bool,
    /// The last key that the input box got, for the keys that mean more when pressed twice.
    last_key: Option<(Key, Instant)>,
    exit: Option<ExitCode>,
}

pub(super) fn run(setup: &Setup) -> Result<ExitCode> {
    let (inbox, inputs) = mpsc::channel();
    let transcript = Transcript::open(setup, &setup.arguments.opening)?;
    let mut client = Client {
        setup,
        screen: Screen::take()?,
        status: StatusFile::create(setup, &transcript.id)?,
        transcript,
        hooks: Hooks::new(setup),
        bridge: None,
        links: 0,
        steps: 0,
        step: None,
        drops_continuation: false,
        editor: Editor::default(),
        dialog: None,
        turn: None,
        queue: setup.arguments.words.iter().map(|prompt| (prompt.clone(), Via::Keys)).collect(),
        timers: Vec::new(),
        background_shell: false,
        ask_after_paste: false,
        last_key: None,
        exit: None,
        inbox,
    };
    client.listen()?;
    client.open_inbox()?;
    client.open_link()?;
    client.greet()?;
    loop {
        if let Some(code) = client.exit {
            client.transcript.flush()?;
            return Ok(code);
        }
        client.timers.sort_by_key(|&(due, _)| due);
        let next =
            client.timers.first().map_or(Duration::MAX, |(due, _)| due.saturating_duration_since(Instant::now()));
        let input = inputs.recv_timeout(next).unwrap_or_else(|_| Input::Timer(client.timers.remove(0).1));
        client.handle(input)?;
    }
}

impl Client<'_> {
    fn listen(&self) -> Result<()> {
        let inbox = self.inbox.clone();
        thread::spawn(move || {
            let (mut decoder, mut chunk) = (Decoder::default(), [0; 4096]);
            while let Ok(length @ 1..) = io::stdin().read(&mut chunk) {
                decoder.feed(&chunk[..length]).into_iter().try_for_each(|key| inbox.send(Input::Key(key)))?;
            }
            inbox.send(Input::Signal(SIGHUP))
        });

        let (inbox, mut signals) = (self.inbox.clone(), Signals::new([SIGCONT, SIGHUP, SIGINT, SIGTERM])?);
        thread::spawn(move || signals.forever().try_for_each(|signal| inbox.send(Input::Signal(signal))));

        let (inbox, cues) = (self.inbox.clone(), UnixDatagram::bind(cue_socket(&self.setup.folder, process::id()))?);
        thread::spawn(move || {
            let mut message = [0; 256];
            let next =
                || cues.recv(&mut message).ok().and_then(|length| serde_json::from_slice(&message[..length]).ok());
            std::iter::from_fn(next).try_for_each(|cue| inbox.send(Input::Cue(cue)))
        });
        Ok(())
    }

    fn greet(&mut self) -> Result<()> {
        self.screen.say(&format!("A stand-in for Claude Code v{}", self.setup.profile.release.version()))?;
        for message in self.transcript.history() {
            self.screen.say(&message)?;
        }
        self.dialog = self.setup.profile.start_up_dialog.then_some(Dialog::StartUp);
        self.catch_up()?;
        self.setup.log(Deed::Listening)
    }

    fn handle(&mut self, input: Input) -> Result<()> {
        let mut done = None;
        match input {
            Input::Key(key @ Key::Ctrl('z')) => {
                // Nothing can be logged once the process has stopped.
                self.setup.log(Deed::Key(key))?;
                return Ok(self.screen.suspend()?);
            }
            Input::Key(key) => {
                let before = self.editor.text.clone();
                self.press(&key)?;
                self.report_edit(&before);
                done = Some(Deed::Key(key));
            }
            Input::Cue(cue) => {
                self.follow(&cue)?;
                done = Some(Deed::Cued);
            }
            Input::Signal(SIGCONT) => {
                self.screen.enter()?;
                done = Some(Deed::Listening);
            }
            Input::Signal(signal) => {
                thread::sleep(self.setup.profile.exit_lag);
                self.exit = Some(ExitCode::from(128 + u8::try_from(signal)?));
                return Ok(());
            }
            Input::Prompt(prompt, via) => self.queue.push_back((prompt, via)),
            Input::Order(link, order) if link == self.links => self.obey(order)?,
            Input::Order(..) => {}
            Input::Timer(Timer::StopWaiting) => self.send_unanswered(),
            Input::Timer(Timer::AskAgain) => self.ask(),
            Input::Timer(Timer::Reply) => self.reply()?,
            Input::Timer(Timer::ToolEnds) => self.end_tool(),
            Input::Timer(Timer::Flush) => self.transcript.flush()?,
            Input::Timer(Timer::OwnWait) => self.end_own_wait()?,
            Input::Timer(Timer::Settle { failed, menu }) => {
                self.transcript.flush()?;
                self.dialog = self.dialog.or(menu.then_some(Dialog::LimitMenu { row: 0 }));
                done = Some(Deed::Settled { failed });
            }
        }
        self.catch_up()?;
        done.map_or(Ok(()), |deed| self.setup.log(deed))
    }

    /// Starts a queued turn if one can start, and brings the status file and the screen up to date.
    fn catch_up(&mut self) -> Result<()> {
        let settling = self.timers.iter().any(|(_, timer)| matches!(timer, Timer::Settle { .. }));
        if self.turn.is_none()
            && self.dialog.is_none()
            && !settling
            && let Some((prompt, via)) = self.queue.pop_front()
        {
            self.begin_turn(prompt, via)?;
        }
        if self.transcript.is_behind() && !self.timers.iter().any(|&(_, timer)| timer == Timer::Flush) {
            self.set(Timer::Flush, FLUSH_LAG);
        }
        let status = match self.dialog {
            Some(Dialog::Permission) => Status::Waiting("permission prompt"),
            Some(Dialog::Question) => Status::Waiting("input needed"),
            Some(Dialog::UnheardOf) => Status::Waiting("something new"),
            Some(Dialog::LimitMenu { .. } | Dialog::StartUp | Dialog::Rewind | Dialog::Panel) => {
                Status::Waiting("dialog open")
            }
            _ if self.turn.is_some() => Status::Busy,
            _ if self.background_shell => Status::Shell,
            _ => Status::Idle,
        };
        self.report_status(status);
        self.status.set(&self.transcript.id, status)?;
        let line = self.dialog.map_or_else(|| format!("❯ {}", self.editor.text), Dialog::text);
        Ok(self.screen.redraw(&line, status == Status::Busy)?)
    }

    fn set(&mut self, timer: Timer, after: Duration) {
        self.timers.push((Instant::now() + after, timer));
    }

    /// Says whether the timer was set.
    fn unset(&mut self, timer: Timer) -> bool {
        self.timers.extract_if(.., |(_, set)| *set == timer).count() > 0
    }
}
