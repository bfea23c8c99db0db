//! What a policy holds, and how it is applied to an allocator.

use std::collections::BTreeMap;
use std::time::Duration;

use offerwheel::{
    AgentOrder, Allocator, BackfillOrder, Fairness, Quantities, Quota, ReclaimReason, Role,
};

use super::method::Method;

/// What a policy file says.
#[derive(Debug)]
pub struct Policy {
    pub(crate) settings: Settings,
    pub(crate) roles: BTreeMap<Role, RolePolicy>,
    pub(crate) pool: Option<Quantities>,
    pub(crate) method: Method,
    /// The least virtual time between two of the simulator's calls of `reclaim`.
    pub(crate) reclaim_interval: Duration,
    /// The line of each key at the top of the file.
    pub(super) lines: BTreeMap<String, u64>,
}

/// The fields of the `configure` call. A field that is `None` has its default.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub(crate) agent_order: Option<AgentOrder>,
    pub(crate) seed: Option<u64>,
    pub(crate) min_allocatable: Option<Vec<Quantities>>,
    pub(crate) fairness: Option<Fairness>,
    pub(crate) fairness_exclude: Option<Vec<String>>,
    pub(crate) filter_gpu_agents: Option<bool>,
    pub(crate) region: Option<String>,
    pub(crate) offer_timeout: Option<Timeout>,
    pub(crate) hold_timeout: Option<Timeout>,
    pub(crate) hold_after: Option<Timeout>,
    pub(crate) hold_grace: Option<Duration>,
    pub(crate) ending_timeout: Option<Timeout>,
    pub(crate) device_names: Option<Vec<String>>,
    pub(crate) topology: Option<Vec<String>>,
    pub(crate) avoid_unused: Option<Vec<String>>,
    pub(crate) max_holds: Option<usize>,
    pub(crate) backfill_order: Option<BackfillOrder>,
    pub(crate) usage_half_life: Option<Duration>,
    pub(crate) reclaim_for: Option<Vec<ReclaimReason>>,
    pub(crate) min_runtime: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Timeout {
    Off,
    After(Duration),
}

#[derive(Debug)]
pub(crate) struct RolePolicy {
    pub(crate) weight: f64,
    pub(crate) tier: i32,
    pub(crate) guarantees: Quantities,
    pub(crate) limits: Quantities,
    pub(crate) lend: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            roles: BTreeMap::new(),
            pool: None,
            method: Method::default(),
            reclaim_interval: Duration::from_secs(60),
            lines: BTreeMap::new(),
        }
    }
}

impl Default for RolePolicy {
    fn default() -> Self {
        Self {
            weight: 1.0,
            tier: 0,
            guarantees: Quantities::default(),
            limits: Quantities::default(),
            lend: false,
        }
    }
}

impl Policy {
    /// Sets the pool, tiers, weights and quota of a new allocator.
    pub(crate) fn apply(&self, allocator: &mut Allocator) -> offerwheel::Result<()> {
        allocator.set_pool(self.pool.clone().unwrap_or_default())?;
        let mut tiers = offerwheel::Policy::new();
        for (role, policy) in self.roles.iter().filter(|(_, policy)| policy.tier != 0) {
            tiers = tiers.tier(role.clone(), policy.tier);
        }
        allocator.set_policy(tiers)?;
        self.roles
            .iter()
            .try_for_each(|(role, policy)| policy.apply(role, allocator))
    }

    /// Warnings about the keys in the file that have no effect: `rules`, and those of `keys`, which
    /// only `user` acts on.
    pub(crate) fn notes_on_ignored(&self, keys: &[&str], user: &str) -> Vec<String> {
        let mut notes = Vec::new();
        if self.lines.contains_key("rules") {
            notes.push("rules is ignored, since there is only one set of rules".into());
        }
        let mut written = keys.to_vec();
        written.retain(|&key| self.lines.contains_key(key));
        if !written.is_empty() {
            notes.push(format!("only {user} uses {}", written.join(", ")));
        }
        notes
    }
}

impl RolePolicy {
    pub(crate) fn has_quota(&self) -> bool {
        !self.guarantees.is_empty() || !self.limits.is_empty()
    }

    pub(super) fn apply(&self, role: &Role, allocator: &mut Allocator) -> offerwheel::Result<()> {
        let quota = Quota::new()
            .guarantees(self.guarantees.clone())
            .limits(self.limits.clone());
        allocator.set_weight(role, self.weight)?;
        allocator.set_quota(role, quota.lend(self.lend))
    }
}
