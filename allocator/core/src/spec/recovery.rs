//! The wait for agents after a restart.

use std::time::Duration;

/// How long to wait for agents after a restart. See
/// [`Allocator::recover`](crate::Allocator::recover).
///
/// See [`Allocator::recover`](crate::Allocator::recover) for an example.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Recovery {
    pub(crate) expected_agents: usize,
    pub(crate) fraction: f64,
    pub(crate) timeout: Duration,
}

impl Recovery {
    /// Waits for all of `expected_agents`, for at most ten minutes.
    pub fn new(expected_agents: usize) -> Self {
        Self {
            expected_agents,
            fraction: 1.0,
            timeout: Duration::from_secs(600),
        }
    }

    /// The part of the expected agents to wait for, from 0 to 1.
    pub fn fraction(self, fraction: f64) -> Self {
        Self { fraction, ..self }
    }

    /// The longest wait.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn is_met_by(&self, agents: usize) -> bool {
        agents >= self.expected_agents
            || agents as f64 / self.expected_agents as f64 >= self.fraction
    }
}
