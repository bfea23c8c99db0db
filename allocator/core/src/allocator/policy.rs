use super::facade::Allocator;
use crate::spec::{Policy, Quota, Recovery};
use crate::value::{Result, Role, Time};

/// # Policy
impl Allocator {
    /// Sets what a role's share is divided by when it is compared with its siblings'. The default is 1.
    ///
    /// # Errors
    /// If the weight is not between [`MIN_WEIGHT`](crate::limits::MIN_WEIGHT) and
    /// [`MAX_WEIGHT`](crate::limits::MAX_WEIGHT).
    pub fn set_weight(&mut self, role: &Role, weight: f64) -> Result<()> {
        self.change(|cluster| cluster.set_weight(role, weight))
    }

    /// Replaces a role's whole quota. If it now consumes more than a limit, its subtree's offers
    /// are rescinded; tasks stay.
    ///
    /// # Errors
    /// If some role's limit would lie below what it or its children are guaranteed, the role is
    /// `*`, or a name is not a scalar in this cluster.
    pub fn set_quota(&mut self, role: &Role, quota: Quota) -> Result<()> {
        self.change(|cluster| cluster.set_quota(role, quota))
    }

    /// Replaces all weights, tiers and quota at once, so that no order of changes has to be found in
    /// which each is valid. Offers are rescinded under each role that is now over a limit.
    ///
    /// # Errors
    /// Those of [`set_weight`](Self::set_weight) and [`set_quota`](Self::set_quota), for the policy
    /// as a whole.
    pub fn set_policy(&mut self, policy: Policy) -> Result<()> {
        self.change(|cluster| cluster.set_policy(policy))
    }

    /// After a restart, holds offers back until enough agents have been added again.
    ///
    /// An offer decided on a partial view of who runs what cannot be taken back once it is accepted.
    /// Requests always wait. Plain offers wait only while there is a guarantee, a limit or a hold.
    ///
    /// # Errors
    /// If the fraction is not between 0 and 1.
    pub fn recover(&mut self, recovery: Recovery, now: Time) -> Result<()> {
        self.change(|cluster| cluster.recover(recovery, now))
    }
}
