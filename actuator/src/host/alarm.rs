//! Waits for a wall-clock time. An ordinary timer stands still during a suspend, and ignores a clock that is set.

#[cfg(target_os = "linux")]
pub use linux::Alarm;
#[cfg(not(target_os = "linux"))]
pub use portable::Alarm;

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::OwnedFd;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
    };
    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    use jiff::Timestamp;

    /// The kernel rings it at the time, on waking past the time, and whenever the clock is set.
    pub struct Alarm(AsyncFd<OwnedFd>);

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            let timer = timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
            unpark_terminal::reactor::register(timer, Interest::READABLE).map(Self)
        }

        pub fn set(&mut self, at: Option<Timestamp>) {
            let never = Timespec { tv_sec: 0, tv_nsec: 0 };
            let it_value = at.map_or(never, |at| Timespec {
                tv_sec: at.as_second().max(1),
                tv_nsec: at.subsec_nanosecond().max(0).into(),
            });
            let flags = TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET;
            // Its one error reports an earlier change of the clock, and the timer is set all the same.
            let _ = timerfd_settime(&self.0, flags, &Itimerspec { it_interval: never, it_value });
        }

        pub async fn ring(&self) {
            // A change of the clock reads as an error, and counts as a ring.
            let _ = self.0.async_io(Interest::READABLE, |timer| Ok(rustix::io::read(timer, &mut [0; 8])?)).await;
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use std::time::Duration;

    use jiff::Timestamp;

    const LOOK_AT_CLOCK: Duration = Duration::from_secs(5);

    pub struct Alarm(Option<Timestamp>);

    impl Alarm {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self(None))
        }

        pub fn set(&mut self, at: Option<Timestamp>) {
            self.0 = at;
        }

        pub async fn ring(&self) {
            let Some(at) = self.0 else { return std::future::pending().await };
            while let Ok(left) = Duration::try_from(at.duration_since(Timestamp::now())) {
                tokio::time::sleep(left.min(LOOK_AT_CLOCK)).await;
            }
        }
    }
}
