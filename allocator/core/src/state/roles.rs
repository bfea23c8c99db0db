use std::ops::{Index, IndexMut};

use super::meter::Meter;
use super::slots::RoleIx;
use crate::audit::{Audit, audit_eq};
use crate::spec::Quota;
use crate::store::{Arena, NameIndex, SlotMap};
#[cfg(feature = "save")]
use crate::store::{Contents, Vacancies};
use crate::value::Role;

/// The roles that something refers to. A role goes with its last use.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roles {
    records: Arena<RoleIx, RoleRecord>,
    names: NameIndex<RoleIx>,
    editions: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct RoleRecord {
    pub(crate) role: Role,
    pub(crate) parent: Option<RoleIx>,
    pub(crate) weight: f64,
    pub(crate) tier: i32,
    pub(crate) quota: Option<Box<Quota>>,
    /// The grants of members that have gone, which count until no member is left. This field covers
    /// the whole subtree, and the next one only the role's own members.
    pub(crate) departed_grants: u64,
    pub(crate) own_departed_grants: u64,
    pub(crate) meter: Meter,
    /// Changes when its weight, tier or quota is set, and is never that of another role.
    pub(crate) edition: u64,
    /// How many things keep the role alive: each child role, member and reserved item, and its
    /// weight, tier, quota and past use.
    uses: usize,
}

impl RoleRecord {
    pub(crate) fn new(role: Role, parent: Option<RoleIx>) -> Self {
        Self {
            role,
            parent,
            weight: 1.0,
            tier: 0,
            quota: None,
            departed_grants: 0,
            own_departed_grants: 0,
            meter: Meter::default(),
            edition: 0,
            uses: 0,
        }
    }

    /// How many of its settings are not the default. Each keeps the role alive.
    fn settings(&self) -> usize {
        usize::from(self.weight != 1.0)
            + usize::from(self.tier != 0)
            + usize::from(self.quota.is_some())
    }
}

impl Roles {
    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    pub(crate) fn find(&self, role: &Role) -> Option<RoleIx> {
        self.names.find(role, |slot| self[slot].role == *role)
    }

    pub(crate) fn get(&self, role: RoleIx) -> Option<&RoleRecord> {
        self.records.get(role)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (RoleIx, &RoleRecord)> {
        self.records.iter()
    }

    /// `role` and its ancestors, upwards.
    pub(crate) fn path(&self, role: RoleIx) -> impl Iterator<Item = RoleIx> {
        std::iter::successors(Some(role), |&role| self[role].parent)
    }

    /// Adds a role that nothing uses yet.
    pub(crate) fn insert(&mut self, role: Role, parent: Option<RoleIx>) -> RoleIx {
        debug_assert!(self.find(&role).is_none(), "a role has one record");
        let slot = self.records.insert(RoleRecord::new(role, parent)).slot;
        self.names.insert(&self.records[slot].role, slot);
        self.note_setting(slot);
        slot
    }

    pub(crate) fn retain(&mut self, role: RoleIx) {
        self.records[role].uses += 1;
    }

    /// Drops one use of the role. If that was the last, it removes the role and returns its record.
    pub(crate) fn release(&mut self, role: RoleIx) -> Option<RoleRecord> {
        self.records[role].uses -= 1;
        if self.records[role].uses > 0 {
            return None;
        }
        let record = self.records.remove(role);
        self.names.remove(&record.role, role);
        Some(record)
    }

    pub(crate) fn note_setting(&mut self, role: RoleIx) {
        self.editions += 1;
        self.records[role].edition = self.editions;
    }

    /// Checks each role's count of uses. `uses` yields a role once for each use but its children
    /// and its settings.
    pub(crate) fn audit(&self, uses: impl Iterator<Item = RoleIx>) -> Audit {
        let mut found = SlotMap::<RoleIx, usize>::default();
        let own_uses = self.iter().flat_map(|(role, record)| {
            std::iter::repeat_n(role, record.settings()).chain(record.parent)
        });
        for role in uses.chain(own_uses) {
            *found.entry(role).or_default() += 1;
        }
        for (slot, record) in self.iter() {
            audit_eq!(
                Some(&record.uses),
                found.get(&slot),
                "uses of role {}",
                record.role
            );
            audit_eq!(
                self.find(&record.role),
                Some(slot),
                "the lookup of role {}",
                record.role
            );
        }
        audit_eq!(
            (self.names.len(), found.len()),
            (self.len(), self.len()),
            "role names and used roles"
        );
        Ok(())
    }
}

impl Index<RoleIx> for Roles {
    type Output = RoleRecord;

    #[inline]
    fn index(&self, role: RoleIx) -> &RoleRecord {
        &self.records[role]
    }
}

impl IndexMut<RoleIx> for Roles {
    fn index_mut(&mut self, role: RoleIx) -> &mut RoleRecord {
        &mut self.records[role]
    }
}

#[cfg(feature = "save")]
impl Roles {
    pub(crate) fn vacancies(&self) -> Vacancies {
        self.records.vacancies()
    }

    /// Finds each role's parent, and counts children and settings as uses. `None` if a slot or a
    /// name is used twice, or a parent is missing.
    pub(crate) fn restore(contents: Contents<RoleRecord>) -> Option<Self> {
        let records: Arena<RoleIx, RoleRecord> = Arena::restore(contents)?;
        let slots = Vec::from_iter(records.iter().map(|(role, _)| role));
        let names = NameIndex::of(slots.len(), slots.iter().copied(), |role| {
            &records[role].role
        })?;
        let mut roles = Self {
            records,
            names,
            editions: 0,
        };
        for role in slots {
            if let Some(parent) = roles[role].role.parent() {
                let parent = roles.find(&parent)?;
                roles[role].parent = Some(parent);
                roles.retain(parent);
            }
            let record = &mut roles[role];
            record.uses += record.settings();
            roles.note_setting(role);
        }
        Some(roles)
    }
}
