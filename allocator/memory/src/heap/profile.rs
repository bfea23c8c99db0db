//! What a profile is asked for with, and what comes of it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::sampler;
use crate::error::{Error, ErrorKind, Result};

/// The longest that a profile may run.
///
/// [`Sampling`] has an example.
pub const MAX_PROFILE_DURATION: Duration = Duration::from_secs(24 * 60 * 60);

/// The default and longest sampling interval. jemalloc draws a thread's next sample only when it
/// takes one, so after a longer interval the thread would go unseen far into the next run.
const LONGEST_INTERVAL: u64 = 512 << 10;

/// How to take a profile. By default: for five minutes, with a sample every 512 KiB.
///
/// ```no_run
/// use std::time::Duration;
/// use offerwheel_memory::heap::{self, Sampling};
///
/// let sampling = Sampling::default().duration(Duration::from_secs(60)).interval(4096);
/// let run = heap::start_profile(sampling)?;
/// println!("profile {} stops in {:?}", run.id(), run.remaining());
///
/// // It stops by itself, and the profile is then kept.
/// std::thread::sleep(Duration::from_secs(61));
/// if let Some(profile) = heap::profiler_state()?.last {
///     std::fs::write("heap.pb.gz", profile?.to_pprof()?)?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sampling {
    duration: Duration,
    interval: u64,
}

/// One run of the profiler.
///
/// [`Sampling`] has an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    id: u64,
    ends: Instant,
    log2_interval: u32,
}

/// The sampled allocations that were made during a run and were still live at its end.
///
/// The [module's documentation](crate::heap) has an example.
#[derive(Clone)]
pub struct Profile {
    id: u64,
    raw: Arc<[u8]>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            duration: Duration::from_secs(5 * 60),
            interval: LONGEST_INTERVAL,
        }
    }
}

impl Sampling {
    /// Sets when the run stops by itself: above zero, and at most [`MAX_PROFILE_DURATION`].
    #[must_use]
    pub fn duration(mut self, duration: Duration) -> Self {
        self.duration = duration;
        self
    }

    /// Sets the mean number of bytes allocated between samples, rounded down to a power of two and
    /// to 512 KiB at most. A short interval finds small leaks, and slows the program more.
    #[must_use]
    pub fn interval(mut self, bytes: u64) -> Self {
        self.interval = bytes;
        self
    }
}

impl Run {
    /// Its number in this process, counted from 1.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The time until it stops by itself.
    pub fn remaining(&self) -> Duration {
        self.ends.saturating_duration_since(Instant::now())
    }

    /// The mean number of bytes allocated between its samples.
    pub fn interval(&self) -> u64 {
        1 << self.log2_interval
    }

    pub(super) fn new(id: u64, sampling: Sampling) -> Result<Self> {
        let invalid = |message| Error::new(ErrorKind::InvalidArgument, message);
        if sampling.duration.is_zero() || sampling.duration > MAX_PROFILE_DURATION {
            return Err(invalid(
                "a profile's duration must be above zero and at most 24 hours",
            ));
        }
        let log2_interval = (sampling.interval.min(LONGEST_INTERVAL).checked_ilog2())
            .ok_or_else(|| invalid("a profile's sampling interval must be at least one byte"))?;
        Ok(Self {
            id,
            ends: Instant::now() + sampling.duration,
            log2_interval,
        })
    }

    pub(super) fn begin(&self) -> Result<()> {
        sampler::begin(self.log2_interval)
    }

    pub(super) fn end(self) -> Result<Profile> {
        Ok(Profile {
            id: self.id,
            raw: sampler::end()?.into(),
        })
    }
}

impl Profile {
    /// The number of the run that made it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The dump as jemalloc wrote it, for `jeprof`.
    pub fn raw(&self) -> &[u8] {
        &self.raw
    }

    /// The profile as gzipped pprof with function names, so that it reads without the binary.
    ///
    /// This loads the program's symbols, which can take seconds.
    ///
    /// # Errors
    /// If jemalloc's dump cannot be parsed.
    pub fn to_pprof(&self) -> Result<Vec<u8>> {
        sampler::to_pprof(&self.raw)
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
