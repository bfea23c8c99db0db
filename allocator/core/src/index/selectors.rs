//! Constraints, stored once for all who have them, with a cache of the agents that pass.

use crate::audit::{Audit, audit_eq};
use crate::state::Agents;
use crate::store::{Arena, NameIndex, Pair, PairBits, SideTable};
use crate::value::{AgentIx, Constraints, slot_type};

slot_type! {
    /// One set of constraints, shared by all the subscriptions and requests that have it.
    SelectorIx
}

/// Constraints, with their verdicts on the agents that they have met, so that no test runs twice
/// for an agent that has not changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selectors {
    records: Arena<SelectorIx, Selector>,
    by_constraints: NameIndex<SelectorIx>,
    /// Which selectors have a verdict on each agent.
    cached_by_agent: SideTable<AgentIx, PairBits<SelectorIx>>,
}

#[derive(Clone, Debug)]
struct Selector {
    constraints: Constraints,
    uses: usize,
    /// The agents that have been tested. Those that passed are flagged.
    verdicts: PairBits<AgentIx>,
}

impl Selectors {
    pub(crate) fn constraints(&self, selector: SelectorIx) -> &Constraints {
        &self.records[selector].constraints
    }

    /// The selector for `constraints`, until a matching [`release`](Self::release). There is none
    /// for constraints that test nothing.
    #[inline]
    pub(super) fn retain(&mut self, constraints: &Constraints) -> Option<SelectorIx> {
        if constraints.is_empty() {
            return None;
        }
        let is_equal = |selector| self.constraints(selector) == constraints;
        let selector = self
            .by_constraints
            .find(constraints, is_equal)
            .unwrap_or_else(|| {
                let new = self.records.insert(Selector {
                    constraints: constraints.clone(),
                    uses: 0,
                    verdicts: PairBits::default(),
                });
                self.by_constraints.insert(constraints, new.slot);
                new.slot
            });
        self.records[selector].uses += 1;
        Some(selector)
    }

    pub(super) fn release(&mut self, selector: Option<SelectorIx>) {
        let Some(selector) = selector else { return };
        self.records[selector].uses -= 1;
        if self.records[selector].uses > 0 {
            return;
        }
        let gone = self.records.remove(selector);
        self.by_constraints.remove(&gone.constraints, selector);
        for agent in gone.verdicts.iter() {
            self.cached_by_agent.entry(agent).remove(selector);
        }
    }

    /// Whether `agent` passes the constraints. It uses the cached verdict if [`learn`](Self::learn)
    /// has stored one.
    #[inline]
    pub(crate) fn admits(&self, selector: SelectorIx, agent: AgentIx, agents: &Agents) -> bool {
        let selector = &self.records[selector];
        match selector.verdicts.get(agent) {
            Pair::Flagged => true,
            Pair::Present => false,
            Pair::Absent => selector.constraints.admits(agents[agent].attributes()),
        }
    }

    /// Remembers the verdicts of `selectors` on `agent`.
    #[inline(always)]
    pub(crate) fn learn(
        &mut self,
        selectors: [Option<SelectorIx>; 3],
        agent: AgentIx,
        agents: &Agents,
    ) {
        for selector in selectors {
            let Some(slot) = selector else { continue };
            self.learn_one(slot, agent, agents);
        }
    }

    fn learn_one(&mut self, slot: SelectorIx, agent: AgentIx, agents: &Agents) {
        let selector = &mut self.records[slot];
        if selector.verdicts.get(agent) == Pair::Absent {
            let admits = selector.constraints.admits(agents[agent].attributes());
            selector.verdicts.insert(agent, admits);
            self.cached_by_agent.entry(agent).insert(slot, false);
        }
    }

    /// Drops the verdicts on an agent that has changed or gone.
    pub(super) fn forget_agent(&mut self, agent: AgentIx) {
        for selector in self.cached_by_agent.take(agent).iter() {
            self.records[selector].verdicts.remove(agent);
        }
    }

    pub(super) fn audit(&self, rebuilt: &Self, agents: &Agents) -> Audit {
        let mut verdicts = 0;
        for (slot, selector) in self.records.iter() {
            for agent in selector.verdicts.iter() {
                let admits = selector.constraints.admits(agents[agent].attributes());
                audit_eq!(
                    selector.verdicts.get(agent) == Pair::Flagged,
                    admits,
                    "{slot:?} on {agent:?}"
                );
                verdicts += 1;
            }
        }
        let cached = self
            .cached_by_agent
            .iter()
            .flat_map(|(_, bits)| bits.iter());
        audit_eq!(cached.count(), verdicts, "verdicts by agent");
        let uses = |all: &Self| all.records.iter().map(|(_, one)| one.uses).sum::<usize>();
        audit_eq!(
            (self.records.len(), self.by_constraints.len(), uses(self)),
            (rebuilt.records.len(), rebuilt.records.len(), uses(rebuilt)),
            "selectors and their uses"
        );
        Ok(())
    }
}
