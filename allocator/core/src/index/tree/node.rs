//! The nodes of the fair order, and the key that sorts siblings.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::index::amounts::{Amounts, Divisors};
use crate::state::MemberIx;
use crate::store::Arena;
use crate::value::slot_type;

slot_type! {
    /// A place in the fair order: a role, a role's own members as a group, or one member.
    NodeIx
}
slot_type! {
    /// The orders of one node's children.
    BranchIx
}

pub(super) type Nodes = Arena<NodeIx, Node>;

/// The two ways of being served. Each has an order of its own, so that neither steps over the
/// other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Offers,
    Requests,
}

impl Lane {
    pub(super) const BOTH: [Self; 2] = [Self::Offers, Self::Requests];
}

/// The root, a role, a role's own members as a group, or one member.
// The fields are ordered so that an offer touches only the first two cache lines.
#[derive(Clone, Debug)]
#[repr(C)]
pub(super) struct Node {
    pub(super) held: Amounts,
    /// How many offers and placed tasks it has had. This breaks ties between equal shares.
    pub(super) grants: u64,
    pub(super) parent: Option<NodeIx>,
    /// The orders that this node is listed in, which are its parent's `branch`.
    pub(super) home: Option<BranchIx>,
    /// The orders of its children. A member has none.
    pub(super) branch: Option<BranchIx>,
    /// For each lane, whether the node is listed under its true key. The flags are side by side so
    /// that one comparison tests both.
    pub(super) is_current: [bool; 2],
    pub(super) weight: f64,
    pub(super) tier: i32,
    /// A number that sorts among its siblings' ranks as its name does among their names.
    pub(super) rank: u64,
    pub(super) listings: [Listing; 2],
    pub(super) member: Option<MemberIx>,
    /// The mark of the last focused walk that was allowed to enter this node.
    pub(super) focused_in: u64,
    /// How many members are at or below it.
    pub(super) members: u32,
    /// How many of its members are in child roles.
    pub(super) deep_members: u32,
    /// How many of its members are not blocked, in the sense of `hdrf`.
    pub(super) unblocked: u32,
    pub(super) name: Arc<str>,
    pub(super) children: BTreeMap<Arc<str>, NodeIx>,
}

/// A node's standing in one lane. It is in its parent's order while `waiting` is above zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Listing {
    /// How many members at or below the node wait in this lane.
    pub(super) waiting: u32,
    /// Its index in the order's stale list, while it is listed and not current.
    pub(super) stale_at: u32,
    pub(super) share: u64,
    pub(super) grants: u64,
    /// The last pass in which nobody below the node could get anything more.
    pub(super) retired_in: u64,
}

/// What siblings are ordered by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortKey {
    pub(super) tier: Reverse<i32>,
    /// The bits of the share. Floats that are not negative sort as their bits do.
    pub(super) share: u64,
    pub(super) grants: u64,
    pub(super) rank: u64,
}

impl SortKey {
    /// The same as `<`, but quicker than the derived comparison.
    #[inline]
    pub(super) fn precedes(&self, other: &Self) -> bool {
        if self.tier != other.tier {
            return self.tier < other.tier;
        }
        let wide = |key: &Self| u128::from(key.share) << 64 | u128::from(key.grants);
        wide(self) < wide(other) || (wide(self) == wide(other) && self.rank < other.rank)
    }
}

impl Node {
    pub(super) fn new(name: Arc<str>, branch: Option<BranchIx>) -> Self {
        Self {
            parent: None,
            home: None,
            branch,
            member: None,
            held: Amounts::default(),
            grants: 0,
            weight: 1.0,
            tier: 0,
            rank: 0,
            listings: Default::default(),
            is_current: [false; 2],
            focused_in: 0,
            members: 0,
            deep_members: 0,
            unblocked: 0,
            name,
            children: BTreeMap::new(),
        }
    }

    /// The weighted dominant share of `held`.
    #[inline]
    pub(super) fn share_of(&self, held: &Amounts, totals: &Divisors) -> f64 {
        let share = held.dominant_share(totals);
        if self.weight == 1.0 {
            share
        } else {
            share / self.weight
        }
    }

    #[inline]
    pub(super) fn key_with(&self, share: f64) -> SortKey {
        SortKey {
            tier: Reverse(self.tier),
            share: share.to_bits(),
            grants: self.grants,
            rank: self.rank,
        }
    }

    /// The key that the node is filed under in its parent's order, which may be stale.
    #[inline]
    pub(super) fn listed_key(&self, lane: Lane) -> SortKey {
        let listing = &self.listings[lane as usize];
        SortKey {
            tier: Reverse(self.tier),
            share: listing.share,
            grants: listing.grants,
            rank: self.rank,
        }
    }
}
