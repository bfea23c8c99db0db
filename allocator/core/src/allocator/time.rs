use std::time::Duration;

use super::facade::Allocator;
use crate::state::User;
use crate::value::{Quantities, Result, Role, TaskId, Time};

/// # Durations and past use
impl Allocator {
    /// Changes how long a task is expected to run, counted from its start. With `None`, that is
    /// guessed. See [`Request::duration`](crate::Request::duration).
    ///
    /// ```
    /// # use {offerwheel::*, std::time::Duration};
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// # let task = RunningTask::new(jobs, ml.clone(), Task::new("train", "gpus:8".parse()?));
    /// # let task = allocator.add_task(agent, task)?;
    /// // `task` holds all eight gpus of `agent`, for the framework `jobs` in the role `ml`.
    /// let hour = Duration::from_secs(3600);
    /// allocator.set_duration(task, Some(hour))?;
    /// assert_eq!(allocator.task(task).unwrap().duration(), Some(hour));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the task has ended, or the duration is above
    /// [`MAX_DURATION`](crate::limits::MAX_DURATION).
    pub fn set_duration(&mut self, task: TaskId, duration: Option<Duration>) -> Result<()> {
        self.change(|cluster| {
            let task = cluster.state().tasks.resolve(task)?;
            cluster.set_duration(task, duration.map(Into::into))
        })
    }

    /// The fading average at `now` of what the tasks of the role's own members have held. It is
    /// empty without a [half-life](crate::Config::usage_half_life).
    ///
    /// Calls that take no time count a task as starting or ending at the last time that was given,
    /// so call [`advance`](Self::advance) before them.
    ///
    /// ```
    /// # use {offerwheel::*, std::time::Duration};
    /// let day = Duration::from_secs(86_400);
    /// let mut allocator = Allocator::new(Config::new().usage_half_life(day));
    /// let ml: Role = "ml".parse()?;
    /// let jobs = allocator.add_framework(Framework::new("jobs"))?;
    /// let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// let task = Task::new("train", "gpus:8".parse()?);
    /// let task = allocator.add_task(agent, RunningTask::new(jobs, ml.clone(), task))?;
    ///
    /// allocator.advance(Time::ZERO + day);
    /// allocator.release(task)?;
    /// assert_eq!(allocator.past_use(&ml, Time::ZERO + 2 * day), "gpus:2".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn past_use(&self, role: &Role, now: Time) -> Quantities {
        let state = self.cluster().state();
        let history = state.roles.find(role).map(User::Role);
        let history = history.and_then(|user| state.past_use.histories.get(&user));
        let (Some(mut history), Some(half_life)) = (history.cloned(), state.config.usage_half_life)
        else {
            return Quantities::new();
        };
        history.advance(now.max(state.now), half_life);
        history.rounded()
    }

    /// Replaces the role's own [past use](Self::past_use), as of now. Use it after a restart, or to
    /// forgive a team.
    ///
    /// # Errors
    /// If there is no half-life, or a name is not a scalar in this cluster.
    pub fn set_past_use(&mut self, role: &Role, past_use: Quantities) -> Result<()> {
        self.change(|cluster| cluster.set_past_use(role, &past_use))
    }
}
