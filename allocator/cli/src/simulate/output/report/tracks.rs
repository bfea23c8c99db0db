//! The values over time that the report draws.

use std::collections::BTreeMap;

use offerwheel::Amount;

use super::peaks;
use super::timeline::{STEPS, Series, TimeAxis};
use crate::policy::RolePolicy;
use crate::simulate::engine::{Outcome, Run};
use crate::simulate::model::{Cluster, Scenario};
use crate::simulate::output::summary::ByRole;

/// The most roles and subtrees that a report lists.
const MAX_LISTED: usize = 1000;

#[derive(Debug)]
pub(super) struct Tracks<'a> {
    /// For each of the cluster's resources, the fraction in use.
    pub(super) utilisation: Vec<Vec<f64>>,
    pub(super) waiting: Vec<f64>,
    pub(super) filters: Vec<f64>,
    /// The roles that the policy names come first, and then the largest.
    pub(super) roles: Vec<RoleTracks<'a>>,
}

#[derive(Debug)]
pub(super) struct RoleTracks<'a> {
    /// Its place among the accounts.
    pub(super) place: usize,
    pub(super) policy: Option<&'a RolePolicy>,
    /// The largest fraction of any resource that it held at any instant.
    pub(super) peak: f64,
    /// One for each resource that it has quota on, or else one for its dominant share.
    pub(super) shares: Vec<Share<'a>>,
}

/// A fraction of the cluster over time.
#[derive(Debug)]
pub(super) struct Share<'a> {
    pub(super) of: &'a str,
    /// The mean over each step.
    pub(super) values: Vec<f64>,
    /// The most at any instant.
    pub(super) peak: f64,
    pub(super) guarantee: Option<Bound>,
    pub(super) limit: Option<Bound>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub(super) amount: Amount,
    /// At most 1.
    pub(super) fraction: f64,
}

impl<'a> Tracks<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        outcome: &Outcome,
        by_role: &ByRole,
        axis: &TimeAxis,
    ) -> Self {
        let Scenario {
            trace,
            cluster,
            policy,
        } = scenario;
        let ByRole { accounts, figures } = by_role;
        let policy_of = |place: usize| {
            policy
                .roles
                .get(&accounts.list[place].role)
                .filter(|_| accounts.is_whole_role(place))
        };
        let mut listed: Vec<_> = (0..figures.len()).collect();
        listed.sort_by(|&a, &b| {
            let by_policy = policy_of(b).is_some().cmp(&policy_of(a).is_some());
            by_policy.then(figures[b].share.total_cmp(&figures[a].share))
        });
        listed.truncate(MAX_LISTED);

        let mut all = vec![Series::EMPTY; cluster.totals.len()];
        let mut held: BTreeMap<_, _> = listed.iter().map(|&place| (place, all.clone())).collect();
        for run in &outcome.runs {
            add_run(&mut all, scenario, run, axis);
            for place in &accounts.of_role[trace.kind_of(run.job).role] {
                if let Some(series) = held.get_mut(place) {
                    add_run(series, scenario, run, axis);
                }
            }
        }
        let mut waiting = Series::EMPTY;
        let mut filters = Series::EMPTY;
        for (sample, next) in outcome.samples.iter().zip(outcome.samples.iter().skip(1)) {
            let start = sample.time.as_millis();
            let end = next.time.as_millis();
            waiting.add(axis, start, end, sample.waiting as f64);
            filters.add(axis, start, end, sample.filters as f64);
        }
        let peaks = peaks::of(scenario, outcome, accounts, &listed);
        let roles = listed.into_iter().map(|place| RoleTracks {
            place,
            policy: policy_of(place),
            peak: highest(&peaks[&place]),
            shares: shares(cluster, policy_of(place), &held[&place], &peaks[&place]),
        });
        Self {
            utilisation: all.iter().map(Series::means).collect(),
            waiting: waiting.means(),
            filters: filters.means(),
            roles: roles.collect(),
        }
    }
}

impl Share<'_> {
    /// The highest point that a chart of it must show.
    pub(super) fn height(&self) -> f64 {
        let bounds = self
            .guarantee
            .iter()
            .chain(&self.limit)
            .map(|bound| bound.fraction);
        self.values
            .iter()
            .copied()
            .chain(bounds)
            .fold(0.0, f64::max)
    }
}

fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn add_run(
    series: &mut [Series],
    Scenario { trace, cluster, .. }: &Scenario,
    run: &Run,
    axis: &TimeAxis,
) {
    let resources = &trace.kind_of(run.job).resources;
    for (series, (name, total)) in series.iter_mut().zip(&cluster.totals) {
        let fraction = resources.amount(name).as_f64() / total.as_f64();
        series.add(axis, run.start.elapsed, run.end.elapsed, fraction);
    }
}

fn shares<'a>(
    cluster: &'a Cluster,
    policy: Option<&RolePolicy>,
    held: &[Series],
    peaks: &[f64],
) -> Vec<Share<'a>> {
    let mut dominant = vec![0.0_f64; STEPS];
    let mut with_quota = Vec::new();
    for (((name, total), series), &peak) in cluster.totals.iter().zip(held).zip(peaks) {
        let values = series.means();
        for (highest, &value) in dominant.iter_mut().zip(&values) {
            *highest = highest.max(value);
        }
        let bound = |amount: Amount| Bound {
            amount,
            fraction: (amount.as_f64() / total.as_f64()).min(1.0),
        };
        let guarantee = policy
            .and_then(|policy| policy.guarantees.get(name))
            .map(bound);
        let limit = policy.and_then(|policy| policy.limits.get(name)).map(bound);
        if guarantee.is_some() || limit.is_some() {
            with_quota.push(Share {
                of: name,
                values,
                peak,
                guarantee,
                limit,
            });
        }
    }
    if with_quota.is_empty() {
        return vec![Share {
            of: "dominant share",
            values: dominant,
            peak: highest(peaks),
            guarantee: None,
            limit: None,
        }];
    }
    with_quota
}
