//! The one way to find places for a request's next tasks.

use smallvec::SmallVec;

use super::first_fit::Search;
use super::forecast::Forecast;
use super::layout::Layout;
use super::nearest::Nearest;
use super::timed::Openings;
use crate::index::{ClassIx, ClusterRef, Demand, Index, Prospect, Reach, Scope};
use crate::spec::RequestIx;
use crate::state::{MemberIx, Pin, State};
use crate::store::SlotMap;
use crate::value::{AgentIx, Handle, Time, When};

pub(crate) type Plan = SmallVec<[Place; 1]>;

/// Some tasks of one of a request's parts, on one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) agent: AgentIx,
    pub(crate) part: u8,
    pub(crate) count: u64,
}

impl Place {
    #[inline]
    pub(super) fn of(demand: &Demand, agent: AgentIx, count: u64) -> Self {
        Self {
            agent,
            part: demand.part,
            count,
        }
    }

    pub(crate) fn to_pin(self, state: &State) -> Pin {
        Pin {
            agent: state.agents.id(self.agent),
            part: self.part,
            count: self.count,
        }
    }
}

/// What a plan may count on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Availability<'p> {
    /// What is free now. The plan takes the first places in the order of the pass.
    Free(Reach),
    /// That, and what is set aside for bookings that start no earlier than this moment.
    Until(When, Reach),
    /// What is free once tasks have ended. The plan takes the places that lack least.
    Eventual,
    /// The same on some agents, whose tasks that started by this time are taken never to end.
    Draining(Time, &'p [AgentIx]),
    /// The places that reclaim has chosen. The plan has at least the tasks that a gang misses,
    /// and perhaps more than one batch, in the order of the pins.
    Pinned(&'p [Pin]),
}

/// Plans for the length of one cycle, in which what is free only falls. So a search can go on from
/// where the last one for its class stopped.
#[derive(Debug)]
pub(crate) struct Planner<'a> {
    pub(super) state: &'a State,
    /// For each class, and apart for each member that has filters.
    pub(super) searches: SlotMap<(Handle<ClassIx>, Option<MemberIx>), Search>,
    pub(super) nearest: SlotMap<Handle<ClassIx>, Nearest<'a>>,
    pub(crate) forecast: Forecast,
    /// The earliest end with which a class could not be backfilled, keyed as the searches are.
    pub(crate) too_late: SlotMap<(Handle<ClassIx>, Option<MemberIx>), When>,
    pub(super) openings: SlotMap<Handle<ClassIx>, Openings>,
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
            forecast: Forecast::default(),
            too_late: SlotMap::default(),
            openings: SlotMap::default(),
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
            Availability::Free(reach) => self.plan_free(index, request, reach),
            Availability::Eventual if index.batch(request).as_uniform().is_none() => {
                self.plan_shaped_hold(index, request)
            }
            Availability::Eventual => self.plan_nearest(index, request),
            Availability::Until(end, reach) => self.plan_backfill(index, request, reach, end),
            Availability::Draining(old, agents) => self.plan_draining(index, request, old, agents),
            Availability::Pinned(pins) => plan_pinned(self.cluster(index), request, pins),
        }
    }

    /// Leaves what it has learned in the index, and returns how many agents it has looked at.
    pub(crate) fn finish(mut self, index: &mut Index) -> u64 {
        self.save_shortlists(index);
        self.agents_visited
    }

    #[inline]
    fn plan_free(&mut self, index: &mut Index, request: RequestIx, reach: Reach) -> Option<Plan> {
        // A failed search costs about as much as comparing this many outlines.
        const OUTLINES_PER_FAILURE: usize = 32;
        let class = &index.classes[index.queues.class(request)];
        let is_woken = class.prospect == Prospect::WokenIn(index.round);
        let plan = match class
            .batch
            .as_uniform()
            .filter(|_| reach == Reach::Anywhere)
        {
            _ if class.prospect == Prospect::Parked => return None,
            Some(Demand { count: 1, .. }) => {
                let agent = self.first_fit(index, request);
                agent.map(|agent| Plan::from_buf([Place::of(index.demand(request), agent, 1)]))
            }
            Some(_) => self.plan_gang(index, request),
            None => self.plan_shaped(index, request, reach),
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
    let (ClusterRef { state, index }, record) = (cluster, &cluster.state.requests[request]);
    let parts = 0..record.spec.parts.len();
    let wanted = |part| index.wanted(state, request, part);
    let (mut plan, mut unpinned) = (
        Plan::new(),
        SmallVec::<[_; 4]>::from_iter(parts.clone().map(wanted)),
    );
    for &Pin { agent, part, count } in pins.iter().rev() {
        let left = &mut unpinned[usize::from(part)];
        if let Some(agent) = state.agents.slot(agent)
            && *left > 0
            && cluster
                .part_eligible(request, part.into(), Some(record.member), agent)
                .is_ok()
        {
            plan.push(Place {
                agent,
                part,
                count: count.min(*left),
            });
            *left = left.saturating_sub(count);
        }
    }
    plan.reverse();
    let is_whole = |part| wanted(part) - unpinned[part] >= index.missing(state, request, part);
    (parts.into_iter().all(is_whole) && Layout::new(cluster, request).permits(&plan))
        .then_some(plan)
}

/// The same places in the order of agents' names, with each part once on an agent.
pub(crate) fn by_name(state: &State, plan: &[Place]) -> Plan {
    let mut plan = Plan::from_slice(plan);
    plan.sort_by_key(|place| (state.agents[place.agent].name(), place.part));
    plan.dedup_by(|later, first| {
        let is_same = (later.agent, later.part) == (first.agent, first.part);
        first.count += if is_same { later.count } else { 0 };
        is_same
    });
    plan
}
