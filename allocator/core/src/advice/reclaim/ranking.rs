//! The subscriptions that have tasks, from the last in the fair order to the first.

use std::cmp::{Ordering, Reverse};

use smallvec::SmallVec;

use crate::index::{Index, NodeIx, SortKey, Tree};
use crate::state::MemberIx;
use crate::store::SideTable;

/// The tree orders only those who wait, so victims have this order of their own.
#[derive(Debug, Default)]
pub(super) struct Ranking {
    standings: SideTable<NodeIx, Option<SortKey>>,
    /// Each node's children, sorted with the last in the fair order first.
    children: SideTable<NodeIx, Vec<Child>>,
    root: Option<NodeIx>,
    /// Each member's nodes, from the root down.
    paths: SideTable<MemberIx, SmallVec<[NodeIx; 6]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Child {
    standing: Reverse<SortKey>,
    node: NodeIx,
    member: Option<MemberIx>,
}

impl Ranking {
    pub(super) fn new(index: &Index, members: impl Iterator<Item = MemberIx>) -> Self {
        let mut ranking = Self::default();
        for member in members {
            let mut path =
                SmallVec::<[_; 6]>::from_iter(index.tree.path(index.members[member].node));
            path.reverse();
            for pair in path.windows(2) {
                let standing = index.tree.standing(pair[1]);
                if ranking.standings.entry(pair[1]).replace(standing).is_none() {
                    ranking.children.entry(pair[0]).push(Child {
                        standing: Reverse(standing),
                        node: pair[1],
                        member: index.tree.member(pair[1]),
                    });
                }
            }
            ranking.root = Some(path[0]);
            *ranking.paths.entry(member) = path;
        }
        for parent in Vec::from_iter(ranking.children.iter().map(|(parent, _)| parent)) {
            ranking.children.entry(parent).sort_unstable();
        }
        ranking
    }

    /// Follows a change in what `member` holds.
    pub(super) fn update(&mut self, index: &Index, member: MemberIx) {
        let path = index.tree.path(index.members[member].node);
        for (node, parent) in path.zip(index.tree.path(index.members[member].node).skip(1)) {
            if let Some(Some(standing)) = self.standings.get_mut(node)
                && let Some(siblings) = self.children.get_mut(parent)
                && siblings.len() > 1
            {
                let new = index.tree.standing(node);
                let place =
                    |standing| siblings.partition_point(|other| other.standing.0 > standing);
                let from = place(std::mem::replace(standing, new));
                let to = place(new);
                assert_eq!(siblings[from].node, node, "no two siblings stand alike");
                siblings[from].standing = Reverse(new);
                match from < to {
                    true => siblings[from..to].rotate_left(1),
                    false => siblings[to..=from].rotate_right(1),
                }
            }
        }
    }

    pub(super) fn last_first(&self) -> impl Iterator<Item = MemberIx> {
        let mut pending = SmallVec::<[_; 4]>::from_iter(self.root.map(|root| self.below(root)));
        std::iter::from_fn(move || {
            loop {
                match pending.last_mut()?.next() {
                    None => drop(pending.pop()),
                    Some(child) if child.member.is_some() => return child.member,
                    Some(child) => pending.push(self.below(child.node)),
                }
            }
        })
    }

    /// The child of `parent` with tasks that is last in the order.
    pub(super) fn last_child(&self, parent: NodeIx) -> Option<NodeIx> {
        Some(self.below(parent).next()?.node)
    }

    /// Like [`last_child`](Self::last_child), among the siblings of `own` that have its tier.
    pub(super) fn last_peer(&self, tree: &Tree, parent: NodeIx, own: NodeIx) -> Option<NodeIx> {
        let mut children = self.below(parent).map(|child| child.node);
        children.find(|&node| node != own && tree.tier(node) == tree.tier(own))
    }

    /// The nodes from the root down to a member that has tasks.
    pub(super) fn path(&self, member: MemberIx) -> &[NodeIx] {
        self.paths.get(member).map_or(&[], |path| path)
    }

    /// Sorts members as [`last_first`](Self::last_first) gives them.
    pub(super) fn compare(&self, one: MemberIx, other: MemberIx) -> Ordering {
        let mut pairs = self.path(one).iter().zip(self.path(other));
        let branches = pairs.find(|(one, other)| one != other);
        branches.map_or(Ordering::Equal, |(&one, &other)| {
            self.standings.get(other).cmp(&self.standings.get(one))
        })
    }

    fn below(&self, node: NodeIx) -> std::slice::Iter<'_, Child> {
        self.children
            .get(node)
            .map(|children| children.iter())
            .unwrap_or_default()
    }
}
