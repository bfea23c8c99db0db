//! Playing the queue forward, to tell when a request without a hold is likely to start.

use super::state::Cycle;
use crate::index::{Amounts, Lane, Pass, Rank};
use crate::placement::{Plan, Sweep};
use crate::spec::RequestIx;
use crate::state::Booking;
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
    /// Books batch after batch in fair order until it comes to `wanted`. That spoils the index, so only
    /// a look ahead may ask, once the passes are over.
    pub(crate) fn estimate(mut self, wanted: RequestIx) -> Option<Estimate> {
        self.could_ever_start(wanted).then_some(())?;
        let (planner, index) = self.searching();
        let last_visit = planner.agents_visited + MAX_ESTIMATE_AGENTS;
        let stamp = Pass::First.stamp(index.round + 1);
        index.tree.scale_by_sums(index.catalog.divisors(|_| true));

        // Where each subscription has come to, and how many batches of that request are booked.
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
            if request == wanted {
                break true;
            }
            if turns == MAX_ESTIMATE_BOOKINGS || self.searching().0.agents_visited >= last_visit {
                break false;
            }
            turns += 1;

            let has_hold = *booked == 0 && self.holds().requests.contains(&request);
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
                cursors.insert(member, (rank.next(), 0));
            }
        };
        let start = self.suppose_booked(wanted)?;
        Some(Estimate { start, is_whole })
    }

    fn suppose_booked(&mut self, request: RequestIx) -> Option<Time> {
        let (planner, index) = self.searching();
        let terms = planner.terms(index, request);
        let opening =
            planner.sooner_opening(index, &terms, &Plan::new(), Sweep::Cluster, When::Never)?;
        let start = opening.start.time().unwrap_or(index.now);
        let booking = Booking {
            start: Some(start),
            promise: start,
            ..Booking::default()
        };
        let claimed = planner.claim(index, request, &opening.plan, &booking, index.now);
        planner.keep_quota(index, claimed, &Amounts::default());
        Some(start)
    }
}
