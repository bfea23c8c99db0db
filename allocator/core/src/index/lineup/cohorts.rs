//! Agents by the value of an attribute, so that `equals` and `within` need no scan.
//!
//! An attribute is indexed from the first request that tests it until no agent has it and no
//! request tests it. Dropping it sooner would cost a scan whenever such a request came back.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::lists::{Lineup, Scope, Seats, compare};
use crate::state::Agents;
use crate::store::{Arena, SideTable};
use crate::value::{AgentIx, Attributes, Constraints, slot_type};

slot_type! {
    /// The agents with one value of one attribute.
    CohortIx
}

/// A value that no attribute can have.
const NO_VALUE: &str = ";";

#[derive(Clone, Debug, Default)]
pub(super) struct Cohorts {
    pub(super) records: Arena<CohortIx, Cohort>,
    by_value: BTreeMap<Arc<str>, BTreeMap<Arc<str>, CohortIx>>,
    of_agent: SideTable<AgentIx, SmallVec<[CohortIx; 4]>>,
    editions: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Cohort {
    pub(super) attribute: Arc<str>,
    pub(super) value: Arc<str>,
    /// How many agents and classes use it. It is removed when none does.
    uses: usize,
    pub(super) agents: usize,
    /// A number that changes whenever one of its agents does. No other cohort ever has the same.
    edition: u64,
    /// Those of its agents that are in [`Scope::Open`], in the order that requests come to them.
    pub(super) open: Seats,
}

impl Cohorts {
    /// Puts the agent in the cohorts of `attributes`, and in no others. It must not be listed in
    /// [`Scope::Open`].
    pub(super) fn join(&mut self, agent: AgentIx, attributes: &Attributes) {
        if self.by_value.is_empty() {
            return;
        }
        // Join the new cohorts before leaving the old, so that their attributes stay indexed.
        let mut new = SmallVec::new();
        for (attribute, value) in attributes.iter() {
            if self.by_value.contains_key(attribute) {
                new.push(self.admit(attribute, value));
            }
        }
        self.leave(agent);
        *self.of_agent.entry(agent) = new;
    }

    pub(super) fn of(&self, agent: AgentIx) -> impl Iterator<Item = CohortIx> {
        self.of_agent.get(agent).into_iter().flatten().copied()
    }

    /// Notes a change to `agent`.
    #[inline]
    pub(super) fn touch(&mut self, agent: AgentIx) {
        for &cohort in self.of_agent.get(agent).into_iter().flatten() {
            self.editions += 1;
            self.records[cohort].edition = self.editions;
        }
    }

    pub(super) fn leave(&mut self, agent: AgentIx) {
        self.touch(agent);
        for cohort in self.of_agent.take(agent) {
            self.records[cohort].agents -= 1;
            self.release(cohort);
        }
    }

    #[inline]
    pub(super) fn for_each_list(&mut self, agent: AgentIx, mut change: impl FnMut(&mut Seats)) {
        for &cohort in self.of_agent.get(agent).into_iter().flatten() {
            change(&mut self.records[cohort].open);
        }
    }

    pub(super) fn forget_summaries(&mut self) {
        for &cohort in self.by_value.values().flat_map(BTreeMap::values) {
            self.records[cohort].open.forget_summaries();
        }
    }

    /// Retains a cohort for one more agent.
    fn admit(&mut self, attribute: &str, value: &str) -> CohortIx {
        let cohort = self.retain(attribute, value);
        self.records[cohort].agents += 1;
        cohort
    }

    fn retain(&mut self, attribute: &str, value: &str) -> CohortIx {
        let known = self.by_value.get_key_value(attribute);
        let cohort = known.and_then(|(_, values)| values.get(value).copied());
        let attribute = known.map_or_else(|| attribute.into(), |(known, _)| known.clone());
        let cohort = cohort.unwrap_or_else(|| {
            let value = Arc::<str>::from(value);
            self.editions += 1;
            let new = self.records.insert(Cohort {
                attribute: attribute.clone(),
                value: value.clone(),
                uses: 0,
                agents: 0,
                edition: self.editions,
                open: Seats::default(),
            });
            self.by_value
                .entry(attribute)
                .or_default()
                .insert(value, new.slot);
            new.slot
        });
        self.records[cohort].uses += 1;
        cohort
    }

