//! How long members wait for one another. Every wait is a share of the election timeout.

use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use openraft::Config;

/// The default for about how long a follower waits for a silent leader.
pub const DEFAULT_ELECTION_TIMEOUT: Duration = Duration::from_secs(1);

/// The election timeouts that can be set.
pub const ELECTION_TIMEOUTS: RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(60);

/// The election timeout, from which the other waits follow.
#[derive(Clone, Copy)]
pub(crate) struct Timing(Duration);

impl Timing {
    pub(crate) const DEFAULT: Self = Self(DEFAULT_ELECTION_TIMEOUT);

    pub(crate) fn new(election_timeout: Duration) -> io::Result<Self> {
        if !ELECTION_TIMEOUTS.contains(&election_timeout) {
            let message = format!("the election timeout must be within {ELECTION_TIMEOUTS:?}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        Ok(Self(election_timeout))
    }

    /// openraft's defaults, with its timers set.
    pub(crate) fn config(self) -> Config {
        let percent = |share: u64| self.0.as_millis() as u64 * share / 100;
        Config {
            heartbeat_interval: percent(10),
            // A follower waits out the leader's lease, which is the larger figure, and then a time
            // between the two. A leader takes writes only while its lease stands, which counts from
            // when it sent the last heartbeat to be answered. That needs room for two round trips.
            election_timeout_min: percent(35),
            election_timeout_max: percent(55),
            // A member that restarts must hear from its leader before it stands for election.
            backoff: Some(format!(
                "{}ms {}ms ...{}ms",
                percent(5),
                percent(10),
                percent(30)
            )),
            ..Config::default()
        }
    }

    /// A leader that has not heard from a majority for this long, or a follower from its leader,
    /// has most likely been left behind by an election.
    pub(crate) fn silence(self) -> Duration {
        self.0 * 3 / 2
    }

    /// How often a member looks at how the others stand.
    pub(crate) fn survey_interval(self) -> Duration {
        self.0 / 2
    }

    /// How long a heartbeat or a greeting may take. No other is sent until it has ended.
    pub(crate) fn short_patience(self) -> Duration {
        self.0
    }

    /// How long a message of this size may take, with the writes that it asks for.
    pub(crate) fn patience(self, bytes: usize) -> Duration {
        const BYTES_PER_SECOND: usize = 1 << 20;
        2 * self.0.max(DEFAULT_ELECTION_TIMEOUT)
            + Duration::from_secs((bytes / BYTES_PER_SECOND) as u64)
    }
}
