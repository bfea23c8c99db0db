//! What cannot be preempted must not borrow a guarantee that is lent.

use std::collections::BTreeMap;

use offerwheel::{Quantities, Role};

use super::state::Model;
use crate::call::QuotaSpec;
use crate::fact::Amounts;
use crate::items::{amount, firm_amounts, is_firm, owner, quantity, scalars, times};

/// The cluster with only its reservations and the work that cannot be preempted.
#[derive(Clone)]
pub(super) struct Lasting<'a> {
    quotas: &'a BTreeMap<Role, QuotaSpec>,
    pool: &'a Quantities,
    /// Who has how much, and whether that is part of `capacity`.
    uses: Vec<(Role, Amounts, bool)>,
    /// The firm resources of the active agents without taints.
    capacity: Amounts,
}

impl Model {
    pub(super) fn lasting(&self) -> Lasting<'_> {
        let counts = |agent: &String| self.agents[agent].active && !self.is_tainted(agent);
        let open = self.agents.iter().filter(|(name, _)| counts(name));
        let items = open.flat_map(|(_, agent)| agent.total.iter());
        let mut uses = Vec::new();
        for item in self.cluster_items() {
            uses.extend(owner(item).map(|role| (role.clone(), scalars([item]), false)));
        }
        for task in self.tasks.iter().filter(|task| task.spec.is_protected()) {
            let firm = firm_amounts(&task.whole());
            uses.push((task.member.role.clone(), firm, counts(&task.agent)));
        }
        for offer in &self.offers {
            for fill in offer.fills.values().filter(|fill| fill.protected) {
                let firm = firm_amounts(&times(&fill.shape.whole(), fill.count));
                uses.push((offer.member.role.clone(), firm, counts(&offer.agent)));
            }
        }
        Lasting {
            quotas: &self.quotas,
            pool: &self.pool,
            uses,
            capacity: scalars(items.filter(|item| is_firm(item))),
        }
    }
}

impl Lasting<'_> {
    pub(super) fn with(mut self, role: &Role, more: Amounts, is_tainted: bool) -> Self {
        self.uses.push((role.clone(), more, !is_tainted));
        self
    }

    /// Whether the guarantees have lost room that they need, in the cluster or under a limit.
    pub(super) fn borrows_more_than(&self, before: &Self) -> bool {
        let mut lent = self.quotas.iter().filter(|(_, quota)| quota.lend);
        lent.any(|(lender, quota)| {
            let above = self.quotas.keys().filter(|role| role.contains(lender));
            above.map(Some).chain([None]).any(|under| {
                let mut names = quota.guarantees.iter();
                names.any(|(name, _)| self.shortfall(under, name) > before.shortfall(under, name))
            })
        })
    }

    /// How much room the unmet guarantees lack, under a role's limit or else in the cluster.
    fn shortfall(&self, under: Option<&Role>, name: &str) -> u64 {
        let room = match under {
            Some(role) => quantity(&self.quotas[role].limits, name).unwrap_or(u64::MAX),
            None => quantity(self.pool, name).unwrap_or(amount(&self.capacity, name)),
        };
        match self.unmet(under, name) {
            0 => 0,
            unmet => (self.used(under, name) + unmet).saturating_sub(room),
        }
    }

    fn unmet(&self, under: Option<&Role>, name: &str) -> u64 {
        let is_below = |role: &&Role| under.is_none_or(|top| top != *role && top.contains(role));
        let below = self.quotas.keys().filter(is_below);
        let highest = (below.clone()).filter(|role| {
            !below
                .clone()
                .any(|other| other != *role && other.contains(role))
        });
        let own = under.and_then(|role| quantity(&self.quotas[role].guarantees, name));
        let own = own.unwrap_or(0).saturating_sub(self.used(under, name));
        own.max(highest.map(|role| self.unmet(Some(role), name)).sum())
    }

    fn used(&self, under: Option<&Role>, name: &str) -> u64 {
        let uses = (self.uses.iter()).filter(|(role, _, counts)| {
            under.map_or(*counts || self.pool.get(name).is_some(), |top| {
                top.contains(role)
            })
        });
        uses.map(|(_, amounts, _)| amount(amounts, name)).sum()
    }
}
