//! The runs of one command, side by side.

use std::io::Write;
use std::iter;

use super::cell::Cell;
use super::comparison::Compared;
use super::summary::Summary;
use super::{columns, format};
use crate::terminal::safe_json;

pub(super) const POLICY_TITLES: [&str; 9] = [
    "policy",
    "never ran",
    "finished",
    "mean wait",
    "95% wait",
    "max wait",
    "slowdown",
    "work lost",
    "method",
];

/// All that one command has found. Serialised, this is the output of `--json`.
#[derive(Debug, serde::Serialize)]
pub(in crate::simulate) struct Results {
    /// What to call the run's own policy beside the others.
    #[serde(skip)]
    pub(in crate::simulate) policy: String,
    #[serde(flatten)]
    pub(in crate::simulate) summary: Summary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(in crate::simulate) compared: Vec<Compared>,
}

impl Results {
    /// Each run with the name of its policy, beginning with the run's own.
    pub(super) fn policies(&self) -> impl Iterator<Item = (&str, &Summary)> {
        let others = self.compared.iter().map(|it| (&*it.policy, &it.summary));
        iter::once((&*self.policy, &self.summary)).chain(others)
    }
}

pub(in crate::simulate) fn write_json(
    out: &mut impl Write,
    results: &Results,
) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(results)?;
    Ok(writeln!(out, "{}", safe_json(&json))?)
}

/// The cells under [`POLICY_TITLES`], for each policy.
pub(super) fn policy_rows(results: &Results) -> impl Iterator<Item = Vec<Cell>> {
    results.policies().map(|(policy, summary)| {
        let mut row = vec![Cell::text(policy), Cell::count(summary.never_ran())];
        row.extend(columns::wait_cells(&summary.waits));
        row.extend([
            columns::slowdown(&summary.waits),
            Cell::text(format::work(&summary.lost_seconds)),
            Cell::text(&summary.method),
        ]);
        row
    })
}
