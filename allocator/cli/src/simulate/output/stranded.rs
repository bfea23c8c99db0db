//! The gpus that were free while a job that wanted them waited.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::Serialize;

use super::waiting::Stretches;
use crate::simulate::engine::Outcome;
use crate::simulate::model::{GPUS, Scenario};

/// The figures of stranded gpus. A waiting job that needs gpus wants those of every node that its
/// constraints admit.
#[derive(Debug, Serialize)]
pub(super) struct Stranded {
    /// How many were stranded on average, over the time when some job waited for gpus.
    pub(super) mean_gpus: f64,
    /// That mean as a fraction of all the cluster's gpus.
    pub(super) fraction: f64,
    pub(super) gpu_seconds: f64,
}

impl Stranded {
    /// Works out the figures from each job's times in the queue, or gives `None` if no job waited
    /// for gpus.
    pub(super) fn new(
        Scenario { trace, cluster, .. }: &Scenario,
        outcome: &Outcome,
        queued: impl Iterator<Item = (usize, Range<u64>)>,
    ) -> Option<Self> {
        let mut by_constraints = BTreeMap::<_, Vec<_>>::new();
        for (job, stretch) in queued {
            let kind = trace.kind_of(job);
            if !stretch.is_empty() && kind.resources.amount(GPUS).as_thousandths() > 0 {
                by_constraints
                    .entry(kind.constraints)
                    .or_default()
                    .push(stretch);
            }
        }
        if by_constraints.is_empty() {
            return None;
        }
        let demands = Vec::from_iter(by_constraints.into_iter().map(|(constraints, stretches)| {
            (&trace.constraints[constraints], Stretches::union(stretches))
        }));
        let union_of = |chosen: &[usize]| {
            Stretches::union(chosen.iter().flat_map(|&it| demands[it].1.iter()).collect())
        };

        // Nodes that the same jobs admit are wanted at the same times.
        let mut groups = HashMap::new();
        let mut wanted = Vec::new();
        let mut group_of = |attributes| {
            let admitting = (0..demands.len()).filter(|&it| demands[it].0.admits(attributes));
            *groups
                .entry(Vec::from_iter(admitting))
                .or_insert_with_key(|admitting| {
                    wanted.push(union_of(admitting));
                    wanted.len() - 1
                })
        };
        let by_node = Vec::from_iter(cluster.nodes.iter().map(|node| group_of(&node.attributes)));

        // `there` and `used` are thousandths of a gpu times milliseconds, counted while the node's
        // gpus were wanted.
        let mut there = 0;
        let mut used = 0;
        let mut all_gpus = 0;
        for (node, &group) in cluster.nodes.iter().zip(&by_node) {
            let gpus = node.resources.amount(GPUS).as_thousandths();
            there += u128::from(gpus) * u128::from(wanted[group].total());
            all_gpus += gpus;
        }
        for run in &outcome.runs {
            for &(node, gpus) in &run.gpus_by_node {
                let millis = wanted[by_node[node]].overlap(run.start.elapsed..run.end.elapsed);
                used += u128::from(gpus) * u128::from(millis);
            }
        }
        let stranded = (there - used) as f64;
        let mean = stranded / union_of(&Vec::from_iter(0..demands.len())).total() as f64;
        Some(Self {
            mean_gpus: mean / 1000.0,
            fraction: mean / all_gpus as f64,
            gpu_seconds: stranded / 1e6,
        })
    }
}
