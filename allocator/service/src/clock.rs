//! The wall clock, and the steady clock by which the allocator runs.

use std::time::{Duration, Instant, SystemTime};
use std::{env, fs};

use offerwheel::Time;

/// Longer waits are cut to this, which keeps every `Instant` in range. Waking early is harmless.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Reads the wall clock, which can jump in either direction.
pub(crate) fn unix_time() -> Time {
    Time::ZERO + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + step_for_tests()
}

/// Tests cannot set the machine's clock. So a debug build adds to it the seconds that stand, at that
/// moment, in the file that `OFFERWHEEL_CLOCK_STEP_FILE` names.
fn step_for_tests() -> Duration {
    if cfg!(not(debug_assertions)) {
        return Duration::ZERO;
    }
    let text = env::var_os("OFFERWHEEL_CLOCK_STEP_FILE").and_then(|it| fs::read_to_string(it).ok());
    Duration::from_secs(text.and_then(|it| it.trim().parse().ok()).unwrap_or(0))
}

/// A clock that counts Unix time and never jumps.
///
/// It starts at a given time and advances with the monotonic clock. So its times compare across
/// restarts, and a filter lasts as long as was asked even if the wall clock is set.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    started: Instant,
    base: Time,
}

impl Clock {
    pub(crate) fn starting_at(base: Time) -> Self {
        Self {
            started: Instant::now(),
            base,
        }
    }

    pub(crate) fn now(&self) -> Time {
        // Adding to a `Time` rounds up, and the clock must not run ahead.
        self.base + Duration::from_millis(self.started.elapsed().as_millis() as u64)
    }

    /// The instant at which the clock reaches `time`, but no more than a day from now.
    pub(crate) fn instant_of(&self, time: Time) -> Instant {
        self.started
            + time
                .duration_since(self.base)
                .min(self.started.elapsed() + LONGEST_WAIT)
    }
}
