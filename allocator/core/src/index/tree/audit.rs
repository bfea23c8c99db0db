//! Checks the tree's counts and orders against its nodes.

use super::node::{Lane, Node};
use super::shape::Tree;
use crate::audit::{Audit, audit_eq};

impl Tree {
    /// Checks the counts, orders and sums that follow from what the nodes hold.
    pub(crate) fn audit(&self, rebuilt: &Self) -> Audit {
        let mut scale = self.scale.without_sums();
        for (_, node) in self.nodes.iter() {
            let name = &node.name;
            let Some(branch) = node.branch else { continue };
            let children = || node.children.values().map(|&child| &self.nodes[child]);
            let sum = |count: &dyn Fn(&Node) -> u32| children().map(count).sum::<u32>();
            audit_eq!(
                children().is_sorted_by(|a, b| a.rank < b.rank),
                true,
                "whether ranks under {name:?} rise"
            );
            audit_eq!(
                node.members,
                sum(&|child| child.members),
                "members under {name:?}"
            );
            audit_eq!(
                node.unblocked,
                sum(&|child| child.unblocked),
                "unblocked members under {name:?}"
            );
            audit_eq!(
                node.members == 0 && node.grants > 0,
                false,
                "grants without a member under {name:?}"
            );
            for lane in Lane::BOTH {
                let order = &self.orders[branch][lane as usize];
                let waiting = |node: &Node| node.listings[lane as usize].waiting;
                audit_eq!(
                    waiting(node),
                    sum(&waiting),
                    "members waiting under {name:?}"
                );
                audit_eq!(
                    order.entries.len(),
                    children().filter(|child| waiting(child) > 0).count(),
                    "entries under {name:?}"
                );
                order.audit(&self.nodes, &mut scale, lane)?;
            }
        }
        let branches = self
            .nodes
            .iter()
            .filter(|(_, node)| node.branch.is_some())
            .count();
        audit_eq!(
            (self.nodes.len(), self.orders.len()),
            (rebuilt.nodes.len(), branches),
            "nodes and orders"
        );
        Ok(())
    }
}
