//! Keeps one kind of work to a share of the time, however many ask for it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until};

pub(super) struct Turns {
    /// When the work so far will have been made up for by rest.
    rested: Arc<Mutex<Instant>>,
    stretch: u32,
    burst: Duration,
}

/// The next turn begins once this one is dropped.
pub(super) struct Turn {
    rested: OwnedMutexGuard<Instant>,
    stretch: u32,
}

impl Turns {
    /// Work takes one part in `stretch` of the time. After a rest, `burst` of it may come at once.
    pub(super) fn new(stretch: u32, burst: Duration) -> Self {
        Self {
            rested: Arc::new(Mutex::new(Instant::now())),
            stretch,
            burst,
        }
    }

    /// First come, first served.
    pub(super) async fn take(&self) -> Turn {
        let rested = Arc::clone(&self.rested).lock_owned().await;
        let (now, credit) = (Instant::now(), self.burst * self.stretch);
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
