//! What a reader gets from the gauges.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::board::{Board, ClusterGauges, RoleGauges, Scalar};
use super::queue::WaitingDemand;
use crate::spec::{Counters, Stats};
use crate::value::{Amount, ResourceSeconds, Role, Time};

/// Reads an allocator's gauges from any thread, however busy the allocator is.
///
/// The allocator stores them at the end of each call, so they are neither sampled nor computed by
/// a walk. A snapshot taken while a call is storing them may mix that call's values with those of
/// the call before.
///
/// ```
/// # use offerwheel::{Agent, Allocator, Config};
/// let mut allocator = Allocator::new(Config::default());
/// let metrics = allocator.metrics();
/// allocator.add_agent(Agent::new("node-1", "cpus:8".parse()?))?;
///
/// let reader = std::thread::spawn(move || metrics.snapshot());
/// assert_eq!(reader.join().unwrap().stats.agents, 1);
/// # Ok::<(), offerwheel::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Metrics(pub(super) Arc<Board>);

impl Metrics {
    /// Reads the gauges as of the last finished call. Each gauge is read once.
    pub fn snapshot(&self) -> Snapshot {
        let series = self.0.series();
        let cluster = series.cluster.clone();
        let roles = Vec::from_iter(series.roles.values().cloned());
        let queues = series.queues.clone();
        drop(series);

        let mut waiting = BTreeMap::<Role, WaitingDemand>::new();
        for (role, queue) in queues {
            for role in iter::successors(Some(role), Role::parent) {
                waiting.entry(role).or_default().add(&queue);
            }
        }
        let role = |gauges: &Arc<RoleGauges>| {
            let waiting = waiting.remove(&gauges.role).unwrap_or_default();
            RoleMetrics::read(gauges, &waiting, &cluster)
        };

        let resource = |scalar: &Scalar| ResourceMetrics {
            name: scalar.name.to_string(),
            total: Amount::from_thousandths(cluster.totals.load(scalar.column)),
            held: Amount::from_thousandths(cluster.held.load(scalar.column)),
        };
        Snapshot {
            stats: self.0.load_stats(),
            counters: self.0.load_counters(),
            resources: cluster.scalars.iter().map(resource).collect(),
            roles: roles.iter().map(role).collect(),
        }
    }
}

/// All gauges at one moment.
///
/// See [`Metrics`] for an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// What is live.
    pub stats: Stats,
    /// Totals since the start.
    pub counters: Counters,
    /// Each scalar name in use, in order.
    pub resources: Vec<ResourceMetrics>,
    /// Each live role, in order.
    pub roles: Vec<RoleMetrics>,
}

/// One scalar name, over the whole cluster.
///
/// See [`Metrics`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourceMetrics {
    /// Its name.
    pub name: String,
    /// What all agents have, active or not.
    pub total: Amount,
    /// What is on offer or in tasks.
    pub held: Amount,
}

/// One role with its subtree.
///
/// See [`Metrics`] for an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoleMetrics {
    /// Its path.
    pub role: Role,
    /// Its weight.
    pub weight: f64,
    /// Its [tier](crate::Policy::tier).
    pub tier: i32,
    /// The dominant share of what it holds, over its weight.
    pub share: f64,
    /// Whether any framework subscribes to a role of its subtree, or has tasks there.
    pub has_members: bool,
    /// How many offer filters its own members have.
    pub filters: u64,
    /// How many requests want tasks that are not on offer.
    pub waiting_requests: u64,
    /// The earliest [`waiting_since`](crate::RequestView::waiting_since) among those.
    pub waiting_since: Option<Time>,
    /// The names that it waits for, and those of the cluster that it holds, consumes, has used or
    /// has a quota on, in order.
    pub resources: Vec<RoleResourceMetrics>,
    /// What its tasks have held, multiplied by how long, in the order of the names.
    pub resource_seconds: Vec<ResourceSeconds>,
}

/// One scalar name, for one role with its subtree.
///
/// See [`Metrics`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoleResourceMetrics {
    /// Its name.
    pub name: String,
    /// What is on offer or in tasks.
    pub held: Amount,
    /// What counts against quota: all that is reserved, and the firm resources held.
    pub consumed: Amount,
    /// The fading average of what its tasks have held.
    pub past_use: Amount,
    /// What its requests want and have not been offered.
    pub waiting: Amount,
    /// The role's guarantee.
    pub guarantee: Option<Amount>,
    /// The role's limit.
    pub limit: Option<Amount>,
}

impl RoleResourceMetrics {
    fn unused(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            held: Amount::ZERO,
            consumed: Amount::ZERO,
            past_use: Amount::ZERO,
            waiting: Amount::ZERO,
            guarantee: None,
            limit: None,
        }
    }
}

impl RoleMetrics {
    fn read(gauges: &RoleGauges, queue: &WaitingDemand, cluster: &ClusterGauges) -> Self {
        let mut dominant = 0.0_f64;
        let mut resources = Vec::new();
        for Scalar {
            name,
            column,
            counts_in_shares,
        } in &cluster.scalars
        {
            let held = gauges.held.load(*column);
            let consumed = gauges.consumed.load(*column);
            let total = cluster.totals.load(*column);
            if *counts_in_shares && total > 0 {
                dominant = dominant.max(held as f64 / total as f64);
            }
            let [guarantee, limit] = [&gauges.quota.guarantees, &gauges.quota.limits]
                .map(|terms| terms.get(name.as_str()));
            let past_use = gauges.past_use.load(*column);
            let amounts = [held, consumed, past_use];
            if amounts != [0; 3] || guarantee.or(limit).is_some() {
                let [held, consumed, past_use] = amounts.map(Amount::from_thousandths);
                resources.push(RoleResourceMetrics {
                    held,
                    consumed,
                    past_use,
                    guarantee,
                    limit,
                    ..RoleResourceMetrics::unused(name.as_str())
                });
            }
        }
        // Demand for what no agent has counts too: it is what an autoscaler looks for.
        for (name, &demand) in &queue.demand {
            let found = resources.binary_search_by(|it| it.name.as_str().cmp(name.as_str()));
            let place = found.unwrap_or_else(|place| {
                resources.insert(place, RoleResourceMetrics::unused(name.as_str()));
                place
            });
            resources[place].waiting =
                Amount::from_thousandths(demand.try_into().unwrap_or(u64::MAX));
        }
        let role = gauges.role.clone();
        let weight = gauges.weight;
        Self {
            role,
            weight,
            tier: gauges.tier,
            share: dominant / weight,
            has_members: gauges.has_members.load(Relaxed),
            filters: gauges.filters.load(Relaxed),
            waiting_requests: queue.requests,
            waiting_since: queue.since,
            resources,
            resource_seconds: gauges.resource_seconds().clone(),
        }
    }
}
