//! The simulation: a scheduler with one framework for each role, built on the allocator's public API.

mod asking;
mod backlog;
mod event_loop;
mod fit_index;
mod offers;
mod outcome;
mod requests;
mod room;
mod screening;
mod spares;
mod window;
mod world;

use offerwheel::{BackfillOrder, Quantities};

pub(super) use outcome::{Outcome, Run};
pub(super) use screening::{Refusal, Verdict};

use super::model::Scenario;
use crate::policy::{Hold, Method};
use event_loop::EventLoop;
use offers::OfferScheduler;
use requests::RequestScheduler;

/// How the frameworks get resources.
#[derive(Debug)]
pub(super) enum Style {
    Offers,
    Requests {
        /// Which jobs hold. `None` leaves that to the allocator.
        hold: Option<Hold>,
        /// Each job has a request of its own, with its time limit.
        backfill: bool,
        preempt: bool,
    },
}

impl Style {
    pub(super) fn new(method: &Method) -> Self {
        if method.takes_plain_offers() {
            return Self::Offers;
        }
        let every_job = || Hold::From(Quantities::default());
        Self::Requests {
            hold: (method.hold.clone()).or_else(|| method.backfills().then(every_job)),
            backfill: method.backfills(),
            preempt: method.preempt == Some(true),
        }
    }

    /// Warns of settings in the policy that this style does not act on.
    pub(super) fn notes(&self, Scenario { policy, .. }: &Scenario) -> Vec<String> {
        let settings = &policy.settings;
        let is_plain = matches!(self, Self::Offers);
        let never_holds = is_plain
            || matches!(
                self,
                Self::Requests {
                    hold: Some(Hold::Never),
                    ..
                }
            );
        let avoids = (settings.avoid_unused.as_ref()).is_some_and(|names| !names.is_empty());
        let is_shortest_first = settings.backfill_order == Some(BackfillOrder::Shortest);
        let notes = [
            (
                is_plain && avoids,
                "avoid_unused has no effect on plain offers",
            ),
            (
                never_holds && settings.hold_after.is_some(),
                "hold_after has no effect without holds",
            ),
            (
                never_holds && settings.max_holds.is_some(),
                "max_holds has no effect without holds",
            ),
            (
                never_holds && is_shortest_first,
                "backfill_order has no effect without holds",
            ),
        ];
        (notes.into_iter())
            .filter(|&(applies, _)| applies)
            .map(|(_, note)| note.into())
            .collect()
    }
}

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
