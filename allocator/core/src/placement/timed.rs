//! Plans that go by time: a hold's booking, backfill, and leaving agents that do not drain.

use std::borrow::Cow;

use super::layout::{Booking, Layout, Order};
use super::plan::{Plan, Planner, by_name};
use super::shaped::reaches;
use crate::index::{Index, Reach, Search};
use crate::spec::RequestIx;
use crate::state::State;
use crate::store::SlotSet;
use crate::value::{AgentIx, Resources, Time, When};

impl Planner<'_> {
    /// The soonest start for a hold. It stays on the agents that it has `booked` unless others are sooner.
    ///
    /// If its last search still holds, only the agents that have `changed` since can be.
    pub(crate) fn book(
        &mut self,
        index: &Index,
        request: RequestIx,
        search: &Search,
        booked: &[AgentIx],
        changed: &SlotSet<AgentIx>,
    ) -> Option<Booking> {
        let layout = Layout::new(self.cluster(index), request).ignoring_maintenance();
        let mut soonest = |agents: &mut dyn Iterator<Item = AgentIx>, order, before| {
            let agents = agents.inspect(|_| self.agents_visited += 1);
            let agents = agents
                .filter(|&agent| index.stocks[agent].active && reaches(index, search.reach, agent));
            layout.soonest(&mut self.forecast, search, agents, order, before)
        };
        let staying = soonest(&mut booked.iter().copied(), Order::AsGiven, When::Never);
        let start = staying
            .as_ref()
            .map_or(When::Never, |booking| booking.start);
        if start == When::Now {
            return staying;
        }

        let last_search_holds = index.waits.get(&request).is_some_and(|wait| {
            wait.search.is_some_and(|last| search.is_within(&last))
                && start <= wait.start.max(search.from).seen_at(index.now)
        });
        let is_one_task = index
            .batch(request)
            .as_uniform()
            .is_some_and(|demand| demand.count == 1);
        let sooner = if last_search_holds && (is_one_task || changed.is_empty()) {
            soonest(&mut changed.iter().copied(), Order::BusyFirst, start)
        } else {
            soonest(
                &mut self.state.agents.iter().map(|(agent, _)| agent),
                Order::BusyFirst,
                start,
            )
        };
        sooner.or(staying)
    }

    /// Places for tasks that end at `end`, if one of them fits an agent where something is set aside.
    pub(super) fn plan_backfill(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
        end: When,
    ) -> Option<Plan> {
        let (state, member) = (self.state, self.state.requests[request].member);
        let filterer = state.filters.member_has_any(member).then_some(member);
        let key = (index.classes.handle(index.queues.class(request)), filterer);
        if self
            .too_late
            .get(&key)
            .is_some_and(|&too_late| end >= too_late)
        {
            return None;
        }
        let plan = self.lay_out_backfill(index, request, reach, end);
        if plan.is_none() && reach == Reach::Anywhere {
            self.too_late.insert(key, end);
        }
        plan
    }

    fn lay_out_backfill(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
        end: When,
    ) -> Option<Plan> {
        let (state, member) = (self.state, self.state.requests[request].member);
        let booked = self.forecast.all_set_aside().map(|(agent, ..)| agent);
        let mut agents = Vec::from_iter(booked.filter(|&agent| reaches(index, reach, agent)));
        self.agents_visited += agents.len() as u64;
        let cluster = self.cluster(index);
        agents.retain(|&agent| {
            self.forecast.prepare(cluster, agent);
            let free = self.forecast.free_until(cluster, agent, end);
            let mut demands = index.batch(request).demands.iter();
            demands.any(|demand| {
                free.contains(&demand.shape)
                    && cluster.eligible(demand, Some(member), agent).is_ok()
            })
        });
        if agents.is_empty() {
            return None;
        }
        agents.sort_by_key(|&agent| state.agents[agent].name());

        let booked = SlotSet::from_iter(agents.iter().copied());
        let mut others = self.gather(index, request, reach);
        others.retain(|agent| !booked.contains(agent));
        index.lineup.sort(&mut others, &state.agents);
        others.dedup();
        agents.append(&mut others);
        let cluster = self.cluster(index);
        let plan = Layout::new(cluster, request).arrange(&agents, |agent| {
            self.forecast.free_until(cluster, agent, end)
        });
        plan.ok().map(|plan| by_name(state, &plan))
    }

    /// The slots that lack least without waiting for a task that started by `old`.
    pub(super) fn plan_draining(
        &mut self,
        index: &Index,
        request: RequestIx,
        old: Time,
        agents: &[AgentIx],
    ) -> Option<Plan> {
        let state = self.state;
        self.agents_visited += agents.len() as u64;
        let agents = agents
            .iter()
            .map(|&agent| (agent, Cow::Owned(drained(state, agent, old))));
        let plan = Layout::new(self.cluster(index), request).nearest_within(agents)?;
        Some(by_name(state, &plan))
    }
}

/// What `agent` has once all its tasks have ended but those that started by `old`.
pub(crate) fn drained(state: &State, agent: AgentIx, old: Time) -> Resources {
    let is_old = |task| state.tasks[task].details.started <= old;
    state.left_on(agent, &state.tasks.used_on(agent, is_old))
}
