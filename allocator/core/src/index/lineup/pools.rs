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
    PoolIx
}

/// A value that no attribute can have.
const NO_VALUE: &str = ";";

#[derive(Clone, Debug, Default)]
pub(super) struct Pools {
    pub(super) records: Arena<PoolIx, Pool>,
    by_value: BTreeMap<Arc<str>, BTreeMap<Arc<str>, PoolIx>>,
    of_agent: SideTable<AgentIx, SmallVec<[PoolIx; 4]>>,
    editions: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Pool {
    pub(super) attribute: Arc<str>,
    pub(super) value: Arc<str>,
    /// One for each of its agents and classes.
    uses: usize,
    pub(super) agents: usize,
    /// Changes with any of its agents, and is never that of another pool.
    edition: u64,
    /// Those of its agents that are in [`Scope::Open`], in the order that requests come to them.
    pub(super) open: Seats,
}

impl Pools {
    /// Puts an agent that is not listed in the pools of `attributes`, and in no others.
    pub(super) fn join(&mut self, agent: AgentIx, attributes: &Attributes) {
        if self.by_value.is_empty() {
            return;
        }
        // The new come before the old go, so that their attributes stay indexed.
        let mut new = SmallVec::new();
        for (attribute, value) in attributes.iter() {
            if self.by_value.contains_key(attribute) {
                new.push(self.admit(attribute, value));
            }
        }
        self.leave(agent);
        *self.of_agent.entry(agent) = new;
    }

    pub(super) fn of(&self, agent: AgentIx) -> impl Iterator<Item = PoolIx> {
        self.of_agent.get(agent).into_iter().flatten().copied()
    }

    /// Notes a change to `agent`.
    #[inline]
    pub(super) fn touch(&mut self, agent: AgentIx) {
        for &pool in self.of_agent.get(agent).into_iter().flatten() {
            self.editions += 1;
            self.records[pool].edition = self.editions;
        }
    }

    pub(super) fn leave(&mut self, agent: AgentIx) {
        self.touch(agent);
        for pool in self.of_agent.take(agent) {
            self.records[pool].agents -= 1;
            self.release(pool);
        }
    }

    #[inline]
    pub(super) fn for_each_list(&mut self, agent: AgentIx, mut change: impl FnMut(&mut Seats)) {
        for &pool in self.of_agent.get(agent).into_iter().flatten() {
            change(&mut self.records[pool].open);
        }
    }

    pub(super) fn forget_summaries(&mut self) {
        for &pool in self.by_value.values().flat_map(BTreeMap::values) {
            self.records[pool].open.forget_summaries();
        }
    }

    /// Retains a pool for one more agent.
    fn admit(&mut self, attribute: &str, value: &str) -> PoolIx {
        let pool = self.retain(attribute, value);
        self.records[pool].agents += 1;
        pool
    }

    fn retain(&mut self, attribute: &str, value: &str) -> PoolIx {
        let known = self.by_value.get_key_value(attribute);
        let pool = known.and_then(|(_, values)| values.get(value).copied());
        let attribute = known.map_or_else(|| attribute.into(), |(known, _)| known.clone());
        let pool = pool.unwrap_or_else(|| {
            let value = Arc::<str>::from(value);
            self.editions += 1;
            let new = self.records.insert(Pool {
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
        self.records[pool].uses += 1;
        pool
    }

    fn release(&mut self, pool: PoolIx) {
        self.records[pool].uses -= 1;
        if self.records[pool].uses > 0 {
            return;
        }
        let gone = self.records.remove(pool);
        let values = self.by_value.entry(gone.attribute.clone()).or_default();
        values.remove(&gone.value);
        if values.is_empty() {
            self.by_value.remove(&gone.attribute);
        }
    }
}

impl Lineup {
    pub(crate) fn pools_of(&self, agent: AgentIx) -> impl Iterator<Item = PoolIx> {
        self.pools.of(agent)
    }

    /// Pools that between them have every agent that passes `all`, each until a matching
    /// [`release_pool`](Self::release_pool). None if the tests do not narrow the agents down.
    pub(crate) fn retain_pools<'a>(
        &mut self,
        all: impl Iterator<Item = &'a Constraints>,
        agents: &Agents,
    ) -> SmallVec<[PoolIx; 2]> {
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
            let mut choice = SmallVec::<[PoolIx; 2]>::new();
            for group in constraints.required_values() {
                let first = retained.len();
                retained.extend(
                    group.map(|(attribute, value)| self.retain_pool(attribute, value, agents)),
                );
                choice.extend(
                    retained[first..]
                        .iter()
                        .copied()
                        .min_by_key(|&pool| self.pools.records[pool].uses),
                );
            }
            choice.sort_unstable();
            choice.dedup();
            choices.push(choice);
        }
        let size = |pools: &SmallVec<_>| -> usize {
            pools
                .iter()
                .map(|&pool: &PoolIx| self.pools.records[pool].uses)
                .sum()
        };
        let smallest = choices.into_iter().min_by_key(size).unwrap_or_default();
        smallest
            .iter()
            .for_each(|&pool| self.pools.records[pool].uses += 1);
        retained
            .into_iter()
            .for_each(|pool| self.pools.release(pool));
        smallest
    }

    pub(crate) fn release_pool(&mut self, pool: PoolIx) {
        self.pools.release(pool);
    }

    /// An empty pool that keeps `attribute` indexed until it is released.
    pub(crate) fn retain_attribute(&mut self, attribute: &str, agents: &Agents) -> PoolIx {
        self.retain_pool(attribute, NO_VALUE, agents)
    }

    /// The pools of an indexed attribute, by value, each with its edition.
    pub(crate) fn domains(&self, attribute: &str) -> impl Iterator<Item = (PoolIx, u64)> {
        let pools = self
            .pools
            .by_value
            .get(attribute)
            .into_iter()
            .flat_map(BTreeMap::values);
        pools.map(|&pool| (pool, self.pools.records[pool].edition))
    }

    /// At least as many as the values of an attribute that has been retained.
    pub(crate) fn domain_count(&self, attribute: &str) -> usize {
        self.pools
            .by_value
            .get(attribute)
            .map_or(0, |values| values.len() - 1)
    }

    pub(crate) fn domain(&self, attribute: &str, value: &str) -> Option<PoolIx> {
        self.pools.by_value.get(attribute)?.get(value).copied()
    }

    pub(crate) fn has_agents(&self, pool: PoolIx) -> bool {
        self.pools.records[pool].agents > 0
    }

    /// The agents of `pool` that may have something free.
    pub(crate) fn open_in(&self, pool: PoolIx) -> impl Iterator<Item = AgentIx> {
        self.pools.records[pool].open.iter().map(|seat| seat.agent)
    }

    fn retain_pool(&mut self, attribute: &str, value: &str, agents: &Agents) -> PoolIx {
        if !self.pools.by_value.contains_key(attribute) {
            for (agent, record) in agents.iter() {
                let Some(value) = record.attributes().get(attribute) else {
                    continue;
                };
                let pool = self.pools.admit(attribute, value);
                let seat = self.seat_for_requests(agent);
                self.pools.of_agent.entry(agent).push(pool);
                if self.is_in(agent, Scope::Open) {
                    let open = &mut self.pools.records[pool].open;
                    open.insert(seat, |other| compare(other, &seat, agents).is_lt());
                }
            }
        }
        self.pools.retain(attribute, value)
    }
}
