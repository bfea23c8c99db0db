//! Guarantees, limits and lending. The functions bear the names of the manual's formulas.

use std::collections::{BTreeMap, BTreeSet};

use offerwheel::{Amount, ErrorKind, Quantities, Resources, Role};

use super::agents::ValueType;
use super::batch::Batch;
use super::loans::Lasting;
use super::state::{Model, lineage};
use super::{Outcome, require};
use crate::call::QuotaSpec;
use crate::fact::Amounts;
use crate::items::{amount, is_firm, owner, quantity, scalars};

/// The bound on a name that nothing bounds.
const UNBOUNDED: u64 = u64::MAX;

/// The quota figures at one instant.
pub(super) struct Ledger<'a> {
    quotas: &'a BTreeMap<Role, QuotaSpec>,
    /// What each role with a quota, or above one, consumes.
    consumed: BTreeMap<Role, Amounts>,
    /// The roles of `consumed`, each with its parent.
    parents: Vec<(Role, Option<Role>)>,
    /// The free firm resources of the active agents without taints.
    free: Amounts,
    withheld: Amounts,
    /// What is left of each name in the pool.
    pool: Amounts,
    /// The work that cannot be preempted. It is worked out only if some guarantee is lent.
    lasting: Option<Lasting<'a>>,
}

impl Model {
    pub(super) fn set_quota(&mut self, role: &Role, quota: &QuotaSpec) -> Outcome {
        let mut quotas = self.quotas.clone();
        quotas.insert(role.clone(), quota.clone());
        self.quotas = self.checked(quotas)?;
        self.rescind_if_over_limit(role);
        Ok(())
    }

    pub(super) fn set_policy(
        &mut self,
        weights: &[(Role, f64)],
        quotas: &[(Role, QuotaSpec)],
        tiers: &[(Role, i32)],
    ) -> Outcome {
        let mut next = self.clone();
        next.tiers = tiers
            .iter()
            .filter(|(_, tier)| *tier != 0)
            .cloned()
            .collect();
        next.weights.clear();
        for (role, weight) in weights {
            next.set_weight(role, *weight)?;
        }
        next.quotas = self.checked(quotas.iter().cloned().collect())?;
        for (role, _) in quotas {
            next.rescind_if_over_limit(role);
        }
        *self = next;
        Ok(())
    }

    /// The quotas that are not empty, if they can all stand together.
    fn checked(&self, mut quotas: BTreeMap<Role, QuotaSpec>) -> Outcome<BTreeMap<Role, QuotaSpec>> {
        quotas.retain(|_, quota| {
            *quota = without_zero_guarantees(quota);
            !quota.guarantees.is_empty() || !quota.limits.is_empty()
        });
        require(
            quotas.keys().all(|role| role.as_str() != "*"),
            ErrorKind::InvalidQuota,
        )?;

        let types = self.value_types();
        for (name, _) in (quotas.values()).flat_map(|q| q.guarantees.iter().chain(q.limits.iter()))
        {
            let scalar = types
                .get(name)
                .is_none_or(|found| *found == ValueType::Scalar);
            require(scalar, ErrorKind::TypeMismatch)?;
        }
        let ledger = self.ledger_of(&quotas, Amounts::new());
        for (role, name, limit) in limits(&quotas) {
            require(
                ledger.promised(role, name) <= limit,
                ErrorKind::InvalidQuota,
            )?;
        }
        Ok(quotas)
    }

    fn rescind_if_over_limit(&mut self, role: &Role) {
        let consumed = self.consumed(role);
        if limits(&self.quotas)
            .any(|(of, name, limit)| of == role && amount(&consumed, name) > limit)
        {
            self.rescind(|offer| role.contains(&offer.member.role));
        }
    }

    pub(super) fn consumed(&self, role: &Role) -> Amounts {
        let reserved = (self.cluster_items())
            .filter(|item| owner(item).is_some_and(|owner| role.contains(owner)));
        let held = (self
            .holdings()
            .filter(|(_, member, _)| role.contains(&member.role)))
        .flat_map(|(.., resources)| resources.iter())
        .filter(|item| is_firm(item));
        scalars(
            reserved
                .chain(held)
                .chain(self.pooled_items(|member| role.contains(&member.role))),
        )
    }

    pub(super) fn reserved_to(&self, role: &Role) -> Amounts {
        scalars((self.cluster_items()).filter(|item| owner(item).is_some_and(|o| role.contains(o))))
    }

    pub(super) fn rose_above_a_limit(&self, before: &Model, counts: impl Fn(&str) -> bool) -> bool {
        limits(&self.quotas).any(|(role, name, limit)| {
            counts(name)
                && amount(&self.consumed(role), name)
                    > limit.max(amount(&before.consumed(role), name))
        })
    }

