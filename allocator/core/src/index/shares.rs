//! Counting resources towards shares and quota.

use super::amounts::Tally;
use super::{Allocation, Index};
use crate::state::{MemberIx, State, User};
use crate::value::{Quantities, Resources, ValueType};

impl Index {
    /// Counts `what` towards its member's share and quota. `tally` must be its tally.
    #[inline]
    pub(super) fn charge(&mut self, what: Allocation<'_>, tally: &Tally, grants: u64) {
        let member = &self.members[what.member];
        self.tree.charge(member.node, &tally.all, grants);
        self.ledger.consume(member.role, &tally.firm);
        self.roles.touch_by(member.role, &tally.all);
        if what.resources.has_tags() {
            self.count_volumes(what, true);
        }
    }

    /// Like [`charge`](Self::charge), for a tainted agent.
    ///
    /// Such resources can meet a guarantee without using any of what was kept free for it, which
    /// would raise the surplus. A cycle relies on the surplus never rising, so the difference is
    /// withheld until it ends.
    #[cold]
    pub(super) fn charge_on_tainted(&mut self, what: Allocation<'_>, tally: &Tally, grants: u64) {
        let kept = self.ledger.kept_in_all();
        self.charge(what, tally, grants);
        self.ledger.withhold_down_from(&kept);
    }

    #[inline]
    pub(super) fn refund(&mut self, what: Allocation<'_>, tally: &Tally) {
        let member = &self.members[what.member];
        self.tree.refund(member.node, &tally.all);
        self.ledger.restore(member.role, &tally.firm);
        self.roles.touch_by(member.role, &tally.all);
        if what.resources.has_tags() {
            self.count_volumes(what, false);
        }
    }

    /// Adds `tally` to the member's share and quota, or subtracts it. Shared volumes are in no
    /// tally, so their counts do not change.
    pub(super) fn count_holding(&mut self, member: MemberIx, tally: &Tally, is_held: bool) {
        let member = &self.members[member];
        if is_held {
            self.tree.charge(member.node, &tally.all, 0);
            self.ledger.consume(member.role, &tally.firm);
        } else {
            self.tree.refund(member.node, &tally.all);
            self.ledger.restore(member.role, &tally.firm);
        }
    }

    /// Follows a change in past use. It keeps its names in the catalog, since the agents that had
    /// them may have gone.
    pub(super) fn set_past_use(&mut self, state: &State, user: User, old: &Quantities) {
        let new = state.past_use.rounded(user);
        if new == *old {
            return;
        }
        for (name, _) in new.entries() {
            self.catalog.keep(name, ValueType::Scalar);
        }
        let amounts = [old, &new].map(|quantities| self.catalog.amounts(quantities));
        let node = match user {
            User::Member(member) => self.members[member].node,
            User::Role(role) => {
                amounts
                    .iter()
                    .for_each(|amounts| self.roles.touch_by(role, amounts));
                self.roles[role].group
            }
        };
        self.tree.replace_past_use(node, &amounts[0], &amounts[1]);
        old.entries()
            .for_each(|(name, _)| self.catalog.release(name));
    }

    /// Reserved resources count as consumed by their role, held or not.
    #[inline]
    pub(super) fn count_reservations(&mut self, state: &State, total: &Resources, added: bool) {
        if !total.has_tags() {
            return;
        }
        for (owner, item) in total.iter().filter_map(|item| Some((item.owner()?, item))) {
            let role = state
                .roles
                .find(owner)
                .expect("a reservation keeps its role");
            let amounts = self.catalog.amounts_of(item);
            match added {
                true => self.ledger.reserve(role, &amounts),
                false => self.ledger.unreserve(role, &amounts),
            }
            self.roles.touch_by(role, &amounts);
        }
    }

    #[cold]
    fn count_volumes(&mut self, what: Allocation<'_>, acquired: bool) {
        for volume in what.resources.iter().filter(|item| item.is_shared()) {
            let size = self.catalog.amounts_of(volume);
            self.roles.touch_by(self.members[what.member].role, &size);
            self.tree
                .adjust(self.members[what.member].node, |node, held| {
                    if acquired && self.volumes.acquire(what.agent, volume, node) {
                        *held += &size;
                    } else if !acquired && self.volumes.release(what.agent, volume, node) {
                        *held -= &size;
                    }
                });
        }
    }
}
