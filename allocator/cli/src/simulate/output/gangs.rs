//! How long gangs waited, and how far they were spread.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::tally::{Wait, Waits};
use crate::simulate::engine::{Outcome, Run};
use crate::simulate::model::{Cluster, Label};

/// The figures of the gangs that finished.
#[derive(Debug, Serialize)]
pub(super) struct Gangs {
    #[serde(flatten)]
    pub(super) waits: Waits,
    pub(super) nodes: Spanned,
    /// For each attribute of the cluster. Nodes that lack it count as one domain.
    pub(super) domains: BTreeMap<String, Spanned>,
}

/// How many of something one gang spanned.
#[derive(Debug, Serialize)]
pub(super) struct Spanned {
    pub(super) mean: f64,
    pub(super) max: usize,
}

impl Gangs {
    /// Works out the figures from each job's wait, or gives `None` if no gang finished.
    pub(super) fn new(cluster: &Cluster, outcome: &Outcome, waits: &[Wait]) -> Option<Self> {
        let is_finished_gang = |run: &&Run| !run.preempted && !run.gang_nodes.is_empty();
        let runs: Vec<_> = outcome.runs.iter().filter(is_finished_gang).collect();
        if runs.is_empty() {
            return None;
        }
        let attributes = cluster.nodes.iter().flat_map(|node| node.attributes.iter());
        let names: BTreeSet<_> = attributes
            .map(|(name, _)| name)
            .filter(|it| !Label::is_label(it))
            .collect();
        let domains = names.into_iter().map(|name| {
            let value = |&node: &usize| cluster.nodes[node].attributes.get(name);
            let count = |run: &Run| HashSet::<_>::from_iter(run.gang_nodes.iter().map(value)).len();
            (name.to_owned(), Spanned::over(&runs, count))
        });
        Some(Self {
            waits: Waits::of(runs.iter().map(|run| waits[run.job]).collect()),
            nodes: Spanned::over(&runs, |run| run.gang_nodes.len()),
            domains: domains.collect(),
        })
    }
}

impl Spanned {
    fn over(runs: &[&Run], count: impl Fn(&Run) -> usize) -> Self {
        let counts = runs.iter().map(|run| count(run));
        let (sum, max) = counts.fold((0, 0), |(sum, max), count| (sum + count, count.max(max)));
        Self {
            mean: sum as f64 / runs.len() as f64,
            max,
        }
    }
}
