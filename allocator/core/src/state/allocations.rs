//! The table that both offers and tasks are kept in.

use std::ops::{Index, IndexMut};

use super::slots::MemberIx;
use crate::audit::{Audit, audit_eq};
#[cfg(feature = "json")]
use crate::store::Slots;
#[cfg(feature = "save")]
use crate::store::{Contents, Vacancies};
use crate::store::{Link, List, PagedArena, SideTable};
use crate::value::{AgentIx, DeviceAmounts, Handle, Lot, Resources, Slot};

/// Offers or tasks, listed by agent and by member. So removing an agent or a member visits only its
/// own records.
#[derive(Clone, Debug)]
pub(crate) struct Allocations<S, T> {
    pub(super) records: PagedArena<S, AllocationRecord<S, T>>,
    by_agent: SideTable<AgentIx, List<S>>,
    by_member: SideTable<MemberIx, List<S>>,
}

/// Resources of one agent that one member holds.
#[derive(Clone, Debug)]
pub(crate) struct AllocationRecord<S, T> {
    pub(crate) agent: AgentIx,
    pub(crate) member: MemberIx,
    pub(crate) resources: Resources,
    pub(crate) devices: DeviceAmounts,
    pub(crate) details: T,
    on_agent: Link<S>,
    of_member: Link<S>,
}

impl<S, T> AllocationRecord<S, T> {
    #[inline]
    pub(crate) fn new(agent: AgentIx, member: MemberIx, lot: Lot, details: T) -> Self {
        Self {
            agent,
            member,
            resources: lot.resources,
            devices: lot.devices,
            details,
            on_agent: Link::default(),
            of_member: Link::default(),
        }
    }

    /// What the record makes unavailable to others, which is all but its shared volumes.
    #[inline]
    pub(crate) fn unshared(&self) -> Lot {
        let resources = if self.resources.has_tags() {
            self.resources.unshared()
        } else {
            self.resources.clone()
        };
        Lot {
            resources,
            devices: self.devices.clone(),
        }
    }

    #[inline]
    pub(crate) fn lot(&self) -> Lot {
        Lot {
            resources: self.resources.clone(),
            devices: self.devices.clone(),
        }
    }
}

impl<S: Slot, T> Allocations<S, T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub(crate) fn handle(&self, slot: S) -> Handle<S> {
        self.records.handle(slot)
    }

    #[inline]
    pub(crate) fn slot(&self, handle: Handle<S>) -> Option<S> {
        self.records.resolve(handle)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (S, &AllocationRecord<S, T>)> {
        self.records.iter()
    }

    /// The records on `agent`, the oldest first.
    pub(crate) fn on_agent(&self, agent: AgentIx) -> impl Iterator<Item = S> {
        let list = self.by_agent.get(agent).copied().unwrap_or_default();
        list.iter(&self.records, |record| record.on_agent)
    }

    /// The records of `member`, the oldest first.
    pub(crate) fn of_member(&self, member: MemberIx) -> impl Iterator<Item = S> {
        let list = self.by_member.get(member).copied().unwrap_or_default();
        list.iter(&self.records, |record| record.of_member)
    }

    #[inline]
    pub(super) fn insert(
        &mut self,
        agent: AgentIx,
        member: MemberIx,
        lot: Lot,
        details: T,
    ) -> Handle<S> {
        let handle = self
            .records
            .insert(AllocationRecord::new(agent, member, lot, details));
        self.list(handle.slot, agent, member);
        handle
    }

    #[inline(always)]
    fn list(&mut self, slot: S, agent: AgentIx, member: MemberIx) {
        self.by_agent
            .entry(agent)
            .push(slot, &mut self.records, |record| &mut record.on_agent);
        self.by_member
            .entry(member)
            .push(slot, &mut self.records, |record| &mut record.of_member);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, slot: S) -> AllocationRecord<S, T> {
        let gone = self.records.remove(slot);
        self.by_agent
            .entry(gone.agent)
            .unlink(gone.on_agent, &mut self.records, |record| {
                &mut record.on_agent
            });
        self.by_member
            .entry(gone.member)
            .unlink(gone.of_member, &mut self.records, |record| {
                &mut record.of_member
            });
        gone
    }

    /// Gives back the row of an agent that holds nothing any more.
    pub(super) fn forget_agent(&mut self, agent: AgentIx) {
        self.by_agent.take(agent);
    }

    pub(super) fn forget_member(&mut self, member: MemberIx) {
        self.by_member.take(member);
    }

    pub(super) fn audit(&self, what: &str) -> Audit {
        let on_agent = |(agent, _)| {
            self.on_agent(agent)
                .filter(move |&slot| self[slot].agent == agent)
        };
        let of_member = |(member, _)| {
            self.of_member(member)
                .filter(move |&slot| self[slot].member == member)
        };
        audit_eq!(
            self.by_agent.iter().flat_map(on_agent).count(),
            self.len(),
            "{what} listed by agent"
        );
        audit_eq!(
            self.by_member.iter().flat_map(of_member).count(),
            self.len(),
            "{what} listed by member"
        );
        Ok(())
    }
}

#[cfg(feature = "json")]
impl<S: Slot, T> Allocations<S, T> {
    pub(crate) fn slots(&self) -> &impl Slots<S> {
        &self.records
    }

    pub(crate) fn next_on_agent(&self, slot: S) -> Option<S> {
        self[slot].on_agent.next()
    }

    pub(crate) fn next_of_member(&self, slot: S) -> Option<S> {
        self[slot].of_member.next()
    }
}

impl<S, T> Default for Allocations<S, T> {
    fn default() -> Self {
        Self {
            records: PagedArena::default(),
            by_agent: SideTable::default(),
            by_member: SideTable::default(),
        }
    }
}

impl<S: Slot, T> Index<S> for Allocations<S, T> {
    type Output = AllocationRecord<S, T>;

    #[inline]
    fn index(&self, slot: S) -> &AllocationRecord<S, T> {
        &self.records[slot]
    }
}

impl<S: Slot, T> IndexMut<S> for Allocations<S, T> {
    #[inline]
    fn index_mut(&mut self, slot: S) -> &mut AllocationRecord<S, T> {
        &mut self.records[slot]
    }
}

#[cfg(feature = "save")]
impl<S: Slot, T: Clone> Allocations<S, T> {
    pub(crate) fn vacancies(&self) -> Vacancies {
        self.records.vacancies()
    }

    /// Rebuilds the table from a save. Returns `None` if a slot is used twice.
    pub(super) fn restore(contents: Contents<AllocationRecord<S, T>>) -> Option<Self> {
        let mut table = Self {
            records: PagedArena::restore(contents)?,
            ..Self::default()
        };
        for slot in table.records.oldest_first() {
            table.list(slot, table[slot].agent, table[slot].member);
        }
        Some(table)
    }
}
