//! The clock, and the API with its limits and outages.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Cause, Kind, Reset};

pub type Millis = i64;
pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;

const DUSK: Timestamp = Timestamp::constant(1_798_488_000, 0);

#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// How long the machine has been running.
    pub awake: Millis,
    pub slept: Millis,
    /// How wrong the machine's clock is.
    pub skew: Millis,
}

impl Clock {
    /// The time on the machine.
    pub fn wall(&self) -> Timestamp {
        self.truth() + SignedDuration::from_millis(self.skew)
    }

    /// The time at the server.
    fn truth(&self) -> Timestamp {
        DUSK + SignedDuration::from_millis(self.awake + self.slept)
    }

    /// What `awake` will be when the machine's clock shows `at`.
    pub fn awake_at(&self, at: Timestamp) -> Millis {
        let nanoseconds = at.duration_since(self.wall()).as_nanos().max(0).unsigned_abs();
        self.awake + nanoseconds.div_ceil(1_000_000) as Millis
    }
}

#[derive(Debug)]
pub struct Server {
    /// Whether the model asks for permissions and starts work in the background.
    pub uses_tools: bool,
    /// Whether waiting cures all its trouble.
    pub is_curable: bool,
    /// How many more spells of trouble the night holds.
    troubles: u8,
    trouble: Option<(Cause, Timestamp)>,
    rng: Rng,
}

impl Server {
    pub fn new(uses_tools: bool, mut rng: Rng) -> Self {
        Self { uses_tools, is_curable: false, troubles: rng.u8(1..8), trouble: None, rng }
    }

    pub fn request(&mut self, clock: &Clock) -> Result<(), Cause> {
        let now = clock.truth();
        self.trouble.take_if(|(_, until)| *until <= now);
        if self.trouble.is_none() && self.troubles > 0 && self.rng.u8(..3) == 0 {
            self.troubles -= 1;
            self.trouble = Some(self.new_trouble(now));
        }
        self.trouble.as_ref().map_or(Ok(()), |(cause, _)| Err(cause.clone()))
    }

    pub fn is_limited(&self, clock: &Clock) -> bool {
        self.trouble.as_ref().is_some_and(|(cause, until)| cause.reset.is_some() && *until > clock.truth())
    }

    fn new_trouble(&mut self, now: Timestamp) -> (Cause, Timestamp) {
        let longest = self.rng.choice([20, 200, 2000, 10_000]).unwrap_or(20);
        let until = Timestamp::constant(now.as_second() + self.rng.i64(2..longest), 0);
        let (kind, reset, offline) = match self.rng.u8(..16) {
            0..8 => (Kind::UsageLimit, Some(Reset { at: until, exact: true }), false),
            8 => (Kind::UsageLimit, None, false),
            9..13 => (Kind::Transient, None, false),
            15 if !self.is_curable => (Kind::NeedsHuman, None, false),
            _ => (Kind::Transient, None, true),
        };
        (Cause { reset, offline, ..Cause::new(kind, "stop") }, until)
    }
}
