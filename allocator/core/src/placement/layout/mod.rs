//! Laying out any batch, whatever its parts and its topology, over any availability.
//!
//! It reads the cluster and remembers nothing, so it serves cycles and questions alike. Its cost
//! follows the agents that it is given.

mod domains;

mod packing;
mod soonest;
mod spreading;

use std::borrow::Cow;

use smallvec::SmallVec;

use super::eligible::Unfit;
use super::place::Plan;
use super::ranking::{CANDIDATES, Ranker};
use crate::index::{ClusterRef, Demand};
use crate::spec::{RequestIx, Topology};
use crate::value::{AgentIx, Fit, Lot, When};

use domains::Ranked;
pub(super) use domains::first_plan;

/// One request's next batch, ready to be laid out.
pub(crate) struct Layout<'a> {
    cluster: ClusterRef<'a>,
    request: RequestIx,
    /// The batch's demands in the order that they are placed, which is mostly the largest first.
    demands: SmallVec<[Cow<'a, Demand>; 2]>,
    topology: Option<&'a Topology>,
    heeds_filters: bool,
    heeds_maintenance: bool,
    deals_by_load: bool,
    ranks: bool,
}

/// An agent that suits some of the demands.
struct Spot<'a> {
    agent: AgentIx,
    free: Cow<'a, Lot>,
    /// A bit for each demand that the agent suits.
    suits: u64,
}

