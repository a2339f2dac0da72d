//! All that wakes the overview, on one channel. Each source has a thread that blocks on it.

use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::Result;
use ratatui::crossterm::event;
use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use unpark_store::Store;

use super::model::{Asked, Outcome};
use super::scene::{Scene, Source};

/// Far more than crossterm reads at once.
const MOST_READ_KEYS: usize = 10_000;

pub enum Event {
    Input(event::Event),
    Changed(Box<Scene>),
    Answered(Asked, Outcome),
    Detached {
        cleanly: bool,
    },
    /// It was stopped, and a shell may have had the terminal meanwhile.
    Continued,
    /// One that ends it.
    Signal(i32),
}

pub struct Events {
    sender: SyncSender<Event>,
    receiver: Receiver<Event>,
    wants_key: Sender<()>,
}

impl Events {
    /// Also gives the first scene.
    pub fn start(store: &Store) -> Result<(Self, Scene)> {
        // With no buffer, scenes cannot pile up behind a slow terminal.
        let ((sender, receiver), (wants_key, permits)) = (mpsc::sync_channel(0), mpsc::channel());
        let events = Self { sender, receiver, wants_key };

        let mut signals = Signals::new([SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        events.each(move || {
            signals.forever().next().map(|it| if it == SIGCONT { Event::Continued } else { Event::Signal(it) })
        });
        events.each(move || permits.recv().ok().map(|()| event::read().map_or(Event::Signal(SIGHUP), Event::Input)));
        let mut hang_up = std::iter::once_with(hangs_up);
        events.each(move || hang_up.next()?.then_some(Event::Signal(SIGHUP)));

        let mut source = Source::new(store);
        let first = source.read();
        events.each(move || Some(Event::Changed(source.next().into())));
        Ok((events, first))
    }

    /// Waits for one key, and then leaves the keyboard alone until it is asked again, so that a window can have it.
    pub fn read_key(&self) {
        let _ = self.wants_key.send(());
    }

    /// Keys that came with the last one have been read already. Before a window opens they were meant for that, and
    /// must not come back as commands.
    pub fn drop_read_keys(&self) {
        for _ in 0..MOST_READ_KEYS {
            if !event::poll(Duration::ZERO).unwrap_or(false) || event::read().is_err() {
                return;
            }
        }
    }

    /// `None` once `patience` has run out.
    pub fn next(&self, patience: Option<Duration>) -> Option<Event> {
        self.receiver.recv_timeout(patience.unwrap_or(Duration::MAX)).ok()
    }

    /// All that come within this time from now.
    pub fn within(&self, time: Duration) -> impl Iterator<Item = Event> {
        let began = Instant::now();
        std::iter::from_fn(move || self.next(Some(time.checked_sub(began.elapsed())?)))
    }

    pub fn after(&self, work: impl FnOnce() -> Event + Send + 'static) {
        let mut work = Some(work);
        self.each(move || work.take().map(|work| work()));
    }

    fn each(&self, next: impl FnMut() -> Option<Event> + Send + 'static) {
        let sender = self.sender.clone();
        thread::spawn(move || std::iter::from_fn(next).try_for_each(|event| sender.send(event).ok()));
    }
}

/// Waits for the terminal to go. The signal for that may go only to its shell, and crossterm would read on for ever.
fn hangs_up() -> bool {
    let keyboard = io::stdin();
    let mut waiting = [PollFd::new(&keyboard, PollFlags::empty())];
    let _ = rustix::io::retry_on_intr(|| poll(&mut waiting, None));
    waiting[0].revents().contains(PollFlags::HUP)
}
