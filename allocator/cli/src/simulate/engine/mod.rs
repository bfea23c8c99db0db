//! The simulation: a scheduler with one framework for each role, built on the allocator's public API.

mod asking;
mod backlog;
mod event_loop;
mod fit_index;
mod offers;
mod outcome;
mod requests;
mod screening;
mod spares;
mod window;
mod world;

use offerwheel::{BackfillOrder, Quantities};

pub(super) use outcome::{Outcome, Run};
pub(super) use screening::{Refusal, Verdict};

use super::model::Scenario;
use crate::policy::{Hold, Method, StyleName};
use event_loop::EventLoop;
use offers::OfferScheduler;
use requests::RequestScheduler;

/// How the frameworks get resources.
#[derive(Debug)]
pub(super) enum Style {
    Offers,
    Requests {
        /// Jobs of at least this size are asked for with `hold`.
        hold_from: Option<Quantities>,
        /// Each job has a request of its own, with its time limit.
        backfill: bool,
        preempt: bool,
    },
}

impl Style {
    pub(super) fn new(method: &Method, has_gangs: bool) -> Self {
        match method.style {
            Some(StyleName::Offers) => Self::Offers,
            None if !has_gangs && !method.needs_requests() => Self::Offers,
            _ => Self::Requests {
                hold_from: match &method.hold {
                    Some(Hold::From(size)) => Some(size.clone()),
                    Some(Hold::Never) => None,
                    None => method.backfills().then(Quantities::default),
                },
                backfill: method.backfills(),
                preempt: method.preempt == Some(true),
            },
        }
    }

    /// What the scenario has that this style does not act on.
    pub(super) fn notes(&self, Scenario { trace, policy, .. }: &Scenario) -> Vec<String> {
        let (requests, holds, backfill, preempt) = match self {
            Self::Offers => (false, false, false, false),
            Self::Requests {
                hold_from,
                backfill,
                preempt,
            } => (true, hold_from.is_some(), *backfill, *preempt),
        };
        let notes = [
            (
                !requests
                    && policy
                        .settings
                        .avoid_unused
                        .as_ref()
                        .is_some_and(|names| !names.is_empty()),
                "avoid_unused has no effect on plain offers; add --style requests",
            ),
            (
                !holds && policy.settings.max_holds.is_some(),
                "max_holds has no effect without holds; add --backfill or --hold",
            ),
            (
                !backfill && policy.settings.backfill_order == Some(BackfillOrder::Shortest),
                "backfill_order has no effect without --backfill",
            ),
            (
                preempt && trace.has_gangs(),
                "--preempt may end gangs, but ends no job to make room for one",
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
    progress: impl FnMut(usize),
) -> anyhow::Result<Outcome> {
    let refusals = screening::screen(scenario, style)?;
    match style {
        Style::Offers => {
            EventLoop::new(scenario, refusals, OfferScheduler::new(scenario), false)?.run(progress)
        }
        Style::Requests {
            hold_from,
            backfill,
            preempt,
        } => {
            let scheduler = RequestScheduler::new(scenario, hold_from.clone(), *backfill);
            EventLoop::new(scenario, refusals, scheduler, *preempt)?.run(progress)
        }
    }
}
