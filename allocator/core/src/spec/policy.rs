use std::collections::BTreeMap;

use super::quota::Quota;
use crate::value::Role;

/// All weights, tiers and quota, to [set](crate::Allocator::set_policy) at once. A role that it
/// leaves out has a weight of 1, the tier 0 and no quota.
///
/// See [`Allocator::set_policy`](crate::Allocator::set_policy) for an example.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Policy {
    pub(crate) weights: BTreeMap<Role, f64>,
    pub(crate) tiers: BTreeMap<Role, i32>,
    pub(crate) quotas: BTreeMap<Role, Quota>,
}

impl Policy {
    /// No weights, tiers or quota.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a role's weight, as [`set_weight`](crate::Allocator::set_weight) does.
    pub fn weight(mut self, role: Role, weight: f64) -> Self {
        self.weights.insert(role, weight);
        self
    }

    /// Among siblings, a higher tier goes first whatever the shares, and may
    /// [reclaim](crate::Allocator::reclaim) what no guarantee covers in a lower one.
    ///
    /// ```
    /// # use offerwheel::{Allocator, Policy};
    /// let policy = Policy::new().tier("production".parse()?, 1).tier("scavenger".parse()?, -1);
    /// Allocator::default().set_policy(policy)?;
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn tier(mut self, role: Role, tier: i32) -> Self {
        self.tiers.insert(role, tier);
        self
    }

    /// Sets a role's quota, as [`set_quota`](crate::Allocator::set_quota) does.
    pub fn quota(mut self, role: Role, quota: Quota) -> Self {
        self.quotas.insert(role, quota);
        self
    }
}
