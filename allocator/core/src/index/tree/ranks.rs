//! Integer ranks that sort like siblings' names, so that a cycle compares no strings.

use std::ops::Bound::{Excluded, Unbounded};

use super::node::NodeIx;
use super::node::Nodes;

/// The gap left after the last rank, or before the first. It has room for 2^31 siblings.
const STRIDE: u64 = 1 << 32;
const MIDDLE: u64 = 1 << 63;

/// Gives a rank to `child`, which is already among the children of `parent`. Returns true if there
/// was no gap for it, so that all its siblings got new ranks.
pub(super) fn rank_new_child(nodes: &mut Nodes, parent: NodeIx, child: NodeIx) -> bool {
    let siblings = &nodes[parent].children;
    let name = &*nodes[child].name;
    let rank_of = |(_, &node): (_, &NodeIx)| nodes[node].rank;
    let below = siblings
        .range::<str, _>((Unbounded, Excluded(name)))
        .next_back()
        .map(rank_of);
    let above = siblings
        .range::<str, _>((Excluded(name), Unbounded))
        .next()
        .map(rank_of);
    let rank = match (below, above) {
        (None, None) => Some(MIDDLE),
        (Some(below), None) => below.checked_add(STRIDE),
        (None, Some(above)) => above.checked_sub(STRIDE),
        (Some(below), Some(above)) => (above - below > 1).then(|| below.midpoint(above)),
    };
    match rank {
        Some(rank) => nodes[child].rank = rank,
        None => {
            let children = Vec::from_iter(siblings.values().copied());
            let ranks = (0..).map(|place| MIDDLE + place * STRIDE);
            children
                .into_iter()
                .zip(ranks)
                .for_each(|(node, rank)| nodes[node].rank = rank);
        }
    }
    rank.is_none()
}
