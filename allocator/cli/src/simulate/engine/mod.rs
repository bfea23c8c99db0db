//! The simulation: a scheduler with one framework for each role, built on the allocator's public API.

mod asking;
mod backlog;
mod event_loop;
mod fit_index;
mod offers;
mod outcome;
mod requests;
mod role_queue;
mod room;
mod screening;
mod spares;
mod style;
mod world;

pub(super) use outcome::{Outcome, Run};
pub(super) use screening::{Refusal, Verdict};
pub(super) use style::Style;

use super::model::Scenario;
use event_loop::EventLoop;
use offers::OfferScheduler;
use requests::RequestScheduler;

/// Runs until nothing is running or still to arrive, telling `progress` how many jobs are done.
pub(super) fn run(
    scenario: &Scenario,
    style: &Style,
    keeps_placements: bool,
    progress: impl FnMut(usize),
) -> anyhow::Result<Outcome> {
    let refusals = screening::screen(scenario, style)?;
    match style {
        Style::Offers => EventLoop::new(scenario, refusals, OfferScheduler::new(scenario), false)?
            .run(keeps_placements, progress),
        Style::Requests {
            hold,
            backfill,
            preempt,
        } => {
            let scheduler = RequestScheduler::new(scenario, hold.clone(), *backfill);
            EventLoop::new(scenario, refusals, scheduler, *preempt)?.run(keeps_placements, progress)
        }
    }
}
