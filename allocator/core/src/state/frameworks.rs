use std::ops::Index;
use std::sync::Arc;

use super::run_times::PastRuns;
use super::slots::MemberIx;
use super::slots::RoleIx;
use crate::audit::{Audit, audit_eq};
use crate::spec::{Capabilities, Framework, Subscription};
#[cfg(feature = "json")]
use crate::store::Slots;
use crate::store::{Arena, NameIndex, SlotMap, Trim};
#[cfg(feature = "save")]
use crate::store::{Contents, Vacancies};
use crate::value::{
    Constraints, FrameworkId, FrameworkIx, Names, Quantities, Result, Role, Span, bail,
};

/// The frameworks, and their memberships of roles.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frameworks {
    records: Arena<FrameworkIx, FrameworkRecord>,
    names: NameIndex<FrameworkIx>,
    members: Arena<MemberIx, Member>,
}

#[derive(Clone, Debug)]
pub(crate) struct FrameworkRecord {
    pub(crate) name: Arc<str>,
    pub(crate) active: bool,
    pub(crate) capabilities: Capabilities,
    pub(crate) on_request: bool,
    pub(crate) tolerates: Names,
    members: SlotMap<RoleIx, MemberIx>,
}

/// A framework in a role that it subscribes to, or still holds resources in.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) framework: FrameworkId,
    pub(crate) role: Role,
    pub(crate) role_slot: RoleIx,
    pub(crate) grants: u64,
    pub(crate) runs: PastRuns,
    /// The terms of its subscription, or `None` once it has left the role.
    pub(crate) terms: Option<Terms>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terms {
    pub(crate) suppressed: bool,
    // This and the next two fields copy the framework's, to save the cycle a lookup.
    pub(crate) capabilities: Capabilities,
    pub(crate) on_request: bool,
    pub(crate) tolerates: Names,
    pub(crate) minimums: Option<Vec<Quantities>>,
    pub(crate) constraints: Constraints,
}

impl FrameworkRecord {
    /// An active framework with no roles yet.
    pub(crate) fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            active: true,
            capabilities: Capabilities::default(),
            on_request: false,
            tolerates: Names::NONE,
            members: SlotMap::default(),
        }
    }

    /// The terms of one of its subscriptions.
    pub(crate) fn terms(&self, subscription: Subscription) -> Terms {
        Terms {
            suppressed: subscription.suppressed,
            capabilities: self.capabilities,
            on_request: self.on_request,
            tolerates: self.tolerates.clone(),
            minimums: subscription.min_allocatable,
            constraints: subscription.constraints,
        }
    }
}

