//! Durations, and whether they are clear of maintenance.

use std::time::Duration;

use offerwheel::limits::MAX_DURATION;
use offerwheel::{ErrorKind, Time};

use super::state::{Model, Request};
use super::{Outcome, require};

impl Model {
    pub(super) fn set_duration(&mut self, key: u64, duration: Option<Duration>) -> Outcome {
        let index = self.tasks.iter().position(|task| task.spec.key == key);
        let index = index.ok_or(ErrorKind::UnknownTask)?;
        check_duration(duration)?;
        self.tasks[index].spec.duration = duration.map(at_least_a_tick);
        Ok(())
    }

    /// Whether a task of the request that started then would run into the agent's window.
    pub(super) fn meets_window(&self, request: &Request, agent: &str, start: Time) -> bool {
        let Some(window) = self.agents[agent].window else {
            return false;
        };
        let duration = at_least_a_tick(request.spec.duration.unwrap_or_default());
        window.start() < start + duration
            && window
                .duration()
                .is_none_or(|length| start < window.start() + length)
    }
}

pub(super) fn check_duration(duration: Option<Duration>) -> Outcome {
    require(
        duration.is_none_or(|duration| duration <= MAX_DURATION),
        ErrorKind::LimitExceeded,
    )
}

pub(super) fn at_least_a_tick(duration: Duration) -> Duration {
    duration.max(Duration::from_millis(1))
}
