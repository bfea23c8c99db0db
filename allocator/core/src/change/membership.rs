//! Roles and members come with their first use and go with their last.

use super::Cluster;
use crate::index::Change;
use crate::state::{MemberIx, RoleIx};
use crate::value::{FrameworkIx, Role};

impl Cluster {
    /// Keeps `role` in the tree until a matching [`release_role`](Self::release_role).
    pub(super) fn retain_role(&mut self, role: &Role) -> RoleIx {
        let slot = self.state.roles.find(role).unwrap_or_else(|| {
            let parent = role.parent().map(|parent| self.retain_role(&parent));
            let slot = self.state.roles.insert(role.clone(), parent);
            self.tell(Change::RoleAdded(slot));
            slot
        });
        self.state.roles.retain(slot);
        slot
    }

    pub(super) fn release_role(&mut self, role: RoleIx) {
        let mut next = Some(role);
        while let Some(role) = next
            && let Some(gone) = self.state.roles.release(role)
        {
            self.tell(Change::RoleRemoved(role));
            next = gone.parent;
        }
    }

    /// The framework's member in `role`, made if need be. The caller must give it a subscription
    /// or a task.
    pub(super) fn join(&mut self, framework: FrameworkIx, role: &Role) -> MemberIx {
        self.state.member_in(framework, role).unwrap_or_else(|| {
            let slot = self.retain_role(role);
            let role = self.state.roles[slot].role.clone();
            let member = self.state.frameworks.join(framework, role, slot);
            self.tell(Change::MemberAdded(member));
            member
        })
    }

    /// Removes the member if it neither subscribes nor has a task.
    #[inline]
    pub(super) fn prune(&mut self, member: MemberIx) {
        let state = &self.state;
        if state.frameworks[member].terms.is_none()
            && state.tasks.of_member(member).next().is_none()
        {
            self.remove_member(member);
        }
    }

    fn remove_member(&mut self, member: MemberIx) {
        debug_assert!(
            self.state.offers.of_member(member).next().is_none(),
            "offers end with the subscription"
        );
        self.forget_use_of(member);
        self.tell(Change::MemberRemoved(member));
        let state = &mut self.state;
        let index = &self.index;
        state.offers.forget_member(member);
        state.tasks.forget_member(member);
        state.requests.forget_member(member);
        state.holds.forget_member(member);
        let gone = state.frameworks.leave(member);

        // Its grants keep counting in each role that still has other members.
        let bequeath = |grants: &mut u64, node| {
            *grants = if index.tree.has_members(node) {
                *grants + gone.grants
            } else {
                0
            };
        };
        bequeath(
            &mut state.roles[gone.role_slot].own_departed_grants,
            index.roles[gone.role_slot].group,
        );
        for role in Vec::from_iter(state.roles.path(gone.role_slot)) {
            bequeath(
                &mut state.roles[role].departed_grants,
                index.roles[role].node,
            );
        }
        self.release_role(gone.role_slot);
    }
}
