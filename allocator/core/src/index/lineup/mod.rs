//! Which agents a cycle looks at, and in what order.

mod audit;
mod cohorts;
mod ladder;
mod lists;
mod questions;
mod rung;
mod search;
mod shuffle;

pub(crate) use cohorts::CohortIx;
pub(crate) use lists::{Lineup, Scope};
pub(crate) use questions::{Questions, Verdicts};
pub(crate) use rung::{Floor, Rung};
pub(crate) use search::{AgentList, Cursor};
pub(super) use shuffle::mix;
