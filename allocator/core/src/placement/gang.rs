//! Places for a batch of equal tasks, all at once or none.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::first_fit::Search;
use super::place::{Place, Plan};
use super::plan::Planner;
use super::ranking::Ranker;
use crate::index::{ClusterRef, Index, Prospect};
use crate::spec::RequestIx;
use crate::value::{AgentIx, Resources};

/// The places that a gang has found so far, in the order of the pass.
#[derive(Default)]
struct Gathered {
    /// The places on agents that its subscription has not filtered.
    plan: Plan,
    places: u64,
    /// The agents with a place, filtered or not. A class is shared, so it cannot remember one
    /// subscription's filters.
    leads: Vec<AgentIx>,
    places_at_leads: u64,
}

impl Planner<'_> {
    /// Finds places for a whole gang. If the cluster has too few, it parks the class, which
    /// remembers those that there are.
    pub(super) fn plan_gang(&mut self, index: &mut Index, request: RequestIx) -> Option<Plan> {
        let class = index.queues.class(request);
        let batch = index.classes[class].batch.demands[0].count;
        let is_woken = index.classes[class].prospect == Prospect::WokenIn(index.round);

        let mut found = Gathered::default();
        let mut search = Search::new(index, class, is_woken);
        while !found.is_enough(index, batch)
            && let Some(agent) = search.peek(self.state, index, &mut self.agents_visited)
        {
            found.add(self.cluster(index), request, agent);
            search.pass(agent);
        }
        if is_woken {
            let at_most = index.classes[class].places_at_leads + found.places_at_leads;
            if at_most < batch {
                let mut leads = index.classes.take_leads(class);
                leads.append(&mut found.leads);
                index.classes.park(class, leads, at_most);
                return None;
            }
            found.leads.extend(&index.classes[class].leads);
            found = self.gather_among(self.cluster(index), request, found.leads);
        }

        if found.places_at_leads < batch {
            index
                .classes
                .park(class, found.leads, found.places_at_leads);
            return None;
        }
        let surplus = found.places.checked_sub(batch)?;
        if index.lineup.spreads() {
            let shape = &index.classes[class].batch.demands[0].shape;
            return Some(deal_by_load(self.cluster(index), shape, found.plan, batch));
        }

        found.plan.last_mut()?.count -= surplus;
        Some(found.plan)
    }

    /// The places that rank best among the candidates and the `first` ones. Those alone must be
    /// enough for the gang.
    pub(super) fn best_places(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        first: &[Place],
    ) -> Plan {
        let member = self.state.requests[request].member;
        let class = index.queues.class(request);
        let search = Search::new(index, class, false).indifferent();
        let mut agents = self.candidates(index, class, Some(member), search);
        agents.extend(first.iter().map(|place| place.agent));
        index.lineup.sort(&mut agents, &self.state.agents);
        agents.dedup();

        let cluster = self.cluster(index);
        let demand = index.demand(request);
        let ranker = Ranker::new(cluster, demand);
        agents.sort_by_cached_key(|&agent| ranker.rank(agent, &index.stocks[agent].free));
        let mut missing = demand.count;
        let take = |agent| {
            let count = cluster
                .fit(demand, agent)
                .count(&index.stocks[agent].free, missing);
            missing -= count;
            (count > 0).then(|| Place::of(demand, agent, count))
        };
        agents.into_iter().map_while(take).collect()
    }

    /// Counts the places on `agents` again, since some may have filled up or gone.
    fn gather_among(
        &mut self,
        cluster: ClusterRef<'_>,
        request: RequestIx,
        mut agents: Vec<AgentIx>,
    ) -> Gathered {
        let index = cluster.index;
        let demand = cluster.index.demand(request);
        self.agents_visited += agents.len() as u64;
        agents.retain(|&agent| {
            index.stocks[agent].active && cluster.fit(demand, agent).fits(&index.stocks[agent].free)
        });
        index.lineup.sort(&mut agents, &self.state.agents);
        agents.dedup();
        agents.sort_by_key(|&agent| cluster.is_avoided(&demand.shape, agent));
        let mut found = Gathered::default();
        for agent in agents {
            if found.is_enough(index, demand.count) {
                break;
            }
            if cluster.eligible(demand, None, agent).is_ok() {
                found.add(cluster, request, agent);
            }
        }
        found
    }
}

impl Gathered {
    /// Adds an agent that suits the gang, filters aside, and has its shape free.
    fn add(&mut self, cluster: ClusterRef<'_>, request: RequestIx, agent: AgentIx) {
        let member = cluster.state.requests[request].member;
        let demand = cluster.index.demand(request);
        let free = &cluster.index.stocks[agent].free;
        let places = cluster.fit(demand, agent).count(free, demand.count);
        if !cluster.refuses(member, agent, &demand.shape) || demand.shape.is_empty() {
            self.plan.push(Place::of(demand, agent, places));
            self.places += places;
        }
        self.leads.push(agent);
        self.places_at_leads += places;
    }

    /// Whether the search can stop, as further agents would get no task. When spreading, each task
    /// may want an agent of its own.
    fn is_enough(&self, index: &Index, batch: u64) -> bool {
        match index.lineup.spreads() {
            true => self.plan.len() as u64 >= batch,
            false => self.places >= batch,
        }
    }
}

/// Deals `wanted` tasks one at a time to the least loaded agent of `places` that can take one more.
pub(super) fn deal_by_load(
    cluster: ClusterRef<'_>,
    shape: &Resources,
    places: Plan,
    wanted: u64,
) -> Plan {
    let seat = |at: usize, taken: u64| {
        let agent = places[at].agent;
        let record = &cluster.state.agents[agent];
        let left = cluster.index.stocks[agent]
            .free
            .resources
            .saturating_sub(&shape.times(taken));
        let load = record.total().load_with(&left).to_bits();
        Reverse((cluster.is_avoided(shape, agent), load, record.name(), at))
    };
    let mut emptiest: BinaryHeap<_> = (0..places.len()).map(|at| seat(at, 0)).collect();
    let mut plan: Plan = places
        .iter()
        .map(|&place| Place { count: 0, ..place })
        .collect();
    for _ in 0..wanted {
        let Reverse((.., at)) = emptiest.pop().expect("places for the whole gang");
        plan[at].count += 1;
        if plan[at].count < places[at].count {
            emptiest.push(seat(at, plan[at].count));
        }
    }
    plan.retain(|place| place.count > 0);
    plan
}
