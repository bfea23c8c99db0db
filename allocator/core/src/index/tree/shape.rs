//! The tree of the fair order, and the changes to its nodes.

use std::sync::Arc;

use smallvec::SmallVec;

use super::node::NodeIx;
use super::node::{BranchIx, Lane, Node, Nodes, SortKey};
use super::order::Order;
use super::ranks::rank_new_child;
use super::scale::{Hdrf, Scale};
use crate::index::amounts::{Amounts, Divisors};

use crate::state::MemberIx;
use crate::store::Arena;

/// Roles and their members as one tree, each node with what its subtree holds.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub(super) nodes: Nodes,
    pub(super) orders: Arena<BranchIx, [Order; 2]>,
    pub(super) scale: Scale,
    pub(super) root: NodeIx,
    /// How many walks have been focused. It gives each of them its own mark.
    pub(super) focuses: u64,
    /// How many members are in roles that have a parent.
    nested_members: u32,
}

impl Tree {
    #[inline]
    pub(crate) fn held(&self, node: NodeIx) -> &Amounts {
        &self.nodes[node].held
    }

    #[inline]
    pub(crate) fn held_in_all(&self) -> &Amounts {
        self.held(self.root)
    }

    #[inline]
    pub(crate) fn past_use(&self, node: NodeIx) -> &Amounts {
        self.scale.past_use(node)
    }

    pub(crate) fn past_use_in_all(&self) -> &Amounts {
        self.past_use(self.root)
    }

    pub(crate) fn weight(&self, node: NodeIx) -> f64 {
        self.nodes[node].weight
    }

    pub(crate) fn tier(&self, node: NodeIx) -> i32 {
        self.nodes[node].tier
    }

    #[inline]
    pub(crate) fn has_tiers(&self) -> bool {
        self.scale.has_tiers()
    }

    /// Going up from `member`, finds the first node with a sibling of a higher tier under which
    /// anyone waits in `lane`. Returns that sibling.
    pub(crate) fn higher_tier_waiting(&self, member: NodeIx, lane: Lane) -> Option<NodeIx> {
        self.path(member).find_map(|node| {
            let node = &self.nodes[node];
            let first = self.orders[node.home?][lane as usize]
                .entries
                .iter()
                .next()?;
            (self.tier(first.node) > node.tier).then_some(first.node)
        })
    }

    /// Like [`higher_tier_waiting`](Self::higher_tier_waiting), but picks the sibling by tier and
    /// then by name. An order may be stale outside a walk, so its first entry would depend on
    /// history.
    pub(crate) fn highest_tier_waiting(&self, member: NodeIx, lane: Lane) -> Option<NodeIx> {
        self.path(member).find_map(|node| {
            let node = &self.nodes[node];
            let waiting = self.orders[node.home?][lane as usize].entries.iter();
            let higher = waiting
                .map(|entry| entry.node)
                .filter(|&it| self.tier(it) > node.tier);
            higher.min_by_key(|&it| (std::cmp::Reverse(self.tier(it)), self.name(it)))
        })
    }

    /// The path of a role, or the name of a member's framework. It is empty for the group of a
    /// role's own members.
    pub(crate) fn name(&self, node: NodeIx) -> &str {
        &self.nodes[node].name
    }

    pub(crate) fn grants(&self, node: NodeIx) -> u64 {
        self.nodes[node].grants
    }

    pub(crate) fn has_members(&self, node: NodeIx) -> bool {
        self.nodes[node].members > 0
    }

    /// Whether any role has a member below a child role. Otherwise `hdrf` is `drf`.
    #[inline]
    pub(crate) fn is_nested(&self) -> bool {
        self.nested_members > 0
    }

    /// Whether any member at or below `node` waits in `lane`.
    #[inline]
    pub(crate) fn waits(&self, node: NodeIx, lane: Lane) -> bool {
        self.nodes[node].listings[lane as usize].waiting > 0
    }

    #[inline]
    pub(crate) fn anyone_waits(&self, lane: Lane) -> bool {
        self.waits(self.root, lane)
    }

    pub(crate) fn root(&self) -> NodeIx {
        self.root
    }

    #[inline]
    pub(crate) fn member(&self, node: NodeIx) -> Option<MemberIx> {
        self.nodes[node].member
    }

    /// The children of `node`, in the order of their names.
    pub(crate) fn children(&self, node: NodeIx) -> impl Iterator<Item = NodeIx> {
        self.nodes[node].children.values().copied()
    }

    /// `node` and all above it, upwards.
    pub(crate) fn path(&self, node: NodeIx) -> impl Iterator<Item = NodeIx> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// The siblings at which the paths to two different members part.
    pub(crate) fn branches(&self, one: NodeIx, other: NodeIx) -> (NodeIx, NodeIx) {
        let [one, other] = [one, other].map(|node| SmallVec::<[_; 8]>::from_iter(self.path(node)));
        let mut downwards = one.into_iter().rev().zip(other.into_iter().rev());
        downwards
            .find(|(one, other)| one != other)
            .expect("two different members")
    }

