//! Where a request's tasks are to go.

use smallvec::SmallVec;

use crate::index::Demand;
use crate::state::{BookedPlace, State};
use crate::value::AgentIx;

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

    pub(crate) fn booked(self, state: &State) -> BookedPlace {
        BookedPlace {
            agent: state.agents.id(self.agent),
            part: self.part,
            count: self.count,
        }
    }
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
