//! The memory that the allocator writes and readers read.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::queue::QueueGauges;
use crate::index::{Amounts, Column, INLINE};
use crate::spec::{Counters, FilterEnd, Quota, Stats};
use crate::store::SlotMap;
use crate::value::{Name, ResourceSeconds, Role};

#[derive(Debug, Default)]
pub(super) struct Board {
    stats: [AtomicU64; 12],
    counters: [AtomicU64; 4],
    filters_ended: [AtomicU64; FilterEnd::ALL.len()],
    series: Mutex<Series>,
}

/// Which gauges there are. It is locked only to add, remove or list them, never across a call.
#[derive(Debug, Default)]
pub(super) struct Series {
    pub(super) cluster: Arc<ClusterGauges>,
    pub(super) roles: BTreeMap<Role, Arc<RoleGauges>>,
    /// The queue of each role whose own members have requests that want tasks.
    pub(super) queues: BTreeMap<Role, Arc<QueueGauges>>,
}

#[derive(Debug, Default)]
pub(super) struct ClusterGauges {
    pub(super) scalars: Vec<Scalar>,
    pub(super) totals: Gauges,
    pub(super) held: Gauges,
}

#[derive(Debug)]
pub(super) struct Scalar {
    pub(super) name: Name,
    pub(super) column: Column,
    pub(super) counts_in_shares: bool,
}

/// The gauges of one role. They hold amounts and not shares, since one new agent would change every
/// role's share.
#[derive(Debug)]
pub(super) struct RoleGauges {
    pub(super) role: Role,
    pub(super) weight: f64,
    pub(super) tier: i32,
    pub(super) quota: Quota,
    pub(super) filters: AtomicU64,
    pub(super) has_members: AtomicBool,
    pub(super) held: Gauges,
    pub(super) consumed: Gauges,
    pub(super) past_use: Gauges,
    pub(super) resource_seconds: Mutex<Vec<ResourceSeconds>>,
}

impl RoleGauges {
    /// Locks the counts, since the fields of one must be read together. The lock is held only to
    /// copy them.
    pub(super) fn resource_seconds(&self) -> MutexGuard<'_, Vec<ResourceSeconds>> {
        (self.resource_seconds.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

/// One gauge for each inline column, and for the others that have been in use.
#[derive(Debug, Default)]
pub(super) struct Gauges {
    head: [AtomicU64; INLINE],
    tail: SlotMap<Column, AtomicU64>,
}

/// Lists the fields of a struct once, for both storing and loading them.
macro_rules! gauges_of {
    ($type:ident, $array:ident, $store:ident, $load:ident: $($field:ident),+) => {
        #[inline]
        pub(super) fn $store(&self, values: &$type) {
            let [$($field),+] = &self.$array;
            $($field.store(values.$field as u64, Relaxed);)+
        }

        pub(super) fn $load(&self) -> $type {
            let mut values = $type::default();
            let [$($field),+] = &self.$array;
            $(values.$field = $field.load(Relaxed) as _;)+
            values
        }
    };
}

impl Board {
    gauges_of!(Stats, stats, store_stats, load_stats:
        agents, frameworks, roles, members, offers, tasks, filters, timers, requests, holds, inverse_offers, resource_names);
    gauges_of!(Counters, counters, store_cycle_counters, load_cycle_counters:
        cycles, offers, agents_visited, subscriptions_visited);

    #[inline]
    pub(super) fn store_counters(&self, counters: &Counters) {
        self.store_cycle_counters(counters);
        self.filters_ended
            .iter()
            .zip(counters.filters_ended)
            .for_each(|(gauge, count)| gauge.store(count, Relaxed));
    }

    pub(super) fn load_counters(&self) -> Counters {
        let filters_ended = self
            .filters_ended
            .each_ref()
            .map(|gauge| gauge.load(Relaxed));
        Counters {
            filters_ended,
            ..self.load_cycle_counters()
        }
    }

    pub(super) fn series(&self) -> MutexGuard<'_, Series> {
        // Every change under the lock is a single step, so a panic cannot leave one half done.
        self.series.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Gauges {
    /// Creates gauges for the first `width` columns, and for any other that has an amount.
    pub(super) fn new(amounts: &Amounts, width: usize) -> Self {
        let gauge = |column| AtomicU64::new(amounts.get(column));
        let columns = (INLINE..width).chain(amounts.tail().map(|(column, _)| column));
        Self {
            head: std::array::from_fn(gauge),
            tail: columns.map(|column| (column, gauge(column))).collect(),
        }
    }

    /// Stores the inline columns and those that have `changed`. Returns false if an amount has no
    /// gauge, in which case the caller must make new gauges.
    #[inline(always)]
    pub(super) fn store(&self, amounts: &Amounts, changed: &[Column]) -> bool {
        for (gauge, &amount) in self.head.iter().zip(amounts.head()) {
            gauge.store(amount, Relaxed);
        }
        changed.is_empty() || self.store_tail(amounts, changed)
    }

    pub(super) fn load(&self, column: Column) -> u64 {
        self.gauge(column).map_or(0, |gauge| gauge.load(Relaxed))
    }

    fn gauge(&self, column: Column) -> Option<&AtomicU64> {
        self.head.get(column).or_else(|| self.tail.get(&column))
    }

    #[cold]
    fn store_tail(&self, amounts: &Amounts, changed: &[Column]) -> bool {
        let store = |column| match self.gauge(column) {
            Some(gauge) => {
                gauge.store(amounts.get(column), Relaxed);
                true
            }
            None => amounts.get(column) == 0,
        };
        if changed.len() <= self.tail.len() {
            return changed.iter().copied().all(store);
        }
        // After a whole cycle `changed` can be long, and it is quicker to store every column.
        let with_gauge = self.tail.keys().copied();
        with_gauge
            .chain(amounts.tail().map(|(column, _)| column))
            .all(store)
    }
}
