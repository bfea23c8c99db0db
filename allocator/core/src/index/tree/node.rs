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

/// The two ways of being served. Each has an order of its own, so that neither steps over the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Offers,
    Requests,
}

impl Lane {
    pub(super) const BOTH: [Self; 2] = [Self::Offers, Self::Requests];
}

/// The root, a role, a role's own members as a group, or one member.
// In this order, an offer touches only the first two cache lines.
#[derive(Clone, Debug)]
#[repr(C)]
pub(super) struct Node {
    pub(super) held: Amounts,
    pub(super) grants: u64,
    pub(super) parent: Option<NodeIx>,
    /// The parent's `branch`.
    pub(super) home: Option<BranchIx>,
    /// Set for all but members.
    pub(super) branch: Option<BranchIx>,
    /// For each lane, whether it is in its parent's order under its true key. Both are tested at once.
    pub(super) is_current: [bool; 2],
    pub(super) weight: f64,
    pub(super) tier: i32,
    /// Sorts among its siblings as its name does.
    pub(super) rank: u64,
    pub(super) listings: [Listing; 2],
    pub(super) member: Option<MemberIx>,
    /// The last walk that was narrowed to paths through it.
    pub(super) focused_in: u64,
    /// Members at or below it.
    pub(super) members: u32,
    /// Those of them that lie in a child role.
    pub(super) deep_members: u32,
    /// Those of them that are not blocked, in the sense of `hdrf`.
    pub(super) unblocked: u32,
    pub(super) name: Arc<str>,
    pub(super) children: BTreeMap<Arc<str>, NodeIx>,
}

/// A node's standing in one lane. It is in its parent's order while `waiting` is above zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Listing {
    /// Members at or below it that wait in this lane.
    pub(super) waiting: u32,
    /// Its index in the order's stale list, while it is listed and not current.
    pub(super) stale_at: u32,
    pub(super) share: u64,
    pub(super) grants: u64,
    /// The pass in which nobody below it can get anything more.
    pub(super) retired_in: u64,
}

/// What siblings are ordered by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortKey {
    pub(super) tier: Reverse<i32>,
    /// The bits of a float that is not negative, which sort as it does.
    pub(super) share: u64,
    pub(super) grants: u64,
    pub(super) rank: u64,
}

impl SortKey {
    /// As `<`, which the derived form is slower at.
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

    /// The key that it is filed under.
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
