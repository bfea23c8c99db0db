//! The one way to find places for a request's next tasks.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::eligible::Unfit;
use super::first_fit::Search;
use super::nearest::Nearest;
use crate::index::{ClassIx, ClusterRef, Demand, Index, Prospect, Scope};
use crate::spec::RequestIx;
use crate::state::{MemberIx, Pin, State};
use crate::store::SlotMap;
use crate::value::{AgentIx, Resources};

/// Agents, each with a number of tasks.
pub(crate) type Plan = SmallVec<[(AgentIx, u64); 1]>;

/// What a plan may count on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Availability<'p> {
    /// What is free now. The plan takes the first places in the order of the pass.
    Free,
    /// What is free once tasks have ended. The plan takes the places that lack least.
    Eventual,
    /// The places that reclaim has chosen. A plan that is not a gang's may have fewer than are
    /// wanted, and has them in the order of the pins.
    Pinned(&'p [Pin]),
}

/// Plans for the length of one cycle, in which what is free only falls. So a search can go on from
/// where the last one for its class stopped.
#[derive(Debug)]
pub(crate) struct Planner<'a> {
    pub(super) state: &'a State,
    /// For each class, and apart for each member that has filters.
    pub(super) searches: SlotMap<(ClassIx, Option<MemberIx>), Search>,
    pub(super) nearest: SlotMap<ClassIx, Nearest<'a>>,
    pub(super) agents_visited: u64,
    /// How many searches have failed since woken classes were last parked all at once.
    failures: usize,
}

impl<'a> Planner<'a> {
    /// Must be made before the woken agents are lined up.
    pub(crate) fn new(state: &'a State, index: &mut Index) -> Self {
        let mut planner = Self {
            state,
            searches: SlotMap::default(),
            nearest: SlotMap::default(),
            agents_visited: 0,
            failures: 0,
        };
        planner.load_shortlists(index);
        planner
    }

    /// Has searches start over, in a pass with another order.
    pub(crate) fn begin_pass(&mut self) {
        self.searches.clear();
    }

    /// Places for the request's next task, or its whole gang. Quota plays no part.
    #[inline]
    pub(crate) fn plan(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        availability: Availability<'_>,
    ) -> Option<Plan> {
        match availability {
            Availability::Free => self.plan_free(index, request),
            Availability::Eventual => self.plan_nearest(index, request),
            Availability::Pinned(pins) => plan_pinned(self.cluster(index), request, pins),
        }
    }

    /// Leaves what it has learned in the index, and returns how many agents it has looked at.
    pub(crate) fn finish(mut self, index: &mut Index) -> u64 {
        self.save_shortlists(index);
        self.agents_visited
    }

    #[inline]
    fn plan_free(&mut self, index: &mut Index, request: RequestIx) -> Option<Plan> {
        // A failed search costs about as much as comparing this many outlines.
        const OUTLINES_PER_FAILURE: usize = 32;
        let class = &index.classes[index.queues.class(request)];
        let is_woken = class.prospect == Prospect::WokenIn(index.round);
        let plan = match class.demand.batch {
            _ if class.prospect == Prospect::Parked => return None,
            1 => self
                .first_fit(index, request)
                .map(|agent| Plan::from_buf([(agent, 1)])),
            _ => self.plan_gang(index, request),
        };
        if plan.is_none() && is_woken {
            // Once what woke them has been taken, the other woken classes would fail one by one.
            self.failures += 1;
            let outlines = index.classes.open().len() + index.lineup.len(Scope::Awake);
            if outlines > OUTLINES_PER_FAILURE && self.failures * OUTLINES_PER_FAILURE >= outlines {
                self.agents_visited += index.park_woken_in_vain();
                self.failures = 0;
            }
        }
        plan
    }

    #[inline]
    pub(super) fn cluster<'i>(&self, index: &'i Index) -> ClusterRef<'i>
    where
        'a: 'i,
    {
        ClusterRef {
            state: self.state,
            index,
        }
    }
}

/// The newest pins on agents that still suit the request, for no more tasks than it wants.
fn plan_pinned(cluster: ClusterRef<'_>, request: RequestIx, pins: &[Pin]) -> Option<Plan> {
    let (record, demand) = (
        &cluster.state.requests[request],
        cluster.index.demand(request),
    );
    let (mut plan, mut missing) = (Plan::new(), cluster.wanted(request));
    for pin in pins.iter().rev() {
        if let Some(agent) = cluster.state.agents.slot(pin.agent)
            && missing > 0
            && cluster.eligible(demand, Some(record.member), agent).is_ok()
        {
            plan.push((agent, pin.count.min(missing)));
            missing = missing.saturating_sub(pin.count);
        }
    }
    plan.reverse();
    (missing == 0 || !record.spec.gang).then_some(plan)
}

/// The same places with each agent once, in the order of names.
pub(crate) fn by_name(state: &State, plan: &[(AgentIx, u64)]) -> Plan {
    let mut plan = Plan::from_slice(plan);
    plan.sort_by_key(|&(agent, _)| state.agents[agent].name());
    plan.dedup_by(|later, first| {
        let is_same = later.0 == first.0;
        first.1 += if is_same { later.1 } else { 0 };
        is_same
    });
    plan
}

/// Every agent on which tasks of `demand` fit what `free` gives for it, by slot: how many fit, and
/// whether `member` has filtered it. For questions, which must leave nothing in the index.
pub(crate) fn places<'a>(
    cluster: ClusterRef<'a>,
    demand: &'a Demand,
    member: MemberIx,
    free: impl Fn(AgentIx) -> Cow<'a, Resources>,
) -> impl Iterator<Item = (AgentIx, u64, bool)> {
    cluster.state.agents.iter().filter_map(move |(agent, _)| {
        let count = Some(free(agent).capacity_for(&demand.shape)).filter(|&count| count > 0)?;
        match cluster.eligible(demand, Some(member), agent) {
            Ok(()) => Some((agent, count, false)),
            Err(Unfit::Filtered) => Some((agent, count, true)),
            Err(_) => None,
        }
    })
}
