//! Durations: when things are expected to end, and whether that is clear of maintenance.

use std::borrow::Cow;
use std::time::Duration;

use offerwheel::limits::MAX_DURATION;
use offerwheel::{ErrorKind, Time};

use super::state::{Fill, Model, Request, Task};
use super::{Outcome, require};

/// A point in the expected future.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    pub(crate) time: Time,
    /// Whether it comes after all that can start at once at that time.
    pub(super) is_overdue: bool,
}

impl Moment {
    pub(super) const NEVER: Self = Self::at(Time::MAX);

    pub(super) const fn at(time: Time) -> Self {
        Self {
            time,
            is_overdue: false,
        }
    }

    /// When something that starts now ends.
    pub(super) fn after(self, duration: Option<Duration>) -> Self {
        duration.map_or(Self::NEVER, |duration| Self::at(self.time + duration))
    }
}

impl Model {
    pub(super) fn set_duration(&mut self, key: u64, duration: Option<Duration>) -> Outcome {
        let index = self.tasks.iter().position(|task| task.spec.key == key);
        let index = index.ok_or(ErrorKind::UnknownTask)?;
        check_duration(duration)?;
        self.tasks[index].spec.duration = duration.map(at_least_a_tick);
        Ok(())
    }

    pub(super) fn at_once(&self) -> Moment {
        Moment::at(self.now)
    }

    /// When overdue tasks are expected to end.
    pub(super) fn any_moment(&self) -> Moment {
        Moment {
            is_overdue: true,
            ..self.at_once()
        }
    }

    pub(super) fn end_of_task(&self, task: &Task) -> Moment {
        (Moment::at(task.started).after(task.spec.duration)).max(self.any_moment())
    }

    pub(super) fn end_of_fill(&self, fill: &Fill) -> Moment {
        self.at_once().after(fill.duration)
    }

    /// Whether a task of the request that started then would run into the agent's window.
    pub(super) fn meets_window(&self, request: &Request, agent: &str, start: Moment) -> bool {
        let (Some(window), Some(duration)) = (self.agents[agent].window, request.spec.duration)
        else {
            return false;
        };
        window.start() < start.time + duration && start < self.end_of_window(agent)
    }

    pub(super) fn end_of_window(&self, agent: &str) -> Moment {
        (self.agents[agent].window).map_or(Moment::NEVER, |window| {
            Moment::at(window.start()).after(window.duration())
        })
    }

    pub(super) fn without_windows(&self) -> Cow<'_, Model> {
        let mut model = Cow::Borrowed(self);
        if self.agents.values().any(|agent| agent.window.is_some()) {
            for agent in model.to_mut().agents.values_mut() {
                agent.window = None;
            }
        }
        model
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
