//! How many places each domain has for the demands that were last placed `within` one.
//!
//! Without these counts, each gang would have to look at every agent to find the tightest rack.
//! They outlast their class, because a class ends with its last gang and the next gang often has
//! the same shape.

use super::Index;
use super::batch::{Demand, DetachedDemand};
use super::lineup::CohortIx;
use crate::store::SideTable;
use crate::value::AgentIx;

/// How many demands have their counts kept.
const REMEMBERED: usize = 8;

/// The counts of the demands that were used last, with the most recent at the end.
#[derive(Clone, Debug, Default)]
pub(super) struct Domains(Vec<Counts>);

#[derive(Clone, Debug)]
struct Counts {
    demand: DetachedDemand,
    /// For each cohort, the edition in which it was counted and the places that it had.
    by_cohort: SideTable<CohortIx, (u64, u64)>,
    agents: usize,
}

impl Domains {
    /// Drops the counts that were made when the cluster had more than twice its present number of
    /// `agents`, to give back their memory.
    pub(super) fn follow_shrinking(&mut self, agents: usize) {
        self.0.retain(|counts| counts.agents <= 2 * agents);
    }
}

impl Index {
    /// Whether counts for `demand` are kept, so that [`places_by_domain`](Self::places_by_domain)
    /// is cheap.
    pub(crate) fn remembers_places_for(&self, demand: &Demand) -> bool {
        let demand = self.key_of(demand);
        self.domains.0.iter().any(|counts| counts.demand == demand)
    }

    fn key_of(&self, demand: &Demand) -> DetachedDemand {
        self.detach(&Demand {
            count: 0,
            part: 0,
            ..demand.clone()
        })
    }

    /// Returns each domain of `attribute` with its places for `demand`, in the order of their
    /// values.
    ///
    /// `places_on` counts the places on one agent, and is called only for domains that have
    /// changed. `agents` is the size of the cluster.
    pub(crate) fn places_by_domain(
        &mut self,
        attribute: &str,
        demand: &Demand,
        agents: usize,
        mut places_on: impl FnMut(&Self, AgentIx) -> u64,
    ) -> Vec<(CohortIx, u64)> {
        let demand = self.key_of(demand);
        let all = &mut self.domains.0;
        let mut counts = match all.iter().position(|counts| counts.demand == demand) {
            Some(at) => all.remove(at),
            None => Counts {
                demand,
                by_cohort: SideTable::default(),
                agents,
            },
        };
        let count = |(cohort, edition)| {
            let known = counts.by_cohort.entry(cohort);
            if known.0 != edition {
                let places = self
                    .lineup
                    .open_in(cohort)
                    .map(|agent| places_on(self, agent));
                *known = (edition, places.fold(0, u64::saturating_add));
            }
            (cohort, known.1)
        };
        let domains = self.lineup.domains(attribute).map(count).collect();
        counts.agents = counts.agents.max(agents);
        let all = &mut self.domains.0;
        all.drain(..all.len().saturating_sub(REMEMBERED - 1));
        all.push(counts);
        domains
    }
}
