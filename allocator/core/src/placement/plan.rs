//! The one way to find places for a request's next tasks.

use super::first_fit::Search;
use super::forecast::Forecast;
use super::gaps::Gaps;
use super::place::{Place, Plan};
use crate::index::{ClassIx, ClusterRef, Demand, Index, Prospect, Reach, Scope};
use crate::spec::RequestIx;
use crate::state::{MemberIx, State};
use crate::store::{SlotMap, SlotSet};
use crate::value::{AgentIx, Handle};

/// What a plan is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Offer,
    /// The caller only asks whether a plan exists, so no agents need be ranked.
    Probe,
}

/// Finds places during one cycle. What is free only falls in that time, so a search can go on from
/// where the last one for its class stopped.
#[derive(Debug)]
pub(crate) struct Planner<'a> {
    pub(super) state: &'a State,
    /// The search of each class. A member with filters has its own.
    pub(super) searches: SlotMap<(Handle<ClassIx>, Option<MemberIx>), Search>,
    /// The number of the cycle.
    pub(super) number: u64,
    /// The classes that have no place left for even one task.
    pub(super) placeless: SlotSet<Handle<ClassIx>>,
    pub(crate) forecast: Forecast,
    /// This is worked out when it is first needed.
    pub(super) gaps: Option<Gaps>,
    /// While pinned holds are served, how many of them have each agent. None may move to another's
    /// agent.
    pub(crate) pinned: SlotMap<AgentIx, usize>,
    /// How many changed agents the holds have examined for a sooner start.
    pub(super) looks: usize,
    pub(crate) agents_visited: u64,
    /// Whether a layout has been given up, though one may exist.
    pub(crate) has_given_up: bool,
    /// How many searches have failed since woken classes were last parked all at once.
    failures: usize,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(state: &'a State, number: u64) -> Self {
        Self {
            state,
            number,
            searches: SlotMap::default(),
            placeless: SlotSet::default(),
            forecast: Forecast::default(),
            gaps: None,
            pinned: SlotMap::default(),
            looks: 0,
            agents_visited: 0,
            has_given_up: false,
            failures: 0,
        }
    }

    /// Restarts all searches, since a new pass has another order.
    pub(crate) fn begin_pass(&mut self) {
        self.searches.clear();
    }

    /// The best free places, for the request's next task or its whole gang.
    #[inline]
    pub(crate) fn plan(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
        purpose: Purpose,
    ) -> Option<Plan> {
        // A failed search costs about as much as comparing this many outlines.
        const OUTLINES_PER_FAILURE: usize = 32;
        let class = &index.classes[index.queues.class(request)];
        let is_woken = class.prospect == Prospect::WokenIn(index.round);
        let ranks = purpose == Purpose::Offer && index.lineup.has_ladder();
        let plan = match class
            .batch
            .as_uniform()
            .filter(|_| reach == Reach::Anywhere)
        {
            _ if class.prospect == Prospect::Parked => return None,
            Some(Demand { count: 1, .. }) => {
                let mut agent = self.first_fit(index, request);
                if ranks {
                    agent = agent.map(|first| self.best_fit(index, request, first));
                }
                agent.map(|agent| Plan::from_buf([Place::of(index.demand(request), agent, 1)]))
            }
            Some(_) => match self.plan_gang(index, request) {
                Some(first) if ranks => Some(self.best_places(index, request, &first)),
                plan => plan,
            },
            None => self.plan_shaped(index, request, reach),
        };
        if plan.is_none() && is_woken {
            // Once the resources that woke them are taken, the other woken classes would fail one
            // by one. Parking them together is cheaper.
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
