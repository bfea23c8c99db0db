use std::collections::BTreeMap;

use super::quota::Quota;
use crate::value::Role;

/// All weights and quota, to [set](crate::Allocator::set_policy) at once. A role that it leaves out
/// has a weight of 1 and no quota.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Policy {
    pub(crate) weights: BTreeMap<Role, f64>,
    pub(crate) quotas: BTreeMap<Role, Quota>,
}

impl Policy {
    /// No weights and no quota.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`set_weight`](crate::Allocator::set_weight).
    pub fn weight(mut self, role: Role, weight: f64) -> Self {
        self.weights.insert(role, weight);
        self
    }

    /// As [`set_quota`](crate::Allocator::set_quota).
    pub fn quota(mut self, role: Role, quota: Quota) -> Self {
        self.quotas.insert(role, quota);
        self
    }
}
