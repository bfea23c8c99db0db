//! Whom a tainted agent serves, and how it stays out of what guarantees count on.

use super::placing::Slot;
use super::state::Model;
use crate::call::Member;
use crate::fact::Amounts;

impl Model {
    pub(super) fn is_tainted(&self, agent: &str) -> bool {
        !self.agents[agent].taints.is_empty()
    }

    pub(super) fn are_all_tainted(&self, slots: &[Slot]) -> bool {
        slots.iter().all(|slot| self.is_tainted(&slot.agent))
    }

    /// Whether the framework's tolerations and a request's `own` cover the agent's taints.
    pub(super) fn tolerates(&self, member: &Member, own: &[String], agent: &str) -> bool {
        let shared = &self.frameworks[&member.framework].spec.tolerates;
        (self.agents[agent].taints.iter())
            .all(|taint| own.contains(taint) || shared.contains(taint))
    }

    /// Makes a `change` that hands out resources of `agent`. If it is tainted, what guarantees no
    /// longer keep as a result stays out of `surplus`.
    pub(super) fn hand_out(&mut self, agent: &str, change: impl FnOnce(&mut Self)) {
        let before = self.is_tainted(agent).then(|| self.kept_for_guarantees());
        change(self);
        for (name, kept) in before.unwrap_or_default() {
            let fall = kept.saturating_sub(self.ledger().kept_in_all(&name));
            *self.withheld.entry(name).or_default() += fall;
        }
    }

    fn kept_for_guarantees(&self) -> Amounts {
        let ledger = self.ledger();
        (self.quotas.values())
            .flat_map(|quota| quota.guarantees.iter())
            .map(|(name, _)| (name.to_owned(), ledger.kept_in_all(name)))
            .collect()
    }
}