    pub(super) fn ledger(&self) -> Ledger<'_> {
        let mut quotas = self.quotas.values();
        if quotas.all(|quota| quota.guarantees.is_empty()) {
            return self.ledger_of(&self.quotas, Amounts::new());
        }
        let open = self.active_agents().filter(|agent| !self.is_tainted(agent));
        let free: Vec<Resources> = open.map(|agent| self.free(agent)).collect();
        let items = free.iter().flat_map(Resources::iter);
        self.ledger_of(&self.quotas, scalars(items.filter(|item| is_firm(item))))
    }

    pub(super) fn is_limited(&self, role: &Role) -> bool {
        limits(&self.quotas).any(|(above, ..)| above.contains(role))
    }

    pub(super) fn is_guaranteed(&self, role: &Role) -> bool {
        (self.quotas.iter())
            .any(|(above, quota)| above.contains(role) && !quota.guarantees.is_empty())
    }

    /// Whether some guarantee is not lent, so that resources may be kept free for it.
    pub(super) fn keeps_headroom(&self) -> bool {
        (self.quotas.values()).any(|quota| !quota.lend && !quota.guarantees.is_empty())
    }

    /// Whether quota could ever deny the role anything.
    pub(super) fn is_bounded(&self, role: &Role) -> bool {
        self.is_limited(role) || self.keeps_headroom()
    }

    /// Whether quota or the pool could ever deny the batch.
    pub(super) fn may_deny(&self, batch: &Batch) -> bool {
        self.is_bounded(&batch.request.member.role) || batch.needs_the_pool()
    }

    fn ledger_of<'a>(&'a self, quotas: &'a BTreeMap<Role, QuotaSpec>, free: Amounts) -> Ledger<'a> {
        let roles: BTreeSet<Role> = quotas.keys().flat_map(lineage).collect();
        let consumed = (roles.iter())
            .map(|role| (role.clone(), self.consumed(role)))
            .collect();
        let parents = roles.iter().map(|role| (role.clone(), role.parent()));
        Ledger {
            quotas,
            consumed,
            parents: parents.collect(),
            free,
            withheld: self.withheld.clone(),
            pool: self.pool_left(),
            lasting: quotas
                .values()
                .any(|quota| quota.lend)
                .then(|| self.lasting()),
        }
    }
}

