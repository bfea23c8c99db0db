//! One run: its trace, cluster and policy, and warnings where they do not match.

use std::collections::{BTreeSet, HashSet};
use std::iter;

use anyhow::Context;
use offerwheel::{Agent, AgentId, Allocator, Amount, Role};

use super::cluster::{Cluster, Node};
use super::gpus::{self, GPUS};
use super::trace::Trace;
use crate::limits::MAX_RESOURCE_NAMES;
use crate::policy::Policy;
use crate::simulate::config;

/// The attribute that tells nodes apart. Attributes from a file are in lower case, so none has this
/// name.
pub(crate) const NODE_ATTRIBUTE: &str = "Node";

/// Everything that one run is about.
#[derive(Debug)]
pub(crate) struct Scenario {
    pub(crate) trace: Trace,
    pub(crate) cluster: Cluster,
    pub(crate) policy: Policy,
}

impl Scenario {
    /// Applies the policy and adds the nodes. Returns their agents, in the order of the nodes.
    pub(crate) fn set_up(&self, allocator: &mut Allocator) -> anyhow::Result<Vec<AgentId>> {
        self.policy.apply(allocator)?;
        let has_gangs = self.trace.has_gangs();
        let lists_gpus = self.trace.chooses_gpus();
        let mut add = |index: usize, node: &Node| {
            let mut attributes = node.attributes.clone();
            if has_gangs {
                attributes = attributes.with(NODE_ATTRIBUTE, &index.to_string())?;
            }
            let mut agent = Agent::new(&node.name, node.resources.clone()).attributes(attributes);
            if lists_gpus && !node.gpus.is_empty() {
                agent = agent.devices(GPUS, gpus::devices(&node.gpus));
            }
            allocator.add_agent(agent)
        };
        let nodes = self.cluster.nodes.iter().enumerate();
        nodes
            .map(|(index, node)| add(index, node).with_context(|| format!("node {}", node.name)))
            .collect()
    }

    /// Warns of resources that only jobs name. A column of the nodes may have been taken for an
    /// attribute.
    pub(crate) fn cluster_notes(&self) -> Vec<String> {
        let items = self
            .trace
            .kinds
            .iter()
            .flat_map(|kind| kind.resources.iter());
        let needed: BTreeSet<_> = items.map(|item| item.name()).collect();
        needed
            .into_iter()
            .filter(|&name| !self.cluster.knows(name))
            .take(MAX_RESOURCE_NAMES)
            .map(|name| format!("some jobs need {name}, which no node has"))
            .collect()
    }

    /// Warns of keys in the policy that are ignored, and of entries that match nothing and may be
    /// misspelt.
    pub(crate) fn policy_notes(&self) -> Vec<String> {
        let with_jobs: HashSet<_> = self.trace.roles.iter().flat_map(lineage).collect();
        let mut notes = self
            .policy
            .notes_on_ignored(config::SERVICE_KEYS, "the service");
        for (role, policy) in &self.policy.roles {
            if !with_jobs.contains(role) {
                notes.push(format!(
                    "the policy names the role {role}, which has no jobs"
                ));
            }
            for (name, _) in policy.guarantees.iter().chain(policy.limits.iter()) {
                if !self.cluster.knows(name) {
                    notes.push(format!(
                        "the quota of {role} names {name}, which no node has"
                    ));
                }
            }
        }
        for (name, _) in self.cluster.pool.iter() {
            if (self.trace.kinds.iter()).all(|kind| kind.resources.amount(name) == Amount::ZERO) {
                notes.push(format!("the pool has {name}, which no job needs"));
            }
        }
        let settings = &self.policy.settings;
        for name in settings.avoid_unused.iter().flatten() {
            if !self.cluster.knows(name) {
                notes.push(format!("avoid_unused names {name}, which no node has"));
            }
        }
        // Naming `gpus` only repeats the default, so it gets no warning even if no node has any.
        for name in settings.device_names.iter().flatten() {
            if name != GPUS && !self.cluster.knows(name) {
                notes.push(format!("device_names names {name}, which no node has"));
            }
        }
        for name in settings.topology.iter().flatten() {
            if (self.cluster.nodes.iter()).all(|node| node.attributes.get(name).is_none()) {
                notes.push(format!(
                    "topology names {name}, which is no node's attribute"
                ));
            }
        }
        notes
    }
}

/// A role and its ancestors.
pub(crate) fn lineage(role: &Role) -> impl Iterator<Item = Role> + use<> {
    iter::successors(Some(role.clone()), Role::parent)
}
