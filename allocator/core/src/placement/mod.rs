//! Where tasks can go. Cycles, explanations and advice all ask here.
//!
//! [`eligible`](crate::index::ClusterRef::eligible) decides whether an agent suits a demand, and
//! says why not. [`Planner::plan`] finds places for a request's next tasks, and [`Planner::book`] a start for a hold.

mod audit;
mod eligible;
mod first_fit;
mod forecast;
mod gang;
mod layout;
mod nearest;
mod plan;
mod shaped;
mod timed;

pub(crate) use audit::audit;
pub(crate) use eligible::Unfit;
pub(crate) use forecast::{Claim, Ending, Forecast};
pub(crate) use layout::{Booking, Layout};
pub(crate) use plan::{Availability, Place, Plan, Planner, by_name};
pub(crate) use timed::drained;
