//! The sorted children of one node, which are sorted again only when they are needed.

use smallvec::SmallVec;

use super::node::NodeIx;
use super::node::{Lane, Nodes, SortKey};
use super::scale::Scale;
use crate::audit::{Audit, audit_eq};
use crate::state::MemberIx;
use crate::store::{Position, SortedList, Trim};

/// The children of one node that wait in one lane, by key.
///
/// A change only marks a child as stale. It is moved to its new place when a walk next enters this
/// node, so a part of the tree that no walk enters costs nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    pub(super) entries: SortedList<Entry>,
    stale: Vec<NodeIx>,
    /// The scale's epoch that the keys belong to.
    epoch: u64,
    /// A pass, and a key up to which all children are retired in that pass.
    pub(super) retired_up_to: Option<(u64, SortKey)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) key: SortKey,
    pub(super) node: NodeIx,
    pub(super) member: Option<MemberIx>,
}

impl Order {
    pub(super) fn list(&mut self, nodes: &mut Nodes, node: NodeIx, lane: Lane) {
        self.file(Entry {
            key: nodes[node].listed_key(lane),
            node,
            member: nodes[node].member,
        });
        nodes[node].listings[lane as usize].stale_at = self.mark_stale(node);
    }

    pub(super) fn unlist(&mut self, nodes: &mut Nodes, node: NodeIx, lane: Lane) {
        let key = nodes[node].listed_key(lane);
        self.entries.remove(|entry| entry.key.precedes(&key));
        if !std::mem::take(&mut nodes[node].is_current[lane as usize]) {
            let at = nodes[node].listings[lane as usize].stale_at;
            self.stale.swap_remove(at as usize);
            if let Some(&moved) = self.stale.get(at as usize) {
                nodes[moved].listings[lane as usize].stale_at = at;
            }
        }
        if self.stale.capacity() > 4 * self.entries.len() {
            self.stale.trim();
        }
    }

    /// Adds `node` to the stale list. Returns its index there, which the node must keep as its
    /// `stale_at`.
    #[inline]
    pub(super) fn mark_stale(&mut self, node: NodeIx) -> u32 {
        self.stale.push(node);
        self.stale.len() as u32 - 1
    }

    #[inline]
    pub(super) fn only_child(&self) -> Option<NodeIx> {
        if self.entries.len() != 1 {
            return None;
        }
        self.entries
            .get(Position::default())
            .map(|entry| entry.node)
    }

    /// Copies the children's new ranks, which must be in the same order as the old ones.
    pub(super) fn rerank(&mut self, nodes: &Nodes) {
        self.entries
            .iter_mut()
            .for_each(|entry| entry.key.rank = nodes[entry.node].rank);
    }

    /// Puts the entries in their true order.
    #[inline(always)]
    pub(super) fn refresh(&mut self, nodes: &mut Nodes, scale: &mut Scale, lane: Lane) {
        // An only child is first whatever its key. Leaving it stale makes its further changes free.
        if self.entries.len() <= 1 {
            return;
        }
        match self.stale[..] {
            _ if self.epoch != scale.epoch() => self.refile_all(nodes, scale, lane),
            [] => {}
            [node] => self.refile_one(nodes, scale, node, lane),
            _ => self.refile(nodes, scale, lane),
        }
    }

    pub(super) fn audit(&self, nodes: &Nodes, scale: &mut Scale, lane: Lane) -> Audit {
        audit_eq!(
            self.entries.iter().is_sorted_by(|a, b| a.key < b.key),
            true,
            "whether an order is sorted"
        );
        let mut stale = 0;
        for entry in self.entries.iter() {
            let node = &nodes[entry.node];
            audit_eq!(
                entry.key,
                node.listed_key(lane),
                "the entry of {:?}",
                node.name
            );
            if !node.is_current[lane as usize] {
                let at = node.listings[lane as usize].stale_at;
                audit_eq!(
                    self.stale.get(at as usize),
                    Some(&entry.node),
                    "the stale mark of {:?}",
                    node.name
                );
                stale += 1;
            } else if self.epoch == scale.epoch() {
                audit_eq!(
                    entry.key,
                    scale.key(nodes, entry.node),
                    "the key of {:?}",
                    node.name
                );
            }
        }
        audit_eq!(self.stale.len(), stale, "stale nodes");
        Ok(())
    }

    /// Moves the only stale child. After a turn that is usually the first one, which can be taken
    /// out without a search.
    #[inline(never)]
    fn refile_one(&mut self, nodes: &mut Nodes, scale: &mut Scale, node: NodeIx, lane: Lane) {
        let Some(first) = self.entries.pop_first_if(|first| first.node == node) else {
            return self.refile(nodes, scale, lane);
        };
        self.stale.clear();
        let (_, key) = rekey(nodes, scale, node, lane);
        self.file(Entry { key, ..first });
    }

    #[inline(never)]
    fn refile(&mut self, nodes: &mut Nodes, scale: &mut Scale, lane: Lane) {
        const FEW: usize = 8;
        if self.stale.len() > FEW.max(self.entries.len() / 2) {
            return self.refile_all(nodes, scale, lane);
        }
        while let Some(node) = self.stale.pop() {
            let (old, key) = rekey(nodes, scale, node, lane);
            let entry = self.entries.remove(|entry| entry.key.precedes(&old));
            self.file(Entry { key, ..entry });
        }
    }

    #[cold]
    fn refile_all(&mut self, nodes: &mut Nodes, scale: &mut Scale, lane: Lane) {
        let mut entries: SmallVec<[Entry; 16]> = SmallVec::with_capacity(self.entries.len());
        for &entry in self.entries.iter() {
            entries.push(Entry {
                key: rekey(nodes, scale, entry.node, lane).1,
                ..entry
            });
        }
        // Turns leave the old order in a few long runs, which the stable sort merges.
        entries.sort_by_key(|entry| entry.key);
        self.entries.refill(&entries);
        self.stale.clear();
        (self.epoch, self.retired_up_to) = (scale.epoch(), None);
    }

    #[inline(always)]
    fn file(&mut self, entry: Entry) {
        self.entries
            .insert(entry, |other| other.key.precedes(&entry.key));
        self.retired_up_to
            .take_if(|(_, up_to)| !up_to.precedes(&entry.key));
    }
}

/// Records the node's true key as the one that it is filed under. Returns the old key and the new.
#[inline(always)]
fn rekey(nodes: &mut Nodes, scale: &mut Scale, node: NodeIx, lane: Lane) -> (SortKey, SortKey) {
    let share = scale.share(nodes, node);
    let node = &mut nodes[node];
    let old = node.listed_key(lane);
    let key = node.key_with(share);
    node.is_current[lane as usize] = true;
    let listing = &mut node.listings[lane as usize];
    listing.share = key.share;
    listing.grants = key.grants;
    (old, key)
}
