use super::facade::Allocator;
use crate::advice::{self, Census, Explanation};
use crate::spec::{Advice, EndReason};
use crate::state::MemberIx;
use crate::value::{AgentId, FrameworkId, Key, Result, Role, TaskId, Time};

/// # Advice
impl Allocator {
    /// Why a cycle at `now` would offer the subscription nothing on `agent`, or that it would.
    ///
    /// While nothing has changed since the last cycle and nothing is held, this is a few checks.
    /// Otherwise it runs the cycle on a copy of the indexes, whose size follows the agents and
    /// requests. If a timer is due, it copies the tasks and filters too.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.deactivate_agent(agent)?;
    /// let why = allocator.explain(web, &eng, agent, Time::ZERO)?;
    /// assert_eq!(why.reason(), Reason::AgentInactive);
    ///
    /// let census = allocator.explain_all(web, &eng, Time::ZERO)?;
    /// assert_eq!(census.to_string(), "of 1 agent: 1 agent_inactive");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the framework does not subscribe to the role.
    pub fn explain(
        &self,
        framework: FrameworkId,
        role: &Role,
        agent: AgentId,
        now: Time,
    ) -> Result<Explanation> {
        let cluster = self.cluster();
        let member = self.subscription(framework, role)?;
        Ok(advice::explain(
            cluster,
            member,
            cluster.state().agents.resolve(agent)?,
            now,
        ))
    }

    /// Like [`explain`](Self::explain), as a count of all agents by reason.
    ///
    /// See [`explain`](Self::explain) for an example.
    pub fn explain_all(&self, framework: FrameworkId, role: &Role, now: Time) -> Result<Census> {
        let cluster = self.cluster();
        let member = self.subscription(framework, role)?;
        Ok(advice::census(cluster, member, now))
    }

    /// Why a cycle at `now` would offer one request nothing anywhere, or that it would. Of the
    /// reasons that apply, it gives the one to act on: [`NeverFits`](crate::Reason::NeverFits)
    /// before [`Limit`](crate::Reason::Limit), and that before
    /// [`NothingFree`](crate::Reason::NothingFree).
    ///
    /// It looks at every agent a few times, on top of what [`explain`](Self::explain) costs.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// // `agent` has eight gpus, and the framework `jobs` makes requests in the role `ml`.
    /// allocator.set_quota(&ml, Quota::new().limits("gpus:6".parse()?))?;
    /// allocator.request(jobs, &ml, Request::new("train", "gpus:8".parse()?, 1))?;
    ///
    /// let why = allocator.explain_request(jobs, &ml, "train", Time::ZERO)?;
    /// assert_eq!(why.reason(), Reason::Limit);
    /// assert_eq!(why.shortfall(), Some(("gpus", Amount::from_units(2))));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the framework does not subscribe to the role.
    pub fn explain_request(
        &self,
        framework: FrameworkId,
        role: &Role,
        request: impl Into<Key>,
        now: Time,
    ) -> Result<Explanation> {
        let cluster = self.cluster();
        let member = self.subscription(framework, role)?;
        Ok(advice::explain_request(
            cluster,
            member,
            &request.into(),
            now,
        ))
    }

    /// Names tasks whose end would make room for requests that cannot be met, where the requester
    /// is under its guarantee or its fair share, or its own tasks have a lower priority.
    ///
    /// The allocator never ends a task. To follow a piece of advice, [`commit`](Self::commit) to
    /// it, stop its victims, and [`release`](Self::release) each once it has stopped.
    ///
    /// While any request waits, this looks at every task, on top of what [`explain`](Self::explain)
    /// costs. Call it every few seconds, not every cycle. `docs/reclaim.md` in the repository has
    /// the rules, and the proof that following them comes to rest.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// # let task = RunningTask::new(jobs, ml.clone(), Task::new("train", "gpus:8".parse()?));
    /// # let task = allocator.add_task(agent, task)?;
    /// // `task` holds all eight gpus of `agent`, for the framework `jobs` in the role `ml`.
    /// allocator.request(jobs, &ml, Request::new("urgent", "gpus:8".parse()?, 1).priority(1))?;
    /// allocator.allocate(Time::ZERO);
    ///
    /// let advice = allocator.reclaim(Time::ZERO).remove(0);
    /// assert_eq!(advice.placements()[0].reason(), Some(ReclaimReason::Priority));
    /// allocator.commit(&advice, Time::ZERO)?;
    /// for victim in advice.victims() {
    ///     // A scheduler stops the task first.
    ///     allocator.release(victim.id())?;
    /// }
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use = "this only gives advice"]
    pub fn reclaim(&self, now: Time) -> Vec<Advice> {
        self.reclaim_counting_work(now).0
    }

    /// Like [`reclaim`](Self::reclaim), and also returns the work that counts towards
    /// `MAX_RECLAIM_WORK`, for the benchmarks to guard.
    #[doc(hidden)]
    pub fn reclaim_counting_work(&self, now: Time) -> (Vec<Advice>, u64) {
        advice::reclaim(self.cluster(), now)
    }

    /// Promises to follow `advice`. Its victims count as ending and are not named again, and what
    /// they free is kept for the request. Plain offers on its agents are rescinded. The owner of
    /// each victim gets a [`TaskEnding`](crate::Event::TaskEnding).
    ///
    /// See [`reclaim`](Self::reclaim) for an example.
    ///
    /// # Errors
    /// If the advice is stale: the request no longer wants those tasks or is not served, a victim
    /// has gone or is ending, an agent can no longer take the tasks, or a weight or quota has been
    /// set. Ask for new advice then.
    pub fn commit(&mut self, advice: &Advice, now: Time) -> Result<()> {
        self.change(|cluster| cluster.commit(std::slice::from_ref(advice), now))
    }

    /// Says that a task is being ended anyway, so that [`reclaim`](Self::reclaim) counts on its
    /// room and does not name it; or, with `false`, that a victim is spared after all.
    ///
    /// The owner of a task that was not ending gets a [`TaskEnding`](crate::Event::TaskEnding), so
    /// this is also how to ask for a task's end. Sparing takes that event back only if it has not
    /// been polled.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// # let task = RunningTask::new(jobs, ml.clone(), Task::new("train", "gpus:8".parse()?));
    /// # let task = allocator.add_task(agent, task)?;
    /// // `task` holds all eight gpus of `agent`, for the framework `jobs` in the role `ml`.
    /// allocator.set_ending(task, true)?;
    /// let Some(Event::TaskEnding(event)) = allocator.poll_event() else { panic!("no event") };
    /// assert_eq!(event.task().id(), task);
    /// assert_eq!(event.reason(), EndReason::SetEnding);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the task has been released, or has gone with its agent or framework.
    pub fn set_ending(&mut self, task: TaskId, ending: bool) -> Result<()> {
        self.change(|cluster| {
            let task = cluster.state().tasks.resolve(task)?;
            cluster.set_ending(task, ending.then_some(EndReason::SetEnding));
            Ok(())
        })
    }

    fn subscription(&self, framework: FrameworkId, role: &Role) -> Result<MemberIx> {
        let state = self.cluster().state();
        state.subscription(state.frameworks.resolve(framework)?, role)
    }
}
