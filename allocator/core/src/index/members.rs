//! Where each member stands in the other indexes.

use std::collections::BTreeSet;

use super::Index;
use super::selectors::SelectorIx;
use super::tree::NodeIx;
use crate::state::{MemberIx, RoleIx, State};
use crate::store::SideTable;

#[derive(Clone, Debug, Default)]
pub(crate) struct Members {
    rows: SideTable<MemberIx, Option<MemberRow>>,
    /// How many subscriptions have minimum sizes of their own.
    with_minimums: usize,
    /// The subscriptions that have constraints of their own.
    constrained: BTreeSet<MemberIx>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MemberRow {
    pub(crate) node: NodeIx,
    pub(crate) role: RoleIx,
    pub(crate) selector: Option<SelectorIx>,
    has_minimums: bool,
    /// The last round in which no agent had anything for a plain offer to this member. New terms
    /// clear it.
    pub(crate) starved_in: Option<u64>,
}

impl Members {
    /// Whether the allocator's minimum sizes hold for every subscription.
    #[inline]
    pub(crate) fn share_minimums(&self) -> bool {
        self.with_minimums == 0
    }

    pub(super) fn constrained(&self) -> impl Iterator<Item = MemberIx> {
        self.constrained.iter().copied()
    }

    pub(crate) fn note_starved(&mut self, member: MemberIx, round: u64) {
        self.row_mut(member).starved_in = Some(round);
    }

    /// Records the member's terms, and returns its old selector for the caller to release.
    pub(super) fn set_terms(
        &mut self,
        member: MemberIx,
        selector: Option<SelectorIx>,
        has_minimums: bool,
    ) -> Option<SelectorIx> {
        let row = self.row_mut(member);
        let old = row.selector;
        let had_minimums = row.has_minimums;
        (row.selector, row.has_minimums, row.starved_in) = (selector, has_minimums, None);
        self.with_minimums += usize::from(has_minimums);
        self.with_minimums -= usize::from(had_minimums);
        match selector {
            Some(_) => self.constrained.insert(member),
            None => self.constrained.remove(&member),
        };
        old
    }

    pub(super) fn remove(&mut self, member: MemberIx) -> MemberRow {
        self.constrained.remove(&member);
        self.rows.take(member).expect("a live member")
    }

    fn row_mut(&mut self, member: MemberIx) -> &mut MemberRow {
        self.rows.entry(member).as_mut().expect("a live member")
    }
}

impl std::ops::Index<MemberIx> for Members {
    type Output = MemberRow;

    #[inline]
    fn index(&self, member: MemberIx) -> &MemberRow {
        let row = self.rows.get(member).and_then(Option::as_ref);
        row.expect("a live member")
    }
}

impl Index {
    pub(super) fn add_member(&mut self, state: &State, member: MemberIx) {
        let role = state.frameworks[member].role_slot;
        let name = state.frameworks.owner(member).name.clone();
        *self.members.rows.entry(member) = Some(MemberRow {
            node: self.tree.add_member(self.roles[role].group, name, member),
            role,
            selector: None,
            has_minimums: false,
            starved_in: None,
        });
    }
}
