//! Keeps one kind of work to a share of the time, however many ask for it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until};

/// A queue in which work runs one piece at a time, with rests in between.
pub(super) struct Turns {
    /// The instant by which the rests will have made up for all the work so far.
    rested: Arc<Mutex<Instant>>,
    stretch: u32,
    burst: Duration,
}

/// The right to do one piece of work. The next turn begins once this is dropped.
pub(super) struct Turn {
    rested: OwnedMutexGuard<Instant>,
    stretch: u32,
}

impl Turns {
    /// Limits work to one part in `stretch` of the time. With 50, a millisecond of work is followed
    /// by 49 of rest. After a long rest, `burst` of work may run at once.
    pub(super) fn new(stretch: u32, burst: Duration) -> Self {
        Self {
            rested: Arc::new(Mutex::new(Instant::now())),
            stretch,
            burst,
        }
    }

    /// Waits for a turn, in the order of arrival.
    pub(super) async fn take(&self) -> Turn {
        let rested = Arc::clone(&self.rested).lock_owned().await;
        let now = Instant::now();
        let credit = self.burst * self.stretch;
        if *rested > now + credit {
            sleep_until(*rested - credit).await;
        }
        let stretch = self.stretch;
        Turn { rested, stretch }
    }
}

impl Turn {
    pub(super) fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let outcome = work();
        *self.rested = started.max(*self.rested) + started.elapsed() * self.stretch;
        outcome
    }
}