impl Ledger<'_> {
    /// Whether the role would borrow a guarantee if it took `more` for work that cannot be preempted.
    pub(super) fn is_a_loan(&self, role: &Role, more: Amounts, is_tainted: bool) -> bool {
        (self.lasting.as_ref()).is_some_and(|now| {
            now.clone()
                .with(role, more, is_tainted)
                .borrows_more_than(now)
        })
    }

    pub(super) fn claim(&self, role: &Role, name: &str) -> u64 {
        lineage(role)
            .map(|step| self.owed_to_itself(&step, name))
            .sum()
    }

    /// The part of `claim` that is kept free, since it is not lent.
    pub(super) fn unlent_claim(&self, role: &Role, name: &str) -> u64 {
        lineage(role).map(|step| self.own(&step, name)).sum()
    }

    pub(super) fn room(&self, role: &Role, name: &str) -> u64 {
        let room = self.room_under_limits(role, name);
        self.pool.get(name).map_or(room, |&left| {
            let kept = self.kept_in_all(name).min(left);
            room.min(left - kept + self.unlent_claim(role, name).min(kept))
        })
    }

    pub(super) fn room_under_limits(&self, role: &Role, name: &str) -> u64 {
        let mut room = UNBOUNDED;
        let mut own = 0;
        for above in lineage(role) {
            own += self.own(&above, name);
            if let Some(left) = self.left_under_limit(&above, name) {
                let kept = self.kept(&above, name);
                room = room.min(left.saturating_sub(kept) + own.min(kept));
            }
        }
        room
    }

    pub(super) fn surplus(&self, name: &str) -> u64 {
        match self.set_aside(name) {
            0 => UNBOUNDED,
            _ => self.spare(name),
        }
    }

    /// What is free and not set aside, even if nothing is.
    pub(super) fn spare(&self, name: &str) -> u64 {
        amount(&self.free, name).saturating_sub(self.set_aside(name))
    }

    /// All that stays out of `surplus`, which does not bound a pooled name.
    pub(super) fn set_aside(&self, name: &str) -> u64 {
        if self.pool.contains_key(name) {
            return 0;
        }
        self.kept_in_all(name) + amount(&self.withheld, name)
    }

    pub(super) fn kept_in_all(&self, name: &str) -> u64 {
        self.children(None).map(|top| self.kept(top, name)).sum()
    }

    /// The most that a role can take without touching what is kept for others.
    pub(super) fn reach(&self, role: &Role, name: &str) -> u64 {
        let unlent = self.unlent_claim(role, name);
        self.claim(role, name)
            .max(unlent.saturating_add(self.surplus(name)))
    }

    /// What is free beyond all that is kept for others, for a booking. That counts only on agents without
    /// taints even while nothing is kept, if a guarantee of the name is not lent.
    pub(super) fn left_by_others(&self, role: &Role, name: &str) -> u64 {
        let may_keep = |quota: &QuotaSpec| !quota.lend && quota.guarantees.get(name).is_some();
        match self.set_aside(name) {
            0 if self.pool.contains_key(name) || !self.quotas.values().any(may_keep) => UNBOUNDED,
            kept => (amount(&self.free, name) + self.unlent_claim(role, name)).saturating_sub(kept),
        }
    }

    /// The pool is a limit on the whole cluster.
    pub(super) fn is_within_limits(&self, role: &Role, more: &Amounts) -> bool {
        self.pool
            .iter()
            .all(|(name, left)| amount(more, name) <= *left)
            && limits(self.quotas).all(|(above, name, limit)| {
                let more = amount(more, name);
                !above.contains(role) || more == 0 || self.consumed(above, name) + more <= limit
            })
    }

    pub(super) fn owed_to_itself(&self, role: &Role, name: &str) -> u64 {
        if self.guarantee(role, name) == 0 {
            return 0;
        }
        self.owed(role, name).saturating_sub(self.below(role, name))
    }

    pub(super) fn guarantee(&self, role: &Role, name: &str) -> u64 {
        self.quotas
            .get(role)
            .and_then(|quota| quantity(&quota.guarantees, name))
            .unwrap_or(0)
    }

    fn owed(&self, role: &Role, name: &str) -> u64 {
        if !self.has_guarantee_under(role, name) {
            return 0;
        }
        let unmet = self
            .guarantee(role, name)
            .saturating_sub(self.consumed(role, name));
        let most = self.left_under_limit(role, name).unwrap_or(UNBOUNDED);
        unmet.max(self.below(role, name)).min(most)
    }

    fn below(&self, role: &Role, name: &str) -> u64 {
        self.children(Some(role))
            .map(|child| self.owed(child, name))
            .sum()
    }

    fn own(&self, role: &Role, name: &str) -> u64 {
        let lends = self.quotas.get(role).is_some_and(|quota| quota.lend);
        if lends {
            0
        } else {
            self.owed_to_itself(role, name)
        }
    }

    fn kept(&self, role: &Role, name: &str) -> u64 {
        if !self.has_guarantee_under(role, name) {
            return 0;
        }
        let below: u64 = self
            .children(Some(role))
            .map(|child| self.kept(child, name))
            .sum();
        (self.own(role, name) + below).min(self.owed(role, name))
    }

    fn has_guarantee_under(&self, role: &Role, name: &str) -> bool {
        (self.quotas.iter())
            .any(|(of, quota)| role.contains(of) && quota.guarantees.get(name).is_some())
    }

    fn promised(&self, role: &Role, name: &str) -> u64 {
        let below = self
            .children(Some(role))
            .map(|child| self.promised(child, name))
            .sum();
        self.guarantee(role, name).max(below)
    }

    fn left_under_limit(&self, role: &Role, name: &str) -> Option<u64> {
        let limit = quantity(&self.quotas.get(role)?.limits, name)?;
        Some(limit.saturating_sub(self.consumed(role, name)))
    }

    fn consumed(&self, role: &Role, name: &str) -> u64 {
        self.consumed
            .get(role)
            .map_or(0, |consumed| amount(consumed, name))
    }

    fn children(&self, parent: Option<&Role>) -> impl Iterator<Item = &Role> {
        (self.parents.iter())
            .filter(move |(_, above)| above.as_ref() == parent)
            .map(|(role, _)| role)
    }
}

/// A limit of zero is a limit, but a guarantee of zero is none.
fn without_zero_guarantees(quota: &QuotaSpec) -> QuotaSpec {
    let mut real = quota
        .guarantees
        .iter()
        .filter(|(_, amount)| *amount != Amount::ZERO);
    let guarantees = real.try_fold(Quantities::default(), |all, (name, amount)| {
        all.with(name, amount)
    });
    QuotaSpec {
        guarantees: guarantees.expect("they were valid before"),
        ..quota.clone()
    }
}

fn limits(quotas: &BTreeMap<Role, QuotaSpec>) -> impl Iterator<Item = (&Role, &str, u64)> {
    quotas.iter().flat_map(|(role, quota)| {
        quota
            .limits
            .iter()
            .map(move |(name, limit)| (role, name, limit.as_thousandths()))
    })
}
