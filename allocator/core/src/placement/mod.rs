//! Where tasks can go. Cycles, explanations and advice all ask here.
//!
//! [`eligible`](crate::index::ClusterRef::eligible) decides whether an agent suits a demand, and
//! says why not. [`Planner::plan`] finds places for a request's next tasks, and
//! [`Planner::sooner_opening`] a start for a hold.

mod assigning;
mod audit;
mod candidates;
mod delay;
mod eligible;
mod first_fit;
mod forecast;
mod gang;
mod gaps;
mod layout;
mod openings;
mod place;

mod plan;
mod ranking;
mod shaped;

pub(crate) use assigning::Assignment;
pub(crate) use audit::audit;
pub(crate) use delay::Delay;
pub(crate) use eligible::Unfit;
pub(crate) use forecast::Forecast;
pub(crate) use layout::Layout;
pub(crate) use openings::{Opening, Sweep};
pub(crate) use place::{Place, Plan, by_name};
pub(crate) use plan::{Planner, Purpose};
