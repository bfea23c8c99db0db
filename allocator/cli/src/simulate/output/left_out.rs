//! How much of a trace never ran.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::simulate::engine::Refusal;
use crate::simulate::model::Trace;

#[derive(Debug, Serialize)]
pub(super) struct LeftOut {
    /// The fraction of the rows that were unplaceable, blocked or skipped.
    pub(super) jobs: f64,
    /// For each resource that such jobs need, their fraction of the usable rows' amount x seconds.
    pub(super) work: BTreeMap<String, f64>,
}

impl LeftOut {
    pub(super) fn new(trace: &Trace, refusals: &[Option<Refusal>]) -> Self {
        let mut rows = trace.skipped;
        let mut sums = BTreeMap::<_, (f64, f64)>::new();
        for job in &trace.jobs {
            let is_left_out = refusals[job.kind].is_some();
            rows += usize::from(is_left_out);
            for item in trace.kinds[job.kind].resources.iter() {
                let amount = item.as_scalar().unwrap_or_default();
                let work = amount.as_f64() * job.duration.as_secs_f64();
                let (left_out, all) = sums.entry(item.name()).or_default();
                *left_out += if is_left_out { work } else { 0.0 };
                *all += work;
            }
        }
        let work = (sums.into_iter())
            .filter(|&(_, (left_out, _))| left_out > 0.0)
            .map(|(name, (left_out, all))| (name.to_owned(), left_out / all));
        Self {
            jobs: rows as f64 / (trace.jobs.len() + trace.skipped) as f64,
            work: work.collect(),
        }
    }
}