    /// Whether member `one` comes before member `other` as things now stand.
    pub(crate) fn is_ahead(&mut self, one: NodeIx, other: NodeIx) -> bool {
        let (one, other) = self.branches(one, other);
        self.scale.key(&self.nodes, one) < self.scale.key(&self.nodes, other)
    }

    /// The share that `node` would have by plain sums and past use, if it held `held`.
    pub(crate) fn share_with(&self, node: NodeIx, held: &Amounts) -> f64 {
        self.nodes[node].share_of(&self.scale.with_past_use(node, held), self.scale.totals())
    }

    /// Like [`share_with`](Self::share_with), under `hdrf`. It assumes that all but one member
    /// below `node` are blocked, so that nothing is scaled.
    pub(crate) fn blocked_share_with(
        &self,
        node: NodeIx,
        held: &Amounts,
        unexhausted: &Divisors,
    ) -> f64 {
        match self.nodes[node].deep_members {
            0 => self.share_with(node, held),
            _ => self.nodes[node].share_of(&self.scale.with_past_use(node, held), unexhausted),
        }
    }

    /// The key that sorts `node` among its siblings if shares are plain sums.
    pub(crate) fn standing(&self, node: NodeIx) -> SortKey {
        self.nodes[node].key_with(self.share_with(node, self.held(node)))
    }

