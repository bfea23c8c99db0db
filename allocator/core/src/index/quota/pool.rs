//! The pool is a limit on the whole cluster. So whatever respects a limit respects it too: turns,
//! bookings, backfill and reclaim.

use super::ledger::{Account, Ledger, line_in};
use super::line::{Dues, Line, UNBOUNDED};
use super::setting::{mention, unmention};
use crate::index::Index;
use crate::index::amounts::Column;
use crate::spec::RequestIx;
use crate::state::{MemberIx, State, TaskRecord};
use crate::value::{Name, Quantities, Resources, ValueType};

impl Ledger {
    #[inline]
    pub(crate) fn has_pool(&self) -> bool {
        self.cluster.is_some()
    }

    pub(crate) fn pool_lines(&self) -> impl Iterator<Item = &Line> {
        self.root.iter().filter(|line| line.has_limit())
    }

    /// What is left of a name in the pool, or `None` if the pool does not have it.
    pub(crate) fn pool_left(&self, column: Column) -> Option<u64> {
        let line = self.pool_lines().find(|line| line.column == column);
        line.map(|line| line.under_limit)
    }

    pub(crate) fn pool_used(&self, column: Column) -> u64 {
        self.cluster
            .as_ref()
            .map_or(0, |all| all.consumed.get(column))
    }

    #[cold]
    pub(super) fn settle_pool(&mut self) {
        let Some(all) = &self.cluster else { return };
        for line in self.root.iter_mut().filter(|line| line.has_limit()) {
            line.settle(all.consumed.get(line.column), false);
        }
    }

    fn set_pool(&mut self, old: &Quantities, new: &Quantities, column: impl Fn(&Name) -> Column) {
        self.rewritten = true;
        // Add the new names before removing the old, so that names in both keep their order.
        for (name, _) in new.entries() {
            mention(&mut self.root, name, column(name));
        }
        for (name, _) in old.entries() {
            let line = line_in(&mut self.root, column(name));
            line.limit = UNBOUNDED;
            line.under_limit = UNBOUNDED;
            line.dues = Dues::default();
            unmention(&mut self.root, column(name));
        }
        for (name, size) in new.entries() {
            line_in(&mut self.root, column(name)).limit = size;
        }

        self.cluster = (!new.is_empty()).then(|| {
            let mut all = Box::<Account>::default();
            for (_, account) in self.accounts.iter().filter(|(_, it)| it.parent.is_none()) {
                all.consumed += &account.consumed;
                all.reserved += &account.reserved;
            }
            all
        });
        self.settle_pool();
    }
}

impl Index {
    /// Whether anything of a name is free, on the active agents or in the pool.
    pub(crate) fn has_any_left(&self, column: Column) -> bool {
        self.stocks.supply().all.get(column) > 0 || self.ledger.pool_left(column) > Some(0)
    }

    /// The number of names of which something is free, on the active agents or in the pool.
    #[inline]
    pub(crate) fn names_left(&self) -> usize {
        let in_pool = || {
            self.ledger
                .pool_lines()
                .filter(|line| line.under_limit > 0)
                .count()
        };
        self.stocks.supply().all.count() + if self.ledger.has_pool() { in_pool() } else { 0 }
    }

    /// A name of which the request's batch needs more than the whole pool has, and how much more.
    pub(crate) fn beyond_pool(&self, request: RequestIx) -> Option<(&Name, u64)> {
        let pooled = self.batch(request).pooled();
        pooled.clone().next()?;
        self.ledger.pool_lines().find_map(|line| {
            let each = pooled
                .clone()
                .map(|(one, count)| one.size_of(&line.name).saturating_mul(count));
            let needed = each.fold(0, u64::saturating_add);
            (needed > line.limit).then(|| (&line.name, needed - line.limit))
        })
    }

    pub(in crate::index) fn set_pool(&mut self, state: &State, old: &Quantities) {
        self.catalog.add_pool(&state.pool);
        let column = |name: &_| self.catalog.column(name).expect("a scalar in use");
        self.ledger.set_pool(old, &state.pool, column);
        self.catalog.remove_pool(old);
    }

    /// Counts amounts of the pool towards the member's share and quota, or takes them off.
    #[cold]
    pub(in crate::index) fn count_pooled(
        &mut self,
        member: MemberIx,
        pooled: &Resources,
        added: bool,
    ) {
        let tally = self.catalog.tally(pooled);
        self.count_holding(member, &tally, added);
        self.roles.touch_by(self.members[member].role, &tally.all);
    }

    /// Counts a task's part of the pool in or out. The task keeps its names in the catalog, since
    /// the pool may drop them while it runs.
    #[cold]
    pub(in crate::index) fn count_pooled_task(
        &mut self,
        task: &TaskRecord,
        pooled: &Resources,
        added: bool,
    ) {
        for item in pooled.iter().filter(|_| added) {
            self.catalog.keep(item.key(), ValueType::Scalar);
        }
        self.count_pooled(task.member, pooled, added);
        if !task.details.preemptible {
            let firm = self.catalog.tally(pooled).firm;
            self.ledger
                .count_lasting(self.members[task.member].role, &firm, added);
        }
        for item in pooled.iter().filter(|_| !added) {
            self.catalog.release(item.key());
        }
    }
}
