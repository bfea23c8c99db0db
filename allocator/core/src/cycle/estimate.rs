//! Playing the queue forward, to tell when a request without a hold is likely to start.

use super::state::Cycle;
use crate::index::{Amounts, Lane, Pass, Rank};
use crate::placement::{Plan, Sweep};
use crate::spec::RequestIx;
use crate::state::{Booking, Hold};
use crate::store::SlotMap;
use crate::value::limits::{MAX_ESTIMATE_AGENTS, MAX_ESTIMATE_BOOKINGS};
use crate::value::{Time, When};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Estimate {
    pub(crate) start: Time,
    /// False if the queue ahead was too long to play to its end.
    pub(crate) is_whole: bool,
}

impl Cycle<'_> {
    /// Books batch after batch in fair order until it comes to `wanted`. That spoils the index, so
    /// only a look ahead may call this, and only after the passes.
    pub(crate) fn estimate(mut self, wanted: RequestIx) -> Option<Estimate> {
        let mut family = self.state().requests.family(wanted);
        family.retain(|it| self.index().queues.is_queued(*it) && self.could_ever_start(*it));
        family.first()?;

        let (planner, index) = self.searching();
        let last_visit = planner.agents_visited + MAX_ESTIMATE_AGENTS;
        let stamp = Pass::First.stamp(index.round + 1);
        index.tree.scale_by_sums(index.catalog.divisors(|_| true));

        // For each subscription, the request that it has come to, and how many batches of that are
        // booked.
        let mut cursors = SlotMap::default();
        let mut turns = 0;
        let is_whole = loop {
            let member = self.tree_mut().next_turn(stamp)?;
            let node = self.index().members[member].node;
            let (from, booked) = cursors.entry(member).or_insert((Rank::FIRST, 0));
            let Some(rank) = self.index().queues.first_within(member, *from..Rank::LAST) else {
                self.tree_mut().retire(node, Lane::Requests, stamp);
                continue;
            };
            let request = rank.request();
            if self.state().requests.family(request).contains(&wanted) {
                break true;
            }
            if turns == MAX_ESTIMATE_BOOKINGS || self.searching().0.agents_visited >= last_visit {
                break false;
            }
            turns += 1;

            let has_hold = *booked == 0 && self.is_holding(request);
            let is_booked = has_hold
                || self.could_ever_start(request) && self.suppose_booked(request).is_some();
            if is_booked {
                let needed = self.index().tally_of(request).all;
                self.tree_mut().charge(node, &needed, 1);
                *booked += 1;
            }
            let state = self.state();
            if !is_booked
                || state.requests[request].spec.is_gang()
                || *booked == self.index().wanted(state, request, 0)
            {
                // A request that is booked under one alternative skips its others.
                let family = state
                    .requests
                    .family(request)
                    .into_iter()
                    .filter(|_| is_booked);
                let last = family
                    .map(|it| self.index().rank(state, it))
                    .fold(rank, Rank::max);
                cursors.insert(member, (last.next(), 0));
            }
        };
        let start = (family.into_iter())
            .filter_map(|it| Some(self.first_opening(it)?.0))
            .min()?;
        Some(Estimate { start, is_whole })
    }

    fn first_opening(&mut self, request: RequestIx) -> Option<(Time, Plan)> {
        let (planner, index) = self.searching();
        let terms = planner.terms(index, request);
        let opening =
            planner.sooner_opening(index, &terms, &Plan::new(), Sweep::Cluster, When::Never)?;
        Some((opening.start.time().unwrap_or(index.now), opening.plan))
    }

    fn suppose_booked(&mut self, request: RequestIx) -> Option<()> {
        let (start, plan) = self.first_opening(request)?;
        let booking = Booking {
            start: Some(start),
            promise: start,
            ..Booking::default()
        };
        let (planner, index) = self.searching();
        let claimed = planner.claim(
            index,
            request,
            &plan,
            &booking,
            &Hold::new(request, index.now),
        );
        planner.keep_quota(index, claimed, &Amounts::default());
        Some(())
    }
}
