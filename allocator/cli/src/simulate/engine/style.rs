//! How the simulator's frameworks get resources, once flags and policy have been combined.

use offerwheel::{BackfillOrder, Quantities};

use crate::policy::{Hold, Method};
use crate::simulate::model::Scenario;

/// How the frameworks get resources.
#[derive(Debug)]
pub(in crate::simulate) enum Style {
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
    pub(in crate::simulate) fn new(method: &Method) -> Self {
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
    pub(in crate::simulate) fn notes(&self, Scenario { policy, .. }: &Scenario) -> Vec<String> {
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
