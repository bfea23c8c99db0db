//! Where tasks can go. Cycles, explanations and advice all ask here.
//!
//! [`eligible`](crate::index::ClusterRef::eligible) decides whether an agent suits a demand, and
//! says why not. [`Planner::plan`] finds places for a request's next tasks.

mod audit;
mod eligible;
mod first_fit;
mod gang;
mod nearest;
mod plan;

pub(crate) use audit::audit;
pub(crate) use eligible::Unfit;
pub(crate) use plan::{Availability, Plan, Planner, by_name, places};
