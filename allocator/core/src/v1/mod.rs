//! What only version 1 of the rules needs. A reader of today's rules can skip this module.
//!
//! Recordings replay under it, so none of its results may ever change. The rest of the crate
//! switches to it by calling a function whose name ends in `_v1`.

mod hdrf;
mod reclaim;
mod refusals;

pub(crate) use reclaim::reclaim_v1;
