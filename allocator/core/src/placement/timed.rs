//! Plans that go by time: a hold's booking, backfill, and leaving agents that do not drain.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::layout::{Booking, Layout, Order};
use super::plan::{Plan, Planner, by_name};
use super::shaped::reaches;
use crate::index::{ClusterRef, Index, Reach, Search};
use crate::spec::RequestIx;

use crate::store::SlotSet;
use crate::value::{AgentIx, Resources, Time, When};

/// When the agents that have changed could first take a task of one class. What is expected to be
/// free only falls during a cycle, so all holds of the class can go by one look at each.
#[derive(Debug, Default)]
pub(super) struct Openings {
    seen: usize,
    first: BTreeSet<(When, AgentIx)>,
}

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
        changed: &[AgentIx],
    ) -> Option<Booking> {
        let staying = self.soonest(index, request, search, booked, Order::AsGiven, When::Never);
        let start = staying
            .as_ref()
            .map_or(When::Never, |booking| booking.start);
        if start == When::Now {
            return staying;
        }

        // Tasks that it has placed can open a domain to it, with no change to the agents there.
        let batch = index.batch(request);
        let is_tied = batch.owner.is_some() && batch.topology().is_some();
        let last_search_holds =
            index
                .waits
                .get(&request)
                .filter(|_| !is_tied)
                .is_some_and(|wait| {
                    wait.search.is_some_and(|last| search.is_within(&last))
                        && start <= wait.start.max(search.from).seen_at(index.now)
                });
        let is_one_task = batch.as_uniform().is_some_and(|demand| demand.count == 1);
        let hopeful = last_search_holds
            .then(|| self.open_before(index, request, changed, start))
            .filter(|hopeful| is_one_task || hopeful.is_empty());
        let all = || self.state.agents.iter().map(|(agent, _)| agent).collect();
        let agents = hopeful.unwrap_or_else(all);
        (self.soonest(index, request, search, &agents, Order::BusyFirst, start)).or(staying)
    }

    fn soonest(
        &mut self,
        index: &Index,
        request: RequestIx,
        search: &Search,
        agents: &[AgentIx],
        order: Order,
        before: When,
    ) -> Option<Booking> {
        if agents.is_empty() {
            return None;
        }
        self.agents_visited += agents.len() as u64;
        let is_open =
            |&agent: &AgentIx| index.stocks[agent].active && reaches(index, search.reach, agent);
        let agents = agents.iter().copied().filter(is_open);
        Layout::new(self.cluster(index), request)
            .ignoring_maintenance()
            .soonest(&mut self.forecast, search, agents, order, before)
    }

    /// Those of the `changed` agents that may have a place for the request before `start`.
    fn open_before(
        &mut self,
        index: &Index,
        request: RequestIx,
        changed: &[AgentIx],
        start: When,
    ) -> Vec<AgentIx> {
        let (cluster, class) = (self.cluster(index), index.queues.class(request));
        let openings = self
            .openings
            .entry(index.classes.handle(class))
            .or_default();
        let has_place = |free: &Resources| {
            index
                .batch(request)
                .tasks()
                .any(|(shape, _)| free.contains(shape))
        };
        for &agent in &changed[std::mem::replace(&mut openings.seen, changed.len())..] {
            self.agents_visited += 1;
            if index.stocks[agent].active && has_place(cluster.state.agents[agent].total()) {
                self.forecast.prepare(cluster, agent);
                openings
                    .first
                    .insert((self.forecast.timeline(agent).first_moment(has_place), agent));
            }
        }
        let sooner = openings
            .first
            .iter()
            .take_while(|(first, _)| *first < start);
        let mut agents = Vec::from_iter(sooner.map(|&(_, agent)| agent));
        agents.sort_unstable();
        agents.dedup();
        agents
    }

    /// Places for tasks that end at `end`, if one of them fits a booked agent.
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
        let booked = self.forecast.all_booked().map(|(agent, ..)| agent);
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
        let agents = agents.iter().map(|&agent| {
            (
                agent,
                Cow::Owned(drained(ClusterRef { state, index }, agent, old)),
            )
        });
        let plan = Layout::new(self.cluster(index), request).nearest_within(agents)?;
        Some(by_name(state, &plan))
    }
}

/// What `agent` has once all its tasks have ended but those that started by `old`.
pub(crate) fn drained(cluster: ClusterRef<'_>, agent: AgentIx, old: Time) -> Resources {
    let state = cluster.state;
    let is_old = |task| cluster.runs(task) && state.tasks[task].details.started <= old;
    state.left_on(agent, &state.tasks.used_on(agent, is_old))
}
