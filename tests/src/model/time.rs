//! Durations: when things are expected to end, and whether that is clear of maintenance.

use std::time::Duration;

use offerwheel::limits::MAX_DURATION;
use offerwheel::{ErrorKind, Time};

use super::state::{Model, Request};
use super::{Outcome, require};
use crate::items::times;

impl Model {
    pub(super) fn set_duration(&mut self, key: u64, duration: Option<Duration>) -> Outcome {
        let index = self.tasks.iter().position(|task| task.spec.key == key);
        let index = index.ok_or(ErrorKind::UnknownTask)?;
        check_duration(duration)?;
        self.tasks[index].spec.duration = duration.map(at_least_a_tick);
        Ok(())
    }

    pub(crate) fn has_durations(&self) -> bool {
        let mut fills = self.offers.iter().flat_map(|offer| offer.fills.values());
        self.tasks.iter().any(|task| task.spec.duration.is_some())
            || self
                .requests
                .iter()
                .any(|request| request.spec.duration.is_some())
            || fills.any(|fill| fill.duration.is_some())
    }

    /// The cluster without the tasks, running or on offer, that are expected to have ended by `time`.
    pub(super) fn expected_at(&self, time: Time) -> Model {
        let has_ended = |start: Time, duration: Option<Duration>| {
            duration.is_some_and(|duration| start + duration <= time)
        };
        let mut then = self.clone();
        then.tasks
            .retain(|task| !has_ended(task.started, task.spec.duration));
        for offer in &mut then.offers {
            for fill in offer
                .fills
                .values()
                .filter(|fill| has_ended(self.now, fill.duration))
            {
                offer.resources = offer
                    .resources
                    .saturating_sub(&times(&fill.shape, fill.count));
            }
        }
        then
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
