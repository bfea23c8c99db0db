//! One allocation cycle: standing holds, then two passes, as `docs/rules.md` has them.
//!
//! A cycle reads the facts and writes only to an index. What it decides comes out as a
//! [`Decision`], for the writer to put on record. So a question can run one on a copy of the index.
//!
//! Much of its speed rests on one fact: free resources, `room`, `claim` and `surplus` only fall
//! until the cycle ends. What has failed need not be tried again.

mod backfill;
mod drafts;
mod estimate;
mod hdrf;
mod holds;
mod passes;
mod seeking;
mod state;
mod turns;
mod victims;
mod visits;
mod windows;
mod withholding;

#[cfg(feature = "json")]
pub(crate) use drafts::Draft;
pub(crate) use estimate::Estimate;
pub(crate) use holds::HoldChange;
pub(crate) use passes::Decision;
pub(crate) use state::Cycle;
pub(crate) use withholding::{Keeping, Kept};
