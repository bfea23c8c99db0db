//! Counts a shared volume once towards a share, however many tasks use it.

use std::collections::BTreeMap;

use super::tree::NodeIx;
use crate::value::{AgentIx, Resource};

/// How many offers and tasks under each node of the fair order use each shared volume.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SharedVolumes(BTreeMap<(AgentIx, String, NodeIx), usize>);

impl SharedVolumes {
    pub(super) fn uses(&self) -> usize {
        self.0.values().sum()
    }

    /// Returns true if that was the node's first use.
    pub(crate) fn acquire(&mut self, agent: AgentIx, volume: &Resource, node: NodeIx) -> bool {
        let uses = self.0.entry(key(agent, volume, node)).or_default();
        *uses += 1;
        *uses == 1
    }

    /// Returns true if that was the node's last use.
    pub(crate) fn release(&mut self, agent: AgentIx, volume: &Resource, node: NodeIx) -> bool {
        let key = key(agent, volume, node);
        let uses = self.0.remove(&key).expect("a volume in use") - 1;
        if uses > 0 {
            self.0.insert(key, uses);
        }
        uses == 0
    }
}

/// The key has the volume's whole text, since its id can pass to a volume of another size while it
/// is in use.
fn key(agent: AgentIx, volume: &Resource, node: NodeIx) -> (AgentIx, String, NodeIx) {
    (agent, volume.to_string(), node)
}
