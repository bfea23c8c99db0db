//! Copies the figures that a call has changed to the gauges.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::backlog::Backlog;
use super::board::{Board, ClusterGauges, Gauges, RoleGauges, Scalar};
use super::snapshot::Metrics;
use crate::change::Cluster;
use crate::index::{Amounts, ClusterRef, INLINE, Index, RoleRow, Version};
use crate::state::{RoleIx, RoleRecord};
use crate::store::SideTable;
use crate::value::Name;

static NOTHING: Amounts = Amounts::ZERO;

/// Writes what a call has changed to the board. Most writes are atomic stores, which take no lock.
#[derive(Debug, Default)]
pub(crate) struct Publisher {
    board: Arc<Board>,
    cluster: Arc<ClusterGauges>,
    /// The version of the catalog that `cluster` shows.
    version: Option<Version>,
    roles: SideTable<RoleIx, Option<Published>>,
    backlog: Backlog,
}

#[derive(Debug)]
struct Published {
    gauges: Arc<RoleGauges>,
    /// The role's `edition` when its weight, tier and quota were copied.
    edition: u64,
    /// The `edition` of the role's meter when its resource-seconds were copied.
    meter_edition: u64,
}

impl Published {
    fn new(index: &Index, role: RoleIx, record: &RoleRecord) -> Self {
        let row = &index.roles[role];
        let gauges = RoleGauges {
            role: record.role.clone(),
            weight: record.weight,
            tier: record.tier,
            resource_seconds: record.meter.counts.clone().into(),
            quota: record.quota.as_deref().cloned().unwrap_or_default(),
            has_members: index.tree.has_members(row.node).into(),
            filters: AtomicU64::new(row.filters),
            held: Gauges::new(index.tree.held(row.node), 0),
            past_use: Gauges::new(index.tree.past_use(row.node), 0),
            consumed: Gauges::new(index.ledger.consumed(role).unwrap_or(&NOTHING), 0),
        };
        Self {
            gauges: Arc::new(gauges),
            edition: record.edition,
            meter_edition: record.meter.edition,
        }
    }

    /// Stores the role's figures in its gauges. Returns false if the gauges must be replaced,
    /// because a setting has changed or a column has no gauge.
    #[inline(always)]
    fn update(&mut self, cluster: ClusterRef<'_>, role: RoleIx, record: &RoleRecord) -> bool {
        let ClusterRef { state, index } = cluster;
        if self.edition != record.edition {
            return false;
        }
        let gauges = &*self.gauges;
        if self.meter_edition != record.meter.edition {
            self.meter_edition = record.meter.edition;
            gauges.resource_seconds().clone_from(&record.meter.counts);
        }
        // Read everything first, since after an atomic store the compiler would repeat each lookup.
        let RoleRow { node, filters, .. } = index.roles[role];
        let has_members = index.tree.has_members(node);
        let held = index.tree.held(node);
        let consumed = index.ledger.consumed(role).unwrap_or(&NOTHING);
        let changed = index.roles.touched_columns();
        gauges.has_members.store(has_members, Relaxed);
        gauges.filters.store(filters, Relaxed);
        gauges.held.store(held, changed)
            && gauges.consumed.store(consumed, changed)
            && (state.config.usage_half_life.is_none()
                || gauges.past_use.store(index.tree.past_use(node), changed))
    }
}

impl PartialEq for Published {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.gauges, &other.gauges)
    }
}

impl Publisher {
    pub(crate) fn new(cluster: &mut Cluster) -> Self {
        let mut publisher = Self::default();
        publisher.start(cluster);
        publisher
    }

    /// Publishes everything, and follows the cluster's changes from here on.
    pub(crate) fn start(&mut self, cluster: &mut Cluster) {
        // After a rebuild the columns may differ from those that the gauges were made for.
        (self.version, self.roles, self.backlog) = Default::default();
        self.board.series().queues.clear();
        cluster.watch();
        self.publish(cluster);
    }

    pub(crate) fn metrics(&self) -> Metrics {
        Metrics(self.board.clone())
    }

    #[inline]
    pub(crate) fn publish(&mut self, writer: &mut Cluster) {
        let cluster = writer.read();
        self.board.store_stats(&cluster.stats());
        self.board.store_counters(&cluster.state.counters());
        if self.version != Some(cluster.index.catalog.version()) {
            self.publish_totals(cluster);
        }
        self.cluster.held.store(
            cluster.index.tree.held_in_all(),
            cluster.index.roles.touched_columns(),
        );
        let roles = cluster.state.roles.len();
        while let Some(role) = writer.role_rows_mut().pop_touched(roles) {
            self.publish_path(writer.read(), role);
        }
        if let Some(requests) = writer.take_touched_requests() {
            self.backlog.follow(writer.read(), requests, &self.board);
        }
    }

    fn publish_totals(&mut self, cluster: ClusterRef<'_>) {
        let catalog = &cluster.index.catalog;
        let published = self.version.replace(catalog.version());
        if published.is_some_and(|published| published.names == catalog.version().names) {
            let columns = Vec::from_iter(INLINE..catalog.width());
            self.cluster.totals.store(catalog.totals(), &columns);
            return;
        }
        let scalar = |(name, column): (&Name, _)| Scalar {
            name: name.clone(),
            column,
            counts_in_shares: catalog.counts_in_shares(name),
        };
        let scalars: Vec<_> = catalog.scalars().map(scalar).collect();
        let width = catalog.width();
        let totals = Gauges::new(catalog.totals(), width);
        let held = Gauges::new(cluster.index.tree.held_in_all(), width);
        self.cluster = Arc::new(ClusterGauges {
            scalars,
            totals,
            held,
        });
        self.board.series().cluster = self.cluster.clone();
    }

    /// Publishes `role` and the roles above it, whose sums include its figures.
    #[inline(always)]
    fn publish_path(&mut self, cluster: ClusterRef<'_>, role: RoleIx) {
        let mut next = Some(role);
        while let Some(role) = next {
            let record = cluster.state.roles.get(role);
            let published = self.roles.get_mut(role).and_then(Option::as_mut);
            let is_updated = (record.zip(published))
                .is_some_and(|(record, published)| published.update(cluster, role, record));
            if !is_updated {
                self.replace_role(cluster, role);
            }
            next = record.and_then(|record| record.parent);
        }
    }

    /// Follows a role that has come, gone, been given a setting, or outgrown its gauges.
    #[cold]
    fn replace_role(&mut self, cluster: ClusterRef<'_>, role: RoleIx) {
        let record = cluster.state.roles.get(role);
        let new = record.map(|record| Published::new(cluster.index, role, record));

        let mut series = self.board.series();
        // Within one call the name may have moved to another slot, whose gauges must stay.
        if let Some(Published { gauges: old, .. }) = self.roles.take(role)
            && series
                .roles
                .get(&old.role)
                .is_some_and(|listed| Arc::ptr_eq(listed, &old))
        {
            series.roles.remove(&old.role);
        }
        if let Some(new) = new {
            series
                .roles
                .insert(new.gauges.role.clone(), new.gauges.clone());
            *self.roles.entry(role) = Some(new);
        }
    }
}
