//! Another policy beside the run's own: who gains and who pays.

use std::collections::HashMap;
use std::iter;

use serde::Serialize;

use super::summary::{RoleFigures, Summary};
use super::tally::Waits;
use super::{Results, format};

/// A wait that moves by less than this fraction, or by less than a second, is about the same.
const NOTABLE: f64 = 0.05;

pub(super) const POLICY_TITLES: [&str; 8] = [
    "policy",
    "finished",
    "mean wait",
    "95% wait",
    "max wait",
    "slowdown",
    "work lost",
    "method",
];
pub(super) const CHANGE_TITLES: [&str; 7] = [
    "jobs",
    "change",
    "mean wait",
    "95% wait",
    "slowdown",
    "share while waiting",
    "work lost",
];

#[derive(Debug, Serialize)]
pub(in crate::simulate) struct Compared {
    pub(super) policy: String,
    #[serde(flatten)]
    pub(super) summary: Summary,
    /// The largest change of the mean wait comes first.
    pub(super) changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub(super) struct Change {
    /// As tables show it.
    pub(super) role: String,
    #[serde(skip)]
    pub(super) is_subtree: bool,
    /// Negative for a role that gains. Absent unless it finished jobs under both policies.
    pub(super) mean_wait_change_seconds: Option<f64>,
    pub(super) before: RoleFigures,
    pub(super) after: RoleFigures,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Gains,
    Pays,
    Same,
}

impl Compared {
    pub(in crate::simulate) fn new(policy: String, own: &Summary, summary: Summary) -> Self {
        let before: HashMap<_, _> = own.by_role.iter().collect();
        let changes = summary.by_role.iter().filter_map(|(account, after)| {
            let before = *before.get(account)?;
            Some(Change {
                role: account.to_string(),
                is_subtree: account.is_subtree,
                mean_wait_change_seconds: wait_change(&before.waits, &after.waits),
                before: before.clone(),
                after: after.clone(),
            })
        });
        let mut changes = Vec::from_iter(changes);
        changes.sort_by(|a, b| b.size().total_cmp(&a.size()));
        Self {
            policy,
            summary,
            changes,
        }
    }

    /// The roles themselves, since a subtree would count them again.
    pub(super) fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &Change> {
        (self.changes.iter()).filter(move |change| !change.is_subtree && change.effect() == effect)
    }

    pub(super) fn verdict(&self) -> String {
        let jobs = |effect| self.with_effect(effect).map(|it| it.before.jobs);
        let all: usize = [Effect::Gains, Effect::Pays, Effect::Same]
            .into_iter()
            .flat_map(jobs)
            .sum();
        let [gain, pay] = [Effect::Gains, Effect::Pays].map(|effect| {
            let part = jobs(effect).sum::<usize>() as f64 / all as f64;
            format!(
                "{}, with {} of the jobs",
                format::count(jobs(effect).count()),
                format::percent(part)
            )
        });
        let same = format::count(jobs(Effect::Same).count());
        format!("Roles that wait less: {gain}. Longer: {pay}. About the same: {same}.")
    }
}

impl Change {
    /// The cells under [`CHANGE_TITLES`].
    pub(super) fn cells(&self) -> [String; 7] {
        let both =
            |show: fn(&RoleFigures) -> String| from_to(show(&self.before), show(&self.after));
        [
            format::count(self.before.jobs),
            self.headline(),
            both(|it| format::wait_cells(&it.waits)[1].clone()),
            both(|it| format::wait_cells(&it.waits)[2].clone()),
            both(|it| slowdown(&it.waits)),
            both(|it| it.share_while_waiting.map_or("-".into(), format::percent)),
            both(|it| format::work(&it.lost_seconds)),
        ]
    }

    pub(super) fn headline(&self) -> String {
        let (before, after) = (self.before.waits.finished, self.after.waits.finished);
        match self.mean_wait_change_seconds {
            Some(change) if before == after => signed(change),
            _ => format!(
                "{} finish",
                from_to(format::count(before), format::count(after))
            ),
        }
    }

    /// Whether its jobs run at all matters more than any wait.
    pub(super) fn size(&self) -> f64 {
        match self.before.waits.finished == self.after.waits.finished {
            true => self.mean_wait_change_seconds.unwrap_or(0.0).abs(),
            false => f64::INFINITY,
        }
    }

    fn effect(&self) -> Effect {
        let (before, after) = (&self.before.waits, &self.after.waits);
        let rank = |it: &Waits| (it.finished, -it.mean_wait_seconds);
        if self.size() < (NOTABLE * before.mean_wait_seconds).max(1.0) {
            Effect::Same
        } else if rank(after) > rank(before) {
            Effect::Gains
        } else {
            Effect::Pays
        }
    }
}

/// The cells under [`POLICY_TITLES`], for each policy.
pub(super) fn policy_rows(results: &Results) -> impl Iterator<Item = Vec<String>> {
    let others = results.compared.iter().map(|it| (&it.policy, &it.summary));
    iter::once((&results.policy, &results.summary))
        .chain(others)
        .map(|(policy, summary)| {
            let rest = [
                slowdown(&summary.waits),
                format::work(&summary.lost_seconds),
                summary.method.clone(),
            ];
            iter::once(policy.clone())
                .chain(format::wait_cells(&summary.waits))
                .chain(rest)
                .collect()
        })
}

pub(super) fn wait_change(before: &Waits, after: &Waits) -> Option<f64> {
    (before.finished > 0 && after.finished > 0)
        .then_some(after.mean_wait_seconds - before.mean_wait_seconds)
}

pub(super) fn signed(seconds: f64) -> String {
    let sign = match seconds {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}", format::duration(seconds.abs()))
}

pub(super) fn from_to(before: String, after: String) -> String {
    if before == after {
        before
    } else {
        format!("{before} → {after}")
    }
}

fn slowdown(waits: &Waits) -> String {
    match waits.finished {
        0 => "-".into(),
        _ => format!("{:.1}", waits.mean_bounded_slowdown),
    }
}
