//! The most that roles held at any instant. A chart's steps are means, and may be far lower.

use std::collections::HashMap;

use crate::simulate::engine::{Outcome, Run};
use crate::simulate::model::Scenario;
use crate::simulate::output::accounts::Accounts;

/// For each of `places` among the accounts, its highest fraction of each of the cluster's resources.
pub(super) fn of(
    Scenario { trace, cluster, .. }: &Scenario,
    outcome: &Outcome,
    accounts: &Accounts,
    places: &[usize],
) -> HashMap<usize, Vec<f64>> {
    let lasting = |run: &&Run| run.start.elapsed < run.end.elapsed;
    let mut by_end = outcome.runs.iter().filter(lasting).peekable();
    let mut by_start = Vec::from_iter(outcome.runs.iter().filter(lasting));
    by_start.sort_by_key(|run| run.start.elapsed);

    let empty = vec![Level::default(); cluster.totals.len()];
    let mut levels: HashMap<_, _> = places.iter().map(|&it| (it, empty.clone())).collect();
    let mut apply = |run: &Run, change: fn(&mut Level, u64)| {
        let kind = trace.kind_of(run.job);
        for place in &accounts.of_role[kind.role] {
            let levels = levels.get_mut(place).into_iter().flatten();
            for (level, amount) in levels.zip(cluster.amounts(&kind.resources)) {
                change(level, amount);
            }
        }
    };
    for run in by_start {
        while let Some(ended) = by_end.next_if(|it| it.end.elapsed <= run.start.elapsed) {
            apply(ended, Level::lower);
        }
        apply(run, Level::raise);
    }
    let fractions = |levels: Vec<Level>| {
        (levels.iter().zip(&cluster.totals))
            .map(|(level, (_, total))| level.peak as f64 / total.as_thousandths().max(1) as f64)
            .collect()
    };
    (levels.into_iter())
        .map(|(place, levels)| (place, fractions(levels)))
        .collect()
}

/// Thousandths of one resource.
#[derive(Clone, Default)]
struct Level {
    now: u64,
    peak: u64,
}

impl Level {
    fn raise(&mut self, amount: u64) {
        self.now += amount;
        self.peak = self.peak.max(self.now);
    }

    fn lower(&mut self, amount: u64) {
        self.now -= amount;
    }
}
