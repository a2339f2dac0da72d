//! The user's window, as the supervisor sees it: a socket with a bounded queue of output.

use std::io;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::time::{Instant, timeout};
use unpark_protocol::{Frame, Frames, FromWindow, Reply, decode, encode};

/// With this much queued, the program's output waits for the window, as it would for a slow terminal.
const FULL: usize = 64 << 10;
/// A window that takes nothing for this long is stalled. The program goes on, and the window is repainted later.
const STALL: Duration = Duration::from_secs(1);

pub enum Heard {
    Keys(Vec<u8>),
    Message(FromWindow),
    /// It has made room for more output.
    Room,
    /// It takes nothing, and gets no more output for now.
    Stalled,
    /// It missed output while it was stalled, and is ready again.
    Recovered,
    Closed,
}

pub struct Window {
    stream: UnixStream,
    frames: Frames,
    queue: Vec<u8>,
    last_progress: Instant,
    stalled: bool,
}

impl Window {
    pub fn new(stream: UnixStream, frames: Frames) -> Self {
        Self { stream, frames, queue: Vec::new(), last_progress: Instant::now(), stalled: false }
    }

    pub fn has_room(&self) -> bool {
        self.stalled || self.queue.len() < FULL
    }

    pub fn show(&mut self, output: &[u8]) {
        if !self.stalled {
            for chunk in output.chunks(FULL) {
                Frame::Bytes(chunk).append_to(&mut self.queue);
            }
            self.flush();
        }
    }

    pub fn say(&mut self, reply: &Reply) {
        self.queue.extend(encode(reply));
        self.flush();
    }

    fn flush(&mut self) {
        match self.stream.try_write(&self.queue) {
            Ok(length) => {
                self.queue.drain(..length);
                self.last_progress = Instant::now();
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // Reading will find it closed.
            Err(_) => self.queue.clear(),
        }
    }

    /// Safe to cancel. Without `listen`, keys stay in the socket.
    pub async fn next(&mut self, listen: bool) -> Heard {
        loop {
            match if listen { self.frames.pop() } else { Ok(None) } {
                Ok(Some(Frame::Bytes(keys))) => return Heard::Keys(keys.to_vec()),
                Ok(Some(Frame::Message(payload))) => {
                    return decode(payload).map_or(Heard::Closed, Heard::Message);
                }
                Ok(None) => {}
                Err(_) => return Heard::Closed,
            }
            if self.stalled && self.queue.is_empty() {
                self.stalled = false;
                return Heard::Recovered;
            }
            let full = !self.has_room();
            let stall = self.last_progress + STALL;
            tokio::select! {
                _ = self.stream.readable(), if listen => {
                    let mut scratch = [0; 4096];
                    match self.stream.try_read(&mut scratch) {
                        Ok(length @ 1..) => self.frames.extend(&scratch[..length]),
                        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                        _ => return Heard::Closed,
                    }
                }
                _ = self.stream.writable(), if !self.queue.is_empty() => self.flush(),
                () = async { tokio::time::sleep_until(stall).await }, if full => {
                    self.stalled = true;
                    return Heard::Stalled;
                }
                else => std::future::pending().await,
            }
            if full && self.has_room() {
                return Heard::Room;
            }
        }
    }

    /// Sends what is queued, then its last message.
    pub async fn dismiss(mut self, last: Reply) {
        self.queue.extend(encode(&last));
        for chunk in self.queue.chunks(4096) {
            if !matches!(timeout(5 * STALL, self.stream.write_all(chunk)).await, Ok(Ok(()))) {
                return;
            }
        }
    }
}
