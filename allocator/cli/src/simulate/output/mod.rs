//! The results of a run, as text, as JSON and as a page of charts.

mod accounts;
mod calendar;
mod cell;
mod comparison;
mod format;
mod gangs;
mod left_out;
mod longest;
mod never_ran;
mod placements;
mod report;
mod stranded;
mod summary;
mod tally;
mod text;
mod waiting;

use std::io::Write;
use std::iter;

pub(super) use comparison::Compared;
pub(super) use placements::write_placements;
pub(super) use report::{About, report};
pub(super) use summary::Summary;
pub(super) use text::write_text;

use crate::terminal::safe_json;

/// All that one command has found. Serialised, this is the output of `--json`.
#[derive(Debug, serde::Serialize)]
pub(super) struct Results {
    /// What to call the run's own policy beside the others.
    #[serde(skip)]
    pub(super) policy: String,
    #[serde(flatten)]
    pub(super) summary: Summary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) compared: Vec<Compared>,
}

impl Results {
    /// Each run with the name of its policy, beginning with the run's own.
    fn policies(&self) -> impl Iterator<Item = (&str, &Summary)> {
        let others = self.compared.iter().map(|it| (&*it.policy, &it.summary));
        iter::once((&*self.policy, &self.summary)).chain(others)
    }
}

pub(super) fn write_json(out: &mut impl Write, results: &Results) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(results)?;
    Ok(writeln!(out, "{}", safe_json(&json))?)
}
