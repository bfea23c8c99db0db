//! The subscriptions that have tasks, from the last in the fair order to the first.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::index::{Index, NodeIx, Standing};
use crate::state::MemberIx;
use crate::store::{SideTable, SlotMap};

/// The tree orders only those who wait, so victims have this order of their own.
#[derive(Debug, Default)]
pub(super) struct Ranking {
    standings: SideTable<NodeIx, Option<Standing>>,
    children: SlotMap<NodeIx, BTreeSet<(Standing, NodeIx)>>,
    /// From the root down.
    paths: SideTable<MemberIx, SmallVec<[NodeIx; 6]>>,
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
                *ranking.standings.entry(pair[1]) = Some(standing);
                ranking
                    .children
                    .entry(pair[0])
                    .or_default()
                    .insert((standing, pair[1]));
            }
            *ranking.paths.entry(member) = path;
        }
        ranking
    }

    /// Follows a change in what `member` holds.
    pub(super) fn update(&mut self, index: &Index, member: MemberIx) {
        let path = index.tree.path(index.members[member].node);
        for (node, parent) in path.zip(index.tree.path(index.members[member].node).skip(1)) {
            if let Some(Some(standing)) = self.standings.get_mut(node)
                && let Some(siblings) = self.children.get_mut(&parent)
                && siblings.len() > 1
            {
                siblings.remove(&(*standing, node));
                *standing = index.tree.standing(node);
                siblings.insert((*standing, node));
            }
        }
    }

    pub(super) fn last_first<'a>(&'a self, index: &'a Index) -> impl Iterator<Item = MemberIx> {
        let below = |node| {
            self.children
                .get(&node)
                .map(|children| children.iter().rev())
        };
        let mut pending = SmallVec::<[_; 4]>::from_iter(below(index.tree.root()));
        std::iter::from_fn(move || {
            loop {
                match pending.last_mut()?.next() {
                    None => drop(pending.pop()),
                    Some(&(_, node)) => match index.tree.member(node) {
                        Some(member) => return Some(member),
                        None => pending.extend(below(node)),
                    },
                }
            }
        })
    }

    /// The child of `parent` with tasks that is last in the order, `own` aside.
    pub(super) fn last_sibling(&self, parent: NodeIx, own: NodeIx) -> Option<NodeIx> {
        let children = self.children.get(&parent)?.iter().rev();
        children.map(|&(_, node)| node).find(|&node| node != own)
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
}
