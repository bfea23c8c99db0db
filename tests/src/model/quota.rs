//! Guarantees, limits and lending. The functions bear the names of the manual's formulas.

use std::collections::{BTreeMap, BTreeSet};

use offerwheel::{Amount, ErrorKind, Quantities, Resources, Role};

use super::agents::ValueType;
use super::kept_quota::{Figure, Figures};
use super::state::{KeptRoom, Model, lineage};
use super::time::Moment;
use super::{Outcome, require};
use crate::call::QuotaSpec;
use crate::fact::Amounts;
use crate::items::{amount, is_firm, owner, quantity, scalars};

/// The bound on a name that nothing bounds.
const UNBOUNDED: u64 = u64::MAX;

/// The quota figures at one instant.
pub(super) struct Ledger<'a> {
    pub(super) quotas: &'a BTreeMap<Role, QuotaSpec>,
    /// What each role with a quota, or above one, consumes.
    pub(super) consumed: BTreeMap<Role, Amounts>,
    /// The same roles, each with its parent.
    pub(super) parents: Vec<(Role, Option<Role>)>,
    /// The free firm resources of the active agents without taints.
    pub(super) free: Amounts,
    pub(super) withheld: Amounts,
    pub(super) kept_room: &'a [KeptRoom],
    /// By how much each figure counts as lower for the sake of bookings.
    pub(super) booked: Figures,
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
    ) -> Outcome {
        let mut next = self.clone();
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
        scalars(reserved.chain(held))
    }

    pub(super) fn reserved_to(&self, role: &Role) -> Amounts {
        scalars((self.cluster_items()).filter(|item| owner(item).is_some_and(|o| role.contains(o))))
    }

    pub(super) fn rose_above_a_limit(&self, before: &Model) -> bool {
        limits(&self.quotas).any(|(role, name, limit)| {
            amount(&self.consumed(role), name) > limit.max(amount(&before.consumed(role), name))
        })
    }

    pub(super) fn ledger(&self) -> Ledger<'_> {
        self.ledger_with(|agent| self.unheld(agent))
    }

    /// The ledger with `surplus` as it would be if every agent were free, and no quota kept for holds.
    pub(super) fn idle_ledger(&self) -> Ledger<'_> {
        self.ledger_with(|agent| self.agents[agent].total.clone())
            .without_holds()
    }

    fn ledger_with(&self, free: impl Fn(&str) -> Resources) -> Ledger<'_> {
        if self
            .quotas
            .values()
            .all(|quota| quota.guarantees.is_empty())
        {
            return self.ledger_of(&self.quotas, Amounts::new());
        }
        self.ledger_of(&self.quotas, self.firm_on_agents(free))
    }

    /// The firm part of something, summed over the active agents without taints.
    pub(super) fn firm_on_agents(&self, free: impl Fn(&str) -> Resources) -> Amounts {
        let free: Vec<Resources> = self
            .active_agents()
            .filter(|agent| !self.is_tainted(agent))
            .map(|agent| free(agent))
            .collect();
        let firm = free
            .iter()
            .flat_map(Resources::iter)
            .filter(|item| is_firm(item));
        scalars(firm)
    }

    pub(super) fn ledger_of<'a>(
        &'a self,
        quotas: &'a BTreeMap<Role, QuotaSpec>,
        free: Amounts,
    ) -> Ledger<'a> {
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
            withheld: self.withheld_in_all(),
            kept_room: &self.kept_room,
            booked: self.kept_by_bookings(Moment::NEVER),
        }
    }
}

impl Ledger<'_> {
    pub(super) fn without_holds(self) -> Self {
        Self {
            kept_room: &[],
            booked: Figures::new(),
            ..self
        }
    }

    pub(super) fn claim(&self, role: &Role, name: &str) -> u64 {
        lineage(role)
            .map(|step| self.lowered(Figure::Owed(step), name))
            .sum()
    }

    /// The part of `claim` that is kept free, since it is not lent.
    pub(super) fn unlent_claim(&self, role: &Role, name: &str) -> u64 {
        lineage(role).map(|step| self.unlent(&step, name)).sum()
    }

    pub(super) fn room(&self, role: &Role, name: &str) -> u64 {
        let mut room = UNBOUNDED;
        let mut own = 0;
        for above in lineage(role) {
            own += self.unlent(&above, name);
            if self.is_limited(&above, name) {
                let kept_for_it = own.min(self.kept(&above, name));
                room = room.min(self.lowered(Figure::Spare(above), name) + kept_for_it);
            }
        }
        room
    }

    /// The most that `room` can become as tasks end. What is `reserved` stays consumed.
    pub(super) fn room_if_idle(
        &self,
        role: &Role,
        name: &str,
        reserved: impl Fn(&Role) -> Amounts,
    ) -> u64 {
        let rooms = lineage(role).filter_map(|above| {
            let limit = quantity(&self.quotas.get(&above)?.limits, name)?;
            let for_others = self
                .kept(&above, name)
                .saturating_sub(self.unlent_claim(role, name));
            Some(limit.saturating_sub(amount(&reserved(&above), name) + for_others))
        });
        rooms.min().unwrap_or(UNBOUNDED)
    }

    pub(super) fn surplus(&self, name: &str) -> u64 {
        let by_holds = self.kept_by_holds(None, name) + self.booked(&Figure::Surplus, name);
        if self.set_aside(name) + by_holds == 0 {
            return UNBOUNDED;
        }
        self.lowered(Figure::Surplus, name)
    }

    /// A figure as it is before bookings keep any of it.
    pub(super) fn figure(&self, figure: &Figure, name: &str) -> u64 {
        match figure {
            Figure::Spare(role) => {
                let kept = self.kept(role, name) + self.kept_by_holds(Some(role), name);
                self.left_under_limit(role, name)
                    .map_or(0, |left| left.saturating_sub(kept))
            }
            Figure::Owed(role) => self.owed_to_itself(role, name),
            Figure::Surplus => amount(&self.free, name)
                .saturating_sub(self.set_aside(name) + self.kept_by_holds(None, name)),
        }
    }

    fn kept_by_holds(&self, under: Option<&Role>, name: &str) -> u64 {
        let kept = self
            .kept_room
            .iter()
            .filter(|k| k.role.as_ref() == under && k.name == name);
        kept.map(|kept| kept.amount).sum()
    }

    /// One role's part of `unlent_claim`.
    fn unlent(&self, role: &Role, name: &str) -> u64 {
        let booked = self.booked(&Figure::Owed(role.clone()), name);
        self.own(role, name).saturating_sub(booked)
    }

    pub(super) fn is_limited(&self, role: &Role, name: &str) -> bool {
        self.left_under_limit(role, name).is_some()
    }

    fn lowered(&self, figure: Figure, name: &str) -> u64 {
        self.figure(&figure, name)
            .saturating_sub(self.booked(&figure, name))
    }

    fn booked(&self, figure: &Figure, name: &str) -> u64 {
        let kept = (self.booked.iter()).find(|((of, own), _)| of == figure && own == name);
        kept.map_or(0, |(_, kept)| *kept)
    }

    /// All that stays out of `surplus`.
    pub(super) fn set_aside(&self, name: &str) -> u64 {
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