    fn release(&mut self, cohort: CohortIx) {
        self.records[cohort].uses -= 1;
        if self.records[cohort].uses > 0 {
            return;
        }
        let gone = self.records.remove(cohort);
        let values = self.by_value.entry(gone.attribute.clone()).or_default();
        values.remove(&gone.value);
        if values.is_empty() {
            self.by_value.remove(&gone.attribute);
        }
    }
}

impl Lineup {
    pub(crate) fn cohorts_of(&self, agent: AgentIx) -> impl Iterator<Item = CohortIx> {
        self.cohorts.of(agent)
    }

    /// Finds cohorts that between them have every agent that passes `all`, and keeps each until a
    /// matching [`release_cohort`](Self::release_cohort). The result is empty if the constraints do
    /// not narrow the agents down.
    pub(crate) fn retain_cohorts<'a>(
        &mut self,
        all: impl Iterator<Item = &'a Constraints>,
        agents: &Agents,
    ) -> SmallVec<[CohortIx; 2]> {
        let mut retained = Vec::new();
        let mut choices = Vec::new();
        for constraints in all {
            // One group without an `equals` test lets any agent through.
            if constraints
                .required_values()
                .any(|mut group| group.next().is_none())
            {
                continue;
            }
            let mut choice = SmallVec::<[CohortIx; 2]>::new();
            for group in constraints.required_values() {
                let first = retained.len();
                retained.extend(
                    group.map(|(attribute, value)| self.retain_cohort(attribute, value, agents)),
                );
                choice.extend(
                    retained[first..]
                        .iter()
                        .copied()
                        .min_by_key(|&cohort| self.cohorts.records[cohort].uses),
                );
            }
            choice.sort_unstable();
            choice.dedup();
            choices.push(choice);
        }
        let size = |cohorts: &SmallVec<_>| -> usize {
            cohorts
                .iter()
                .map(|&cohort: &CohortIx| self.cohorts.records[cohort].uses)
                .sum()
        };
        let smallest = choices.into_iter().min_by_key(size).unwrap_or_default();
        smallest
            .iter()
            .for_each(|&cohort| self.cohorts.records[cohort].uses += 1);
        retained
            .into_iter()
            .for_each(|cohort| self.cohorts.release(cohort));
        smallest
    }

    pub(crate) fn release_cohort(&mut self, cohort: CohortIx) {
        self.cohorts.release(cohort);
    }

    /// An empty cohort that keeps `attribute` indexed until it is released.
    pub(crate) fn retain_attribute(&mut self, attribute: &str, agents: &Agents) -> CohortIx {
        self.retain_cohort(attribute, NO_VALUE, agents)
    }

    /// The cohorts of an indexed attribute, by value, each with its edition.
    pub(crate) fn domains(&self, attribute: &str) -> impl Iterator<Item = (CohortIx, u64)> {
        let cohorts = self
            .cohorts
            .by_value
            .get(attribute)
            .into_iter()
            .flat_map(BTreeMap::values);
        cohorts.map(|&cohort| (cohort, self.cohorts.records[cohort].edition))
    }

    /// An upper bound on the number of values of an attribute that has been retained.
    pub(crate) fn domain_count(&self, attribute: &str) -> usize {
        self.cohorts
            .by_value
            .get(attribute)
            .map_or(0, |values| values.len() - 1)
    }

    pub(crate) fn domain(&self, attribute: &str, value: &str) -> Option<CohortIx> {
        self.cohorts.by_value.get(attribute)?.get(value).copied()
    }

    pub(crate) fn has_agents(&self, cohort: CohortIx) -> bool {
        self.cohorts.records[cohort].agents > 0
    }

    /// The agents of `cohort` that may have something free.
    pub(crate) fn open_in(&self, cohort: CohortIx) -> impl Iterator<Item = AgentIx> {
        self.cohorts.records[cohort]
            .open
            .iter()
            .map(|seat| seat.agent)
    }

    fn retain_cohort(&mut self, attribute: &str, value: &str, agents: &Agents) -> CohortIx {
        if !self.cohorts.by_value.contains_key(attribute) {
            for (agent, record) in agents.iter() {
                let Some(value) = record.attributes().get(attribute) else {
                    continue;
                };
                let cohort = self.cohorts.admit(attribute, value);
                let seat = self.seat_for_requests(agent);
                self.cohorts.of_agent.entry(agent).push(cohort);
                if self.is_in(agent, Scope::Open) {
                    let open = &mut self.cohorts.records[cohort].open;
                    open.insert(seat, |other| compare(other, &seat, agents).is_lt());
                }
            }
        }
        self.cohorts.retain(attribute, value)
    }
}
