//! The resource-seconds of each role.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::State;
use super::slots::MemberIx;
use super::slots::RoleIx;
use crate::audit::{Audit, audit_eq};
use crate::value::{Name, ResourceSeconds, Resources, Time};

/// The counts of one role with its subtree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meter {
    /// One count for each resource, in the order of their names.
    pub(crate) counts: Vec<ResourceSeconds>,
    /// Goes up with each change, so that the metrics need not compare the counts.
    pub(crate) edition: u64,
}

impl Meter {
    /// Counts the start or the end of a task that holds `amounts`, which are in the order of their
    /// names.
    #[inline]
    fn count(
        &mut self,
        amounts: &[(&Name, u64)],
        has_started: bool,
        now: Time,
        is_in_cluster: impl Fn(&Name) -> bool,
    ) {
        self.edition += 1;
        let mut place = 0;
        for &(name, amount) in amounts {
            // A role's tasks mostly use the same names, so the next count is usually the right one.
            if self.counts.get(place).is_none_or(|next| next.name != *name) {
                place = self.find_or_begin(name, now, &is_in_cluster);
            }
            let count = &mut self.counts[place];
            count.advance(now);
            match has_started {
                true => count.held += amount,
                false => count.held -= amount,
            }
            place += 1;
        }
    }

    /// The place of the count for `name`, which begins at `now` if there is none. Beginning one also
    /// drops the idle counts of names that the cluster no longer has, so that those cannot pile up.
    #[inline(never)]
    fn find_or_begin(
        &mut self,
        name: &Name,
        now: Time,
        is_in_cluster: impl Fn(&Name) -> bool,
    ) -> usize {
        let found = self.counts.binary_search_by(|it| it.name.cmp(name));
        found.unwrap_or_else(|_| {
            self.counts
                .retain(|it| it.held > 0 || is_in_cluster(&it.name));
            let place = self.counts.partition_point(|it| it.name < *name);
            self.counts
                .insert(place, ResourceSeconds::new(name.clone(), now));
            self.counts.shrink_to_fit();
            place
        })
    }
}

impl State {
    /// Counts the start or the end of a task of `member`, in its role and all roles above.
    pub(crate) fn meter(
        &mut self,
        member: MemberIx,
        resources: &Resources,
        has_started: bool,
        is_in_cluster: impl Fn(&Name) -> bool,
    ) {
        // A name with several items comes several times, which adds up to the same.
        let mut amounts = SmallVec::<[_; 4]>::new();
        for item in resources.iter().filter(|item| !item.is_shared()) {
            if let Some(amount) = item.as_thousandths() {
                amounts.push((item.key(), amount));
            }
        }
        let mut next = Some(self.frameworks[member].role_slot);
        while let Some(role) = next {
            let role = &mut self.roles[role];
            (role.meter).count(&amounts, has_started, self.now, &is_in_cluster);
            next = role.parent;
        }
    }

    /// Tells the meters what is held, which a save leaves out. A save of format 1 has no counts, so
    /// they begin now.
    #[cfg(feature = "save")]
    pub(crate) fn resume_meters(&mut self) {
        for ((role, name), held) in self.held_by_tasks() {
            let meter = &mut self.roles[role].meter;
            let place = meter.find_or_begin(&name, self.now, |_| true);
            meter.counts[place].held = held;
        }
    }

    pub(super) fn audit_meters(&self) -> Audit {
        let metered = self.roles.iter().flat_map(|(role, record)| {
            let held = record.meter.counts.iter().filter(|count| count.held > 0);
            held.map(move |count| ((role, count.name.clone()), count.held))
        });
        audit_eq!(
            BTreeMap::from_iter(metered),
            self.held_by_tasks(),
            "what resource-seconds count as held"
        );
        Ok(())
    }

    /// What the tasks of each role's subtree hold, in thousandths.
    fn held_by_tasks(&self) -> BTreeMap<(RoleIx, Name), u64> {
        let mut held = BTreeMap::<_, u64>::new();
        for (_, task) in self.tasks.iter() {
            for (name, amount) in task.whole().unshared().scalar_sums() {
                for role in self.roles.path(self.frameworks[task.member].role_slot) {
                    let sum = held.entry((role, name.clone())).or_default();
                    *sum = sum.saturating_add(amount);
                }
            }
        }
        held
    }
}
