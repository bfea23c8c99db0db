//! The operator's policy: weights, tiers and quota.

use std::collections::BTreeMap;

use super::Cluster;
use crate::index::Change;
use crate::spec::{Policy, Quota};
use crate::state::RoleIx;
use crate::value::limits::{MAX_AMOUNT, MAX_POLICY_ROLES, MAX_WEIGHT, MIN_WEIGHT};
use crate::value::{Amount, Error, ErrorKind, Name, Result, Role, ValueType, bail, ensure_at_most};

impl Cluster {
    pub(crate) fn set_weight(&mut self, role: &Role, weight: f64) -> Result<()> {
        check_weight(role, weight)?;
        self.put_weight(role, weight);
        Ok(())
    }

    pub(crate) fn set_quota(&mut self, role: &Role, quota: Quota) -> Result<()> {
        let quota = quota.effective();
        self.check_names(quota.iter().map(|quota| (role, quota)))?;
        // The check needs the role to exist. If it fails, a role that was made for it is removed
        // again.
        let slot = self.retain_role(role);
        let checked = quota
            .iter()
            .try_for_each(|quota| self.check_quota(slot, quota));
        if checked.is_ok() {
            self.put_quota(role, quota);
            self.rescind_over_limit(slot);
        }
        self.release_role(slot);
        checked
    }

    pub(crate) fn set_policy(&mut self, policy: Policy) -> Result<()> {
        let Policy {
            weights,
            tiers,
            quotas,
        } = policy;
        ensure_at_most(
            weights.len().max(tiers.len()).max(quotas.len()),
            MAX_POLICY_ROLES,
            "roles in a policy",
        )?;
        weights
            .iter()
            .try_for_each(|(role, &weight)| check_weight(role, weight))?;
        let quotas = quotas
            .into_iter()
            .filter_map(|(role, quota)| Some((role, quota.effective()?)));
        let quotas = BTreeMap::from_iter(quotas);
        self.check_names(quotas.iter())?;
        check_promises(&quotas)?;

        // The old quotas go first, so that no sum is ever over both the old and the new.
        let old = Vec::from_iter(self.state.roles.iter().map(|(_, record)| record.clone()));
        for record in old {
            if record.quota.is_some() {
                self.put_quota(&record.role, None);
            }
            if record.weight != 1.0 {
                self.put_weight(&record.role, 1.0);
            }
            if record.tier != 0 {
                self.put_tier(&record.role, 0);
            }
        }
        tiers
            .iter()
            .for_each(|(role, &tier)| self.put_tier(role, tier));
        weights
            .iter()
            .for_each(|(role, &weight)| self.put_weight(role, weight));
        let slots = Vec::from_iter(
            quotas
                .into_iter()
                .map(|(role, quota)| self.put_quota(&role, Some(quota))),
        );
        slots
            .into_iter()
            .for_each(|role| self.rescind_over_limit(role));
        self.state.policy_edition += 1;
        Ok(())
    }

    fn put_weight(&mut self, role: &Role, weight: f64) {
        let slot = self.retain_role(role);
        let had_weight = std::mem::replace(&mut self.state.roles[slot].weight, weight) != 1.0;
        self.tell(Change::WeightSet(slot));
        self.finish_setting(slot, had_weight, weight != 1.0);
    }

    fn put_tier(&mut self, role: &Role, tier: i32) {
        let slot = self.retain_role(role);
        let had_tier = std::mem::replace(&mut self.state.roles[slot].tier, tier) != 0;
        self.tell(Change::TierSet(slot));
        self.finish_setting(slot, had_tier, tier != 0);
    }

    /// Sets or removes a quota, and returns the role's slot. The slot is sure to be live only if a
    /// quota was set.
    fn put_quota(&mut self, role: &Role, quota: Option<Quota>) -> RoleIx {
        let slot = self.retain_role(role);
        let has_quota = quota.is_some();
        let old = std::mem::replace(&mut self.state.roles[slot].quota, quota.map(Box::new));
        self.tell(Change::QuotaSet {
            role: slot,
            old: old.as_deref(),
        });
        self.state.quota_names = self.index.ledger.names().cloned().collect();
        self.finish_setting(slot, old.is_some(), has_quota);
        slot
    }

