//! The results of a run, as text, as JSON and as a page of charts.

mod accounts;
mod chart;
mod format;
mod gangs;
mod left_out;
mod report;
mod summary;
mod tally;
mod text;
mod timeline;
mod tracks;

use std::io::Write;

pub(super) use report::report;
pub(super) use summary::Summary;
pub(super) use text::write_text;

use crate::terminal::safe_json;

pub(super) fn write_json(out: &mut impl Write, summary: &Summary) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(summary)?;
    Ok(writeln!(out, "{}", safe_json(&json))?)
}
