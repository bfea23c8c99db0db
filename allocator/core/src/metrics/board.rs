//! The memory that the allocator writes and readers read.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::index::{Amounts, Column, INLINE};
use crate::spec::{Counters, FilterEnd, Quota, Stats};
use crate::value::{Name, Role};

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

/// Amounts are published and not shares, since one new agent changes every role's share.
#[derive(Debug)]
pub(super) struct RoleGauges {
    pub(super) role: Role,
    pub(super) weight: f64,
    pub(super) quota: Quota,
    pub(super) filters: AtomicU64,
    pub(super) held: Gauges,
    pub(super) consumed: Gauges,
}

/// One gauge for each inline column, and for the others that have been in use.
#[derive(Debug, Default)]
pub(super) struct Gauges {
    head: [AtomicU64; INLINE],
    tail: Box<[(Column, AtomicU64)]>,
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
    /// With gauges for the first `width` columns, and for any other that has an amount.
    pub(super) fn new(amounts: &Amounts, width: usize) -> Self {
        let gauge = |column| AtomicU64::new(amounts.get(column));
        let others = amounts.parts().1.iter().map(|&(column, _)| column);
        let columns = (INLINE..width).chain(others.filter(|&column| column >= width));
        Self {
            head: std::array::from_fn(gauge),
            tail: columns.map(|column| (column, gauge(column))).collect(),
        }
    }

    /// Returns true if there was a gauge for every column.
    #[inline(always)]
    pub(super) fn store(&self, amounts: &Amounts) -> bool {
        let (head, tail) = amounts.parts();
        self.head
            .iter()
            .zip(head)
            .for_each(|(gauge, &amount)| gauge.store(amount, Relaxed));
        (self.tail.is_empty() && tail.is_empty()) || self.store_tail(tail)
    }

    pub(super) fn load(&self, column: Column) -> u64 {
        self.head
            .get(column)
            .or_else(|| {
                let at = self.tail.binary_search_by_key(&column, |(known, _)| *known);
                Some(&self.tail[at.ok()?].1)
            })
            .map_or(0, |gauge| gauge.load(Relaxed))
    }

    #[cold]
    fn store_tail(&self, amounts: &[(Column, u64)]) -> bool {
        let mut amounts = amounts.iter().peekable();
        for (column, gauge) in &self.tail {
            let own = amounts.next_if(|(known, _)| known == column);
            gauge.store(own.map_or(0, |&(_, amount)| amount), Relaxed);
        }
        amounts.next().is_none()
    }
}
