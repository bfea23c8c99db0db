//! The operator's settings: weights, quota, and the wait after a restart.

use super::Cluster;
use crate::index::Change;
use crate::spec::{Quota, Recovery};
use crate::state::{RoleIx, Timer};
use crate::value::limits::{MAX_AMOUNT, MAX_WEIGHT, MIN_WEIGHT};
use crate::value::{Amount, Result, Role, Time, ValueType, bail};

impl Cluster {
    pub(crate) fn set_weight(&mut self, role: &Role, weight: f64) -> Result<()> {
        if !(MIN_WEIGHT..=MAX_WEIGHT).contains(&weight) {
            bail!(
                InvalidWeight,
                "the weight of {role} must lie between {MIN_WEIGHT:e} and {MAX_WEIGHT:e}, not be {weight:?}"
            );
        }
        let slot = self.retain_role(role);
        let had_weight = std::mem::replace(&mut self.state.roles[slot].weight, weight) != 1.0;
        self.tell(Change::WeightSet(slot));
        self.finish_setting(slot, had_weight, weight != 1.0);
        Ok(())
    }

    pub(crate) fn set_quota(&mut self, role: &Role, quota: Quota) -> Result<()> {
        let quota = quota.effective();
        if role.is_star() && quota.is_some() {
            bail!(InvalidQuota, "the role * cannot have a quota");
        }
        let mut names = Vec::from_iter(quota.iter().flat_map(Quota::names));
        names.sort();
        self.index
            .catalog
            .check_names(names.iter().map(|&name| (name, ValueType::Scalar)))?;

        // The check needs the role in place. If it fails, that goes again.
        let slot = self.retain_role(role);
        if let Some(Err(refusal)) = quota.as_ref().map(|quota| self.check_quota(slot, quota)) {
            self.release_role(slot);
            return Err(refusal);
        }

        let has_quota = quota.is_some();
        let old = std::mem::replace(&mut self.state.roles[slot].quota, quota.map(Box::new));
        self.tell(Change::QuotaSet {
            role: slot,
            old: old.as_deref(),
        });
        self.state.quota_names = self.index.ledger.names().cloned().collect();
        if self
            .index
            .ledger
            .lines(slot)
            .iter()
            .any(|line| self.index.ledger.consumed_in(slot, line.column()) > line.limit())
        {
            for member in self.index.tree.members_under(self.index.roles[slot].node) {
                self.rescind_offers_of(member);
            }
        }
        self.finish_setting(slot, old.is_some(), has_quota);
        Ok(())
    }

    pub(crate) fn recover(&mut self, recovery: Recovery, now: Time) -> Result<()> {
        if !(0.0..=1.0).contains(&recovery.fraction) {
            bail!(
                InvalidArgument,
                "the fraction of agents to wait for must lie between 0 and 1, not be {:?}",
                recovery.fraction
            );
        }
        self.advance(now);
        self.end_recovery();
        if !recovery.is_met_by(self.state.agents.len()) {
            let end = self.state.now + recovery.timeout;
            self.state.recovery = Some((
                recovery,
                self.state.timers.insert(end.as_millis(), Timer::Recovery),
            ));
        }
        Ok(())
    }

    pub(super) fn end_recovery(&mut self) {
        if let Some((_, timeout)) = self.state.recovery.take() {
            self.state.timers.cancel(timeout);
        }
    }

    /// A setting keeps its role alive. The caller has retained `role` once for the change.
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
            let [promised, limit] = [broken.promised, broken.limit].map(Amount::from_thousandths);
            let Some(role) = broken.role.map(|role| &self.state.roles[role].role) else {
                bail!(
                    LimitExceeded,
                    "the guarantees of {name} would add up to more than {MAX_AMOUNT}"
                );
            };
            bail!(
                InvalidQuota,
                "{role} would be promised {name}:{promised}, above its limit of {limit}"
            );
        }
        Ok(())
    }
}
