//! The results of a run, as text, as JSON and as a page of charts.

mod accounts;
mod calendar;
mod cell;
mod columns;
mod comparison;
mod format;
mod gangs;
mod left_out;
mod longest;
mod never_ran;
mod placements;
mod report;
mod results;
mod stranded;
mod summary;
mod tally;
mod text;
mod totals;
mod waiting;

pub(super) use comparison::Compared;
pub(super) use placements::write_placements;
pub(super) use report::{About, report};
pub(super) use results::{Results, write_json};
pub(super) use summary::Summary;
pub(super) use text::write_text;