    pub(crate) fn members_under(&self, node: NodeIx) -> Vec<MemberIx> {
        let mut members = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            members.extend(self.nodes[node].member);
            pending.extend(self.nodes[node].children.values().rev());
        }
        members
    }

    /// Makes shares follow from plain sums, measured against `totals`.
    pub(crate) fn scale_by_sums(&mut self, totals: Divisors) {
        self.scale.set(totals, None);
    }

    /// Makes shares follow `hdrf`. `unexhausted` is `totals` without the names that have run out.
    pub(crate) fn scale_by_hdrf(&mut self, totals: Divisors, unexhausted: Divisors) {
        self.scale.set(totals, Some(Hdrf { unexhausted }));
    }

    /// How many children have been added up for `hdrf` since the last call.
    pub(crate) fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.scale.children_summed)
    }

    /// Adds a role. Returns its node, and the node that groups its own members.
    pub(crate) fn add_role(&mut self, parent: Option<NodeIx>, name: Arc<str>) -> (NodeIx, NodeIx) {
        let [role, group] = [(); 2].map(|()| Some(self.orders.insert(Default::default()).slot));
        let role = self.attach(parent.unwrap_or(self.root), Node::new(name, role));
        // The empty name sorts before every child role's.
        (role, self.attach(role, Node::new(Arc::default(), group)))
    }

    /// Removes a role that has no members or child roles left.
    pub(crate) fn remove_role(&mut self, role: NodeIx, group: NodeIx) {
        self.detach(group);
        self.detach(role);
    }

    /// Adds a member that waits in no lane.
    pub(crate) fn add_member(&mut self, group: NodeIx, name: Arc<str>, member: MemberIx) -> NodeIx {
        let node = self.attach(group, Node::new(name, None));
        self.nodes[node].member = Some(member);
        self.count_member(node, 1);
        node
    }

    /// Removes a member that holds nothing and waits in no lane.
    pub(crate) fn remove_member(&mut self, node: NodeIx) {
        self.set_blocked(node, true);
        self.count_member(node, -1);
        self.detach(node);
    }

    /// Makes `member` wait in `lane`, or in none. Returns true if that is a change.
    pub(crate) fn set_lane(&mut self, member: NodeIx, lane: Option<Lane>) -> bool {
        let old = Lane::BOTH
            .into_iter()
            .find(|&lane| self.waits(member, lane));
        if old == lane {
            return false;
        }
        for (lane, change) in [(old, -1), (lane, 1)] {
            if let Some(lane) = lane {
                self.count_waiting(member, lane, change);
            }
        }
        true
    }

    pub(crate) fn set_blocked(&mut self, member: NodeIx, blocked: bool) {
        if (self.nodes[member].unblocked == 0) != blocked {
            let change = if blocked { -1 } else { 1 };
            self.change_path(member, |_, node| {
                node.unblocked = node.unblocked.wrapping_add_signed(change);
            });
        }
    }

    pub(crate) fn set_weight(&mut self, role: NodeIx, weight: f64) {
        self.nodes[role].weight = weight;
        self.change_path(role, |_, _| {});
    }

    pub(crate) fn set_tier(&mut self, role: NodeIx, tier: i32) {
        let old = self.tier(role);
        if old == tier {
            return;
        }
        // An order assumes that its entries' tiers are never stale, so the role is taken out and
        // listed again.
        let home = self.nodes[role].home.expect("the root is no role");
        let lanes = Lane::BOTH.map(|lane| self.waits(role, lane).then_some(lane));
        for lane in lanes.into_iter().flatten() {
            self.orders[home][lane as usize].unlist(&mut self.nodes, role, lane);
        }
        self.nodes[role].tier = tier;
        for lane in lanes.into_iter().flatten() {
            self.orders[home][lane as usize].list(&mut self.nodes, role, lane);
        }
        self.scale.follow_tier(old, tier);
    }

    /// Adds to what the member, and all above it, hold and have been granted.
    #[inline(always)]
    pub(crate) fn charge(&mut self, member: NodeIx, amounts: &Amounts, grants: u64) {
        self.change_path(member, |_, node| {
            node.held += amounts;
            node.grants += grants;
        });
    }

    #[inline(always)]
    pub(crate) fn refund(&mut self, member: NodeIx, amounts: &Amounts) {
        self.change_path(member, |_, node| node.held -= amounts);
    }

    /// Replaces the past use of a member alone, or of a group and all nodes above it. A group's
    /// past use already includes that of its members.
    pub(crate) fn replace_past_use(&mut self, node: NodeIx, old: &Amounts, new: &Amounts) {
        let levels = if self.nodes[node].member.is_some() {
            1
        } else {
            usize::MAX
        };
        for node in SmallVec::<[_; 8]>::from_iter(self.path(node).take(levels)) {
            self.scale.replace_past_use(node, old, new);
        }
        self.change_path(node, |_, _| {});
    }

    /// Adds grants that count for `node` alone, and not for those above it.
    pub(crate) fn add_own_grants(&mut self, node: NodeIx, grants: u64) {
        self.change_path(node, |slot, own| {
            own.grants += if slot == node { grants } else { 0 }
        });
    }

    /// Lets `change` adjust what the member, and each node above it, holds.
    pub(crate) fn adjust(&mut self, member: NodeIx, mut change: impl FnMut(NodeIx, &mut Amounts)) {
        self.change_path(member, |slot, node| change(slot, &mut node.held));
    }

    /// Changes `from` and all above it, and marks them stale where they are listed.
    #[inline(always)]
    fn change_path(&mut self, from: NodeIx, mut change: impl FnMut(NodeIx, &mut Node)) {
        let mut next = Some(from);
        while let Some(slot) = next {
            let node = &mut self.nodes[slot];
            change(slot, node);
            next = node.parent;
            self.scale.mark_stale(next, slot);
            if node.is_current != [false; 2] {
                let orders = &mut self.orders[node.home.expect("the root is in no order")];
                for (lane, order) in orders.iter_mut().enumerate() {
                    if std::mem::take(&mut node.is_current[lane]) {
                        node.listings[lane].stale_at = order.mark_stale(slot);
                    }
                }
            }
        }
    }

    fn count_member(&mut self, member: NodeIx, change: i32) {
        // The first three nodes on the path are the member, its group and its role. For all nodes
        // above those, the member is in a child role.
        const OWN_LEVELS: usize = 3;
        let mut level = 0;
        self.change_path(member, |_, node| {
            node.members = node.members.wrapping_add_signed(change);
            if level >= OWN_LEVELS {
                node.deep_members = node.deep_members.wrapping_add_signed(change);
            }
            if node.members == 0 {
                node.grants = 0;
            }
            level += 1;
        });
        // In a top-level role, the root is the only node above its own levels.
        if level > OWN_LEVELS + 1 {
            self.nested_members = self.nested_members.wrapping_add_signed(change);
        }
    }

    fn count_waiting(&mut self, member: NodeIx, lane: Lane, change: i32) {
        let mut next = Some(member);
        while let Some(slot) = next {
            let node = &mut self.nodes[slot];
            let waiting = &mut node.listings[lane as usize].waiting;
            let before = std::mem::replace(waiting, waiting.wrapping_add_signed(change));
            next = node.parent;
            match (node.home, before, *waiting) {
                (Some(home), 0, _) => {
                    self.orders[home][lane as usize].list(&mut self.nodes, slot, lane);
                }
                (Some(home), _, 0) => {
                    self.orders[home][lane as usize].unlist(&mut self.nodes, slot, lane);
                }
                _ => {}
            }
        }
    }

    fn attach(&mut self, parent: NodeIx, node: Node) -> NodeIx {
        let home = self.nodes[parent].branch.expect("members have no children");
        let name = node.name.clone();
        let child = self
            .nodes
            .insert(Node {
                parent: Some(parent),
                home: Some(home),
                ..node
            })
            .slot;
        self.nodes[parent].children.insert(name, child);
        if rank_new_child(&mut self.nodes, parent, child) {
            self.orders[home]
                .iter_mut()
                .for_each(|order| order.rerank(&self.nodes));
        }
        child
    }

    fn detach(&mut self, slot: NodeIx) {
        let node = self.nodes.remove(slot);
        if let Some(parent) = node.parent {
            self.nodes[parent].children.remove(&node.name);
        }
        if let Some(branch) = node.branch {
            self.orders.remove(branch);
        }
        self.scale.forget(node.parent, slot);
    }
}

impl Default for Tree {
    fn default() -> Self {
        let mut nodes = Nodes::default();
        let mut orders = Arena::default();
        let branch = orders.insert(Default::default()).slot;
        let root = nodes.insert(Node::new(Arc::default(), Some(branch))).slot;
        Self {
            nodes,
            orders,
            scale: Scale::default(),
            root,
            focuses: 0,
            nested_members: 0,
        }
    }
}