    /// Rescinds the offers under `role`, if it consumes more than one of its limits.
    fn rescind_over_limit(&mut self, role: RoleIx) {
        let ledger = &self.index.ledger;
        if (ledger.lines(role).iter())
            .any(|line| ledger.consumed_in(role, line.column()) > line.limit())
        {
            for member in self.index.tree.members_under(self.index.roles[role].node) {
                self.rescind_by_rule(self.state.offers.of_member(member).collect());
            }
        }
    }

    fn check_names<'a>(&self, quotas: impl Iterator<Item = (&'a Role, &'a Quota)>) -> Result<()> {
        let mut names = Vec::new();
        for (role, quota) in quotas {
            if role.is_star() {
                bail!(InvalidQuota, "the role * cannot have a quota");
            }
            names.extend(quota.names());
        }
        names.sort();
        (self.index.catalog).check_names(names.into_iter().map(|name| (name, ValueType::Scalar)))
    }

    /// Settles the role's uses after a setting has changed, since a setting keeps its role alive.
    /// The caller has retained `role` once for the change.
    fn finish_setting(&mut self, role: RoleIx, had_setting: bool, has_setting: bool) {
        self.state.policy_edition += 1;
        self.state.roles.note_setting(role);
        if had_setting {
            self.release_role(role);
        }
        if !has_setting {
            self.release_role(role);
        }
    }

    fn check_quota(&self, role: RoleIx, quota: &Quota) -> Result<()> {
        for name in quota.names() {
            let (guarantee, limit) = quota.terms(name);
            let Err(broken) = self.index.ledger.check(role, name, guarantee, limit) else {
                continue;
            };
            let role = broken.role.map(|role| &self.state.roles[role].role);
            return Err(overpromise(role, name, broken.promised, broken.limit));
        }
        Ok(())
    }
}

pub(super) fn check_weight(role: &Role, weight: f64) -> Result<()> {
    if !(MIN_WEIGHT..=MAX_WEIGHT).contains(&weight) {
        bail!(
            InvalidWeight,
            "the weight of {role} must lie between {MIN_WEIGHT:e} and {MAX_WEIGHT:e}, not be {weight:?}"
        );
    }
    Ok(())
}

/// Checks that under these quotas alone no role is promised more than its limit.
pub(super) fn check_promises(quotas: &BTreeMap<Role, Quota>) -> Result<()> {
    // Roles are keyed by the length of their path, so `pop_last` takes children before their
    // parents. Each value is what the role's children are promised.
    let key = |role: Option<Role>, name| {
        (
            role.as_ref().map_or(0, |role| role.as_str().len()),
            role,
            name,
        )
    };
    let mentions = quotas
        .iter()
        .flat_map(|(role, quota)| quota.names().map(move |name| (role, name)));
    let mut pending =
        BTreeMap::from_iter(mentions.map(|(role, name)| (key(Some(role.clone()), name), 0u64)));
    while let Some(((_, role, name), below)) = pending.pop_last() {
        let terms = role
            .as_ref()
            .and_then(|role| quotas.get(role))
            .map(|quota| quota.terms(name));
        let (guarantee, limit) =
            terms.unwrap_or((0, role.is_none().then_some(MAX_AMOUNT.as_thousandths())));
        let promised = guarantee.max(below);
        if let Some(limit) = limit.filter(|&limit| promised > limit) {
            return Err(overpromise(role.as_ref(), name, promised, limit));
        }
        if let Some(role) = role {
            let above = pending.entry(key(role.parent(), name)).or_default();
            *above = above.saturating_add(promised);
        }
    }
    Ok(())
}

/// The error for guarantees above a limit. `role` is `None` for the bound on the sum of all
/// guarantees.
fn overpromise(role: Option<&Role>, name: &Name, promised: u64, limit: u64) -> Error {
    let [promised, limit] = [promised, limit].map(Amount::from_thousandths);
    match role {
        Some(role) => Error::new(
            ErrorKind::InvalidQuota,
            format!("{role} would be promised {name}:{promised}, above its limit of {limit}"),
        ),
        None => Error::new(
            ErrorKind::LimitExceeded,
            format!("the guarantees of {name} would add up to more than {MAX_AMOUNT}"),
        ),
    }
}
