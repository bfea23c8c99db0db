use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::backlog::Backlog;
use super::board::{Board, ClusterGauges, Gauges, RoleGauges, Scalar};
use super::snapshot::Metrics;
use crate::change::Cluster;
use crate::index::{Amounts, ClusterRef, INLINE, Version};
use crate::state::RoleIx;
use crate::store::SideTable;
use crate::value::Name;

/// Writes what a call has changed to the board, with plain stores.
#[derive(Debug, Default)]
pub(crate) struct Publisher {
    board: Arc<Board>,
    cluster: Arc<ClusterGauges>,
    /// The catalog that `cluster` shows.
    version: Option<Version>,
    roles: SideTable<RoleIx, Option<Published>>,
    backlog: Backlog,
}

#[derive(Debug)]
struct Published {
    gauges: Arc<RoleGauges>,
    /// The role's `edition` when its weight, tier and quota were copied.
    edition: u64,
    /// That of its meter, when the resource-seconds were copied.
    meter_edition: u64,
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
        // The columns may be others than those that the gauges were made for.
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
            let cluster = writer.read();
            if !self.update_role(cluster, role) {
                self.replace_role(cluster, role);
            }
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

    /// Returns true if the role's gauges could take its figures as they are.
    #[inline]
    fn update_role(&mut self, cluster: ClusterRef<'_>, role: RoleIx) -> bool {
        let Some((record, published)) = cluster
            .state
            .roles
            .get(role)
            .zip(self.roles.get_mut(role).and_then(Option::as_mut))
        else {
            return false;
        };
        let gauges = &published.gauges;
        let changed = cluster.index.roles.touched_columns();
        published.edition == record.edition && {
            if published.meter_edition != record.meter.edition {
                published.meter_edition = record.meter.edition;
                gauges.resource_seconds().clone_from(&record.meter.counts);
            }
            let has_members = cluster
                .index
                .tree
                .has_members(cluster.index.roles[role].node);
            gauges.has_members.store(has_members, Relaxed);
            gauges
                .filters
                .store(cluster.index.roles[role].filters, Relaxed);
            gauges.held.store(
                cluster.index.tree.held(cluster.index.roles[role].node),
                changed,
            ) && cluster.index.ledger.consumed(role).map_or_else(
                || gauges.consumed.store(&Amounts::default(), changed),
                |consumed| gauges.consumed.store(consumed, changed),
            ) && (cluster.state.config.usage_half_life.is_none()
                || gauges.past_use.store(
                    cluster.index.tree.past_use(cluster.index.roles[role].node),
                    changed,
                ))
        }
    }

    /// Follows a role that has come, gone, been given a setting, or outgrown its gauges.
    #[cold]
    fn replace_role(&mut self, cluster: ClusterRef<'_>, role: RoleIx) {
        let new = cluster.state.roles.get(role).map(|record| {
            let gauges = RoleGauges {
                role: record.role.clone(),
                weight: record.weight,
                tier: record.tier,
                resource_seconds: record.meter.counts.clone().into(),
                quota: record.quota.as_deref().cloned().unwrap_or_default(),
                has_members: cluster
                    .index
                    .tree
                    .has_members(cluster.index.roles[role].node)
                    .into(),
                filters: AtomicU64::new(cluster.index.roles[role].filters),
                held: Gauges::new(cluster.index.tree.held(cluster.index.roles[role].node), 0),
                past_use: Gauges::new(
                    cluster.index.tree.past_use(cluster.index.roles[role].node),
                    0,
                ),
                consumed: Gauges::new(
                    &cluster
                        .index
                        .ledger
                        .consumed(role)
                        .cloned()
                        .unwrap_or_default(),
                    0,
                ),
            };
            Published {
                gauges: Arc::new(gauges),
                edition: record.edition,
                meter_edition: record.meter.edition,
            }
        });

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