impl Frameworks {
    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    pub(crate) fn member_count(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn id(&self, framework: FrameworkIx) -> FrameworkId {
        FrameworkId(self.records.handle(framework))
    }

    pub(crate) fn get(&self, framework: FrameworkIx) -> Option<&FrameworkRecord> {
        self.records.get(framework)
    }

    pub(crate) fn slot(&self, id: FrameworkId) -> Option<FrameworkIx> {
        self.records.resolve(id.0)
    }

    pub(crate) fn resolve(&self, id: FrameworkId) -> Result<FrameworkIx> {
        let Some(framework) = self.slot(id) else {
            bail!(UnknownFramework, "{id} is not in the cluster")
        };
        Ok(framework)
    }

    pub(crate) fn find(&self, name: &str) -> Option<FrameworkIx> {
        self.names
            .find(name, |framework| &*self[framework].name == name)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = FrameworkIx> {
        self.records.iter().map(|(framework, _)| framework)
    }

    pub(crate) fn all_members(&self) -> impl Iterator<Item = (MemberIx, &Member)> {
        self.members.iter()
    }

    /// The framework's members, by role.
    pub(crate) fn members_of(&self, framework: FrameworkIx) -> Vec<MemberIx> {
        let mut members: Vec<_> = self[framework].members.values().copied().collect();
        members.sort_unstable_by_key(|&member| &self[member].role);
        members
    }

    pub(crate) fn member_in(&self, framework: FrameworkIx, role: RoleIx) -> Option<MemberIx> {
        self[framework].members.get(&role).copied()
    }

    #[inline]
    pub(crate) fn owner(&self, member: MemberIx) -> &FrameworkRecord {
        &self[self[member].framework.0.slot]
    }

    /// The terms of a member that subscribes.
    #[inline]
    pub(crate) fn terms(&self, member: MemberIx) -> &Terms {
        self[member].terms.as_ref().expect("a subscription")
    }

    /// Whether the member subscribes, unsuppressed, for an active framework.
    pub(crate) fn is_served(&self, member: MemberIx) -> bool {
        self[member]
            .terms
            .as_ref()
            .is_some_and(|terms| !terms.suppressed)
            && self.owner(member).active
    }

    /// Adds an active framework with no roles yet.
    pub(crate) fn insert(&mut self, name: &str) -> FrameworkIx {
        debug_assert!(self.find(name).is_none(), "names are unique");
        let framework = self.records.insert(FrameworkRecord::new(name)).slot;
        self.names.insert(name, framework);
        framework
    }

    /// Removes a framework that has no members left.
    pub(crate) fn remove(&mut self, framework: FrameworkIx) {
        debug_assert!(self[framework].members.is_empty(), "its members go first");
        let record = self.records.remove(framework);
        self.names.remove(&*record.name, framework);
    }

    pub(crate) fn set_active(&mut self, framework: FrameworkIx, active: bool) {
        self.records[framework].active = active;
    }

    /// Copies the framework's own settings from `spec`, and leaves its subscriptions alone.
    pub(crate) fn set_style(&mut self, framework: FrameworkIx, spec: &Framework) {
        let record = &mut self.records[framework];
        record.capabilities = spec.capabilities;
        record.on_request = spec.on_request;
        record.tolerates = spec.tolerates.clone();
    }

    /// Adds a member that does not subscribe yet.
    pub(crate) fn join(
        &mut self,
        framework: FrameworkIx,
        role: Role,
        role_slot: RoleIx,
    ) -> MemberIx {
        debug_assert!(
            self.member_in(framework, role_slot).is_none(),
            "a framework has one member in a role"
        );
        let member = Member {
            framework: self.id(framework),
            role,
            role_slot,
            grants: 0,
            runs: PastRuns::default(),
            terms: None,
        };
        let member = self.members.insert(member).slot;
        self.records[framework].members.insert(role_slot, member);
        member
    }

    /// Removes a member that no longer subscribes.
    pub(crate) fn leave(&mut self, member: MemberIx) -> Member {
        debug_assert!(self[member].terms.is_none(), "it unsubscribes first");
        let member = self.members.remove(member);
        let members = &mut self.records[member.framework.0.slot].members;
        members.remove(&member.role_slot);
        members.trim();
        member
    }

    pub(crate) fn set_terms(&mut self, member: MemberIx, terms: Option<Terms>) {
        self.members[member].terms = terms;
    }

    #[inline]
    pub(crate) fn grant(&mut self, member: MemberIx, grants: u64) {
        self.members[member].grants += grants;
    }

    #[inline]
    pub(crate) fn learn_run(&mut self, member: MemberIx, run: Span) {
        self.members[member].runs.learn(run);
    }

    pub(crate) fn set_suppressed(&mut self, member: MemberIx, suppressed: bool) {
        if let Some(terms) = &mut self.members[member].terms {
            terms.suppressed = suppressed;
        }
    }

    pub(crate) fn audit(&self, has_tasks: impl Fn(MemberIx) -> bool) -> Audit {
        let mut listed = 0;
        for (framework, record) in self.records.iter() {
            audit_eq!(
                self.find(&record.name),
                Some(framework),
                "the lookup of framework {}",
                record.name
            );
            listed += record.members.len();
        }
        for (slot, member) in self.members.iter() {
            let indexed = self
                .slot(member.framework)
                .and_then(|owner| self.member_in(owner, member.role_slot));
            audit_eq!(
                indexed,
                Some(slot),
                "the lookup of {} in {}",
                member.framework,
                member.role
            );
            let is_needed = member.terms.is_some() || has_tasks(slot);
            audit_eq!(is_needed, true, "whether {member:?} has a reason to stay");
        }
        audit_eq!(
            (self.names.len(), listed),
            (self.len(), self.members.len()),
            "framework names and members"
        );
        Ok(())
    }
}

impl Index<FrameworkIx> for Frameworks {
    type Output = FrameworkRecord;

    #[inline]
    fn index(&self, framework: FrameworkIx) -> &FrameworkRecord {
        &self.records[framework]
    }
}

impl Index<MemberIx> for Frameworks {
    type Output = Member;

    #[inline]
    fn index(&self, member: MemberIx) -> &Member {
        &self.members[member]
    }
}

#[cfg(feature = "json")]
impl Frameworks {
    pub(crate) fn slots(&self) -> &impl Slots<FrameworkIx> {
        &self.records
    }

    pub(crate) fn next_stamp(&self) -> std::num::NonZeroU64 {
        self.records.next_stamp()
    }

    pub(crate) fn rewind(&mut self, next_stamp: std::num::NonZeroU64) {
        self.records.rewind(next_stamp);
    }
}

#[cfg(feature = "save")]
impl Frameworks {
    pub(crate) fn vacancies(&self) -> Vacancies {
        self.records.vacancies()
    }

    pub(crate) fn member_vacancies(&self) -> Vacancies {
        self.members.vacancies()
    }

    /// Rebuilds the table from a save, with no members yet. Returns `None` if a slot or a name is
    /// used twice.
    pub(crate) fn restore(contents: Contents<FrameworkRecord>) -> Option<Self> {
        let records: Arena<FrameworkIx, FrameworkRecord> = Arena::restore(contents)?;
        let slots = records.iter().map(|(framework, _)| framework);
        let names = NameIndex::of(records.len(), slots, |framework| &*records[framework].name)?;
        Some(Self {
            records,
            names,
            members: Arena::default(),
        })
    }

    /// Adds the members from a save. Returns `None` if a slot is used twice, or a framework has a
    /// role twice.
    pub(crate) fn restore_members(&mut self, contents: Contents<Member>) -> Option<()> {
        self.members = Arena::restore(contents)?;
        self.members.iter().try_for_each(|(slot, member)| {
            let members = &mut self.records[member.framework.0.slot].members;
            members
                .insert(member.role_slot, slot)
                .is_none()
                .then_some(())
        })
    }

    pub(crate) fn get_member(&self, member: MemberIx) -> Option<&Member> {
        self.members.get(member)
    }
}