/// Why there is no plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NoPlan {
    /// There is no plan, and there will be none while less is free.
    Impossible,
    /// The search stopped early, so a plan may exist.
    GaveUp,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(cluster: ClusterRef<'a>, request: RequestIx) -> Self {
        let batch = cluster.index.batch(request);
        let mut demands = SmallVec::from_iter(batch.demands.iter().map(Cow::Borrowed));
        if demands.len() > 1 {
            demands.sort_by_cached_key(|demand: &Cow<'_, Demand>| {
                cluster.turn_of(&demand.shape, &demand.devices)
            });
        }
        Self {
            cluster,
            request,
            demands,
            topology: batch.topology(),
            heeds_filters: true,
            heeds_maintenance: true,
            deals_by_load: false,
            ranks: false,
        }
    }

    pub(crate) fn ignoring_filters(self) -> Self {
        Self {
            heeds_filters: false,
            ..self
        }
    }

    pub(crate) fn ignoring_maintenance(self) -> Self {
        Self {
            heeds_maintenance: false,
            ..self
        }
    }

    /// Lays the batch out as if its shapes asked for no reservation.
    pub(crate) fn ignoring_reservations(mut self) -> Self {
        for demand in &mut self.demands {
            demand.to_mut().shape = demand.shape.without_reservations();
        }
        self
    }

    /// Whether the batch could be placed on the agents for which `free` gives something.
    pub(crate) fn fits(&self, free: impl Fn(AgentIx) -> Option<Cow<'a, Lot>>) -> bool {
        if let ([only], None) = (&self.demands[..], self.topology) {
            let mut missing = only.count;
            return self.all_spots(free).any(|spot| {
                missing = missing.saturating_sub(self.places(0, &spot));
                missing == 0
            });
        }
        self.arrange_by_name(free).is_ok()
    }

    /// Makes a batch of one part go task by task to the agent that is least loaded now.
    pub(super) fn dealing_by_load(self, deals_by_load: bool) -> Self {
        Self {
            deals_by_load,
            ..self
        }
    }

    /// Makes each part take the agents that rank best, and not just the first that it is given.
    pub(super) fn ranking(self) -> Self {
        Self {
            ranks: true,
            ..self
        }
    }

    /// The demands, in the order that they are placed.
    pub(crate) fn demands(&self) -> impl Iterator<Item = &Demand> {
        self.demands.iter().map(|demand| &**demand)
    }

    /// The largest part, by which domains are measured.
    pub(super) fn lead(&self) -> &Demand {
        &self.demands[0]
    }

    /// Whether some task could go on `agent` if that were idle.
    pub(super) fn suits_any(&self, agent: AgentIx) -> bool {
        self.suits(agent, self.cluster.state.agents[agent].idle()) != 0
    }

    /// Lays the batch out over what is `free` on `agents`, taken in their order.
    pub(crate) fn arrange(
        &self,
        agents: &[AgentIx],
        free: impl Fn(AgentIx) -> Cow<'a, Lot>,
    ) -> Result<Plan, NoPlan> {
        let spots = agents
            .iter()
            .filter_map(|&agent| self.usable_spot(agent, free(agent)));
        let spots = Vec::from_iter(spots);
        self.in_domains(&Vec::from_iter(&spots))
    }

    fn arrange_by_name(
        &self,
        free: impl Fn(AgentIx) -> Option<Cow<'a, Lot>>,
    ) -> Result<Plan, NoPlan> {
        let mut spots = Vec::from_iter(self.all_spots(free));
        spots.sort_by_key(|spot| self.cluster.state.agents[spot.agent].name());
        self.in_domains(&Vec::from_iter(&spots))
    }

    fn all_spots(
        &self,
        free: impl Fn(AgentIx) -> Option<Cow<'a, Lot>>,
    ) -> impl Iterator<Item = Spot<'a>> {
        let agents = self.cluster.state.agents.iter();
        agents.filter_map(move |(agent, _)| self.usable_spot(agent, free(agent)?))
    }

    /// The agent as a spot, if some task fits `free` there.
    fn usable_spot(&self, agent: AgentIx, free: Cow<'a, Lot>) -> Option<Spot<'a>> {
        let suits = self.suits(agent, &free);
        (suits != 0).then_some(Spot { agent, free, suits })
    }

    /// A bit for each demand that `agent` suits, and whose shape `available` contains.
    fn suits(&self, agent: AgentIx, available: &Lot) -> u64 {
        let member = self.cluster.state.requests[self.request].member;
        let member = self.heeds_filters.then_some(member);
        let suits = |demand: &Demand| {
            // The caller may suppose more to be available than the agent's total has.
            self.cluster.fit(demand, agent).fits(available)
                && match self.cluster.eligible(demand, member, agent) {
                    Ok(()) => true,
                    Err(Unfit::TooSmall) => {
                        !self.heeds_maintenance
                            || self.cluster.is_up(agent, When::Now, demand.duration)
                    }
                    Err(Unfit::Maintenance) => {
                        !self.heeds_maintenance
                            && member.is_none_or(|member| {
                                !self.cluster.refuses(member, agent, &demand.shape)
                            })
                    }
                    Err(_) => false,
                }
        };
        let bits = (0..).zip(&self.demands);
        bits.fold(0, |all, (at, demand)| all | u64::from(suits(demand)) << at)
    }

    /// Sorts the front of `order` by group and rank. It covers as many spots as the demand could
    /// use, plus [`CANDIDATES`].
    fn rank_first(&self, demand: usize, order: &mut [usize], spots: &[Ranked<'_, 'a>]) {
        let demand = &*self.demands[demand];
        if self.cluster.index.lineup.has_ladder() && order.len() > 1 {
            let ranker = Ranker::new(self.cluster, demand);
            let ranked = order.len().min(demand.count as usize + CANDIDATES);
            order[..ranked].sort_by_cached_key(|&at| {
                let (group, spot) = spots[at];
                (group, ranker.rank(spot.agent, &spot.free))
            });
        }
    }

    /// How many tasks of one demand fit `spot`, with nothing else placed there.
    fn places(&self, demand: usize, spot: &Spot<'_>) -> u64 {
        match spot.suits >> demand & 1 {
            0 => 0,
            _ => self.fit(demand, spot.agent).count(&spot.free, u64::MAX),
        }
    }

    #[inline]
    fn fit(&self, demand: usize, agent: AgentIx) -> Fit<'_> {
        self.cluster.fit(&self.demands[demand], agent)
    }
}
