//! A batch with parts or a topology, in a cycle: which agents are worth laying it out over.

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::first_fit::Search;
use super::layout::{Layout, NoPlan, first_plan};
use super::place::{Plan, by_name};
use super::plan::Planner;
use super::ranking::CANDIDATES;
use crate::index::{ClassIx, ClusterRef, CohortIx, Index, Prospect, Reach, Scope};
use crate::spec::RequestIx;
use crate::value::AgentIx;

impl Planner<'_> {
    /// Finds places for the batch. It parks the class if no plan is possible even without filters
    /// and quota.
    pub(super) fn plan_shaped(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
    ) -> Option<Plan> {
        let member = self.state.requests[request].member;
        let is_unhindered = reach == Reach::Anywhere && !self.state.filters.member_has_any(member);
        let class = index.queues.class(request);
        // A uniform batch comes here only for tainted agents. Parking it here would lose its leads.
        if index.batch(request).as_uniform().is_none()
            && let Some(short) = self.short_demand(index, class)
        {
            index
                .classes
                .park_shaped(class, Some(short), &index.catalog);
            return None;
        }
        let plan = match self.plan_in_one_domain(index, request, reach, is_unhindered) {
            Some(decided) => decided,
            None => {
                let agents = self.gather(index, request, reach, |_| true);
                self.arrange(index, request, agents, reach)
            }
        };
        if plan == Err(NoPlan::Impossible) && is_unhindered {
            index.classes.park_shaped(class, None, &index.catalog);
        }
        self.has_given_up |= plan == Err(NoPlan::GaveUp);
        plan.ok().map(|plan| by_name(self.state, &plan))
    }

    /// Finds a demand that has too few places in the whole cluster even by itself, ignoring filters
    /// and quota. In a busy cluster most batches have one, which saves laying them out.
    fn short_demand(&mut self, index: &mut Index, class: ClassIx) -> Option<usize> {
        let demands = index.classes[class].batch.demands.len();
        // A launcher usually comes before its workers, and is seldom what is short.
        (0..demands).rev().find(|&at| {
            let mut search = Search::for_demand(index, class, at).indifferent();
            let mut missing = index.classes[class].batch.demands[at].count;
            while missing > 0
                && let Some(agent) = search.peek(self.state, index, &mut self.agents_visited)
            {
                search.pass(agent);
                let fit = self
                    .cluster(index)
                    .fit(&index.classes[class].batch.demands[at], agent);
                missing -= fit.count(&index.stocks[agent].free, missing);
            }
            missing > 0
        })
    }

    /// Tries the domains that could take the batch, without looking at the agents of the others.
    /// Returns `None` if the caller must still search the whole cluster.
    fn plan_in_one_domain(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
        is_unhindered: bool,
    ) -> Option<Result<Plan, NoPlan>> {
        let state = self.state;
        let topology = state.requests[request].spec.topology.as_deref()?;
        let attribute = topology.narrowing()?;
        let is_bound = topology.within.is_some();
        let layout = Layout::new(self.cluster(index), request);
        let home = layout.home(attribute);
        let lead = layout.lead().clone();
        let tightness = layout.tightness();
        drop(layout);

        let domains_of = |index: &Index, agents: Vec<AgentIx>| {
            let values = agents
                .into_iter()
                .filter_map(|it| state.agents[it].attributes().get(attribute));
            BTreeSet::from_iter(values.filter_map(|value| index.lineup.domain(attribute, value)))
        };
        let is_woken =
            index.classes[index.queues.class(request)].prospect == Prospect::WokenIn(index.round);
        let plan = if let Some(home) = home {
            self.arrange_in(index, request, index.lineup.domain(attribute, home), reach)
        } else if is_woken
            && is_bound
            && index.lineup.len(Scope::Awake) < index.lineup.domain_count(attribute)
        {
            // The batch fitted no domain when it was parked, so only those with an awake agent
            // matter.
            let awake = index.lineup.iter(Scope::Awake).collect();
            self.arrange_in(index, request, domains_of(index, awake), reach)
        } else if is_bound
            && !index.remembers_places_for(&lead)
            && let Some(agents) = self.few_with_a_place(index, request, lead.part, attribute)
        {
            self.arrange_in(index, request, domains_of(index, agents), reach)
        } else if is_unhindered {
            let domains =
                index.places_by_domain(attribute, &lead, state.agents.len(), |index, agent| {
                    self.agents_visited += 1;
                    let places = state.agents[agent]
                        .fit(&lead.shape, &lead.devices)
                        .count(&index.stocks[agent].free, u64::MAX);
                    let suits = || {
                        ClusterRef { state, index }
                            .eligible(&lead, None, agent)
                            .is_ok()
                    };
                    if places > 0 && suits() { places } else { 0 }
                });
            let large_enough = domains
                .iter()
                .enumerate()
                .filter(|(_, (_, places))| *places >= lead.count);
            let keyed = large_enough.map(|(by_value, &(cohort, places))| {
                Reverse((tightness(places), by_value, cohort))
            });
            // The first domain nearly always serves, so a heap saves sorting the rest.
            let mut tightest = BinaryHeap::from_iter(keyed);
            first_plan(
                std::iter::from_fn(|| tightest.pop()),
                |Reverse((.., cohort))| self.arrange_in(index, request, [cohort], reach),
            )
        } else {
            return None;
        };
        (is_bound || plan.is_ok()).then_some(plan)
    }

    /// All the agents on which a task of one part fits, unless there are so many that counting the places
    /// of every domain of `attribute` costs less than laying the batch out in theirs.
    fn few_with_a_place(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        part: u8,
        attribute: &str,
    ) -> Option<Vec<AgentIx>> {
        let most = index.lineup.domain_count(attribute) / 4;
        let demand = index
            .batch(request)
            .demands
            .iter()
            .position(|it| it.part == part)?;
        let mut search =
            Search::for_demand(index, index.queues.class(request), demand).indifferent();
        let mut agents = Vec::new();
        while let Some(agent) = search.peek(self.state, index, &mut self.agents_visited) {
            (agents.len() < most).then_some(())?;
            search.pass(agent);
            agents.push(agent);
        }
        Some(agents)
    }

    /// Like [`gather`](Self::gather) without repeats, for a hold. Most holds find no agent, so that
    /// result is remembered.
    pub(super) fn with_a_place(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        admits: impl Fn(AgentIx) -> bool,
    ) -> Vec<AgentIx> {
        let class = index.queues.class(request);
        let handle = index.classes.handle(class);
        if self.placeless.contains(&handle) {
            return Vec::new();
        }
        let may_have_any = Cell::new(
            self.state
                .filters
                .member_has_any(self.state.requests[request].member),
        );
        let pinned = std::mem::take(&mut self.pinned);
        let mut agents = self.gather(index, request, Reach::Anywhere, |agent| {
            may_have_any.set(true);
            admits(agent) && !pinned.contains_key(&agent)
        });
        self.pinned = pinned;
        if !may_have_any.get() {
            self.placeless.insert(handle);
        }
        agents.sort_by_key(|&agent| self.state.agents[agent].name());
        agents.dedup();
        agents
    }

    /// The agents that `admits` accepts and a task of the batch fits on. It leaves out those that a
    /// layout would never reach.
    pub(super) fn gather(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
        admits: impl Fn(AgentIx) -> bool,
    ) -> Vec<AgentIx> {
        let state = self.state;
        let class = index.queues.class(request);
        let member = state.requests[request].member;
        let tasks = index.batch(request).len();
        let topology = state.requests[request].spec.topology.as_deref();
        // One spread task goes no further than the first agent of a domain that has the fewest of all.
        let lone_spread = topology.filter(|topology| tasks == 1 && topology.narrowing().is_none());
        let lone_spread = lone_spread
            .and_then(|topology| topology.spread.as_ref())
            .map(|spread| {
                let job = index.jobs.get(member, &state.requests[request].spec.key);
                let placed = job
                    .map(|job| job.by_domain(state, &spread.attribute))
                    .unwrap_or_default();
                let is_everywhere = placed.len() >= index.lineup.domain_count(&spread.attribute);
                let fewest = placed.values().copied().min().filter(|_| is_everywhere);
                move |agent: AgentIx| {
                    let value = state.agents[agent].attributes().get(&spread.attribute);
                    value.and_then(|value| placed.get(value).copied()) == fewest
                }
            });
        let most = match topology {
            None if index.lineup.has_ladder() => tasks + CANDIDATES as u64,
            None => tasks,
            Some(_) => u64::MAX,
        };

        let mut agents = Vec::new();
        for demand in 0..index.batch(request).demands.len() {
            let mut search = Search::for_demand(index, class, demand);
            let mut found = 0;
            while found < most
                && let Some(agent) = search.peek(state, index, &mut self.agents_visited)
            {
                search.pass(agent);
                let suits = self.cluster(index).eligible(
                    &index.batch(request).demands[demand],
                    Some(member),
                    agent,
                );
                if suits.is_ok() && reaches(index, reach, agent) && admits(agent) {
                    agents.push(agent);
                    found += 1;
                    if lone_spread
                        .as_ref()
                        .is_some_and(|has_fewest| has_fewest(agent))
                    {
                        break;
                    }
                }
            }
        }
        agents
    }

    fn arrange_in(
        &mut self,
        index: &Index,
        request: RequestIx,
        cohorts: impl IntoIterator<Item = CohortIx>,
        reach: Reach,
    ) -> Result<Plan, NoPlan> {
        let agents = Vec::from_iter(
            cohorts
                .into_iter()
                .flat_map(|cohort| index.lineup.open_in(cohort)),
        );
        self.agents_visited += agents.len() as u64;
        self.arrange(index, request, agents, reach)
    }

    fn arrange(
        &self,
        index: &Index,
        request: RequestIx,
        mut agents: Vec<AgentIx>,
        reach: Reach,
    ) -> Result<Plan, NoPlan> {
        let batch = index.batch(request);
        let has_place = |agent| {
            batch
                .tasks()
                .any(|(shape, _)| index.stocks[agent].free.resources.contains(shape))
        };
        agents.retain(|&agent| reaches(index, reach, agent) && has_place(agent));
        index.lineup.sort(&mut agents, &self.state.agents);
        agents.dedup();
        let by_load = index.lineup.spreads()
            && batch
                .topology()
                .is_none_or(|topology| topology.near.is_empty());
        Layout::new(self.cluster(index), request)
            .dealing_by_load(by_load)
            .ranking()
            .arrange(&agents, |agent| Cow::Borrowed(&index.stocks[agent].free))
    }
}

pub(super) fn reaches(index: &Index, reach: Reach, agent: AgentIx) -> bool {
    reach == Reach::Anywhere || index.stocks[agent].is_tainted
}
