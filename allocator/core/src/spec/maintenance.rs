use std::time::Duration;

use crate::value::{Time, When};

/// When an agent will be down. The allocator passes it on to frameworks, and keeps requests with
/// a [duration](crate::Request::duration) out of it.
///
/// See [`Allocator::set_maintenance`](crate::Allocator::set_maintenance) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Window {
    start: Time,
    duration: Option<Duration>,
}

impl Window {
    /// A window that opens at `start`, with no known end.
    pub fn new(start: Time) -> Self {
        Self {
            start,
            duration: None,
        }
    }

    /// Sets how long it lasts.
    pub fn lasting(self, duration: Duration) -> Self {
        Self {
            duration: Some(duration),
            ..self
        }
    }

    /// When it begins.
    pub fn start(&self) -> Time {
        self.start
    }

    /// How long it lasts, if that is known.
    pub fn duration(&self) -> Option<Duration> {
        self.duration
    }

    pub(crate) fn end(&self) -> When {
        self.duration
            .map_or(When::Never, |duration| When::At(self.start + duration))
    }

    /// Whether the window overlaps the time from `start` up to `end`.
    pub(crate) fn overlaps(&self, start: Time, end: When) -> bool {
        When::At(start) < self.end() && When::At(self.start) < end
    }
}

/// A framework's answer to an [`InverseOffer`](crate::InverseOffer).
///
/// See [`Allocator::set_maintenance`](crate::Allocator::set_maintenance) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Answer {
    /// It can leave the agent in time.
    Accept,
    /// It cannot leave the agent in time.
    Decline,
}
