//! Going through the waiting members in fair order.
//!
//! Resources and quota only get scarcer during a pass, so a node that can get nothing now is
//! *retired* for the rest of it. The mark is the number of the pass, so it never has to be cleared.

use super::node::NodeIx;
use super::node::{BranchIx, Lane};
use super::shape::Tree;
use crate::state::MemberIx;
use crate::store::Position;

/// One visit's way through the members that take plain offers.
///
/// An order is refreshed only on the way in, so offers made meanwhile do not disturb the walk.
#[derive(Debug, Default)]
pub(crate) struct Walk {
    frames: Vec<Frame>,
    passed_retired: bool,
    /// If set, the walk enters only the nodes whose `focused_in` has this value.
    focus: Option<u64>,
}

#[derive(Debug)]
struct Frame {
    node: NodeIx,
    branch: BranchIx,
    at: Position,
    retired_children: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum WalkStep {
    Member(MemberIx),
    /// The walk has come to the end of a role, or of a role's own members.
    Left,
    Done,
}

impl Walk {
    /// Whether the walk has skipped a retired node.
    pub(crate) fn passed_retired(&self) -> bool {
        self.passed_retired
    }
}

impl Tree {
    #[inline]
    pub(crate) fn start_walk(&mut self, walk: &mut Walk) {
        walk.frames.clear();
        (walk.passed_retired, walk.focus) = (false, None);
        let root = self.enter(self.root, self.nodes[self.root].branch);
        walk.frames.push(root);
    }

    /// Goes on to the next member that `wanted` accepts, or to the end of the node that it is in.
    #[inline]
    pub(crate) fn step(
        &mut self,
        walk: &mut Walk,
        pass: u64,
        wanted: impl Fn(MemberIx) -> bool,
    ) -> WalkStep {
        loop {
            let Some(frame) = walk.frames.last_mut() else {
                return WalkStep::Done;
            };
            let entries = &self.orders[frame.branch][Lane::Offers as usize].entries;
            let entry = entries.find(&mut frame.at, |entry| match (entry.member, walk.focus) {
                (Some(member), _) => wanted(member),
                (None, focus) => {
                    focus.is_none_or(|focus| self.nodes[entry.node].focused_in == focus)
                }
            });
            let Some(entry) = entry else {
                if frame.retired_children == entries.len() {
                    self.retire_group(walk, pass);
                } else {
                    walk.frames.pop();
                }
                return WalkStep::Left;
            };
            if let Some(member) = entry.member {
                return WalkStep::Member(member);
            }
            let node = &self.nodes[entry.node];
            if node.listings[Lane::Offers as usize].retired_in == pass {
                frame.retired_children += 1;
                walk.passed_retired = true;
            } else {
                let frame = self.enter(entry.node, node.branch);
                walk.frames.push(frame);
            }
        }
    }

    /// Keeps the rest of the walk out of roles that have none of `members` in them.
    pub(crate) fn focus(&mut self, walk: &mut Walk, members: impl Iterator<Item = NodeIx>) {
        self.focuses += 1;
        walk.focus = Some(self.focuses);
        for member in members {
            let mut next = Some(member);
            while let Some(node) = next
                .map(|node| &mut self.nodes[node])
                .filter(|node| node.focused_in != self.focuses)
            {
                node.focused_in = self.focuses;
                next = node.parent;
            }
        }
    }

    /// Retires the members of the role that the walk is in, and leaves it.
    pub(crate) fn retire_group(&mut self, walk: &mut Walk, pass: u64) {
        if let Some(frame) = walk.frames.pop() {
            self.retire(frame.node, Lane::Offers, pass);
        }
        if let Some(parent) = walk.frames.last_mut() {
            parent.retired_children += 1;
        }
        walk.passed_retired = true;
    }

    /// Whether a walk has found everyone in `lane` retired, or nobody waits there.
    #[inline]
    pub(crate) fn is_spent(&self, lane: Lane, pass: u64) -> bool {
        let listing = &self.nodes[self.root].listings[lane as usize];
        listing.waiting == 0 || listing.retired_in == pass
    }

    /// The first member with requests that is not retired.
    #[inline]
    pub(crate) fn next_turn(&mut self, pass: u64) -> Option<MemberIx> {
        const LANE: Lane = Lane::Requests;
        if self.is_spent(LANE, pass) {
            return None;
        }
        let mut node = self.root;
        loop {
            let order = &mut self.orders
                [self.nodes[node].branch.expect("members are never entered")][LANE as usize];
            order.refresh(&mut self.nodes, &mut self.scale, LANE);
            let mut at = match order.retired_up_to {
                Some((marked_in, up_to)) if marked_in == pass => {
                    order.entries.seek(|entry| !up_to.precedes(&entry.key))
                }
                _ => Position::default(),
            };
            let first = order.entries.find(&mut at, |entry| {
                let retired = self.nodes[entry.node].listings[LANE as usize].retired_in == pass;
                if retired {
                    order.retired_up_to = Some((pass, entry.key));
                }
                !retired
            });
            match first {
                Some(entry) if entry.member.is_some() => return entry.member,
                Some(entry) => node = entry.node,
                None => {
                    self.retire(node, LANE, pass);
                    node = self.nodes[node].parent?;
                }
            }
        }
    }

    #[inline]
    pub(crate) fn retire(&mut self, node: NodeIx, lane: Lane, pass: u64) {
        self.nodes[node].listings[lane as usize].retired_in = pass;
    }

    /// A frame for `node`. An only child stands in for its parent, so a chain of them takes one
    /// frame.
    #[inline(always)]
    fn enter(&mut self, node: NodeIx, branch: Option<BranchIx>) -> Frame {
        let mut branch = branch.expect("members are never entered");
        loop {
            let order = &mut self.orders[branch][Lane::Offers as usize];
            match order
                .only_child()
                .and_then(|child| self.nodes[child].branch)
            {
                Some(below) => branch = below,
                None => break order.refresh(&mut self.nodes, &mut self.scale, Lane::Offers),
            }
        }
        Frame {
            node,
            branch,
            at: Position::default(),
            retired_children: 0,
        }
    }
}
