use std::num::NonZeroU64;
use std::ops::{Add, AddAssign};
use std::time::Duration;

use super::error::{Result, bail};
use super::limits::MAX_DURATION;

/// A moment, in whole milliseconds since a start of the caller's choosing.
///
/// The allocator has no clock: calls that need the time take it as an argument. Time never runs
/// backwards, so a moment before the latest one seen counts as that one.
///
/// See [`Allocator::next_wake`](crate::Allocator::next_wake) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// The start.
    pub const ZERO: Self = Self(0);
    /// The last moment, at which arithmetic saturates.
    pub const MAX: Self = Self(u64::MAX);

    /// The moment `millis` milliseconds after the start.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    /// The moment `secs` seconds after the start.
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.saturating_mul(1000))
    }

    /// Milliseconds since the start.
    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// Seconds since the start.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// The time since `earlier`, or zero if that is later.
    pub const fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

/// Rounds up to a millisecond, so that nothing ends early.
impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        let fraction = u64::from(span.subsec_nanos().div_ceil(1_000_000));
        let millis = span.as_secs().saturating_mul(1000).saturating_add(fraction);
        Self(self.0.saturating_add(millis))
    }
}

impl AddAssign<Duration> for Time {
    fn add_assign(&mut self, span: Duration) {
        *self = *self + span;
    }
}

/// A length of time in whole milliseconds, of which it has at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span(NonZeroU64);

impl Span {
    pub(crate) fn as_millis(self) -> u64 {
        self.0.get()
    }

    /// When it is over, if it begins at `start`.
    #[inline]
    pub(crate) fn after(self, start: Time) -> Time {
        Time(start.0.saturating_add(self.as_millis()))
    }

    pub(crate) fn check(self) -> Result<()> {
        if Duration::from(self) > MAX_DURATION {
            let limit = MAX_DURATION.as_secs();
            bail!(
                LimitExceeded,
                "the duration is above the limit of {limit} s; leave it out for a task that never ends"
            );
        }
        Ok(())
    }

    /// The time from `start` to `end`, but no more than a duration can be.
    pub(crate) fn between(start: Time, end: Time) -> Self {
        end.duration_since(start).min(MAX_DURATION).into()
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(NonZeroU64::new((Time::ZERO + duration).0).unwrap_or(NonZeroU64::MIN))
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_millis(span.as_millis())
    }
}

/// When something is expected to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum When {
    /// At once. This sorts before `At(now)`, which waits for the tasks that are expected to end
    /// now.
    Now,
    /// At this time, once all that is expected to end by then has ended.
    At(Time),
    Never,
}

impl When {
    /// The end of something that begins at this moment, and lasts for `duration` or for ever.
    #[inline]
    pub(crate) fn plus(self, duration: Option<Span>, now: Time) -> Self {
        match (self, duration) {
            (Self::Now, Some(duration)) => Self::At(duration.after(now)),
            (Self::At(start), Some(duration)) => Self::At(duration.after(start).max(now)),
            _ => Self::Never,
        }
    }

    /// The first moment that is later.
    pub(crate) fn just_after(self, now: Time) -> Self {
        match self {
            Self::Now => Self::At(now),
            Self::At(Time::MAX) | Self::Never => Self::Never,
            Self::At(time) => Self::At(Time(time.0 + 1)),
        }
    }

    pub(crate) fn time(self) -> Option<Time> {
        match self {
            Self::At(time) => Some(time),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_rounds_up_and_saturates() {
        assert_eq!(Time::ZERO + Duration::from_nanos(1), Time::from_millis(1));
        assert_eq!(
            Time::from_secs(1) + Duration::from_millis(1500),
            Time::from_millis(2500)
        );
        assert_eq!(Time::from_secs(1) + Duration::MAX, Time::MAX);
    }
}
