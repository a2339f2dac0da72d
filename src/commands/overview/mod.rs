//! A bare `unpark`: every account and session, live.
//!
//! `scene` reads what there is to show, `model` turns keys into actions, and `draw` paints both. This file waits for
//! events and carries the actions out.

mod accounts;
mod draw;
mod events;
mod model;
mod palette;
mod scene;
mod screen;
mod sessions;

use std::env;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rustix::process::{Pid, Signal};
use unpark_actuator::client::{self, Failure, Source};
use unpark_actuator::orphan;
use unpark_policy::{Name, Request};
use unpark_store::Store;
use unpark_terminal::{exit_code, job};
use unpark_watcher::programs::own_path;

use self::events::{Event, Events};
use self::model::{Action, Asked, Model, Outcome};
use self::palette::Palette;
use self::screen::Screen;
use crate::output;

const WINDOW_ENDS_IN: Duration = Duration::from_secs(2);
const LAST_ANSWERS_IN: Duration = Duration::from_secs(5);

pub fn can_draw() -> bool {
    output::has_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn run() -> Result<ExitCode> {
    let store = Store::locate()?;
    let (events, scene) = Events::start(&store)?;
    let mut model = Model::new(scene);
    let outcome = show(&store, &events, &mut model);
    print_what_is_left(&model);
    outcome
}

fn show(store: &Store, events: &Events, model: &mut Model) -> Result<ExitCode> {
    let (mut screen, palette) = (Screen::open()?, Palette::from_env());
    events.read_key();
    loop {
        let now = Timestamp::now();
        let message_lasts = model.age_message(now);
        screen.draw(|frame| draw::all(frame, model, palette, now))?;
        let input = match events.next(model.scene.outdated_in(now).into_iter().chain(message_lasts).min()) {
            None => continue,
            Some(Event::Input(input)) => input,
            Some(Event::Signal(signal)) => return Ok(exit_code::of_signal(signal).into()),
            Some(Event::Continued) => {
                if let Some(signal) = take_again(&mut screen, events, model)? {
                    return Ok(exit_code::of_signal(signal).into());
                }
                continue;
            }
            Some(event) => {
                hear(model, event);
                continue;
            }
        };
        let signal = match model.press(&input) {
            None => None,
            Some(Action::Leave) => {
                screen.give_back();
                await_answers(events, model);
                return Ok(ExitCode::SUCCESS);
            }
            Some(Action::Redraw) => take_again(&mut screen, events, model)?,
            Some(Action::Suspend) => screen.suspend().and_then(|()| take_again(&mut screen, events, model))?,
            Some(Action::Attach(name)) => attach(&name, &mut screen, events, model)?,
            Some(Action::Ask(asked)) => {
                ask(store, events, asked);
                None
            }
        };
        if let Some(signal) = signal {
            return Ok(exit_code::of_signal(signal).into());
        }
        events.read_key();
    }
}

/// Takes the terminal, unless a signal ends it first.
fn take_again(screen: &mut Screen, events: &Events, model: &mut Model) -> Result<Option<i32>> {
    await_front(events, model).map_or_else(|| screen.take().map(|()| None), |signal| Ok(Some(signal)))
}

fn await_front(events: &Events, model: &mut Model) -> Option<i32> {
    job::await_front(|patience| {
        for event in events.within(patience) {
            match event {
                Event::Signal(signal) => return Some(signal),
                Event::Input(_) => events.read_key(),
                event => hear(model, event),
            }
        }
        None
    })
}

/// No key is read meanwhile, so whatever the user types goes to their shell.
fn await_answers(events: &Events, model: &mut Model) {
    let mut later = events.within(LAST_ANSWERS_IN);
    while model.awaits_answer() {
        match later.next() {
            None | Some(Event::Signal(_)) => break,
            Some(Event::Answered(asked, outcome)) => {
                if let Outcome::Refused(why) = &outcome {
                    warn!("{why}");
                }
                model.report(asked, outcome, Timestamp::now());
            }
            Some(_) => {}
        }
    }
}

fn print_what_is_left(model: &Model) {
    for asked in model.unanswered() {
        match &asked.request {
            Request::Queue(task) => warn!("{}:\n{}", asked.doubt(), task.text),
            _ => warn!("{}", asked.doubt()),
        }
    }
    if !model.draft.value().trim().is_empty() {
        warn!("this task was typed, and not queued:\n{}", model.draft.value());
    }
}

fn hear(model: &mut Model, event: Event) {
    match event {
        Event::Changed(scene) => model.show(*scene),
        Event::Answered(asked, outcome) => model.report(asked, outcome, Timestamp::now()),
        Event::Input(_) | Event::Signal(_) | Event::Continued | Event::Detached { .. } => {}
    }
}

/// In the background, since a session may take seconds to answer.
fn ask(store: &Store, events: &Events, asked: Asked) {
    let store = store.clone();
    events.after(move || {
        let answer =
            crate::sessions::named(&store, asked.name.as_str()).and_then(|record| match asked.request.clone() {
                Request::Queue(task) => Ok(client::queue(&record, task, Source::Overview)?.1),
                request => orphan::ask(&store, &record, request),
            });
        let failed = |error: anyhow::Error| match error.downcast_ref() {
            Some(Failure::Silent | Failure::Gone) => Outcome::Unknown,
            _ => Outcome::Refused(format!("{error:#}")),
        };
        Event::Answered(asked, answer.map_or_else(failed, Outcome::Done))
    });
}

/// Gives the terminal to `unpark attach` until that ends. A signal that comes meanwhile ends both, and is returned.
///
/// It is a process of its own, since a window reads the keyboard for as long as its process lives.
fn attach(name: &Name, screen: &mut Screen, events: &Events, model: &mut Model) -> Result<Option<i32>> {
    events.drop_read_keys();
    screen.give_back();
    let mut window = Command::new(own_path()?).args(["attach", name.as_str()]).spawn().context("cannot attach")?;
    let pid = Pid::from_child(&window);
    events.after(move || Event::Detached { cleanly: window.wait().is_ok_and(|status| status.success()) });
    loop {
        match events.next(None) {
            Some(Event::Signal(signal)) => {
                end_window(pid, events);
                return Ok(Some(signal));
            }
            Some(Event::Detached { cleanly: true }) => return take_again(screen, events, model),
            Some(Event::Detached { cleanly: false }) => break,
            Some(event) => hear(model, event),
            None => {}
        }
    }
    if let Some(signal) = await_front(events, model) {
        return Ok(Some(signal));
    }
    // What went wrong is on the screen, which the overview would cover.
    screen.prompt("Press any key to go back to the overview.")?;
    events.read_key();
    loop {
        match events.next(None) {
            Some(Event::Signal(signal)) => return Ok(Some(signal)),
            Some(Event::Input(input)) if input.is_key_press() => return screen.take().map(|()| None),
            Some(Event::Input(_)) => events.read_key(),
            Some(event) => hear(model, event),
            None => {}
        }
    }
}

/// It is given a moment to restore the terminal. One that has lost its terminal may be stopped, and never do so.
fn end_window(pid: Pid, events: &Events) {
    // These fail only if it has just ended by itself.
    let send = |signal| _ = rustix::process::kill_process(pid, signal);
    [Signal::TERM, Signal::CONT].into_iter().for_each(send);
    if !events.within(WINDOW_ENDS_IN).any(|event| matches!(event, Event::Detached { .. })) {
        send(Signal::KILL);
    }
}
