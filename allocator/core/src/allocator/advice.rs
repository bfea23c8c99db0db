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
    pub fn explain_all(&self, framework: FrameworkId, role: &Role, now: Time) -> Result<Census> {
        let cluster = self.cluster();
        let member = self.subscription(framework, role)?;
        Ok(advice::census(cluster, member, now))
    }

    /// Why a cycle at `now` would offer one request nothing anywhere, or that it would. Of the
    /// reasons that apply, it gives the one to act on: [`NeverFits`](crate::Reason::NeverFits) before
    /// [`Limit`](crate::Reason::Limit), and that before [`NothingFree`](crate::Reason::NothingFree).
    ///
    /// It looks at every agent a few times, on top of what [`explain`](Self::explain) costs.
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
    #[must_use = "this only gives advice"]
    pub fn reclaim(&self, now: Time) -> Vec<Advice> {
        self.reclaim_counting_work(now).0
    }

    /// Also gives what counts towards `MAX_RECLAIM_WORK`, for the benchmarks to guard.
    #[doc(hidden)]
    pub fn reclaim_counting_work(&self, now: Time) -> (Vec<Advice>, u64) {
        advice::reclaim(self.cluster(), now)
    }

    /// Promises to follow `advice`. Its victims count as ending and are not named again, and what
    /// they free is kept for the request. Plain offers on its agents are rescinded. The owner of
    /// each victim gets a [`TaskEnding`](crate::Event::TaskEnding).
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
    /// The owner of a task that was not ending gets a [`TaskEnding`](crate::Event::TaskEnding), so this
    /// is also how to ask for a task's end. Sparing takes that event back only if it has not been polled.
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
